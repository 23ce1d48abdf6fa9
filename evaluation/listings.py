"""The rows behind the figures: those that a program got wrong, and those on which two programs differ."""

from collections.abc import Sequence
from typing import NamedTuple

from wellposed.evaluation.figures import DetectionFigures, Evaluation, SolvingFigures, require_comparable
from wellposed.evaluation.tables import Table, figure
from wellposed.taxonomy import NONE


class _Mark(NamedTuple):
    """One judged row, in words. `credit` is the share of runs that got it right."""

    expected: str
    said: str
    credit: float


def wrong_rows(result: Evaluation, *, most: int | None = None) -> Table:
    """The judged problems whose labels or answer the program got wrong, in the order given, or the first `most`."""
    risks = result.risks if isinstance(result, DetectionFigures) and result.ranking else ()
    rows = [
        (
            result.ids[row],
            mark.expected,
            mark.said,
            *[figure(r, 2) for r in risks[row : row + 1]],
            result.questions[row],
        )
        for row, mark in enumerate(_marks(result))
        if mark and mark.credit < 1
    ]
    header = ("Id", "Expected", "Got", *(["Risk"] if risks else []), "Problem")
    return _table(f"What {result.name} got wrong: {len(rows):,}", header, rows, most)


def flipped_rows(first: Evaluation, second: Evaluation, *, most: int | None = None) -> Table:
    """The problems that both judged and answered differently: those that `second` broke, then fixed, then the rest."""
    require_comparable(first, second)
    changes: dict[str, list[tuple[str, ...]]] = {"broken": [], "fixed": [], "still wrong": []}
    for row, (old, new) in enumerate(zip(_marks(first), _marks(second), strict=True)):
        if old and new and (old.credit != new.credit or (old.said != new.said and not old.credit)):
            change = "broken" if new.credit < old.credit else "fixed" if new.credit > old.credit else "still wrong"
            changes[change].append((first.ids[row], change, old.expected, old.said, new.said, first.questions[row]))
    counts = ", ".join(f"{len(rows):,} {change}" for change, rows in changes.items())
    header = ("Id", "Change", "Expected", first.name, second.name, "Problem")
    rows = [row for rows in changes.values() for row in rows]
    return _table(f"What flipped from {first.name} to {second.name}: {counts}", header, rows, most)


def row_tables(results: Sequence[Evaluation], *, most: int | None = None) -> list[Table]:
    """What each program got wrong, and what flipped from the first to each later one. Empty lists are left out."""
    wrong = [wrong_rows(result, most=most) for result in results]
    flipped = [flipped_rows(results[0], later, most=most) for later in results[1:]]
    return [table for table in (*wrong, *flipped) if table.rows]


def _marks(result: Evaluation) -> list[_Mark | None]:
    if isinstance(result, SolvingFigures):
        return [
            None if hit is None else _Mark(key, " / ".join(answer or "no answer" for answer in answers), hit)
            for key, answers, hit in zip(result.keys, result.answers, result.rounded.hits, strict=True)
        ]
    assert isinstance(result, DetectionFigures)
    return [
        None if said is None else _Mark(", ".join(gold) or NONE, ", ".join(said) or NONE, set(gold) == set(said))
        for gold, said in zip(result.gold, result.predicted, strict=True)
    ]


def _table(title: str, header: tuple[str, ...], rows: list[tuple[str, ...]], most: int | None) -> Table:
    """A table for the screen has `most` rows, with their long cells cut."""
    if most is None:
        return Table(title=title, header=header, rows=tuple(rows))
    shown = tuple(tuple(cell if len(cell) <= 80 else f"{cell[:79]}…" for cell in row) for row in rows[:most])
    notes = [f"And {len(rows) - most:,} more, which -o writes too."] if len(rows) > most else []
    return Table(title=title, header=header, rows=shown, notes=tuple(notes))
