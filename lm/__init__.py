"""Talking to models: connecting, one checked call, and what it costs."""

from wellposed.lm.connection import connect
from wellposed.lm.identity import current_lm, fetch_weights, is_embedded, is_smoke_test, model_fingerprint, model_name
from wellposed.lm.meter import Meter, metered
from wellposed.lm.predictor import Predictor
from wellposed.lm.pricing import estimate
from wellposed.lm.usage import Budget, Usage

__all__ = [
    "Budget",
    "Meter",
    "Predictor",
    "Usage",
    "connect",
    "current_lm",
    "estimate",
    "fetch_weights",
    "is_embedded",
    "is_smoke_test",
    "metered",
    "model_fingerprint",
    "model_name",
]
