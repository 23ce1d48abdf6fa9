"""Finding the one answer in what a model wrote. Each function raises ValueError where there could be two, or none."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from wellposed.lm.internals import field_header_pattern
from wellposed.text import words

_THINKING_TAGS = ("think", "thinking", "seed:think")
_NOTE_TAGS = ("thought", "thoughts", "reasoning", "analysis", "scratchpad", "draft")  # fields may have these names too
_THINKING_MARKS = {  # what opens a thought, in lower case, and what closes it
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
}
_TAG = re.compile(r"<!--|<(/?)([A-Za-z_][\w.:-]*)(?:\s[^<>]*?)?(/?)>")
_JSON_TOKEN = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?|[{}]', re.DOTALL)

_NOTHING = re.compile(r"(?:none|null|n/a|无|没有)[.。]?", re.IGNORECASE)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_ELEMENT = re.compile(r"\s*(?:<([\w-]+)>(.*?)</\1>|<item\s*/>)\s*", re.DOTALL)
_STRAY_TAG = re.compile(r"</?[A-Za-z][\w-]*\s*(?:/?>|$)|^<")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_COMMA = re.compile(r"[，、]|,(?!\d)")
_LONGEST_NAME = 5  # in words; a longer piece is prose, whose commas separate nothing


def without_thinking(reply: str, outputs: Collection[str]) -> str:
    """The reply less its drafts. A close with no opening ends a thought that the chat template began."""
    leading = _TAG.match(reply.lstrip())
    if leading and leading[2] in _NOTE_TAGS and leading[2] not in outputs:
        reply = reply[_after(f"</{leading[2]}>", reply, 0) :]
    closers = _THINKING_MARKS | {f"<{tag}>": f"</{tag}>" for tag in _THINKING_TAGS if tag not in outputs}
    marks = "|".join(map(re.escape, [*closers, *closers.values()]))
    first, *rest = re.split(f"({marks})", reply, flags=re.IGNORECASE | re.ASCII)
    kept, thinking = [first], False
    for mark, text in zip(rest[::2], rest[1::2], strict=True):
        if not (opens := mark.lower() in closers):
            kept = [*kept, text] if thinking and any(map(str.strip, kept)) else [text]
        thinking = opens
    if thinking:
        raise ValueError("the model's thinking never ends")
    return "".join(kept)


def xml_fields(reply: str, outputs: Collection[str], inputs: Collection[str]) -> dict[str, str | None] | None:
    """Each output's raw content, less a root tag, echoed inputs and extra tags. None if the tags do not pair up."""
    found: dict[str, str | None] = {}
    position = 0
    while tag := _TAG.search(reply, position):
        closes, name, is_empty = tag.groups()
        position = tag.end()
        if name is None:
            position = _after("-->", reply, position)
        elif name in outputs and not closes:
            end = None if is_empty else re.compile(rf"</{name}\s*>").search(reply, position)
            content = end and reply[position : end.start()]
            if not is_empty and (content is None or f"<{name}>" in content):
                return None
            if (found.setdefault(name, content) or "").split() != (content or "").split():
                raise ValueError(f"{name} is given twice")
            position = end.end() if end else position
        elif name in outputs or name == "item":
            return None
        elif (name in inputs or name in _NOTE_TAGS) and not (closes or is_empty):
            position = _after(f"</{name}>", reply, position)
        elif get_close_matches(name.lower(), outputs, cutoff=0.85):  # a misspelt field must not take its default
            return None
    return None if re.search(r"<[\w/]*\s*\Z", reply[position:]) else found


def chat_sections(reply: str, outputs: Collection[str]) -> str:
    """The reply with each field's marker at the start of a line, which is where DSPy looks."""
    markers = list(field_header_pattern.finditer(reply))
    starts = {found.end(1) for found in re.finditer(rf"(?m)^([ \t]*){field_header_pattern.pattern}", reply)}
    real = {found.start() for found in markers if found.start() in starts or found[1] == "completed"}
    for name in outputs:
        places = [found.start() for found in markers if found[1] == name]
        first = next((place for place in places if place in starts), 0)  # an earlier one is only a mention
        if len(given := [place for place in places if place >= first]) > 1:
            raise ValueError(f"{name} is given twice")
        real.update(given)
    return re.sub(field_header_pattern, lambda found: f"\n{found[0]}" if found.start() in real else found[0], reply)


def json_object(reply: str, outputs: Collection[str]) -> str:
    """The one object that holds the outputs, less prose, echoed inputs and a root key."""
    key = re.compile(rf"""\b(?:{"|".join(outputs)})["']?\s*:""")
    candidates = {"".join(text.split()): text for text in _objects(reply) if key.search(text)}
    if len(candidates) > 1:
        raise ValueError("the reply holds several answers")
    text = next(iter(candidates.values()), reply)
    try:
        content = json.loads(text, object_pairs_hook=_without_repeats, strict=False)
    except json.JSONDecodeError:
        return text  # DSPy mends single quotes and trailing commas
    is_wrapped = isinstance(content, dict) and len(content) == 1 and content.keys().isdisjoint(outputs)
    root = next(iter(content.values())) if is_wrapped else None
    return json.dumps(root, ensure_ascii=False) if isinstance(root, dict) else text


def _after(closing: str, text: str, start: int) -> int:
    if (end := text.find(closing, start)) < 0:
        raise ValueError(f"{closing} is missing")
    return end + len(closing)


def _objects(text: str) -> Iterator[str]:
    """Each outermost pair of braces, with what is between them."""
    start = text.find("{")
    while start >= 0:
        depth = 0
        for token in _JSON_TOKEN.finditer(text, start):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if not depth:
                break
        else:
            raise ValueError("an object is not closed")
        yield text[start : token.end()]
        start = text.find("{", token.end())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if any(content[name] != value for name, value in pairs):
        raise ValueError("a field is given twice")
    return content


def read_list(text: str) -> list[str]:
    """Items in tags, a JSON or Python list, or names between separators. Only a clear "nothing" is empty."""
    text = text.strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1].strip()
    if not text:
        return []
    read = {"<": _elements, "[": _bracketed}.get(text[0], _separated)
    items = [item.strip() for item in read(text) if item.strip()]
    return [] if len(items) == 1 and _NOTHING.fullmatch(items[0]) else items


def _elements(text: str) -> list[str]:
    elements = _ELEMENT.findall(text)
    if _ELEMENT.sub("", text) or any("<item>" in item for _, item in elements):
        raise ValueError("an item is not closed")
    if any(tag not in ("", "item") and not item.strip() for tag, item in elements):
        raise ValueError("an unknown, empty tag stands for an item")
    return [item for _, item in elements]


def _bracketed(text: str) -> list[str]:
    if not text.endswith("]"):
        raise ValueError("the list is not closed")
    for load in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(items := load(text), list) and all(isinstance(item, str) for item in items):
                return items
    if re.search(r"""[\[\]{}"]""", text[1:-1]):
        raise ValueError("the list holds something other than strings")
    return _separated(text[1:-1].strip())


def _separated(text: str) -> list[str]:
    if _STRAY_TAG.search(text) or not words(text):
        raise ValueError("the list is garbled")
    if "\n" in text:
        return [_BULLET.sub("", line) for line in text.splitlines()]
    pieces = re.split("[;；]", _BULLET.sub("", text))
    names = [name for piece in pieces for name in _COMMA.split(piece)]
    return names if all(len(words(name)) <= _LONGEST_NAME for name in names) else pieces
