"""DSPy's HTTP client, with requests fitted to the model, bounded waits, and errors that hold no key."""

import json
import random
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from dspy import lm15
from dspy.lm15 import Request, Response
from dspy.utils.exceptions import LMConfigurationError, LMError, LMRateLimitError

from wellposed.lm.failures import is_unreachable, kind_of
from wellposed.lm.internals import ConnectError, LM15Engine, ReadTimeout, StdlibTransport, wrap_error
from wellposed.lm.jobs import Job, stop_if_cancelled
from wellposed.lm.model_needs import ModelNeeds
from wellposed.lm.pricing import catalog_entry
from wellposed.redaction import hide_keys

NO_KEY = "EMPTY"  # stands in, so that DSPy does not look for a key in the environment

_MAX_REPLY_BYTES = 8 * 2**20  # some ten times the longest reply that a model can write
_MAX_CONNECTIONS = 4096  # opened on demand; the caller's concurrency is the real bound
_CONNECT_SECONDS = 10
_PAUSE_SECONDS = (1, 4)  # a random wait keeps concurrent retries apart
_RATE_LIMIT_PAUSE_SECONDS = (5, 20)
_MISTRAL = lm15.ProviderDefinition.chat(  # DSPy reaches it only through LiteLLM
    lm15.AccessPolicy(
        provider="mistral",
        supports=lm15.EndpointSupport(),
        auth_modes=("bearer",),
        env_keys=("MISTRAL_API_KEY",),
        base_url="https://api.mistral.ai/v1",
    ),
    compat=lm15.OpenAIChatCompat(instruction_role="system", max_tokens_field="max_tokens"),
)


@dataclass(eq=False, repr=False)  # a repr would show the key
class RemoteEngine:
    """One attempt at one call. DSPy retries, after the wait that the error names."""

    model: str
    provider: str
    needs: ModelNeeds
    api_base: str | None
    api_key: str | None
    timeout: float
    max_retry_wait: float
    extra_body: dict[str, Any]
    takes_temperature: bool  # whether one belongs in the model's settings, and so in its fingerprint

    def __post_init__(self) -> None:
        self._config = lm15.RouterConfig(
            api_keys={self.provider: self.api_key} if self.api_key else None,
            base_urls={self.provider: self.api_base} if self.api_base else None,
            providers=(_MISTRAL,) if self.provider == _MISTRAL.id else (),
            transport=_Transport(self.timeout),
        )
        self._client = LM15Engine(self._config, model_type="auto")
        self._has_answered = False
        listed = catalog_entry(self.model)  # DSPy's adapters ask for these three
        self.supports_function_calling = bool(listed.get("supports_function_calling"))
        self.supports_response_schema = bool(listed.get("supports_response_schema"))
        self.supported_params = {"response_format"} if self.supports_response_schema else set()

    def __deepcopy__(self, memo: object) -> "RemoteEngine":
        return self  # optimizers copy programs, and the copies should share one pool

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteEngine, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def identity(self) -> list[Any]:
        return [self.provider, self.api_base, self.extra_body]

    def complete(self, request: Request) -> Response:
        step: ModelNeeds | Exception = self.needs
        while isinstance(step, ModelNeeds):
            sent = step.fit(request, self.provider, self.extra_body)
            try:
                response = self._client.complete(sent)
            except Exception as error:
                step = self._next_step(error, sent, step)
            else:
                self._has_answered, self.needs = True, step
                return response
        raise step  # outside the handler, so that the original, which may quote the key, is not chained

    def _next_step(self, error: Exception, sent: Request, needs: ModelNeeds) -> ModelNeeds | Exception:
        """Other needs to try, or else DSPy's form of `error`, by whose kind and wait it decides on a retry."""
        seen = wrap_error(error, model=self.model)
        if not isinstance(seen, LMError):
            return error
        if better := needs.after(seen, sent):
            return better
        kind = kind_of(seen)
        if is_unreachable(error) and not self._has_answered:
            kind = LMConfigurationError  # a wrong address, not a restart that is worth waiting for
        pause = _RATE_LIMIT_PAUSE_SECONDS if issubclass(kind, LMRateLimitError) else _PAUSE_SECONDS
        wait = random.uniform(*pause) if seen.retry_after is None else seen.retry_after
        message = hide_keys(seen.message, [self.api_key])
        if seen.status == 401 and self.api_key == NO_KEY:
            message = "none was sent; give this server's key as api_key or in WELLPOSED_API_KEY"
        failure: Exception = kind(
            message=message, model=self.model, status=seen.status, retry_after=min(wait, self.max_retry_wait)
        )
        failure.__cause__ = ConnectError(message) if is_unreachable(error) else None
        return failure


class _Transport(StdlibTransport):
    """One deadline for the whole attempt. DSPy's is for the next byte, so a server that trickles never trips it."""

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
                if len(body) > _MAX_REPLY_BYTES:
                    raise lm15.ProviderError(f"the reply is larger than {_MAX_REPLY_BYTES // 2**20} MB")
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
