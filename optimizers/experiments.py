"""An older path of `wellposed.experiments`."""

from wellposed.evaluation.reporting import EvalReport as Outcome
from wellposed.experiments.papers import Experiments

__all__ = ["Experiments", "Outcome"]
