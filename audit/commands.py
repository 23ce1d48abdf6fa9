"""Running a command over a whole bank."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import Any

import dspy
from rich.console import Console

from wellposed.audit import writers
from wellposed.audit.batch import Batch, at_half_price
from wellposed.audit.batch.store import BatchStore
from wellposed.audit.cluster import Ray
from wellposed.audit.journal import claim_outputs, find_journal
from wellposed.audit.results import Results
from wellposed.audit.row import Command, Judgement, Problem, Result
from wellposed.audit.task import CheckTask, SolveTask, Task, Verdicts
from wellposed.data import Bank, Row, Source, open_bank
from wellposed.errors import BudgetExceeded, InputError, OutageError
from wellposed.files import StrPath
from wellposed.lm import Budget, Usage, model_name
from wellposed.lm.usage import format_dollars
from wellposed.programs.choosing import checker_in
from wellposed.programs.forecast import ready_model
from wellposed.runs import Progress, Run, estimate_run
from wellposed.runs.outputs import check_format, check_outputs, paths_of
from wellposed.values import Value

logger = logging.getLogger(__name__)


class Estimate(Value):
    """What a run would do. It costs `usage` if no problem is doubted, and about `most` if every one is.

    `refused` counts the rows that need no call, such as an empty one or a filter's repeat.
    """

    problems: int
    resumed: int
    refused: int
    usage: Usage
    most: Usage


@dataclass(eq=False, repr=False)
class Audit:
    """A command over a bank, ready to `estimate` or to `run`. Making one reads the input and checks the outputs.

    Args:
        source: A file, a list, a DataFrame or a dataset; or `open_bank(...)`, to name a column, sheet or encoding.
        output: Files to write, each in the format of its extension. With one, a run that is cut short can resume.
        restart: Judge every row anew, even where an output was begun with another program or model.
        keep_earlier: Keep the results of a run that was begun with other prompts or another model, and judge the rest.
        rounded_keys: Accept a key that is the answer rounded, such as 18 for 17.6, although no rounding was asked for.
        backend: `Batch()` or `Ray()`, in place of ordinary calls from this process.
        on_result: Called with each row, in input order, as soon as it is ready.
        progress: Whether to show progress on standard error, or the console to show it on.
        report_columns: Columns of the bank to show in an HTML report, which otherwise holds only what was checked.
    """

    command: Command
    source: Source | Bank
    _: KW_ONLY
    program: dspy.Module | None = None
    output: StrPath | Sequence[StrPath] | None = None
    concurrency: int = 8
    budget: Budget | None = None
    restart: bool = False
    keep_earlier: bool = False
    rounded_keys: bool = False
    backend: Batch | Ray | None = None
    on_result: Callable[[Result], None] | None = None
    progress: bool | Console = True
    report_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.concurrency < 1:
            raise InputError(f"concurrency must be at least 1, not {self.concurrency}")
        if self.restart and self.keep_earlier:
            raise InputError("--restart judges every row anew, and --keep-earlier keeps their results: choose one")
        self._streams = True  # False if a row is not final, or not in its place, until the run ends
        self._bank = open_bank(self.source)
        self._inputs = [self._bank.path] if self._bank.path else []
        self._outputs = paths_of(self.output)
        self._claimed = self._outputs  # all that the run writes; its journal is kept beside them
        check_outputs(self._outputs, self._inputs)
        for path in self._outputs:
            check_format(path, writers.WRITERS)
        self._bank.validate()
        self._task = self._new_task()
        self._columns = self._task.columns_for(self._bank.columns)
        if getattr(checker_in(self._task.program), "ask", None) == "disputed" and not self._bank.responses_columns:
            raise InputError(f"{self._bank.name}: --ask disputed needs a column of responses; name it with --responses")
        if unknown := sorted({*self.report_columns} - {*self._bank.columns}):
            raise InputError(f"no column {unknown[0]!r} to show in the report: there are {self._bank.columns}")
        for note in self._bank.notes:
            if not any(repr(column) in note for column in self._columns.values()):  # such a column is not unused
                logger.warning(note)

    def estimate(self) -> Estimate:
        """Count what is left to judge and price it, with no call and no change to any file."""
        results = self._load(dry=True)
        least = estimate_run(results.pending(), results.left, self._task.cost)
        most = estimate_run(results.pending(), results.left, partial(self._task.cost, doubted=True))
        if isinstance(self.backend, Batch):
            least, most = at_half_price(least), at_half_price(most)
        refused = len(results) - results.left - results.resumed
        return Estimate(problems=len(results), resumed=results.resumed, refused=refused, usage=least, most=most)

    def run(self) -> Results:
        """Judge what is left, and write the outputs. Rows that a budget or an outage leaves out are unjudged."""
        results = self._load(dry=False)
        with self._open_run(dry=False) as run:
            if BatchStore(run.db).open_batches() and not isinstance(self.backend, Batch):
                raise InputError(
                    "batches that are paid for are still open: collect them with --batch (backend=Batch()), "
                    "or give them up with --restart"
                )
            if not run.is_empty() and run.fact("input") != self._bank.fingerprint:
                logger.warning("The input has changed since the last run: unchanged rows keep their results.")
            run.note("input", self._bank.fingerprint)
            if results.resumed:
                logger.warning(f"Resuming: {results.resumed:,} of {len(results):,} {results.noun}s are judged already.")
            claim = cache(partial(claim_outputs, self._claimed, self._task, run.db.path))
            self._judge(results, run, claim)
            self._write(results)
            for path in results.left_alone:
                logger.warning(
                    f"{path} is left as it was, because it holds more than this unfinished run has. "
                    "To have this run's rows in its place, delete it and run the same command."
                )
            if not run.is_empty():
                claim()
            run.finished = not (results.stopped or results.left_alone)
        results.pass_on(self.on_result)
        return results

    # What `filter` and `run` do in their own ways

    def _new_task(self) -> Task:
        if self.command not in ("check", "solve", "fix"):
            raise InputError(f"unknown command {self.command!r}; choose from check, solve, fix")
        kind = SolveTask if self.command == "solve" else CheckTask
        return kind(self.command, self.program, rounded_keys=self.rounded_keys)

    def _new_results(self) -> Results:
        return Results(self.command, self._bank.name, model=model_name(self._task.lm), taxonomy=self._task.taxonomy)

    def _settled(self, row: Row) -> Judgement | None:
        """The verdict on a row that needs no call."""
        return Judgement.unjudged(row.refusal) if row.refusal else None

    def _passed_on(self, row: Row) -> dict[str, Any]:
        """The row's own cells that go into the output."""
        return row.extra

    def _write(self, results: Results) -> None:
        """An unfinished run never replaces an output with one that holds fewer verdicts."""
        judged = len(results) - results.counts["unjudged"]
        for path in self._outputs:
            if results.unfinished and writers.count_judged(path, like=results) > judged:
                results.left_alone.append(path)
            else:
                results.write(path)

    # The steps of a run

    def _load(self, *, dry: bool) -> Results:
        """Copy the bank aside with its saved verdicts, so that the user may edit it while the run goes on.

        No file is touched yet, because an embedded model may refuse what is left. Otherwise it is readied for that.
        """
        task = self._task = self._new_task()  # anew, since another model may be configured by now
        results = self._new_results()
        results.inputs, results.max_risk = self._inputs, task.max_risk
        results.report_columns = [*self._columns.values(), *self.report_columns]

        def rows(run: Run[Judgement]) -> Iterator[tuple[Problem, str, dict[str, Any], Judgement | None]]:
            resuming = not run.is_empty()
            for row in self._bank:
                problem = self._problem(row)
                if (verdict := self._settled(row)) is None and resuming:
                    verdict = task.resume(problem, run)
                    results.resumed += verdict is not None
                yield problem, row.id, self._passed_on(row), verdict

        with self._open_run(dry=True) as run:
            results.load(rows(run))
        cap = self.budget.calls if self.budget else None
        if count := results.left if cap is None else min(results.left, cap):
            ready_model(task.program, task.lm, (problem.question for problem in results.pending()), count, dry=dry)
        return results

    def _open_run(self, *, dry: bool) -> Run[Judgement]:
        journal = find_journal(
            self._claimed, self._task, self._bank.name, restart=self.restart, keep_earlier=self.keep_earlier, dry=dry
        )
        return Run(Judgement, journal, restart=self.restart, dry=dry, concurrency=self.concurrency, budget=self.budget)

    def _problem(self, row: Row) -> Problem:
        cells = {self._bank.question_column: row.question, self._bank.roles.get("id"): row.id} | row.extra
        columns = {name: cells.get(column) for name, column in self._columns.items()}
        return Problem(row.index, row.question, row.answer, columns or None, row.responses)

    def _judge(self, results: Results, run: Run[Judgement], claim: Callable[[], None]) -> None:
        """Rows that a stopped run never reaches are left unjudged."""

        def details() -> Iterator[str]:
            yield from (f"{n:,} {status}" for status in ("flagged", "unjudged") if (n := results.counts.get(status)))
            yield format_dollars(run.usage.dollars) if run.usage.dollars else f"{run.usage.tokens:,} tokens"

        def report() -> None:
            progress.step("", len(results) - results.left, len(results))
            results.pass_on(self.on_result if self._streams else None)

        with Progress(shown=self.progress, details=details) as progress:
            report()
            try:
                for problem, verdict in self._verdicts(results, run, progress, claim) if results.left else ():
                    judged = verdict.status != "unjudged"
                    run.save(self._task.key_of(problem), verdict if judged else None)
                    if judged:
                        claim()
                    results.record(problem, self._task.decide(problem, verdict))
                    report()
            except BudgetExceeded as error:
                results.stopped = f"the budget stopped the run: {error}"
            except OutageError as error:
                results.stopped = str(error)
        for problem in results.pending():
            results.record(problem, Judgement.unjudged(results.stopped))
        results.usage = run.usage

    def _verdicts(
        self, results: Results, run: Run[Judgement], progress: Progress, claim: Callable[[], None]
    ) -> Verdicts:
        if isinstance(self.backend, Batch):
            from wellposed.audit.batch.rounds import Rounds  # openai is slow to import

            return Rounds(self.backend, self._task, results, run, progress, claim).verdicts()
        if self.backend:
            return self.backend.verdicts(self._task, results, run)
        return self._task.judge_each(results.pending(), run)


def check(source: Source | Bank, *, program: dspy.Module | None = None, **options: Any) -> Results:
    """Find the badly posed problems. `program` is a Checker, or a Classifier to put in one. See `Audit`."""
    return Audit("check", source, program=program, **options).run()


def solve(source: Source | Bank, *, program: dspy.Module | None = None, **options: Any) -> Results:
    """Solve each problem. One with exactly one answer is sound, and one with none or several is flagged."""
    return Audit("solve", source, program=program, **options).run()


def fix(source: Source | Bank, *, program: dspy.Module | None = None, **options: Any) -> Results:
    """Check each problem, and propose a rewrite for each flagged one. The input is never changed."""
    return Audit("fix", source, program=program, **options).run()
