"""Answer keys as people write them, and whether a solved value agrees with one."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import sympy

from wellposed.solver.keys.units import conversion_factor, is_unit

Number: TypeAlias = sympy.Expr | Fraction | Decimal | float | int

_LONGEST_KEY = 200
_FLOAT_NOISE = Fraction(1, 10**9)
_WHOLE_ROUNDING = Fraction(1, 10)  # 2 may stand for 1.89, but 1 does not stand for 3/4
_SCALES = {
    "hundred": 10**2,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "dozen": 12,
    "千万": 10**7,
    "百万": 10**6,
    "万": 10**4,
    "亿": 10**8,
}
_PERCENT = ("%", "percent", "per cent")

# Applied in order, these leave a plain number and its unit.
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"⁄", "/"),
        (r"[−–]", "-"),
        (r"^\$(.+)\$$", r"\1"),
        (r"\\boxed\{(.+)\}", r"\1"),
        (r"\\(?:text|mathrm)\{([^{}]*)\}", r" \1"),
        (r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r" \1/\2"),
        (r"\\([%$ ])", r"\1"),
        (r"\(?\((\d+)\)/\((\d+)\)\)?", r" \1/\2"),  # Math23K's ((3)/(4))
        (r"(\d+)分之(\d+)", r" \2/\1"),
        (r"(?<=\d)(?:又| and )(?= ?\d+/)", " "),
        (r"^\s*(?:(?:the )?answer(?: is)?:?|答案?:|[^\W\d]\w* ?[=≈]|[=≈~]|about|approximately|大?约)", ""),
        (r"^\s*\(([^()]+)\)", r"\1"),
        (r"\(([^()\d]+)\)$", r" \1"),  # 12(个)
        (r"[.。]$", ""),
    ]
]
_KEY = re.compile(
    r"""(?P<sign>[-+]?)\ ?(?P<currency>[$€£¥]?)\ ?(?P<late_sign>-?)
    (?: (?:(?P<whole>\d+)\ )?(?P<top>\d+)\ ?/\ ?(?P<bottom>\d+)
      | (?P<digits>(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)
        (?:(?:e|\ ?(?:[x×*]|\\times)\ ?10\^)\{?(?P<exponent>[-+]?\d{1,2})\}?)?
    )\ ?(?P<rest>.*)""",
    re.VERBOSE,
)
_WORDS = re.compile(r"(?:[^\W\d]|[ /°'-])*")
# Words that change a number's meaning, where a unit would leave it alone.
_NOT_A_UNIT = re.compile(
    r"π|√|[半或多余]|\b(?:[a-z]|pi|sqrt|root|or|and|squared|cubed|half|halves|thirds?|fourths?|fifths?|tenths?|am|pm)\b"
)


@dataclass(frozen=True)
class Key:
    """A key's number as written, and what follows it: 2.5 million km has `number` 5/2, `scale` 10**6 and `unit` km.

    `step` is the worth of the last written digit. It is 0 for a fraction, which is never a rounded figure.
    """

    number: Fraction
    step: Fraction = Fraction(0)
    scale: Fraction = Fraction(1)
    unit: str = ""

    @property
    def value(self) -> Fraction:
        """What the key stands for: 1/4 for 25%, and 30000 for 3万."""
        return self.number * self.scale / (100 if self.unit == "%" else 1)


def read_key(text: str | float) -> Key | None:
    """Read one number with its unit. None for anything else, such as a list, a clock time or an expression."""
    match = _KEY.fullmatch(_plain(str(text)))
    if match is None or (match["bottom"] and not int(match["bottom"])):
        return None
    scale, unit = _split_scale(match["rest"])
    if not (unit == "%" or is_unit(unit) or (_WORDS.fullmatch(unit) and not _NOT_A_UNIT.search(unit))):
        return None
    if match["digits"]:
        power = Fraction(10) ** int(match["exponent"] or 0)
        number = Fraction(match["digits"].replace(",", "")) * power
        step = power / 10 ** len(match["digits"].partition(".")[2])
    else:
        number, step = int(match["whole"] or 0) + Fraction(int(match["top"]), int(match["bottom"])), Fraction(0)
    negative = "-" in (match["sign"], match["late_sign"])
    return Key(-number if negative else number, step, scale, match["currency"] or unit)


def matches_key(
    value: Number | tuple[Number, ...], key_text: str | float, *, unit: str | None = None, strict: bool = False
) -> bool | None:
    """Whether a value, measured in `unit`, is what the key says.

    A key may be rounded to its own digits; `strict` allows only floating-point noise. None means that the two cannot
    be compared (the key is unreadable, or the value holds a letter), which is never a disagreement.
    """
    if isinstance(value, tuple):  # a key of one number may answer any part of the question
        verdicts = [matches_key(each, key_text, unit=unit, strict=strict) for each in value]
        return any(verdicts) or (None if None in verdicts else False)
    key, exact = read_key(key_text), _fraction(value)
    if key is None or exact is None:
        return None
    candidates = [exact * factor for factor in _factors(key, unit or "")]
    if key.step >= 1 and exact.denominator == 1:  # a whole answer needs no rounding to be whole
        return key.number in candidates
    if any(abs(candidate - key.number) <= _FLOAT_NOISE * abs(key.number) for candidate in candidates):
        return True
    return not strict and any(_rounds_to(candidate, key) for candidate in candidates)


def _plain(text: str) -> str:
    text = text.rpartition("####")[2]  # GSM8K puts its worked solution first
    if len(text) > _LONGEST_KEY:
        return ""
    # Normalising would run 1½ together as 11/2, and 5² as 52.
    text = re.sub(r"(?=[¼-¾⅐-⅞])", " ", re.sub(r"(?<=\d)(?=[⁰¹²³⁴-⁹⁻])", "^", text))
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    return " ".join(text.split())


def _split_scale(text: str) -> tuple[Fraction, str]:
    """Split "million km" into 10**6 and "km"."""
    if text.startswith(_PERCENT) and not any(map(str.isdigit, text)):
        return Fraction(1), "%"
    for word, scale in _SCALES.items():
        if text.startswith(word):
            return Fraction(scale), text.removeprefix(word).removeprefix("s").strip()
    return Fraction(1), text


def _factors(key: Key, unit: str) -> list[Fraction]:
    """What a value in `unit` may be multiplied by to give the number that the key writes."""
    scale, unit = _split_scale(unit.strip().casefold())
    if key.unit == "%":
        return [Fraction(1), Fraction(100)]
    if unit == "%":
        return [Fraction(1), Fraction(1, 100)]
    factor = scale * (conversion_factor(unit, key.unit) or 1) / key.scale
    # Asked "how many millions?", a key may leave the word out.
    return [factor, Fraction(1)] if key.scale == 1 and scale != 1 else [factor]


def _rounds_to(value: Fraction, key: Key) -> bool:
    if not key.step or not key.number or (value < 0) != (key.number < 0):
        return False
    if key.step >= 1 and abs(value - key.number) > _WHOLE_ROUNDING * abs(value):
        return False
    return math.floor(abs(value) / key.step + Fraction(1, 2)) * key.step == abs(key.number)


def _fraction(value: Number) -> Fraction | None:
    """The value exactly, or to 30 digits if it is irrational. None unless it is a finite real number."""
    if isinstance(value, sympy.Rational):
        return Fraction(int(value.p), int(value.q))
    if isinstance(value, sympy.Basic):
        return _fraction(sympy.Rational(value.evalf(30))) if value.is_number and value.is_real else None
    try:
        return Fraction(str(value) if isinstance(value, float) else value)
    except (ValueError, OverflowError):  # NaN and the infinities
        return None
