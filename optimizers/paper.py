"""The steps of PRO's loop as the paper has them, in the order that `refine` takes them.

There is one guide, drafted from the demonstration set, and scored and revised on the reflection set. `auto` replaces
some of these steps, in auto.py.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wellposed.definitions import Case, Definition
from wellposed.errors import ModelError
from wellposed.lm import Predictor, Usage
from wellposed.optimizers.history import (
    Candidate,
    Kept,
    Mistake,
    Performance,
    Revision,
    Round,
    StopReason,
    SuspectLabel,
)
from wellposed.optimizers.metrics import Metric, measure
from wellposed.optimizers.model_calls import Call, Jobs, ModelCalls, runnable
from wellposed.optimizers.presets import Preset
from wellposed.optimizers.target import Answers, Definitions, Guide, Target
from wellposed.optimizers.training import Labelled
from wellposed.programs.reflectors import DefinitionWriter
from wellposed.signatures import reflectors as wording

Source = Literal["generated", "supplied"]

_PARTS = 3  # `hold_out` drops examples a third at a time. One at a time, no two prompts would share a cached prefix.


@dataclass(eq=False)
class Draft:
    """A guide in the making, which `learns_from` some rows and is `scored_on` some."""

    learns_from: list[Labelled]
    scored_on: list[Labelled]
    revisions: dict[str, Revision] = field(default_factory=dict)
    advice: str = ""

    @property
    def definitions(self) -> dict[str, Definition]:
        return {name: revision.definition for name, revision in self.revisions.items()}


class Verdicts(NamedTuple):
    """One type's verdicts on the judged rows. `missed` and `false_alarms` are the paper's R."""

    missed: list[Case]
    false_alarms: list[Case]
    caught: list[Case]
    passed: list[Case]

    @classmethod
    def of(cls, name: str, answers: Answers) -> "Verdicts":
        verdicts = cls([], [], [], [])
        for row, answer in answers.items():
            if name in (answer.labels or ()):
                (verdicts.caught if name in row.labels else verdicts.false_alarms).append(
                    row.as_case(name, answer.note)
                )
            elif answer.labels is not None:
                (verdicts.missed if name in row.labels else verdicts.passed).append(row.as_case(name))
        return verdicts

    @property
    def mistakes(self) -> tuple[Mistake, ...]:
        wrong = self.missed + self.false_alarms
        return tuple(Mistake(question=case.question, missed=case.applies, note=case.note) for case in wrong)

    def under(self, headings: Mapping[str, str]) -> dict[str, Sequence[Case]]:
        return {heading: getattr(self, kind) for kind, heading in headings.items()}


@dataclass(frozen=True)
class Lesson:
    """One type's mistakes under one draft, and the definitions that the reflectors are `shown` beside them."""

    draft: Draft
    name: str
    verdicts: Verdicts
    shown: Definitions
    notes: tuple[str, str]  # a last word to each reflector
    most_examples: int | None
    opening: str = ""  # the user's own words, which stay at the start of the definition

    def revised(self, text: str, cases: Sequence[Case]) -> Definition:
        """Past the limit the older examples go first: the new ones answer this round's mistakes."""
        known = {case.question for case in self.shown[self.name].examples}
        kept = sorted(cases, key=lambda case: case.question in known)[: self.most_examples or None]
        return Definition(
            text=text if self.opening in text else f"{self.opening}\n{text}",
            examples=tuple(case for case in cases if case in kept),
        )


@dataclass(frozen=True, eq=False)
class Contender:
    """A prompt that could be kept. `marks` are how well it did on each row, unless the metric is of the whole set."""

    guide: Guide
    performance: Performance
    marks: Sequence[float]
    answers: Answers


@dataclass
class Steps:
    """The steps, and the state of one compile."""

    target: Target
    calls: ModelCalls
    preset: Preset = field(default_factory=Preset)
    source: Source = "generated"
    reflection_lm: Any = None
    metric: Metric | None = None

    def __post_init__(self) -> None:
        self.data = self.target.data
        self.drafts: list[Draft] = []  # the first is the one that the rounds record and the user gets
        self.rounds: list[Round] = []
        self.contenders: list[Contender] = []  # one for each round
        self.rivals: dict[Kept, Contender] = {}  # the simpler prompts that the rounds must beat
        self.doubts: list[SuspectLabel] = []
        self.calls_left = 0  # what later rounds may still spend, if the preset limits that

    def draft(self) -> None:
        """Each type shows its demonstrations, and has a definition written from them."""
        rows = self.data.training if self.preset.hold_out else self.data.reflection
        supplied, demonstrations = self.target.definitions, self.data.demonstrations
        wanted = [name for name, own in supplied.items() if self.source == "generated" or not own.text]
        calls = {name: self._first_definition(name) for name in wanted if demonstrations(name)}
        replies = dict(zip(calls, self.calls.ask(calls.values(), "writing definitions"), strict=True))
        self.drafts = [draft := Draft(rows, rows)]
        for name, own in supplied.items():
            outputs, error = (replies[name].outputs, replies[name].error) if name in replies else ({}, "")
            draft.revisions[name] = Revision(
                outcome="failed" if error else "written" if outputs else "supplied",
                definition=Definition(
                    text=outputs.get("definition", own.text), examples=own.examples or demonstrations(name)
                ),
                analysis=outputs.get("analysis", ""),
                error=error,
            )

    def _first_definition(self, name: str) -> Call:
        if not self.preset.contrast:
            texts = wording.render_texts(self.data.demonstrations(name))
            return self.writing(DefinitionWriter(), {"subject": self.target.subject, "texts": texts}, name)
        cases = [
            row.as_case(name).model_copy(update={"note": wording.render_labels([t for t in row.labels if t != name])})
            for row in self.data.training
        ]
        groups: dict[str, Sequence[Case]] = {
            wording.WITH_TYPE: [case for case in cases if case.applies],
            wording.WITHOUT_TYPE: [case for case in cases if not case.applies],
        }
        inputs = {"guide": self.target.describe(self.target.definitions), "texts": wording.render_groups(groups)}
        return self.writing(DefinitionWriter(contrast=True), inputs, name)

    def classify(self) -> Answers:
        (draft,) = self.drafts
        jobs = self.jobs(self.guide(draft), draft.scored_on)
        quoted = {case.question for definition in draft.definitions.values() for case in definition.examples}
        held = [row for row in draft.scored_on if row.question in quoted] if self.preset.hold_out else []
        for part in (held[start::_PARTS] for start in range(_PARTS)):
            rest = {name: each.without({row.question for row in part}) for name, each in draft.definitions.items()}
            jobs |= self.jobs(Guide(rest), part)
        return self.run(jobs, "classifying")

    def evaluate(self, answers: Answers) -> None:
        """Score the round, and record it."""
        draft = self.drafts[0]
        contender = self.assess(self.guide(draft), answers)
        if not self.rounds and not any(each.performance.scores.judged for each in [contender, *self.rivals.values()]):
            failure = [answer.error for answer in answers.values()][-1]
            raise ModelError(f"the model classified none of {len(answers)} rows; the last failure: {failure}")
        round_ = Round(
            number=len(self.rounds),
            revisions=dict(draft.revisions),
            predictions=tuple(answers[row].labels for row in self.data.training if row in answers),
            rules=draft.advice,
            usage=self.calls.usage - sum((earlier.usage for earlier in self.rounds), Usage()),
            **dict(contender.performance),
        )
        self.contenders.append(contender)
        self.rounds.append(round_)
        self.calls.record(self.rounds)

    def assess(self, guide: Guide, answers: Answers) -> Contender:
        """A finished prompt's performance on the validation set or, without one, in `answers`."""
        checked = self.run(self.jobs(guide, self.data.validation + self.data.keep_right), "checking")
        scored = {row: checked[row] for row in self.data.validation} or answers
        judged = {row: answer for row, answer in scored.items() if answer.labels is not None}
        marks: list[float] = [answer.labels == row.labels for row, answer in scored.items()]
        value = None
        if self.metric and judged:
            value, by_row = measure(self.metric, [(row.example, answer.prediction) for row, answer in judged.items()])
            known = dict(zip(judged, by_row, strict=False))
            marks = [known.get(row, min(by_row)) for row in scored] if by_row else []
        broken = tuple(row.place for row in self.data.keep_right if checked[row].labels != row.labels)
        performance = self.target.score(judged, len(scored) - len(judged))
        return Contender(guide, performance.model_copy(update={"metric": value, "broken": broken}), marks, answers)

    def open_types(self, answers: Answers) -> list[str]:
        """The types that may still change."""
        return [
            name
            for name, revision in self.rounds[-1].revisions.items()
            if not (revision.converged or revision.outcome == "untested") or self._verdicts_moved(name)
        ]

    def reason_to_stop(self) -> StopReason | None:
        """Any reason not to reflect. The paper has none."""
        return None

    def lessons(self, names: Sequence[str], answers: Answers) -> list[Lesson]:
        """Begin the next round: settle the types that keep their text, and collect the mistakes of the others."""
        (draft,) = self.drafts
        before, lessons = draft.definitions, []
        for name, old in before.items():
            verdicts = Verdicts.of(name, answers)
            if name in names and self._can_undo(name) and self.rounds[-1].f1(name) < self.rounds[-2].f1(name):
                earlier = self.rounds[-2].definitions[name]
                draft.revisions[name] = Revision(outcome="undone", definition=earlier, converged=True)
            elif name in names and verdicts.mistakes:
                limit = self.preset.max_examples
                notes = ("", wording.LIMIT.format(limit) if limit else "")
                lessons.append(Lesson(draft, name, verdicts, before, notes, limit))
            elif not any(name in row.labels for row in answers):
                draft.revisions[name] = Revision(outcome="untested", definition=old)
            elif name in names:  # with rows unjudged, "no mistakes" proves nothing
                proven = all(answer.labels is not None for answer in answers.values())
                draft.revisions[name] = Revision(outcome="unchanged", definition=old, rouge=1.0, converged=proven)
            else:
                draft.revisions[name] = Revision(outcome="frozen", definition=old, converged=True)
        return lessons

    def _can_undo(self, name: str) -> bool:
        return self.preset.undo and self.rounds[-1].revisions[name].outcome == "revised"

    def _verdicts_moved(self, name: str) -> bool:
        """One added "not" barely moves ROUGE, but it shows in the verdicts."""
        verdicts = [[name in (labels or ()) for labels in round_.predictions] for round_ in self.rounds[-2:]]
        return self._can_undo(name) and verdicts[0] != verdicts[1]

    def reflect(self, lessons: Sequence[Lesson]) -> Iterator[tuple[Lesson, Revision]]:
        """What the two reflectors make of each lesson. Where one fails, its half of the text stays as it was."""
        calls = [call for lesson in lessons for call in self._reflectors(lesson)]
        replies = self.calls.ask(calls, "reflecting")
        for lesson, chooser, definition, examples in zip(
            lessons, calls[1::2], replies[::2], replies[1::2], strict=True
        ):
            old, error = lesson.shown[lesson.name], definition.error or examples.error
            cases = old.examples if examples.error else chooser.module.chosen(examples.outputs["examples"])
            revision = Revision(
                outcome="failed" if error else "revised",
                definition=lesson.revised(definition.outputs.get("definition", old.text), cases),
                mistakes=lesson.verdicts.mistakes,
                analysis=definition.outputs.get("analysis", ""),
                error=error,
            )
            yield lesson, revision

    def _reflectors(self, lesson: Lesson) -> Iterator[Call]:
        """The call to the definition reflector, and then the one to the example reflector."""
        current, verdicts = lesson.shown[lesson.name].examples, lesson.verdicts
        known = {case.question for case in current}
        offered = verdicts.missed + verdicts.false_alarms + (verdicts.passed if self.preset.contrast else [])
        candidates = [*current, *(case for case in offered if case.question not in known)]
        groups = verdicts.under(self.target.headings)
        results = wording.render_groups(groups), wording.render_groups({wording.CURRENT: current, **groups}, candidates)
        for reflector, text, note in zip(self.target.reflectors(candidates), results, lesson.notes, strict=True):
            inputs = {"guide": self.target.describe(lesson.shown), "results": f"{text}\n\n{note}" if note else text}
            yield self.writing(reflector, inputs, lesson.name)

    def choose(self) -> tuple[Kept, Contender, list[Candidate]]:
        """The prompt to keep, after its name and before the other kinds tried: the best round, the earlier on a tie."""
        return "guide", max(self.contenders, key=lambda each: each.performance.rank), []

    def wrong_at_first(self) -> set[str]:
        """The places of the `keep_right` rows that the program gets wrong as it is."""
        answers = self.run(self.jobs(None, self.data.keep_right), "checking")
        return {row.place for row, answer in answers.items() if answer.labels != row.labels}

    def guide(self, draft: Draft) -> Guide:
        return Guide(draft.definitions, draft.advice)

    def jobs(self, guide: Guide | None, rows: Sequence[Labelled], hidden: Collection[Labelled] = ()) -> Jobs:
        return dict.fromkeys(rows, runnable(self.target, guide, hidden)) if rows else {}

    def run(self, jobs: Jobs, stage: str) -> Answers:
        return self.calls.answer(self.target, jobs, stage)

    def writing(self, module: Predictor, inputs: dict[str, Any], name: str | None = None) -> Call:
        """A call to the model that reflects, about the type `name` if one is given."""
        module.lm = self.reflection_lm or self.target.predictor.lm
        inputs = inputs | (self.target.about(name, module) if name else {})
        return Call(module, inputs, attempt=max(len(self.rounds) - 1, 0))
