"""`run`: any program over any table that has its inputs, with its outputs beside the table's own columns."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from wellposed.audit.commands import Audit
from wellposed.audit.results import Results
from wellposed.audit.row import Command, Judgement, Problem, Result, output_names
from wellposed.audit.task import Task, as_chance
from wellposed.data import Bank, Row, Source, open_bank
from wellposed.data.readers.cells import as_json, as_text
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.lm import model_name
from wellposed.lm.confidence import CONFIDENCE
from wellposed.programs import Checker, Classifier, Corrector, Program, load
from wellposed.programs.base import all_predictors
from wellposed.programs.columns import ColumnClassifier
from wellposed.programs.inputs import input_names, match_columns

_ONE_CALL = (ColumnClassifier, dspy.Predict, dspy.ChainOfThought)


class PredictTask(Task):
    """The program's first input takes the place of a problem's question, and the others are its `columns`."""

    def _fitted(self, program: dspy.Module | None) -> dspy.Module:
        if program is None or not input_names(program):
            raise InputError("run needs a program that takes at least one input")
        return program

    def columns_for(self, columns: Iterable[str]) -> dict[str, str]:
        first, *others = self._inputs
        matched = match_columns(self.program, columns, given=[first])
        optional = inspect.signature(type(self.program).forward).parameters  # a predictor's own inputs never are
        if missing := [name for name in others if name not in matched and name not in optional]:
            raise InputError(f"the program reads `{missing[0]}`, and no column has that name")
        return matched

    def _arguments(self, problem: Problem) -> dict[str, Any]:
        cells = {next(iter(self._inputs)): problem.question} | (problem.columns or {})
        return {name: cell if isinstance(cell, list | dict) else as_text(cell) for name, cell in cells.items()}

    def __call__(self, problem: Problem) -> Judgement:
        reply = self.program(**self._arguments(problem))
        if not isinstance(reply, dspy.Prediction):
            raise InputError(f"the program must return a dspy.Prediction, not a {type(reply).__name__}")
        columns = {field: column for column, field in getattr(self.program, "fields", {}).items()}
        outputs = {columns.get(name, name): to_jsonable_python(value, fallback=str) for name, value in reply.items()}
        if (confidence := as_chance(outputs.get(CONFIDENCE))) == outputs.get(CONFIDENCE):
            outputs.pop(CONFIDENCE, None)  # else it is an output of the user's that means something else
        return Judgement(status="done", outputs=outputs, confidence=confidence)


class Predictions(Results):
    """The results of `run`. A row is `done`, with `outputs` and perhaps a `confidence`, or else `unjudged`."""

    noun, statuses = "row", ("done", "unjudged")
    outputs: dict[str, None]  # the names of the program's outputs, in order

    @property
    def own_columns(self) -> list[str]:
        """The program's outputs keep their names, so that `compile` can read them back. Ours give way."""
        ours = (f"run_{name}" if name in self.outputs else name for name in (CONFIDENCE, "status", "reason"))
        return [*self.outputs, *ours]

    @property
    def columns(self) -> list[str]:
        return [*self.names.values(), *self.own_columns]

    def record(self, problem: Problem, verdict: Judgement) -> None:
        super().record(problem, verdict)
        if verdict.outputs.keys() - self.outputs:  # only its replies show what a user's module gives
            self.outputs |= dict.fromkeys(verdict.outputs)
            self.names = output_names(self.own_columns, self.names)

    def __getitem__(self, at: int) -> Result:
        result = super().__getitem__(at)
        values = [*map(result.outputs.get, self.outputs), result.confidence, result.status, result.reason]
        return result.model_copy(update={"extra": result.extra | dict(zip(self.own_columns, values, strict=True))})


@dataclass(eq=False, repr=False, kw_only=True)
class _Predict(Audit):
    least_sure_first: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self._streams = not self.least_sure_first
        if page := next((path for path in self._outputs if path.suffix.lower() == ".html"), None):
            raise InputError(f"{page}: the report shows checked problems, so write this table as .csv, .xlsx or .jsonl")

    def _new_task(self) -> Task:
        return PredictTask("run", self.program)

    def _new_results(self) -> Results:
        results = Predictions("run", self._bank.name, model=model_name(self._task.lm))
        results.outputs = dict.fromkeys(_known_outputs(self._task.program))
        return results

    def _settled(self, row: Row) -> Judgement | None:
        is_empty = not row.question and not any(map(as_text, (self._problem(row).columns or {}).values()))
        return Judgement.unjudged("every input is empty") if is_empty else None

    def _passed_on(self, row: Row) -> dict[str, Any]:
        return {name: as_json(row.cells.get(name)) for name in self._bank.columns}

    def _write(self, results: Results) -> None:
        if self.least_sure_first:
            sureness = [-1 if row.confidence is None else row.confidence for row in results]
            results.order = sorted(results.order, key=sureness.__getitem__)
        super()._write(results)


class _OwnCommand(Audit):
    """A checker or a solver under `run` writes what its own command writes. It states no confidence."""

    def _passed_on(self, row: Row) -> dict[str, Any]:
        return row.extra | {CONFIDENCE: row.extra.get(CONFIDENCE)}


def _known_outputs(program: dspy.Module) -> list[str]:
    """Even if every call fails, a column of the user's with one of these names must not pass for an output."""
    if isinstance(program, ColumnClassifier | Classifier):
        return [program.label if isinstance(program, ColumnClassifier) else "error_types"]
    predictors = all_predictors(program).values() if isinstance(program, _ONE_CALL) else ()
    return [name for each in predictors for name in each.signature.output_fields if name != CONFIDENCE]


def open_table(program: dspy.Module, source: Source | Bank, *, column: str | None = None, **reading: Any) -> Bank:
    """`open_bank`, with the program's first input in the place of the question, unless another `column` is named."""
    first = program.inputs[0] if isinstance(program, ColumnClassifier) else next(iter(input_names(program)), None)
    named = column or (source.column if isinstance(source, Bank) else None)
    return open_bank(source, column=named or (None if first == "question" else first), **reading)


def prepare_run(
    program: dspy.Module | StrPath, source: Source | Bank, *, least_sure_first: bool = False, **options: Any
) -> Audit:
    """What `run` does, ready to `estimate` or to `run`."""
    module = program if isinstance(program, dspy.Module) else load(program)
    bank, ours = open_table(module, source), isinstance(module, Program)
    asks = any(CONFIDENCE in each.signature.output_fields for each in all_predictors(module).values())
    about_problems = ours and not isinstance(module, Classifier | ColumnClassifier)
    if least_sure_first and (about_problems or ((ours or isinstance(module, _ONE_CALL)) and not asks)):
        raise InputError("this program states no confidence, so its rows cannot be put least sure first")
    if not about_problems:
        return _Predict("run", bank, program=module, least_sure_first=least_sure_first, **options)
    command: Command = "fix" if isinstance(module, Corrector) else "check" if isinstance(module, Checker) else "solve"
    return _OwnCommand(command, bank, program=module, **options)


def run(program: dspy.Module | StrPath, source: Source | Bank, **options: Any) -> Results:
    """Apply a program, or an exported one, to each row of a table that has a column for each of its inputs.

    With `least_sure_first` the rows come by rising confidence, after those that have none. See `Audit` for the rest.
    """
    return prepare_run(program, source, **options).run()
