"""Running a program's own `forward` on labelled rows, with each of its model calls going through the ledger.

The calls are saved and `forward` is not. So a resumed compile sees the code as it is now, and a call that comes
before the taught predictor is paid for once, however many candidates are tried.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from types import MethodType
from typing import Any

import dspy
from pydantic import TypeAdapter, ValidationError

from wellposed.errors import InputError, ReplyError, WellposedError
from wellposed.lm import Predictor, current_lm
from wellposed.optimizers.ledger import Call, Ledger
from wellposed.optimizers.student import Student
from wellposed.optimizers.training import Labelled, to_json
from wellposed.programs import Classifier
from wellposed.programs.base import Messages, all_predictors

_SETTING = "wellposed_visit"  # a DSPy setting, because DSPy carries those into its own threads
_DSPY_KEYWORDS = ("signature", "demos", "config")
_COMPLETIONS = "_completions"

Trial = tuple[dspy.Module, Labelled]
"""A copy of the student that `routed` has prepared, and a row to run it on."""


@dataclass(frozen=True)
class RowAnswer:
    """What the program returned for one row. `labels` is None, and `error` says why, if it gave no answer."""

    labels: tuple[str, ...] | None
    prediction: Any = None
    error: str = ""


def routed(student: Student, program: dspy.Module) -> dspy.Module:
    """Prepare a throwaway copy of the student for `run`."""
    if type(program) is not Classifier:
        for predictor in all_predictors(program).values():
            kind: Any = type(predictor)
            predictor.__class__ = _routed_class(kind)
        part = student.part_of(program)
        part.forward = MethodType(_watched_forward, part)
    return program


def run(student: Student, ledger: Ledger, trials: Sequence[Trial], stage: str) -> list[RowAnswer]:
    def answer(trial: Trial) -> RowAnswer:
        program, row = trial
        visit = _Visit(ledger)
        if type(program) is Classifier:  # one unit even when binary, as every checkpoint has it
            returned = dspy.Prediction(**ledger.reply(Call(program, row.inputs)).outputs)
        else:
            returned = visit.run(program, row)
        labels = student.labels_in(returned, visit.written)
        return RowAnswer(labels, returned, "" if labels is not None else f"forward returned no {student.column}")

    return [each.value or RowAnswer(None, error=str(each.error)) for each in ledger.each(answer, trials, stage)]


def find_shown(student: Student, ledger: Ledger, rows: Sequence[Labelled]) -> None:
    """Set each row's `shown` by running `forward` as far as the taught predictor, whose examples are in its terms."""
    if student.part is student.program:
        return
    program = routed(student, student.copy())

    def look(row: Labelled) -> None:
        try:
            _Visit(ledger, stop_at_part=True).run(program, row)
        except _Reached as reached:
            row.shown = {n: reached.inputs[n] for n in student.predictor.signature.input_fields if n in reached.inputs}
        else:
            row.reaches_predictor = False

    ledger.each(look, rows, "following forward")
    if not any(row.reaches_predictor for row in rows):
        raise InputError(f"forward never calls {student.output.path}, so its prompt has no effect on these rows")


def prompts(trial: Trial) -> list[tuple[Any, Messages]]:
    """The model and the prompt of each call, if every predictor is called once. No call is made."""
    program, row = trial
    inputs = row.inputs | row.shown
    return [(current_lm(each.lm), each.messages(**inputs)) for each in all_predictors(program).values()]


class _Reached(BaseException):
    """Not an Exception, so that it passes through the handlers in `forward`."""

    def __init__(self, inputs: dict[str, Any]) -> None:
        self.inputs = inputs


@dataclass
class _Visit:
    """One run of `forward`."""

    ledger: Ledger
    stop_at_part: bool = False
    written: Any = None
    asked: Counter[str] = field(default_factory=Counter)
    failure: WellposedError | None = None

    def run(self, program: dspy.Module, row: Labelled) -> Any:
        try:
            with dspy.context(trace=[], **{_SETTING: self}):  # BestOfN and Refine read the trace
                returned = program(**row.inputs)
        except Exception as error:
            error.add_note(f"while running {row.place}")
            if not self.failure:
                raise
        if self.failure:  # even if `forward` caught it: its fallback is no answer of the model's
            raise self.failure
        return returned

    def call(self, predictor: Predictor, inputs: dict[str, Any]) -> dspy.Prediction:
        call = _PredictorCall(predictor, inputs)
        key = call.key
        if repeats := self.asked[key]:  # asked again on purpose, as for a vote
            call = _PredictorCall(predictor, inputs, repeats)
        self.asked[key] += 1
        try:
            outputs = self.ledger.reply(call).outputs
        except ReplyError:  # handling an unreadable reply is the program's own business
            raise
        except WellposedError as error:
            self.failure = error
            raise
        if call.fresh is not None:
            return call.fresh
        restored = call.restore(outputs)
        if dspy.settings.trace is not None:
            dspy.settings.trace.append((predictor, inputs, restored))
        return restored


class _PredictorCall(Call):
    """A call as `forward` makes it, perhaps with DSPy's own keywords among the inputs."""

    module: Predictor
    inputs: dict[str, Any]
    fresh: dspy.Prediction | None = None

    def __post_init__(self) -> None:
        self.lm = current_lm(self.inputs.get("lm") or self.module.lm)

    @property
    def prompts(self) -> list[Messages]:
        options = {name: repr(self.inputs[name]) for name in _DSPY_KEYWORDS if name in self.inputs}
        extra = [[options | to_json(self.module.config)]] if options or self.module.config else []
        return [self.module.messages(**self.inputs), *extra]

    def answer(self) -> dict[str, Any]:
        self.fresh = Predictor.forward(self.module, **self.inputs)
        several = self.fresh.completions and len(self.fresh.completions) > 1
        completions = [to_json(dict(each.items())) for each in (self.fresh.completions if several else [self.fresh])]
        return {_COMPLETIONS: completions} if several else dict(completions[0])

    def restore(self, outputs: dict[str, Any]) -> dspy.Prediction:
        """The prediction from its saved JSON, with enums and models back in their types."""
        signature = dspy.ensure_signature(self.inputs.get("signature") or self.module.signature)
        completions = [dict(each) for each in outputs.get(_COMPLETIONS, [outputs])]
        for completion in completions:
            for name in completion.keys() & signature.output_fields.keys():
                with suppress(ValidationError):
                    completion[name] = _reader(signature.output_fields[name].annotation)(completion[name])
        return dspy.Prediction.from_completions(completions, signature=signature)


class _Routed(Predictor):
    def forward(self, **inputs: Any) -> dspy.Prediction:
        return _current_visit().call(self, inputs)

    async def aforward(self, **inputs: Any) -> dspy.Prediction:
        return self(**inputs)


@cache
def _routed_class(kind: Any) -> Any:
    """A subclass keeps its own methods, and reaches `_Routed` where it would have reached `dspy.Predict`."""
    return _Routed if issubclass(_Routed, kind) else type(kind)(kind.__name__, (kind, _Routed), {})


@cache
def _reader(annotation: Any) -> Callable[[Any], Any]:
    return TypeAdapter(annotation).validate_python


def _current_visit() -> _Visit:
    visit: _Visit | None = dspy.settings.get(_SETTING)
    if visit is None:
        raise InputError("forward calls a predictor in a thread without DSPy's settings: use dspy.Parallel")
    return visit


def _watched_forward(part: Any, *positional: Any, **inputs: Any) -> Any:
    visit = _current_visit()
    if visit.stop_at_part:
        raise _Reached(inputs | dict(zip(["question"], positional, strict=False)))  # only a Classifier takes those
    visit.written = type(part).forward(part, *positional, **inputs)
    return visit.written
