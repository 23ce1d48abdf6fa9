"""What one model needs changed in a request: known from DSPy's table of models, or learned from a refusal."""

import re
from dataclasses import dataclass, replace
from typing import Any

from dspy.lm15 import CacheConfig, Request
from dspy.utils.exceptions import LMError, LMUnsupportedModelError

from wellposed.lm.failures import kind_of
from wellposed.lm.internals import is_openai_reasoning_model
from wellposed.lm.pricing import catalog_entry, count_tokens, texts_of

_ROOM_TO_THINK = 4096  # tokens; a lower cap was sized for the answer alone
_SHORTEST_CACHED_PREFIX = 1024  # tokens

# Names decide only for a model that the table lacks: a newer one, or one on the user's own server.
_NEWER_GPT = re.compile(r"gpt-[6-9](?!.*-chat)")
_THINKER = re.compile(r"think|reason|qwq|qwen3(?!.*(?:instruct|coder))|deepseek-r\d|gpt-oss|magistral|kimi", re.I)


@dataclass(frozen=True)
class ModelNeeds:
    """A request is changed here, as it leaves, so that the model's fingerprint and stored results do not change."""

    name: str  # as the server knows it
    other_name: str | None = None  # to try if the server lacks `name`
    thinks: bool = False
    refuses_temperature: bool = False
    refuses_max_tokens: bool = False  # and takes max_completion_tokens
    marks_prefix: bool = False  # caches a shared prefix only where the request marks its end
    temperature_is_chosen: bool = False
    chosen_max_tokens: int | None = None

    def fit(self, request: Request, provider: str, extra_body: dict[str, Any]) -> Request:
        """A thinking model is spared our defaults: temperature 0 makes it loop, and a short cap cuts its thought."""
        config = replace(request.config, max_tokens=self.max_tokens(request))
        greedy_by_default = config.temperature == 0 and not self.temperature_is_chosen
        if self.refuses_temperature or (self.thinks and greedy_by_default):
            config = replace(config, temperature=None)
        if self.refuses_max_tokens and config.max_tokens:
            extra_body = extra_body | {"max_completion_tokens": config.max_tokens}
            config = replace(config, max_tokens=None)
        if extra_body:
            config = replace(config, extensions={**extra_body, **(config.extensions or {})})
        if self.marks_prefix and config.cache is None:
            config = replace(config, cache=_shared_prefix(request))
        return replace(request, model=f"{provider}:{self.name}", config=config)

    def max_tokens(self, request: Request) -> int | None:
        cap: int | None = request.config.max_tokens
        return self.chosen_max_tokens if self.thinks and cap and cap < _ROOM_TO_THINK else cap

    def after(self, error: LMError, sent: Request) -> "ModelNeeds | None":
        """The needs to try at once, if `error` objects to something in `sent` that can be done without."""
        if self.other_name and kind_of(error) is LMUnsupportedModelError:
            return replace(self, name=self.other_name, other_name=None)
        said = error.message.lower() if error.status in (400, 422) else ""
        if "temperature" in said and sent.config.temperature is not None and not self.refuses_temperature:
            out_of_range = sent.config.temperature > 1 and not re.search("unsupported|only|deprecated", said)
            return None if out_of_range else replace(self, refuses_temperature=True)
        if "'max_completion_tokens' instead" in said and not self.refuses_max_tokens:
            return replace(self, refuses_max_tokens=True, thinks=True)
        if "cache" in said and self.marks_prefix:
            return replace(self, marks_prefix=False)
        return None


def known_needs(model: str, provider: str, name: str, *, own_server: bool) -> ModelNeeds:
    """The needs of `model`, which `provider` calls `name`."""
    family = name.rpartition("/")[2].lower()
    entry = catalog_entry(model) or catalog_entry(family)
    reasons = bool(entry.get("supports_reasoning"))
    is_gpt_reasoner = _is_gpt_reasoner(family)
    fixed_sampling = is_gpt_reasoner or entry.get("supports_sampling_params") is False
    thinks_only_if_asked = "claude" in family
    # A server may list a model under its maker's prefix, and OpenAI's open weights usually are.
    other_name = model if own_server and model != name and not model.startswith(("ollama", "hosted_vllm")) else None
    if other_name and model.startswith("openai/gpt-oss-"):
        name, other_name = other_name, name
    return ModelNeeds(
        name,
        other_name,
        thinks=fixed_sampling or (reasons and not thinks_only_if_asked) or bool(_THINKER.search(family)),
        refuses_temperature=fixed_sampling,
        refuses_max_tokens=is_gpt_reasoner and provider == "vllm",
        marks_prefix=provider.endswith("anthropic")
        or (provider == "openai-chat" and not own_server and bool(entry.get("supports_prompt_cache_breakpoint"))),
    )


def _is_gpt_reasoner(family: str) -> bool:
    if is_openai_reasoning_model(family):
        return True
    if entry := catalog_entry(family):
        return entry.get("litellm_provider") == "openai" and bool(entry.get("supports_reasoning"))
    return bool(_NEWER_GPT.match(family))


def _shared_prefix(request: Request) -> CacheConfig | None:
    """Everything before the last message: the instructions and the worked examples."""
    if sum(map(count_tokens, texts_of(request)[:-1])) < _SHORTEST_CACHED_PREFIX:
        return None
    earlier = len(request.messages) - 1
    return CacheConfig(prefix_until_index=earlier - 1) if earlier else CacheConfig(prefix="stable")
