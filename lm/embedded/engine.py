"""The embedded model: a GGUF on this machine, as a DSPy engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import dspy
from dspy import lm15

from wellposed.lm.embedded.grammar import bounded_schema, reply_schema, xml_grammar
from wellposed.lm.embedded.machine import threads
from wellposed.lm.embedded.server import CHAT, server_for
from wellposed.lm.embedded.weights import Weights, find_weights
from wellposed.lm.internals import prompt_to_openai_messages
from wellposed.lm.jobs import awaited

DEFAULT_MAX_TOKENS = 1500

_BYTES_PER_SECOND = 2 * 10**10  # of weights, that one thread multiplies by a token
_REMINDER = "\n\nOutput format (replace placeholders):"
_NO_HEADER = "/system_override"  # or SmolLM3's template opens with today's date, and no prefix outlasts the day
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty")


def embedded_lm(model: str | None, timeout: float, max_tokens: int | None) -> dspy.LM:
    """The model that `connect` was given. Its weights are downloaded, if need be, and loaded by the first call."""
    weights = find_weights((model or "").partition("/")[2])
    return dspy.LM(
        f"embedded/{weights.name}",
        engine=EmbeddedEngine(weights, timeout, named=bool(model)),
        async_engine=AsyncEmbeddedEngine(weights, timeout),
        max_tokens=max_tokens or DEFAULT_MAX_TOKENS,
        num_retries=0,  # nothing here fails for a moment only
    )


@dataclass(frozen=True)
class EmbeddedEngine:
    """Plain data, so it can be copied and pickled. All engines of the same weights share one llama.cpp."""

    weights: Weights
    timeout: float | None = None
    named: bool = True  # whether the user asked for this model, or got it by naming none

    supports_response_schema: ClassVar[bool] = True
    supported_params: ClassVar[frozenset[str]] = frozenset({*_SAMPLING, "max_tokens", "stop", "response_format"})

    @property
    def tokens_per_second(self) -> float:
        """A rough guess at the CPU's pace, reading and writing together. docs/measurements.md has the measurement."""
        return _BYTES_PER_SECOND * threads() / self.weights.size

    def reply_options(
        self,
        signature: type[dspy.Signature],
        choices: Mapping[str, Sequence[str]],
        grammars: Mapping[str, str],
        adapter_name: Literal["xml", "chat", "json"],
    ) -> dict[str, Any]:
        """Call options that hold the reply to the signature's output fields. ChatAdapter's replies stay free."""
        if adapter_name not in ("xml", "json"):
            return {}
        return {f"{adapter_name}_reply": reply_schema(signature, choices), "field_grammars": dict(grammars)}

    def complete(self, request: lm15.Request) -> lm15.Response:
        config, messages = request.config, prompt_to_openai_messages(request)
        if request.tools or not all(isinstance(message["content"], str) for message in messages):
            raise lm15.UnsupportedFeatureError("the embedded model reads text only, and makes no native tool calls")
        max_tokens = config.max_tokens or DEFAULT_MAX_TOKENS
        constraint = _constraint(config, max_tokens)
        if "grammar" in constraint:
            # The grammar keeps the format. A reminder would be read anew for each call, and small models copy it.
            messages[-1]["content"] = messages[-1]["content"].rpartition(_REMINDER)[0] or messages[-1]["content"]
        if "smollm3" in self.weights.name.casefold() and messages[0]["role"] == "system":
            messages[0]["content"] += _NO_HEADER
        body = {
            "messages": messages,
            "max_tokens": max_tokens,
            "stop": config.stop,
            "chat_template_kwargs": {"enable_thinking": False},
            **{name: value for name in _SAMPLING if (value := getattr(config, name)) is not None},
            **constraint,
        }
        return lm15.response_from_openai_chat(server_for(self.weights.path).submit(CHAT, body, self.timeout).wait())

    def dump_state(self) -> dict[str, Any]:
        """What DSPy's `save` keeps of a program that holds this model."""
        origin = self.weights.origin
        return {"name": self.weights.name if callable(origin) else str(origin), "timeout": self.timeout}

    @classmethod
    def load_state(cls, state: dict[str, Any]) -> Self:
        return cls(find_weights(state["name"]), state["timeout"])


class AsyncEmbeddedEngine(EmbeddedEngine):
    """The same queue, awaited. A cancelled call frees the CPU."""

    async def complete(self, request: lm15.Request) -> lm15.Response:
        return await awaited(lambda: EmbeddedEngine.complete(self, request))


def _constraint(config: lm15.Config, max_tokens: int) -> dict[str, Any]:
    """What llama.cpp is told of the reply's form: our own options come before DSPy's `response_format`."""
    options: Mapping[str, Any] = config.extensions or {}
    if schema := options.get("xml_reply"):
        grammar = xml_grammar(schema, options["field_grammars"], max_tokens)
        return {"grammar": grammar} if grammar else {}
    if schema := options.get("json_reply"):
        schema = bounded_schema(schema, max_tokens)
    elif config.response_format:
        schema = config.response_format.get("schema", {"type": "object"})
    else:
        return {}
    return {"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}}
