"""Problems as `dspy.Example`s, for training and evaluation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wellposed.data.bank import Bank, Row, open_bank
from wellposed.data.readers.sources import Source
from wellposed.errors import InputError
from wellposed.taxonomy import Taxonomy

if TYPE_CHECKING:
    import dspy


def read_problems(
    source: Source | Bank,
    *,
    column: str | None = None,
    taxonomy: Taxonomy | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> list[dspy.Example]:
    """Read all of what `open_bank` opens. A row that it would refuse is an `InputError` here."""
    bank = open_bank(source, column=column, taxonomy=taxonomy, encoding=encoding, sheet=sheet)
    bank.validate()
    return [make_problem(_fields(row, bank), row.place) for row in bank]


def _fields(row: Row, bank: Bank) -> dict[str, Any]:
    if row.refusal:
        raise InputError(f"{row.place}: {row.refusal}")
    optional = {"error_types": row.error_types, "correction": row.correction, "answer": row.answer}
    fields = {"id": row.id, "question": row.question} | {k: v for k, v in optional.items() if v is not None}
    taken = {*fields, *bank.roles.values()}
    return fields | {name: value for name, value in row.extra.items() if name not in taken}


def make_problem(fields: Mapping[str, Any], place: str) -> dspy.Example:
    """An Example whose only input is `question`. A field named like one of its methods is left out."""
    import dspy

    usable = {name: value for name, value in fields.items() if not hasattr(dspy.Example, name)}
    problem = dspy.Example(usable).with_inputs("question")
    problem._place = place  # not a field, so it reaches no prompt, export or comparison
    return problem


def place_of(problem: dspy.Example) -> str:
    """Name a problem in a message: by its file and row if it was read from one, else by its id or first words."""
    if place := getattr(problem, "_place", None):
        return str(place)
    if problem.get("id") is not None:
        return f"problem {problem.id}"
    question = str(problem.get("question", ""))
    return f"problem {question if len(question) <= 40 else question[:39] + '…'!r}"
