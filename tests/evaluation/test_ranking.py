import random

import pytest
from sklearn.metrics import average_precision_score, brier_score_loss, precision_score, recall_score

from wellposed import InputError
from wellposed.evaluation import choose_cut, rank

FLAWED = [True, True, False, True, False, False, True, False]
RISKS = [0.95, 0.8, 0.6, 0.5, 0.2, 0.2, 0.2, 0.0]


def test_the_figures_are_scikit_learns_also_with_ties():
    draw = random.Random(0)
    risks = [round(draw.random(), 1) for _ in range(200)]
    flawed = [draw.random() < risk for risk in risks]
    ranking = rank([*flawed, True], [*risks, None])
    assert ranking.rows == 200
    assert ranking.average_precision == pytest.approx(average_precision_score(flawed, risks))
    assert ranking.interval.low < ranking.average_precision < ranking.interval.high
    assert ranking.brier == pytest.approx(brier_score_loss(flawed, risks))
    for cut in ranking.cuts:
        flags = [risk > cut.max_risk for risk in risks]
        assert (cut.precision, cut.recall) == pytest.approx(
            (precision_score(flawed, flags), recall_score(flawed, flags))
        )


@pytest.mark.parametrize(
    ("wanted", "max_risk"),
    [
        ({"precision": 0.9}, 0.7),
        ({"precision": 0.75}, 0.35),
        ({"recall": 0.5}, 0.7),
        ({"recall": 1}, 0.1),
        ({"precision": 0.9, "recall": 0.9}, None),
        ({}, 0.35),
    ],
)
def test_a_cut_lies_midway_and_gives_what_was_wanted(wanted, max_risk):
    cut = choose_cut(rank(FLAWED, RISKS), **wanted)
    assert (cut and cut.max_risk) == max_risk


def test_calibration_compares_each_bands_risk_with_its_flawed_share():
    ranking = rank([True, False, False, False, True], [0.3, 0.3, 0.3, 0.3, 1.0])
    assert [(band.low, band.rows, band.flawed) for band in ranking.bands] == [(0.3, 4, 0.25), (0.9, 1, 1)]
    assert ranking.calibration_error == pytest.approx(0.05 * 4 / 5)


def test_what_cannot_be_ranked_gives_no_figure():
    assert rank([True], [None]) is None
    assert rank([False, False], [0.1, 0.9]).average_precision is None
    assert choose_cut(rank([True, False], [0.0, 0.5]), recall=1) is None
    with pytest.raises(InputError, match="between 0 and 1"):
        rank([True], [90])
    with pytest.raises(InputError, match="2 gold rows but 1 groups"):
        rank([True, False], [0.9, 0.1], groups=["twins"])
