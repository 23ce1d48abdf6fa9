"""DSPy's three adapters, with the same prompts, no second call, and a reading that takes only a clear answer."""

import copy
import re
from functools import lru_cache, partial
from typing import Any, Literal

import dspy
from dspy.utils.exceptions import AdapterParseError

from wellposed.errors import InputError
from wellposed.lm.confidence import CONFIDENCE, asks_confidence, read_confidence, without_confidence
from wellposed.lm.enums import reading_enum_names
from wellposed.lm.markup import ENTITY, as_text, map_text, unescaped
from wellposed.lm.replies import chat_sections, json_object, read_list, without_thinking, xml_fields

AdapterName = Literal["xml", "chat", "json"]
Signature = Any  # a signature class; mypy does not take `type[Any]` for hashable

_EMPTY_LIST = re.compile(r"\[\s*\]")


class _Guarded(dspy.Adapter):
    """What all adapters share: inputs stay text, and a draft is never the answer. An instance serves one call."""

    _entities_are_text = False  # the inputs had some, so those in the reply may be copies

    def format(self, signature: Signature, demos: list[Any], inputs: dict[str, Any]) -> Any:
        self._entities_are_text = bool(ENTITY.search(str(inputs)))
        return super().format(signature, demos, inputs)

    def format_user_message_content(self, signature: Signature, inputs: Any, *args: Any, **options: Any) -> Any:
        escape = partial(as_text, fields=signature.fields)
        texts = {name: map_text(escape, inputs[name]) for name in signature.input_fields if name in inputs}
        return super().format_user_message_content(signature, texts, *args, **options)

    def format_demos(self, signature: Signature, demos: list[Any]) -> Any:
        return super().format_demos(without_confidence(signature), demos)

    def parse(self, signature: Signature, completion: str) -> dict[str, Any]:
        try:
            answer = without_thinking(completion, signature.output_fields)
            signature = reading_enum_names(signature)
            if not asks_confidence(signature):
                return self._read(signature, answer)
            fields = self._read(_with_texts(signature, CONFIDENCE), answer)  # so that "high" does not spoil the answer
            return fields | {CONFIDENCE: read_confidence(fields[CONFIDENCE])}
        except (ValueError, RecursionError) as error:
            raise AdapterParseError(type(self).__name__, signature, completion, str(error)) from None

    def _read(self, signature: Signature, answer: str) -> dict[str, Any]:
        return super().parse(signature, answer)  # type: ignore[no-any-return]

    def _plain(self, value: Any) -> Any:
        return map_text(partial(unescaped, entities=not self._entities_are_text), value)


class XMLAdapter(_Guarded, dspy.XMLAdapter):
    def _read(self, signature: Signature, answer: str) -> dict[str, Any]:
        outputs = signature.output_fields
        lists = [name for name, field in outputs.items() if field.annotation == list[str]]
        texts = [name for name, field in outputs.items() if field.annotation is str]
        if found := xml_fields(answer, outputs, signature.input_fields):
            # A text is decoded only after DSPy has parsed it, or its escaped tags would turn into structure.
            contents = {name: raw if name in texts + lists else self._plain(raw) for name, raw in found.items()}
            answer = "\n".join(f"<{n} />" if raw is None else f"<{n}>{raw}</{n}>" for n, raw in contents.items())
        fields = super()._read(_with_texts(signature, *lists), answer)
        fields |= {name: self._plain(fields[name]) for name in texts}
        return fields | {name: read_list(unescaped(fields[name])) for name in lists if isinstance(fields[name], str)}


class ChatAdapter(_Guarded, dspy.ChatAdapter):
    def _read(self, signature: Signature, answer: str) -> dict[str, Any]:
        fields = super()._read(signature, chat_sections(answer, signature.output_fields))
        return _unrepaired(self._plain(fields), signature, answer)


class JSONAdapter(_Guarded, dspy.JSONAdapter):
    def _read(self, signature: Signature, answer: str) -> dict[str, Any]:
        answer = json_object(answer, signature.output_fields)
        return _unrepaired(self._plain(super()._read(signature, answer)), signature, answer)


_NAMES: dict[type, AdapterName] = {dspy.XMLAdapter: "xml", dspy.ChatAdapter: "chat", dspy.JSONAdapter: "json"}
_STRICT = {"xml": XMLAdapter, "chat": ChatAdapter, "json": JSONAdapter}


def name_in_force(pinned: AdapterName | None) -> AdapterName | None:
    """The pinned adapter's name, or else that of the configured one. None for a custom adapter."""
    if pinned is not None and pinned not in _STRICT:
        raise InputError(f"the adapter must be one of {', '.join(_STRICT)}, not {pinned!r}")
    configured = dspy.settings.adapter
    return pinned or ("xml" if configured is None else _NAMES.get(type(configured)))


def adapter_in_force(pinned: AdapterName | None) -> dspy.Adapter:
    """A copy of the configured adapter, with its callbacks and options, unless one of another kind is pinned."""
    name, adapter = name_in_force(pinned), copy.copy(dspy.settings.adapter)
    if name and _NAMES.get(type(adapter)) != name:
        adapter = _STRICT[name](use_native_function_calling=True)
    adapter.__class__ = _STRICT[name] if name else _guarded(adapter.__class__)
    adapter.use_json_adapter_fallback = False
    return adapter


@lru_cache(maxsize=16)
def _guarded(custom: Any) -> type:
    """A user's own adapter, with what all adapters share."""
    return custom if issubclass(custom, _Guarded) else type(custom.__name__, (_Guarded, custom), {})


def _unrepaired(fields: dict[str, Any], signature: Signature, completion: str) -> dict[str, Any]:
    """DSPy repairs broken JSON, so that a lone "[" reads as an empty list."""
    empty = [name for name, value in fields.items() if value == [] and signature.output_fields[name].is_required()]
    if len(empty) > len(_EMPTY_LIST.findall(completion)):
        raise ValueError("a list is not closed")
    return fields


@lru_cache(maxsize=256)
def _with_texts(signature: Signature, *names: str) -> Signature:
    """The signature to parse by where we read these fields ourselves."""
    for name in names:
        signature = signature.with_updated_fields(name, type_=str)
    return signature
