"""DSPy's errors as ours: one line each, with no key in it."""

import os
import re
from collections.abc import Iterable
from typing import Any

import dspy
from dspy.utils import exceptions

from wellposed.errors import ModelAccessError, ModelError, OutageError, ReplyError
from wellposed.lm.internals import ConnectError

_SHORTEST_KEY = 6  # shorter ones are placeholders, and hiding them would garble the message
_KEY_SHAPED = re.compile(r"\bsk-[\w*-]{6,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@]+(?=@)")
_LONGEST_DETAIL = 300
_ADVICE = re.compile(r"\n\n.*|; this is lm15's .*|, or pass api_key=.*", re.DOTALL)  # on options that only DSPy has
_NO_SUCH_MODEL = re.compile(r"(invalid|unknown|not a valid) model|model.{0,80} not (found|exist)", re.IGNORECASE)
_NO_ACCESS = {
    exceptions.LMAuthError: "the server refused the API key",
    exceptions.LMBillingError: "the account has no quota left",
    exceptions.LMUnsupportedModelError: "the server has no such model",
    exceptions.LMConfigurationError: "the model is not set up",
    exceptions.LMUnsupportedFeatureError: "the model does not support this request",
}
_CALL_FAILED = {exceptions.ContextWindowExceededError: "the prompt is longer than the model's context"}
_OUTAGE = {
    exceptions.LMRateLimitError: "the server's rate limit held through every retry",
    exceptions.LMTimeoutError: "the call timed out",
    exceptions.LMServerError: "the server failed",
    exceptions.LMTransportError: "no whole reply arrived",
}


class RejectedReply(ReplyError, exceptions.AdapterParseError):
    """A ReplyError that DSPy's optimizers know as a badly formatted reply, to score low and learn from."""

    def __init__(self, message: str, signature: type[dspy.Signature], reply: str) -> None:
        exceptions.AdapterParseError.__init__(self, "Predictor", signature, reply)
        self.message = message
        self.args = (message,)

    def __reduce__(self) -> tuple[Any, ...]:
        return ReplyError, self.args  # a signature made at run time cannot be pickled


def hide_keys(text: str, keys: Iterable[object] = ()) -> str:
    """Blank out these keys, those in the environment, and whatever looks like one. Servers echo them in errors."""
    known = [*keys, *(value for name, value in os.environ.items() if name.endswith("_API_KEY"))]
    for key in known:
        if isinstance(key, str) and len(key) >= _SHORTEST_KEY:
            text = text.replace(key, "[hidden]")
    return _KEY_SHAPED.sub("[hidden]", text)


def excerpt(text: str, lm: dspy.BaseLM | None) -> str:
    """The start of what a server said, fit for a one-line message."""
    keys = [lm.kwargs.get("api_key"), getattr(lm.engine, "api_key", None)] if lm else []
    line = "".join(filter(str.isprintable, " ".join(hide_keys(text, keys).split())))
    return line if len(line) <= _LONGEST_DETAIL else f"{line[:_LONGEST_DETAIL]}..."


def is_unreachable(error: BaseException | None) -> bool:
    """Whether the call failed before any connection was made."""
    while error is not None and not isinstance(error, ConnectError):
        error = error.__cause__
    return error is not None


def translate(error: exceptions.DSPyError, lm: dspy.BaseLM | None) -> Exception:
    """Sort a failure: one call's (ModelError), or every call's (ModelAccessError)."""
    if isinstance(error, exceptions.AdapterParseError):
        return ReplyError(f"the reply could not be parsed: {excerpt(error.lm_response, lm)!r}")
    if isinstance(error.__cause__, ModelError | ModelAccessError):  # raised by an engine, and wrapped by DSPy
        return error.__cause__
    kind, cause = _diagnose(error)
    status = f" (HTTP {error.status})" if error.status else ""
    said = excerpt(_ADVICE.sub("", error.message.strip()), lm)
    return kind(f"{error.model}: {cause}{status}: {said}")


def _diagnose(error: exceptions.DSPyError) -> tuple[type[Exception], str]:
    if is_unreachable(error):
        return ModelAccessError, "the server cannot be reached"
    if error.status == 403 and "flagged" in error.message:  # a gateway's moderation of one prompt, not a wrong key
        return ModelError, "the provider refused this prompt"
    for ours, causes in ((ModelAccessError, _NO_ACCESS), (ModelError, _CALL_FAILED), (OutageError, _OUTAGE)):
        for theirs, cause in causes.items():
            if isinstance(error, theirs):
                return ours, cause
    if error.status in (404, 405) or (error.status or 0) // 100 == 3 or _NO_SUCH_MODEL.search(error.message):
        return ModelAccessError, "the model name or the address is wrong"
    return ModelError, "the call failed"
