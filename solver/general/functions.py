"""Statements as conditions, in functions over the reals that stay whole until their arguments are numbers.

SymPy's own functions work over the complex numbers, where `sqrt(-4) * sqrt(-9)` is real and `cbrt(-8)` is not -2.
"""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cmp_to_key, reduce
from typing import Any, ClassVar

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.general.conditions import Condition, of_kind, still_open
from wellposed.solver.limits import MAX_BITS, TOO_LARGE, Undecided
from wellposed.solver.linear.arithmetic import OPERATIONS, bits
from wellposed.solver.notation.syntax import Operation, Relation, Tree

_FEW_CHOSEN = 12  # up to which choosing from an unknown number is written as a polynomial
_BY_SIZE: Callable[[Expr], Any] = cmp_to_key(lambda a, b: reals.sign(a - b))


class RealFunction(sympy.Function):
    is_real = True
    on_numbers: ClassVar[Callable[..., Expr]]
    in_sympy: ClassVar[Callable[..., Expr]]
    needs: ClassVar[Callable[..., list[Condition]]] = lambda *args: []  # of its arguments, in order to have a value

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        if any(arg.free_symbols for arg in args):
            return None
        still_open(cls.needs(*args))
        return cls.on_numbers(*args)


def _function(name: str, in_sympy: Callable[..., Expr], on_numbers: Callable[..., Expr], **more: Any) -> Any:
    return type(name, (RealFunction,), {"in_sympy": in_sympy, "on_numbers": on_numbers, **more})


def _exactly(op: str) -> Callable[..., Expr]:
    """One of the fast path's operations, for SymPy's numbers."""
    return lambda *args: sympy.Rational(OPERATIONS[op](*map(_fraction, args)))


def _fraction(value: Expr) -> Fraction:
    if not (value := reals.floor(value) if reals.is_whole(value) else reals.simplest(value)).is_Rational:
        raise Undecided("gcd and lcm are taken of an irrational number")
    return Fraction(value.p, value.q)


def _counts(*args: Expr) -> list[Condition]:
    return [need for arg in args for need in of_kind("count", arg)]


def _tangent(angle: Expr) -> Expr:
    still_open([Condition(Cos(angle), "!=")])  # not among its needs, where an unknown angle would be in two functions
    return sympy.tan(sympy.expand(angle))


def _coprime(a: Expr, b: Expr) -> Expr:
    """1 or 0. It is never unfolded: testing each point that z3 offers is quicker than having z3 reason about it."""
    return sympy.Integer(int(reals.is_whole(a) and reals.is_whole(b) and Gcd(a, b) == 1))


Abs = _function("Abs", sympy.Abs, lambda a: a * reals.sign(a))
Floor = _function("Floor", sympy.floor, reals.floor)
Ceil = _function("Ceil", sympy.ceiling, lambda a: -reals.floor(-a))
Min = _function("Min", sympy.Min, lambda *args: min(args, key=_BY_SIZE))
Max = _function("Max", sympy.Max, lambda *args: max(args, key=_BY_SIZE))
Gcd = _function("Gcd", sympy.Function("gcd"), _exactly("gcd"))
Lcm = _function("Lcm", sympy.Function("lcm"), _exactly("lcm"))
Coprime = _function("Coprime", sympy.Function("coprime"), _coprime)
Factorial = _function("Factorial", sympy.factorial, _exactly("factorial"), needs=_counts)
Log = _function("Log", sympy.log, reals.logarithm, needs=lambda a: [Condition(a, ">")])
Sin = _function("Sin", sympy.sin, lambda a: sympy.sin(sympy.expand(a)))
Cos = _function("Cos", sympy.cos, lambda a: sympy.cos(sympy.expand(a)))
Tan = _function("Tan", sympy.tan, _tangent)
Asin = _function("Asin", sympy.asin, lambda a: sympy.asin(reals.tidy(a)), needs=lambda a: [Condition(1 - a**2, ">=")])
Atan = _function("Atan", sympy.atan, lambda a: sympy.atan(reals.tidy(a)))


class Binomial(RealFunction):
    on_numbers = staticmethod(_exactly("binomial"))
    in_sympy = sympy.binomial
    needs = staticmethod(_counts)

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        count, chosen = args
        if count.free_symbols and chosen.is_Integer and 0 <= chosen <= _FEW_CHOSEN:
            return sympy.ff(count, chosen) / sympy.factorial(chosen)
        return super().eval(*args)


class Power(RealFunction):
    """A root of an unknown, or a power whose base may be negative. Other powers become SymPy's own."""

    in_sympy = sympy.Pow
    needs = staticmethod(lambda *args: [Condition(sympy.Tuple(*args), "power")])

    @classmethod
    def eval(cls, *args: Expr) -> Expr | None:
        base, exponent = args
        if exponent.free_symbols:
            return base**exponent if not base.free_symbols and reals.sign(base) > 0 else None
        exponent = reals.tidy(exponent)
        if base.free_symbols:
            return base**exponent if exponent.is_Integer else None
        still_open(cls.needs(base, exponent))
        if not (side := reals.sign(base)):
            return sympy.Integer(1 - reals.sign(exponent))
        if base.is_Rational and (bits(_fraction(base)) - 1) * abs(exponent) > MAX_BITS:
            raise Undecided(TOO_LARGE)
        return base**exponent if side > 0 else (-1) ** (exponent.p % 2) * (-base) ** exponent

    def _eval_power(self, other: Expr) -> Expr | None:
        base, exponent = self.args
        return Power(base, exponent * other) if other.is_Integer and other > 0 and exponent.is_Rational else None


_BY_NAME = {"abs": Abs, "floor": Floor, "ceil": Ceil, "min": Min, "max": Max, "pow": Power, "ln": Log, "sin": Sin}
_BY_NAME |= {"cos": Cos, "tan": Tan, "asin": Asin, "acos": Asin, "atan": Atan, "factorial": Factorial}
_BY_NAME |= {"binomial": Binomial, "perm": Binomial, "exp": sympy.exp, "add": sympy.Add, "mul": sympy.Mul}


def in_sympy(expression: Expr) -> Expr:
    """The expression in SymPy's own functions."""
    return expression.replace(lambda part: isinstance(part, RealFunction), lambda part: type(part).in_sympy(*part.args))


def of_relation(relation: Relation, values: Mapping[str, Expr]) -> list[Condition]:
    """The relation, after its guards. They are taken from the tree, since SymPy would cancel `x/x` to 1."""
    guards: list[Condition] = []
    gap = _expression(relation.left, values, guards) - _expression(relation.right, values, guards)
    if relation.op == "<" or relation.op == "<=":
        return [*guards, Condition(-gap, ">" if relation.op == "<" else ">=")]
    return [*guards, Condition(gap, relation.op)]


def _expression(tree: Tree, values: Mapping[str, Expr], guards: list[Condition]) -> Expr:
    if isinstance(tree, str):
        return values[tree]
    if not isinstance(tree, Operation):
        return sympy.Rational(tree.numerator, tree.denominator)
    args = [_expression(arg, values, guards) for arg in tree.args]
    match tree.op:
        case "pi":
            return sympy.pi
        case "neg":
            return -args[0]
        case "inv" | "mod":
            guards.append(Condition(args[-1], "!="))
            return 1 / args[0] if tree.op == "inv" else args[0] - args[1] * Floor(args[0] / args[1])
        case "gcd" | "lcm":
            return reduce(Gcd if tree.op == "gcd" else Lcm, args)
        case "round":
            guards.append(Condition(args[1], "whole"))
            scaled = args[0] * (scale := Power(10, args[1]))
            return (Floor(Max(scaled, 0) + sympy.S.Half) - Floor(Max(-scaled, 0) + sympy.S.Half)) / scale
    if issubclass(function := _BY_NAME[tree.op], RealFunction):
        guards += function.needs(*args)
    if tree.op == "perm":
        return Binomial(*args) * Factorial(args[1])
    return sympy.pi / 2 - Asin(*args) if tree.op == "acos" else function(*args)
