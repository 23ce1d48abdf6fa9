"""A bank's questions: finding the fields that hold them, reading one from a record, and putting a new one in."""

import re
from collections.abc import Sequence
from typing import Any

from wellposed.data.layouts import chats, choices
from wellposed.data.layouts.fields import Field, Fields
from wellposed.data.readers.cells import as_json, as_text
from wellposed.data.readers.columns import NAMES, fold, listed, no_question_column
from wellposed.data.readers.contents import Cells, Changes
from wellposed.errors import InputError
from wellposed.text import words

_OPTION_COLUMN = re.compile(r"(?:option|choice|opt|answer|选项|選項)?([a-j])|(?:option|choice|opt|选项|選項)(\d)")


class Questions:
    """`parts` are the fields that are joined to make a question, and `main` is the one that asks it.

    `options` is one field that lists them, or a field for each. They end the question, unless the user has named its
    `column`.
    """

    def __init__(self, fields: Fields, column: str | None) -> None:
        self.parts, self.main = _parts(fields, column)
        self.options = _options(fields, self.main)
        self.shown_options = self.options if column is None else []

    def read(self, cells: Cells) -> str:
        return "\n".join(filter(None, self._around(cells)))

    def options_of(self, cells: Cells) -> list[str]:
        return choices.options_in([option.of(cells) for option in self.options]) if self.options else []

    def changes(self, cells: Cells, question: str, editable: Sequence[Field]) -> Changes:
        """Put a new question in, also where an `editable` field repeats the old one.

        Parts that it leaves as they were stay in their own fields. Others are emptied.
        """
        before, old, after, options = self._around(cells)
        if options and not question.endswith(options) and choices.options_within(question):
            raise InputError("the new question changes the options, which have their own column; edit them there")
        text = question.removesuffix(options).strip()
        if in_place := text.startswith(before) and text.endswith(after):
            text = text.removeprefix(before).removesuffix(after).strip()
        changes = {self.main.address: chats.with_said(self.main.of(cells), "asks", text)}
        for part in [] if in_place else self.parts:
            if part != self.main and self._text(part, cells):
                if not isinstance(part.of(cells), str):
                    raise InputError(f"the new question changes {part.name!r}, which is a list or a table")
                changes[part.address] = ""
        for other in editable:
            said = chats.said(cell := other.of(cells), "asks") or cell
            if old and isinstance(said, str) and old in said and not other.is_in(self.parts):
                if not in_place:
                    raise InputError(f"{other.name!r} repeats a part of the question, and would no longer fit")
                changes[other.address] = chats.with_said(cell, "asks", said.replace(old, text))
        return changes

    def _around(self, cells: Cells) -> tuple[str, str, str, str]:
        """What stands before the main part, that part, what follows it, and the options. Nothing is said twice."""
        texts, at = [self._text(part, cells) for part in self.parts], self.parts.index(self.main)
        main = texts[at]
        before, after = ("\n".join(text for text in side if text not in main) for side in (texts[:at], texts[at + 1 :]))
        options = self.options_of(cells) if self.shown_options and (main or after) else []
        is_new = options and len(choices.options_within(main)) != len(options)
        return before, main, after, choices.shown(options) if is_new else ""

    def _text(self, part: Field, cells: Cells) -> str:
        cell = part.of(cells)
        if part == self.main and part.chat and chats.is_chat(cell):
            cell = chats.said(cell, "asks")
        elif not isinstance(cell, str) and isinstance(value := as_json(cell), list | dict):
            if part == self.main and not part.chat:
                raise InputError(f"{part.name!r} holds a list or an object, not text; see --column")
            cell = "" if part == self.main else _as_lines(value)
        return as_text(cell).replace("\xa0", " ")  # as in text that is copied from a web page


def _as_lines(value: Any) -> str:
    """Sentences, or a table by its rows or by its columns."""
    if isinstance(value, dict):
        value = [[name, *(cells if isinstance(cells, list) else [cells])] for name, cells in value.items()]
    rows = (row.get("text", row) if isinstance(row, dict) else row for row in value)
    return "\n".join(" | ".join(map(as_text, row)) if isinstance(row, list) else as_text(row) for row in rows)


def _parts(fields: Fields, column: str | None) -> tuple[list[Field], Field]:
    """The parts in order, and the main one."""
    if column is not None:
        parts = fields.joined(column)
        return parts, parts[-1]
    if "question" in fields.known:
        parts = fields.named(fields.known["question"])
        return parts, next((part for part in parts if fold(part.name) in NAMES["question"]), parts[0])
    main = _main(fields)
    context = fields.named(NAMES["context"], under=main.address[:-1], objects=True)
    context = [field for field in context if field.address not in fields.objects or "table" in fold(field.name)]
    return [*(field for field in context if not _are_topics(fields.values(field))), main], main


def _are_topics(cells: list[Any]) -> bool:
    """A column named `context` may hold "money" or a number, where a passage has a sentence, a figure or a table."""
    texts = [str(cell)[:200] for cell in cells]
    passages = (len(words(text)) >= 4 or re.search(r"\w.* .*[\d.。]|\d \w|^\[", text) for text in texts)
    return bool(texts) and not any(passages)


def _main(fields: Fields) -> Field:
    talks = [field for field in [*fields.named(NAMES["chat"]), *fields] if field.chat]
    asking = [talk for talk in talks if any(chats.said(cell, "asks") for cell in fields.values(talk))]
    for found in (
        fields.named(["question"]),
        fields.named(NAMES["question"]),
        asking[:1],
        fields.named(NAMES["vague"]),
        fields.nested(NAMES["question"])[:1],
        list(fields) * (len(fields.columns) == 1),
    ):
        if len(found) == 1:
            return found[0]
        if found and all(len(field.address) == 1 for field in found):
            names = [field.name for field in fields if field in found]
            raise InputError(f"{fields.source}: the question could be in {listed(names)}; choose one with --column")
    raise no_question_column(fields.source, [field.name for field in fields], None)


def _options(fields: Fields, main: Field) -> list[Field]:
    if "options" in fields.known:
        return fields.named(fields.known["options"])
    for field in fields.named(NAMES["options"], under=main.address[:-1], objects=True):
        if any(len(choices.options_in([cell])) > 1 for cell in fields.values(field)):
            return [field]
    marks = {found[1] or found[2]: field for field in fields if (found := _OPTION_COLUMN.fullmatch(fold(field.name)))}
    order = "".join(sorted(marks))
    in_order = any(series.startswith(order) for series in ("abcdefghij", "0123456789", "123456789"))
    # Two or three columns named a, b and c are more often the numbers of a template.
    lettered = len(order) >= (2 if all(len(field.name) > 1 or field.name.isupper() for field in marks.values()) else 4)
    return [marks[mark] for mark in order] if in_order and lettered else []
