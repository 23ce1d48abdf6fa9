"""A solver's stored answers, scored against the published ones."""

from collections import Counter
from collections.abc import Sequence
from statistics import pstdev
from typing import Any, Self

from pydantic import Field

from wellposed.evaluation.prediction_file import Record
from wellposed.evaluation.results import Evaluation, Mark, answered_by
from wellposed.evaluation.tables import INTERVAL, Table, percent, span, tabulate
from wellposed.evaluation.uncertainty import Interval, mean_rate, rate_interval
from wellposed.solver.keys.matching import matches_key, read_key
from wellposed.values import Value


class Rate(Value):
    """A solve rate: its mean and population deviation over the runs, and its interval over the problems."""

    mean: float | None
    deviation: float | None
    runs: tuple[float | None, ...]
    interval: Interval | None
    hits: tuple[float | None, ...] = Field(repr=False, exclude=True)

    def __str__(self) -> str:
        return percent(self.mean) + ("" if self.deviation is None else f" ± {percent(self.deviation, 2)}")


class Solving(Evaluation):
    """A solver's rates, which print as tables. The counts are of attempts: problems times runs.

    An attempt that is `unanswered` (a cut-off reply, an unsolvable formalization, a program that crashed) is a miss.
    One whose call failed is `unjudged`, and left out. `baseline` always gives the commonest answer.
    """

    metric = "Rounded solve rate"

    strict: Rate
    rounded: Rate
    baseline: float
    judged: int
    unanswered: int
    keys: tuple[str, ...] = Field(repr=False, exclude=True)
    answers: tuple[tuple[str, ...], ...] = Field(repr=False, exclude=True)

    @classmethod
    def _score_tables(cls, results: Sequence[Self]) -> list[Table]:
        rows = []
        for each in results:
            rates = [cell for r in (each.rounded, each.strict) for cell in (r, span(r.interval, as_percent=True))]
            rows.append((each.name, *rates, each.unanswered, each.unjudged))
        baseline, runs = percent(results[0].baseline), len(results[0].strict.runs)
        table = tabulate(
            f"Solve rate (%) on {results[0]._size()}, {runs} run{'s' if runs > 1 else ''}",
            ("Method", "Rounded", INTERVAL, "Strict", INTERVAL, "Unanswered", "Unjudged"),
            [*rows, ("baseline: the commonest answer", baseline, "", baseline)],
            "Rounded accepts a value that rounds to the published answer. ± is the deviation over the runs.",
            "An unanswered attempt is a miss. An unjudged one, whose call failed, is left out.",
            *answered_by(results),
        )
        return [table]


def score_answers(keys: list[str], records: list[list[Record | None]], **common: Any) -> Solving:
    """`records` holds each problem's attempt in each run, or None. `common` are the fields of any `Evaluation`."""

    def rate(**rule: Any) -> Rate:
        def hit(record: Record, key: str) -> bool:
            return (solved := record.values or record.value) is not None and bool(matches_key(solved, key, **rule))

        table = [[hit(each, key) if each else None for each in runs] for key, runs in zip(keys, records, strict=True)]
        by_problem, by_run = tuple(map(mean_rate, table)), tuple(map(mean_rate, zip(*table, strict=True)))
        known = [each for each in by_run if each is not None]
        deviation = pstdev(known) if len(known) > 1 else None
        interval = rate_interval(by_problem, groups=common["groups"])
        return Rate(mean=mean_rate(by_run), deviation=deviation, runs=by_run, interval=interval, hits=by_problem)

    judged, rounded = [record for runs in records for record in runs if record], rate(rounded=True)
    answers = tuple(tuple(dict.fromkeys(record.answer or "" for record in runs if record)) for runs in records)
    said = (" / ".join(answer or "no answer" for answer in each) for each in answers)
    marked = zip(keys, said, rounded.hits, strict=True)
    return Solving(
        **common,
        marks=tuple(None if hit is None else Mark(key, answer, hit) for key, answer, hit in marked),
        strict=rate(strict=True),
        rounded=rounded,
        baseline=max(Counter(key.value for key in map(read_key, keys) if key).values()) / len(keys),
        judged=len(judged),
        unanswered=sum(record.value is None and not record.values for record in judged),
        keys=tuple(keys),
        answers=answers,
    )
