"""Metrics, intervals, significance, labeller agreement and plots.

Names load on first use, so that `score` needs neither DSPy nor the `eval` extra.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wellposed.evaluation.scores import Scores, TypeScore, score, trivial_scores

if TYPE_CHECKING:
    from wellposed.evaluation.confusions import Confusion, confusion
    from wellposed.evaluation.evaluating import Protocol, evaluate, rescore
    from wellposed.evaluation.labellers import Agreement, agreement, fleiss_kappa
    from wellposed.evaluation.plots import Plot, plot_confusion, plot_rounds
    from wellposed.evaluation.reporting import report, write_tables
    from wellposed.evaluation.resampling import Interval
    from wellposed.evaluation.scored import Detection, Solving, compare
    from wellposed.evaluation.tables import Table
    from wellposed.evaluation.uncertainty import (
        Comparison,
        Intervals,
        intervals,
        paired_rate_test,
        paired_test,
        rate_interval,
    )

__all__ = [
    "Agreement",
    "Comparison",
    "Confusion",
    "Detection",
    "Interval",
    "Intervals",
    "Plot",
    "Protocol",
    "Scores",
    "Solving",
    "Table",
    "TypeScore",
    "agreement",
    "compare",
    "confusion",
    "evaluate",
    "fleiss_kappa",
    "intervals",
    "paired_rate_test",
    "paired_test",
    "plot_confusion",
    "plot_rounds",
    "rate_interval",
    "report",
    "rescore",
    "score",
    "trivial_scores",
    "write_tables",
]

# Lightest first.
_HOMES = ("confusions", "plots", "uncertainty", "labellers", "scored", "reporting", "evaluating")


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"{__name__}.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
