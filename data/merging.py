"""Several files of labels as one set, in which the later decision on a problem wins."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from wellposed.data.bank import open_bank
from wellposed.data.problems import Example, make_problem, place_of, read_problems
from wellposed.data.review import Review, is_review, load_review
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.taxonomy import Taxonomy

logger = logging.getLogger(__name__)

_MOST_NAMED = 3


class Labels(NamedTuple):
    """`taxonomy` is the one that the saved reviews among the files were made with, if there are any."""

    problems: list[Example]
    taxonomy: Taxonomy | None


class _Entry(NamedTuple):
    problem: Example
    decided_at: datetime | None = None


def read_labels(paths: Sequence[StrPath], **options: Any) -> Labels:
    """Read saved reviews and other labelled files. The options are those of `open_bank`, for the other files.

    Between two reviews the time of each decision says which is later. Otherwise the order of the files does.
    """
    reviews = {path: load_review(path) for path in paths if is_review(path)}
    entries: list[_Entry] = []
    for path in paths:
        if path in reviews:
            entries += _entries(reviews[path], path)
        else:
            bank = open_bank(path, **options)
            entries += map(_Entry, read_problems(bank))
            for note in (f"{bank.summary}.", *bank.notes):
                logger.warning(note)
    if reviews or len(paths) > 1:
        entries = _latest(entries)
    return Labels([entry.problem for entry in entries], _common_taxonomy(reviews))


def _entries(review: Review, path: StrPath) -> list[_Entry]:
    if not review.rows:
        raise InputError(f"{path}: there are no reviewed problems in it")
    entries = []
    for row in review.rows:
        wrong_key = row.wrong_key or bool(row.answer and row.new_answer and not row.correction)  # as the page reads it
        implied = ["AnswerKey"] if wrong_key and review.taxonomy and "AnswerKey" in review.taxonomy.names else []
        fields = {"id": row.id, "question": row.question, "error_types": [*dict.fromkeys([*row.error_types, *implied])]}
        optional = {"correction": row.correction, "answer": row.answer, "wrong_key": wrong_key}
        problem = make_problem(fields | {k: v for k, v in optional.items() if v}, f"{path}, problem {row.id}")
        entries.append(_Entry(problem, row.decided_at))
    return entries


def _latest(entries: list[_Entry]) -> list[_Entry]:
    kept: dict[str, _Entry] = {}
    overruled = []
    for entry in entries:
        text = " ".join(entry.problem.question.split())  # no looser: 1 2/3 is not 12/3, nor mW MW
        if (rival := kept.setdefault(text, entry)) is entry:
            continue
        older = entry.decided_at and rival.decided_at and entry.decided_at < rival.decided_at
        kept[text], loser = (rival, entry) if older else (entry, rival)
        if _content(entry.problem) != _content(rival.problem):
            overruled.append(f"{place_of(kept[text].problem)} replaces {place_of(loser.problem)}")
    if repeats := len(entries) - len(kept):
        named = "".join(f" {line}." for line in overruled[:_MOST_NAMED])
        logger.warning(
            f"Labels for a problem that has some already: {repeats:,}, of which {len(overruled):,} differ. "
            f"The later decision wins.{named}"
        )
    return list(kept.values())


def _content(problem: Example) -> object:
    return set(problem.get("error_types") or ()), problem.get("correction"), problem.get("wrong_key")


def _common_taxonomy(reviews: dict[StrPath, Review]) -> Taxonomy | None:
    """A row that is sound under one taxonomy may not be under another, so their labels cannot be pooled."""
    found = {path: review.taxonomy for path, review in reviews.items() if review.taxonomy}
    if len({frozenset(taxonomy.names) for taxonomy in found.values()}) > 1:
        listed = ", ".join(f"{path} has {taxonomy.name}" for path, taxonomy in found.items())
        raise InputError(f"the labels were made with different taxonomies: {listed}")
    return next(reversed(found.values()), None)
