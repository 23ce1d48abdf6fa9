"""The fast path: substitute what is known, then row-reduce the linear equations on SymPy's domain matrices."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

import sympy
from sympy.polys.matrices.sdm import SDM

from wellposed.solver import verdicts
from wellposed.solver.limits import Deadline
from wellposed.solver.linear.arithmetic import COMPARE, CONSTANT, Evaluator, Linear, NotLinear, Undefined, bits, divide
from wellposed.solver.notation.syntax import NON_NEGATIVE, WHOLE, Formalization, Number, Operation, Relation
from wellposed.solver.verdicts import Solution, Violation

# Row reduction cannot be interrupted. Up to these sizes it takes milliseconds.
_SAFE_CELLS = 600
_SAFE_BITS = 4_000


class NeedsWorker(Exception):
    """The next step could take long, so it must run where it can be killed."""


class Contradiction(Exception):
    """These relations have no common solution. `cause` is set when one of them has no value at all."""

    def __init__(self, relations: list[Relation], cause: str) -> None:
        super().__init__(cause)
        self.relations, self.cause = relations, cause


class Reduction:
    """An equivalent system: `known` values, variables `dependent` on free ones, and the relations still `open`.

    Making one raises `Contradiction` if it shows that there is no solution.
    """

    def __init__(self, problem: Formalization, deadline: Deadline, *, killable: bool = False) -> None:
        self.problem, self.open = problem, list(problem.relations)
        self.known: dict[str, Number] = {}
        self.dependent: dict[str, Linear] = {}
        self._deductions: list[tuple[Sequence[Relation], Sequence[str]]] = []  # relations, and the names they fixed
        self._deadline, self._evaluator = deadline, Evaluator(self.known, deadline)
        while True:
            deadline.check()
            self._substitute()
            rows = {each: row for each in self.open if each.op == "=" and (row := self._row(each)) is not None}
            cells = len(rows) * len({name for row in rows.values() for name in row})
            size = sum(bits(value) for row in rows.values() for value in row.values())
            if not killable and (cells > _SAFE_CELLS or size > _SAFE_BITS):
                raise NeedsWorker
            solved = _row_reduce(list(rows.values()), elimination_order(problem)) if rows else {}
            if CONSTANT in solved:
                raise self._contradiction(rows)
            fixed = {name: row.get(CONSTANT, 0) for name, row in solved.items() if row.keys() <= {CONSTANT}}
            if not fixed:
                self.dependent, self.open = solved, [each for each in self.open if each not in rows]
                return
            self._deduce(list(rows), fixed)

    def verdict(self) -> Solution | None:
        """The verdict if nothing is left open, and each goal is known or some value breaks its kind."""
        variables, goals = self.problem.variables, self.problem.goals
        if self.open:
            return None
        violations = []
        for name, value in self.known.items():
            if variables[name].kind in NON_NEGATIVE and value < 0:
                violations.append(Violation(variables[name], rational(value), "negative"))
            elif variables[name].kind in WHOLE and value.denominator != 1:
                violations.append(Violation(variables[name], rational(value), "fractional"))
        if violations:
            return verdicts.implausible(violations)
        unsettled = set(self.dependent).union(*self.dependent.values()) - {CONSTANT}
        if not self.known.keys() >= set(goals) or any(variables[name].kind != "number" for name in unsettled):
            return None
        steps, parts = tuple(self.steps()), []
        for goal in goals:
            self._deadline.check()  # a long number is slow to write out
            parts.append(verdicts.solved(variables[goal], rational(self.known[goal]), steps))
        return verdicts.combined(goals, parts)

    def steps(self) -> Iterator[str]:
        """How the known values follow. An equation such as `a = 40` is not quoted as the reason for itself."""
        for relations, names in self._deductions:
            first, *others = relations
            stated = not others and first.names == (first.left,) and not isinstance(first.right, tuple)
            found = [(self.problem.variables[name], self.known[name]) for name in names]
            yield verdicts.step(() if stated else relations, found)

    def _substitute(self) -> None:
        """Solve each equation that is down to one unknown, and test each relation that has none."""
        left = dict(enumerate(self.open))
        unknowns = [set(relation.names).difference(self.known) for relation in self.open]
        users = defaultdict(list)
        for index, names in enumerate(unknowns):
            for name in names:
                users[name].append(index)
        visits = deque(left)  # a relation is visited again only when a name in it is fixed, so chains take linear time
        while visits:
            relation = left.get(index := visits.popleft())
            if relation is None or len(unknowns[index]) > 1 or (row := self._row(relation)) is None:
                continue
            constant = row.pop(CONSTANT, 0)
            if not row and not COMPARE[relation.op](constant, 0):
                raise self._contradiction([relation])
            if row and relation.op != "=":
                continue
            del left[index]
            for name, coefficient in row.items():
                self._deduce([relation], {name: divide(-constant, coefficient)})
                for user in users[name]:
                    unknowns[user].discard(name)
                    visits.append(user)
        self.open = list(left.values())

    def _deduce(self, relations: Sequence[Relation], values: dict[str, Number]) -> None:
        self.known.update((name, self._evaluator.checked(value)) for name, value in values.items())
        self._deductions.append((relations, list(values)))

    def _row(self, relation: Relation) -> Linear | None:
        """The left side minus the right, with no term that is zero."""
        try:
            return self._evaluator.linear(Operation("add", (relation.left, Operation("neg", (relation.right,)))))
        except NotLinear:
            return None
        except Undefined as error:
            raise self._contradiction([relation], f"`{relation.text}` {error}") from None

    def _contradiction(self, relations: Iterable[Relation], cause: str = "") -> Contradiction:
        """It names the relations, and all those that fixed the values in them."""
        support = set(relations)
        names = {name for relation in support for name in relation.names}
        for used, fixed in reversed(self._deductions):
            if not names.isdisjoint(fixed):
                support.update(used)
                names.update(name for relation in used for name in relation.names)
        return Contradiction([relation for relation in self.problem.relations if relation in support], cause)


def elimination_order(problem: Formalization) -> list[str]:
    """Goals first, then what equations define, latest first. What remains free is then what a reader would miss."""
    defined = [r.left for r in reversed(problem.relations) if r.op == "=" and isinstance(r.left, str)]
    names = dict.fromkeys((*problem.goals, *defined, *reversed(problem.variables)))
    return sorted(names, key=lambda name: problem.variables[name].kind == "given")


def rational(number: Number) -> sympy.Rational:
    return sympy.Rational.from_coprime_ints(number.numerator, number.denominator)


def _row_reduce(rows: list[Linear], order: Sequence[str]) -> dict[str, Linear]:
    """Each pivot in terms of the free variables, which come late in `order`. A pivot on the constant means 0 = 1."""
    names = [*order, CONSTANT]
    column = {name: index for index, name in enumerate(names)}
    entries = {
        index: {column[name]: sympy.QQ.dtype(value.numerator, value.denominator) for name, value in row.items()}
        for index, row in enumerate(rows)
        if row
    }
    reduced, pivots = SDM(entries, (len(rows), len(names)), sympy.QQ).rref()
    return {
        names[pivot]: {
            names[index]: divide(-int(value.numerator), int(value.denominator))
            for index, value in reduced[row].items()
            if index != pivot
        }
        for row, pivot in enumerate(pivots)
    }
