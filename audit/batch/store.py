"""The journal's record of batches: which are open, and what each request got."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from wellposed.runs.database import Database

_SCHEMA = """
CREATE TABLE IF NOT EXISTS batches (file TEXT PRIMARY KEY, batch TEXT, size INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS requests (
    key TEXT PRIMARY KEY,
    file TEXT,  -- the uploaded file, while its batch is open
    attempts INTEGER NOT NULL DEFAULT 0,
    status INTEGER,
    body TEXT,
    failed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS open_requests ON requests (file) WHERE file IS NOT NULL
"""
NOT_RUN = 0
"""The status of a request that the server never ran."""

ATTEMPTS = 3


class HttpReply(NamedTuple):
    """An HTTP status and a JSON body, as an ordinary call would have got them."""

    status: int
    body: str

    @property
    def is_temporary(self) -> bool:
        return self.status in (NOT_RUN, 408, 429) or self.status >= 500


def not_run(why: str) -> HttpReply:
    return HttpReply(NOT_RUN, json.dumps({"error": {"message": why}}))


class OpenBatch(NamedTuple):
    """`batch` is None between the upload of `file` and the server's word that it has made the batch."""

    file: str
    batch: str | None
    size: int


class BatchStore:
    """Its tables are kept in the run's journal, so a restart clears them with the rest."""

    def __init__(self, db: Database) -> None:
        self._db = db
        for statement in _SCHEMA.split(";"):
            db.run(statement)

    def reply(self, key: str) -> HttpReply | None:
        rows = self._db.run("SELECT status, body FROM requests WHERE key = ? AND status IS NOT NULL", key)
        return HttpReply(*rows[0]) if rows else None

    def is_due(self, key: str) -> bool:
        """Whether the request is neither answered nor in an open batch."""
        return not self._db.value("SELECT 1 FROM requests WHERE key = ? AND (status NOT NULL OR file NOT NULL)", key)

    def open_batches(self) -> list[OpenBatch]:
        return [OpenBatch(*row) for row in self._db.run("SELECT file, batch, size FROM batches ORDER BY rowid")]

    def add(self, file: str, keys: list[str]) -> None:
        with self._db.transaction():
            self._db.run("INSERT INTO batches VALUES (?, NULL, ?)", file, len(keys))
            insert = "INSERT INTO requests (key, file) VALUES (?, ?) ON CONFLICT DO UPDATE SET file = excluded.file"
            for key in keys:
                self._db.run(insert, key, file)

    def name(self, file: str, batch: str) -> None:
        self._db.run("UPDATE batches SET batch = ? WHERE file = ?", batch, file)

    def settle(self, file: str, replies: Iterable[tuple[str, HttpReply]], missing: HttpReply) -> None:
        """Close a batch. A request that met a temporary fault is due again, until it is out of attempts."""
        update = (
            "UPDATE requests SET file = NULL, attempts = attempts + 1, body = ?1,"
            f" status = CASE WHEN ?2 AND attempts + 1 < {ATTEMPTS} THEN NULL ELSE ?3 END WHERE file = ?4"
        )
        with self._db.transaction():
            for key, reply in replies:
                self._db.run(f"{update} AND key = ?5", reply.body, reply.is_temporary, reply.status, file, key)
            self._db.run(update, missing.body, missing.is_temporary, missing.status, file)
            self._db.run("DELETE FROM batches WHERE file = ?", file)

    def drop(self, file: str) -> None:
        """Close a batch that never ran. Its requests are due again."""
        with self._db.transaction():
            self._db.run("UPDATE requests SET file = NULL WHERE file = ?", file)
            self._db.run("DELETE FROM batches WHERE file = ?", file)

    def mark_failed(self, key: str) -> None:
        """Note a reply that left its problem unjudged."""
        self._db.run("UPDATE requests SET failed = 1 WHERE key = ?", key)

    def forget_failures(self) -> None:
        self._db.run("DELETE FROM requests WHERE failed OR status != 200")
