"""Reading and copying JSON and JSON Lines, one problem at a time."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple

import ijson
import simplejson

from wellposed.data.readers.cells import as_json
from wellposed.data.readers.columns import KNOWN, role_of
from wellposed.data.readers.contents import Changes, Contents, Placed, Plan, changed, keyed_contents
from wellposed.data.readers.limits import MAX_LINE_CHARS, MAX_NESTING, TOO_DEEP, TOO_LONG
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError

_PIECE_CHARS = 1 << 20
# Python writes NaN and Infinity, which ijson refuses, so they pass through it as strings that no text holds.
_DISGUISED = {f"\0{word}": float(word) for word in ("NaN", "Infinity", "-Infinity")}
_STRING_OR_WORD = re.compile(r'"(?>(?:[^"\\]++|\\.)*)"?|(NaN|-?Infinity)')
_TO_LAST_COMMA = re.compile(r'(?>(?:(?>(?:[^",]++|"(?>(?:[^"\\]++|\\.)*)")*),)*)')

Event = tuple[int, str, Any]


class Wrapper(NamedTuple):
    """The problems by place, and a function that builds the same object `around` some of them."""

    items: dict[str, Any]
    around: Callable[[dict[str, Any]], Any]


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object's fields. Python's parser alone would keep the last of two values and lose the other."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError(f"the key {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} occurs twice")
    return fields


_DECODER = json.JSONDecoder(parse_float=Decimal, object_pairs_hook=without_repeats)  # an answer of 2.50 stays so
to_json = partial(simplejson.dumps, use_decimal=True, ensure_ascii=False, allow_nan=True)  # and is written so
_STREAM = simplejson.JSONEncoder(indent=2, iterable_as_array=True, **to_json.keywords).iterencode


def read_json(file: TextFile, suffix: str, column: str | None) -> Contents:
    def rewrite(text: str, changes: Changes) -> str:
        return to_json(changed(_DECODER.decode(text.strip()), changes))

    def copy(out: BinaryIO, plan: Plan) -> None:
        items, write = _document(file, column)
        out.writelines(text.encode(errors="backslashreplace") for text in write(plan.apply(items, changed)))

    if not _is_json_lines(file, suffix, column):
        return keyed_contents(file.name, lambda: _document(file, column)[0], column, copy=copy, suffixes=[".json"])
    copy_lines = partial(file.copy, lines := partial(_lines, file), rewrite)
    return keyed_contents(file.name, lines, column, copy=copy_lines, suffixes=[".jsonl", ".ndjson"])


def _is_json_lines(file: TextFile, suffix: str, column: str | None) -> bool:
    lines = file.lines() if suffix in (".jsonl", ".ndjson") else file.pieces(_PIECE_CHARS)
    top = list(islice((line for _, line in lines if line.strip()), 2))
    try:
        first = _DECODER.decode(top[0])
    except (ValueError, RecursionError):
        return False
    return len(top) > 1 or _is_turns(first) or (isinstance(first, dict) and unwrap(first, column, file.name) is None)


def _lines(file: TextFile) -> Iterator[tuple[str, Any, str]]:
    """Each line's place, value and text."""
    for number, line in (pair for pair in file.lines() if pair[1].strip()):
        try:
            value = _DECODER.decode(line.strip())
            if line.count("[") + line.count("{") > MAX_NESTING:
                as_json(value)  # which measures the depth
        except (RecursionError, InputError):
            raise InputError(f"{file.name}, line {number}: {TOO_DEEP}") from None
        except ValueError as error:
            raise _invalid(file, number, getattr(error, "msg", str(error))) from None
        yield f"line {number}", value, line


def _events(file: TextFile) -> Iterator[Event]:
    """The parser is fed line by line, so that each event and each fault has a line."""
    found = ijson.sendable_list()
    parser = ijson.basic_parse_coro(found, multiple_values=True)
    line, unparsed, rest = 0, 0, ""
    try:
        for number, piece in chain(file.pieces(_PIECE_CHARS), [(0, "\n")]):
            line, unparsed, text = number or line, unparsed + len(piece), rest + piece
            end = len(text) if text.endswith(("\n", "\r")) else _TO_LAST_COMMA.match(text).end()  # type: ignore[union-attr]
            text, rest = text[:end], text[end:]
            if "NaN" in text or "Infinity" in text:
                text = _STRING_OR_WORD.sub(lambda match: f'"\\u0000{match[1]}"' if match[1] else match[0], text)
            if text:
                parser.send(text.encode())
            if (unparsed := len(rest) if found else unparsed) > MAX_LINE_CHARS:
                raise InputError(f"{file.name}, a value on line {line}: {TOO_LONG}")
            yield from ((line, kind, _DISGUISED.get(value, value)) for kind, value in found)
            found.clear()
        parser.close()
    except (ijson.JSONError, UnicodeError, ArithmeticError) as error:
        raise _invalid(file, line, str(error).splitlines()[0].rpartition("error: ")[2]) from None
    yield from ((line, kind, value) for kind, value in found)


def _values(file: TextFile, events: Iterator[Event], depth: int = 0) -> Iterator[tuple[int, Any]]:
    """The values up to the end of the array or object that is open, each with its line. A key counts as a value."""
    for line, kind, value in events:
        if kind in ("end_array", "end_map"):
            return
        if kind in ("start_array", "start_map"):
            if depth >= MAX_NESTING:
                raise InputError(f"{file.name}, line {line}: {TOO_DEEP}")
            value = [item for _, item in _values(file, events, depth + 1)]
        if kind == "start_map":
            try:
                value = without_repeats(list(zip(value[::2], value[1::2], strict=True)))
            except ValueError as error:
                raise _invalid(file, line, str(error)) from None
        yield line, value


def _document(file: TextFile, column: str | None) -> tuple[Placed[Any], Callable[[Placed[Any]], Iterable[str]]]:
    """The items, and what writes some of them in the same shape: an array, an object that wraps them, or a series."""
    events = _events(file)
    first = next(events)

    def numbered(values: Iterable[tuple[int, Any]]) -> Iterator[tuple[str, Any]]:
        yield from ((f"item {count} (line {line})", item) for count, (line, item) in enumerate(values, 1))
        if after := next(events, None):
            raise _invalid(file, after[0], "text follows the end of the array")

    if first[1] == "start_array":
        return numbered(_values(file, events, 1)), lambda kept: chain(_STREAM(item for _, item in kept), "\n")
    top = list(islice(values := _values(file, chain([first], events)), 2))
    if len(top) == 1 and isinstance(top[0][1], dict) and (wrapper := unwrap(top[0][1], column, file.name)):
        return wrapper.items.items(), lambda kept: chain(_STREAM(wrapper.around(dict(kept))), "\n")
    indent = None if ".jsonl" in file.name else 2
    return numbered(chain(top, values)), lambda kept: (to_json(item, indent=indent) + "\n" for _, item in kept)


def _invalid(file: TextFile, line: int, cause: str) -> InputError:
    cause = re.sub(r"( starting)? at$|\.$", "", cause.strip())
    return InputError(f"{file.name}, line {line}: not valid JSON: {cause[:1].lower()}{cause[1:]}")


def unwrap(whole: Mapping[Any, Any], column: str | None, name: str) -> Wrapper | None:
    """The problems inside a lone object, or None if the object is itself a problem."""
    asked = [value for key, value in whole.items() if role_of(str(key), column) == "question"]
    lists = {key: value for key, value in whole.items() if isinstance(value, list) and value}
    nested = {key: value for key, value in lists.items() if isinstance(value[0], Mapping)}
    if _is_problem(whole, column) or any(map(_is_turns, nested.values())) or (asked and "." in (column or "")):
        return None
    of_objects = bool(whole) and all(isinstance(value, Mapping) for value in whole.values())
    if asked and not nested and (of_objects or all(isinstance(value, list) for value in whole.values())):
        return _by_column(whole, name)
    if of_objects:
        return _by_id(whole)
    if not nested and any(_is_problem(value, column) for value in whole.values()):
        return None
    if len(found := nested or lists) == 1:
        ((key, items),) = found.items()
        return Wrapper(_numbered(items), lambda kept: {**whole, key: list(kept.values())})
    if found:
        raise InputError(f"{name}: the problems could be under {', '.join(map(repr, found))}; give one of these lists")
    return None


def _is_turns(value: Any) -> bool:
    """Whether a list holds the turns of one chat, and not several problems."""
    first = value[0] if isinstance(value, list) and value and isinstance(value[0], Mapping) else {}
    return len(first) <= 3 and all(any(key in first for key in KNOWN["chat"][part]) for part in ("speaker", "text"))


def _is_problem(value: Any, column: str | None) -> bool:
    fields = value.items() if isinstance(value, Mapping) else ()
    return any(isinstance(text, str) and role_of(str(key), column) == "question" for key, text in fields)


def _numbered(items: list[Any]) -> dict[str, Any]:
    return {f"item {count}": item for count, item in enumerate(items, 1)}


def _by_id(whole: Mapping[Any, Any]) -> Wrapper:
    keys = {f"item {key!r}": key for key in whole}

    def around(kept: dict[str, Any]) -> Any:
        without_ids = {keys[place]: {name: item[name] for name in item if name != "id"} for place, item in kept.items()}
        return {key: whole[key] | item for key, item in without_ids.items()}

    return Wrapper({place: {"id": key, **whole[key]} for place, key in keys.items()}, around)


def _by_column(whole: Mapping[Any, Any], name: str) -> Wrapper:
    """As Hugging Face and pandas write a table: each column is a list, or maps an index to its cells."""
    if len({len(cells) for cells in whole.values() if isinstance(cells, list)}) > 1:
        raise InputError(f"{name}: the lists {', '.join(map(repr, whole))} differ in length")
    columns = {title: dict(enumerate(cells)) if isinstance(cells, list) else cells for title, cells in whole.items()}
    keys = _numbered(list(dict.fromkeys(chain(*columns.values()))))

    def column(title: Any, kept: dict[str, Any]) -> Any:
        cells = {keys[place]: row[title] for place, row in kept.items() if keys[place] in columns[title]}
        return list(cells.values()) if isinstance(whole[title], list) else cells

    rows = {place: {title: cells.get(key) for title, cells in columns.items()} for place, key in keys.items()}
    return Wrapper(rows, lambda kept: {title: column(title, kept) for title in whole})
