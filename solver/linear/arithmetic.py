"""Exact arithmetic on syntax trees, for as long as the result is rational or linear in the unknowns."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce
from typing import Any, TypeAlias

from sympy import integer_nthroot

from wellposed.solver.limits import MAX_BITS, TOO_LARGE, Deadline, Undecided
from wellposed.solver.notation.syntax import Number, Operation, Tree

CONSTANT = ""  # no variable has this name
Linear: TypeAlias = dict[str, Number]  # the coefficients by name, with the constant term under CONSTANT

COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_CHEAP_BITS = 512
_ROOT_BITS = 4_000


class NotLinear(Exception):
    """The expression is irrational, or not linear in its unknowns."""


class Undefined(Exception):
    """The expression has no real value. The message completes "this ...", as in "divides by zero"."""


def bits(number: Number) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def divide(above: Number, below: Number) -> Number:
    """An exact quotient, as an `int` where it is one, since `int` arithmetic is much faster."""
    if not below:
        raise Undefined("divides by zero")
    quotient = Fraction(above.numerator * below.denominator, above.denominator * below.numerator)
    return quotient.numerator if quotient.denominator == 1 else quotient


def power(base: Number, exponent: Number) -> Number:
    """The real power: an odd root of a negative number is negative."""
    if exponent < 0:
        return power(divide(1, base), -exponent)
    if base < 0 and exponent.denominator % 2 == 0:
        raise Undefined("takes an even root of a negative number")
    if (bits(base) - 1) * exponent > MAX_BITS:
        raise Undecided(TOO_LARGE)
    if exponent.denominator > 1:
        if max(exponent.denominator, bits(base)) > _ROOT_BITS:
            raise NotLinear  # left to a worker, since the root could take long
        above, exact_above = integer_nthroot(abs(base.numerator), exponent.denominator)
        below, exact_below = integer_nthroot(base.denominator, exponent.denominator)
        if not (exact_above and exact_below):
            raise NotLinear
        base = divide(int(above if base > 0 else -above), int(below))
    result: Number = base**exponent.numerator
    return result


def gcd(a: Number, b: Number) -> Number:
    """The largest number that goes a whole number of times into both, also for fractions."""
    return divide(math.gcd(a.numerator, b.numerator), math.lcm(a.denominator, b.denominator))


def lcm(a: Number, b: Number) -> Number:
    return divide(math.lcm(a.numerator, b.numerator), math.gcd(a.denominator, b.denominator))


def rounded(number: Number, places: Number) -> Number:
    """As schools round: a half goes away from zero."""
    if places.denominator != 1:
        raise Undefined("rounds to a number of places that is not whole")
    scale = power(10, places)
    side = -1 if number < 0 else 1
    return divide(side * math.floor(side * number * scale + Fraction(1, 2)), scale)


def arrangements(count: Number, chosen: Number) -> int:
    """The ways to put `chosen` of `count` things in a row."""
    n, k = _count(count), _count(chosen)
    if k <= n and k * (n.bit_length() - 2) > MAX_BITS:
        raise Undecided(TOO_LARGE)
    return math.perm(n, k) if k <= n else 0


def binomial(count: Number, chosen: Number) -> int:
    n, k = _count(count), _count(chosen)
    k = min(k, n - k)
    return arrangements(n, k) // math.factorial(k) if k >= 0 else 0


def _count(number: Number) -> int:
    if number < 0 or number.denominator != 1:
        raise Undefined("arranges or chooses a number of things that is negative or not whole")
    return int(number)


OPERATIONS: dict[str, Callable[..., Number]] = {
    "neg": operator.neg,
    "inv": lambda a: divide(1, a),
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "factorial": lambda n: arrangements(n, n),
    "mul": operator.mul,
    "pow": power,
    "mod": lambda a, b: a - b * math.floor(divide(a, b)),
    "min": min,
    "max": max,
    "gcd": gcd,
    "lcm": lcm,
    "round": rounded,
    "binomial": binomial,
    "perm": arrangements,
}


class Evaluator:
    """Evaluates trees given the `known` values. Every step is bounded, so this is safe in the caller's process."""

    def __init__(self, known: Mapping[str, Number], deadline: Deadline) -> None:
        self._known, self._deadline = known, deadline

    def checked(self, number: Number) -> Number:
        if (size := bits(number)) > _CHEAP_BITS:
            if size > MAX_BITS:
                raise Undecided(TOO_LARGE)
            self._deadline.check()
        return number

    def linear(self, tree: Tree) -> Linear:
        if isinstance(tree, str):
            return {CONSTANT: self._known[tree]} if tree in self._known else {tree: 1}
        if not isinstance(tree, Operation):
            return {CONSTANT: tree}
        operands = [self.linear(arg) for arg in tree.args]
        if tree.op == "add":
            total: Linear = {}
            for operand in operands:
                total |= {name: self.checked(total.get(name, 0) + value) for name, value in operand.items()}
            return {name: value for name, value in total.items() if value}
        numbers = [operand.get(CONSTANT, 0) for operand in operands if operand.keys() <= {CONSTANT}]
        unknown = [operand for operand in operands if not operand.keys() <= {CONSTANT}]
        if not unknown:
            return {CONSTANT: self._apply(tree.op, numbers)}
        if tree.op not in ("neg", "mul") or len(unknown) > 1:
            raise NotLinear
        scale = -1 if tree.op == "neg" else self._apply("mul", numbers)
        return {name: self.checked(value * scale) for name, value in unknown[0].items() if scale}

    def _apply(self, op: str, numbers: list[Number]) -> Number:
        if op not in ("neg", "inv", "mul"):  # a function can be slow although its result is small
            self._deadline.check()
        if (operation := OPERATIONS.get(op)) is None:
            raise NotLinear
        if len(numbers) == 1 and op != "mul":
            return self.checked(operation(*numbers))
        return reduce(lambda result, number: self.checked(operation(result, number)), numbers)
