"""The shape to which every source is brought: named columns, and records that can be read again."""

import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from wellposed.errors import InputError

Item = TypeVar("Item")

Record = tuple[str, Mapping[str, Any]]
"""Where the user would find a row, such as "row 7", and its cells by column."""


@dataclass(frozen=True)
class Table:
    """`notes` tell the user what a reader had to decide. Only a table made in Python `keeps_empty` rows."""

    name: str
    columns: list[str]
    records: Callable[[], Iterator[Record]]
    notes: tuple[str, ...] = ()
    keeps_empty: bool = False
    path: Path | None = None


def keyed_table(name: str, items: Callable[[], Iterator[tuple[str, Any]]], column: str | None) -> Table:
    """A table of strings or mappings. Any row may bring a new column, so all are looked at."""

    def records() -> Iterator[Record]:
        for place, item in items():
            if isinstance(item, str):
                yield place, {column or "question": item}
            elif item is None:
                yield place, {}
            elif hasattr(item, "items"):  # a dspy.Example is not a Mapping
                yield place, {str(key): value for key, value in item.items()}
            else:
                raise InputError(f"{name}, {place}: expected a problem's text or its fields, not {item!r:.40}")

    columns = dict.fromkeys(key for _, cells in records() for key in cells)
    return Table(name, list(columns), records)


class Spool:
    """A private temporary file that lasts as long as this object, for a source that can be read only once."""

    def __init__(self) -> None:
        folder = tempfile.mkdtemp(prefix="wellposed-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, "spool")

    def copy(self, stream: IO[bytes]) -> None:
        with self.path.open("wb") as file:
            shutil.copyfileobj(stream, file)


def replayable(items: Iterable[Item]) -> Callable[[], Iterator[Item]]:
    """Read `items` now, once, and keep them on disk to be read any number of times."""
    spool = Spool()
    with spool.path.open("wb") as file:
        for item in items:
            pickle.dump(item, file)

    def replay() -> Iterator[Item]:
        with spool.path.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)  # written above, in a folder that only this user can enter

    return replay
