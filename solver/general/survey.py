"""The values that a goal takes in one region, found one at a time."""

from collections.abc import Iterator

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.general.cases import Region
from wellposed.solver.general.conditions import Condition, Point, meets
from wellposed.solver.general.infinity import is_infinite
from wellposed.solver.general.regions import System
from wellposed.solver.general.search import Search
from wellposed.solver.solution import Completion

_TRIES = 4  # points from which to look for endless solutions
_FAR = 10**30


class Survey:
    """The `values` found so far, and for each one of the `points` at which the goal takes it."""

    def __init__(self, system: System, region: Region, name: str) -> None:
        self._system, self._region, self._name, self._case = system, region, name, region.case
        self._goal = cancelled(region.case.values[name])
        self.values: list[Expr] = []
        self.points: list[Point] = []
        self._more = self._distinct()

    def reaches(self, count: int) -> bool:
        """Whether there are at least so many values."""
        while len(self.values) < count and (found := next(self._more, None)):
            self.values.append(found[0])
            self.points.append(found[1])
        return len(self.values) >= count

    def is_infinite(self) -> bool:
        """True is a proof, and False is not."""
        return any(
            self.reaches(index + 2) and is_infinite(self._case, self._goal, *self.points[index : index + 2])
            for index in range(_TRIES)
        )

    def is_bounded(self) -> bool:
        """Whether the goal depends only on unknowns that are proved to move in fixed steps between bounds."""
        wholes = [expr for expr, op in self._case.conditions if op == "whole" and len(expr.free_symbols) == 1]
        symbols = sorted(self._goal.free_symbols, key=str)
        if not all(any((slope := expr.diff(symbol)).is_Rational and slope for expr in wholes) for symbol in symbols):
            return False
        far = [Condition(side * symbol - _FAR, ">") for symbol in symbols for side in (1, -1)]
        return all(map(self._case.search().rules_out, far))

    def completions(self, letters: set[Expr]) -> list[Completion]:
        """The first two values, with the quantities that give them. `letters` are shown too."""
        shown, system = self._case.sources(self._goal) | letters, self._system
        formulas = {
            v: self._case.values[name] for name, v in system.problem.variables.items() if system.symbols[name] in shown
        }
        completions = [
            Completion(tuple((v, reals.simplest(formula.xreplace(point))) for v, formula in formulas.items()), value)
            for value, point in zip(self.values[:2], self.points, strict=False)
        ]
        return sorted(completions, key=lambda completion: [value.evalf() for _, value in completion.assumed])

    def _distinct(self) -> Iterator[tuple[Expr, Point]]:
        if not self._goal.free_symbols:
            yield reals.simplest(self._goal), self._region.point
            return
        search = self._case.search()
        wishes = self._case.preferences()
        point: Point | None = _wished(search, wishes, self._region.point) or self._region.point
        excluded = 0
        while point is not None:
            yield reals.simplest(self._system.verify(self._case, point)[self._name]), point
            if (point := self._neighbour()) is None:
                search.require(*(Condition(self._goal - value, "!=") for value in self.values[excluded:]))
                excluded = len(self.values)
                point = (_wished(search, wishes) if excluded <= _TRIES else None) or search.find()

    def _neighbour(self) -> Point | None:
        """A new value one step away. That reads better than z3's choice, and is quicker than asking it."""
        last = self.points[-1]
        steps = [{symbol: last[symbol] - value for symbol, value in before.items()} for before in self.points[-2:-1]]
        steps += [{symbol: side} for side in (1, -1) for symbol in self._case.symbols if self._goal.has(symbol)]
        seen = set(self.values)
        irrational = {value for value in seen if not value.is_Rational}
        for step in steps:
            point = {symbol: value + step.get(symbol, 0) for symbol, value in last.items()}
            if not meets(self._case.conditions, point) or (value := self._goal.xreplace(point)) in seen:
                continue
            if all(reals.sign(value - old) for old in (irrational if value.is_Rational else seen)):
                return point
        return None


def cancelled(expression: Expr) -> Expr:
    """The expression in lowest terms if that frees it of a symbol, or makes it shorter."""
    if not expression.free_symbols or reals.has_high_power(expression):
        return expression
    return min(expression, sympy.cancel(expression), key=lambda form: (len(form.free_symbols), sympy.count_ops(form)))


def _wished(search: Search, wishes: list[list[Condition]], ready: Point | None = None) -> Point | None:
    """A point that meets the best wish that can be met. Wishes that fail are dropped."""
    while wishes:
        if point := ready if ready and meets(wishes[0], ready) else search.suggest(*wishes[0]):
            return point
        del wishes[0]
    return None
