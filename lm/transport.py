"""HTTP for DSPy's client, with a deadline for the whole attempt, a limit on size, and errors in one shape.

DSPy's own timeout is the wait for the next byte, so a server that trickles would never trip it.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

from dspy import lm15

from wellposed.lm.internals import ReadTimeout, StdlibTransport
from wellposed.lm.jobs import Job, stop_if_cancelled

MAX_REPLY_BYTES = 8 * 2**20  # some ten times the longest reply that a model can write

_MAX_CONNECTIONS = 4096  # opened on demand; the caller's concurrency is the real bound
_CONNECT_SECONDS = 10


class Transport(StdlibTransport):
    def __init__(self, timeout: float) -> None:
        waits = dict.fromkeys(("read_timeout", "write_timeout", "pool_timeout"), timeout)
        super().__init__(**waits, connect_timeout=min(timeout / 2, _CONNECT_SECONDS), max_connections=_MAX_CONNECTIONS)
        self._timeout = timeout

    @contextmanager
    def stream(self, request: Any) -> Iterator[Any]:
        try:
            response = Job(partial(self._fetch, request)).wait(self._timeout)
        except (TimeoutError, ReadTimeout):
            raise lm15.TimeoutError(f"no whole reply came within {self._timeout:g} seconds") from None
        yield response

    def _fetch(self, request: Any) -> SimpleNamespace:
        body = bytearray()
        with super().stream(request) as response:
            for chunk in response:
                stop_if_cancelled()
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise lm15.ProviderError(f"the reply is larger than {MAX_REPLY_BYTES // 2**20} MB")
        return _reshaped(response, bytes(body))


def _reshaped(response: Any, body: bytes) -> SimpleNamespace:
    """The response, with what an error says moved to where DSPy looks for it."""
    status, headers = response.status, list(response.headers)
    if (status != 200 or b'"error"' in body) and (error := _error_in(body, status)):
        if status == 200 and error.get("code") in range(400, 600):  # OpenRouter, once the model has been reached
            status = error["code"]
        with suppress(AttributeError, TypeError):  # the details may have any shape
            metadata = error.get("metadata") or {}
            if metadata.get("limit_source") == "openrouter_in_flight_budget":  # a 402 that passes as other calls end
                status = error["code"] = 429
            if "raw" in metadata:  # the words of the provider behind OpenRouter
                error["message"] = f"{error.get('message')}: {metadata['raw']}"
            delays = [detail.get("retryDelay") for detail in error.get("details") or ()]  # Gemini's
            headers += [("retry-after", delay.removesuffix("s")) for delay in delays if delay]
        body = json.dumps({"error": error}).encode()
    return SimpleNamespace(status=status, reason=response.reason, headers=headers, http_version="", read=lambda: body)


def _error_in(body: bytes, status: int) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        match json.loads(body):
            case {"error": dict(error)} | [{"error": dict(error)}]:  # in a list at Gemini's OpenAI-compatible address
                return error
            case {"message": _} as error if status != 200:  # Mistral, Bedrock and older vLLM
                return dict(error)
    return None
