"""Exact questions about real constants. An estimate may prove a sign, but only algebra proves a zero."""

from contextlib import suppress

import sympy
from sympy import Expr
from sympy.core.evalf import PrecisionExhausted
from sympy.functions.elementary.trigonometric import TrigonometricFunction
from sympy.polys.polyerrors import NotAlgebraic

from wellposed.solver.general.algebraic import Root, as_rational, nearest_root
from wellposed.solver.limits import Undecided
from wellposed.solver.linear.arithmetic import Undefined

_X = sympy.Symbol("x")
_TRIAL_DIVISION = 10_000
_HIGH_POWER = 12


def sign(value: Expr) -> int:
    """-1, 0 or 1. Raises `Undefined` after a division by zero, and `Undecided` when nothing can be proved."""
    if value.is_Rational:
        return int(value.p > 0) - int(value.p < 0)
    if value.has(sympy.zoo, sympy.nan):
        raise Undefined("divides by zero")
    if estimate := _estimated_sign(value, 30):
        return estimate
    if (value := tidy(value)).is_Rational or value is sympy.zoo:
        return sign(value)
    if value.has(TrigonometricFunction) and sympy.trigsimp(value) == 0:
        return 0
    with suppress(NotAlgebraic):
        if sympy.minimal_polynomial(value, _X) == _X:
            return 0
    if estimate := _estimated_sign(value, 3_000):
        return estimate
    raise Undecided("two numbers are too close to tell whether they are equal")


def floor(value: Expr) -> Expr:
    if value.is_Rational:
        return sympy.Integer(value.p // value.q)
    if not sign(value):
        return sympy.S.Zero
    digits = int(abs(value.evalf(5))).bit_length() // 3 + 20
    nearest = sympy.Integer(int(sympy.Rational(value.evalf(digits)) + sympy.Rational(sign(value), 2)))
    return nearest if sign(value - nearest) >= 0 else nearest - 1


def is_whole(value: Expr) -> bool:
    return bool(value.is_Integer) if value.is_Rational else not sign(value - floor(value))


def logarithm(value: Expr) -> Expr:
    """The logarithm of a positive value, over primes where it can be, so that log(8)/log(2) cancels to 3."""
    if value.is_Rational:
        powers = sympy.factorrat(value, limit=_TRIAL_DIVISION)
        return sympy.Add(*(count * sympy.log(prime) for prime, count in powers.items()))
    if value.is_number and value.is_Pow and sign(value.base) > 0:
        return value.exp * logarithm(value.base)
    if value.is_number and value.is_Mul and all(sign(factor) > 0 for factor in value.args):
        return sympy.Add(*map(logarithm, value.args))
    return sympy.log(value)


def tidy(value: Expr) -> Expr:
    """The same constant, with its radicals multiplied out and its logarithms cancelled."""
    if value.is_Rational:
        return value
    if value.has(sympy.log):
        value = value.replace(
            lambda part: part.is_Pow and part.exp.has(sympy.log),
            lambda part: sympy.exp(sympy.expand_mul(sympy.cancel(part.exp * logarithm(part.base)))),
        )
        above, below = sympy.cancel(value).as_numer_denom()
        return above / below if _estimated_sign(below, 100) >= 0 else sympy.expand(-above) / sympy.expand(-below)
    if value.has(Root):
        return sympy.expand(value) if (reduced := as_rational(value)) is None else reduced
    if has_high_power(value):
        return value
    return sympy.expand(sympy.radsimp(sympy.cancel(value) if value.has(sympy.pi) else value))


def simplest(value: Expr) -> Expr:
    """As `tidy`, and it sees through nested radicals and roots with no formula, which costs more."""
    value = tidy(value)
    if len(value.atoms(TrigonometricFunction)) > 1 and (plain := sympy.trigsimp(value)).is_Rational:
        return plain
    nested = any(part.exp.is_Rational and part.exp.q > 1 and part.base.is_Add for part in value.atoms(sympy.Pow))
    degrees = [root.poly.degree() for root in value.atoms(Root) if root != value]
    if nested or len(degrees) > 1 or any(degree <= _HIGH_POWER for degree in degrees):
        with suppress(NotAlgebraic):
            polynomial = sympy.minimal_polynomial(value, _X, polys=True)
            if polynomial.degree() <= 2:
                return tidy(nearest_root(polynomial, value.evalf(60)))
    return value


def has_high_power(expression: Expr) -> bool:
    """Whether multiplying out would make the expression much longer."""
    return any(p.base.is_Add and p.exp.is_Integer and abs(p.exp) > _HIGH_POWER for p in expression.atoms(sympy.Pow))


def _estimated_sign(value: Expr, digits: int) -> int:
    try:
        estimate = value.evalf(15, strict=True, maxn=digits)
    except PrecisionExhausted:
        return 0
    return int(sympy.sign(estimate)) if estimate.is_Float and estimate.is_comparable else 0
