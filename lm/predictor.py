"""The base of every model call."""

import copy
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import dspy
from dspy.utils.exceptions import DSPyError

from wellposed.errors import InputError, ModelError, ReplyError
from wellposed.lm import nearest
from wellposed.lm.adapters import AdapterName, adapter_in_force, name_in_force
from wellposed.lm.exchange import Exchange
from wellposed.lm.failures import RejectedReply, excerpt, translate
from wellposed.lm.identity import current_lm
from wellposed.lm.internals import prompt_to_openai_messages
from wellposed.lm.jobs import awaited

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Predictor(dspy.Predict):
    """A `dspy.Predict` that makes exactly one call, and never mistakes a failure for an answer.

    It raises ReplyError for an empty, truncated or unparsable reply, ModelError for any other failed call,
    ModelAccessError when no call can succeed, and BudgetExceeded instead of passing a cap.
    """

    adapter: AdapterName | None = None  # None follows dspy.settings.adapter

    def prompt_signature(self) -> type[dspy.Signature]:
        """The signature that the prompt is rendered from. Return the same class while nothing changes: it is faster."""
        return self.signature  # type: ignore[no-any-return]

    def sent_demos(self, demos: Any) -> Any:
        """The worked examples as the prompt shows them."""
        return demos

    def choices(self) -> dict[str, list[str]]:
        """The values that output fields may take, for a model whose decoding can be constrained."""
        return {}

    def grammars(self, signature: type[dspy.Signature], inputs: Mapping[str, Any]) -> dict[str, str]:
        """Likewise, GBNF rules for text fields, by name. One of a field's rules has the field's name."""
        return {}

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        """Normalise the parsed outputs, or raise ReplyError. Only an accepted reply is cached."""
        return outputs

    def adapter_name(self) -> AdapterName:
        """The adapter in force."""
        if name := name_in_force(self.adapter):
            return name
        custom = type(dspy.settings.adapter).__name__
        raise InputError(f"{custom} is a custom adapter: only DSPy's XML, chat and JSON adapters can be recorded")

    def sent_signature(self, inputs: dict[str, Any] | None = None) -> Any:
        """The prompt's signature with the fields that the model sees. `inputs` gains the nearest examples, if any."""
        inputs = {nearest.FIELD: ""} if inputs is None else inputs
        given = dspy.ensure_signature(inputs.pop("signature", None))
        signature = self._with_nearest(given or self.prompt_signature(), inputs)
        if any(field.annotation is dspy.Reasoning for field in signature.output_fields.values()):
            lm = self.lm or dspy.settings.lm or dspy.BaseLM("any")  # DSPy words this field to suit the model
            return adapter_in_force(self.adapter)._call_preprocess(lm, dict(self.config), signature, inputs)
        return signature

    def messages(self, **inputs: Any) -> list[dict[str, Any]]:
        """The OpenAI chat messages that a call with these inputs sends. No model is needed."""
        signature = self.sent_signature(inputs)
        defaults = {name: field.default for name, field in signature.input_fields.items() if not field.is_required()}
        prompt = adapter_in_force(self.adapter).format(signature, self.sent_demos(self.demos), defaults | inputs)
        return list(prompt_to_openai_messages(prompt))

    def forward(self, **inputs: Any) -> dspy.Prediction:
        adapter, exchange, options, signature, demos = self._forward_preprocess(inputs)
        try:
            with self._stream_context():
                completions = adapter(exchange, lm_kwargs=options, signature=signature, demos=demos, inputs=inputs)
            accepted = [self.accept(outputs) for outputs in completions]
        except (DSPyError, ReplyError) as error:
            failure = self._failure(error, exchange)
        else:
            exchange.keep()
            if self.nearest:  # out of the trace, or BootstrapFewShot would copy them into its demos
                del inputs[nearest.FIELD]
            return self._forward_postprocess(accepted, signature, inputs)
        raise failure  # outside the handler, so that an error that quotes the key is not chained

    async def aforward(self, **inputs: Any) -> dspy.Prediction:
        return await awaited(lambda: Predictor.forward(self, **inputs))

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        """DSPy's state plus the adapter in force, and without the model, whose address and headers may be private."""
        detached = copy.copy(self)
        detached.lm = None
        state: dict[str, Any] = dspy.Predict.dump_state(detached, json_mode)
        rows = {"nearest": self.nearest.model_dump(mode="json")} if self.nearest else {}
        return state | rows | {"adapter": name_in_force(self.adapter)}

    def load_state(self, state: dict[str, Any], *, allow_unsafe_lm_state: bool = False) -> "Predictor":
        """Load a saved state and keep the caller's model."""
        lm: dspy.BaseLM | None = vars(self)["lm"]
        super().load_state({"nearest": None} | state | {"lm": None}, allow_unsafe_lm_state=allow_unsafe_lm_state)
        self.lm = lm
        return self

    def _forward_preprocess(self, inputs: dict[str, Any]) -> tuple[Any, ...]:
        """Take DSPy's own keywords (lm, config, demos, signature) out of `inputs`, and lay out the adapter's call."""
        if any(isinstance(value, str) and _LONE_SURROGATE.search(value) for value in inputs.values()):
            raise ModelError("the text is not valid Unicode, so no model can receive it")
        inputs["lm"] = current_lm(inputs.get("lm") or self.lm)
        inputs["signature"] = self._with_nearest(inputs.get("signature") or self.prompt_signature(), inputs)
        with dspy.context(adapter=adapter_in_force(self.adapter)):
            adapter, lm, options, signature, demos = super()._forward_preprocess(inputs)
        if (constrain := getattr(lm.engine, "reply_options", None)) and (name := name_in_force(self.adapter)):
            options |= constrain(signature, self.choices(), self.grammars(signature, inputs), name)
        return adapter, Exchange(lm), options, signature, self.sent_demos(demos)

    def _with_nearest(self, signature: Any, inputs: dict[str, Any]) -> Any:
        """Add the nearest examples to `inputs`, and their field to the signature."""
        if not self.nearest:
            return signature
        if nearest.FIELD not in inputs:
            inputs[nearest.FIELD] = self.nearest.text_for(inputs)
        return nearest.with_field(signature, signature.instructions)

    def _failure(self, error: Exception, exchange: Exchange) -> Exception:
        failure = error if isinstance(error, ReplyError) else translate(error, exchange.lm)
        if not isinstance(failure, ReplyError):
            return failure
        exchange.discard()
        return RejectedReply(excerpt(str(failure), exchange.lm), self.signature, exchange.reply)


def mix_in(predictor: Any, base: Any = Predictor) -> Any:
    """Let a user's predictor keep its own methods, and reach `base` where it would reach `dspy.Predict`."""
    predictor.__class__ = _mixed(predictor.__class__, base)
    return predictor


@cache
def _mixed(kind: Any, base: Any) -> Any:
    if issubclass(kind, base):
        return kind
    return base if issubclass(base, kind) else type(kind)(kind.__name__, (kind, base), {})


def _set_nearest(predictor: Any, rows: Any) -> None:
    vars(predictor)["nearest"] = rows and nearest.Nearest.model_validate(rows)
    if rows:
        mix_in(predictor).nearest.index  # noqa: B018  (built now, and not by every thread at its first call)


# DSPy's `load` sets each saved key as an attribute. With this property, a plain `dspy.Predict` that is given nearest
# examples becomes a `Predictor` and shows them. Without it, it would hold the rows and silently send a poorer prompt.
dspy.Predict.nearest = property(lambda predictor: vars(predictor).get("nearest"), _set_nearest)
