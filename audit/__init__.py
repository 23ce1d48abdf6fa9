"""Whole banks: check, solve, fix, filter and run, with resuming, reports, OpenAI's Batch API and Ray."""

from wellposed.audit.applying import Applied, apply_review
from wellposed.audit.batch import Batch
from wellposed.audit.cluster import Ray
from wellposed.audit.commands import Audit, Estimate, check, fix, solve
from wellposed.audit.filtering import Filter, Filtered, filter
from wellposed.audit.predicting import Predictions, run
from wellposed.audit.results import Results
from wellposed.audit.row import Result

__all__ = [
    "Applied",
    "Audit",
    "Batch",
    "Estimate",
    "Filter",
    "Filtered",
    "Predictions",
    "Ray",
    "Result",
    "Results",
    "apply_review",
    "check",
    "filter",
    "fix",
    "run",
    "solve",
]
