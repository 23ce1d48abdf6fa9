"""Labelled problems as `dspy.Example`s, from one file or from several, where the later decision on a problem wins."""

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from wellposed.data.bank import Bank, Row, open_bank
from wellposed.data.readers.columns import fold, listed, role_of
from wellposed.data.readers.sources import Source
from wellposed.data.review import Decision, Review, is_review, load_review
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.taxonomy import Taxonomy

if TYPE_CHECKING:
    from dspy import Example as Example
else:
    Example = Any  # DSPy is slow to import, and reading a bank does not need it

logger = logging.getLogger(__name__)


class Labels(NamedTuple):
    """`taxonomy` is the one that the saved reviews among the files were made with, if there are any."""

    problems: list[Example]
    taxonomy: Taxonomy | None


def read_labels(paths: Sequence[StrPath], **options: Any) -> Labels:
    """Read saved reviews and other labelled files. The options are those of `open_bank`, for the other files.

    Between two reviews the time of each decision says which is later. Otherwise the order of the files does.
    """
    reviews = {path: load_review(path) for path in paths if is_review(path)}
    problems = []
    for path in paths:
        if path not in reviews:
            problems += read_problems(bank := open_bank(path, **options))
            for note in (f"{bank.summary}.", *bank.notes):
                logger.warning(note)
        elif reviews[path].rows:
            problems += [_reviewed(row, reviews[path].taxonomy, path) for row in reviews[path].rows]
        else:
            raise InputError(f"{path}: there are no reviewed problems in it")
    if reviews or len(paths) > 1:
        problems = latest(problems, ["error_types", "correction", "wrong_key"])
    return Labels(problems, _common_taxonomy(reviews))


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


def make_problem(fields: Mapping[str, Any], place: str, inputs: Sequence[str] = ("question",)) -> Example:
    """An Example that knows its `place`. A field named like one of its methods is left out."""
    import dspy

    usable = {name: value for name, value in fields.items() if not hasattr(dspy.Example, name)}
    problem = dspy.Example(usable).with_inputs(*inputs)
    problem._place = place  # not a field, so it reaches no prompt, export or comparison
    return problem


def place_of(problem: Example) -> str:
    """Name a problem in a message: by its file and row if it was read from one, else by its id or first words."""
    if place := getattr(problem, "_place", None):
        return str(place)
    if problem.get("id") is not None:
        return f"problem {problem.id}"
    return f"problem {listed([str(problem.get('question', ''))])}"


def latest(problems: Sequence[Example], decided: Sequence[str]) -> list[Example]:
    """Of the problems with the same inputs, the one that was labelled last. `decided` names the labeller's fields."""

    def decision(problem: Example) -> list[object]:
        values = [problem.get(name) or [] for name in decided]
        return [set(value) if isinstance(value, list) else value for value in values]

    kept: dict[tuple[str, ...], Example] = {}
    overruled = []
    for problem in problems:
        texts = tuple(" ".join(text.split()) for text in problem.inputs().values())  # no looser: 1 2/3 is not 12/3
        rival = kept.get(texts, problem)
        now, then = (getattr(each, "_decided_at", None) for each in (problem, rival))
        kept[texts], loser = (rival, problem) if now and then and now < then else (problem, rival)
        if decision(problem) != decision(rival):
            overruled.append(f" {place_of(kept[texts])} replaces {place_of(loser)}.")
    if repeats := len(problems) - len(kept):
        logger.warning(
            f"Labels for a problem that has some already: {repeats:,}, of which {len(overruled):,} differ. "
            f"The later decision wins.{''.join(overruled[:3])}"
        )
    return list(kept.values())


def _reviewed(row: Decision, taxonomy: Taxonomy | None, path: StrPath) -> Example:
    wrong_key = row.wrong_key or bool(row.answer and row.new_answer and not row.correction)  # as the page reads it
    implied = ["AnswerKey"] if wrong_key and taxonomy and "AnswerKey" in taxonomy.names else []
    fields = {"id": row.id, "question": row.question, "error_types": [*dict.fromkeys([*row.error_types, *implied])]}
    optional = {"correction": row.correction, "answer": row.answer, "wrong_key": wrong_key}
    problem = make_problem(fields | {k: v for k, v in optional.items() if v}, f"{path}, problem {row.id}")
    problem._decided_at = row.decided_at
    return problem


def _common_taxonomy(reviews: dict[StrPath, Review]) -> Taxonomy | None:
    """A row that is sound under one taxonomy may not be under another, so their labels cannot be pooled."""
    found = {path: review.taxonomy for path, review in reviews.items() if review.taxonomy}
    if len({frozenset(taxonomy.names) for taxonomy in found.values()}) > 1:
        named = ", ".join(f"{path} has {taxonomy.name}" for path, taxonomy in found.items())
        raise InputError(f"the labels were made with different taxonomies: {named}")
    return next(reversed(found.values()), None)
