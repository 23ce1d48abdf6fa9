"""How far scores can be trusted: confidence intervals, and paired tests between two programs.

Every score here depends only on sums over rows, which are called tallies. An unjudged row's tallies are NaN.
Related rows are summed first, so that they count as one piece of evidence.

Intervals come from the jackknife, which leaves out one group at a time. A bootstrap will not do: its resamples lose
the labels that have few rows, and then its interval lies below the score itself.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import NormalDist, fmean
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from wellposed.errors import InputError, import_extra
from wellposed.evaluation.scores import Labels, check_lengths, columns_of, marked_columns
from wellposed.taxonomy import NONE
from wellposed.values import Value

Array = NDArray[Any]
Statistic = Callable[[Array], Array]
"""From sums, shaped (..., tallies), to a score, or to several along the last axis."""
Groups = Sequence[Hashable] | None
"""For each row, a key that it shares with related rows, such as a flawed problem and its sound twin."""
Hits = Sequence[float | None]
"""For each row, the share of runs that got it right, or None if it is unjudged."""

_BATCH = 100  # permutations held in memory at once


class Interval(Value):
    """A confidence interval. It always holds the score that it belongs to."""

    low: float
    high: float


class Intervals(Value):
    """Intervals for the figures of `Scores`. `per_type` holds each column's F1."""

    macro_f1: Interval
    per_type: dict[str, Interval]
    flawed_precision: Interval
    flawed_recall: Interval
    flawed_f1: Interval
    confidence: float


class Comparison(Value):
    """Two programs on the rows that both judged. `interval` is that of `difference`, first minus second."""

    metric: str
    first: float
    second: float
    difference: float
    interval: Interval
    p_value: float
    paired: int
    left_out: int


def intervals(
    gold: Sequence[Labels],
    predicted: Sequence[Labels | None],
    error_types: Iterable[str],
    *,
    groups: Groups = None,
    confidence: float = 0.95,
    resamples: int = 2000,
    seed: int = 0,
) -> Intervals | None:
    """Intervals over the judged rows, or None when fewer than two groups were judged.

    Where there are more groups than `resamples`, they are pooled into that many at random, by `seed`.
    """
    columns = columns_of(error_types)
    table = _by_group(_label_tallies(gold, predicted, columns), groups)
    if len(table) < 2:
        return None
    hits, support, marked = np.split(np.count_nonzero(table, axis=0), 3)
    scored = support[:-1] > 0
    # A mean over labels is only as sure as its rarest labels allow.
    evidence = min(len(table), scored.sum() ** 2 / (1 / support[:-1][scored]).sum())
    sizes = np.array([evidence, *(support + marked - hits), marked[-1], support[-1]])
    # Where a label's only row is left out, nothing is known of that label, so its scores count as one half.
    variance = jackknife(table, lambda sums: _figures(sums, scored, empty=0.5), resamples, seed)
    macro, *per_type, f1, precision, recall = wilson(_figures(table.sum(axis=0), scored), variance, sizes, confidence)
    return Intervals(
        macro_f1=macro,
        per_type=dict(zip(columns, per_type, strict=True)),
        flawed_precision=precision,
        flawed_recall=recall,
        flawed_f1=f1,
        confidence=confidence,
    )


def mean_rate(hits: Hits) -> float | None:
    known = [hit for hit in hits if hit is not None]
    return fmean(known) if known else None


def rate_interval(
    hits: Hits, *, groups: Groups = None, confidence: float = 0.95, resamples: int = 2000, seed: int = 0
) -> Interval | None:
    """The interval of a solve rate or an accuracy. Each row holds the share of runs that got it right, or None."""
    table = _by_group(_hit_tallies(hits), groups)
    if len(table) < 2:
        return None
    return wilson(_rate(table.sum(axis=0)), jackknife(table, _rate, resamples, seed), len(table), confidence)[0]


def paired_test(
    gold: Sequence[Labels],
    first: Sequence[Labels | None],
    second: Sequence[Labels | None],
    error_types: Iterable[str],
    *,
    metric: Literal["macro_f1", "flawed_f1"] = "macro_f1",
    groups: Groups = None,
    resamples: int = 10_000,
    seed: int = 0,
) -> Comparison | None:
    """Test whether two classifiers differ, or give None when they judged fewer than two groups in common."""
    places = {"macro_f1": 0, "flawed_f1": -3}
    if metric not in places:
        raise InputError(f"unknown metric {metric!r}; choose {' or '.join(places)}")
    columns = columns_of(error_types)
    sides = [_label_tallies(gold, side, columns) for side in (first, second)]
    scored = np.split(sides[0][_is_judged(np.hstack(sides))].any(axis=0), 3)[1][:-1]
    return _compare(metric, lambda sums: _figures(sums, scored)[..., places[metric]], sides, groups, resamples, seed)


def paired_rate_test(
    first: Hits, second: Hits, *, groups: Groups = None, resamples: int = 10_000, seed: int = 0
) -> Comparison | None:
    """Test whether two solve rates differ. With one run of each, this is McNemar's test."""
    check_lengths(first, second)
    return _compare("solve_rate", _rate, [_hit_tallies(first), _hit_tallies(second)], groups, resamples, seed)


# The methods, for any score of tallies


def number_groups(groups: Groups, kept: Array) -> Array:
    """The group of each row that is `kept`, counted from 0. A row whose group is None or empty stands alone."""
    names = [None] * len(kept) if groups is None else list(groups)
    check_lengths(kept, names, "groups")
    places: dict[Hashable, int] = {}
    keys = [(0, row) if names[row] in (None, "") else (1, names[row]) for row in np.flatnonzero(kept)]
    return np.array([places.setdefault(key, len(places)) for key in keys], dtype=int)


def pools(groups: int, most: int, seed: int) -> Array:
    """A random pool for each group, which bounds the jackknife's work. With room for all, each has its own."""
    if most < 2:
        raise InputError(f"resamples must be at least 2, not {most}")
    return np.random.default_rng(seed).permutation(groups) % most


def jackknife(table: Array, statistic: Statistic, resamples: int = 2000, seed: int = 0) -> Array:
    """A score's variance, from how it moves as each pool of the table's rows is left out."""
    pooled = _sum_by(table, pools(len(table), resamples, seed))
    return np.asarray((len(pooled) - 1) * statistic(pooled.sum(axis=0) - pooled).var(axis=0))


def wilson(score: Array, variance: Array, sizes: Array | float, confidence: float = 0.95) -> list[Interval]:
    """Wilson's interval for each score between 0 and 1, as if it were a share of so many independent rows.

    That number is the one which gives the score's `variance`, and is at most its entry in `sizes`.
    """
    z, spread = _quantile(confidence), np.atleast_1d(score * (1 - score))
    size = np.minimum(sizes, np.where(spread > 0, spread / np.maximum(variance, 1e-12), np.inf))
    margin = z * np.sqrt(size * spread + z**2 / 4)
    ends = [(size * score + z**2 / 2 + side) / (size + z**2) for side in (-margin, margin)]
    lows, highs = np.clip(ends[0], 0, score), np.clip(ends[1], score, 1)  # against rounding errors
    return [Interval(low=low, high=high) for low, high in zip(lows, highs, strict=True)]


def margins(table: Array, statistic: Statistic, resamples: int = 2000, seed: int = 0) -> Array:
    """Half the width of a 95% interval around each score, for scores such as differences that may be negative."""
    return _quantile(0.95) * np.sqrt(jackknife(table, statistic, resamples, seed))


def _quantile(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    return NormalDist().inv_cdf((1 + confidence) / 2)


def _compare(
    metric: str, score: Statistic, sides: list[Array], groups: Groups, resamples: int, seed: int
) -> Comparison | None:
    tallies = np.hstack(sides)
    if len(both := _by_group(tallies, groups)) < 2:
        return None
    left, right = np.hsplit(both, 2)
    first, second = float(score(left.sum(axis=0))), float(score(right.sum(axis=0)))
    difference, paired = first - second, _is_judged(tallies).sum()
    margin = float(margins(both, lambda sums: np.subtract(*map(score, np.hsplit(sums, 2))), resamples, seed))
    return Comparison(
        metric=metric,
        first=first,
        second=second,
        difference=difference,
        interval=Interval(low=max(-1, difference - margin), high=min(1, difference + margin)),
        p_value=_p_value(left, right, score, resamples, seed),
        paired=paired,
        left_out=len(tallies) - paired,
    )


def _p_value(first: Array, second: Array, score: Statistic, resamples: int, seed: int) -> float:
    """The two-sided p-value of a permutation test, which swaps the two programs' tallies group by group."""
    # Swapping equal rows changes nothing. Setting them aside makes the test exact when few rows differ.
    differs = (first != second).any(axis=1)
    if (count := int(differs.sum())) < 2:
        return 1.0
    gains = (second - first)[differs]

    def difference(swapped: Array, kept: Array, axis: int) -> Array:
        return np.asarray(score(first.sum(axis=0) + swapped @ gains) - score(first.sum(axis=0) + kept @ gains))

    test = import_extra("scipy.stats", "eval").permutation_test
    swaps = (np.zeros(count), np.ones(count))
    result = test(swaps, difference, permutation_type="samples", n_resamples=resamples, batch=_BATCH, rng=seed)
    return float(result.pvalue)


# The tallies of labels and of solved problems


def _is_judged(tallies: Array) -> Array:
    return np.asarray(~np.isnan(tallies).any(axis=1))


def _by_group(tallies: Array, groups: Groups) -> Array:
    return _sum_by(tallies[judged := _is_judged(tallies)], number_groups(groups, judged))


def _sum_by(tallies: Array, numbers: Array) -> Array:
    sums = np.zeros((numbers.max(initial=-1) + 1, tallies.shape[1]))
    np.add.at(sums, numbers, tallies)
    return sums


def _label_tallies(gold: Sequence[Labels], predicted: Sequence[Labels | None], columns: list[str]) -> Array:
    """For each row: its hits, gold marks and predicted marks, each over the columns and then "flawed"."""
    check_lengths(gold, predicted)
    truth, guess = np.full((2, len(gold), len(columns) + 1), np.nan)
    for row, (expected, said) in enumerate(zip(gold, predicted, strict=True)):
        if said is not None:
            marked = marked_columns(expected, columns), marked_columns(said, columns)
            truth[row], guess[row] = ([*(name in each for name in columns), NONE not in each] for each in marked)
    return np.hstack([truth * guess, truth, guess])


def _figures(sums: Array, scored: Array, empty: float = 0) -> Array:
    """The mean F1 of the `scored` columns, each column's F1, then the F1, precision and recall of "flawed"."""
    hits, support, marked = np.split(sums, 3, axis=-1)
    f1 = np.where(support > 0, 2 * hits / np.maximum(support + marked, 1), empty)
    precision, recall = (np.where(rows > 0, hits / np.maximum(rows, 1), empty) for rows in (marked, support))
    macro = f1[..., :-1][..., scored].mean(axis=-1, keepdims=True)
    return np.concatenate([macro, f1, precision[..., -1:], recall[..., -1:]], axis=-1)


def _hit_tallies(hits: Hits) -> Array:
    return np.array([(hit, 1) for hit in hits], dtype=float).reshape(-1, 2)


def _rate(sums: Array) -> Array:
    return np.asarray(sums[..., 0] / sums[..., 1])
