"""PRO: classify, reflect on the mistakes, revise definitions and examples, until the text stops changing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar, get_args

import dspy
from dspy.teleprompt import Teleprompter

from wellposed.errors import BudgetExceeded, InputError
from wellposed.files import StrPath
from wellposed.lm import Budget, Usage, model_name
from wellposed.optimizers.convergence import similarity
from wellposed.optimizers.estimate import CompileEstimate, estimate_compile
from wellposed.optimizers.history import CompileHistory, Revision, Round, StopReason
from wellposed.optimizers.ledger import Ledger
from wellposed.optimizers.presets import PRESETS, Preset
from wellposed.optimizers.steps import Source, Steps, only_classifier
from wellposed.optimizers.training import TrainingData, prepare
from wellposed.programs import Classifier
from wellposed.runs import Progress

Student = TypeVar("Student", bound=dspy.Module)
Rows = Iterable[dspy.Example]


class PRO(Teleprompter):
    """Compile a `Classifier`, alone or inside your own module, from a few dozen labelled rows.

    Args:
        max_rounds: The most revisions to try. Round 0 scores the first definitions, and is not counted.
        threshold: A type freezes once ROUGE-1 of its old text against its new text exceeds this.
        preset: "paper", "improved", or a `Preset` of your own.
        definitions: "generated" writes each first definition from the rows; "supplied" starts from the student's.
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
        self.reflection_lm, self.budget, self.checkpoint = reflection_lm, budget, checkpoint
        self.concurrency, self.progress = concurrency, progress

    def compile(
        self, student: Student, *, trainset: Rows, demoset: Rows | None = None, valset: Rows | None = None
    ) -> Student:
        """A copy of `student` with the best round's definitions, and the whole record as `compile_history`.

        `demoset` supplies the first examples; by default three rows a type come out of `trainset`. With a `valset`,
        its score picks the best round, and the model never reflects on it.
        """
        classifier = only_classifier(student)
        data = prepare(classifier.taxonomy, trainset, demoset, valset)
        rounds: list[Round] = []
        with (
            Progress(shown=self.progress) as progress,
            Ledger(
                concurrency=self.concurrency, budget=self.budget, checkpoint=self.checkpoint, on_progress=progress.step
            ) as ledger,
        ):
            steps = self._steps(classifier, data, ledger)
            reason: StopReason
            try:
                for round_ in self._rounds(steps):
                    rounds.append(round_)
                    ledger.record(rounds)
                    progress.say(str(round_))
                reason = "max_rounds" if self._open_types(rounds) else "converged"
            except BudgetExceeded as error:
                if not rounds:
                    raise BudgetExceeded(f"no round could be scored: {error}") from None
                reason = "budget"
            history = CompileHistory(
                model=model_name(classifier.labellers[0].lm),
                reflection_model=model_name(self.reflection_lm or classifier.labellers[0].lm),
                threshold=self.threshold,
                rounds=tuple(rounds),
                stop_reason=reason,
                usage=ledger.usage,
            )
            progress.say(history.summary())
        return self._finish(student, history)

    def estimate(
        self, student: dspy.Module, *, trainset: Rows, demoset: Rows | None = None, valset: Rows | None = None
    ) -> CompileEstimate:
        """Validate the rows and estimate what `compile` would spend, with no call."""
        classifier = only_classifier(student)
        data = prepare(classifier.taxonomy, trainset, demoset, valset)
        steps = self._steps(classifier, data, Ledger(concurrency=self.concurrency))
        return estimate_compile(steps, self.definitions, self.max_rounds)

    def _steps(self, classifier: Classifier, data: TrainingData, ledger: Ledger) -> Steps:
        steps = Steps(classifier, data, ledger, self.preset, self.reflection_lm)
        if not steps.rows:
            raise InputError("every row is a demonstration, so none is left to reflect on: add rows to the trainset")
        return steps

    def _rounds(self, steps: Steps) -> Iterator[Round]:
        rounds: list[Round] = []
        spent = Usage()
        revisions = steps.draft(self.definitions)
        while True:
            definitions = {name: revision.definition for name, revision in revisions.items()}
            predictions, scores = steps.judge(definitions, must_answer=not rounds)
            usage, spent = steps.ledger.usage - spent, steps.ledger.usage
            rounds.append(
                Round(number=len(rounds), revisions=revisions, predictions=predictions, scores=scores, usage=usage)
            )
            yield rounds[-1]
            if len(rounds) > self.max_rounds or not self._open_types(rounds):
                return
            revisions = self._next_revisions(steps, rounds)

    def _next_revisions(self, steps: Steps, rounds: Sequence[Round]) -> dict[str, Revision]:
        last = rounds[-1]
        revisions = {
            name: Revision(outcome="frozen", definition=definition, converged=True)
            for name, definition in last.definitions.items()
        }
        to_revise = []
        for name in self._open_types(rounds):
            if self.preset.undo and _just_revised(rounds, name) and last.f1(name) < rounds[-2].f1(name):
                earlier = rounds[-2].definitions[name]
                rouge = similarity(last.definitions[name], earlier)
                revisions[name] = Revision(outcome="undone", definition=earlier, rouge=rouge, converged=True)
            else:
                to_revise.append(name)
        return revisions | steps.revise(last, to_revise, self.threshold)

    def _open_types(self, rounds: Sequence[Round]) -> list[str]:
        """The types that have not converged."""
        return [
            name
            for name, revision in rounds[-1].revisions.items()
            if not revision.converged or (self.preset.undo and _verdicts_moved(rounds, name))
        ]

    def _finish(self, student: Student, history: CompileHistory) -> Student:
        # `_compiled` stays unset: DSPy leaves a module that has it out of the `save` of any module around it.
        compiled: Student = student.deepcopy()
        classifier = only_classifier(compiled)
        classifier.define(history.best.definitions)
        classifier.provenance = {
            "optimizer": "PRO",
            "preset": next((name for name, preset in PRESETS.items() if preset == self.preset), "custom"),
            "model": history.model,
            "reflection_model": history.reflection_model,
            "rounds": history.rounds[-1].number,
            "best_round": history.best.number,
            "stop_reason": history.stop_reason,
            "macro_f1_by_round": [round_.scores.macro_f1 for round_ in history.rounds],
            "scores": {column: result.f1 for column, result in history.best.scores.per_type.items()},
        }
        compiled.compile_history = history
        return compiled


def _just_revised(rounds: Sequence[Round], name: str) -> bool:
    return len(rounds) > 1 and rounds[-1].revisions[name].outcome == "revised"


def _verdicts_moved(rounds: Sequence[Round], name: str) -> bool:
    """One added "not" barely moves ROUGE, but it shows in the verdicts."""
    if not _just_revised(rounds, name):
        return False
    before, after = ([name in (labels or ()) for labels in round_.predictions] for round_ in rounds[-2:])
    return before != after
