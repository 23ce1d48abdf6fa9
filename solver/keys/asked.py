"""What a question asks of its answer's form, a unit and a rounding, and whether a key's digits meet that."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from wellposed.solver.keys.quantities import Key, read_quantity, unit_in
from wellposed.solver.notation.numerals import numbers_in
from wellposed.solver.notation.tokens import fold
from wellposed.solver.units import is_unit

Rounding = Literal["never", "if needed", "always"]

FLOAT_NOISE = Fraction(1, 10**9)
_CENT = Fraction(1, 100)

_REST = "[^.?]{0,200}"  # of the sentence
_NEGATED = re.compile(r"(?:\bnot|n't|without|\bno) (?:round|estimat|approximat)\w*|不要?(?:四舍五入|取近似|估算)")
_ROUNDING = re.compile(
    rf"""\bround(?:ed|ing)?\ (?:(?:your|the|each|all)\ (?:final\ )?(?:answer|result)|(?:if|as|where)\ (?:nec|need)
                              |(?:up|down|off)\b(?!\ (?:[0-9]|the|his|her))|{_REST}\bnearest)
    | \brounded[?.,)] | (?:^|[.?,(]\ ?|answer\ |correct\ )to\ the\ nearest | nearest\ (?:per\ ?cent|degree)
    | 四舍五入 | 取近似 | 进一法 | 去尾法 | gerundet | \brunden?\ (?:sie\ )?(?:auf|das|dein) | redonde
    | arrondi | arrotond | arredond | округл""",
    re.VERBOSE,
)
# Only where it is asked for: "a tree is approximately 12 m tall" gives a fact.
_ESTIMATE = re.compile(
    rf"""\b(?:about|approximately|roughly|around),?\ (?:how|what)
    | (?:^|[.?,:]\ |\bto\ |best\ |find\ the\ )(?:estim|approxim)ate\b
    | \b(?:approximately|roughly|closest\ to)[^.?0-9]{{0,200}}\? | \b(?:estimated?|approximate)\b{_REST}\?
    | (?:(?<![节纽公相签预契合])约(?![数分定翰好])|估计)[^,。0-9]{{0,12}}(?:多少|几|\(\s*\)|__) | 估算 | 近似[值数]""",
    re.VERBOSE,
)
_NEAREST = re.compile(r"(?:nearest (?:multiple of )?|精确到 ?)([0-9][0-9,./]*[0-9]|[a-z0-9-]+(?: thousand\w*)?)")
_PLACES = re.compile(r"(?:\bto|with|using) (\w+) ?(?:decimals?\b|d\.? ?p\b)|保留(.)位小数|小数点后第?(.)位")
_FIGURES = re.compile(r"\b(\w+) ?(?:significant (?:figure|digit)|sig\.? fig|s\.f\b)|(.)[位个]有效数字")
_HAN_PLACE = re.compile("(?:保留|精确|取|四舍五入)到?(?:整数|个位|([十百千万亿]+)(分?)位)")
_STEPS = {"whole": Fraction(1), "integer": Fraction(1), "cent": _CENT, "penny": _CENT}

_PERCENT = re.compile(
    r"""(?:what|which|many|much|\bthe|as\ a|\bin)\ (?:per\ ?cent|%) | \(\ *%\ *\)
    | 百分之[几多] | 百分[比率数] | (?:多少|几)% | (?<![概速频效功斜])率[是为]?多少""",
    re.VERBOSE,
)
_SCALE = "(?:hundred|thousand|million|billion|trillion|dozen|lakh|crore)"
_UNIT = re.compile(
    rf"""(?:how\ many(?:\ fewer)?|\bin(?={_REST}\?|\ {_SCALE}s)|(?:answer|result)\ in)
       \ (?:({_SCALE})s?\b(?:\ of)?\ ?)?(?=([a-z/ ]{{0,25}}))
    | (?:多少|几|单位:)((?:[十百千]?[万亿]|[百千](?=[元人]))?)([\u4e00-\u9fff]{{0,4}})""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Asked:
    """The form of answer that a question asks for.

    Attributes:
        rounding: When the user lets a key drop digits.
        unit: Such as `km`, `million dollars` or `%`. Empty if the question names none, or several.
        rounds: Whether it asks for any rounding. It may name the `steps` to round to, or the significant `figures`.
        direction: 1 if it asks to round up, -1 if down, and 0 if to the nearest.
        estimate: Whether it asks for a rough value.
    """

    rounding: Rounding
    unit: str
    rounds: bool
    steps: tuple[Fraction, ...]
    figures: tuple[Fraction, ...]
    direction: int
    estimate: bool

    def fits(self, exact: Fraction, factor: Fraction, key: Key) -> bool | None:
        """Whether the key writes the `exact` value times the factor, with no more digits dropped than it may."""
        number = exact * factor
        gap = abs(number - key.number)
        if key.tolerance is not None:
            return gap <= key.tolerance
        if gap <= min(FLOAT_NOISE * abs(key.number), Fraction(1, 1000)) or (key.endless and gap < key.step):
            return True
        if self.rounding == "never":
            return False
        if self.rounding == "always" and _is_close_rounding(exact, number, key):
            return True
        asked = self._rounded_as_asked(number, key) if self.rounds else False
        if asked or not (key.step and key.number):
            return asked
        unasked = self._rounded_unasked(exact, number, key)
        if unasked and any(step < key.step for step in self.steps):
            return None  # 3.3 for 10/3, where two places are asked for
        return unasked or (None if None in (asked, unasked) else False)

    def _rounded_as_asked(self, number: Fraction, key: Key) -> bool | None:
        steps = [step / scale for step in self.steps for scale in (1, key.scale)]
        size = Decimal(number.numerator) / number.denominator
        steps += [Fraction(10) ** (size.adjusted() + 1 - int(count)) for count in self.figures]
        steps = steps or (_steps_of(key) if self.estimate else [key.step or Fraction(1)])
        if any(_rounded(number, step, self.direction) == key.number for step in steps):
            return True
        # An estimate may come of rounding the problem's numbers first.
        return None if self.estimate and abs(number - key.number) <= abs(number) / 4 else False

    def _rounded_unasked(self, exact: Fraction, number: Fraction, key: Key) -> bool | None:
        """A key may drop digits only where the value has too many to write, and must then keep a decimal."""
        is_long = not (_is_brief(number) or (_is_brief(exact) and 10**30 % number.denominator == 0))
        if key.rough and any(_rounded(number, step) == key.number for step in _steps_of(key)) and not is_long:
            return None  # "about 1200" is true of 1234, but is not its value
        if _rounded(number, key.step) != key.number:
            cut_short = _rounded(abs(number), key.step, -1) == abs(key.number) and number * key.number > 0
            return None if is_long and cut_short and key.step <= _CENT else False  # 0.66 for 2/3
        if is_long and (key.step < 1 or (key.unit == "%" and number != exact)):  # 33% is 0.33
            return True
        return None if key.rough or (is_long and key.step > 1) else False  # 3.3e5 keeps no decimal


@lru_cache(maxsize=64)  # a question is compared with several answers
def read_asked(question: str, rounding: Rounding) -> Asked:
    text = _NEGATED.sub("", " ".join(re.sub(r"[$\\]", "", fold(question)).casefold().split()))
    named = _NEAREST.findall(text)
    steps = [step for step in map(_step, named) if step]
    steps += [Fraction(1, 10 ** int(places)) for places in _counts(_PLACES, text)]
    for power, below_one in _HAN_PLACE.findall(text):
        steps.append(numbers_in(f"一{power}")[0] ** (-1 if below_one else 1))
    figures, estimate = _counts(_FIGURES, text), bool(_ESTIMATE.search(text))
    rounds = bool(steps or figures or estimate or _ROUNDING.search(text) or any(map(is_unit, named)))
    up = bool(re.search(r"round[^.?]{0,20} up\b|进一法", text))
    down = bool(re.search(r"round[^.?]{0,20} down\b|去尾法", text))
    return Asked(rounding, _unit(text), rounds, tuple(steps), tuple(figures), up - down, estimate)


def _step(word: str) -> Fraction | None:
    """The worth of `tenth`, `100` or `whole`."""
    if quantity := read_quantity(word) or read_quantity(f"1 {word.replace('-', ' ')}"):
        key = quantity.fair[0]
        return _STEPS.get(word) if key.unit and key.value == 1 else key.number * key.scale
    return None


def _counts(pattern: re.Pattern[str], text: str) -> list[Fraction]:
    return [count for groups in pattern.findall(text) for count in numbers_in("".join(groups)) if 0 <= count <= 30]


def _unit(text: str) -> str:
    units = {"%"} if _PERCENT.search(text) else set()
    for found in _UNIT.finditer(text):
        unit = unit_in(found[2] or found[4] or "")
        units.add(f"{found[1] or found[3] or ''} {unit if is_unit(unit) else ''}".strip())
    units.discard("")
    return units.pop() if len(units) == 1 else ""


def _is_close_rounding(exact: Fraction, number: Fraction, key: Key) -> bool:
    """Whether the key is the number at the key's own digits. 2 may stand for 1.89, but 1 does not stand for 3/4."""
    if not (key.step and key.number) or (exact.denominator == 1 and key.step >= 1 and not key.rough):
        return False
    step = _steps_of(key)[-1] if key.rough else key.step
    return _rounded(number, step) == key.number and (step < 1 or abs(number - key.number) <= abs(number) / 10)


def _is_brief(number: Fraction) -> bool:
    """Whether it takes at most two decimals, or four within six digits: 1200.25 and 0.0625, but not 1157.625."""
    return any(
        (digits := number * 10**places).denominator == 1 and (places == 2 or abs(digits) < 10**6)
        for places in (2, 3, 4)
    )


def _steps_of(key: Key) -> list[Fraction]:
    """What a key may have been rounded to: 1, 10 or 100 for 1200."""
    steps = [key.step or Fraction(1)]
    while key.number and key.number % (10 * steps[-1]) == 0:
        steps.append(10 * steps[-1])
    return steps


def _rounded(number: Fraction, step: Fraction, direction: int = 0) -> Fraction:
    """To a multiple of the step: up, down, or to the nearest with a half going away from zero."""
    if direction:
        return direction * math.ceil(direction * number / step) * step
    return (-1 if number < 0 else 1) * math.floor(abs(number) / step + Fraction(1, 2)) * step
