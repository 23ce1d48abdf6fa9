"""How well a risk puts the flawed rows first, or a confidence the right ones, and where to cut either."""

from collections.abc import Sequence
from itertools import count
from statistics import fmean

import numpy as np
from pydantic import Field

from wellposed.errors import InputError
from wellposed.evaluation.scores import check_lengths
from wellposed.evaluation.uncertainty import Array, Groups, Interval, jackknife, number_groups, pools, wilson
from wellposed.values import Value

_BANDS = 10
_POOLS = 200


class Cut(Value):
    """What comes of flagging the rows whose risk is above `max_risk`."""

    max_risk: float
    precision: float
    recall: float
    flagged: int

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / ((self.precision + self.recall) or 1)


class Band(Value):
    """The rows with a risk from `low` up to `high`. If the risk is calibrated, `flawed`, their share, is `risk`."""

    low: float
    high: float
    rows: int
    risk: float
    flawed: float


class Ranking(Value):
    """The figures of the `rows` that have a risk.

    `average_precision` is None when no row is flawed; a risk that knows nothing scores about `share_flawed`.
    `calibration_error` is the mean gap between a band's risk and its share of flawed rows. `cuts` holds every cut
    that flags other rows than the one before, from the highest down.
    """

    rows: int
    share_flawed: float
    average_precision: float | None
    interval: Interval | None
    brier: float
    calibration_error: float
    bands: tuple[Band, ...]
    cuts: tuple[Cut, ...] = Field(repr=False)


class ConfidenceCut(Value):
    """What comes of keeping only the `rows` whose confidence is at least `min_confidence`."""

    min_confidence: float
    rows: int
    share: float
    accuracy: float


def accuracy_by_confidence(right: Sequence[float], confidences: Sequence[float | None]) -> tuple[ConfidenceCut, ...]:
    """Every cut, from the one that keeps fewest. A missing confidence counts as 0, unless all are missing."""
    if all(confidence is None for confidence in confidences):
        return ()
    levels, level = np.unique([-(confidence or 0) for confidence in confidences], return_inverse=True)
    steps = zip(levels, np.bincount(level).cumsum(), np.bincount(level, right).cumsum(), strict=True)
    return tuple(
        ConfidenceCut(min_confidence=abs(least), rows=rows, share=rows / len(right), accuracy=hits / rows)
        for least, rows, hits in steps
    )


def rank(flawed: Sequence[bool], risks: Sequence[float | None], *, groups: Groups = None) -> Ranking | None:
    """Score risks against the truth. Rows without a risk are left out, and with none left the result is None."""
    check_lengths(flawed, risks, "risks")
    known = np.array([risk is not None for risk in risks])
    if not known.any():
        return None
    truth, risk = np.array(flawed, bool)[known], np.array(risks, float)[known]
    if not ((risk >= 0) & (risk <= 1)).all():
        raise InputError("a risk must lie between 0 and 1")
    levels, level = np.unique(-risk, return_inverse=True)
    group = number_groups(groups, known)
    # A column for the flawed rows at each level of risk, from the highest down, then one for the sound rows at each.
    table = np.zeros((min(group.max() + 1, _POOLS), 2 * len(levels)))
    np.add.at(table, (pools(group.max() + 1, _POOLS, seed=0)[group], level + len(levels) * ~truth), 1)
    sums, bands, interval = table.sum(axis=0), _bands(truth, risk), None
    if truth.any() and group.max():
        (interval,) = wilson(_average_precision(sums), jackknife(table, _average_precision), len(set(group[truth])))
    return Ranking(
        rows=len(risk),
        share_flawed=truth.mean(),
        average_precision=_average_precision(sums)[0] if truth.any() else None,
        interval=interval,
        brier=np.mean((risk - truth) ** 2),
        calibration_error=fmean([abs(band.risk - band.flawed) for band in bands], [band.rows for band in bands]),
        bands=bands,
        cuts=_cuts((-levels).tolist(), sums),
    )


def choose_cut(ranking: Ranking, *, precision: float | None = None, recall: float | None = None) -> Cut | None:
    """The cut that finds most at a wanted precision, or is most precise at a wanted recall. None if none does.

    With both wishes or neither, it is the one with the best F1.
    """
    for wanted in (precision, recall):
        if wanted is not None and not 0 < wanted <= 1:
            raise InputError(f"a wanted precision or recall must be above 0 and at most 1, not {wanted}")

    def merit(cut: Cut) -> tuple[float, float]:
        if (precision is None) == (recall is None):
            return cut.f1, cut.precision
        return (cut.recall, cut.precision) if recall is None else (cut.precision, cut.recall)

    fitting = (cut for cut in ranking.cuts if cut.precision >= (precision or 0) and cut.recall >= (recall or 0))
    return max((cut for cut in fitting if cut.recall), key=merit, default=None)


def _average_precision(sums: Array) -> Array:
    """The precision at each level, weighted by the flawed rows that it adds. Rows of equal risk enter together."""
    flawed, sound = np.split(sums, 2, axis=-1)
    precision = flawed.cumsum(axis=-1) / np.maximum((flawed + sound).cumsum(axis=-1), 1)
    return np.asarray((precision * flawed).sum(-1, keepdims=True) / np.maximum(flawed.sum(-1, keepdims=True), 1))


def _cuts(levels: list[float], sums: Array) -> tuple[Cut, ...]:
    flawed, sound = np.split(sums, 2)
    steps = zip(levels, [*levels[1:], 0.0], flawed.cumsum(), (flawed + sound).cumsum(), strict=True)
    return tuple(
        Cut(max_risk=_between(below, risk), precision=hits / marked, recall=hits / max(flawed.sum(), 1), flagged=marked)
        for risk, below, hits, marked in steps
        if risk  # no cut flags a risk of 0
    )


def _between(low: float, high: float) -> float:
    """A short number midway, which leaves new rows the most room on both sides."""
    middle = (low + high) / 2
    rounded = (round(middle, digits) for digits in count(2))
    return next(cut for cut in rounded if low < cut < high or cut == middle) if middle < high else low


def _bands(truth: Array, risk: Array) -> tuple[Band, ...]:
    numbers = np.minimum(risk * _BANDS, _BANDS - 1).astype(int)
    return tuple(
        Band(low=n / _BANDS, high=(n + 1) / _BANDS, rows=rows.sum(), risk=risk[rows].mean(), flawed=truth[rows].mean())
        for n in range(_BANDS)
        if (rows := numbers == n).any()
    )
