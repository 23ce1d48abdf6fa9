"""Split a system into regions, eliminating unknowns with SymPy for as long as that loses and adds no solution."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import sympy
from sympy import Expr

from wellposed.solver.general import rules
from wellposed.solver.general.cases import Case, Region
from wellposed.solver.general.conditions import Condition, Option, Point, meets, of_kind, still_open
from wellposed.solver.general.functions import RealFunction, of_relation
from wellposed.solver.limits import Deadline, Undecided
from wellposed.solver.linear.arithmetic import Undefined
from wellposed.solver.linear.elimination import Reduction, elimination_order, rational
from wellposed.solver.notation.syntax import Formalization, Relation

_PRUNE_DEPTH = 3  # splits after which it pays to ask whether a case is possible before splitting it again


class System:
    """A formalization after the fast path, with or without its kinds. Making one may raise `Contradiction`."""

    def __init__(self, problem: Formalization, *, kinds: bool = True) -> None:
        self.problem, self.reduction, self._kinds = problem, Reduction(problem, Deadline(), killable=True), kinds
        self.symbols = {name: sympy.Symbol(name, real=True) for name in self.problem.variables}
        self.letters = {self.symbols[name] for name, each in self.problem.variables.items() if each.kind == "given"}
        self._rank = {name: rank for rank, name in enumerate(elimination_order(self.problem))}

    def regions(self) -> Iterator[Region]:
        """Regions that together hold every solution."""
        values = self.symbols | {name: rational(value) for name, value in self.reduction.known.items()}
        for name, row in self.reduction.dependent.items():
            values[name] = sympy.Add(*(rational(factor) * self.symbols.get(term, 1) for term, factor in row.items()))
        try:
            start = Case(values, self._conditions(self.reduction.open, values))
        except Undefined:
            return
        for case in self._split(start):
            ones = dict.fromkeys(case.symbols, sympy.S.One)
            if (point := ones if meets(case.conditions, ones) else case.search().find()) is not None:
                self.verify(case, point)
                yield Region(case, point)

    def verify(self, case: Case, point: Point) -> dict[str, Expr]:
        """Every variable's value at a point, after putting them into the statements as they were written."""
        values = {name: value.xreplace(point) for name, value in case.values.items()}
        try:
            self._conditions(self.problem.relations, values)
        except Undefined:
            raise Undecided("a root that was found does not satisfy the original equations") from None
        return values

    def _conditions(self, relations: Iterable[Relation], values: dict[str, Expr]) -> tuple[Condition, ...]:
        stated = [condition for relation in relations for condition in of_relation(relation, values)]
        variables = self.problem.variables.values() if self._kinds else ()
        return still_open([*stated, *(need for each in variables for need in of_kind(each.kind, values[each.name]))])

    def _split(self, start: Case) -> Iterator[Case]:
        """Cases that together have exactly the solutions of `start`. Some may have none."""
        stack = [(start, 0)]
        while stack:
            case, depth = stack.pop()
            options, replaced = next((each for each in self._attempts(case) if each[0] is not None), (None, None))
            if options is None:
                yield case
                continue
            children = []
            for option in options:
                with suppress(Undefined):
                    children.append(case.taking(option, instead_of=replaced))
            if len(children) > 1 and (depth := depth + 1) > _PRUNE_DEPTH and case.search().rules_out():
                continue
            stack += [(child, depth) for child in reversed(children)]

    def _attempts(self, case: Case) -> Iterator[tuple[list[Option] | None, Condition | None]]:
        """What each rule makes of a case, and the condition that this replaces. Those that need no split come first."""
        equalities = {each: self._unknowns(each.expr) for each in case.conditions if each.op == "="}
        fewest_first = sorted(equalities.items(), key=lambda pair: len(pair[1]))
        for condition, unknowns in fewest_first:
            if len(unknowns) > 1 and unknowns[0].name in self.problem.goals:  # to show what the goal depends on
                yield rules.isolate(condition, unknowns[:1]), condition
                yield rules.divide_out(condition, unknowns[:1]), condition
            yield rules.isolate(condition, unknowns), condition
        for condition in case.conditions:
            if condition.op not in ("whole", "power"):
                for rule in (rules.take_logarithms, rules.undo_logarithm):
                    yield rule(condition, self._unknowns(condition.expr)), condition
        for rule in (rules.invert, rules.find_roots, rules.divide_out, rules.factorize):
            for condition, unknowns in fewest_first:
                yield rule(condition, unknowns), condition
        for expression in (*(condition.expr for condition in case.conditions), *case.values.values()):
            for call in sympy.postorder_traversal(expression):  # innermost first
                if isinstance(call, RealFunction) and call.free_symbols - self.letters:  # else it is for the answer
                    yield rules.unfold(call, case), None
        for condition in case.conditions:
            if condition.op == "whole" and condition.expr.free_symbols - self.letters - case.whole:
                yield rules.count_instead(condition.expr, self._unknowns(condition.expr), case), condition
        for condition in case.conditions:
            yield rules.by_divisors(condition, case.whole - self.letters), None
        yield rules.eliminate_jointly(list(equalities), self.letters), None

    def _unknowns(self, expression: Expr) -> list[Expr]:
        """In the order of their elimination. Letters count only where nothing else is left."""
        symbols = expression.free_symbols - self.letters or expression.free_symbols
        return sorted(symbols, key=lambda symbol: (self._rank.get(symbol.name, len(self._rank)), symbol.name))
