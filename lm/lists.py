"""Reading a list of strings as models write it. Only a clear statement of "nothing" gives an empty list."""

import ast
import json
import re
from contextlib import suppress

from wellposed.text import words

_NOTHING = re.compile(r"(?:none|null|n/a|无|没有)[.。]?", re.IGNORECASE)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_ELEMENT = re.compile(r"\s*(?:<([\w-]+)>(.*?)</\1>|<item\s*/>)\s*", re.DOTALL)
_TAG = re.compile(r"</?[A-Za-z][\w-]*\s*(?:/?>|$)|^<")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_COMMA = re.compile(r"[，、]|,(?!\d)")
_LONGEST_NAME = 5  # in words; a longer piece is prose, whose commas separate nothing


def read_list(text: str) -> list[str]:
    """Items in tags, a JSON or Python list, or names between separators. Raises ValueError if cut off or garbled."""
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
    if _TAG.search(text) or not words(text):
        raise ValueError("the list is garbled")
    if "\n" in text:
        return [_BULLET.sub("", line) for line in text.splitlines()]
    pieces = re.split("[;；]", _BULLET.sub("", text))
    names = [name for piece in pieces for name in _COMMA.split(piece)]
    return names if all(len(words(name)) <= _LONGEST_NAME for name in names) else pieces
