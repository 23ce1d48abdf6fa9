"""Exact questions about real constants. An estimate may prove a sign, but only algebra proves a zero."""

import math
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr
from sympy.core.evalf import PrecisionExhausted
from sympy.functions.elementary.trigonometric import TrigonometricFunction
from sympy.polys.polyerrors import NotAlgebraic

from wellposed.solver.limits import Undecided
from wellposed.solver.linear.arithmetic import Undefined

_X = sympy.Symbol("x")
_TRIAL_DIVISION = 10_000
_HIGH_POWER = 12


class Root(sympy.CRootOf):
    """A real root with no formula, such as a loan's rate. SymPy's own way to its digits takes minutes at degree 60."""

    def _eval_evalf(self, prec: int, **_: Any) -> Expr:
        return sympy.Rational(_approximate(self, (prec // 64 + 2) * 64))._evalf(prec)


def real_roots(polynomial: sympy.Poly) -> list[Expr]:
    """The distinct real roots of a polynomial with rational coefficients, ascending."""
    return list(dict.fromkeys(Root.real_roots(polynomial)))


def nearest_root(polynomial: sympy.Poly, estimate: Expr) -> Expr:
    return min(real_roots(polynomial), key=lambda root: abs(root.evalf(60) - estimate))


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
        return _reduced(value)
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


def _reduced(value: Expr) -> Expr:
    """A rational function of one `Root` is its value if that is rational, else itself. Others are multiplied out."""
    root, *others = value.atoms(Root)
    if others:
        return sympy.expand(value)
    parts = [part.as_poly(_X) for part in sympy.together(value.xreplace({root: _X})).as_numer_denom()]
    if not all(part is not None and (part.domain.is_ZZ or part.domain.is_QQ) for part in parts):
        return sympy.expand(value)
    above, below = (part.rem(sympy.Poly(root.poly.all_coeffs(), _X)) for part in parts)
    if below.is_zero:
        return sympy.zoo
    ratio = above.LC() / below.LC()
    return ratio if (above - below * ratio).is_zero else value


@lru_cache(maxsize=256)
def _approximate(root: Root, bits: int) -> Fraction:
    """Quadratic interval refinement: cut the interval into parts, and try the one that the secant points to."""
    coefficients = [int(coefficient) for coefficient in root.poly.all_coeffs()]

    def height(above: int, below: int) -> int:
        """The polynomial at a fraction, times below^degree. It is irreducible, so this is never zero."""
        total, scale = 0, 1
        for coefficient in coefficients:
            total, scale = total * above + coefficient * scale, scale * below
        return total

    interval = root._get_interval()
    below = int(interval.a.denominator * interval.b.denominator)
    low, width, parts = int(interval.a * below), int((interval.b - interval.a) * below), 4
    while width << bits > (size := min(abs(low), abs(low + width))):
        parts = min(parts, (width << bits) // size + 2) if size else parts
        at_low = height(low, below)
        start = low * parts + width * (parts * at_low // (at_low - height(low + width, below)))
        if (height(start, below * parts) > 0) != (height(start + width, below * parts) > 0):
            low, below, parts = start, below * parts, parts**2
        else:
            beyond_middle = (height(2 * low + width, 2 * below) > 0) == (at_low > 0)
            low, below, parts = 2 * low + width * beyond_middle, 2 * below, max(4, math.isqrt(parts))
    return Fraction(low, below)
