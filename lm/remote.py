"""DSPy's HTTP client, with a deep connection pool, bounded waits and errors that hold no key."""

import asyncio
import random
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from dspy import lm15
from dspy.lm15 import Request, Response
from dspy.utils.exceptions import LMConfigurationError, LMError, LMRateLimitError, LMServerError

from wellposed.lm.failures import hide_keys, is_unreachable
from wellposed.lm.internals import AsyncLM15Engine, ConnectError, LM15Engine, timeouts_for, wrap_error
from wellposed.lm.pricing import catalog_entry

NO_KEY = "EMPTY"  # stands in, so that DSPy does not look for a key in the environment

_MAX_CONNECTIONS = 4096  # opened on demand; the caller's concurrency is the real bound
_PAUSE_SECONDS = (1, 4)  # a random wait keeps concurrent retries apart
_RATE_LIMIT_PAUSE_SECONDS = (5, 20)
_NO_TEMPERATURE = re.compile(r"unsupported.*temperature|temperature.*(not support|deprecated)", re.IGNORECASE)


@dataclass(eq=False)
class RemoteEngine:
    """One attempt at one call. DSPy retries, after the wait that the error names."""

    model: str
    provider: str
    wire_model: str
    api_base: str | None
    api_key: str | None = field(repr=False)
    timeout: float
    max_retry_wait: float
    extra_body: dict[str, Any]
    takes_temperature: bool

    def __post_init__(self) -> None:
        self._config = lm15.RouterConfig(
            api_keys={self.provider: self.api_key} if self.api_key else None,
            base_urls={self.provider: self.api_base} if self.api_base else None,
            timeouts=timeouts_for(self.timeout),
            max_connections=_MAX_CONNECTIONS,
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
        routed = self._route(request)
        try:
            return self._answered(self._client.complete(routed))
        except Exception as error:
            failure = self._failure(error, routed)
        raise failure  # outside the handler, so that the original, which may quote the key, is not chained

    def stream(self, request: Request) -> Iterator[Any]:
        yield from lm15.response_to_events(self.complete(request))

    def _route(self, request: Request) -> Request:
        config = request.config
        if self.extra_body:
            config = replace(config, extensions={**self.extra_body, **(config.extensions or {})})
        if not self.takes_temperature:
            config = replace(config, temperature=None)
        return replace(request, model=f"{self.provider}:{self.wire_model}", config=config)

    def _answered(self, response: Response) -> Response:
        self._has_answered = True
        return response

    def _failure(self, error: Exception, request: Request) -> Exception:
        """DSPy's form of `error`, rebuilt without the key and with a bounded wait."""
        seen = wrap_error(error, model=self.model)
        if not isinstance(seen, LMError):
            return error
        kind, wait = self._retry_plan(seen, request)
        if is_unreachable(error) and not self._has_answered:
            kind = LMConfigurationError  # a wrong address, not a restart that is worth waiting for
        message = hide_keys(seen.message, [self.api_key])
        if seen.status == 401 and self.api_key == NO_KEY:
            message = "none was sent; give this server's key as api_key or in WELLPOSED_API_KEY"
        failure: Exception = kind(
            message=message, model=self.model, status=seen.status, retry_after=min(wait, self.max_retry_wait)
        )
        failure.__cause__ = ConnectError(message) if is_unreachable(error) else None
        return failure

    def _retry_plan(self, error: LMError, request: Request) -> tuple[type[LMError], float]:
        """The kind of error to raise, by which DSPy decides on a retry, and the seconds to wait for it."""
        if error.status == 400 and request.config.temperature is not None and _NO_TEMPERATURE.search(error.message):
            self.takes_temperature = False  # a reasoning model under a name that we do not know
            return LMServerError, 0
        pause = _RATE_LIMIT_PAUSE_SECONDS if isinstance(error, LMRateLimitError) else _PAUSE_SECONDS
        return type(error), random.uniform(*pause) if error.retry_after is None else error.retry_after


class AsyncRemoteEngine:
    """The same for `acall`. A connection pool belongs to one event loop, so each loop gets its own."""

    def __init__(self, engine: RemoteEngine) -> None:
        self._engine = engine
        self._clients: dict[asyncio.AbstractEventLoop, AsyncLM15Engine] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return AsyncRemoteEngine, (self._engine,)

    async def complete(self, request: Request) -> Response:
        routed = self._engine._route(request)
        try:
            return self._engine._answered(await self._client().complete(routed))
        except Exception as error:
            failure = self._engine._failure(error, routed)
        raise failure

    async def stream(self, request: Request) -> AsyncIterator[Any]:
        for event in lm15.response_to_events(await self.complete(request)):
            yield event

    def _client(self) -> AsyncLM15Engine:
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            for closed in [other for other in list(self._clients) if other.is_closed()]:
                self._clients.pop(closed, None)
            self._clients[loop] = AsyncLM15Engine(self._engine._config, model_type="auto")
        return self._clients[loop]
