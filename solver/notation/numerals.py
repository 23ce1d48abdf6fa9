"""The numbers that a question states, in digits or in English or Chinese words."""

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
_SCALE = "|".join(word for word in _SCALES if word.isascii())
_DIGITS = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{3}){1,20}(?![0-9])|[0-9]{1,200})(?:\.[0-9]{1,200})?|(?<![\w.])\.[0-9]{1,200}"
_HAN = "[零一二两三四五六七八九十](?:[零一二两三四五六七八九十百万亿]|千(?![克米瓦卡])){0,30}"
_NUMERAL = re.compile(
    rf"""(?P<minus>(?<![\w)%.\]-])-\$?(?=[0-9.])|\bnegative\ )?
    (?:(?:(?P<whole>[0-9]{{1,9}})(?:\ |又|(?=[(\\{VULGAR}])))?
       (?:(?P<paren>\()?(?P<above>[0-9]{{1,30}})/(?P<below>[0-9]{{1,30}})(?![0-9]|[.,][0-9])(?(paren)\))
         |\\[dt]?frac\{{(?P<top>[0-9]{{1,30}})\}}\{{(?P<bottom>[0-9]{{1,30}})\}}
         |(?P<vulgar>[{VULGAR}]))
      |(?P<digits>{_DIGITS})(?P<exponent>e[-+]?[0-9]{{1,3}}\b)?(?:\ ?(?P<scale>(?:{_SCALE})\b|万|亿))?
      |(?P<han_below>百|{_HAN})分之(?P<han_above>{_HAN})
      |\b(?P<count>{_CARDINAL}|an?)[-\ ](?P<part>{"|".join(_DENOMINATORS)})s?\b
      |\b(?P<words>(?:{_CARDINAL}|{_SCALE})(?:(?:[-\ ]|(?<=hundred)\ and\ )(?:{_CARDINAL}|{_SCALE})\b){{0,20}})\b
      |(?P<half>\bhalf\b|一?半(?!径))
      |\b(?P<multiple>{"|".join(_MULTIPLES)})[ds]?\b
      |(?P<han>{_HAN}))
    (?P<percent>\ ?(?:\\?%|per\ ?cent\b))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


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
        for value in _values(match):
            yield start, Numeral(text[start:end], -value if match["minus"] else value, bool(match["percent"]))


def _values(match: re.Match[str]) -> list[Fraction]:
    if match["digits"]:
        value = Fraction(match["digits"].replace(",", "") + (match["exponent"] or ""))
        return [value * _SCALES.get((match["scale"] or "").lower(), 1)]
    if spelled := match["words"] or match["han"]:
        return [Fraction(value) for value in _spelled(spelled)]
    if match["multiple"]:
        return [Fraction(_MULTIPLES[match["multiple"].lower()])]
    if match["half"]:
        return [Fraction(1, 2)]
    if match["part"]:
        return [Fraction(_CARDINALS.get(match["count"].lower(), 1), _DENOMINATORS[match["part"].lower()])]
    if match["han_below"]:
        above, below = _spelled(match["han_above"])[0], _spelled(match["han_below"])[-1]
    elif match["vulgar"]:
        above, below = map(int, unicodedata.normalize("NFKC", match["vulgar"]).split("⁄"))
    else:
        above, below = int(match["above"] or match["top"]), int(match["below"] or match["bottom"])
    whole = [Fraction(match["whole"])] if match["whole"] else []
    if not below:
        return [*whole, Fraction(above), Fraction(below)]
    return [whole[0] + Fraction(above, below)] if whole and above < below else [*whole, Fraction(above, below)]


def _spelled(text: str) -> list[int]:
    """The numbers in a run of number words: `two hundred five` is one, `two five` are two."""
    numbers: list[list[int]] = [[]]  # each number as the terms that add up to it
    for word in re.findall(r"[a-z]+|[^\x00-\x7f]", text.lower()):
        terms = numbers[-1]
        if scale := _SCALES.get(word):
            smaller = [term for term in terms if term < scale]
            terms[:] = [*(term for term in terms if term >= scale), (sum(smaller) or 1) * scale]
        elif word in _CARDINALS:
            value = _CARDINALS[word]
            if terms and terms[-1] % (10 if value < 10 else 100):
                numbers.append([value])
            else:
                terms.append(value)
    return [sum(terms) for terms in numbers]
