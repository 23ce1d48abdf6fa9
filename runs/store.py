"""What a run has paid for, saved as it arrives and locked against other runs."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

from wellposed.runs.database import Database
from wellposed.values import Value

# The first two tables are those of a version 1 journal, which held only verdicts.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS verdicts (key BLOB NOT NULL UNIQUE, verdict TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS put_off (key BLOB NOT NULL UNIQUE);
"""
_MOST_PUT_OFF = 10_000  # they wait in memory


class Keyed(Protocol):
    """An item of work. Its key stands for all that the result depends on."""

    @property
    def key(self) -> str | bytes: ...


Item = TypeVar("Item", bound=Keyed)
Saved = TypeVar("Saved", bound=Value)


class Store(Generic[Saved]):
    """Results of one `shape` by key: in the file `path`, which is locked until `close`, or else in a scratch file."""

    def __init__(self, shape: type[Saved], path: Path | None = None, more_tables: str = "") -> None:
        self._shape = shape
        self.db = Database(_SCHEMA + more_tables, path)

    @classmethod
    def behind(cls, file: Path | None, shape: type[Saved], *, create: bool = True) -> Self:
        """The store for results on their way into `file`. Whoever deletes the file means them to go too."""
        if file and not create and not (file.exists() and _journal_of(file).exists()):
            file = None
        store = cls(shape, file and _journal_of(file))
        if file and not file.exists():
            store.clear()
        return store

    def is_empty(self) -> bool:
        return self.db.value("SELECT 1 FROM verdicts LIMIT 1") is None

    def find(self, key: str | bytes) -> Saved | None:
        saved = self.db.value("SELECT verdict FROM verdicts WHERE key = ?", key)
        return self._shape.model_validate(json.loads(saved)) if saved else None

    def items(self) -> Iterator[tuple[Any, Saved]]:
        rows = self.db.scan("key, verdict", "verdicts")
        return ((key, self._shape.model_validate(json.loads(saved))) for key, saved in rows)

    def save(self, key: str | bytes, result: Saved | None) -> None:
        """Keep a result for good. None is a failure, which the next run tries again."""
        if result is None:
            self.db.run("INSERT OR REPLACE INTO put_off VALUES (?)", key)
        else:
            text = json.dumps(result.model_dump(mode="json", exclude_defaults=True))
            self.db.run("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", key, text)

    def in_turn(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with those that failed before last. Rows that always fail must not stop every run at its start."""
        failed = self.db.run("SELECT key, rowid FROM put_off ORDER BY rowid DESC LIMIT ?", _MOST_PUT_OFF)
        turns, later = dict(failed), []
        for item in items:
            if turns and item.key in turns:
                later.append(item)
            else:
                yield item
        yield from sorted(later, key=lambda item: turns[item.key])

    def would_clear(self, restart: bool) -> bool:
        """A restart that was cut short is resumed by the same command, and does not start over again."""
        return restart and self.fact("restarting") != "yes"

    def begin(self, *, restart: bool) -> None:
        if self.would_clear(restart):
            with self.db.transaction():
                self.clear()
                self.note("restarting", "yes")

    def finish(self) -> None:
        self.note("restarting", "no")

    def clear(self) -> None:
        with self.db.transaction():
            for table in ("facts", "verdicts", "put_off"):
                self.db.run(f"DELETE FROM {table}")

    def fact(self, name: str) -> object:
        return self.db.value("SELECT value FROM facts WHERE name = ?", name)

    def note(self, name: str, value: str) -> None:
        self.db.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

    def close(self) -> None:
        self.db.close()


def remove_store_behind(file: Path) -> None:
    """Once the file holds every result, and the store is closed."""
    with suppress(OSError):
        _journal_of(file).unlink()


def _journal_of(file: Path) -> Path:
    file = file.resolve()  # so that every name of the file meets the same lock
    return file.with_name(f".{file.name}.journal")
