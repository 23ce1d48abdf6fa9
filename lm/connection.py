"""`connect`: from a model's name to a `dspy.LM`."""

import math
import os
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import dspy
from dspy.lm15 import LM15Error, LMRouter

from wellposed.errors import InputError
from wellposed.hints import EXAMPLE_MODEL
from wellposed.lm.identity import base_url_from_environment, model_fingerprint
from wellposed.lm.internals import CLIENT_KEYS, LITELLM_PROVIDER_PREFIXES, find_provider, is_openai_reasoning_model
from wellposed.lm.jobs import awaited
from wellposed.lm.model_needs import known_needs
from wellposed.lm.pricing import Price
from wellposed.lm.remote import NO_KEY, RemoteEngine

_OPENAI = "openai-chat"
_COMPATIBLE = "vllm"  # the plainest dialect: `max_tokens`, which Ollama and llama.cpp read too
# Prefixes for which DSPy would want LiteLLM: the provider for Claude, and that for other models.
_HOSTS = {
    "mistral": ("mistral", "mistral"),
    "bedrock": ("bedrock-anthropic", "bedrock-chat"),
    "vertex_ai": ("vertex-anthropic", "vertex"),
}
_GREEDY = float("0")  # an object of its own, so that `is` tells it from a 0 that the caller chose


class RemoteLM(dspy.LM):
    """A `dspy.LM` whose cache entries belong to its endpoint. DSPy's own cache key leaves the address out."""

    price: Price | None = None

    def __call__(self, prompt: Any = None, *, rollout_id: Any = None, **options: Any) -> Any:
        rollout_id = self.kwargs.get("rollout_id") if rollout_id is None else rollout_id
        return super().__call__(prompt, rollout_id=[model_fingerprint(self), rollout_id], **options)

    async def acall(self, prompt: Any = None, **options: Any) -> Any:
        """Each call waits in a thread of its own, so all event loops share one pool of connections."""
        return await awaited(lambda: self(prompt, **options))

    def copy(self, **changes: Any) -> Any:
        if changes.get("model", self.model) != self.model:  # the engine would go on calling the old one
            raise InputError("a copy cannot change the model: call connect again")
        return super().copy(**changes)

    def dump_state(self) -> dict[str, Any]:
        """What DSPy's `save` keeps of a `dspy.LM` for the same model and address. It holds no key."""
        address = {"api_base": self.engine.api_base} if self.engine.api_base else {}
        plain = dspy.LM(self.model, "chat", cache=self.cache, num_retries=self.num_retries, **address)
        plain.kwargs |= self.kwargs
        return plain.dump_state()  # type: ignore[no-any-return]

    def _warn_zero_temp_rollout(self, temperature: float | None, rollout_id: Any) -> None:
        """Stay silent: here every call has a rollout id."""


def connect(
    model: str | None = None,
    *,
    api_base: str | None = None,
    api_key: str | None = None,
    timeout: float = 120.0,
    cache: bool = True,
    temperature: float | None = _GREEDY,
    max_tokens: int | None = None,
    max_retry_wait: float = 60.0,
    price: tuple[float, float] | None = None,
    **options: Any,
) -> dspy.LM:
    """A model for `dspy.configure(lm=...)`.

    Args:
        model: "provider/name", a bare name with `api_base`, "embedded/OWNER/REPO:FILE.gguf" or "embedded/PATH.gguf".
            None and "embedded" are the default embedded model, which is downloaded by the first call.
        api_base: An OpenAI-compatible server. It gets `api_key` or WELLPOSED_API_KEY, never a provider's key.
        timeout: Seconds for one whole attempt.
        temperature: Unless it is given, 0, or the server's own for a model that thinks. None is the server's own.
        max_tokens: The longest reply, thinking included.
        max_retry_wait: The longest wait between attempts in seconds, whatever Retry-After asks for.
        price: Dollars per million prompt and completion tokens, in place of the list price.
        options: Passed to `dspy.LM`, such as `num_retries` or `seed`. `extra_body` is merged into each request.
    """
    if not 0 < timeout < math.inf:
        raise InputError(f"the timeout must be a positive number of seconds, not {timeout}")
    if price and not (len(price) == 2 and all(0 <= dollars < math.inf for dollars in price)):
        raise InputError(f"the price must be dollars per million prompt and completion tokens, not {price}")
    if model is None or model.partition("/")[0] == "embedded":
        if api_base:
            raise InputError("a server's address needs the name of a model that it serves")
        from wellposed.lm.embedded.engine import embedded_lm

        return embedded_lm(model, timeout, max_tokens).copy(cache=cache, temperature=temperature, **options)
    if unsupported := sorted(CLIENT_KEYS & options.keys()):
        raise InputError(f"connect does not take {unsupported[0]}: build a dspy.LM yourself, which works as well")
    dropped_by_dspy = {name: options.pop(name) for name in ("top_k", "chat_template_kwargs") if name in options}
    extra_body = dropped_by_dspy | (options.pop("extra_body", None) or {})
    engine = _engine(model, api_base, api_key, timeout, max_retry_wait, extra_body)
    engine.needs = replace(engine.needs, temperature_is_chosen=temperature is not _GREEDY, chosen_max_tokens=max_tokens)
    lm = RemoteLM(model, "chat", cache=cache, engine=engine, **options)
    lm.kwargs.update(temperature=temperature if engine.takes_temperature else None, max_tokens=max_tokens)
    if price:
        prompt, completion = (dollars / 1e6 for dollars in price)
        lm.price = Price(prompt, completion, cache_read=prompt, cache_write=prompt)
    return lm


def _engine(
    model: str, api_base: str | None, api_key: str | None, timeout: float, max_wait: float, extra_body: dict[str, Any]
) -> RemoteEngine:
    provider, name = _route(model, has_server=bool(api_base or base_url_from_environment("openai")))
    if api_base and not api_key:
        api_key = os.environ.get("WELLPOSED_API_KEY") or (None if _is_own_host(provider, api_base) else NO_KEY)
    # An address from OPENAI_BASE_URL is meant for the key beside it, as in OpenAI's own client.
    api_base = api_base or base_url_from_environment(provider.removesuffix("-chat"))
    reasons = is_openai_reasoning_model(name)
    own_server = bool(api_base) and not _is_own_host(provider, api_base or "")
    if own_server and provider == _OPENAI:
        api_key = api_key or os.environ.get("OPENAI_API_KEY") or NO_KEY
        provider = _OPENAI if reasons else _COMPATIBLE
    address = _address(api_base, provider) if api_base else None
    needs = known_needs(model, provider, name, own_server=own_server)
    return RemoteEngine(model, provider, needs, address, _key(api_key), timeout, max_wait, extra_body, not reasons)


def _route(model: str, has_server: bool) -> tuple[str, str]:
    """The provider, and the name that it knows the model by."""
    prefix, slash, name = model.partition("/")
    if not (name if slash else prefix).strip():
        raise InputError(f"{model!r} names no model: write it like {EXAMPLE_MODEL}")
    if slash and prefix in LITELLM_PROVIDER_PREFIXES:
        return LITELLM_PROVIDER_PREFIXES[prefix], name
    if has_server:
        return _OPENAI, model
    if slash and prefix in _HOSTS:
        for_claude, for_others = _HOSTS[prefix]
        return for_claude if "claude" in name else for_others, name
    if slash and (known := find_provider(prefix)):
        return known.id, name
    try:
        route = LMRouter().resolve_openai_chat(model)
    except LM15Error:
        raise InputError(
            f"no provider is known for {model!r}: write it like {EXAMPLE_MODEL}, or give its server's address"
        ) from None
    return route.provider, route.model


def _is_own_host(provider: str, api_base: str) -> bool:
    """Whether the provider's usual key belongs at this address. Every Azure account has an address of its own."""
    return provider == "azure-chat" or (provider == _OPENAI and api_base.startswith("https://api.openai.com/"))


def _address(api_base: str, provider: str) -> str:
    address = api_base.strip().rstrip("/").removesuffix("/chat/completions")
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("the server's address must look like http://localhost:11434/v1")
    if parts.username or parts.query:
        raise InputError("the server's address cannot hold a password or a query: give the key separately")
    return f"{address}/v1" if not parts.path and provider in (_OPENAI, _COMPATIBLE, "ollama") else address


def _key(api_key: str | None) -> str | None:
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("the API key holds a line break or a character that no key has")
    return key or None
