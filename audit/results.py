"""The results of a run: every row in input order, kept on disk, with counts."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wellposed.audit.row import COLUMNS, Command, Judgement, Problem, Result, Status, output_names
from wellposed.audit.writers import WRITERS
from wellposed.errors import import_extra
from wellposed.files import StrPath, replacing
from wellposed.lm import Usage
from wellposed.runs.database import Database
from wellposed.runs.outputs import check_format, check_outputs
from wellposed.taxonomy import Taxonomy

# The values are pickled, for speed: this is a private scratch file that nobody else can write.
_SCHEMA = "CREATE TABLE results (position INTEGER PRIMARY KEY, problem BLOB NOT NULL, verdict BLOB)"


class Results:
    """A sequence of `Result`, with the facts of the run and its counts.

    Attributes:
        counts: Rows by status. `by_type` counts them by error type, and `worth_a_look` the sound ones with a doubt.
        by_severity: Flagged rows by their worst finding, so `style` counts those that have no other.
        by_key_status: Rows by what became of their answer key.
        usage: What this run spent. `resumed` counts the rows that an earlier one had paid for.
        confirmed: How many answers two independent routes reached, if the solver says.
        stopped: Why the run stopped early (a budget, an outage, a cancelled batch), or None.
        report_columns: The bank's columns that an HTML report shows beside the id, the question and the key.
        max_risk: The risk above which the program flags a row, if it has such a cut.
    """

    noun = "problem"
    statuses: tuple[Status, ...] = ("sound", "flagged", "unjudged")

    def __init__(self, command: Command, name: str, *, model: str, taxonomy: Taxonomy | None = None) -> None:
        self.command, self.name, self.model, self.taxonomy = command, name, model, taxonomy
        self.counts = dict.fromkeys(self.statuses, 0)
        self.by_type: Counter[str] = Counter()
        self.by_severity: Counter[str] = Counter()
        self.by_key_status: Counter[str] = Counter()
        self.worth_a_look = self.resumed = self._passed_on = self._never_judged = 0
        self.usage = Usage()
        self.confirmed: int | None = None
        self.stopped: str | None = None
        self.report_columns: list[str] = []
        self.max_risk: float | None = None
        self.names: dict[str, str] = {}  # the output's name for each of the bank's other columns
        self.inputs: list[Path] = []
        self.left_alone: list[Path] = []  # outputs that hold more than this run has to write
        self.order: Sequence[int] = ()  # the rows' positions in the bank
        self._db = Database(_SCHEMA)

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[Result]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, at: int) -> Result:
        (stored,) = self._db.run("SELECT problem, verdict FROM results WHERE position = ?", self.order[at])
        (problem, row_id, extra), verdict = map(pickle.loads, stored)
        own = {"command": self.command, "id": row_id, "question": problem.question, "key": problem.answer}
        extra = {self.names[name]: value for name, value in extra.items()}
        return Result.model_construct(**vars(verdict) | own | {"extra": extra})

    def __str__(self) -> str:
        return f"{len(self):,} {self.noun}{'' if len(self) == 1 else 's'}: {', '.join(self._outcomes())}"

    def __repr__(self) -> str:
        return f"<Results of {self}>"

    def _outcomes(self) -> Iterator[str]:
        return (f"{count:,} {status}" for status, count in self.counts.items() if count)

    @property
    def left(self) -> int:
        """How many rows have no verdict yet: none, once the run has ended."""
        return len(self) - sum(self.counts.values())

    @property
    def failures(self) -> int:
        """How many rows should have been judged and were not."""
        return self.counts["unjudged"]

    @property
    def unfinished(self) -> bool:
        """Whether a row is unjudged that another run could judge."""
        return self.counts["unjudged"] > self._never_judged

    @property
    def own_columns(self) -> list[str]:
        """The columns that the run adds to the bank's."""
        return list(COLUMNS[self.command])

    @property
    def columns(self) -> list[str]:
        return [*self.own_columns, *self.names.values()]

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each problem."""
        return import_extra("pandas", "pandas").DataFrame([row.to_dict() for row in self], columns=self.columns)

    def write(self, path: StrPath) -> None:
        """Write .jsonl, .json, .csv, .tsv, .xlsx or .html."""
        check_outputs([path], self.inputs)
        with replacing(path, like=self.inputs) as scratch:
            WRITERS[check_format(path, WRITERS)](self, scratch)

    # The rest is for the run that fills this in.

    def load(self, rows: Iterable[tuple[Problem, str, dict[str, Any], Judgement | None]]) -> None:
        """Take each problem with its id, its other columns and its verdict, if that is known already."""
        with self._db.transaction():
            for problem, row_id, extra, verdict in rows:
                stored = pickle.dumps((problem, row_id, extra))
                self._db.run("INSERT INTO results (position, problem) VALUES (?, ?)", problem.position, stored)
                self.order = range(problem.position + 1)
                self.names.update(dict.fromkeys(extra, ""))
                if verdict:
                    self.record(problem, verdict)
        self.names = output_names(self.own_columns, self.names)
        self._never_judged = self.counts["unjudged"]

    def record(self, problem: Problem, verdict: Judgement) -> None:
        self._store(problem.position, verdict.completed(problem.answer))

    def revise(self, position: int, verdict: Judgement) -> None:
        """Replace a verdict that is recorded already."""
        self._count(self[position], -1)
        self._store(position, verdict)

    def pending(self) -> Iterator[Problem]:
        """The problems that have no verdict yet."""
        return filter(None, map(self._pending, self.order))

    def pass_on(self, receive: Callable[[Result], None] | None) -> None:
        """Hand over, in order, the rows that have become ready since the last call."""
        while receive and self._passed_on < len(self) and not self._pending(self._passed_on):
            receive(self[self._passed_on])
            self._passed_on += 1

    def _pending(self, position: int) -> Problem | None:
        stored = self._db.value("SELECT problem FROM results WHERE position = ? AND verdict IS NULL", position)
        return pickle.loads(stored)[0] if stored else None

    def _store(self, position: int, verdict: Judgement) -> None:
        self._db.run("UPDATE results SET verdict = ? WHERE position = ?", pickle.dumps(verdict), position)
        self._count(verdict, 1)

    def _count(self, verdict: Judgement, step: int) -> None:
        self.counts[verdict.status] += step
        self.by_type.update(dict.fromkeys(verdict.error_types, step))
        self.by_key_status[verdict.key_status] += step
        self.worth_a_look += step * (verdict.status == "sound" and bool(verdict.worth_a_look))
        if verdict.severity:
            self.by_severity[verdict.severity] += step
        if verdict.confirmed is not None:
            self.confirmed = (self.confirmed or 0) + step * verdict.confirmed
