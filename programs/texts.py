"""How an exported program writes its texts: each once, in short lines, so that a change reads well in a diff.

`fold` turns plain JSON into that form, and `unfold` turns it back.
"""

import json
import re
import textwrap
from collections.abc import Collection
from functools import reduce
from operator import getitem
from typing import Any

from pydantic import Field, ValidationError

from wellposed.errors import InputError
from wellposed.values import Value

Path = tuple[str | int, ...]

_WIDTH = 88
_INDENT = 8  # DSPy indents the instructions in a system message
_SHORTEST_QUOTED, _SHORTEST_REPEATED = 8, 40  # in characters; a reference to less would be longer than the text
_PROMPT_KEYS = {"instructions", "closing", "description", "definition", "text", "question", "correction", "note"}
# A line also ends with a sentence, so that an edit does not reflow the rest of its paragraph.
_LINE_END = re.compile(r"(?<=\n)(?!\n)|(?<=[a-z)][.?!] )|(?<=[。？！])(?!\n)")
_MARKER = re.compile(r'\{\n *"\$(?:text|input)":.*?\n *\}', re.DOTALL)


class Lines(Value):
    """A long text. Join the lines with nothing between them: each holds its own line break, if it has one."""

    lines: list[str] = Field(alias="$lines")


class Reference(Value):
    """The text that these keys lead to from the top of the file, with `indent` spaces after each line break."""

    path: list[str | int] = Field(alias="$text")
    indent: int = Field(default=0, ge=0, le=_WIDTH)


def fold(content: dict[str, Any], labels: Collection[object]) -> str:
    """The file's text. `labels` are never replaced by a reference, since each use of one can change alone."""
    places: dict[str, Path] = {}  # where each text of a prompt first stands

    def write(value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {key: write(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list) and path[-4:-2] == ("call", "messages"):
            return [
                part for piece in value for part in (_quoting(piece, places) if isinstance(piece, str) else [piece])
            ]
        if isinstance(value, list):
            return [write(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, str) or value in labels:
            return value
        if (path[-1] in _PROMPT_KEYS or "demos" in path) and {"provenance", "nearest"}.isdisjoint(path):
            if len(value) >= _SHORTEST_REPEATED and value in places:
                return {"$text": places[value]}
            if len(value) >= _SHORTEST_QUOTED:
                places.setdefault(value, path)
        return value if len(value) <= _WIDTH else {"$lines": _lines(value)}

    text = json.dumps(write(content, ()), ensure_ascii=False, indent=2)
    return _MARKER.sub(_on_one_line, text) + "\n"


def unfold(value: Any, top: Any) -> Any:
    """`value`, a part of the file's content `top`, with each text as a plain string."""
    if isinstance(value, list):
        return [unfold(item, top) for item in value]
    if not isinstance(value, dict):
        return value
    if "$lines" not in value and "$text" not in value:
        return {key: unfold(item, top) for key, item in value.items()}
    try:
        reference = Reference.model_validate(value) if "$text" in value else None
        found: Any = reduce(getitem, reference.path, top) if reference else value
        text = found if isinstance(found, str) else "".join(Lines.model_validate(found).lines)
    except (LookupError, TypeError, ValidationError):
        raise InputError(f"{json.dumps(value, ensure_ascii=False):.200} is not a text, and leads to none") from None
    return _indented(text, reference.indent) if reference else text


def _quoting(message: str, places: dict[str, Path]) -> list[Any]:
    """A message's lines, with a reference in place of each text that stands elsewhere."""
    references: dict[str, dict[str, Any]] = {}
    for text, path in places.items():
        if (indented := _indented(text, _INDENT)) != text and indented in message:
            references[indented] = {"$text": path, "indent": _INDENT}
        elif text in message:
            references[text] = {"$text": path}
    longest_first = "|".join(map(re.escape, sorted(references, key=len, reverse=True)))
    pieces = re.split(rf"(?<!\S)({longest_first})$", message, flags=re.MULTILINE) if references else [message]
    return [part for at, piece in enumerate(pieces) for part in ([references[piece]] if at % 2 else _lines(piece))]


def _on_one_line(marker: re.Match[str]) -> str:
    line = json.dumps(json.loads(marker[0]), ensure_ascii=False)
    return line if len(line) <= _WIDTH + 16 else marker[0]


def _lines(text: str) -> list[str]:
    keep_all = {"drop_whitespace": False, "replace_whitespace": False, "expand_tabs": False, "break_on_hyphens": False}
    parts = _LINE_END.split(text) if len(text) > _WIDTH else [text]
    return [line for part in parts for line in textwrap.wrap(part, _WIDTH, **keep_all)]  # type: ignore[arg-type]


def _indented(text: str, spaces: int) -> str:
    return text.replace("\n", "\n" + " " * spaces)
