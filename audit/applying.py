"""Applying a review: a copy of the bank with the rewrites and keys that a person accepted."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from wellposed.data import Bank, Edit, Row, Source, open_bank
from wellposed.data.review import Decision, load_review
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.runs.outputs import check_outputs, paths_of
from wellposed.values import Value

logger = logging.getLogger(__name__)


class Applied(Value):
    """How many rows a review changes. `left_out` has the ids of changes that no longer fit or cannot be made."""

    rewritten: int
    rekeyed: int
    left_out: tuple[str, ...] = ()


def apply_review(source: Source | Bank, reviews: StrPath | Sequence[StrPath], output: StrPath | None) -> Applied:
    """Write a copy of the bank in its own format, with nothing else changed. Without `output`, only count.

    `reviews` are files from the report's "Save labels". Of two decisions on a row the later wins. No model is asked.
    """
    bank = open_bank(source)
    paths = paths_of(reviews)
    saved = [load_review(path).rows for path in paths]
    if output is not None:
        bank.check_copy(output, drops_rows=False)
        check_outputs(paths_of(output), paths)
    edits, ids, left_out = {}, {}, {}
    for row, decision in _last_decisions(bank, saved):
        edit = _edit(decision)
        if row and edit.answer and row.answer != decision.answer:
            if row.answer != edit.answer:
                left_out[decision.id] = "the bank's key is no longer the one reviewed"
            edit = edit._replace(answer=None)
        if row and any(edit):
            edits[row.index], ids[row.index] = edit, row.id
        elif any(edit):
            left_out[decision.id] = "the bank's problem is no longer the one reviewed"
    for index, cause in bank.unfit_edits(edits).items():
        left_out[ids[index]] = cause
        del edits[index]
    for row_id, cause in left_out.items():
        logger.warning(f"A change is left out, to make by hand (id {row_id}): {cause}.")
    if output is not None:
        bank.write_copy(output, edits=edits)
    return Applied(
        rewritten=sum(edit.question is not None for edit in edits.values()),
        rekeyed=sum(edit.answer is not None for edit in edits.values()),
        left_out=tuple(left_out),
    )


def _last_decisions(bank: Bank, reviews: list[tuple[Decision, ...]]) -> list[tuple[Row | None, Decision]]:
    """The last decision on each row, and those on problems that the bank no longer has."""
    reviewed = {decision.question for decisions in reviews for decision in decisions}
    rows = [row for row in bank if row.question in reviewed]
    if not rows:
        raise InputError(f"no reviewed problem is in {bank.name}: is this the bank that was checked?")
    placed = [pair for decisions in reviews for pair in _place(decisions, rows)]
    placed.sort(key=lambda pair: pair[1].decided_at)
    last = {row.index: (row, decision) for row, decision in placed if row}
    if overruled := sum(_edit(decision) != _edit(last[row.index][1]) for row, decision in placed if row):
        logger.warning(f"Changes that a later decision on the same problem replaces: {overruled:,}.")
    return [*last.values(), *((row, decision) for row, decision in placed if not row)]


def _edit(decision: Decision) -> Edit:
    return Edit(decision.correction, decision.new_answer)


def _place(decisions: Sequence[Decision], rows: Sequence[Row]) -> list[tuple[Row | None, Decision]]:
    """Each decision with the row that has its text; where the bank repeats a text, the one with its id too."""
    free = defaultdict(list)
    for row in rows:
        free[row.question].append(row)

    def claim(decision: Decision, *, same_id: bool) -> Row | None:
        twins = free[decision.question]
        return next((twins.pop(at) for at, row in enumerate(twins) if not same_id or row.id == decision.id), None)

    by_both = [claim(decision, same_id=True) for decision in decisions]
    return [(row or claim(each, same_id=False), each) for row, each in zip(by_both, decisions, strict=True)]
