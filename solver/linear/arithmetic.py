"""Exact arithmetic on syntax trees, for as long as the result is rational or linear in the unknowns."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from sympy import integer_nthroot

from wellposed.solver.limits import MAX_BITS, Deadline, TooLarge
from wellposed.solver.notation.syntax import Number, Operation, Relation, Tree

CONSTANT = ""  # no variable has this name
Linear: TypeAlias = dict[str, Number]  # the non-zero coefficients by name, with the constant term under CONSTANT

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
        raise TooLarge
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
        raise TooLarge
    return math.perm(n, k) if k <= n else 0


def binomial(count: Number, chosen: Number) -> int:
    n, k = _count(count), _count(chosen)
    k = min(k, n - k)
    return arrangements(n, k) // math.factorial(k) if k >= 0 else 0


def _count(number: Number) -> int:
    if number < 0 or number.denominator != 1:
        raise Undefined("arranges or chooses a number of things that is negative or not whole")
    return int(number)


_UNARY: dict[str, Callable[[Any], Number]] = {
    "inv": lambda a: divide(1, a),
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "factorial": lambda a: arrangements(a, a),
}
_BINARY: dict[str, Callable[[Any, Any], Number]] = {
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

    def difference(self, relation: Relation) -> Linear:
        """The left side minus the right."""
        total: Linear = {}
        self._add(total, relation.left, 1)
        self._add(total, relation.right, -1)
        return {name: value for name, value in total.items() if value}

    def checked(self, number: Number) -> Number:
        if (size := bits(number)) > _CHEAP_BITS:
            if size > MAX_BITS:
                raise TooLarge
            self._deadline.check()
        return number

    def _add(self, total: Linear, tree: Tree, scale: Number) -> None:
        """Add `scale` times the tree to the total."""
        if isinstance(tree, Operation):
            if tree.op == "add":
                for term in tree.args:
                    self._add(total, term, scale)
            elif tree.op == "neg":
                self._add(total, tree.args[0], -scale)
            elif tree.op == "mul":
                self._add_product(total, tree.args, scale)
            else:
                self._add(total, self._apply(tree), scale)
            return
        name = CONSTANT
        if not isinstance(tree, str):
            scale = tree if scale == 1 else tree * scale
        elif tree in self._known:
            scale = self._known[tree] * scale
        else:
            name = tree
        total[name] = self.checked(total[name] + scale if name in total else scale)

    def _add_product(self, total: Linear, factors: tuple[Tree, ...], scale: Number) -> None:
        unknown: list[Linear] = []
        for factor in factors:
            value = self._value(factor)
            if isinstance(value, dict):
                unknown.append(value)
            else:
                scale = value if scale == 1 else self.checked(value * scale)
        if len(unknown) > 1 and scale:
            raise NotLinear
        for name, coefficient in (unknown[0] if unknown else {CONSTANT: 1}).items():
            term = scale if coefficient == 1 else coefficient * scale
            total[name] = self.checked(total[name] + term if name in total else term)

    def _value(self, tree: Tree) -> Number | Linear:
        if isinstance(tree, str):
            return self._known.get(tree, {tree: 1})
        if not isinstance(tree, Operation):
            return tree
        if tree.op not in ("add", "neg", "mul"):
            return self._apply(tree)
        total: Linear = {}
        self._add(total, tree, 1)
        return total if any(name and value for name, value in total.items()) else total.get(CONSTANT, 0)

    def _apply(self, call: Operation) -> Number:
        numbers = [value for value in map(self._value, call.args) if not isinstance(value, dict)]
        if (call.op not in _UNARY and call.op not in _BINARY) or len(numbers) < len(call.args):
            raise NotLinear
        if call.op in _UNARY:
            return self.checked(_UNARY[call.op](numbers[0]))
        result = numbers[0]
        for number in numbers[1:]:
            self._deadline.check()
            result = self.checked(_BINARY[call.op](result, number))
        return result
