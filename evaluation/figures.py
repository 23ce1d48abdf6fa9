"""The figures of one program on some problems, and the test between two programs."""

from pydantic import Field

from wellposed.errors import InputError
from wellposed.evaluation.confusions import Confusion
from wellposed.evaluation.ranking import Ranking
from wellposed.evaluation.resampling import Interval
from wellposed.evaluation.scores import Choices, Scores
from wellposed.evaluation.uncertainty import Comparison, Intervals, paired_rate_test, paired_test
from wellposed.lm import Usage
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
    ids: tuple[str, ...] = Field(default=(), repr=False, exclude=True)


class DetectionFigures(Evaluation):
    """A classifier's scores. `baseline` marks every column of the same judged rows.

    Where a row has a `single_label`, it gives the commonest. `ranking` is for a program that gives each row a risk.
    """

    error_types: tuple[str, ...]
    scores: Scores
    intervals: Intervals | None
    baseline: Scores
    confusion: Confusion
    gold: tuple[tuple[str, ...], ...] = Field(repr=False, exclude=True)
    predicted: tuple[tuple[str, ...] | None, ...] = Field(repr=False, exclude=True)
    risks: tuple[float | None, ...] = Field(default=(), repr=False, exclude=True)
    ranking: Ranking | None = None
    single_label: bool = False

    @property
    def label_set(self) -> tuple[str, ...]:
        return Choices(self.error_types) if self.single_label else self.error_types

    @property
    def unjudged(self) -> int:
        return self.scores.unjudged


class Rate(Value):
    """A solve rate: its mean and population deviation over the runs, and a bootstrap interval over the problems."""

    mean: float | None
    deviation: float | None
    runs: tuple[float | None, ...]
    interval: Interval | None
    hits: tuple[float | None, ...] = Field(repr=False, exclude=True)


class SolvingFigures(Evaluation):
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
    keys: tuple[str, ...] = Field(default=(), repr=False, exclude=True)
    answers: tuple[tuple[str, ...], ...] = Field(default=(), repr=False, exclude=True)


def compare(first: Evaluation, second: Evaluation) -> Comparison | None:
    """A paired test of macro-F1, or of the rounded solve rate. None when they judged too few problems in common."""
    require_comparable(first, second)
    if isinstance(first, SolvingFigures) and isinstance(second, SolvingFigures):
        return paired_rate_test(first.rounded.hits, second.rounded.hits, groups=first.groups)
    assert isinstance(first, DetectionFigures) and isinstance(second, DetectionFigures)
    return paired_test(first.gold, first.predicted, second.predicted, first.label_set, groups=first.groups)


def require_comparable(first: Evaluation, second: Evaluation) -> None:
    if first.questions != second.questions:
        raise InputError(f"{first.name} and {second.name} were not scored on the same problems")
    if isinstance(first, DetectionFigures) and isinstance(second, DetectionFigures):
        if (first.gold, first.error_types) != (second.gold, second.error_types):
            raise InputError(f"{first.name} and {second.name} were not scored against the same labels")
    elif not (isinstance(first, SolvingFigures) and isinstance(second, SolvingFigures)):
        raise InputError("a classifier cannot be compared with a solver")
