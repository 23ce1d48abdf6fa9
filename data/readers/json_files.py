"""Reading JSON and JSON Lines, one problem at a time."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any, TextIO

from wellposed.data.readers.columns import role_of
from wellposed.data.readers.decoding import TextFile
from wellposed.data.readers.tables import Table, keyed_table
from wellposed.errors import InputError

_CHUNK = 1 << 16
_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined end to end keep their marks


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object's fields. Python's parser alone would keep the last of two values and lose the other."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in keys if keys.count(key) > 1)!r} occurs twice")
    return fields


_DECODER = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=without_repeats)  # an answer of 2.50 stays so


class _Scanner:
    """Feeds the standard parser one value at a time from a window on the file, and counts lines."""

    def __init__(self, text: TextIO, name: str) -> None:
        self._text, self._name = text, name
        self._window, self._at = "", 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not a space; empty at the end of the file."""
        while True:
            space = _SPACE.match(self._window, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._window) or not self._read_more():
                return self._window[self._at : self._at + 1]

    def take(self, char: str) -> bool:
        if found := self.peek() == char:
            self._at += 1
        return found

    def value(self) -> tuple[int, Any]:
        """The next value, and the line on which it starts."""
        self.peek()
        line = self.line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._window, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self._window) - 16
                if not (cut_off and self._read_more()):
                    last = line + self._window.count("\n", self._at, error.pos)
                    cause = re.sub(r"( starting)? at$", "", error.msg)
                    raise self.error(cause if last == line else f"{cause} on line {last}") from None
            except (ValueError, RecursionError) as error:
                raise self.error(str(error)) from None
            else:
                self._advance(end)
                return line, value

    def error(self, cause: str) -> InputError:
        return InputError(f"{self._name}, line {self.line}: not valid JSON: {cause[0].lower()}{cause[1:]}")

    def _advance(self, to: int) -> None:
        self.line += self._window.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        if more := self._text.read(max(_CHUNK, len(self._window) - self._at)):
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)


def read_json(file: TextFile, column: str | None) -> Table:
    return replace(keyed_table(file.name, lambda: json_items(file, column), column), notes=file.notes)


def json_items(file: TextFile, column: str | None = None) -> Iterator[tuple[str, Any]]:
    """The items of one array, of one object that wraps them, or of a series of values such as JSON Lines."""
    with file.open() as text:
        scanner = _Scanner(text, file.name)
        if scanner.take("["):
            yield from _array(scanner)
            return
        first = True
        while scanner.peek():
            line, value = scanner.value()
            if first and isinstance(value, dict) and not scanner.peek():
                yield from unwrap(value, column, file.name) or [(f"line {line}", value)]
            else:
                yield f"line {line}", value
            first = False


def _array(scanner: _Scanner) -> Iterator[tuple[str, Any]]:
    count = 0
    while not scanner.take("]"):
        line, value = scanner.value()
        count += 1
        yield f"item {count} (line {line})", value
        if not scanner.take(",") and scanner.peek() != "]":
            raise scanner.error(f"expecting ',' or ']' after item {count}")
    if scanner.peek():
        raise scanner.error("text follows the end of the array")


def unwrap(whole: Mapping[Any, Any], column: str | None, name: str) -> list[tuple[str, Any]] | None:
    """The problems inside a lone object, or None if the object is itself a problem."""
    asked = [value for key, value in whole.items() if role_of(str(key), column) == "question"]
    if any(isinstance(value, str) for value in asked):
        return None
    lists = {key: value for key, value in whole.items() if isinstance(value, list) and value}
    nested = {key: value for key, value in lists.items() if isinstance(value[0], Mapping)}
    if asked and not nested and (rows := _transpose(whole, name)):
        return [(f"item {count}", row) for count, row in enumerate(rows, 1)]
    if len(found := nested or lists) == 1:
        return [(f"item {count}", item) for items in found.values() for count, item in enumerate(items, 1)]
    if found:
        raise InputError(f"{name}: the problems could be under {', '.join(map(repr, found))}; give one of these lists")
    if whole and all(isinstance(value, Mapping) for value in whole.values()):
        return [(f"item {key!r}", {"id": key, **value}) for key, value in whole.items()]
    return None


def _transpose(whole: Mapping[Any, Any], name: str) -> list[dict[Any, Any]] | None:
    """Rows from an object of columns, as pandas and Hugging Face write them."""
    columns = list(whole.values())
    if all(isinstance(cells, list) for cells in columns):
        if len(set(map(len, columns))) > 1:
            raise InputError(f"{name}: the lists {', '.join(map(repr, whole))} differ in length")
        return [dict(zip(whole, cells, strict=True)) for cells in zip(*columns, strict=True)]
    if all(isinstance(cells, Mapping) for cells in columns):
        keys = dict.fromkeys(key for cells in columns for key in cells)
        return [{title: cells.get(key) for title, cells in whole.items()} for key in keys]
    return None
