"""Conditions on whole numbers that come down to the divisors of a constant, which z3 is slow to rediscover."""

from collections.abc import Collection

import sympy
from sympy import Expr

from wellposed.solver.general.conditions import Condition
from wellposed.solver.general.equations import Option, numerator_of

_LARGEST = 10**15  # a constant that is quick to factor


def by_divisors(condition: Condition, whole: Collection[Expr]) -> list[Option] | None:
    """Options, each with one more equation, that cover the condition. It must be kept beside them."""
    if not condition.expr.free_symbols <= set(whole) or not condition.expr.is_rational_function():
        return None
    found = _quotient(condition.expr) if condition.op == "whole" else _product(condition.expr)
    if found is None or not 0 < abs(found[1]) <= _LARGEST:
        return None
    factor, constant = found
    signed = (side * divisor for side in (1, -1) for divisor in sympy.divisors(constant))
    return [Option({}, [Condition(factor - divisor, "=")]) for divisor in signed]


def _quotient(expression: Expr) -> tuple[Expr, Expr] | None:
    """If p(n) / (a n + b) is whole, then a n + b divides the resultant of the two."""
    above, below = sympy.together(expression).as_numer_denom()
    if len(expression.free_symbols) > 1 or not (_is_integral(above) and _is_integral(below)):
        return None
    [unknown] = expression.free_symbols
    return (below, sympy.resultant(above, below, unknown)) if sympy.degree(below, unknown) == 1 else None


def _product(expression: Expr) -> tuple[Expr, Expr] | None:
    """If (a - b)(a + b) = 45, then a - b divides 45."""
    constant, rest = numerator_of(expression).as_coeff_Add()
    if not _is_integral(constant + rest) or not rest.free_symbols:
        return None
    factors = [factor for factor, _ in sympy.factor_list(rest)[1]]
    linear = [factor for factor in factors if sympy.total_degree(factor) == 1]
    return (linear[0], constant) if linear and len(factors) > 1 else None


def _is_integral(polynomial: Expr) -> bool:
    symbols = polynomial.free_symbols
    return bool(polynomial.as_poly(*symbols).domain.is_ZZ if symbols else polynomial.is_Integer)
