"""Keeping a user's text from being read as the prompt's own markup, and reading back what a model escaped."""

import html
import re
from collections.abc import Callable, Collection
from typing import Any

_THINKING = ("think", "thinking")
_MARKER = r"\[(?=\[\s*##\s*\w+\s*##\s*\]\])"
_CHAT_TOKEN = r"(?i)<(?=[|｜][\w▁]{3,}[|｜]>|/?(?:start|end)_of_turn>)"
_CDATA = re.compile(r"<!\[CDATA\[((?s:(?!<!\[CDATA\[).)*?)\]\]>")  # one that is never closed is text
ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|#\d{1,7}|#x[\da-fA-F]{1,6});")


def escapes(fields: Collection[str]) -> list[tuple[str, str]]:
    """Patterns, and what replaces them: only these fields' tags, field markers and chat tokens."""
    names = "|".join([*fields, *_THINKING])
    tag = rf"/?(?:{names})(?:\s*/?>|\s+[\w:-]+\s*=\s*[\"'])"
    return [(rf"(?i)<(?={tag})", "&lt;"), (_CHAT_TOKEN, "&lt;"), (_MARKER, "&#91;")]


def as_text(text: str, fields: Collection[str]) -> str:
    """Escape what could pass for the prompt's own markup, so that `x < 5` and `<b>` go out as they are."""
    for pattern, replacement in escapes(fields):
        text = re.sub(pattern, replacement, text)
    return text


def unescaped(text: str, *, entities: bool = True) -> str:
    """Text without CDATA's wrapping and, outside it, without XML's entities."""
    if not entities:
        return _CDATA.sub(r"\1", text)
    return re.sub(f"{_CDATA.pattern}|({ENTITY.pattern})", lambda found: found[1] or html.unescape(found[2] or ""), text)


def map_text(change: Callable[[str], str], value: Any) -> Any:
    """`value` with `change` applied to each plain string in it."""
    if type(value) is str:
        return change(value)
    if type(value) in (list, tuple):
        return type(value)(map_text(change, item) for item in value)
    return {key: map_text(change, item) for key, item in value.items()} if type(value) is dict else value
