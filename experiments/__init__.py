"""The two papers' tables."""

from wellposed.experiments.papers import Experiments

__all__ = ["Experiments"]
