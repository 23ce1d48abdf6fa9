"""What one program said with one model, and the file that keeps it.

The file is JSON Lines: a header, then a line for each problem and run. It holds no gold labels, so the same
predictions can be scored against corrected ones.
"""

import json
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, Self

import dspy
from pydantic import Field, PositiveInt, ValidationError

from wellposed.errors import ProgramFileError
from wellposed.files import StrPath, replacing
from wellposed.lm import Usage
from wellposed.programs.columns import field_name
from wellposed.programs.labels import LabelField, Shape
from wellposed.values import Value, describe_invalid
from wellposed.versioned import parse_versioned

FORMAT_VERSION = 2
_SINCE_VERSION_2 = {"inputs", "label", "shape", "other_inputs", "risk", "values"}

Aim = Literal["detect", "solve"]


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
    answer: str | None = None
    value: Fraction | None = None
    values: tuple[Fraction, ...] = ()
    work: dict[str, str] = Field(default_factory=dict)
    failed: Literal["call", "reply"] | None = None
    error: str = ""
    usage: Usage = Usage()

    @property
    def solved(self) -> Fraction | tuple[Fraction, ...] | None:
        return self.values or self.value


class Origin(Value):
    """Who made the predictions. `fingerprint` covers the prompts, the model, its address and its sampling options.

    The program reads the columns `inputs`. One with a `label` field of its own, whose values need not be errors,
    fills it from `error_types`, with as many as its `shape` says.
    """

    task: Aim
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

    def text_of(self, problem: dspy.Example) -> str:
        """What tables show of a problem: its question, or all the inputs of a program with its own label."""
        return " | ".join(str(cell(problem, name)) for name in (self.inputs if self.label else self.inputs[:1]))

    def path_in(self, folder: StrPath) -> Path:
        return Path(folder) / f"{self.task}-{self.fingerprint}.jsonl"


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

    @property
    def runs(self) -> int:
        return max((record.run for record in self.records.values()), default=1)

    def write(self) -> None:
        """Save as the oldest version that can hold these records, which more readers can open."""
        if self.path is None:
            return
        lines = [self.origin.model_dump(mode="json", exclude_defaults=True)]
        lines += [record.model_dump(mode="json", exclude_defaults=True) for record in self.records.values()]
        version = FORMAT_VERSION if any(_SINCE_VERSION_2.intersection(line) for line in lines) else 1
        lines[0] = {"format_version": version, **self.origin.model_dump(exclude=_SINCE_VERSION_2), **lines[0]}
        text = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
        with replacing(self.path) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
