"""Real roots of polynomials that have no formula, such as the interest rate of a loan with 60 payments."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr

_X = sympy.Symbol("x")


class Root(sympy.CRootOf):
    """A real `CRootOf` with a quicker way to its digits. SymPy's continued fractions take minutes at degree 60."""

    def _eval_evalf(self, prec: int, **_: Any) -> Expr:
        return sympy.Rational(_approximate(self, (prec // 64 + 2) * 64))._evalf(prec)


def real_roots(polynomial: sympy.Poly) -> list[Expr]:
    """The distinct real roots of a polynomial with rational coefficients, ascending."""
    return list(dict.fromkeys(Root.real_roots(polynomial)))


def nearest_root(polynomial: sympy.Poly, estimate: Expr) -> Expr:
    return min(real_roots(polynomial), key=lambda root: abs(root.evalf(60) - estimate))


def as_rational(value: Expr) -> Expr | None:
    """For a rational function of one `Root`: its value if that is rational, else itself. None for anything else."""
    roots = value.atoms(Root)
    if len(roots) != 1:
        return None
    [root] = roots
    parts = [part.as_poly(_X) for part in sympy.together(value.xreplace({root: _X})).as_numer_denom()]
    if not all(part is not None and (part.domain.is_ZZ or part.domain.is_QQ) for part in parts):
        return None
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
