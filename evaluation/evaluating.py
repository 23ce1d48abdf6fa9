"""`evaluate`: run a program on labelled problems, keep what it says, and score it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import dspy

from wellposed.errors import InputError, import_extra
from wellposed.evaluation.predicting import Progress, bound, collect, header_of
from wellposed.evaluation.predictions import Predictions, Task
from wellposed.evaluation.scored import Detection, Solving, gold_labels, scorable, score_predictions
from wellposed.files import StrPath
from wellposed.lm import Usage, estimate
from wellposed.programs import Classifier, Program
from wellposed.programs.base import all_predictors, find_modules
from wellposed.taxonomy import Taxonomy

logger = logging.getLogger("wellposed")

_GUESSED_REPLY_TOKENS = 150


@dataclass(frozen=True)
class Protocol:
    """How a solver is run; the defaults are the paper's. None leaves the model's own setting. No run is cached."""

    runs: int = 3
    temperature: float | None = 0.0
    max_tokens: int | None = 600

    def __post_init__(self) -> None:
        if self.runs < 1:
            raise InputError(f"runs must be at least 1, not {self.runs}")


class Trial:
    """One program, model and set of problems: checked on construction, before any call."""

    def __init__(
        self,
        program: dspy.Module,
        problems: Iterable[dspy.Example],
        *,
        lm: dspy.BaseLM | None = None,
        taxonomy: Taxonomy | None = None,
        protocol: Protocol | None = None,
    ) -> None:
        import_extra("scipy.stats", "eval")  # say that it is missing before anything is spent
        protocol = protocol or Protocol()
        self.problems = list(problems)
        self.taxonomy = taxonomy or _taxonomy_of(program)
        task: Task = "detect" if self.taxonomy else "solve"
        rows = scorable(self.problems, task)
        self.questions = list(dict.fromkeys(row["question"] for row in rows))
        if self.taxonomy:
            gold_labels(rows, self.taxonomy)
            self.program, self.runs = bound(program, lm), 1
        else:
            sampling = {"temperature": protocol.temperature, "max_tokens": protocol.max_tokens}
            self.program, self.runs = bound(program, lm, cache=False, **sampling), protocol.runs
        self.header = header_of(self.program, task, self.taxonomy.names if self.taxonomy else ())

    def run(
        self,
        store: StrPath | None = None,
        *,
        name: str | None = None,
        fresh: bool = False,
        concurrency: int = 8,
        progress: Progress | None = None,
    ) -> Detection | Solving:
        name = name or self.header.program
        _warn_of_leaks(self.program, self.questions, name)
        predictions = Predictions(self.header) if store is None else Predictions.open(store, self.header)
        jobs = self._jobs(Predictions(self.header) if fresh else predictions)

        def show(done: int) -> None:
            if progress and jobs:
                progress(name, done, len(jobs))

        show(0)
        collect(self.program, jobs, predictions, concurrency=concurrency, on_record=show)
        return score_predictions(predictions, self.problems, runs=self.runs, name=name, taxonomy=self.taxonomy)

    def estimate(self, store: StrPath | None = None) -> Usage:
        """The likely cost of the predictions that `store` lacks, counting only the calls that every problem gets."""
        if not isinstance(self.program, Program):
            raise InputError(f"cannot estimate the cost of {self.header.program}")
        lm = next(iter(all_predictors(self.program).values())).lm
        jobs = self._jobs(Predictions.find(store, self.header))
        prompts = (prompt for question, _ in jobs for prompt in self.program.opening_prompts(question))
        return sum((estimate(lm, prompt, _GUESSED_REPLY_TOKENS) for prompt in prompts), Usage())

    def _jobs(self, stored: Predictions) -> list[tuple[str, int]]:
        jobs = ((question, run + 1) for run in range(self.runs) for question in self.questions)
        return [job for job in jobs if stored.needs(*job)]


def evaluate(
    program: dspy.Module,
    problems: Iterable[dspy.Example],
    *,
    store: StrPath | None = None,
    name: str | None = None,
    taxonomy: Taxonomy | None = None,
    protocol: Protocol | None = None,
    concurrency: int = 8,
) -> Detection | Solving:
    """Score a classifier against each problem's `error_types`, or a solver against its `answer`. Print the result.

    Args:
        store: A folder for the predictions. Those already in it are not asked for again, so an interrupted
            evaluation goes on where it stopped. They are keyed by the prompts and the model, not by your code.
        name: What tables call the program.
        taxonomy: The labels of a detector of your own that holds no `Classifier`. Without labels, a program is a
            solver, and must return `value`.
        protocol: How a solver is run.
    """
    return Trial(program, problems, taxonomy=taxonomy, protocol=protocol).run(store, name=name, concurrency=concurrency)


def rescore(path: StrPath, problems: Iterable[dspy.Example], *, name: str | None = None) -> Detection | Solving:
    """Score a file of stored predictions, with no model. A problem that it lacks is unjudged."""
    return score_predictions(Predictions.load(path), list(problems), name=name)


def _taxonomy_of(program: dspy.Module) -> Taxonomy | None:
    return next((classifier.taxonomy for classifier in find_modules(program, Classifier).values()), None)


def _warn_of_leaks(program: dspy.Module, questions: Sequence[str], name: str) -> None:
    shown = {demo.get("question") for predictor in all_predictors(program).values() for demo in predictor.demos}
    for classifier in find_modules(program, Classifier).values():
        shown |= {case.question for definition in classifier.definitions.values() for case in definition.examples}
    if leaked := shown.intersection(questions):
        logger.warning("%s shows %d of these problems as examples, so its score is too high", name, len(leaked))
