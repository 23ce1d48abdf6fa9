"""DSPy's HTTP client, with requests fitted to the model, bounded waits, and errors that hold no key."""

import asyncio
import random
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from dspy import lm15
from dspy.lm15 import Request, Response
from dspy.utils.exceptions import LMConfigurationError, LMError, LMRateLimitError

from wellposed.lm.failures import is_unreachable, kind_of
from wellposed.lm.internals import AsyncLM15Engine, ConnectError, LM15Engine, wrap_error
from wellposed.lm.pricing import catalog_entry
from wellposed.lm.quirks import Quirks
from wellposed.lm.transport import AsyncTransport, Transport
from wellposed.redaction import hide_keys

NO_KEY = "EMPTY"  # stands in, so that DSPy does not look for a key in the environment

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


@dataclass(eq=False)
class RemoteEngine:
    """One attempt at one call. DSPy retries, after the wait that the error names."""

    model: str
    provider: str
    quirks: Quirks
    api_base: str | None
    api_key: str | None = field(repr=False)
    timeout: float
    max_retry_wait: float
    extra_body: dict[str, Any]
    takes_temperature: bool  # whether one belongs in the model's settings, and so in its fingerprint

    def __post_init__(self) -> None:
        self._config = lm15.RouterConfig(
            api_keys={self.provider: self.api_key} if self.api_key else None,
            base_urls={self.provider: self.api_base} if self.api_base else None,
            providers=(_MISTRAL,) if self.provider == _MISTRAL.id else (),
            transport=Transport(self.timeout),
        )
        self._client = LM15Engine(self._config, model_type="auto")
        self._has_answered = False

    def __repr__(self) -> str:
        return f"RemoteEngine({self.model!r})"

    def __deepcopy__(self, memo: object) -> "RemoteEngine":
        return self  # optimizers copy programs, and the copies should share one pool

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteEngine, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def identity(self) -> list[Any]:
        return [self.provider, self.api_base, self.extra_body]

    @cached_property
    def supports_function_calling(self) -> bool:
        return bool(catalog_entry(self.model).get("supports_function_calling"))

    @cached_property
    def supports_response_schema(self) -> bool:
        return bool(catalog_entry(self.model).get("supports_response_schema"))

    @property
    def supported_params(self) -> set[str]:
        return {"response_format"} if self.supports_response_schema else set()

    def complete(self, request: Request) -> Response:
        step: Quirks | Exception = self.quirks
        while isinstance(step, Quirks):
            sent = self._route(request, step)
            try:
                return self._answered(self._client.complete(sent), step)
            except Exception as error:
                step = self._next_step(error, sent, step)
        raise step  # outside the handler, so that the original, which may quote the key, is not chained

    def stream(self, request: Request) -> Iterator[Any]:
        yield from lm15.response_to_events(self.complete(request))

    def _route(self, request: Request, quirks: Quirks) -> Request:
        request = quirks.fit(request)
        config = request.config
        if self.extra_body:
            config = replace(config, extensions={**self.extra_body, **(config.extensions or {})})
        return replace(request, model=f"{self.provider}:{request.model}", config=config)

    def _answered(self, response: Response, quirks: Quirks) -> Response:
        self._has_answered, self.quirks = True, quirks
        return response

    def _next_step(self, error: Exception, sent: Request, quirks: Quirks) -> Quirks | Exception:
        """Other quirks to try, or else DSPy's form of `error`, by whose kind and wait it decides on a retry."""
        seen = wrap_error(error, model=self.model)
        if not isinstance(seen, LMError):
            return error
        if better := quirks.after(seen, sent):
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


class AsyncRemoteEngine:
    """The same for `acall`. A connection pool belongs to one event loop, so each loop gets its own."""

    def __init__(self, engine: RemoteEngine) -> None:
        self._engine = engine
        self._clients: dict[asyncio.AbstractEventLoop, AsyncLM15Engine] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return AsyncRemoteEngine, (self._engine,)

    async def complete(self, request: Request) -> Response:
        step: Quirks | Exception = self._engine.quirks
        while isinstance(step, Quirks):
            sent = self._engine._route(request, step)
            try:
                return self._engine._answered(await self._client().complete(sent), step)
            except Exception as error:
                step = self._engine._next_step(error, sent, step)
        raise step

    async def stream(self, request: Request) -> AsyncIterator[Any]:
        for event in lm15.response_to_events(await self.complete(request)):
            yield event

    def _client(self) -> AsyncLM15Engine:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            for closed in [other for other in list(self._clients) if other.is_closed()]:
                self._clients.pop(closed, None)
            config = replace(self._engine._config, transport=AsyncTransport(self._engine.timeout))
            self._clients[loop] = AsyncLM15Engine(config, model_type="auto")
        return self._clients[loop]
