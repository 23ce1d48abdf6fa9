"""Prove that a goal takes infinitely many values in a case. Each test is a proof when it passes, and else silent."""

from collections.abc import Iterator
from itertools import product

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.general.cases import Case
from wellposed.solver.general.conditions import Condition, Point
from wellposed.solver.general.functions import Power, RealFunction, in_sympy
from wellposed.solver.general.rules import divide_out
from wellposed.solver.general.search import Search
from wellposed.solver.limits import Undecided
from wellposed.solver.linear.arithmetic import COMPARE, Undefined

_T = sympy.Symbol("#t", positive=True, integer=True)


def is_infinite(case: Case, goal: Expr, point: Point, other: Point) -> bool:
    """Look for endless solutions from `point`, given another solution."""
    conditions = [_smooth(condition) for condition in case.conditions]
    goal = _smooth(Condition(goal, "=")).expr
    curves = (_along(curve, conditions, goal) for curve in _curves(case, conditions, goal, point, other))
    try:
        return any(curves) or _on_a_surface(case.symbols, conditions, goal, point)
    except (Undecided, Undefined):
        return False


def _smooth(condition: Condition) -> Condition:
    """Only positive bases are considered, where a power is SymPy's own, and whole powers of a constant."""
    if condition.op == "power":
        base, exponent = condition.expr
        condition = Condition(base, ">") if base.free_symbols else Condition(exponent, "whole")
    return Condition(in_sympy(condition.expr), condition.op) if condition.expr.has(Power) else condition


def _curves(case: Case, conditions: list[Condition], goal: Expr, point: Point, other: Point) -> Iterator[Point]:
    """Lines through the point, followed outward for ever (t) or inward in ever smaller steps (1/t)."""

    def line(direction: Point, distance: Expr) -> Point:
        return {symbol: value + direction.get(symbol, 0) * distance for symbol, value in point.items()}

    axes = [{symbol: side} for side in (1, -1) for symbol in case.symbols if goal.has(symbol)]
    for direction in ({symbol: other[symbol] - value for symbol, value in point.items()}, *axes):
        yield line(direction, _T)
        yield line(direction, 1 / _T)
    if found := _open_direction(case.symbols, conditions, goal, point):
        yield line(found, _T)
    for grown in (symbol for symbol in case.symbols if symbol in case.whole and goal.has(symbol)):
        shrunk = {symbol: value / _T for symbol, value in point.items() if symbol not in case.whole}
        yield point | shrunk | {grown: point[grown] * _T}  # more and more things, each cheaper and cheaper
    # Bend each axis so that one condition keeps its value: k = ceil(120/c) grows while c shrinks.
    for axis, (expr, _) in product(axes, conditions):
        for symbol in sorted(expr.free_symbols - case.whole - axis.keys(), key=str) if expr.has(*axis) else ():
            curve = line(axis, _T) | {symbol: symbol}
            if options := divide_out(Condition(expr.xreplace(curve) - expr.xreplace(point), "="), [symbol]):
                yield curve | options[0].replace


def _open_direction(symbols: list[Expr], conditions: list[Condition], goal: Expr, point: Point) -> Point | None:
    """A direction that changes the goal and that no condition opposes. Linear systems miss none that is endless."""

    def slope(expression: Expr) -> Expr:
        return sympy.Add(*(expression.diff(symbol).xreplace(point) * symbol for symbol in expression.free_symbols))

    if any(expr.has(RealFunction) for expr in (goal, *(expr for expr, op in conditions if op != "!="))):
        return None  # it has no derivative
    wanted = [Condition(slope(goal), "!=")]
    wanted += [Condition(slope(expr), "=" if op == "=" else ">=") for expr, op in conditions if op in ("=", ">", ">=")]
    if any(each.expr.has(sympy.zoo, sympy.nan, sympy.Derivative, sympy.Subs) for each in wanted):
        return None
    return Search(wanted, symbols).suggest()


def _along(curve: Point, conditions: list[Condition], goal: Expr) -> bool:
    """Whether the goal keeps changing, and every condition holds for all large multiples t of some number."""
    moving = goal.xreplace(curve)
    if moving.has(RealFunction) or not moving.has(_T):
        return False
    for expr, op in conditions:
        value = expr.xreplace(curve)
        if op == "whole":
            if not _stays_whole(value):
                return False
        elif (side := _final_sign(value)) is None or not COMPARE[op](side, 0):
            return False
    return bool(_final_sign(moving.diff(_T)))


def _stays_whole(value: Expr) -> bool:
    if not value.has(_T):
        return reals.is_whole(value)
    if value.is_integer:
        return True
    polynomial = sympy.cancel(value).as_poly(_T)
    return polynomial is not None and all(c.is_Rational for c in polynomial.coeffs()) and polynomial.TC().is_Integer


def _final_sign(value: Expr) -> int | None:
    """The sign for all large t, if it can be told."""
    if not value.has(_T):
        return reals.sign(value)
    if value.has(RealFunction, sympy.zoo, sympy.nan):
        return None
    if value.is_rational_function(_T):
        above, below = (sympy.Poly(part, _T).all_coeffs() for part in value.as_numer_denom())
        return next(filter(None, map(reals.sign, above)), 0) * next(filter(None, map(reals.sign, below)), 0)
    value = sympy.factor_terms(value)
    if value.is_positive or value.is_negative:
        return 1 if value.is_positive else -1
    limit = sympy.limit(value, _T, sympy.oo)
    return 1 if limit.is_extended_positive else -1 if limit.is_extended_negative else None


def _on_a_surface(symbols: list[Expr], conditions: list[Condition], goal: Expr, point: Point) -> bool:
    """The implicit function theorem: independent binding conditions leave a surface, and the goal has a slope on it."""
    binding = [
        expr for expr, op in conditions if op in ("=", "whole") or (op == ">=" and not reals.sign(expr.xreplace(point)))
    ]
    if any(op == ">" and reals.sign(expr.xreplace(point)) <= 0 for expr, op in conditions):
        return False
    rows = sympy.Matrix([*dict.fromkeys(binding), goal])
    if rows.has(RealFunction):
        return False
    slopes = rows.jacobian(symbols).xreplace(point)
    if slopes.has(sympy.zoo, sympy.nan, sympy.I):
        return False
    return bool(slopes.rank(iszerofunc=lambda entry: not reals.sign(entry)) == rows.rows)
