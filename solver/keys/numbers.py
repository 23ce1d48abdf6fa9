"""The number at the start of a key, in digits or in English or Chinese words."""

import re
from fractions import Fraction
from typing import NamedTuple

from wellposed.solver.notation.numerals import numbers_in, numerals_in

_HAN_DIGITS = {
    char: value for digits in ("零一二三四五六七八九", "〇壹贰叁肆伍陆柒捌玖") for value, char in enumerate(digits)
}
_HAN_DIGITS |= {"两": 2, "兩": 2}
_HAN_SCALES = dict(zip("十百千万亿拾佰仟萬億", (10, 100, 1000, 10**4, 10**8) * 2, strict=True))
_DIGIT, _SCALE = "".join(_HAN_DIGITS), "".join(_HAN_SCALES)
KILO = "千[米克瓦卡焦帕伏赫]"  # in these units 千 is no number
_HAN = rf"(?:[0-9{_DIGIT}]|(?!{KILO})[{_SCALE}])+"

_FRACTION = re.compile(
    r"""(?:(?P<whole>[0-9]+)(?:\ and\ |\ ?又\ ?|[-\ ]|(?=\()))?
    (?P<outer>\()?(?P<inner>\()?(?P<above>-?[0-9]+)(?(inner)\))\ ?(?:/|over|out\ of)\ ?
    (?P<lower>\()?(?P<below>[0-9]+)(?(lower)\))(?(outer)\))""",
    re.VERBOSE,
)
_HAN_FRACTION = re.compile(rf"(?:({_HAN})又)?({_HAN})分之")
_REPEATING = re.compile(r"([0-9]*)\.([0-9]*)\(([0-9]+)\)")
_DECIMAL = re.compile(
    r"""(?: (?P<continental>[1-9][0-9]{0,2}(?:[.\ ][0-9]{3})+,[0-9]{1,2}(?![0-9]))
          | (?P<digits>(?:[1-9][0-9]{0,2}(?P<mark>[,'\ _])[0-9]{3}(?:(?P=mark)[0-9]{3})*(?![0-9])
                         |[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+))
    (?:(?:e|\ ?[x×*·]\ ?10\^)(?P<open>\()?(?P<exponent>[-+]?[0-9]{1,3})(?(open)\)))?""",
    re.VERBOSE,
)
_HAN_NUMBER = re.compile(rf"(?![{_SCALE[1:5]}])({_HAN})(?:点([{_DIGIT}]+))?")


class Written(NamedTuple):
    """A number, the worth of its last digit (0 if it cannot be a rounded figure), and the text after it."""

    number: Fraction
    step: Fraction
    rest: str


def leading_number(text: str) -> Written | None:
    """Read an unsigned number from the start of a text in lower case."""
    return _fraction(text) or _repeating(text) or _chinese(text) or _decimal(text) or _english(text)


def _fraction(text: str) -> Written | None:
    if not (match := _FRACTION.match(text)) or not int(match["below"]):
        return None
    part = Fraction(int(match["above"]), int(match["below"]))
    if match["whole"] and not 0 < part < 1:
        return None
    return Written(int(match["whole"] or 0) + part, Fraction(0), text[match.end() :])


def _repeating(text: str) -> Written | None:
    if not (match := _REPEATING.match(text)):
        return None
    whole, fixed, period = match.groups()
    tail = Fraction(int(period), 10 ** len(fixed) * (10 ** len(period) - 1))
    return Written(Fraction(f"0{whole}.{fixed}0") + tail, Fraction(0), text[match.end() :])


def _decimal(text: str) -> Written | None:
    if not (match := _DECIMAL.match(text)):
        return None
    digits = re.sub("[,' _]", "", match["digits"] or match["continental"].replace(".", "").replace(",", "."))
    power = Fraction(10) ** int(match["exponent"] or 0)
    return Written(Fraction(digits) * power, power / 10 ** len(digits.partition(".")[2]), text[match.end() :])


def _english(text: str) -> Written | None:
    numeral = next(numerals_in(re.split("%|per ?cent", text)[0]), None)
    if numeral is None or not re.fullmatch("[a-z -]+", numeral.text) or not text.startswith(numeral.text):
        return None
    if len(numbers_in(numeral.text)) > 1 or re.fullmatch(r"\w+ty.(?:third|\w+th)", numeral.text):
        return None  # "two five", or "twenty-fifth"
    number, rest = numeral.value, text[len(numeral.text) :]
    if point := re.match(r" point((?: (?:zero|one|two|three|four|five|six|seven|eight|nine)\b)+)", rest):
        digits = "".join(map(str, numbers_in(point[1].replace(" ", ", "))))
        return _decimal(f"{number}.{digits}{rest[point.end() :]}") if number.denominator == 1 else None
    return Written(number, Fraction(0), rest)


def _chinese(text: str) -> Written | None:
    if text.startswith("百分之") and (share := leading_number(text[3:])):
        return share._replace(rest=f"%{share.rest}")
    if match := _HAN_FRACTION.match(text):
        above, below = leading_number(text[match.end() :]), _han_integer(match[2])
        if above is None or not below:
            return None
        return Written(_han_integer(match[1] or "") + above.number / below, Fraction(0), above.rest)
    if half := re.match("一?半", text):
        return Written(Fraction(1, 2), Fraction(0), text[half.end() :])
    if tenths := re.match(rf"([1-9{_DIGIT}])(?:([1-9{_DIGIT}])(折)|(成)([1-9{_DIGIT}]))", text):  # 七五折, 三成五
        number = _han_integer(tenths[1]) + Fraction(_han_integer(tenths[2] or tenths[5]), 10)
        return Written(number, Fraction(0), (tenths[3] or tenths[4]) + text[tenths.end() :])
    match = _HAN_NUMBER.match(text)
    if match is None or re.fullmatch(f"[0-9]+[{_SCALE}]*", match[1]) or re.search(f"[{_DIGIT[1:10]}两]{{2}}", match[1]):
        return None  # 3万 is a number with a scale, and 三四 is "three or four"
    decimals = "".join(str(_HAN_DIGITS[char]) for char in match[2] or "")
    return _decimal(f"{_han_integer(match[1])}{'.' * bool(decimals)}{decimals} {text[match.end() :]}")


def _han_integer(text: str) -> int:
    """两百零五 is 205, 两百五 is 250, and 1万5000 is 15000."""
    terms: list[int] = []
    tokens = re.findall("[0-9]+|.", text)
    for token in tokens:
        if scale := _HAN_SCALES.get(token):
            terms = [*(term for term in terms if term > scale), (sum(t for t in terms if t <= scale) or 1) * scale]
            continue
        terms.append(_HAN_DIGITS[token] if token in _HAN_DIGITS else int(token))
    if len(tokens) > 1 and tokens[-2] in _HAN_SCALES and len(tokens[-1]) == 1 and tokens[-1] not in _HAN_SCALES:
        terms[-1] *= _HAN_SCALES[tokens[-2]] // 10
    return sum(terms)
