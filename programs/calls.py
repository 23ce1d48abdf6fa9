"""A predictor's call as plain data, for those who make it without wellposed, and a predictor from such data."""

import copy
import re
from collections.abc import Sequence
from typing import Any, Literal

import dspy
from pydantic import PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo

from wellposed.lm import Predictor
from wellposed.lm.markup import escapes
from wellposed.lm.predictor import mix_in
from wellposed.programs.base import Program, all_predictors, find_modules
from wellposed.programs.schema import SAMPLING_OPTIONS, Call, Escape, FieldType, Message
from wellposed.signatures.checking import with_guide

_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool}
_SLOT = "\ue000{}\ue001"  # private-use characters, so that `{{name}}` in a user's text stays text


def describe_calls(program: dspy.Module) -> dict[str, Call]:
    """The call of each of the program's predictors, by its path."""
    guides = dict(pair for part in find_modules(program, Program).values() for pair in part.guides().items())
    return {path: _describe_call(each, guides.get(each)) for path, each in all_predictors(program).items()}


def _describe_call(original: dspy.Predict, guide: str | None) -> Call:
    predictor: Predictor = mix_in(copy.copy(original))
    predictor.lm = dspy.BaseLM("any")  # the prompt is that for a model with no reasoning of its own
    if guide:
        predictor.signature = with_guide(predictor.signature, guide)
    signature, choices = predictor.sent_signature(), predictor.choices()
    options, messages = {"temperature": 0.0} | predictor.config, None
    if all(map(_is_text, signature.input_fields.values())):
        sent = predictor.messages(**{name: _SLOT.format(name) for name in signature.input_fields})
        messages = [Message(role=message["role"], content=_pieces(message["content"])) for message in sent]
    return Call(
        inputs={name: _type_of(field) for name, field in signature.input_fields.items()},
        outputs={name: _type_of(field, choices.get(name)) for name, field in signature.output_fields.items()},
        settings={name: options[name] for name in SAMPLING_OPTIONS if options.get(name) is not None},
        escapes=[Escape(pattern=pattern, replacement=new) for pattern, new in escapes(signature.fields)],
        messages=messages,
    )


def signature_of(call: Call, names: Sequence[str]) -> Any:
    """A signature with these of the call's fields. It is the original only if that had plain types."""
    fields = {}
    for name, kind in (call.inputs | call.outputs).items():
        one: Any = Literal[kind.labels] if kind.labels else _TYPES.get(kind.type, str)
        annotation = list[one] if kind.list else one
        field = dspy.InputField() if name in call.inputs else dspy.OutputField()
        fields[name] = (annotation | None if kind.optional else annotation, field)
    signature = dspy.make_signature({name: fields[name] for name in names if name in fields})
    if "reasoning" in names and "reasoning" not in fields:  # a chain of thought, which DSPy asks for by another name
        return dspy.ChainOfThought(signature).predict.signature
    return signature


def _is_text(field: FieldInfo) -> bool:
    """Pictures, tools and a chat's history change the shape of a request, not only its text."""
    return field.annotation is not dspy.History and not dspy.Type.extract_custom_type_from_annotation(field.annotation)


def _pieces(content: str) -> list[Any]:
    pieces = re.split(_SLOT.format(r"(\w+)"), content)
    return [{"$input": piece} if at % 2 else piece for at, piece in enumerate(pieces) if piece]


def _type_of(field: FieldInfo, choices: Sequence[str] | None = None) -> FieldType:
    kind = type_of(field.annotation)
    labels, optional = tuple(choices) if choices else kind.labels, kind.optional or not field.is_required()
    return kind.model_copy(update={"labels": labels, "optional": optional})


def type_of(annotation: Any) -> FieldType:
    """What a field of this type holds, by its JSON Schema."""
    try:
        schema = TypeAdapter(str if annotation is dspy.Reasoning else annotation).json_schema()
    except PydanticUserError:  # a class that JSON cannot hold
        return FieldType(type="other")

    def members(node: dict[str, Any]) -> list[dict[str, Any]]:
        """The types other than null that the node allows."""
        options = [each for each in node.get("anyOf", [node]) if each.get("type") != "null"]
        return [schema["$defs"][each["$ref"].rpartition("/")[2]] if "$ref" in each else each for each in options]

    is_list = [each.get("type") for each in members(schema)] == ["array"]
    items = members(members(schema)[0].get("items", {}) if is_list else schema)
    types = {item.get("type", "other") for item in items}
    values = [] if types == {"boolean"} else [_values(item) for item in items]
    labels = tuple(value for each in values for value in each if value is not None) if all(values) else ()
    return FieldType(
        type=types.pop() if len(types) == 1 and types <= _TYPES.keys() else "other",
        list=is_list,
        optional={"type": "null"} in schema.get("anyOf", ()) or None in schema.get("enum", ()),
        labels=labels or None,
    )


def _values(schema: dict[str, Any]) -> list[Any]:
    """Every value that a schema allows, or none if they are too many to list."""
    if "const" in schema:
        return [schema["const"]]
    return [True, False] if schema.get("type") == "boolean" else list(schema.get("enum", ()))
