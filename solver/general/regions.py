"""The solutions of a system, as regions: cases that are known to hold a point that the original statements accept."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import sympy
from sympy import Expr

from wellposed.solver.general.cases import Case, Splitter
from wellposed.solver.general.conditions import Condition, Point, meets, of_kind, of_relation, simplified
from wellposed.solver.general.search import Search
from wellposed.solver.limits import Deadline, Undecided
from wellposed.solver.linear.arithmetic import COMPARE, CONSTANT, Evaluator, NotLinear, Undefined, divide
from wellposed.solver.linear.decision import elimination_order, rational
from wellposed.solver.linear.elimination import Reduction
from wellposed.solver.notation.syntax import Formalization


@dataclass(frozen=True)
class Region:
    case: Case
    point: Point

    def search(self) -> Search:
        return Search(self.case.conditions, self.case.symbols)


class System:
    """A formalization after the fast path, with or without its kinds."""

    def __init__(self, problem: Formalization, reduction: Reduction, *, kinds: bool = True) -> None:
        self.problem, self.reduction, self._kinds = problem, reduction, kinds
        self.symbols = {name: sympy.Symbol(name, real=True) for name in problem.variables}
        self.letters = {self.symbols[name] for name, each in problem.variables.items() if each.kind == "given"}

    def regions(self) -> Iterator[Region]:
        """Regions that together hold every solution."""
        if (start := self._start()) is None:
            return
        splitter = Splitter(
            [self.symbols[name] for name in elimination_order(self.problem)],
            {self.symbols[goal] for goal in self.problem.goals},
            self.letters,
            possible=lambda case: not Search(case.conditions, case.symbols).rules_out(),
        )
        for case in splitter.split(start):
            if (point := _some_point(case)) is not None:
                self.verify(case, point)
                yield Region(case, point)

    def verify(self, case: Case, point: Point) -> dict[str, Expr]:
        """Every variable's value at a point, after putting them into the statements as they were written."""
        values = {name: value.xreplace(point) for name, value in case.values.items()}
        with suppress(Undefined):
            if simplified(self._kind_conditions(values)) is not None and self._satisfied_by(values):
                return values
        raise Undecided("a root that was found does not satisfy the original equations")

    def _satisfied_by(self, values: dict[str, Expr]) -> bool:
        numbers = {name: divide(value.p, value.q) for name, value in values.items() if value.is_Rational}
        evaluator = Evaluator(numbers, Deadline())
        for relation in self.problem.relations:
            if all(name in numbers for name in relation.names):
                with suppress(NotLinear):
                    if not COMPARE[relation.op](evaluator.difference(relation).get(CONSTANT, 0), 0):
                        return False
                    continue
            if simplified(of_relation(relation, values)) is None:
                return False
        return True

    def _start(self) -> Case | None:
        values = self.symbols | {name: rational(value) for name, value in self.reduction.known.items()}
        for name, row in self.reduction.dependent.items():
            values[name] = sympy.Add(*(rational(factor) * self.symbols.get(term, 1) for term, factor in row.items()))
        try:
            stated = [condition for relation in self.reduction.open for condition in of_relation(relation, values)]
            conditions = simplified([*stated, *self._kind_conditions(values)])
        except Undefined:
            return None
        return None if conditions is None else Case(values, conditions)

    def _kind_conditions(self, values: dict[str, Expr]) -> list[Condition]:
        variables = self.problem.variables.values() if self._kinds else ()
        return [condition for variable in variables for condition in of_kind(variable.kind, values[variable.name])]


def preferences(case: Case) -> list[list[Condition]]:
    """What makes a point a good example, best first: away from every boundary, positive and whole."""
    inside = [Condition(expr, ">") for expr, op in case.conditions if op == ">="]
    positive = [Condition(symbol, ">") for symbol in case.symbols]
    whole = [Condition(symbol, "whole") for symbol in case.symbols]
    return [inside + positive + whole, inside + positive, inside]


def _some_point(case: Case) -> Point | None:
    ones = dict.fromkeys(case.symbols, sympy.S.One)
    if meets(case.conditions, ones):
        return ones
    return Search(case.conditions, case.symbols).find()
