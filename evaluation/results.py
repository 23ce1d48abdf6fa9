"""What every evaluation holds, and how evaluations of the same problems are set side by side."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from wellposed.errors import InputError
from wellposed.evaluation.tables import INTERVAL, Printed, Table, figure, tabulate
from wellposed.evaluation.uncertainty import Comparison, paired_rate_test
from wellposed.lm import Usage
from wellposed.values import Value


class Mark(NamedTuple):
    """One judged row, in words. `credit` is the share of runs that got it right."""

    expected: str
    said: str
    credit: float
    risk: float | None = None


class Evaluation(Printed, Value):
    """One program on some problems. `usage` is what its predictions cost when they were made.

    `skipped` counts the problems that had no gold label or no readable answer, and `errors` each cause of failure.
    """

    metric: ClassVar[str]  # the score by which two programs are compared

    name: str
    model: str
    smoke_test: bool
    usage: Usage
    skipped: int
    unjudged: int
    errors: dict[str, int]
    file: str | None
    questions: tuple[str, ...] = Field(repr=False, exclude=True)
    groups: tuple[str | None, ...] = Field(repr=False, exclude=True)
    ids: tuple[str, ...] = Field(repr=False, exclude=True)
    marks: tuple[Mark | None, ...] = Field(repr=False, exclude=True)  # None stands for an unjudged row

    def __str__(self) -> str:
        return "\n\n".join(map(str, report([self])))

    @classmethod
    def _score_tables(cls, results: Sequence[Any]) -> list[Table]:
        raise NotImplementedError

    def _test_against(self, other: Any) -> Comparison | None:
        ours, theirs = ([mark and mark.credit for mark in each.marks] for each in (self, other))
        return paired_rate_test(ours, theirs, groups=self.groups)

    def _size(self, noun: str = "problems") -> str:
        skipped = f" ({self.skipped:,} more had nothing to score against)" if self.skipped else ""
        return f"{len(self.questions):,} {noun}{skipped}"


def report(results: Sequence[Evaluation]) -> list[Table]:
    """The tables for one or more evaluations. Each later one is tested against the first."""
    if not results:
        raise InputError("a report needs at least one evaluation")
    tests = [_comparisons(*results)] if len(results) > 1 else []  # first, since it refuses unlike problems
    return [*results[0]._score_tables(results), *tests, _cost(results)]


def compare(first: Evaluation, second: Evaluation) -> Comparison | None:
    """A paired test of macro-F1, or of the rounded solve rate. None when they judged too few problems in common."""
    _require_comparable(first, second)
    return first._test_against(second)


def answered_by(results: Sequence[Evaluation]) -> list[str]:
    notes = [f"Answered by {', '.join(dict.fromkeys(result.model for result in results))}."]
    if any(result.smoke_test for result in results):
        notes.append("The smoke-test model answered: these figures show that the code runs, and nothing more.")
    return notes


def wrong_rows(result: Evaluation, *, most: int | None = None) -> Table:
    """The judged problems whose labels or answer the program got wrong, in the order given, or the first `most`."""
    wrong = {row: mark for row, mark in enumerate(result.marks) if mark and mark.credit < 1}
    has_risk = any(mark.risk is not None for mark in wrong.values())
    rows = [
        (result.ids[row], mark.expected, mark.said, *[figure(mark.risk, 2)] * has_risk, result.questions[row])
        for row, mark in wrong.items()
    ]
    header = ("Id", "Expected", "Got", *["Risk"] * has_risk, "Text")
    return tabulate(f"What {result.name} got wrong: {len(rows):,}", header, rows).head(most)


def flipped_rows(first: Evaluation, second: Evaluation, *, most: int | None = None) -> Table:
    """The problems that both judged and answered differently: those that `second` broke, then fixed, then the rest."""
    _require_comparable(first, second)
    changes: dict[str, list[tuple[str, ...]]] = {"broken": [], "fixed": [], "still wrong": []}
    for row, (old, new) in enumerate(zip(first.marks, second.marks, strict=True)):
        if old and new and (old.credit != new.credit or (old.said != new.said and not old.credit)):
            change = "broken" if new.credit < old.credit else "fixed" if new.credit > old.credit else "still wrong"
            changes[change].append((first.ids[row], change, old.expected, old.said, new.said, first.questions[row]))
    counts = ", ".join(f"{len(rows):,} {change}" for change, rows in changes.items())
    header = ("Id", "Change", "Expected", first.name, second.name, "Text")
    rows = [row for each in changes.values() for row in each]
    return tabulate(f"What flipped from {first.name} to {second.name}: {counts}", header, rows).head(most)


def row_tables(results: Sequence[Evaluation]) -> list[Table]:
    """What each program got wrong, and what flipped from the first to each later one. Empty lists are left out."""
    tables = [*map(wrong_rows, results), *(flipped_rows(results[0], later) for later in results[1:])]
    return [table for table in tables if table.rows]


def _require_comparable(first: Evaluation, second: Evaluation) -> None:
    if type(first) is not type(second):
        raise InputError("a classifier cannot be compared with a solver")
    if first.questions != second.questions:
        raise InputError(f"{first.name} and {second.name} were not scored on the same problems")
    if any(a and b and a.expected != b.expected for a, b in zip(first.marks, second.marks, strict=True)):
        raise InputError(f"{first.name} and {second.name} were not scored against the same labels")


def _comparisons(first: Evaluation, *others: Evaluation) -> Table:
    rows = []
    for other in others:
        test = compare(other, first)
        cells = (f"{test.difference:+.4f}", test.interval, test.p_value, test.paired) if test else [None] * 4
        rows.append((other.name, *cells))
    note = "A paired permutation test on the rows that both judged, not corrected for the number of tests."
    return tabulate(f"{first.metric} against {first.name}", ("Method", "Difference", INTERVAL, "p", "Rows"), rows, note)


def _cost(results: Sequence[Evaluation]) -> Table:
    failures = [
        f"{result.name}: {sum(result.errors.values())} failed; most often, {next(iter(result.errors))}"
        for result in results
        if result.errors
    ]
    return tabulate("What the predictions cost", ("Method", "Cost"), [(r.name, r.usage) for r in results], *failures)
