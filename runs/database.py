"""A SQLite database that threads can share, and whose failures read as one line."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wellposed.errors import InputError, ProgramFileError, WellposedError
from wellposed.files import has_locks

FORMAT_VERSION = 1
_NO_SPACE = ("SQLITE_FULL", "SQLITE_IOERR")


class Database:
    """With a path, a file that this process holds alone until it closes it or dies.

    Without one, a scratch file that the system removes however the process ends. Either way rows live on disk,
    so memory stays flat.
    """

    def __init__(self, schema: str, path: Path | None = None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._lockless = path is not None and not has_locks(path.parent)
        address = str(path or "")
        if path and not path.exists():
            path.touch(0o600)  # it holds the user's rows. SQLite gives its other files the same mode.
        if path and self._lockless:  # SQLite then locks by making the folder PATH.lock
            address = f"{path.resolve().as_uri()}?vfs=unix-dotfile"
        with self._guard():
            self._db = sqlite3.connect(
                address, timeout=0, isolation_level=None, check_same_thread=False, uri=self._lockless
            )
            self._finalizer = weakref.finalize(self, self._db.close)
            try:
                self._prepare(schema)
            except BaseException:
                self.close()
                raise

    def _prepare(self, schema: str) -> None:
        # An exclusive write-ahead log needs no shared memory, so it works on network drives too.
        self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -512; BEGIN EXCLUSIVE; COMMIT")
        if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise ProgramFileError(
                f"{self.path} has format version {version}, from a newer wellposed: upgrade to use it"
            )
        self._db.executescript(
            f"PRAGMA journal_mode = {'WAL' if self.path else 'MEMORY'}; PRAGMA synchronous = NORMAL;"
            f"BEGIN; {schema}; {'' if version else f'PRAGMA user_version = {FORMAT_VERSION}'}; COMMIT"
        )

    def run(self, sql: str, *values: Any) -> list[Any]:
        with self._guard():
            return self._db.execute(sql, values).fetchall()

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guard(), self._db:
            self._db.execute("BEGIN")
            yield

    def close(self) -> None:
        with self._lock:
            self._finalizer()

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                stale = f"; if it was killed, remove {self.path}.lock" if self._lockless else ""
                raise InputError(f"another run is using {self.path}: wait for it to end, or stop it{stale}") from error
            if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise ProgramFileError(f"{self.path} is damaged: delete it to do its work again") from error
            advice = ": free some space, then run the same command" if name.startswith(_NO_SPACE) else ""
            raise WellposedError(f"cannot write {self.path or 'a temporary file'} ({error}){advice}") from error
