"""Units of measure, in English or Chinese: conversion, and one answer in two natural units.

Text is only ever looked up in `units.yaml`. Pint's parser evaluates arithmetic, so it gets only the names from there.
"""

import math
import re
import threading
import unicodedata
from fractions import Fraction
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import Any, NamedTuple

import sympy
import yaml

from wellposed.text import language

_TABLE = yaml.safe_load(files("wellposed.solver").joinpath("units.yaml").read_text(encoding="utf-8"))
_NAMES = {word.casefold(): name for name, words in _TABLE["spellings"].items() for word in (name, *words)}
_LONGEST_SPELLING = 60
_PER = re.compile(r"/|每| per | an? ")
_POWERS = {
    "": re.compile("(.+)"),
    "²": re.compile(r"(?:square |sq\.? |平方)(.+)|(.+?)(?: squared|(?:\^|\*\*)?2)"),
    "³": re.compile(r"(?:cubic |cu\.? |立方)(.+)|(.+?)(?: cubed|(?:\^|\*\*)?3)"),
}
_HAN_POWERS = {"": "", "²": "平方", "³": "立方"}
_PINT = threading.Lock()  # a registry fills its caches as it is used


class Measure(NamedTuple):
    """An exact value and its unit as people write it."""

    value: sympy.Expr
    unit: str


def is_unit(text: str) -> bool:
    """Whether the text spells a unit of measure or of money."""
    return bool(_read(text)) or any(_look_up(coins, _fold(text)) for coins in _TABLE["money"])


def conversion_factor(source: str, target: str) -> Fraction | None:
    """How many of `target` make one `source`. None if either is unknown or they measure different things."""
    for coins in _TABLE["money"]:
        if (have := _look_up(coins, _fold(source))) and (want := _look_up(coins, _fold(target))):
            return Fraction(have, want)
    have, want = _read(source), _read(target)
    if not (have and want):
        return None
    if have == want:
        return Fraction(1)
    with _PINT:
        one = _registry().Quantity(Fraction(1), have)
        return Fraction(one.m_as(want)) if one.is_compatible_with(want) else None


def measure_different_things(one: str, other: str) -> bool | None:
    """Whether no quantity has both units, as with metres and kilograms. None for two currencies."""
    tops = [_PER.split(_TABLE["abbreviations"].get(unit, unit))[0] for unit in (one, other)]  # 60 km, for km/h
    if not (is_unit(one) and is_unit(other)) or conversion_factor(one, other) or conversion_factor(*tops):
        return False
    if any(top.removesuffix("s") in _TABLE["ambiguous"] for top in tops) and not all(map(_read, tops)):
        return False
    return True if any(map(_read, tops)) else None


def neighbouring_factors(unit: str) -> list[Fraction]:
    """How many of `unit` make one of each unit that could as naturally be used: 1/60 and 24 for hours."""
    for coins in _TABLE["money"]:
        if worth := _look_up(coins, _fold(unit)):
            return [Fraction(other, worth) for other in (1, 100) if other != worth]
    own, calendar = _read(unit), ["month", "year"]
    others = calendar if own in calendar else _alternatives(own, chinese=False)
    return [factor for other in others if (factor := conversion_factor(other, own))]


def in_two_units(value: sympy.Expr | Fraction | int, unit: str) -> tuple[Measure, Measure] | None:
    """The value in its own unit and in the most natural other one, both in the language of `unit`.

    None when no second unit is natural: for money, counts, percentages, years, zero and anything unknown.
    """
    exact = value if isinstance(value, sympy.Basic) else sympy.Rational(value)
    own, chinese = _read(unit), language(unit) == "zh"
    if not isinstance(exact, sympy.Expr) or not exact.is_number or not exact.is_real or exact.is_zero:
        return None
    others = {other: exact * sympy.Rational(conversion_factor(own, other)) for other in _alternatives(own, chinese)}
    if not others:
        return None
    best = min(others, key=lambda other: _awkwardness(others[other]))
    return Measure(exact, _spell(own, chinese)), Measure(others[best], _spell(best, chinese))


def _alternatives(unit: str, chinese: bool) -> list[str]:
    """A unit's neighbours on the ladders. A rate that is on none changes the unit of what it counts."""
    steps = [(_read(low), _read(high)) for ladder in _TABLE["ladders"] for low, high in pairwise(ladder)]
    passed_over = (unit,) if chinese else (unit, "decimeter")  # English schools hardly use it
    found = [other for step in steps if unit in step for other in step if other not in passed_over]
    top, _, per = unit.partition("/")
    return found if found or not per else [f"{other}/{per}" for other in _alternatives(top, chinese) if other != per]


def _awkwardness(value: sympy.Expr) -> tuple[bool, float]:
    """People prefer numbers with at most two decimals, and then those of everyday size."""
    return not (100 * value).is_integer, abs(float(sympy.log(abs(value)).evalf()) - math.log(30))


def _spell(unit: str, chinese: bool) -> str:
    top, _, per = unit.partition("/")
    if per:
        return f"{_spell(top, chinese)}/{_spell(per, chinese).removesuffix('s') or 's'}"
    name = unit.rstrip("²³")
    (english, hanzi, *_), power = _TABLE["spellings"][name], unit.removeprefix(name)
    return str(_HAN_POWERS[power] + hanzi if chinese else english + power)


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def _look_up(table: dict[str, Any], word: str) -> Any:
    singular = word.removesuffix("s") if len(word) > 2 else word  # "ms" is not metres
    return table.get(word) or table.get(singular)


def _read(text: str) -> str:
    """The unit in pint's names, such as `meter²/second`. Empty if it is not known."""
    if len(text) > _LONGEST_SPELLING:
        return ""
    folded = _fold(text)
    parts = [_read_power(part.strip()) for part in _PER.split(_TABLE["abbreviations"].get(folded, folded))]
    return "/".join(parts) if all(parts) and len(parts) <= 2 else ""


def _read_power(text: str) -> str:
    for power, pattern in _POWERS.items():
        if (match := pattern.fullmatch(text)) and (name := _look_up(_NAMES, match[1] or match[2])):
            return f"{name}{power}"
    return ""


@cache
def _registry() -> Any:
    import pint  # half a second, which most problems never need

    return pint.UnitRegistry(non_int_type=Fraction)
