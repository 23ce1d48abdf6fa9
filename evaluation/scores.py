"""Precision, recall, F1 and the confusion matrix of multi-label predictions, in plain Python."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Sized
from statistics import fmean
from typing import Self

from wellposed.errors import InputError
from wellposed.taxonomy import NONE
from wellposed.values import Value

Labels = Collection[str]
"""One problem's error types. A sound problem has none."""
_Rows = list[tuple[set[str], set[str]]]  # each judged row's gold columns, and its predicted ones


class Choices(tuple[str, ...]):
    """Types of which every row has exactly one, so that there is no column for None."""


class TypeScore(Value):
    """One column's scores. `support` counts its gold rows, and a ratio over no rows is 0."""

    precision: float
    recall: float
    f1: float
    support: int

    @classmethod
    def from_marks(cls, marks: Iterable[tuple[bool, bool]]) -> Self:
        """Score pairs of (in the gold labels, in the predicted labels)."""
        count = Counter(marks)
        hits = count[True, True]
        support, marked = hits + count[True, False], hits + count[False, True]
        return cls(
            precision=hits / marked if hits else 0.0,
            recall=hits / support if hits else 0.0,
            f1=2 * hits / (marked + support) if hits else 0.0,
            support=support,
        )


class Scores(Value):
    """Scores over the judged rows. With none judged, `macro_f1` and `flawed` are None and `per_type` is empty.

    `macro_f1` is the mean F1 of the columns that have gold rows. A label that no row has cannot be scored.
    """

    macro_f1: float | None
    per_type: dict[str, TypeScore]
    flawed: TypeScore | None
    judged: int
    unjudged: int

    @classmethod
    def from_columns(
        cls, per_type: dict[str, TypeScore], flawed: TypeScore | None, *, judged: int, unjudged: int
    ) -> Self:
        if not judged:
            return cls(macro_f1=None, per_type={}, flawed=None, judged=0, unjudged=unjudged)
        macro_f1 = fmean([column.f1 for column in per_type.values() if column.support] or [0])
        return cls(macro_f1=macro_f1, per_type=per_type, flawed=flawed, judged=judged, unjudged=unjudged)


class Confusion(Value):
    """`counts[gold][predicted]`, over the judged rows. A row with several labels counts in several cells."""

    counts: dict[str, dict[str, int]]
    judged: int
    unjudged: int


def columns_of(error_types: Iterable[str]) -> list[str]:
    """The columns of a score table: the types, then None."""
    if isinstance(error_types, Choices):
        return list(error_types)
    return [*dict.fromkeys(name for name in error_types if name != NONE), NONE]


def marked_columns(labels: Labels, columns: Sequence[str]) -> set[str]:
    """The columns that a row's labels mark. No label marks None."""
    if isinstance(labels, str) or not isinstance(labels, Collection):
        raise InputError(f"each row needs a list of labels, not {labels!r}")
    marked = set(labels) or {NONE}
    if unknown := marked.difference(columns):
        raise InputError(f"unknown label {min(unknown, key=str)!r}; the types are {', '.join(columns)}")
    if NONE in marked and len(marked) > 1:
        raise InputError(f"a row cannot be both {NONE} and {min(marked - {NONE})}")
    return marked


def check_lengths(gold: Sized, other: Sized, what: str = "predictions") -> None:
    if len(gold) != len(other):
        raise InputError(f"{len(gold)} gold rows but {len(other)} {what}")


def score(gold: Sequence[Labels], predicted: Sequence[Labels | None], error_types: Iterable[str]) -> Scores:
    """Score predicted label lists against gold ones.

    An empty list is a sound problem and counts in the None column. A prediction of `None` is unjudged: it is
    counted, and left out of every score.
    """
    columns = columns_of(error_types)
    return score_columns(_judged(gold, predicted, columns), columns, len(gold))


def trivial_scores(gold: Sequence[Labels], error_types: Iterable[str]) -> Scores:
    """What marking every column of every row scores, None included: the floor that a detector must clear."""
    columns = columns_of(error_types)
    return score_columns([(marked_columns(truth, columns), set(columns)) for truth in gold], columns, len(gold))


def confusion(gold: Sequence[Labels], predicted: Sequence[Labels | None], error_types: Iterable[str]) -> Confusion:
    """The multi-label confusion matrix.

    A gold label that was found counts on the diagonal. Each false label counts against every gold label of its row.
    A gold label that was missed, with no false label in its place, counts under None.
    """
    columns = columns_of(error_types)
    counts = {name: dict.fromkeys(columns, 0) for name in columns}
    rows = _judged(gold, predicted, columns)
    for truth, guess in rows:
        for name in truth:
            for taken_for in (guess - truth) | (guess & {name}) or {NONE}:
                counts[name][taken_for] += 1
    return Confusion(counts=counts, judged=len(rows), unjudged=len(gold) - len(rows))


def _judged(gold: Sequence[Labels], predicted: Sequence[Labels | None], columns: list[str]) -> _Rows:
    check_lengths(gold, predicted)
    pairs = ((truth, guess) for truth, guess in zip(gold, predicted, strict=True) if guess is not None)
    return [(marked_columns(truth, columns), marked_columns(guess, columns)) for truth, guess in pairs]


def score_columns(rows: _Rows, columns: list[str], total: int) -> Scores:
    by_type = {name: TypeScore.from_marks((name in truth, name in guess) for truth, guess in rows) for name in columns}
    flawed = TypeScore.from_marks((not truth <= {NONE}, not guess <= {NONE}) for truth, guess in rows)
    return Scores.from_columns(by_type, flawed, judged=len(rows), unjudged=total - len(rows))
