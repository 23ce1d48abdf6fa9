"""The model calls of one compile, and the checkpoint that saves their replies.

PRO is deterministic once the replies are known. So a checkpoint holds the replies, keyed by model and prompt, and to
resume is to run again from the start with them at hand. A changed row or option changes the keys that it affects.

A program's own `forward` runs every time, and only its calls are saved. So a resumed compile sees the code as it is
now, and a call that comes before the taught predictor is paid for once, however many prompts are tried.
"""

import asyncio
import hashlib
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from types import MethodType
from typing import Any, TypeVar

import dspy
from pydantic import TypeAdapter, ValidationError

from wellposed.errors import InputError, OutageError, ReplyError, WellposedError
from wellposed.files import StrPath, write_text
from wellposed.lm import Budget, Predictor, Usage, current_lm, model_fingerprint
from wellposed.lm.predictor import mix_in
from wellposed.optimizers.history import Round
from wellposed.optimizers.target import Answer, Answers, Guide, Target
from wellposed.optimizers.training import Labelled, to_json
from wellposed.programs.base import Messages, all_predictors
from wellposed.runs import Outcome, Progress, Run, check_outputs
from wellposed.values import Value
from wellposed.versioned import dump_versioned, parse_versioned, read_saved

FORMAT_VERSION = 2

_DSPY_KEYWORDS = ("signature", "demos", "config")
_COMPLETIONS = "_completions"
_SETTING = "wellposed_visit"  # a DSPy setting, because DSPy carries those into its own threads
_adapter_for = cache(TypeAdapter)

Item = TypeVar("Item")
Result = TypeVar("Result")

Jobs = dict[Labelled, dspy.Module]
"""Rows, each with the `runnable` copy of the program that is to be run on it."""


class Reply(Value):
    """A call's outputs, or why it has none."""

    outputs: dict[str, Any] = {}  # noqa: RUF012  (pydantic copies it)
    error: str = ""
    usage: Usage = Usage()


class Checkpoint(Value):
    rounds: tuple[Round, ...]
    replies: dict[str, Reply]


@dataclass
class Call:
    """A predictor and its inputs, among which may be DSPy's own keywords, such as `config`.

    `attempt` sets apart a prompt that is asked again on purpose, as for a vote or in a later round.
    """

    module: Any
    inputs: dict[str, Any]
    attempt: int = 0
    fresh: dspy.Prediction | None = None
    """The prediction, if this call was made and not found among the saved replies."""

    @property
    def lm(self) -> dspy.BaseLM:
        return current_lm(self.inputs.get("lm") or self.module.lm)

    @property
    def messages(self) -> Messages:
        return self.module.messages(**self.inputs)  # type: ignore[no-any-return]

    @cached_property
    def key(self) -> str:
        options = {name: repr(self.inputs[name]) for name in _DSPY_KEYWORDS if name in self.inputs}
        options |= to_json(self.module.config)
        request = [self.messages, [options]] if options else [self.messages]
        return hashlib.sha256(json.dumps([model_fingerprint(self.lm), self.attempt, request]).encode()).hexdigest()[:20]

    def make(self) -> Reply:
        """A failed call raises ModelError."""
        self.fresh = Predictor.forward(self.module, **self.inputs)
        if (completions := self.fresh.completions) and len(completions) > 1:
            return Reply(outputs={_COMPLETIONS: [to_json(dict(each.items())) for each in completions]})
        return Reply(outputs=to_json(dict(self.fresh.items())))

    def restore(self, reply: Reply) -> dspy.Prediction:
        """The prediction from its saved JSON, with enums and models back in their types. It joins DSPy's trace."""
        signature = dspy.ensure_signature(self.inputs.get("signature") or self.module.signature)
        fields = signature.output_fields
        completions = [dict(each) for each in reply.outputs.get(_COMPLETIONS, [reply.outputs])]
        for completion in completions:
            for name in completion.keys() & fields.keys():
                with suppress(ValidationError):
                    completion[name] = _adapter_for(fields[name].annotation).validate_python(completion[name])
        prediction = dspy.Prediction.from_completions(completions, signature=signature)
        if dspy.settings.trace is not None:
            dspy.settings.trace.append((self.module, self.inputs, prediction))
        return prediction


def runnable(target: Target, guide: Guide | None, hidden: Collection[Labelled] = ()) -> dspy.Module:
    """A taught copy of the program, whose calls go through the saved replies and whose taught part is watched."""
    program = target.taught(guide, hidden)
    for predictor in all_predictors(program).values():
        mix_in(predictor, _Saving)
    part = target.part_of(program)
    part.forward, part.aforward = MethodType(_watched_forward, part), MethodType(_Saving.aforward, part)
    return program


class _Reached(BaseException):
    """Stops `forward` at the taught part, and holds its inputs. Not an Exception, so that `forward` cannot catch it."""


@dataclass
class _Visit:
    """One run of `forward`. Afterwards, `written` is what the taught part returned."""

    run: Run[Reply]
    stop_at_part: bool = False
    asked: Counter[str] = field(default_factory=Counter)  # since `forward` may ask the same again on purpose
    written: Any = None
    failure: WellposedError | None = None

    def follow(self, program: dspy.Module, row: Labelled) -> Any:
        try:
            with dspy.context(trace=[], **{_SETTING: self}):  # BestOfN and Refine read the trace
                synchronous = hasattr(type(program), "forward")
                returned = program(**row.inputs) if synchronous else asyncio.run(program.acall(**row.inputs))
        except Exception as error:
            error.add_note(f"while running {row.place}")
            if not self.failure:
                raise
        if self.failure:  # even if `forward` caught it: its fallback is no answer of the model's
            raise self.failure
        return returned


class _Saving(Predictor):
    def forward(self, **inputs: Any) -> dspy.Prediction:
        visit, first = _current_visit(), Call(self, inputs)
        try:
            call = Call(self, inputs, repeats) if (repeats := visit.asked[first.key]) else first
            visit.asked[first.key] += 1
            reply = visit.run.once(call.key, call.make)
        except WellposedError as error:
            if not isinstance(error, ReplyError):  # handling an unreadable reply is the program's own business
                visit.failure = error
            raise
        return call.restore(reply) if call.fresh is None else call.fresh

    async def aforward(self, *positional: Any, **inputs: Any) -> dspy.Prediction:
        return self(*positional, **inputs)


def _current_visit() -> _Visit:
    visit: _Visit | None = dspy.settings.get(_SETTING)
    if visit is None:
        raise InputError("forward calls a predictor in a thread without DSPy's settings: use dspy.Parallel")
    return visit


def _watched_forward(part: Any, *positional: Any, **inputs: Any) -> Any:
    visit = _current_visit()
    if visit.stop_at_part:
        raise _Reached(inputs | dict(zip(["question"], positional, strict=False)))  # only our programs take those
    visit.written = type(part).forward(part, *positional, **inputs)
    return visit.written


@dataclass
class ModelCalls:
    """Makes calls concurrently, within the budget, and never pays for one twice. Get it from `checkpointed`."""

    run: Run[Reply]
    progress: Progress
    checkpoint: Path | None = None
    rounds: tuple[Round, ...] = ()

    @property
    def usage(self) -> Usage:
        """What the compile has cost, replies from the checkpoint included. The caps are on this."""
        return self.run.usage

    def ask(self, calls: Collection[Call], stage: str) -> list[Reply]:
        """A reply for each call. That of a failed call holds the error."""
        for call in calls:  # the saved ones first, so that a cap holds from the first new call
            if self.run.find(call.key):
                self._reply(call)
        return [each.value or Reply(error=str(each.error)) for each in self._each(self._reply, calls, stage)]

    def answer(self, target: Target, jobs: Jobs, stage: str) -> Answers:
        """What each row's program returns for it."""

        def answer(row: Labelled) -> Answer:
            visit = _Visit(self.run)
            returned = visit.follow(jobs[row], row)
            return target.answer_in(row, returned, visit.written)

        outcomes = self._each(answer, jobs, stage)
        return {each.item: each.value or Answer(None, error=str(each.error)) for each in outcomes}

    def find_shown(self, target: Target) -> None:
        """Set each row's `shown` by running `forward` as far as the taught part, whose examples are in its terms."""
        if target.part is target.program:
            return
        program, rows = runnable(target, None), target.data.training

        def look(row: Labelled) -> None:
            try:
                _Visit(self.run, stop_at_part=True).follow(program, row)
                row.reaches_predictor = False
            except _Reached as reached:
                row.shown = target.shown(*reached.args)

        self._each(look, rows, "following forward")
        if not any(row.reaches_predictor for row in rows):
            raise InputError(f"forward never calls {target.output.path}, so its prompt has no effect on these rows")

    def record(self, rounds: Sequence[Round]) -> None:
        """Show the round that has just ended, and keep all in the checkpoint for whoever reads it."""
        self.rounds = tuple(rounds)
        self.progress.say(str(rounds[-1]))
        self.save()

    def save(self) -> None:
        if self.checkpoint:
            content = Checkpoint(rounds=self.rounds, replies=self.run.results())
            write_text(self.checkpoint, dump_versioned(content, FORMAT_VERSION), like=[self.run.db.path])

    def _reply(self, call: Call) -> Reply:
        return self.run.once(call.key, call.make)

    def _each(self, work: Callable[[Item], Result], items: Collection[Item], stage: str) -> list[Outcome[Item, Result]]:
        outcomes, unanswered = [], 0
        for outcome in self.run.each(work, items, stage):
            outcomes.append(outcome)
            unanswered += isinstance(outcome.failure, OutageError)
            if 2 * unanswered > len(items):  # however short the step, the next cannot be built on less than half
                raise OutageError(f"the model is not answering ({outcome.error}); run it again to go on")
        return sorted(outcomes, key=lambda outcome: outcome.index)


@contextmanager
def checkpointed(
    checkpoint: StrPath | None, concurrency: int, budget: Budget | None = None, *, shown: bool = False
) -> Iterator[ModelCalls]:
    """Model calls that start from the checkpoint, and hold it against other runs."""
    path, saved = None if checkpoint is None else Path(checkpoint), Checkpoint(rounds=(), replies={})
    check_outputs([path])
    if path and path.exists():
        saved = parse_versioned(read_saved(path), Checkpoint, FORMAT_VERSION, name=str(path), what="a checkpoint")
    with (
        Progress(shown=shown) as progress,
        Run.behind(path, Reply, concurrency=concurrency, budget=budget, progress=progress.step) as run,
    ):
        run.read_in({key: reply for key, reply in saved.replies.items() if not reply.error})
        calls = ModelCalls(run, progress, path, saved.rounds)
        calls.save()
        try:
            yield calls
        finally:
            calls.save()
