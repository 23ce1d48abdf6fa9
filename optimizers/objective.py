"""What makes one candidate better than another: the rows that must stay right, then macro-F1 or the user's metric."""

import inspect
import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from wellposed.errors import InputError
from wellposed.evaluation import Scores, TypeScore
from wellposed.optimizers.history import Standing
from wellposed.optimizers.running import RowAnswer
from wellposed.optimizers.training import Labelled
from wellposed.programs.labels import LabelField
from wellposed.taxonomy import NONE

Metric = Callable[..., Any]
"""DSPy's `metric(example, prediction, trace=None)`, or `metric(examples, predictions)` over the whole set."""


def check_metric(metric: Metric) -> None:
    try:
        inspect.signature(metric).bind_partial(None, None)
    except TypeError:
        raise InputError("the metric must take (example, prediction), or (examples, predictions)") from None


def stand(
    output: LabelField,
    metric: Metric | None,
    scored: Sequence[tuple[Labelled, RowAnswer]],
    guarded: Sequence[tuple[Labelled, RowAnswer]] = (),
) -> Standing:
    """A candidate's standing, from its answers on the rows that are scored and on those that must stay right."""
    judged = [(row, answer) for row, answer in scored if answer.labels is not None]
    return Standing(
        scores=_scores(output, [(row.labels, answer.labels or ()) for row, answer in judged], len(scored)),
        metric=_measure(metric, [(row.example, answer.prediction) for row, answer in judged]) if metric else None,
        broken=tuple(row.place for row, answer in guarded if answer.labels != row.labels),
    )


def _scores(output: LabelField, judged: Sequence[tuple[Sequence[str], Sequence[str]]], rows: int) -> Scores:
    """A label that no row has cannot be scored, so it stays out of the mean."""
    if not judged:
        return Scores(macro_f1=None, per_type={}, flawed=None, judged=0, unjudged=rows)
    empty = () if NONE in output.names else (NONE,)
    marked = [(gold or empty, given or empty) for gold, given in judged]
    per_type = {
        name: TypeScore.from_marks((name in gold, name in given) for gold, given in marked) for name in output.columns
    }
    return Scores(
        macro_f1=fmean([column.f1 for column in per_type.values() if column.support] or [0]),
        per_type=per_type,
        flawed=TypeScore.from_marks((bool(gold), bool(given)) for gold, given in judged) if output.multiple else None,
        judged=len(judged),
        unjudged=rows - len(judged),
    )


def _measure(metric: Metric, pairs: Sequence[tuple[Any, Any]]) -> float | None:
    if not pairs:
        return None
    parameters = inspect.signature(metric).parameters
    required = [p for p in parameters.values() if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    padding = [None] * (len(required) - 2)  # GEPA's metrics take five arguments

    def by_row() -> Any:
        return fmean(_number(metric(example, prediction, *padding)) for example, prediction in pairs)

    def by_set() -> Any:
        return metric(*map(list, zip(*pairs, strict=True)))

    if padding or "trace" in parameters:
        return _number(by_row())
    # Both kinds take two arguments, and each fails on the other's. Plural names say which to try first.
    first, second = (by_set, by_row) if all(name.endswith("s") for name in list(parameters)[:2]) else (by_row, by_set)
    try:
        return _number(first())
    except (AttributeError, LookupError, TypeError, ValueError):
        return _number(second())


def _number(value: Any) -> float:
    value = getattr(value, "score", value)
    if isinstance(value, str) or not hasattr(value, "__float__") or not math.isfinite(value):
        raise InputError(f"the metric must return a number, not {value!r:.60}")
    return float(value)
