"""Real roots of polynomials that have no formula, such as the interest rate of a loan with 60 payments."""

import math
from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr

_X = sympy.Symbol("x")


class Root(sympy.CRootOf):
    """A real `CRootOf` with a quicker way to its digits. SymPy's continued fractions take minutes at degree 60."""

    def _eval_evalf(self, prec: int, **_: Any) -> Expr:
        return _approximate(self, (prec // 64 + 2) * 64)._evalf(prec)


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
def _approximate(root: Root, bits: int) -> Expr:
    """Quadratic interval refinement: cut the interval into parts, and try the one that the secant points to."""
    height = root.poly.rep.to_field().eval  # exact, and never zero at a fraction, since the polynomial is irreducible
    interval = root._get_interval()
    low, width, parts = interval.a, interval.dx, 4
    while width * 2**bits > (size := min(abs(low), abs(low + width))):
        parts = min(parts, int(width * 2**bits / size) + 2) if size else parts
        at_low = height(low)
        start = low + width * int(parts * at_low / (at_low - height(low + width))) / parts
        if (height(start) > 0) != (height(start + width / parts) > 0):
            low, width, parts = start, width / parts, parts**2
        else:
            width, parts = width / 2, max(4, math.isqrt(parts))
            low += width if (height(low + width) > 0) == (at_low > 0) else 0
    return sympy.QQ.to_sympy(low)
