"""One number with the words around it: its sign, currency, scale and unit."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from importlib.resources import files

import yaml

from wellposed.solver.notation.numerals import KILO, leading_number
from wellposed.solver.units import conversion_factor, is_unit

_TABLE = yaml.safe_load(files("wellposed.solver.keys").joinpath("words.yaml").read_text(encoding="utf-8"))
_THINGS, _FILLERS, _MODIFIERS = (set(_TABLE[name].split()) for name in ("things", "fillers", "modifiers"))
_ROUGHLY = r"[≈~]|about|around|approximately|approx\.?|roughly|nearly|大?约为?"
_BELOW_ZERO = r"below (?:zero|0|sea level|par)|under par|零下"
_DOWNWARD = (
    r"\b(?:loss|lost|loses|decreased?|decline|drop|fall|down|debt|deficit|overdrawn|less|fewer|lower|below)\b"
    r"|亏损?了?|(?:减少|下降|降低)了?"
)
_LEAD = re.compile(
    rf"""(?P<words>[^0-9]*?)(?P<roughly>{_ROUGHLY})?\ ?(?P<sign>[-+负]|negative|minus)?\ ?
    (?:(?:\b(?:us|au?|ca?|hk|nz|nt|r|s))?(?P<currency>[$€£¥₹₩₽₱]|\b(?:usd|eur|gbp|cny|rmb|inr|jpy|rs\.?))\ ?
       (?P<late_sign>-)?)?(?=\(*\.?[0-9])""",
    re.VERBOSE,
)
_LEAD_OF_WORDS = re.compile(
    rf"(?P<words>零下|打|)(?P<roughly>{_ROUGHLY})? ?(?P<sign>负|negative|minus)? ?(?P<currency>)(?P<late_sign>)"
    r"(?:an? (?=dozen|hundred|thousand|[mb]illion))?"
)
_FORMAL_HAN = str.maketrans("〇壹贰叁肆伍陆柒捌玖拾佰仟兩萬億", "零一二三四五六七八九十百千两万亿")
_IN_A_BASE = re.compile(r"(-?)\(?([0-9A-F]+)(?:\.([0-9A-F]+))?\)?(?:_|,? ?\(?(?:in )?[Bb]ase[ -])\(?([1-9][0-9]?)\)?")
_AND_A_PART = re.compile(r" ?and (?=(?:an?|one|two|three|four|five|six|seven)[ -])")
_ORDINAL = re.compile(r"\w+ty.(?:third|\w+th)\b")  # twenty-fifth is not 20/5
_TOLERANCE = re.compile(r"(.+) \(tolerance ([0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?)\)")
_PERCENT = re.compile(r"%|percent(?:age points?)?\b|per cent\b|pct\b|个?百分点")
_WORD = re.compile(r"°[cf]?|[a-z']+(?:\^?[23]\b)?|[^\s/.,()-]")


@dataclass(frozen=True)
class Key:
    """A key's number as written, and what follows it: 2.5 million km has `number` 5/2, `scale` 10**6 and `unit` km.

    `step` is the worth of the last written digit. It is 0 for a fraction, which is never a rounded figure.
    `rough` is set by a word such as "about", and `endless` by the dots of 0.333... The `unknown` words may change the
    number's meaning. A quiz may give a `tolerance`, within which any value is right.
    """

    number: Fraction
    step: Fraction = Fraction(0)
    scale: Fraction = Fraction(1)
    unit: str = ""
    rough: bool = False
    endless: bool = False
    unknown: tuple[str, ...] = ()
    tolerance: Fraction | None = None

    @property
    def value(self) -> Fraction:
        """What the key stands for: 1/4 for 25%, and 30000 for 3万."""
        return self.number * self.scale / (100 if self.unit == "%" else 1)


@dataclass(frozen=True)
class Quantity:
    """The `fair` readings of a text, the likeliest first, and `remote` ones that only cast doubt on a disagreement."""

    fair: tuple[Key, ...]
    remote: tuple[Key, ...] = ()


def read_quantity(text: str) -> Quantity | None:
    """Read plain text that states one number. None for anything else."""
    if (loose := _TOLERANCE.fullmatch(text)) and (quantity := read_quantity(loose[1])):
        return Quantity(tuple(replace(key, tolerance=Fraction(loose[2])) for key in quantity.fair))
    if based := _in_base(text):  # a solver that is asked for a number in a base may give its digits
        return Quantity((Key(based[0]),), () if re.search("[A-F]", based[1]) else (Key(Fraction(based[1])),))
    text = re.sub(r"(?<=[0-9]) ?([MB])(?![A-Za-z0-9/])", r"\1il", text)  # only its case tells 4M from 4 m
    owed = re.fullmatch(r"\([$€£]?[0-9][^/()]*\)|[$€£]\(.+\)", text)  # as accountants write a negative sum
    text = re.sub(r"^([$€£]?)\(([^()]+)\)(?!/)", r"\1\2", text.casefold())
    text = re.sub(r"^\(\(-", "-((", text)  # the sign of \frac{-3}{4}
    quantity = _single(text, _LEAD_OF_WORDS.match(text)) or _single(text, _LEAD.match(text)) or _compound(text)
    return replace(quantity, remote=(Key(-quantity.fair[0].number),)) if quantity and owed else quantity


def split_scale(text: str) -> tuple[Fraction, str]:
    """Split "hundred thousand km" into 10**5 and "km"."""
    scale = Fraction(1)
    while not re.match(KILO, text) and not _PERCENT.match(text) and not _starting("parts", text):
        if not (found := _starting("scales", text)):
            break
        scale, text = scale * found[0], found[1]
    return (scale, "%") if _PERCENT.fullmatch(text) else (scale, text)


def unknown_words(text: str) -> tuple[str, ...] | None:
    """The words that are neither units nor things to count. None if one is known to change the number."""
    if not text or is_unit(text):
        return ()
    words = _WORD.findall(text)
    if text != "times" and any(word in words if word.isascii() else word in text for word in _MODIFIERS):
        return None
    if any(len(w) == 1 and (w.isascii() or not w.isalpha()) and w not in "a°$€£¥" and not is_unit(w) for w in words):
        return None  # a digit, an operator or a letter
    if text[0] in _TABLE["measures"] and not any(scale in text for scale in _TABLE["scales"] if not scale.isascii()):
        return ()
    nouns = [word for word in words if word not in _FILLERS and not is_unit(word)]
    return tuple(w for w in nouns if _THINGS.isdisjoint((w, w.removesuffix("s"), w.removesuffix("es"))))


def _single(text: str, lead: re.Match[str] | None) -> Quantity | None:
    if lead is None or _ORDINAL.match(text) or (written := leading_number(_respelled(text[lead.end() :]))) is None:
        return None
    number, step, rest = written
    if (more := _AND_A_PART.match(rest)) and (part := leading_number(rest[more.end() :])) and part[0] < 1:
        number, step, rest = number + part[0], Fraction(0), part[2]
    rest = rest.strip().removeprefix("-") if re.match("-[a-z]{3}", rest) else rest.strip()
    rest = re.sub(r"^\(([^()]+)\)$", r"\1", rest)  # 12(个)
    rest = re.sub("^(?:of )?an? ", "", rest) if number < 1 else rest  # half a dozen
    if half := re.fullmatch("(个?)半(.*)|(.{1,2})半|(.+) and a half", rest):
        number, step, rest = number + Fraction(1, 2), Fraction(0), half[2] or half[1] or half[3] or half[4] or ""
    around = f"{lead['words']} {rest}"
    below_zero, downward = re.search(_BELOW_ZERO, around), re.search(_DOWNWARD, around)
    before, rest = (re.sub(f"{_BELOW_ZERO}|{_DOWNWARD}|^打$", "", side).strip() for side in (lead["words"], rest))
    negative = lead["sign"] not in (None, "+") or lead["late_sign"]
    bare = Key(-number if negative else number, step, rough=bool(lead["roughly"]), endless=rest.startswith("..."))
    quantity = _scaled(bare, rest.removeprefix("...").strip(), lead["currency"] or "")
    if quantity is None or (said := unknown_words(before.removesuffix(":"))) is None:
        return None
    said += (before,) if re.search(r"[a-z]$", lead["words"]) and lead.end() == lead.end("words") else ()  # A4
    fair = tuple(replace(key, unknown=key.unknown + said) for key in quantity.fair)
    if below_zero or downward:
        lowered = tuple(replace(key, number=-abs(key.number)) for key in fair)
        return Quantity(lowered, fair) if below_zero else Quantity(fair + lowered)
    return Quantity(fair, quantity.remote + _misreadings(text, bare))


def _misreadings(text: str, key: Key) -> tuple[Key, ...]:
    """What the same digits mean where a point groups thousands, a comma marks decimals, or brackets multiply."""
    if re.search(r"(?<![0-9.,])[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9])", text):
        return (Key(key.number * 1000),)
    if re.search(r"(?<![0-9.,])[1-9][0-9]{0,2},(?!000)[0-9]{3}(?![0-9.,])", text):
        return (Key(key.number / 1000),)
    if re.match(r"[0-9]+(?:\([0-9]|-)", text):
        whole, part = divmod(key.number, 1)
        return Key(whole * part), Key(whole - part)
    return ()


def _scaled(key: Key, rest: str, currency: str) -> Quantity | None:
    """The readings of a number, given the words after it."""
    also: list[Key] = []
    remote: list[Key] = []
    if percent := _PERCENT.match(rest):
        unknown = unknown_words(rest[percent.end() :].strip())
        factors = (Key(1 + side * key.number / 100) for side in (1, -1) if rest != percent[0])  # 25% more
        return None if unknown is None else Quantity((replace(key, unit="%", unknown=unknown),), tuple(factors))
    if share := _starting("shares", rest):
        also, remote = [key], [Key(key.number * 100 / share[0])]
        key, rest = replace(key, scale=Fraction(1, share[0])), share[1]
    elif part := _starting("parts", rest):
        if key.number != 1 and not re.match(r"(?:ten.)?[a-z]+s\b", rest):  # 5 third graders
            return Quantity((replace(key, unit=rest, unknown=(rest,)),), (Key(key.number / part[0]),))
        (also if rest.startswith("quarter") else remote).append(key)  # coins, or "how many eighths?"
        key, rest = Key(key.number / part[0]), re.sub("^of an? ", "", part[1])
    elif letter := _starting("letters", rest, plural=False):
        scaled, after = replace(key, scale=Fraction(letter[0])), letter[1]
        if currency or re.match(r"[mb]il\b|k\b(?!/)", rest):
            also = [] if currency or after else [key]  # 300 K
            key, rest = scaled, after
        elif rest[0] == "m":  # 4m people
            remote = [scaled]
    elif rest.startswith(("dozen", "ten", "score", "gross")):
        remote = [key]
    elif re.match("pairs?|双|对", rest):
        remote = [Key(2 * key.number)]
    scale, rest = split_scale(rest)
    if (unknown := unknown_words(rest)) is None:
        return None
    unit = currency or unit_in(rest)
    fair = (replace(key, scale=key.scale * scale), *also)
    return Quantity(tuple(replace(each, unit=unit, unknown=unknown) for each in fair), tuple(remote))


def unit_in(text: str) -> str:
    """The unit of "km away" is km, and of 个小时后 is 小时. Words that hold none are their own unit, as "apples" is."""
    text = re.sub(r"\bin [a-z].*|\^", "", text)  # "in all" is no length
    words = " ".join(word for word in text.split() if word not in _FILLERS)
    ends = [end for end in range(len(words), 0, -1) if not re.fullmatch("[a-z]{2}", words[end - 1 : end + 1])]
    return next((unit for end in ends if is_unit(unit := words[:end].removeprefix("个").strip())), words)


def _compound(text: str) -> Quantity | None:
    """`2 h 30 min`, `5'6"` or `3元5角`, in its largest unit or its smallest."""
    text = re.sub(r"""^([0-9]+)['′] ?([0-9.]+)(?:"|''|′′)$""", r"\1 ft \2 in", text)
    pieces = re.split(r"(?<=[^0-9 .,/(零])(?:,? and |,? |零)?(?=[0-9])", text)
    parts = [found.fair[0] for piece in pieces if (found := _single(piece, _LEAD.match(piece)))]
    if len(parts) != len(pieces) or len(parts) < 2 or any(part.unknown or part.number < 0 for part in parts):
        return None
    factors = [conversion_factor(part.unit, parts[-1].unit) or 0 for part in parts]
    if not all(factors) or sorted(set(factors), reverse=True) != factors:
        return None
    sizes = [part.value * factor for part, factor in zip(parts, factors, strict=True)]
    if any(size >= larger for size, larger in zip(sizes[1:], factors, strict=False)):
        return None  # "2 hours, 120 minutes" says one thing twice
    total = sum(sizes, Fraction(0))
    return Quantity((Key(total / factors[0], unit=parts[0].unit), Key(total, parts[-1].step, unit=parts[-1].unit)))


def _starting(table: str, text: str, *, plural: bool = True) -> tuple[int, str] | None:
    """The worth of the table's word that starts the text, and the rest of the text."""
    for word, worth in _TABLE[table].items():
        if text.startswith(word):
            end = re.compile(r"s?(?![a-z0-9^])" if plural else "(?![a-z0-9^])").match(text, len(word))
            if end or not word.isascii():
                return worth, text[end.end() if end else len(word) :].strip()
    return None


def _respelled(text: str) -> str:
    """The same text, with the number that starts it in a form that the numeral reader knows.

    Only a key has these spellings. In a question, `3 100` may be two numbers, and `3-1/2` a subtraction.
    """
    text = re.sub(r"^([0-9]*)\.([0-9]*)\(([0-9]+)\)", _repeating, text.translate(_FORMAL_HAN))  # 0.1(6)
    text = re.sub(r"^[1-9][0-9]{0,2}(?:[. ][0-9]{3})+,[0-9]{1,2}(?![0-9])", _ungrouped, text)  # 1.234,50
    text = re.sub(r"^[1-9][0-9]{0,2}(?:(?:['_ ][0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3})(?![0-9/])", _ungrouped, text)
    text = re.sub(r"^([0-9.]+) ?[x×*·] ?10\^(\()?([-+]?[0-9]{1,3})(?(2)\))", r"\1e\3 ", text)
    text = re.sub(r"(\()?([0-9]+)(?(1)\)) ?(?:/|over|out of) ?(\()?([0-9]+)(?(3)\))", r"\2/\4", text, count=1)
    text = re.sub(r"^([0-9]+)(?: and |-| ?又 ?)(?=\(?[0-9]+/)", r"\1 ", text)  # 3-1/2
    text = re.sub(r"^百分之([零一二两三四五六七八九十百点0-9.]+)", r"\1%", text)
    text = re.sub(
        "^([一二三四五六七八九])(?:([一二三四五六七八九])(折)|(成)([一二三四五六七八九]))", r"\1点\2\5\3\4", text
    )
    return re.sub("^([1-9])(?:([1-9])(折)|(成)([1-9]))", r"\1.\2\5\3\4", text)  # 85折 is 8.5 tenths


def _repeating(found: re.Match[str]) -> str:
    whole, fixed, period = found.groups()
    return str(Fraction(f"0{whole}.{fixed}0") + Fraction(int(period), 10 ** len(fixed) * (10 ** len(period) - 1)))


def _in_base(text: str) -> tuple[Fraction, str] | None:
    """The value and the digits of a number such as `1101_2` or `2A (base 16)`."""
    if not (found := _IN_A_BASE.fullmatch(text)):
        return None
    sign, whole, part, base = found[1], found[2], found[3] or "", int(found[4])
    if not max(int(digit, 16) for digit in f"1{whole}{part}") < base <= 36 or (whole.isalpha() and base != 16):
        return None
    return Fraction(int(sign + whole + part, base), base ** len(part)), f"{sign}{whole}.{part}"


def _ungrouped(found: re.Match[str]) -> str:
    """The digits alone, and a point for a comma that has only one or two after it."""
    return re.sub("[^0-9](?=[0-9]{3}|[0-9]{2},)", "", found[0]).replace(",", ".")
