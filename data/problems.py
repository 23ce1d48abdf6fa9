"""Problems as `dspy.Example`s, for training and evaluation."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wellposed.data.bank import Bank, Row, open_bank
from wellposed.data.readers.columns import fold, role_of
from wellposed.data.readers.sources import Source
from wellposed.errors import InputError

if TYPE_CHECKING:
    from dspy import Example as Example
else:
    Example = Any  # DSPy is slow to import, and reading a bank does not need it

logger = logging.getLogger(__name__)


def read_problems(source: Source | Bank, **options: Any) -> list[Example]:
    """Read all of what `open_bank` opens with these options, as `labelled_rows` gives it."""
    bank = open_bank(source, **options)
    return [make_problem(_fields(row, bank), row.place) for row in labelled_rows(bank)]


def labelled_rows(bank: Bank, *, questions_needed: bool = True) -> list[Row]:
    """The rows to learn from or to score on. One that a run would refuse is an `InputError` here.

    An unjudged row of an earlier run's output has no labels, and must not pass for sound: it is left out with a notice.
    """
    total = bank.validate()
    status = next((name for name in bank.columns if fold(name) == "status"), "")
    rows = [row for row in bank if str(row.extra.get(status)).strip().lower() != "unjudged" or row.error_types]
    if not rows:
        raise InputError(f"{bank.name}: every row is unjudged, so it has no labels; finish the run that wrote it")
    if left_out := total - len(rows):
        logger.warning(f"{bank.name}: left out {left_out:,} unjudged row{'s' * (left_out > 1)}, with no labels")
    if refused := next((row for row in rows if row.refusal and (row.question or questions_needed)), None):
        raise InputError(f"{refused.place}: {refused.refusal}")
    return rows


def _fields(row: Row, bank: Bank) -> dict[str, Any]:
    optional = {"error_types": row.error_types, "correction": row.correction, "answer": row.answer}
    fields = {"id": row.id, "question": row.question} | {k: v for k, v in optional.items() if v is not None}
    # A column such as `solution` or `target` holds more than the key, or serves another purpose too, so it stays.
    taken = {*fields, *(name for role, name in bank.roles.items() if role != "answer" or role_of(name, None))}
    return fields | {name: value for name, value in row.extra.items() if name not in taken}


def make_problem(fields: Mapping[str, Any], place: str) -> Example:
    """An Example whose only input is `question`. A field named like one of its methods is left out."""
    import dspy

    usable = {name: value for name, value in fields.items() if not hasattr(dspy.Example, name)}
    problem = dspy.Example(usable).with_inputs("question")
    problem._place = place  # not a field, so it reaches no prompt, export or comparison
    return problem


def place_of(problem: Example) -> str:
    """Name a problem in a message: by its file and row if it was read from one, else by its id or first words."""
    if place := getattr(problem, "_place", None):
        return str(place)
    if problem.get("id") is not None:
        return f"problem {problem.id}"
    question = str(problem.get("question", ""))
    return f"problem {question if len(question) <= 40 else question[:39] + '…'!r}"
