"""Ask z3 for points that meet a case's conditions.

What z3 cannot express (pi, logarithms, exponentials) becomes a loosely bounded unknown. That only adds solutions, so
"there is none" is a proof, and each point that z3 offers is checked exactly.
"""

import math
import operator
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
import z3
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.general.conditions import Condition, Point, meets
from wellposed.solver.general.functions import Abs, Asin, Atan, Binomial, Ceil, Factorial, Floor, Max, Min, Power
from wellposed.solver.limits import Undecided
from wellposed.solver.linear.arithmetic import COMPARE, Undefined

_EFFORT = 60_000  # z3's own count of steps, which unlike a timeout is the same on a busy machine
_FALSE_POINTS = 40  # that z3 may offer, and have ruled out one by one
_BEYOND = "neither SymPy nor z3 can decide these statements"
_DEGREE = 12
_TABLE = 60  # up to which z3 is given factorials and binomials
_DIGITS = 40  # to which z3 knows a constant such as pi


class Search:
    """The solutions of some conditions over some symbols."""

    def __init__(self, conditions: Sequence[Condition], symbols: Sequence[Expr]) -> None:
        self._conditions: list[Condition] = []
        self._symbols = symbols
        whole = {condition.expr for condition in conditions if condition.op == "whole"}
        self._terms = {symbol: (z3.Int if symbol in whole else z3.Real)(symbol.name) for symbol in symbols}
        self._solver = z3.SimpleSolver()
        self._solver.set(rlimit=_EFFORT)
        self._opaque: dict[Expr, Any] = {}
        self.require(*conditions)

    def require(self, *conditions: Condition) -> None:
        """Narrow every later search."""
        self._conditions += conditions
        self._solver.add(*map(self._formula, conditions))

    def find(self) -> Point | None:
        """A point, or None if there is none. Raises `Undecided`."""
        for _ in range(_FALSE_POINTS):
            if (model := self._model(persist=True)) is None:
                return None
            point = self._point(model)
            if meets(self._conditions, point):
                return point
            self._learn_from(point)
        raise Undecided(_BEYOND)

    def suggest(self, *extra: Condition) -> Point | None:
        """A point that also meets the extra conditions, if little effort finds one. None proves nothing."""
        with suppress(Undecided):
            model = self._model(*extra)
            if model is not None and meets((*self._conditions, *extra), point := self._point(model)):
                return point
        return None

    def rules_out(self, *extra: Condition) -> bool:
        """Whether little effort proves that there is no such point."""
        with suppress(Undecided):
            return self._model(*extra) is None
        return False

    def _learn_from(self, point: Point) -> None:
        """Rule out a false point, and tell z3 what the functions that it cannot express are worth there."""
        self._solver.add(z3.Or([self._formula(Condition(symbol - value, "!=")) for symbol, value in point.items()]))
        for call, term in list(self._opaque.items()):
            try:
                value = call.xreplace(point)
                worth = self._term(value) if value.is_Rational else self._near(value)
            except Undefined:
                continue
            gaps = [self._term(arg) - self._term(arg.xreplace(point)) for arg in call.args if arg.free_symbols]
            self._solver.add(z3.Implies(z3.And([gap == 0 for gap in gaps]), term == worth))
            if isinstance(call, sympy.Pow | sympy.exp) and not call.base.free_symbols:  # an exponential is monotonic
                rise = gaps[0] * reals.sign(call.base - 1)
                self._solver.add((rise > 0) == (term > worth), (rise < 0) == (term < worth))

    def _model(self, *extra: Condition, persist: bool = False) -> Any:
        solver = self._solver
        outcome = solver.check(*map(self._formula, extra))
        if outcome == z3.unknown and persist:
            solver = z3.Solver()  # slower to start, but it picks a procedure to suit the problem
            solver.add(self._solver.assertions())
            outcome = solver.check()
        if outcome == z3.unknown:
            raise Undecided(_BEYOND)
        return solver.model() if outcome == z3.sat else None

    def _point(self, model: Any) -> Point:
        return {symbol: _number(model.eval(self._terms[symbol], model_completion=True)) for symbol in self._symbols}

    def _formula(self, condition: Condition) -> Any:
        if condition.op == "power":
            return z3.BoolVal(True)
        above, below = condition.expr.as_numer_denom()
        top = self._term(above)
        if condition.op == "whole":
            return z3.BoolVal(True) if below == 1 and top.is_int() else top == z3.FreshInt() * self._term(below)
        compare = COMPARE[condition.op]
        if condition.op in ("=", "!=") or below.is_positive:
            return compare(top, 0)
        return z3.If(self._term(below) > 0, compare(top, 0), compare(0, top))

    def _term(self, expression: Expr) -> Any:
        if expression.is_Rational:
            return z3.IntVal(expression.p) if expression.q == 1 else z3.Q(expression.p, expression.q)
        if expression not in self._terms:
            self._terms[expression] = self._compound(expression)
        return self._terms[expression]

    def _compound(self, expression: Expr) -> Any:
        if not expression.free_symbols and not _is_algebraic(expression):
            return self._near(expression)
        if isinstance(expression, reals.Root):
            root = self._near(expression)
            self._solver.add(reduce(lambda total, c: total * root + int(c), expression.poly.all_coeffs(), 0) == 0)
            return root
        if expression.is_Pow or isinstance(expression, Power | sympy.exp):
            return self._power(expression)
        args = [self._term(arg) for arg in expression.args]
        if expression.is_Add or expression.is_Mul:
            return reduce(operator.add if expression.is_Add else operator.mul, args)
        if isinstance(expression, Abs):
            return z3.Abs(args[0])
        if isinstance(expression, Floor | Ceil):
            side = 1 if isinstance(expression, Floor) else -1
            return side * z3.ToInt(z3.RealVal(side) * args[0])
        if isinstance(expression, Min | Max):
            return reduce(lambda a, b: z3.If(a < b if isinstance(expression, Min) else a > b, a, b), args)
        term = self._opaque[expression] = z3.FreshReal()
        self._solver.add(*self._facts(expression, term, args))
        return term

    def _facts(self, call: Expr, term: Any, args: list[Any]) -> list[Any]:
        """What z3 can be told beforehand of a function that it cannot express."""
        if isinstance(call, Asin | Atan):
            right_angle = self._term(sympy.pi / 2)
            return [term >= -right_angle, term <= right_angle, (term > 0) == (args[0] > 0), (term < 0) == (args[0] < 0)]
        if isinstance(call, Factorial):
            table = [z3.Implies(args[0] == n, term == math.factorial(n)) for n in range(_TABLE + 1)]
            return [*table, z3.Implies(args[0] > _TABLE, term > math.factorial(_TABLE))]
        if isinstance(call, Binomial) and (count := call.args[0]).is_Integer and 0 <= count <= _TABLE:
            table = [z3.Implies(args[1] == k, term == math.comb(count, k)) for k in range(count + 1)]
            return [*table, z3.Implies(args[1] > args[0], term == 0)]
        return []

    def _power(self, expression: Expr) -> Any:
        base, exponent = expression.as_base_exp() if isinstance(expression, sympy.exp) else expression.args
        term = self._term(base)
        if not exponent.is_Rational:
            power = self._opaque[expression] = z3.FreshReal()
            self._solver.add(z3.Implies(term > 0, power > 0))
            return power
        if exponent.q > 1:
            root = z3.FreshReal()
            equal = math.prod([root] * exponent.q) == term
            self._solver.add(equal if exponent.q % 2 else z3.Implies(term >= 0, z3.And(equal, root >= 0)))
            term = root
        power = math.prod([term] * abs(exponent.p))
        return power if exponent > 0 else z3.RealVal(1) / power

    def _near(self, constant: Expr) -> Any:
        term = z3.FreshReal()
        estimate = sympy.Rational(constant.evalf(_DIGITS + 10)) if reals.sign(constant) else sympy.S.Zero
        margin = abs(estimate) / 10**_DIGITS
        self._solver.add(term >= self._term(estimate - margin), term <= self._term(estimate + margin))
        return term


def _is_algebraic(constant: Expr) -> bool:
    """Whether z3 can be told the constant exactly, by polynomials of low degree."""
    hard_power = any(not power.exp.is_Rational or power.exp.q > _DEGREE for power in constant.atoms(sympy.Pow))
    return not (hard_power or constant.has(sympy.NumberSymbol, sympy.Function))


def _number(value: Any) -> Expr:
    if z3.is_algebraic_value(value):
        polynomial = sympy.Poly([_number(coefficient) for coefficient in reversed(value.poly())], sympy.Symbol("x"))
        return reals.nearest_root(polynomial, _number(value.approx(60)))
    return sympy.Rational(*map(int, value.as_string().split("/")))
