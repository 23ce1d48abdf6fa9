"""PRO, the optimizer. `refine` is its loop, as section 5 of the paper has it, and `judge` is its ROUGE test.

A preset supplies the loop's steps (paper.py, auto.py). They teach a target, the part of the program whose prompt is
learnt (target.py), from labelled rows (training.py). Each reply is saved, so that a compile resumes (model_calls.py).
"""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar, get_args

import dspy
from dspy.teleprompt import Teleprompter

from wellposed.definitions import Definition
from wellposed.errors import BudgetExceeded, InputError
from wellposed.files import StrPath
from wellposed.lm import Budget, fetch_weights, is_embedded, model_name
from wellposed.optimizers.auto import AutoSteps
from wellposed.optimizers.estimate import CompileEstimate, DryRun
from wellposed.optimizers.history import CompileHistory, StopReason
from wellposed.optimizers.metrics import Metric, check_metric
from wellposed.optimizers.model_calls import ModelCalls, checkpointed
from wellposed.optimizers.paper import Source, Steps
from wellposed.optimizers.presets import PRESETS, Preset
from wellposed.optimizers.solver_target import SolverTarget
from wellposed.optimizers.target import Guide, Target
from wellposed.optimizers.training import Rows, as_examples
from wellposed.programs import DeclarativeSolver
from wellposed.programs.base import find_modules
from wellposed.programs.forecast import ready_embedded
from wellposed.programs.labels import label_field, label_fields
from wellposed.signatures.classifier import render_definition
from wellposed.text import words

logger = logging.getLogger("wellposed")

Module = TypeVar("Module", bound=dspy.Module)

_NO_WRITER = "Writing a prompt is beyond the small embedded model (--reflection-lm names another for that)"


def refine(steps: Steps, max_rounds: int, threshold: float) -> StopReason:
    """Refine each type's definition and examples until they converge."""
    steps.draft()  # the first definitions and examples
    while True:
        answers = steps.classify()  # the classifier
        steps.evaluate(answers)  # the evaluator, whose scores pick the round to keep
        if not (types := steps.open_types(answers)):
            return "converged"
        if reason := steps.reason_to_stop():
            return reason
        if len(steps.rounds) > max_rounds:
            return "max_rounds"

        lessons = steps.lessons(types, answers)  # each type's wrongly classified questions
        for lesson, revision in steps.reflect(lessons):  # the definition reflector and the example reflector
            rouge = judge(lesson.draft.definitions[lesson.name], revision.definition)
            converged = rouge > threshold and not revision.error  # and then it is not refined again
            lesson.draft.revisions[lesson.name] = revision.model_copy(update={"rouge": rouge, "converged": converged})


def judge(old: Definition, new: Definition) -> float:
    """How little a type changed: ROUGE-1 of its definition and examples, joined as the prompt shows them."""
    return rouge1(render_definition(old), render_definition(new))


def rouge1(a: str, b: str) -> float:
    """The ROUGE-1 F-score of two texts in any script: the share of their words that they have in common."""
    first, second = Counter(words(a)), Counter(words(b))
    return 1.0 if a == b else 2 * (first & second).total() / max((first + second).total(), 1)


@dataclass(eq=False)
class PRO(Teleprompter):
    """Compile any DSPy program whose output is a label, or a `DeclarativeSolver`, from a few dozen rows or more.

    Args:
        max_rounds: The most revisions to try. Round 0 scores the first definitions, and is not counted.
        threshold: A type freezes once ROUGE-1 of its old text against its new text exceeds this.
        preset: "auto", "paper" for the paper's settings, "improved", or a `Preset` of your own.
        definitions: "generated" writes each first definition from the rows; "supplied" starts from a `Classifier`'s
            own. "auto" always keeps those, and adds to them.
        metric: Picks the winner in place of macro-F1, and higher is better. Either DSPy's `metric(example,
            prediction)`, which is averaged, or `metric(examples, predictions)` over the whole set.
        strict: Hold a `Classifier` to the paper's rules: refuse a repeated row, or a type that no row has. Otherwise,
            and always under "auto" or for another predictor, these get a notice.
        reflection_lm: The model that writes and revises. By default, the one that classifies, unless that is embedded.
        budget: Caps on the whole compile, checked before each call. At a cap, the best round so far is returned.
        checkpoint: A JSON file that keeps every reply and round, so that the same compile can resume.
        concurrency: How many calls run at once.
        progress: Whether to show each round on standard error.
    """

    max_rounds: int = 10
    threshold: float = 0.9
    _: KW_ONLY
    preset: str | Preset = "auto"
    definitions: Source = "generated"
    metric: Metric | None = None
    strict: bool = True
    reflection_lm: dspy.LM | None = None
    budget: Budget | None = None
    checkpoint: StrPath | None = None
    concurrency: int = 8
    progress: bool = True

    def __post_init__(self) -> None:
        if self.max_rounds < 0 or not 0 <= self.threshold <= 1:
            given = f"{self.max_rounds}, {self.threshold}"
            raise InputError(f"max_rounds must be 0 or more and threshold from 0 to 1, not {given}")
        if isinstance(self.preset, str) and self.preset not in PRESETS:
            raise InputError(f"unknown preset {self.preset!r}; choose from {', '.join(PRESETS)}")
        if self.definitions not in get_args(Source):
            raise InputError('definitions must be "generated" or "supplied"; give your own text to the Classifier')
        self._preset = PRESETS[self.preset] if isinstance(self.preset, str) else self.preset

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
            trainset: Rows with their labels or, for a solver, problems with an `answer`.
            demoset: The first examples. Under "paper", three rows a type come out of `trainset` by default.
            valset: Rows whose score picks the winner. The model never reflects on them.
            target: The output field to learn, or "predictor.field", where more than one holds labels.
            metric: In place of the constructor's.
            keep_right: Rows that the result must get right. One that `student` gets right never goes wrong.
        """
        if metric := metric or self.metric:
            check_metric(metric)
        splits = {"trainset": trainset, "demoset": demoset, "valset": valset, "keep_right": keep_right}
        taught = prepare(student, splits, self._preset, target=target, strict=self.strict)
        if is_embedded(taught.lm):
            self._dry_run(taught, max_rounds=0, then_compile=True)
        fetch_weights(self.reflection_lm or taught.lm)
        with checkpointed(self.checkpoint, self.concurrency, self.budget, shown=self.progress) as calls:
            calls.find_shown(taught)
            steps = self._steps(taught, calls, metric)
            wrong_before = steps.wrong_at_first()
            try:
                reason = refine(steps, self.max_rounds, self.threshold)
            except BudgetExceeded as error:
                if not steps.rounds:
                    raise BudgetExceeded(f"no round could be scored: {error}") from None
                reason = "budget"
            kept, winner, candidates = steps.choose()
            guide: Guide | None = winner.guide
            if regressed := ", ".join(place for place in winner.performance.broken if place not in wrong_before):
                logger.warning("The program is returned unchanged: the best new prompt gets %s wrong.", regressed)
                kept, guide = "unchanged", None
            elif winner.performance.broken:
                logger.warning("Still wrong, as before the compile: %s.", ", ".join(winner.performance.broken))
            history = CompileHistory(
                model=model_name(taught.lm),
                reflection_model=model_name(self.reflection_lm or taught.lm),
                threshold=self.threshold,
                rounds=tuple(steps.rounds),
                stop_reason=reason,
                usage=calls.usage,
                folds=self._preset.folds,
                candidates=tuple(candidates),
                kept=kept,
                doubts=tuple(steps.doubts),
                prompt=tuple(prompt := taught.template(guide)),
                quoted=(guide or Guide()).count_quoted(taught.data.training, prompt),
            )
            calls.progress.say(history.summary())
        compiled: Module = taught.finished(guide, self._provenance(history))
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
        splits = {"trainset": trainset, "demoset": demoset, "valset": valset, "keep_right": keep_right}
        taught = prepare(student, splits, self._preset, target=target, strict=self.strict)
        dry_run = self._dry_run(taught, self.max_rounds)
        return CompileEstimate(least=dry_run.rounds[0].usage, most=dry_run.usage)

    def _steps(self, target: Target, calls: ModelCalls, metric: Metric | None = None) -> Steps:
        kind = AutoSteps if self._preset.folds else Steps
        return kind(target, calls, self._preset, self.definitions, self.reflection_lm, metric)

    def _dry_run(self, target: Target, max_rounds: int, *, then_compile: bool = False) -> DryRun:
        """The whole loop with no model, in which every type makes mistakes and none converges.

        It says how long the embedded model would take. Before a compile, it refuses what is beyond that model.
        """
        steps = self._steps(target, dry_run := DryRun())
        steps.wrong_at_first()
        if refine(steps, max_rounds, threshold=1) == "cost":
            dry_run.add_rows(steps.calls_left)  # cheaper rounds could use them all
        if is_embedded(target.lm):
            if only_pastes := isinstance(steps, AutoSteps) and not steps.can_reflect:
                logger.warning(f"{_NO_WRITER}, so only prompts that need no writing are compared.")
            beyond = [] if self.reflection_lm or only_pastes else [_NO_WRITER]
            work, less = "the first round", "fewer rows or --prompt-tokens N take less"
            ready_embedded(target.program, target.lm, dry_run.minutes, work, less, beyond, dry=not then_compile)
        return dry_run

    def _provenance(self, history: CompileHistory) -> dict[str, Any]:
        kept = history.winner
        provenance = {
            "optimizer": "PRO",
            "preset": next((name for name, preset in PRESETS.items() if preset == self._preset), "custom"),
            "model": history.model,
            "reflection_model": history.reflection_model,
            "rounds": history.rounds[-1].number,
            "best_round": history.best.number,
            "stop_reason": history.stop_reason,
            "macro_f1_by_round": [round_.scores.macro_f1 for round_ in history.rounds],
            "rows_quoted": history.quoted,
            "scores": {column: kept.f1(column) if kept.rows(column) else None for column in history.columns},
        }
        if history.candidates or history.kept != "guide":
            candidates = {candidate.name: candidate.scores.macro_f1 for candidate in history.candidates}
            provenance |= {"kept": history.kept, "macro_f1_by_candidate": candidates}
        return provenance


def prepare(
    program: dspy.Module,
    splits: Mapping[str, Rows | None],
    preset: Preset,
    *,
    target: str | None = None,
    strict: bool = True,
    classifies: bool = True,
) -> Target:
    """Before any call: find what the program can be taught, and read the rows for it.

    `strict` holds a `Classifier` to the paper's rules. Unless it `classifies`, every row may be a demonstration.
    """
    given = {split: as_examples(rows, split) for split, rows in splits.items() if rows is not None}
    if not isinstance(program, dspy.Module):
        raise InputError(f"a dspy.Module is needed, such as dspy.Predict(YourSignature), not {program!r:.60}")
    solvers = find_modules(program, DeclarativeSolver)
    if target in solvers or (len(solvers) == 1 and not (target or label_fields(program))):
        return SolverTarget(program, target or next(iter(solvers)), given)
    output = label_field(program, target, known=list(given["trainset"][0].keys()))
    if preset.folds:
        return Target(program, output, given)
    labeller = Target(program, output, given, neutral=False, strict=strict)
    if not labeller.data.demos:
        labeller.data.pick_demos(labeller.output.names)
    if classifies and not (labeller.data.reflection or preset.hold_out):
        raise InputError("every row is a demonstration, so none is left to reflect on: add rows to the trainset")
    return labeller
