"""The shape to which every source is brought: named columns, records that can be read again, and a way to copy them."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from wellposed.data.readers.limits import check_width
from wellposed.errors import InputError

Item = TypeVar("Item")

Cells = Mapping[str, Any]
Record = tuple[str, Cells]
"""Where the user would find a row, such as "row 7", and its cells by column."""

Address = tuple[Any, ...]
"""A column's name, and then the keys and positions that lead into its cell."""

Changes = dict[Address, Any]
Placed = Iterable[tuple[str, Item]]


@dataclass
class Plan:
    """The places of the records that a copy leaves out or changes. `refused` says why it could not change one."""

    gone: set[str] = field(default_factory=set)
    changes: dict[str, Callable[[], Changes]] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)

    def apply(self, items: Placed[Item], edit: Callable[[Item, Changes], Item]) -> Placed[Item]:
        """The items that are kept, each with its place, after `edit` has made their changes."""
        for place, item in items:
            try:
                if place not in self.gone:
                    yield place, edit(item, self.changes[place]()) if place in self.changes else item
            except InputError as error:
                self.refused[place] = str(error)


class Spool:
    """Private temporary files that last as long as this object, for what can be read only once."""

    def store(self, chunks: Iterable[bytes]) -> Path:
        folder = tempfile.mkdtemp(prefix="wellposed-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with (path := Path(folder, "spool")).open("wb") as file:
            file.writelines(chunks)
        return path


@dataclass
class Contents:
    """What a reader found in a source.

    Attributes:
        copy: Writes the source again in its own format, which has one of `suffixes`.
        check: Refuses a source that a copy would damage. It is told whether the copy may leave rows out.
        notes: What the reader had to decide, for the user's eyes.
        guessed: The columns of each field, where they have no names to tell by.
        skipped: For the place of each question that is no whole problem, and so no record, its kind.
        totals: The places of rows of totals, which are no longer true once a record is left out.
        unread: For the place of each record of which a part could not be read, the cause.
        keeps_empty: Whether an empty record counts as a row, as it does in what was made in Python.
    """

    name: str
    columns: list[str]
    records: Callable[[], Iterator[Record]]
    copy: Callable[[BinaryIO, Plan], None]
    suffixes: Sequence[str] = ()
    check: Callable[[bool], None] = lambda drops_rows: None
    notes: list[str] = field(default_factory=list)
    guessed: Mapping[str, list[str]] = field(default_factory=dict)
    skipped: Mapping[str, str] = field(default_factory=dict)
    totals: Collection[str] = ()
    unread: Mapping[str, str] = field(default_factory=dict)
    keeps_empty: bool = False
    path: Path | None = None
    spool: Spool | None = None


def keyed_contents(name: str, items: Callable[[], Iterable[Any]], column: str | None, **facts: Any) -> Contents:
    """Contents from strings or mappings, each with its place. Any row may bring a new column, so all are looked at."""

    def records() -> Iterator[Record]:
        for place, item, *_ in items():
            if isinstance(item, str):
                yield place, {column or "question": item}
            elif item is None:
                yield place, {}
            elif hasattr(item, "items"):  # a dspy.Example is not a Mapping
                yield place, {str(key): value for key, value in item.items()}
            elif isinstance(item, list) and item and isinstance(item[0], Mapping):  # a chat with no name
                yield place, {"messages": item}
            else:
                raise InputError(f"{name}, {place}: expected a problem's text or its fields, not {item!r:.40}")

    columns: dict[str, Any] = {}
    for _, cells in records():
        columns.update(cells)
        check_width(name, len(columns))
    return Contents(name, list(columns), records, **facts)


def value_at(cells: Any, address: Address) -> Any:
    """None where the address leads nowhere."""
    for step in address:
        try:
            cells = None if isinstance(cells, str) else cells[step]
        except (LookupError, TypeError):
            return None
    return cells


def changed(item: Any, changes: Changes) -> Any:
    """A record's item with new values. The item itself is left as it is."""
    for address, value in changes.items():
        unnamed = isinstance(item, str | list)  # a bare text or chat is its record's only column
        item = _with_value(item, address[1:] if unnamed else address, value)
    return item


def _with_value(holder: Any, address: Address, value: Any) -> Any:
    if not address:
        return value
    copy: Any = list(holder) if isinstance(holder, list | tuple) else dict(holder or {})
    copy[address[0]] = _with_value(value_at(holder, address[:1]), address[1:], value)
    return copy


class Replay(Spool, Generic[Item]):
    """Reads `items` now, once, and keeps them on disk. Each call gives them again."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._path = self.store(map(pickle.dumps, items))

    def __call__(self) -> Iterator[Item]:
        with self._path.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)  # written above, in a folder that only this user can enter
