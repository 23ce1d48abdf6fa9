"""PRO, the optimizer: it checks its input, runs the preset's algorithm, and returns the program with its record."""

import logging
from dataclasses import replace
from typing import Any, TypeVar, get_args

import dspy
from dspy.teleprompt import Teleprompter

from wellposed.errors import BudgetExceeded, InputError
from wellposed.files import StrPath
from wellposed.lm import Budget, model_name
from wellposed.optimizers.auto import Auto
from wellposed.optimizers.course import Algorithm, Choice, Course
from wellposed.optimizers.estimate import CompileEstimate, estimate_compile, forecast_compile
from wellposed.optimizers.history import CompileHistory, StopReason
from wellposed.optimizers.ledger import Ledger
from wellposed.optimizers.objective import Metric, check_metric
from wellposed.optimizers.paper import Paper
from wellposed.optimizers.presets import PRESETS, Preset
from wellposed.optimizers.running import find_shown
from wellposed.optimizers.steps import Source
from wellposed.optimizers.student import Rows, Student, enrol
from wellposed.optimizers.training import TrainingData
from wellposed.runs import Progress

logger = logging.getLogger("wellposed")

Module = TypeVar("Module", bound=dspy.Module)


class PRO(Teleprompter):
    """Compile any DSPy program whose output is a label, from a few dozen labelled rows.

    Args:
        max_rounds: The most revisions to try. Round 0 scores the first definitions, and is not counted.
        threshold: A type freezes once ROUGE-1 of its old text against its new text exceeds this. Not under "auto".
        preset: "paper", "improved", "auto", or a `Preset` of your own.
        definitions: "generated" writes each first definition from the rows; "supplied" starts from a `Classifier`'s
            own. "auto" always keeps those, and adds to them.
        metric: Picks the winner in place of macro-F1, and higher is better. Either DSPy's `metric(example,
            prediction)`, which is averaged, or `metric(examples, predictions)` over the whole set.
        strict: Hold a `Classifier` to the paper's rules: refuse a repeated row, or a type that no row has. Otherwise,
            and always under "auto" or for another predictor, these get a notice.
        reflection_lm: The model that writes and revises. By default, the one that classifies.
        budget: Caps on the whole compile, checked before each call. At a cap, the best round so far is returned.
        checkpoint: A JSON file that keeps every reply and round, so that the same compile can resume.
        concurrency: How many calls run at once.
        progress: Whether to show each round on standard error.
    """

    def __init__(
        self,
        max_rounds: int = 10,
        threshold: float = 0.9,
        *,
        preset: str | Preset = "paper",
        definitions: Source = "generated",
        metric: Metric | None = None,
        strict: bool = True,
        reflection_lm: dspy.LM | None = None,
        budget: Budget | None = None,
        checkpoint: StrPath | None = None,
        concurrency: int = 8,
        progress: bool = True,
    ) -> None:
        super().__init__()
        if max_rounds < 0 or not 0 <= threshold <= 1:
            raise InputError(f"max_rounds must be 0 or more and threshold from 0 to 1, not {max_rounds}, {threshold}")
        if isinstance(preset, str) and preset not in PRESETS:
            raise InputError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
        if definitions not in get_args(Source):
            raise InputError('definitions must be "generated" or "supplied"; give your own text to the Classifier')
        self.max_rounds, self.threshold, self.definitions = max_rounds, threshold, definitions
        self.preset = PRESETS[preset] if isinstance(preset, str) else preset
        self.metric, self.strict = metric, strict
        self.reflection_lm, self.budget, self.checkpoint = reflection_lm, budget, checkpoint
        self.concurrency, self.progress = concurrency, progress

    def compile(
        self,
        student: Module,
        *,
        trainset: Rows,
        demoset: Rows | None = None,
        valset: Rows | None = None,
        target: str | None = None,
        metric: Metric | None = None,
        keep_right: Rows | None = None,
    ) -> Module:
        """A copy of `student` with the best prompt, and the whole record as `compile_history`.

        Args:
            demoset: The first examples. By default three rows a type come out of `trainset`.
            valset: Rows whose score picks the winner. The model never reflects on them.
            target: The output field to learn, or "predictor.field", where more than one holds labels.
            metric: In place of the constructor's.
            keep_right: Rows that the result must get right. One that `student` gets right never goes wrong.
        """
        if metric := metric or self.metric:
            check_metric(metric)
        enrolled, data = self._enrol(student, target, trainset, demoset, valset, keep_right)
        with (
            Progress(shown=self.progress) as progress,
            Ledger(
                concurrency=self.concurrency, budget=self.budget, checkpoint=self.checkpoint, on_progress=progress.step
            ) as ledger,
        ):
            course = Course(enrolled, data, ledger, self.preset, self.reflection_lm, metric)
            self._preview(course)
            find_shown(enrolled, ledger, data.training)
            wrong_before = course.wrong_before()
            algorithm = self._algorithm(course)
            reason = self._run(algorithm, progress)
            choice = _guarded(algorithm.choose(), wrong_before)
            history = CompileHistory(
                model=model_name(course.lm),
                reflection_model=model_name(self.reflection_lm or course.lm),
                threshold=self.threshold,
                rounds=tuple(algorithm.done),
                stop_reason=reason,
                usage=ledger.usage,
                folds=self.preset.folds,
                candidates=choice.candidates,
                kept=choice.kept,
                doubts=choice.doubts,
            )
            progress.say(history.summary())
        guide = None if choice.kept == "unchanged" else choice.guide
        compiled: Module = enrolled.finished(guide, self._provenance(history))
        compiled.compile_history = history
        return compiled

    def estimate(
        self,
        student: dspy.Module,
        *,
        trainset: Rows,
        demoset: Rows | None = None,
        valset: Rows | None = None,
        target: str | None = None,
        keep_right: Rows | None = None,
    ) -> CompileEstimate:
        """Validate the rows and estimate what `compile` would spend if each predictor runs once a row, with no call."""
        enrolled, data = self._enrol(student, target, trainset, demoset, valset, keep_right)
        course = Course(enrolled, data, Ledger(concurrency=self.concurrency), self.preset, self.reflection_lm)
        return estimate_compile(self._preview(course), self.max_rounds)

    def _enrol(self, program: dspy.Module, target: str | None, *splits: Rows | None) -> tuple[Student, TrainingData]:
        named = dict(zip(("trainset", "demoset", "valset", "keep_right"), splits, strict=True))
        student, data = enrol(program, named, target=target, strict=self.strict and not self.preset.folds)
        # The paper's algorithm leaves a Classifier's wording alone, because its checkpoints are keyed by prompt.
        return (student.neutral(), data) if self.preset.folds else (student, data.with_demos(student.output.names))

    def _algorithm(self, course: Course) -> Algorithm:
        return Auto(course) if self.preset.folds else Paper(course, self.definitions, self.threshold)

    def _preview(self, course: Course) -> Algorithm:
        """Before the first call: refuse what the algorithm cannot work with, and say what the run will take."""
        algorithm = self._algorithm(course)
        for notice in forecast_compile(algorithm):
            logger.warning(notice)
        return algorithm

    def _run(self, algorithm: Algorithm, progress: Progress) -> StopReason:
        try:
            for round_ in algorithm.rounds(self.max_rounds):
                algorithm.course.ledger.record(algorithm.done)
                progress.say(str(round_))
        except BudgetExceeded as error:
            if not algorithm.done:
                raise BudgetExceeded(f"no round could be scored: {error}") from None
            return "budget"
        return algorithm.finished() or "max_rounds"

    def _provenance(self, history: CompileHistory) -> dict[str, Any]:
        best = history.best
        provenance = {
            "optimizer": "PRO",
            "preset": next((name for name, preset in PRESETS.items() if preset == self.preset), "custom"),
            "model": history.model,
            "reflection_model": history.reflection_model,
            "rounds": history.rounds[-1].number,
            "best_round": best.number,
            "stop_reason": history.stop_reason,
            "macro_f1_by_round": [round_.scores.macro_f1 for round_ in history.rounds],
            "scores": {column: best.f1(column) if best.rows(column) else None for column in history.columns},
        }
        if history.candidates or history.kept != "guide":
            candidates = {candidate.name: candidate.scores.macro_f1 for candidate in history.candidates}
            provenance |= {"kept": history.kept, "macro_f1_by_candidate": candidates}
        return provenance


def _guarded(choice: Choice, wrong_before: set[str]) -> Choice:
    """The choice, unless it gets a `keep_right` row wrong that the program got right."""
    if regressed := [place for place in choice.standing.broken if place not in wrong_before]:
        logger.warning("The program is returned unchanged: the best new prompt gets %s wrong.", ", ".join(regressed))
        return replace(choice, kept="unchanged")
    if choice.standing.broken:
        logger.warning("Still wrong, as before the compile: %s.", ", ".join(choice.standing.broken))
    return choice
