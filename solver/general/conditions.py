"""Conditions on SymPy expressions, and the test of those that hold no unknown."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, TypeAlias

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.linear.arithmetic import COMPARE, Undefined
from wellposed.solver.notation.syntax import NON_NEGATIVE, WHOLE, Kind

Point: TypeAlias = dict[Expr, Expr]  # a value for each symbol


class Condition(NamedTuple):
    """`expr` compared with zero, or `expr` is whole, or `expr` is a pair of base and exponent that has a real power."""

    expr: Expr
    op: Literal["=", "!=", ">", ">=", "whole", "power"]

    def at(self, point: Point) -> "Condition":
        return Condition(self.expr.xreplace(point), self.op)


class Option(NamedTuple):
    """One possibility: these replacements, under these conditions."""

    replace: Point
    conditions: Sequence[Condition] = ()


def still_open(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """The conditions that hold an unknown. Raises `Undefined` if one is false, or has no value."""
    kept: dict[Condition, None] = {}
    for condition in conditions:
        for expr, op in _power_needs(*condition.expr) if condition.op == "power" else [condition]:
            if expr.free_symbols and not expr.has(sympy.zoo, sympy.nan):
                kept[Condition(expr, op)] = None
            elif not (reals.is_whole(expr) if op == "whole" else COMPARE[op](reals.sign(expr), 0)):
                raise Undefined("is false")
    return tuple(kept)


def meets(conditions: Iterable[Condition], point: Point) -> bool:
    """Whether no condition is false at the point."""
    try:
        still_open(condition.at(point) for condition in conditions)
    except Undefined:
        return False
    return True


def of_kind(kind: Kind, value: Expr) -> list[Condition]:
    return [Condition(value, ">=")] * (kind in NON_NEGATIVE) + [Condition(value, "whole")] * (kind in WHOLE)


def _power_needs(base: Expr, exponent: Expr) -> list[Condition]:
    if not exponent.free_symbols:
        exponent = reals.tidy(exponent)
        needs = [Condition(base, "!=")] * (reals.sign(exponent) < 0)
        return needs + [Condition(base, ">=")] * (not exponent.is_Rational or exponent.q % 2 == 0)
    if not base.free_symbols and (side := reals.sign(base)) >= 0:
        return [] if side else [Condition(exponent, ">=")]
    return [Condition(sympy.Tuple(base, exponent), "power")]
