"""What one program said with one model, and the file that keeps it.

The file is JSON Lines: a header, then a line for each problem and run. It holds no gold labels, so the same
predictions can be scored against corrected ones.
"""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, Self, cast

import dspy
from pydantic import Field, PositiveInt, ValidationError

from wellposed.errors import InputError, ModelError, ProgramFileError, ReplyError
from wellposed.files import StrPath, replacing
from wellposed.lm import Usage
from wellposed.programs.columns import field_name
from wellposed.programs.labels import LabelField, Shape
from wellposed.runs import Run
from wellposed.solver.keys.expressions import as_fraction
from wellposed.taxonomy import Taxonomy
from wellposed.values import Value, describe_invalid
from wellposed.versioned import parse_versioned

logger = logging.getLogger("wellposed")

FORMAT_VERSION = 3  # each version has only added fields, so one reader opens all
_MOST_BITS = 4000  # Python refuses to write much longer numbers
Failure = Literal["call", "reply"]


class Query(Value):
    """One problem in one run. `question` is the program's first input, whatever its name."""

    question: str
    other_inputs: dict[str, str] = Field(default_factory=dict)
    run: PositiveInt = 1

    @property
    def key(self) -> str:
        return json.dumps([self.question, self.other_inputs, self.run], sort_keys=True)


class Record(Query):
    """What came of a query. `failed` says whether the call failed, or its reply could not be used.

    A solver's answer is in `value`, or in `values` if the problem asks for several.
    """

    error_types: tuple[str, ...] | None = None
    risk: float | None = Field(default=None, ge=0, le=1)
    confidence: float | None = Field(default=None, ge=0, le=1)
    answer: str | None = None
    value: Fraction | None = None
    values: tuple[Fraction, ...] = ()
    work: dict[str, str] = Field(default_factory=dict)
    failed: Failure | None = None
    error: str = ""
    usage: Usage = Usage()


class Origin(Value):
    """Who made the predictions. `fingerprint` covers the prompts, the model, its address and its sampling options.

    The program reads the columns `inputs`. One with a `label` field of its own, whose values need not be errors,
    fills it from `error_types`, with as many as its `shape` says.
    """

    task: Literal["detect", "solve"]
    program: str
    model: str
    smoke_test: bool = False
    error_types: tuple[str, ...] = ()
    fingerprint: str
    inputs: tuple[str, ...] = Field(default=("question",), min_length=1)
    label: str | None = None
    shape: Shape = "several"

    @property
    def label_field(self) -> LabelField | None:
        values = {name: name for name in self.error_types}
        return None if self.label is None else LabelField("self", self.label, self.shape, values)

    def query(self, problem: dspy.Example, run: int = 1) -> Query:
        first, *rest = self.inputs
        others = {name: str(value) for name in rest if (value := cell(problem, name)) is not None}
        return Query(question=str(cell(problem, first)), other_inputs=others, run=run)

    def is_final(self, record: Record) -> bool:
        """A solver's useless reply is a miss. Asked for again, misses would turn into hits and never the reverse."""
        return record.failed is None or (record.failed == "reply" and self.task == "solve")

    def text_of(self, problem: dspy.Example) -> str:
        """What tables show of a problem: its question, or all the inputs of a program with its own label."""
        return " | ".join(str(cell(problem, name)) for name in (self.inputs if self.label else self.inputs[:1]))


def cell(row: dspy.Example, column: str) -> Any:
    """A row's value under a column's name, or under that of the field that stands for it."""
    return row[column] if column in row else row.get(field_name(column))


@dataclass
class PredictionFile:
    """The latest record of each query, by its key. Failures are listed, so that scoring again counts them."""

    origin: Origin
    path: Path | None = None
    records: dict[str, Record] = field(default_factory=dict, repr=False)

    @classmethod
    def open(cls, folder: StrPath | None, origin: Origin, *, keep_earlier: bool = False) -> Self:
        """The predictions of this origin so far. With `keep_earlier`, the folder's latest of the same task stand in.

        They are copied to a file of their own, so that they never pass for the work of either program alone.
        """
        if folder is None:
            return cls(origin)
        path = Path(folder) / f"{origin.task}-{origin.fingerprint}.jsonl"
        if keep_earlier:
            paths = sorted(Path(folder).glob(f"{origin.task}-*.jsonl"), key=lambda each: -each.stat().st_mtime)
            task = {"inputs", "label", "error_types"}
            for earlier in map(cls.load, (each for each in paths if each != path)):
                if earlier.origin.model_dump(include=task) == origin.model_dump(include=task):
                    logger.warning(f"Keeping the predictions in {earlier.path}: the scores mix earlier work with new.")
                    with Run.behind(earlier.path, Record, dry=True) as killed:  # its journal may hold more
                        records = earlier.records | killed.results() | cls.open(folder, origin).records
                    models = " and ".join(dict.fromkeys([*earlier.origin.model.split(" and "), origin.model]))
                    mixed = origin.model_copy(update={"model": models})
                    return cls(mixed, path.with_stem(f"{path.stem}-mixed"), records)
        return cls.load(path) if path.exists() else cls(origin, path)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file of predictions. A last line that a crash cut short is ignored."""
        first, *lines = Path(path).read_text(encoding="utf-8-sig", errors="replace").split("\n")
        origin = parse_versioned(first, Origin, FORMAT_VERSION, name=str(path), what="a file of predictions")
        predictions = cls(origin, Path(path))
        for number, line in enumerate(lines, 2):
            try:
                record = Record.model_validate(json.loads(line))
            except (ValueError, RecursionError) as error:
                if line.strip() and number <= len(lines):
                    cause = describe_invalid(error) if isinstance(error, ValidationError) else "it is not valid JSON"
                    raise ProgramFileError(f"{path}, line {number} is damaged: {cause}") from None
            else:
                predictions.records[record.key] = record
        return predictions

    def write(self, *, like: Sequence[StrPath] = ()) -> None:
        if self.path is None:
            return
        lines = [{"format_version": FORMAT_VERSION, **self.origin.model_dump(mode="json")}]
        lines += [record.model_dump(mode="json", exclude_defaults=True) for record in self.records.values()]
        text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
        with replacing(self.path, like=like) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def record_of(query: Query, prediction: dspy.Prediction, origin: Origin, taxonomy: Taxonomy | None) -> Record:
    """Raises ModelError if the prediction is a failure, and InputError if the program cannot be scored at all."""
    wanted = "value" if origin.task == "solve" else origin.label or "error_types"
    if (said := cell(prediction, wanted)) is None and wanted not in prediction:
        raise InputError(f"the program must return `{wanted}`, and returned {', '.join(prediction.keys())}")
    work = {name: text for name, text in prediction.items() if isinstance(text, str) and text and name != "answer"}
    if origin.task == "solve":
        if getattr(solution := prediction.get("solution"), "interrupted", False):
            raise ModelError(solution.explanation)
        answer = None if prediction.get("answer") is None else str(prediction.answer)
        values = tuple(map(_exact, said)) if isinstance(said, tuple) else ()
        solved: dict[str, Any] = {"value": _exact(said), "values": () if None in values else values}
        return Record(**dict(query), work=work, answer=answer, **solved)
    if said is None and origin.shape != "optional":
        raise ReplyError("the program gave no verdict")
    try:
        labels = origin.label_field.read(said) if origin.label_field else cast(Taxonomy, taxonomy).normalise(said)
    except InputError as error:
        raise ReplyError(f"the program gave an {error}") from None
    shares = {name: prediction.get(name) for name in (["confidence"] if origin.label else ["confidence", "risk"])}
    # A user's module may mean something else by these names.
    shares = {name: value for name, value in shares.items() if isinstance(value, int | float) and 0 <= value <= 1}
    return Record(**dict(query), work=work, error_types=tuple(labels), **shares)


def _exact(value: Any) -> Fraction | None:
    """None unless the value is a real number of sane size."""
    number = as_fraction(value)
    return None if number and max(abs(number.numerator), number.denominator).bit_length() > _MOST_BITS else number
