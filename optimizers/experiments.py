"""An older path of `wellposed.experiments`."""

from wellposed.experiments.papers import Experiments, Outcome

__all__ = ["Experiments", "Outcome"]
