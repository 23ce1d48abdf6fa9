"""The notation's functions over the reals, as SymPy functions that stay whole until their arguments are numbers.

SymPy's own work over the complex numbers, where the cube root of -8 is not -2 and `sqrt(-4) * sqrt(-9)` is real.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cmp_to_key
from typing import ClassVar

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.limits import MAX_BITS, TooLarge, Undecided
from wellposed.solver.linear import arithmetic
from wellposed.solver.linear.arithmetic import Undefined

_FEW_CHOSEN = 12  # up to which choosing from an unknown number is written as a polynomial


@cmp_to_key
def _by_size(a: Expr, b: Expr) -> int:
    return reals.sign(a - b)


class RealFunction(sympy.Function):
    is_real = True
    on_numbers: ClassVar[Callable[..., Expr]]
    in_sympy: ClassVar[Callable[..., Expr]]

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        return None if any(arg.free_symbols for arg in args) else cls.on_numbers(*args)


class Abs(RealFunction):
    on_numbers = staticmethod(lambda a: a * reals.sign(a))
    in_sympy = sympy.Abs


class Floor(RealFunction):
    on_numbers = staticmethod(reals.floor)
    in_sympy = sympy.floor


class Ceil(RealFunction):
    on_numbers = staticmethod(lambda a: -reals.floor(-a))
    in_sympy = sympy.ceiling


class Min(RealFunction):
    on_numbers = staticmethod(lambda *args: min(args, key=_by_size))
    in_sympy = sympy.Min


class Max(RealFunction):
    on_numbers = staticmethod(lambda *args: max(args, key=_by_size))
    in_sympy = sympy.Max


class Gcd(RealFunction):
    on_numbers = staticmethod(lambda a, b: sympy.Rational(arithmetic.gcd(_fraction(a), _fraction(b))))
    in_sympy = sympy.Function("gcd")


class Lcm(RealFunction):
    on_numbers = staticmethod(lambda a, b: sympy.Rational(arithmetic.lcm(_fraction(a), _fraction(b))))
    in_sympy = sympy.Function("lcm")


class Coprime(RealFunction):
    """1 or 0. It is never unfolded: testing each point that z3 offers is quicker than having z3 reason about it."""

    on_numbers = staticmethod(
        lambda a, b: sympy.Integer(int(reals.is_whole(a) and reals.is_whole(b) and Gcd(a, b) == 1))
    )
    in_sympy = sympy.Function("coprime")


class Factorial(RealFunction):
    on_numbers = staticmethod(lambda a: sympy.Integer(arithmetic.arrangements(_count(a), _count(a))))
    in_sympy = sympy.factorial


class Binomial(RealFunction):
    on_numbers = staticmethod(lambda n, k: sympy.Integer(arithmetic.binomial(_count(n), _count(k))))
    in_sympy = sympy.binomial

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        count, chosen = args
        if count.free_symbols and chosen.is_Integer and 0 <= chosen <= _FEW_CHOSEN:
            return sympy.Mul(*(count - taken for taken in range(chosen))) / sympy.factorial(chosen)
        return super().eval(*args)


class Log(RealFunction):
    in_sympy = sympy.log

    @staticmethod
    def on_numbers(value: Expr) -> Expr:
        if reals.sign(value) <= 0:
            raise Undefined("takes the logarithm of a number that is not positive")
        return reals.logarithm(value)


class Sin(RealFunction):
    on_numbers = staticmethod(lambda a: sympy.sin(sympy.expand(a)))
    in_sympy = sympy.sin


class Cos(RealFunction):
    on_numbers = staticmethod(lambda a: sympy.cos(sympy.expand(a)))
    in_sympy = sympy.cos


class Tan(RealFunction):
    in_sympy = sympy.tan

    @staticmethod
    def on_numbers(angle: Expr) -> Expr:
        if not reals.sign(Cos(angle)):
            raise Undefined("takes the tangent of a right angle")
        return sympy.tan(sympy.expand(angle))


class Asin(RealFunction):
    in_sympy = sympy.asin

    @staticmethod
    def on_numbers(value: Expr) -> Expr:
        if reals.sign(1 - value**2) < 0:
            raise Undefined("asks for an angle whose sine or cosine is beyond 1")
        return sympy.asin(reals.tidy(value))


class Atan(RealFunction):
    on_numbers = staticmethod(lambda a: sympy.atan(reals.tidy(a)))
    in_sympy = sympy.atan


class Power(RealFunction):
    """A root of an unknown, or a power whose base may be negative. Other powers become SymPy's own."""

    in_sympy = sympy.Pow

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        base, exponent = args
        if not exponent.free_symbols:
            exponent = reals.tidy(exponent)
        if base.free_symbols:
            return base**exponent if exponent.is_Integer else None
        side = reals.sign(base)
        if exponent.free_symbols:
            return base**exponent if side > 0 else None
        if side == 0:
            if (direction := reals.sign(exponent)) < 0:
                raise Undefined("divides by zero")
            return sympy.Integer(1 - direction)
        if base.is_Rational and (arithmetic.bits(_fraction(base)) - 1) * abs(exponent) > MAX_BITS:
            raise TooLarge
        if side > 0:
            return base**exponent
        if not exponent.is_Rational or exponent.q % 2 == 0:
            raise Undefined("takes an even root of a negative number")
        return (-1) ** (exponent.p % 2) * (-base) ** exponent

    def _eval_power(self, other: Expr) -> Expr | None:
        base, exponent = self.args
        return Power(base, exponent * other) if other.is_Integer and other > 0 and exponent.is_Rational else None


def in_sympy(expression: Expr) -> Expr:
    """The expression in SymPy's own functions."""
    return expression.replace(lambda part: isinstance(part, RealFunction), lambda part: type(part).in_sympy(*part.args))


def _count(value: Expr) -> Fraction:
    if not reals.is_whole(value):
        raise Undefined("arranges or chooses a number of things that is not whole")
    return Fraction(int(reals.floor(value)))


def _fraction(value: Expr) -> Fraction:
    if not (value := reals.simplest(value)).is_Rational:
        raise Undecided("gcd and lcm are taken of an irrational number")
    return Fraction(value.p, value.q)
