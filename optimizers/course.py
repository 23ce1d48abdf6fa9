"""What the two algorithms share: the student, its rows and the ledger, and the few things done with all three."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import dspy

from wellposed.errors import ModelError
from wellposed.lm import Predictor, Usage, current_lm
from wellposed.optimizers import running
from wellposed.optimizers.history import Candidate, Kept, Round, Standing, StopReason, SuspectLabel
from wellposed.optimizers.ledger import Call, Ledger
from wellposed.optimizers.objective import Metric, stand
from wellposed.optimizers.presets import Preset
from wellposed.optimizers.running import RowAnswer, Trial
from wellposed.optimizers.student import Guide, Student
from wellposed.optimizers.training import Labelled, TrainingData


@dataclass
class Course:
    student: Student
    data: TrainingData
    ledger: Ledger
    preset: Preset = field(default_factory=Preset)
    reflection_lm: Any = None
    metric: Metric | None = None

    @property
    def lm(self) -> dspy.BaseLM:
        return current_lm(self.student.predictor.lm)

    def trials(self, guide: Guide, rows: Sequence[Labelled], hidden: Collection[Labelled] = ()) -> list[Trial]:
        program = running.routed(self.student, self.student.taught(guide, hidden))
        return [(program, row) for row in rows]

    def run(self, trials: Sequence[Trial], stage: str = "classifying") -> list[RowAnswer]:
        return running.run(self.student, self.ledger, trials, stage) if trials else []

    def reflect(self, module: Predictor, inputs: dict[str, Any], attempt: int = 0) -> Call:
        module.lm = self.reflection_lm or self.student.predictor.lm
        return Call(module, inputs, attempt)

    def checks(self, guide: Guide) -> list[Trial]:
        """The trials of a finished prompt: the validation set, then the rows that must stay right."""
        return self.trials(guide, self.data.validation + self.data.keep_right)

    def stand(
        self, scored: Sequence[tuple[Labelled, RowAnswer]], checked: Sequence[RowAnswer], *, must: bool
    ) -> Standing:
        """The standing on the validation set or, without one, on `scored`. `checked` are the answers to `checks`."""
        pairs = list(zip(self.data.validation + self.data.keep_right, checked, strict=True))
        scored, guarded = pairs[: len(self.data.validation)] or scored, pairs[len(self.data.validation) :]
        standing = stand(self.student.output, self.metric, scored, guarded)
        if must and not standing.scores.judged:
            last = scored[-1][1].error
            raise ModelError(f"the model classified none of {len(scored)} rows; the last failure: {last}")
        return standing

    def wrong_before(self) -> set[str]:
        """The `keep_right` rows that the program gets wrong as it was given."""
        program, rows = running.routed(self.student, self.student.copy()), self.data.keep_right
        answers = self.run([(program, row) for row in rows])
        return {row.place for row, answer in zip(rows, answers, strict=True) if answer.labels != row.labels}


@dataclass(frozen=True)
class Choice:
    """The prompt to keep, and what there is to tell about it."""

    kept: Kept
    guide: Guide
    standing: Standing
    candidates: tuple[Candidate, ...] = ()
    doubts: tuple[SuspectLabel, ...] = ()


@dataclass(frozen=True)
class Plan:
    """The calls of round 0 and of each later round, with text of the usual length where a model has yet to write."""

    first: tuple[Sequence[Trial], Sequence[Call]]
    later: tuple[Sequence[Trial], Sequence[Call]]


class Algorithm(ABC):
    """A way to go from labelled rows to a prompt, in rounds."""

    def __init__(self, course: Course) -> None:
        self.course = course
        self.done: list[Round] = []

    def rounds(self, max_rounds: int) -> Iterator[Round]:
        while not self.done or not (self.finished() or len(self.done) > max_rounds):
            round_ = self.next_round()
            spent = sum((earlier.usage for earlier in self.done), Usage())
            self.done.append(round_.model_copy(update={"usage": self.course.ledger.usage - spent}))
            yield self.done[-1]

    @property
    def best(self) -> Round:
        return max(self.done, key=lambda round_: round_.rank)

    @abstractmethod
    def next_round(self) -> Round: ...

    @abstractmethod
    def finished(self) -> StopReason | None:
        """Why no further round is wanted, if none is."""

    @abstractmethod
    def choose(self) -> Choice: ...

    @abstractmethod
    def plan(self) -> Plan: ...
