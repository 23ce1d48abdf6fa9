"""What a back end is given, and the back end that runs in this process."""

from collections.abc import Callable
from contextlib import closing
from typing import Protocol

from wellposed.audit.journal import Journal
from wellposed.audit.progress import Progress
from wellposed.audit.results import Results
from wellposed.audit.row import Judgement, Result
from wellposed.audit.task import Problem, Task
from wellposed.lm import Budget, Usage, metered, run_each


class Job:
    """The problems still to judge, and the place to hand in their verdicts in any order."""

    def __init__(
        self,
        task: Task,
        results: Results,
        journal: Journal | None,
        progress: Progress,
        *,
        concurrency: int,
        budget: Budget,
        on_result: Callable[[Result], None] | None,
    ) -> None:
        self.task, self.results, self.journal, self.progress = task, results, journal, progress
        self.concurrency, self.budget = concurrency, budget
        self._on_result = on_result
        self._turn = 0

    def record(self, problem: Problem, verdict: Judgement) -> None:
        if self.journal is not None:
            self.journal.save(problem, verdict)
        self.results.record(problem, verdict)
        if problem.position == self._turn:
            self.pass_on()

    def pass_on(self) -> None:
        """Give the caller the rows whose turn has come."""
        while self._on_result and (result := self.results.ready(self._turn)):
            self._turn += 1
            self._on_result(result)


class Backend(Protocol):
    """A way to get verdicts."""

    def estimate(self, usage: Usage) -> Usage:
        """What calls with this list price cost here."""

    def run(self, job: Job) -> None:
        """Record a verdict for each pending problem, and keep `job.results.usage` current.

        To stop early, raise BudgetExceeded or set `job.results.stopped`.
        """


class Threads:
    """Ordinary calls, from a bounded pool of threads."""

    def estimate(self, usage: Usage) -> Usage:
        return usage

    def run(self, job: Job) -> None:
        with metered(job.budget) as meter:
            outcomes = run_each(job.task, job.results.pending(), concurrency=job.concurrency, ordered=False)
            try:
                with closing(outcomes):
                    for outcome in outcomes:
                        job.results.usage = meter.usage
                        job.record(outcome.item, outcome.value or Judgement.unjudged(outcome.error))
            finally:
                job.results.usage = meter.usage
