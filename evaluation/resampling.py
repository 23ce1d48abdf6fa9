"""Bootstrap and permutation of any statistic that depends only on sums over rows.

Rows of one group are summed first, so they are always drawn or swapped together.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wellposed.errors import InputError, import_extra
from wellposed.values import Value

Array = NDArray[Any]
Statistic = Callable[[Array], Array]
"""From sums, shaped (..., tallies), to figures, shaped (..., figures)."""

_BATCH = 100  # resamples held in memory at once


class Interval(Value):
    """A bootstrap percentile interval."""

    low: float
    high: float


def number_groups(groups: Sequence[Hashable]) -> Array:
    """Each row's group, counted from 0. A row whose group is None or empty stands alone."""
    places: dict[Hashable, int] = {}
    keys = [(0, row) if group in (None, "") else (1, group) for row, group in enumerate(groups)]
    return np.array([places.setdefault(key, len(places)) for key in keys], dtype=int)


def sum_by_group(tallies: Array, groups: Sequence[Hashable]) -> Array:
    """One row of sums for each group."""
    rows = number_groups(groups)
    sums = np.zeros((rows.max(initial=-1) + 1, tallies.shape[1]))
    np.add.at(sums, rows, tallies)
    return sums


def _totals(table: Array, picks: Array) -> Array:
    """The sum of the picked rows, for each resample in a batch. Counting picks avoids copying the rows."""
    counts = [np.bincount(row, minlength=table.shape[0]) for row in picks.reshape(-1, picks.shape[-1]).astype(int)]
    return np.reshape(np.array(counts) @ table, (*picks.shape[:-1], -1))


def _check_resamples(resamples: int) -> None:
    if resamples < 2:
        raise InputError(f"resamples must be at least 2, not {resamples}")


def bootstrap_bounds(
    table: Array, statistic: Statistic, *, confidence: float, resamples: int, seed: int
) -> list[Interval]:
    """An interval for each figure of the statistic, from a table, dense or sparse, of at least two groups."""
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie between 0 and 1, not {confidence}")
    _check_resamples(resamples)
    result = import_extra("scipy.stats", "eval").bootstrap(
        (np.arange(table.shape[0]),),
        lambda picks, axis: np.moveaxis(statistic(_totals(table, picks)), -1, 0),
        method="percentile",
        confidence_level=confidence,
        n_resamples=resamples,
        batch=_BATCH,
        rng=seed,
    )
    return [Interval(low=low, high=high) for low, high in zip(*result.confidence_interval, strict=True)]


def swap_p_value(first: Array, second: Array, figure: Callable[[Array], Array], *, resamples: int, seed: int) -> float:
    """The two-sided p-value of a paired permutation test, which swaps the two programs' rows group by group."""
    _check_resamples(resamples)
    # Swapping equal rows changes nothing. Setting them aside makes the test exact when few rows differ.
    differs = (first != second).any(axis=1)
    count = int(differs.sum())
    if count < 2:
        return 1.0
    shared, table = first[~differs].sum(axis=0), np.concatenate([first[differs], second[differs]])
    result = import_extra("scipy.stats", "eval").permutation_test(
        (np.arange(count), np.arange(count) + count),
        lambda left, right, axis: figure(shared + _totals(table, left)) - figure(shared + _totals(table, right)),
        permutation_type="samples",
        n_resamples=resamples,
        batch=_BATCH,
        rng=seed,
    )
    return float(result.pvalue)
