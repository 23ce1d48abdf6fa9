"""Whether a reply is whole, and answers the whole prompt. DSPy reads an unknown finish reason as "stop"."""

import math
import re

from dspy.lm15 import RefusalPart, Request, Response, ThinkingPart

from wellposed.errors import ModelError, ReplyError
from wellposed.lm.failures import OVERFLOW
from wellposed.lm.internals import response_text
from wellposed.lm.pricing import texts_of

_WHOLE = {"stop", "stop_sequence", "end_turn", "end", "eos", "eos_token", "complete", "completed"}
_TOOL_CALL = {"tool_call", "tool_calls", "tool_use", "function_call"}

# No tokenizer joins these, so a text has at least as many tokens. Two Chinese characters count as one.
_PIECE = re.compile(r"[A-Za-z]+|\d{1,3}|[\u3400-\u9fff]{1,2}")


def check_ending(response: Response) -> None:
    """Raise ReplyError unless the model said something, and stopped because it had finished."""
    parts = response.message.parts
    if refusal := next((part.text for part in parts if isinstance(part, RefusalPart)), None):
        raise ReplyError(f"the model refused: {refusal}")
    reason = _finish_reason(response)
    if reason == "length":
        thought = response.usage.reasoning_tokens or any(isinstance(part, ThinkingPart) for part in parts)
        hint = ", which its thinking counts against: raise --reply-tokens" if thought else ""
        raise ReplyError(f"the reply was truncated at the token limit{hint}")
    if reason == "content_filter":
        raise ReplyError("the reply was refused, or stopped by the provider's content filter")
    if reason not in _WHOLE | _TOOL_CALL:
        raise ReplyError(f"the reply was broken off at the provider (finish reason: {reason})")
    if not (response_text(response) or "").strip() and not response.tool_calls:
        raise ReplyError("the reply was empty")


def check_prompt_was_read(request: Request, response: Response) -> None:
    """Raise ModelError if the server cut the prompt to fit its context, as Ollama does without a word."""
    if not (read := response.usage.input_tokens):
        return
    is_ollama = (response.provider_data or {}).get("system_fingerprint") == "fp_ollama"
    short_of_power = 2 ** round(math.log2(read)) - read
    # Some gateways report a nominal count, so another server's is trusted only if it could be a context's size.
    if not (is_ollama or read >= 2000 or (read >= 500 and abs(short_of_power) <= 8)):
        return
    fills_the_context = is_ollama and read >= 4095 and short_of_power in (0, 1)
    if fills_the_context or read < len(_PIECE.findall("\n".join(texts_of(request)))):
        raise ModelError(
            f"{OVERFLOW}: the server cut it to {read:,} tokens. Give the server a longer one"
            " (OLLAMA_CONTEXT_LENGTH for Ollama)"
        )


def _finish_reason(response: Response) -> str:
    """DSPy's word for it or, where that is "stop", the provider's own."""
    if response.finish_reason != "stop":
        return str(response.finish_reason)
    body = response.provider_data or {}
    first = next(iter(body.get("choices") or body.get("candidates") or ()), None)
    first = first if isinstance(first, dict) else {}
    own = first.get("finish_reason") or first.get("finishReason") or body.get("stop_reason")
    return "error" if first.get("error") else str(own or "stop").lower()
