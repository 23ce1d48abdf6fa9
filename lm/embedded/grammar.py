"""Grammars (GBNF) that hold a local model to replies which DSPy's adapters can parse."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import dspy
from pydantic import create_model

Schema = dict[str, Any]

CUT_MARK = " […]"  # ends a text that ran into its bound, so that it does not look complete

_MOST_WORDS = 300
_TOKENS_PER_WORD = 1.5
_MOST_ITEMS = 8
_ITEM_TEXT_TOKENS = 60  # a list gets fewer items before their texts get less room than this
_MOST_UNORDERED = 7  # any order costs a rule for each subset, so more choices than this keep the order given
_TAG_TOKENS = 16  # an opening and a closing tag, a short value or the cut mark

# A word is some letters and one other character, so a digit or a Chinese character is one too: about a token each.
# `<` is free, except that `</` and a line that starts with `<` can only be the closing tag.
_COMMON_RULES = r"""
letters ::= [a-zA-Z]{0,30}
word ::= letters [^a-zA-Z<\n] | letters opener [^a-zA-Z/<\n] | letters opener [a-zA-Z] | letters break [^<\n]
opener ::= "<" "<"?
break ::= "\n" "\n"? "\n"?
boolean ::= [Tt] "rue" | [Ff] "alse"
integer ::= "-"? ("0" | [1-9] [0-9]{0,14})
number ::= integer ("." [0-9]{1,15})?
"""


def reply_schema(signature: type[dspy.Signature], choices: Mapping[str, Sequence[str]]) -> Schema:
    """The JSON schema of the output fields. `choices` limits a string, or the items of a list of strings."""
    fields: dict[str, Any] = {
        f"field_{number}": (field.annotation, ...) for number, field in enumerate(signature.output_fields.values())
    }
    schema: Schema = create_model("Reply", **fields).model_json_schema(by_alias=False)
    properties = dict(zip(signature.output_fields, schema["properties"].values(), strict=True))
    for name in choices.keys() & properties.keys():
        allowed = list(dict.fromkeys(choices[name]))
        if properties[name].get("type") == "array":
            properties[name] |= {"items": {"enum": allowed or [""]}, "maxItems": len(allowed)}
        elif allowed:
            properties[name] = {"enum": allowed}
    return schema | {"properties": properties, "required": list(properties), "additionalProperties": False}


def xml_grammar(schema: Schema, own: Mapping[str, str], max_tokens: int) -> str | None:
    """The grammar of XMLAdapter's replies, sized to end within `max_tokens`. None if a field's type has no grammar.

    `own` gives text fields their own rules, of which one has the field's name.
    """
    grammar = _XMLGrammar(schema.get("$defs", {}), own)
    try:
        root = ' "\\n" "\\n"? '.join(grammar.fields(schema, max_tokens, nested=False))
    except NotImplementedError:
        return None
    rules = "\n".join(f"{name} ::= {body}" for body, name in grammar.rules.items())
    return "\n".join([f"root ::= {root}", rules, _COMMON_RULES, *own.values()])


def bounded_schema(schema: Schema, max_tokens: int) -> Schema:
    """The schema with bounds on lists and on the reasoning. JSON cannot mark a cut, so other texts stay unbounded."""
    properties = {name: dict(field) for name, field in schema["properties"].items()}
    for name, field in properties.items():
        if field.get("type") == "array":
            field.setdefault("maxItems", _MOST_ITEMS)
        elif field.get("type") == "string" and name in ("reasoning", "analysis"):
            field["maxLength"] = min(max_tokens, 4 * _MOST_WORDS)
    return schema | {"properties": properties}


class _XMLGrammar:
    """Each method gives the expression for one shape, which is to fit into `tokens`."""

    def __init__(self, definitions: Schema, own: Mapping[str, str]) -> None:
        self._definitions = definitions
        self.rules: dict[str, str] = {}
        self._own = own

    def fields(self, schema: Schema, tokens: int, *, nested: bool) -> list[str]:
        fields = {name: self._resolve(field) for name, field in schema["properties"].items()}
        weights = {name: self._weight(field) for name, field in fields.items()}
        spare = tokens - sum(self._fixed_tokens(field) for field in fields.values())
        elements = []
        for name, field in fields.items():
            share = spare * weights[name] // max(1, sum(weights.values()))
            if field.get("type") == "array" and not nested:
                items = self._list(field, share)
                elements.append(f'{_quote(f"<{name}>")} "\\n" ({items} | "\\n") {_quote(f"</{name}>")}')
            else:
                elements.append(self._scalar(name, field, share))
        return elements

    def _list(self, schema: Schema, tokens: int) -> str:
        item = self._resolve(schema["items"])
        if schema.get("maxItems") == 0:
            return '""'
        if options := _options(item):
            return self._distinct([self._rule(f'{self._scalar("item", {"const": each}, 0)} "\\n"') for each in options])
        parts = len(item.get("properties", [item]))
        fitting = tokens // (_TAG_TOKENS + parts * (_TAG_TOKENS + _ITEM_TEXT_TOKENS))
        count = max(1, min(fitting, schema.get("maxItems", _MOST_ITEMS)))
        room = tokens // count - _TAG_TOKENS
        if "properties" in item:
            fields = ' "\\n" '.join(self.fields(item, room, nested=True))
            element = f'"<item>\\n" {fields} "\\n</item>"'
        else:
            element = self._scalar("item", item, room)
        line = self._rule(f'{element} "\\n"')
        return f"{line}{{0,{count}}}"

    def _distinct(self, items: list[str]) -> str:
        """Any of the items, each at most once."""
        if len(items) > _MOST_UNORDERED:
            return " ".join(f"{item}?" for item in items)
        rules = {frozenset[str](): '""'}  # by the items that are still unused
        for size in range(1, len(items) + 1):
            for unused in combinations(items, size):
                branches = " | ".join(f"{item} {rules[frozenset(unused) - {item}]}" for item in unused)
                rules[frozenset(unused)] = self._rule(f"({branches})?")
        return rules[frozenset(items)]

    def _scalar(self, tag: str, schema: Schema, tokens: int) -> str:
        opening, closing, kind = _quote(f"<{tag}>"), _quote(f"</{tag}>"), schema.get("type")
        if options := _options(schema):
            value = self._rule(" | ".join(_quote(str(option)) for option in options))
        elif kind in ("boolean", "integer", "number"):
            value = kind
        elif kind == "string":
            return f'{opening} "\\n" {self._text(tag, tokens)} break? {closing}'
        else:
            raise NotImplementedError
        return f'{opening} ("\\n" {value} "\\n" | {value}) {closing}'

    def _text(self, tag: str, tokens: int) -> str:
        # A part of either of these may run and give a wrong answer, so they overrun instead of being cut.
        if tag in self._own:
            return tag
        if tag == "program":
            return "word+ letters"
        words = max(2, min(int(tokens / _TOKENS_PER_WORD), _MOST_WORDS))
        return self._rule(f"word{{0,{words - 1}}} letters | word{{{words}}} {_quote(CUT_MARK)}")

    def _weight(self, schema: Schema) -> int:
        """A field's claim on the tokens that tags and short values leave over."""
        if schema.get("type") == "array":
            return 0 if _options(self._resolve(schema["items"])) else 3
        return int(schema.get("type") == "string" and not _options(schema))

    def _fixed_tokens(self, schema: Schema) -> int:
        return _TAG_TOKENS * (1 + len(_options(self._resolve(schema.get("items", {})))))

    def _resolve(self, schema: Schema) -> Schema:
        resolved: Schema = self._definitions[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        if resolved.get("type") == "array" and not isinstance(resolved.get("items"), dict):
            raise NotImplementedError  # a tuple
        return resolved

    def _rule(self, body: str) -> str:
        return self.rules.setdefault(body, f"rule-{len(self.rules)}")


def _options(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
