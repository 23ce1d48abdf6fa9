"""Which model is in use, and how to tell it from another."""

import hashlib
import json
import os
from typing import Any

import dspy

from wellposed.errors import ModelAccessError
from wellposed.lm.internals import generation_options

SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def current_lm(lm: dspy.BaseLM | None = None) -> dspy.BaseLM:
    """`lm`, or else the configured model."""
    lm = lm or dspy.settings.lm
    if not isinstance(lm, dspy.BaseLM):
        problem = "no model is configured" if lm is None else f"the model is a {type(lm).__name__}, not a dspy.LM"
        raise ModelAccessError(f"{problem}: call dspy.configure(lm=wellposed.connect(...))")
    return lm


def model_name(lm: dspy.BaseLM | None = None) -> str:
    """The name to record beside a result. It holds no endpoint."""
    return str(current_lm(lm).model)


def is_smoke_test(lm: dspy.BaseLM | None = None) -> bool:
    """Whether the model is too small for its answers to mean anything."""
    return model_name(lm) == f"embedded/{SMALL_MODEL}"


def is_embedded(lm: dspy.BaseLM | None = None) -> bool:
    """Whether the model runs on this machine, where every token takes time."""
    return hasattr(current_lm(lm).engine, "weights")


def fetch_weights(lm: dspy.BaseLM | None = None) -> None:
    """Download an embedded model now, where Ctrl-C can stop it, and not in the thread of the first call."""
    if is_embedded(lm):
        _ = current_lm(lm).engine.weights.path


def model_fingerprint(lm: dspy.BaseLM | None = None) -> str:
    """A hash of the model, its endpoint and its sampling options. A new key or timeout does not change it."""
    lm = current_lm(lm)
    return digest([lm.model, _endpoint(lm), generation_options(lm)])[:16]


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def base_url_from_environment(provider: str) -> str | None:
    """The address that DSPy takes from variables such as OPENAI_BASE_URL."""
    return os.environ.get(f"{provider.upper()}_API_BASE") or os.environ.get(f"{provider.upper()}_BASE_URL")


def _endpoint(lm: dspy.BaseLM) -> Any:
    engine = lm.engine or lm.async_engine
    if isinstance(engine, str):
        provider = lm.model.partition("/")[0] if "/" in lm.model else "openai"
        return lm.kwargs.get("api_base") or lm.kwargs.get("base_url") or base_url_from_environment(provider)
    if hasattr(engine, "identity"):
        return engine.identity
    state = engine.dump_state() if hasattr(engine, "dump_state") else {}
    return [type(engine).__qualname__, {name: value for name, value in state.items() if name != "timeout"}]
