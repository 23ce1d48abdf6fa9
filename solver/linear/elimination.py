"""The fast path: substitute what is known, then row-reduce the linear equations on SymPy's domain matrices."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sympy import QQ
from sympy.polys.matrices.sdm import SDM

from wellposed.solver.limits import Deadline
from wellposed.solver.linear.arithmetic import COMPARE, CONSTANT, Evaluator, Linear, NotLinear, Undefined, bits, divide
from wellposed.solver.notation.syntax import Number, Relation

# Row reduction cannot be interrupted. Up to these sizes it takes milliseconds.
_SAFE_CELLS = 600
_SAFE_BITS = 4_000


class NeedsWorker(Exception):
    """The next step could take long, so it must run where it can be killed."""


class Deduction(NamedTuple):
    """The variables that some relations fixed, given the deductions before."""

    relations: tuple[Relation, ...]
    names: tuple[str, ...]


@dataclass
class Reduction:
    """An equivalent system: `known` values, variables `dependent` on free ones, and the relations still `open`."""

    known: dict[str, Number] = field(default_factory=dict)
    dependent: dict[str, Linear] = field(default_factory=dict)
    open: list[Relation] = field(default_factory=list)
    deductions: list[Deduction] = field(default_factory=list)

    def support(self, relations: Iterable[Relation]) -> set[Relation]:
        """The relations, with all those that fixed the values in them."""
        support = set(relations)
        names = {name for relation in support for name in relation.names}
        for deduction in reversed(self.deductions):
            if not names.isdisjoint(deduction.names):
                support.update(deduction.relations)
                names.update(name for relation in deduction.relations for name in relation.names)
        return support


class Contradiction(Exception):
    """These relations have no common solution. `cause` is set when one of them has no value at all."""

    def __init__(self, relations: set[Relation], cause: str = "") -> None:
        super().__init__(cause)
        self.relations, self.cause = relations, cause


def reduce(relations: Sequence[Relation], order: Sequence[str], deadline: Deadline, *, killable: bool) -> Reduction:
    """Reduce a system, or raise `Contradiction`. Variables late in `order` are the ones left free."""
    reduction = Reduction(open=list(relations))
    evaluator = Evaluator(reduction.known, deadline)
    while True:
        deadline.check()
        rows = _substitute(reduction, evaluator)
        if not rows:
            return reduction
        if not killable and not _is_small([row for _, row in rows]):
            raise NeedsWorker
        used = tuple(relation for relation, _ in rows)
        solved = _row_reduce([row for _, row in rows], order)
        if CONSTANT in solved:
            raise Contradiction(reduction.support(used))
        fixed = {name: row.get(CONSTANT, 0) for name, row in solved.items() if row.keys() <= {CONSTANT}}
        if not fixed:
            reduction.dependent = solved
            return reduction
        reduction.known.update((name, evaluator.checked(value)) for name, value in fixed.items())
        reduction.deductions.append(Deduction(used, tuple(fixed)))
        if len(fixed) < len(solved):
            reduction.open += used
        elif not reduction.open:
            return reduction


def _substitute(reduction: Reduction, evaluator: Evaluator) -> list[tuple[Relation, Linear]]:
    """Solve each equation that has one unknown, and take out the linear ones that have more.

    A relation is visited when it is down to one unknown and once at the end, so a chain takes linear time.
    """
    relations, known = reduction.open, reduction.known
    users = defaultdict(list)
    unknowns = [0] * len(relations)
    for index, relation in enumerate(relations):
        for name in relation.names:
            if name not in known:
                users[name].append(index)
                unknowns[index] += 1
    ready = deque(index for index, count in enumerate(unknowns) if count <= 1)
    waiting = dict.fromkeys(index for index in reversed(range(len(relations))) if unknowns[index] > 1)
    left: dict[int, Linear | None] = {}
    settled = set()
    while ready or waiting:
        index = ready.popleft() if ready else waiting.popitem()[0]
        if index in settled:
            continue
        relation = relations[index]
        row = left[index] = _row(relation, reduction, evaluator)
        if row is None or len(row) - (CONSTANT in row) > (relation.op == "="):
            continue
        settled.add(index)
        del left[index]
        constant = row.pop(CONSTANT, 0)
        if not row and not COMPARE[relation.op](constant, 0):
            raise Contradiction(reduction.support([relation]))
        for name, coefficient in row.items():
            known[name] = evaluator.checked(divide(-constant, coefficient))
            reduction.deductions.append(Deduction((relation,), (name,)))
            for user in users[name]:
                unknowns[user] -= 1
                if unknowns[user] <= 1:
                    ready.append(user)
                else:
                    waiting[user] = None
    rest = [(relations[index], left[index]) for index in sorted(left)]
    reduction.open = [relation for relation, row in rest if row is None or relation.op != "="]
    return [(relation, row) for relation, row in rest if row is not None and relation.op == "="]


def _row(relation: Relation, reduction: Reduction, evaluator: Evaluator) -> Linear | None:
    try:
        return evaluator.difference(relation)
    except NotLinear:
        return None
    except Undefined as error:
        raise Contradiction(reduction.support([relation]), f"`{relation.text}` {error}") from None


def _is_small(rows: list[Linear]) -> bool:
    cells = len(rows) * len({name for row in rows for name in row})
    return cells <= _SAFE_CELLS and sum(bits(value) for row in rows for value in row.values()) <= _SAFE_BITS


def _row_reduce(rows: list[Linear], order: Sequence[str]) -> dict[str, Linear]:
    """Each pivot variable in terms of the free ones. A pivot on the constant means 0 = 1."""
    present = {name for row in rows for name in row}
    names = [*(name for name in order if name in present), CONSTANT]
    column = {name: index for index, name in enumerate(names)}
    entries = {
        index: {column[name]: QQ.dtype(value.numerator, value.denominator) for name, value in row.items()}
        for index, row in enumerate(rows)
    }
    reduced, pivots = SDM(entries, (len(rows), len(names)), QQ).rref()
    return {
        names[pivot]: {names[index]: _negated(value) for index, value in reduced[row].items() if index != pivot}
        for row, pivot in enumerate(pivots)
    }


def _negated(value: Any) -> Number:
    above, below = -int(value.numerator), int(value.denominator)
    return above if below == 1 else divide(above, below)
