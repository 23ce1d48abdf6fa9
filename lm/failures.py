"""DSPy's errors as ours: sorted by status and type before wording, and one line each, with no key in it."""

import re
from typing import Any

import dspy
from dspy.utils import exceptions

from wellposed.errors import ModelAccessError, ModelError, OutageError, ReplyError
from wellposed.lm.internals import ConnectError
from wellposed.redaction import hide_keys

OVERFLOW = "the prompt is longer than the model's context"

_LONGEST_DETAIL = 300
_ADVICE = re.compile(r"\n\n.*|; this is lm15's .*|, or pass api_key=.*", re.DOTALL)  # on options that only DSPy has
_NO_SUCH_MODEL = re.compile(r"(invalid|unknown|not a valid) model|model.{0,80} not (found|exist)", re.IGNORECASE)
# Wording decides only between causes that a provider gives one status and one type.
_NO_CREDIT = re.compile(
    r"credit balance is too low|reached your.{0,30} usage limit|credits are depleted|(key|budget) limit exceeded",
    re.IGNORECASE,
)
_MODERATED = re.compile(r"flagged|moderation|guardrail|content.(filter|policy)|invalid_prompt|prompt blocked", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window)|maximum model length|(prompt|input) is too long", re.IGNORECASE)
_BLOCKED_BY_GEMINI = {"promptFeedback", "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"}


class PromptRefused(exceptions.LMInvalidRequestError):
    """A provider's moderation stopped one prompt."""


_CAUSES = {
    exceptions.LMAuthError: (ModelAccessError, "the server refused the API key"),
    exceptions.LMBillingError: (ModelAccessError, "the account has no quota left"),
    exceptions.LMUnsupportedModelError: (ModelAccessError, "the server has no such model"),
    exceptions.LMConfigurationError: (ModelAccessError, "the model is not set up"),
    exceptions.LMUnsupportedFeatureError: (ModelAccessError, "the model does not support this request"),
    exceptions.ContextWindowExceededError: (ModelError, OVERFLOW),
    PromptRefused: (ModelError, "the provider refused this prompt"),
    exceptions.LMRateLimitError: (OutageError, "the server's rate limit held through every retry"),
    exceptions.LMTimeoutError: (OutageError, "the call timed out"),
    exceptions.LMServerError: (OutageError, "the server failed"),
    exceptions.LMTransportError: (OutageError, "no whole reply arrived"),
}


class RejectedReply(ReplyError, exceptions.AdapterParseError):
    """A ReplyError that DSPy's optimizers know as a badly formatted reply, to score low and learn from."""

    def __init__(self, message: str, signature: type[dspy.Signature], reply: str) -> None:
        exceptions.AdapterParseError.__init__(self, "Predictor", signature, reply)
        self.message = message
        self.args = (message,)

    def __reduce__(self) -> tuple[Any, ...]:
        return ReplyError, self.args  # a signature made at run time cannot be pickled


def keys_of(lm: dspy.BaseLM | None) -> list[object]:
    return [lm.kwargs.get("api_key"), getattr(lm.engine, "api_key", None)] if lm else []


def excerpt(text: str, lm: dspy.BaseLM | None) -> str:
    """The start of what a server said, fit for a one-line message."""
    line = "".join(filter(str.isprintable, " ".join(hide_keys(text, keys_of(lm)).split())))
    return line if len(line) <= _LONGEST_DETAIL else f"{line[:_LONGEST_DETAIL]}..."


def is_unreachable(error: BaseException | None) -> bool:
    """Whether the call failed before any connection was made."""
    while error is not None and not isinstance(error, ConnectError):
        error = error.__cause__
    return error is not None


def kind_of(error: exceptions.DSPyError) -> Any:
    """The class that DSPy should have chosen. It takes any mention of a token limit for an overflow, a 429's too."""
    status, said = error.status or 0, f"{error.provider_code} {error.message}"
    is_unpaid = status == 402 or (status in (400, 403, 429) and _NO_CREDIT.search(said))
    if is_unpaid or isinstance(error, exceptions.LMBillingError):
        return exceptions.LMBillingError
    if status == 429:
        return exceptions.LMRateLimitError
    if status >= 500 and isinstance(error, exceptions.ContextWindowExceededError):
        return exceptions.LMServerError
    if error.provider_code in _BLOCKED_BY_GEMINI or (status in (400, 403) and _MODERATED.search(said)):
        return PromptRefused
    if status == 403 and error.provider == "openrouter":  # there a wrong key is a 401
        return PromptRefused
    if status == 413 or (status in (400, 422) and _TOO_LONG.search(said)):
        return exceptions.ContextWindowExceededError
    if status in (400, 404, 422) and _NO_SUCH_MODEL.search(error.message):
        return exceptions.LMUnsupportedModelError
    return type(error)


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
    if known := [_CAUSES[kind] for kind in kind_of(error).__mro__ if kind in _CAUSES]:
        return known[0]
    if error.status in (404, 405) or (error.status or 0) // 100 == 3 or _NO_SUCH_MODEL.search(error.message):
        return ModelAccessError, "the model name or the address is wrong"
    return ModelError, "the call failed"
