"""DSPy's three adapters, with the same prompts, no second call, and stricter reading of replies."""

import copy
import re
from functools import lru_cache
from typing import Any, Literal

import dspy
from dspy.utils.exceptions import AdapterParseError

from wellposed.errors import InputError
from wellposed.lm.internals import field_header_pattern
from wellposed.lm.lists import read_list

AdapterName = Literal["xml", "chat", "json"]
Signature = Any  # a signature class; mypy does not take `type[Any]` for hashable

_EMPTY_LIST = re.compile(r"\[\s*\]")


class XMLAdapter(dspy.XMLAdapter):
    def format_system_message(self, signature: Signature) -> str:
        return _xml_frame(signature, _wording(signature))[0]

    def user_message_output_requirements(self, signature: Signature) -> str:
        return _xml_frame(signature, _wording(signature))[1]

    def parse(self, signature: Signature, completion: str) -> dict[str, Any]:
        as_text, lists = _lists_as_text(signature)
        fields: dict[str, Any] = super().parse(as_text, completion)
        try:
            return fields | {name: read_list(fields[name]) for name in lists if isinstance(fields[name], str)}
        except ValueError as error:
            raise AdapterParseError("XMLAdapter", signature, completion, str(error)) from None


class ChatAdapter(dspy.ChatAdapter):
    def parse(self, signature: Signature, completion: str) -> dict[str, Any]:
        marked = [found[1] for line in completion.splitlines() if (found := field_header_pattern.match(line.strip()))]
        if any(marked.count(name) > 1 for name in signature.output_fields):  # one may be quoted from the question
            raise AdapterParseError("ChatAdapter", signature, completion, "a field is given twice")
        return _unrepaired(super().parse(signature, completion), signature, completion)


class JSONAdapter(dspy.JSONAdapter):
    def parse(self, signature: Signature, completion: str) -> dict[str, Any]:
        return _unrepaired(super().parse(signature, completion), signature, completion)


_NAMES: dict[type, AdapterName] = {dspy.XMLAdapter: "xml", dspy.ChatAdapter: "chat", dspy.JSONAdapter: "json"}
_STRICT = {"xml": XMLAdapter, "chat": ChatAdapter, "json": JSONAdapter}


def name_in_force(pinned: AdapterName | None) -> AdapterName | None:
    """The pinned adapter's name, or else that of the configured one. None for a custom adapter."""
    if pinned is not None and pinned not in _STRICT:
        raise InputError(f"the adapter must be one of {', '.join(_STRICT)}, not {pinned!r}")
    configured = dspy.settings.adapter
    return pinned or ("xml" if configured is None else _NAMES.get(type(configured)))


def adapter_in_force(pinned: AdapterName | None) -> dspy.Adapter:
    configured = dspy.settings.adapter
    if name := name_in_force(pinned):
        adapter: Any = _STRICT[name](use_native_function_calling=True)
        if _NAMES.get(type(configured)) == name:
            vars(adapter).update(vars(configured))  # its callbacks and options
    else:
        adapter = copy.copy(configured)
    adapter.use_json_adapter_fallback = False
    return adapter


def _unrepaired(fields: dict[str, Any], signature: Signature, completion: str) -> dict[str, Any]:
    """DSPy repairs broken JSON, so that a lone "[" reads as an empty list."""
    empty = [name for name, value in fields.items() if value == [] and signature.output_fields[name].is_required()]
    if len(empty) > len(_EMPTY_LIST.findall(completion)):
        raise AdapterParseError("Adapter", signature, completion, "a list is not closed")
    return fields


def _wording(signature: Signature) -> str:
    """The text that an optimizer may edit in place."""
    return repr([signature.__doc__, *(field.json_schema_extra for field in signature.model_fields.values())])


@lru_cache(maxsize=256)
def _xml_frame(signature: Signature, wording: str) -> tuple[str, str]:
    """The fixed parts of a prompt. DSPy rebuilds them from JSON schemas on each call when a field is a list."""
    stock = dspy.XMLAdapter()
    return stock.format_system_message(signature), stock.user_message_output_requirements(signature)


@lru_cache(maxsize=256)
def _lists_as_text(signature: Signature) -> tuple[Signature, list[str]]:
    lists = [name for name, field in signature.output_fields.items() if field.annotation == list[str]]
    for name in lists:
        signature = signature.with_updated_fields(name, type_=str)
    return signature, lists
