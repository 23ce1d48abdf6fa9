"""The numbers that a question or a key states, in digits or in English or Chinese words."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from wellposed.solver.notation.tokens import VULGAR, fold

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_PARTS = "third fourth fifth sixth seventh eighth ninth tenth"
_CARDINALS = {word: value for value, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_CARDINALS |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_CARDINALS |= {char: value for value, char in enumerate("零一二三四五六七八九")} | {"两": 2}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"十": 10, "百": 100, "千": 10**3, "万": 10**4, "亿": 10**8}
_DENOMINATORS = {word: value for value, word in enumerate(_PARTS.split(), start=3)} | {"half": 2, "quarter": 4}
_MULTIPLES = {"twice": 2, "double": 2, "thrice": 3, "triple": 3, "quadruple": 4}

_CARDINAL = "|".join(word for word in _CARDINALS if word.isascii())
_ONE_DIGIT = "|".join(_SMALL.split()[:10])
_SCALE = "|".join(word for word in _SCALES if word.isascii())
_DIGITS = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,20}(?![0-9])|[0-9]{1,200})(?:\.[0-9]{1,200})?|(?<![\w.])\.[0-9]{1,200}"
KILO = "千[米克瓦卡焦帕伏赫]"  # in these units 千 is no number
_HAN_DIGIT, _HAN_SCALE = "[零一二两三四五六七八九]", f"(?:(?!{KILO})[十百千万亿])"
_HAN = (
    rf"(?:(?:{_HAN_DIGIT}|十)(?:{_HAN_DIGIT}|{_HAN_SCALE}){{0,30}}"
    rf"|[0-9]{{1,9}}(?:[百千万亿]{{1,2}}[0-9]{{1,9}}(?![0-9]|\.[0-9])){{1,5}}{_HAN_SCALE}{{0,2}})"  # 1万5千
)
_NUMERAL = re.compile(
    rf"""(?P<minus>(?<![\w)%.\]-])-\$?(?=[0-9.])|\bnegative\ )?
    (?:(?:(?P<whole>[0-9]{{1,9}}|{_HAN}(?=又))(?:\ |又|(?=[(\\{VULGAR}])))?
       (?:(?P<fraction>(?P<paren>\()?[0-9]{{1,30}}/[0-9]{{1,30}}(?![0-9]|[.,][0-9])(?(paren)\))
           |\\[dt]?frac\{{[0-9]{{1,30}}\}}\{{[0-9]{{1,30}}\}}|[{VULGAR}])
         |(?P<han_below>[百千万]|{_HAN}|[0-9]{{1,9}})分之(?P<han_above>{_HAN}|[0-9]{{1,9}}(?![0-9.])))
      |(?P<half>\bhalf\b|一?半(?!径))
      |\b(?P<count>{_CARDINAL}|an?)[-\ ](?P<part>{"|".join(_DENOMINATORS)})s?\b
      |(?P<words>{_HAN}
         |\b(?:{_CARDINAL}|{_SCALE})(?:(?:[-\ ]|(?<=hundred|housand)\ and\ )(?:{_CARDINAL}|{_SCALE})\b){{0,20}}\b)
       (?P<decimals>点{_HAN_DIGIT}{{1,9}}(?![十分刻]|{_HAN_DIGIT})|\ point(?:\ (?:{_ONE_DIGIT})\b){{1,9}})?
      |(?P<digits>{_DIGITS})(?P<exponent>e[-+]?[0-9]{{1,3}}\b)?(?:\ ?(?P<scale>(?:{_SCALE})\b|万|亿))?
      |\b(?P<multiple>{"|".join(_MULTIPLES)})[ds]?\b)
    (?P<percent>\ ?(?:\\?%|per\ ?cent\b))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_WORD = re.compile(r"[a-z]+|[0-9]+|[^\x00-\x7f]")


class Numeral(NamedTuple):
    """A number as it stands in a text. The value of `20%` is 20, with `percent` set."""

    text: str
    value: Fraction
    percent: bool = False


def numbers_in(text: str) -> list[Fraction]:
    """The numbers that a text states, in order: `1,200`, `-2.5`, `3/4`, `2½`, `twenty-one`, `twice`, `三分之一`."""
    return [numeral.value for numeral in numerals_in(text)]


def numerals_in(text: str) -> Iterator[Numeral]:
    """As `numbers_in`, with the words that state each number."""
    return (numeral for _, numeral in located_numerals(text))


def located_numerals(text: str) -> Iterator[tuple[int, Numeral]]:
    """As `numerals_in`, each after the offset at which it starts."""
    for match in _NUMERAL.finditer(fold(text)):
        start, end = match.span()
        scale = _SCALES.get((match["scale"] or "").lower(), 1) * (-1 if match["minus"] else 1)
        for value in _values(match):
            yield start, Numeral(text[start:end], value * scale, bool(match["percent"]))


def leading_number(text: str) -> tuple[Fraction, Fraction, str] | None:
    """The one unsigned number that starts a text, the worth of its last digit, and the text after it.

    That worth is 0 for a fraction or a whole number in words, since neither is a rounded figure.
    """
    match = _NUMERAL.match(text)
    if match is None or match["minus"] or len(values := _values(match)) != 1:
        return None
    end = min(at for at in (match.start("scale"), match.start("percent"), match.end()) if at >= 0)
    places = len((match["digits"] or "").partition(".")[2] or _decimals(match))
    step = Fraction(10) ** (int((match["exponent"] or "e0")[1:]) - places) if match["digits"] or places else Fraction(0)
    return values[0], step, text[end:]


def _values(match: re.Match[str]) -> list[Fraction]:
    if match["digits"]:
        return [Fraction(match["digits"].replace(",", "") + (match["exponent"] or ""))]
    if match["words"]:
        *earlier, last = _spelled(match["words"])
        return [*map(Fraction, earlier), Fraction(f"{last}.{_decimals(match)}0")]
    if match["multiple"]:
        return [Fraction(_MULTIPLES[match["multiple"].lower()])]
    if match["half"]:
        return [Fraction(1, 2)]
    if match["part"]:
        return [Fraction(_CARDINALS.get(match["count"].lower(), 1), _DENOMINATORS[match["part"].lower()])]
    if match["han_below"]:
        above, below = _spelled(match["han_above"])[0], _spelled(match["han_below"])[-1]
    else:
        above, below = map(int, re.findall("[0-9]+", unicodedata.normalize("NFKC", match["fraction"])))
    whole = [Fraction(_spelled(match["whole"])[-1])] if match["whole"] else []
    if not below:
        return [*whole, Fraction(above), Fraction(below)]
    return [whole[0] + Fraction(above, below)] if whole and above < below else [*whole, Fraction(above, below)]


def _decimals(match: re.Match[str]) -> str:
    """The digits after a point that is spelled out: `point one four`, `点五`."""
    return "".join(str(_CARDINALS[word]) for word in _WORD.findall((match["decimals"] or "").lower())[1:])


def _spelled(text: str) -> list[int]:
    """The numbers in a run of number words: `two hundred five` is one, `two five` are two."""
    numbers: list[list[int]] = [[]]  # each number as the terms that add up to it
    words = _WORD.findall(text.lower())
    for word in words:
        terms = numbers[-1]
        if scale := _SCALES.get(word):
            smaller = [term for term in terms if term <= scale]
            terms[:] = [*(term for term in terms if term > scale), (sum(smaller) or 1) * scale]
        elif word != "and":
            value = int(word) if word.isdigit() else _CARDINALS[word]
            if terms and terms[-1] % (10 if value < 10 else 100):
                numbers.append([value])
            else:
                terms.append(value)
    if shortened := re.search("([百千万亿])[一二三四五六七八九1-9]$", text):  # 两百五 is 250, and 两百零五 is 205
        numbers[-1][-1] *= _SCALES[shortened[1]] // 10
    return [sum(terms) for terms in numbers]
