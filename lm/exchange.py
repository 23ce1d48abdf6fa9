"""The model as one Predictor call sees it: cached, metered, and strict about cut-off replies."""

from functools import partial
from typing import Any

import dspy
from dspy.lm15 import Request, Response

from wellposed.lm import reply_cache
from wellposed.lm.endings import check_ending, check_prompt_was_read
from wellposed.lm.failures import keys_of
from wellposed.lm.identity import digest, model_fingerprint
from wellposed.lm.internals import (
    CallResult,
    finalize,
    prepare,
    request_to_dict,
    response_from_dict,
    response_text,
    response_to_dict,
)
from wellposed.lm.markup import map_text
from wellposed.lm.meter import charged, count_cached_call
from wellposed.redaction import hide_known_keys


class Exchange:
    """Stands in for the model before an adapter.

    DSPy caches a reply before anyone has read it. Here a reply enters DSPy's store only through `keep`.
    """

    def __init__(self, lm: dspy.BaseLM) -> None:
        self.lm = lm
        self.reply = ""
        self._cached = False
        self._fresh: dict[str, Response] = {}
        self._replayed: list[str] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.lm, name)

    def __call__(self, request: Request, *, cache: bool | None = None, **options: Any) -> Response:
        key = self._key(request, cache, options)
        if response := self._replay(key, request):
            return response
        response = charged(self.lm, request, cache=False, **options)
        self._fresh[key] = clean = self._without_keys(response)
        self.reply = response_text(clean) or ""
        check_prompt_was_read(request, response)
        check_ending(response)
        return clean

    def keep(self) -> None:
        """Cache the replies, now that they are accepted."""
        reply_cache.shared().update(self._fresh)
        for key, response in self._fresh.items() if self._cached else ():
            reply_cache.save(key, response)

    def discard(self) -> None:
        """Forget replies that an earlier, more lenient reader accepted."""
        for key in self._replayed if self._cached else ():
            reply_cache.save(key, None)

    def _key(self, request: Request, cache: bool | None, options: dict[str, Any]) -> str:
        self._cached = (self.lm.cache if cache is None else cache) and getattr(self.lm, "_cache_responses", True)
        rollout_id = options.get("rollout_id", self.lm.kwargs.get("rollout_id"))
        return digest([model_fingerprint(self.lm), options.get("api_base"), rollout_id, request_to_dict(request)])

    def _replay(self, key: str, request: Request) -> Response | None:
        if not (response := reply_cache.shared().get(key) or (self._cached and reply_cache.load(key))):
            return None
        self._replayed.append(key)
        response = self._without_keys(response)
        self.reply = response_text(response) or ""
        count_cached_call()
        if not dspy.settings.disable_history:
            finalize(self.lm, prepare(self.lm, request, {}), CallResult((response,), [self.reply], cache_hit=True))
        return response

    def _without_keys(self, response: Response) -> Response:
        hide = partial(hide_known_keys, keys=keys_of(self.lm))
        if hide(said := repr(response.message)) == said:
            return response
        return response_from_dict(map_text(hide, response_to_dict(response)))
