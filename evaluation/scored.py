"""Stored predictions, scored against gold labels or answers. Nothing here calls a model."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, pstdev

import dspy
from pydantic import Field

from wellposed.data import place_of
from wellposed.errors import InputError
from wellposed.evaluation.confusions import Confusion, confusion
from wellposed.evaluation.predictions import Predictions, Record, Task
from wellposed.evaluation.resampling import Interval
from wellposed.evaluation.scores import Scores, score, trivial_scores
from wellposed.evaluation.uncertainty import (
    Comparison,
    Intervals,
    intervals,
    paired_rate_test,
    paired_test,
    rate_interval,
)
from wellposed.lm import Usage
from wellposed.solver.keys.matching import matches_key, read_key
from wellposed.taxonomy import Taxonomy
from wellposed.values import Value


class Evaluation(Value):
    """One program on some problems. `usage` is what its predictions cost when they were made.

    `skipped` counts the problems that had no gold label or no readable answer, and `errors` each cause of failure.
    """

    name: str
    model: str
    smoke_test: bool
    usage: Usage
    skipped: int
    errors: dict[str, int]
    file: str | None
    questions: tuple[str, ...] = Field(repr=False, exclude=True)
    groups: tuple[str | None, ...] = Field(repr=False, exclude=True)

    def __str__(self) -> str:
        from wellposed.evaluation.reporting import report  # it imports this module

        return "\n\n".join(map(str, report([self])))

    def _repr_markdown_(self) -> str:
        return str(self)


class Detection(Evaluation):
    """A classifier's scores. `baseline` marks every column of the same judged rows."""

    error_types: tuple[str, ...]
    scores: Scores
    intervals: Intervals | None
    baseline: Scores
    confusion: Confusion
    gold: tuple[tuple[str, ...], ...] = Field(repr=False, exclude=True)
    predicted: tuple[tuple[str, ...] | None, ...] = Field(repr=False, exclude=True)


class Rate(Value):
    """A solve rate: its mean and population deviation over the runs, and a bootstrap interval over the problems."""

    mean: float | None
    deviation: float | None
    runs: tuple[float | None, ...]
    interval: Interval | None
    hits: tuple[float | None, ...] = Field(repr=False, exclude=True)


class Solving(Evaluation):
    """A solver's rates. The counts are of attempts: problems times runs.

    An attempt that is `unanswered` (a cut-off reply, an unsolvable formalization, a program that crashed) is a miss.
    One whose call failed is `unjudged`, and left out. `baseline` always gives the commonest answer.
    """

    strict: Rate
    rounded: Rate
    baseline: float
    judged: int
    unanswered: int
    unjudged: int


def scorable(problems: Sequence[dspy.Example], task: Task) -> list[dspy.Example]:
    """The problems that have a gold label, or an answer that is one number."""
    for problem in problems:
        if not hasattr(problem, "get") or not isinstance(problem.get("question"), str):
            raise InputError(f"each problem must be a dspy.Example with a question, not {problem!r:.60}")
    if task == "detect":
        usable = [problem for problem in problems if problem.get("error_types") is not None]
    else:
        usable = [problem for problem in problems if read_key(str(problem.get("answer", ""))) is not None]
    if not usable:
        lack = "error_types" if task == "detect" else "an answer that is a number"
        raise InputError(f"no problem has {lack} to score against" if problems else "there are no problems")
    return usable


def gold_labels(problems: Sequence[dspy.Example], taxonomy: Taxonomy) -> list[tuple[str, ...]]:
    gold = []
    for problem in problems:
        try:
            gold.append(tuple(taxonomy.normalise(problem["error_types"])))
        except InputError as error:
            raise InputError(f"{place_of(problem)}: {error}") from None
    return gold


def score_predictions(
    predictions: Predictions,
    problems: Sequence[dspy.Example],
    *,
    runs: int | None = None,
    name: str | None = None,
    taxonomy: Taxonomy | None = None,
) -> Detection | Solving:
    """Score stored predictions. A problem that has none is unjudged."""
    header = predictions.header
    rows = scorable(problems, header.task)
    records = [[predictions.get(row["question"], run + 1) for row in rows] for run in range(runs or predictions.runs)]
    found = [record for run in records for record in run if record]
    if not found:
        raise InputError(f"{predictions.path or header.program} holds no prediction for these problems")
    common = Evaluation(
        name=name or header.program,
        model=header.model,
        smoke_test=header.smoke_test,
        usage=sum((record.usage for record in found), Usage()),
        skipped=len(problems) - len(rows),
        errors=dict(Counter(record.error for record in found if record.failed).most_common()),
        file=str(predictions.path) if predictions.path else None,
        questions=tuple(row["question"] for row in rows),
        groups=tuple(None if row.get("group") is None else str(row["group"]) for row in rows),
    )
    if header.task == "solve":
        return _solving(common, [str(row["answer"]) for row in rows], records)
    gold = gold_labels(rows, taxonomy or Taxonomy.from_labels([header.error_types], name="the program"))
    return _detection(
        common, header.error_types, gold, [record.error_types if record else None for record in records[0]]
    )


def _detection(
    common: Evaluation, types: tuple[str, ...], gold: list[tuple[str, ...]], predicted: list[tuple[str, ...] | None]
) -> Detection:
    judged = [truth for truth, guess in zip(gold, predicted, strict=True) if guess is not None]
    return Detection(
        **dict(common),
        error_types=types,
        scores=score(gold, predicted, types),
        intervals=intervals(gold, predicted, types, groups=common.groups),
        baseline=trivial_scores(judged, types),
        confusion=confusion(gold, predicted, types),
        gold=tuple(gold),
        predicted=tuple(predicted),
    )


def _solving(common: Evaluation, keys: list[str], records: list[list[Record | None]]) -> Solving:
    judged = [record for run in records for record in run if record and record.failed != "call"]
    values = Counter(key.value for key in map(read_key, keys) if key)
    return Solving(
        **dict(common),
        strict=_rate(keys, records, common.groups, strict=True),
        rounded=_rate(keys, records, common.groups, strict=False),
        baseline=max(values.values()) / len(keys),
        judged=len(judged),
        unanswered=sum(record.value is None for record in judged),
        unjudged=len(keys) * len(records) - len(judged),
    )


def _rate(keys: list[str], records: list[list[Record | None]], groups: Sequence[str | None], *, strict: bool) -> Rate:
    def hit(record: Record | None, key: str) -> bool | None:
        if record is None or record.failed == "call":
            return None
        return record.value is not None and bool(matches_key(record.value, key, strict=strict))

    table = [[hit(record, key) for record, key in zip(run, keys, strict=True)] for run in records]
    runs, hits = tuple(map(_mean, table)), tuple(map(_mean, zip(*table, strict=True)))
    rates = [rate for rate in runs if rate is not None]
    return Rate(
        mean=_mean(runs),
        deviation=pstdev(rates) if len(rates) > 1 else None,
        runs=runs,
        interval=rate_interval(hits, groups=groups),
        hits=hits,
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def compare(first: Evaluation, second: Evaluation) -> Comparison | None:
    """A paired test of macro-F1, or of the rounded solve rate. None when they judged too few problems in common."""
    if first.questions != second.questions:
        raise InputError(f"{first.name} and {second.name} were not scored on the same problems")
    if isinstance(first, Solving) and isinstance(second, Solving):
        return paired_rate_test(first.rounded.hits, second.rounded.hits, groups=first.groups)
    if not (isinstance(first, Detection) and isinstance(second, Detection)):
        raise InputError("a classifier cannot be compared with a solver")
    if (first.gold, first.error_types) != (second.gold, second.error_types):
        raise InputError(f"{first.name} and {second.name} were not scored against the same labels")
    return paired_test(first.gold, first.predicted, second.predicted, first.error_types, groups=first.groups)
