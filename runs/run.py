"""A run: many calls, made concurrently and within a budget, whose results are saved as they arrive.

`check`, `solve`, `fix`, `filter`, `run`, `eval` and `compile` all resume through this one class. Each result has a
key that stands for all that it depends on, so to resume is to start again and find most of the work done.
"""

import json
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from wellposed.errors import OutageError
from wellposed.lm import Budget, Meter, Usage, metered
from wellposed.runs.database import Database
from wellposed.runs.progress import OnStep
from wellposed.runs.threads import Item, Outcome, Result, run_each
from wellposed.values import Value

Key = str | bytes
Saved = TypeVar("Saved", bound=Value)

FAILURES_IN_A_ROW = 20
SILENT_SECONDS = 30
_FEWEST_FAILURES = 3
_MOST_PUT_OFF = 10_000  # they wait in memory

# `verdicts` holds results of any shape, and `put_off` the keys of work that failed.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS verdicts (key BLOB NOT NULL UNIQUE, verdict TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS put_off (key BLOB NOT NULL UNIQUE)
"""


class Run(Generic[Saved]):
    """Results of one `shape`, by key. Use it in a `with` block, which locks the journal against other runs.

    Args:
        journal: The SQLite file that keeps the results. Without one, they last as long as the block.
        restart: Forget the saved results. A restart that was cut short goes on where it stopped.
        dry: Only look at what is saved, to estimate the rest. No file is made or changed.
        budget: Caps what all calls of `each` spend together.
        progress: Told of each item that `each` finishes.
    """

    def __init__(
        self,
        shape: type[Saved],
        journal: Path | None = None,
        *,
        restart: bool = False,
        dry: bool = False,
        concurrency: int = 8,
        budget: Budget | None = None,
        progress: OnStep | None = None,
    ) -> None:
        self._shape, self._restart, self._progress = shape, restart, progress
        self.dry, self.concurrency, self.meter = dry, concurrency, Meter(budget or Budget())
        self.finished = True  # set it to False if the block ends without an error, yet with work left
        self._from_file: dict[Key, Saved] = {}
        self._locks: dict[Key, threading.Lock] = {}
        self._counted: set[Key] = set()
        self._to_remove: Path | None = None
        self.db = Database(_SCHEMA, None if self.dry and not (journal and journal.exists()) else journal)
        if self._restart and self.fact("restarting") != "yes":
            self._start_over()

    @classmethod
    def behind(cls, file: Path | None, shape: type[Saved], **settings: Any) -> Self:
        """A run whose results end up in `file`, such as a checkpoint. Write that before the block ends.

        Its journal is hidden beside the file until the block succeeds. Whoever deletes the file means that to go too.
        """
        if file is None:
            return cls(shape, **settings)
        file = file.resolve()  # so that every name of the file meets the same lock
        journal = file.with_name(f".{file.name}.journal")
        run = cls(shape, journal, **settings)
        if not file.exists():
            run._start_over()
        run._to_remove = journal
        return run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        done = self.finished and not failure and not self.dry
        with closing(self.db):
            if done:
                self.note("restarting", "no")
        if done and self._to_remove:
            with suppress(OSError):
                self._to_remove.unlink()

    @property
    def usage(self) -> Usage:
        """What the run has spent, with what the results that `once` reused had cost."""
        return self.meter.usage

    # Doing the work

    def each(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        stage: str = "",
        *,
        key: Callable[[Item], Key] | None = None,
    ) -> Iterator[Outcome[Item, Result]]:
        """Do `work` on each item in threads, and give the outcomes as they arrive, each with its item's `index`.

        Items that failed in an earlier run go last. They are known by `key`, or else by their stage and index.
        Raises `BudgetExceeded` at a cap, and `OutageError` when the model stops answering.
        """

        def key_of(job: tuple[int, Item]) -> Key:
            return key(job[1]) if key else f"{stage} {job[0]}"

        def show(done: int) -> None:
            if self._progress and isinstance(items, Sized) and items:
                self._progress(stage, done, len(items))

        jobs = self.in_turn(enumerate(items), key_of)
        with metered(self.meter.budget) as meter:  # the threads take the meter with them
            meter.usage, self.meter = self.usage, meter
            outcomes = run_each(lambda job: work(job[1]), jobs, concurrency=self.concurrency, ordered=False)
        show(0)
        failures, answered_at = 0, time.monotonic()
        for done, outcome in enumerate(outcomes, 1):
            if outcome.failure:
                self.save(key_of(outcome.item), None)
            show(done)
            index, item = outcome.item
            yield Outcome(index, item, outcome.value, outcome.error, outcome.failure, outcome.usage)
            failures += 1
            if not isinstance(outcome.failure, OutageError):  # any reply, even a useless one, shows that it is up
                failures, answered_at = 0, time.monotonic()
            if self._is_outage(failures, answered_at) and next(jobs, None):  # at the very end, stopping saves little
                raise OutageError(
                    f"the model is not answering, so the run stopped after {failures} failed calls in a row "
                    f"({outcome.failure}); run it again to go on"
                )

    def _is_outage(self, failures: int, answered_at: float) -> bool:
        """Many unanswered calls in a row, or one from every thread and a long silence."""
        if time.monotonic() - answered_at >= SILENT_SECONDS:
            return failures >= max(_FEWEST_FAILURES, self.concurrency)
        return failures >= max(FAILURES_IN_A_ROW, 2 * self.concurrency)

    def once(self, key: Key, make: Callable[[], Saved]) -> Saved:
        """The saved result, or else a new one, which is saved. Threads that ask for one key pay once.

        The shape must have a `usage` field, which is given the cost of `make`. A failed call raises ModelError.
        """
        with self._locks.setdefault(key, threading.Lock()):
            if (result := self.find(key)) is None:
                with metered() as meter:
                    result = make().model_copy(update={"usage": meter.usage})
                self.save(key, result)
            elif key not in self._counted:
                self.meter.add(vars(result)["usage"])
            self._counted.add(key)
        return result

    def in_turn(self, items: Iterable[Item], key: Callable[[Item], Key]) -> Iterator[Item]:
        """The items, with those that failed before last. Rows that always fail must not stop every run at its start."""
        turns = dict(self.db.run("SELECT key, rowid FROM put_off ORDER BY rowid DESC LIMIT ?", _MOST_PUT_OFF))
        later = []
        for item in items:
            if turns and key(item) in turns:
                later.append(item)
            else:
                yield item
        yield from sorted(later, key=lambda item: turns[key(item)])

    # What is saved

    def read_in(self, results: Mapping[Any, Saved]) -> None:
        """Take the results that a checkpoint or a file of predictions holds, unless this is a restart."""
        if not self._restart:
            self._from_file.update(results)

    def find(self, key: Key) -> Saved | None:
        saved = self.db.value("SELECT verdict FROM verdicts WHERE key = ?", key)
        return self._shape.model_validate(json.loads(saved)) if saved else self._from_file.get(key)

    def results(self) -> dict[Any, Saved]:
        """Every result by its key, for writing a checkpoint or a file of predictions."""
        rows = self.db.run("SELECT key, verdict FROM verdicts ORDER BY rowid")
        return self._from_file | {key: self._shape.model_validate(json.loads(saved)) for key, saved in rows}

    def save(self, key: Key, result: Saved | None) -> None:
        """Keep a result for good. None is a failure, which the next run tries again."""
        if result is None:
            self.db.run("INSERT OR REPLACE INTO put_off VALUES (?)", key)
        else:
            text = json.dumps(result.model_dump(mode="json", exclude_defaults=True))
            self.db.run("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", key, text)

    def is_empty(self) -> bool:
        return self.db.value("SELECT 1 FROM verdicts LIMIT 1") is None

    def fact(self, name: str) -> object:
        """What `note` has recorded about the run as a whole."""
        return self.db.value("SELECT value FROM facts WHERE name = ?", name)

    def note(self, name: str, value: str) -> None:
        self.db.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)

    def _start_over(self) -> None:
        if self.dry:
            self.db.close()
            self.db = Database(_SCHEMA)
            return
        with self.db.transaction():
            for (table,) in self.db.run("SELECT name FROM sqlite_master WHERE type = 'table'"):
                self.db.run(f"DELETE FROM {table}")
            self.note("restarting", "yes" if self._restart else "no")
