"""Labelled rows: read and checked before any call, and split into the demonstration and reflection sets."""

import logging
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from wellposed.data.problems import place_of
from wellposed.data.splits import DEMOS_PER_TYPE
from wellposed.definitions import Case
from wellposed.errors import InputError
from wellposed.lm.nearest import render_inputs
from wellposed.lm.pricing import count_tokens
from wellposed.signatures.guide import render_answer

logger = logging.getLogger("wellposed")

Rows = Iterable[dspy.Example]
Splits = Mapping[str, list[dspy.Example]]  # by name, such as "trainset"

_MEDIA = (dspy.Image, dspy.Audio, dspy.File)


@dataclass(eq=False)
class Labelled:
    """One row. `inputs` go to the program, and `shown` is what reaches the predictor that is being taught."""

    example: dspy.Example
    inputs: dict[str, Any]
    shown: dict[str, Any]
    labels: tuple[str, ...]
    correction: str
    place: str
    reaches_predictor: bool = True

    @property
    def has_media(self) -> bool:
        values = [item for value in self.shown.values() for item in (value if isinstance(value, list) else [value])]
        return any(isinstance(value, _MEDIA) for value in values)

    @property
    def quoted(self) -> str:
        """`shown` as a line of JSON, with only a mention of what text cannot hold."""
        return render_inputs({name: _quoted(value) for name, value in self.shown.items()})

    @property
    def question(self) -> str:
        """`shown` as one text."""
        first, *others = self.shown.values() or [None]
        return first if isinstance(first, str) and not others else self.quoted

    @property
    def as_line(self) -> str:
        """The row as an example in a guide."""
        return f"{self.quoted} -> {render_answer(self.labels)}"

    @cached_property
    def tokens(self) -> int:
        return count_tokens(self.as_line) + 3  # and the adapter's indentation

    def as_case(self, error_type: str, note: str = "") -> Case:
        applies = error_type in self.labels
        return Case(question=self.question, applies=applies, correction=self.correction if applies else "", note=note)


@dataclass
class TrainingData:
    """The paper's D (`demos`) and D' (`reflection`), the rows that pick the winner, and those that must stay right.

    Each of `keep_right` is in one of the other three as well.
    """

    demos: list[Labelled]
    reflection: list[Labelled]
    validation: list[Labelled]
    keep_right: list[Labelled]

    @property
    def training(self) -> list[Labelled]:
        return self.demos + self.reflection

    @cached_property
    def pinned(self) -> set[Labelled]:
        """The rows that a prompt shows first."""
        return {*self.demos, *self.keep_right}

    def demonstrations(self, error_type: str) -> tuple[Case, ...]:
        return tuple(row.as_case(error_type) for row in self.demos if error_type in row.labels)

    def pick_demos(self, names: Iterable[str]) -> None:
        """Move three rows a type to the demonstration set, the clearest first. A rare type leaves one to reflect on."""
        for name in names:
            have = sum(name in row.labels for row in self.demos)
            free = [row for row in self.reflection if name in row.labels]
            wanted = max(1, min(DEMOS_PER_TYPE, have + len(free) - 1)) - have
            for row in sorted(free, key=lambda row: (not row.correction, len(row.labels)))[: max(wanted, 0)]:
                self.reflection.remove(row)
                self.demos.append(row)


def as_examples(rows: Rows, split: str) -> list[dspy.Example]:
    examples = [dspy.Example(row) if isinstance(row, dict) else row for row in rows]
    for number, example in enumerate(examples, 1):
        if not isinstance(example, dspy.Example):
            raise InputError(f"{split} row {number} is a {type(example).__name__}, not a dspy.Example")
    if not examples and split != "keep_right":
        raise InputError(f"the {split} is empty")
    return examples


def gather(
    splits: Splits, read: Callable[[dspy.Example, str], Labelled], names: list[str], strict: bool
) -> TrainingData:
    """Read the splits, and compare them. Unless `strict`, a repeated row is dropped and a label may have no row."""
    seen: dict[str, tuple[str, Labelled]] = {}
    kept: dict[str, list[Labelled]] = {split: [] for split in ("demoset", "trainset", "valset", "keep_right")}
    for split, rows in kept.items():
        for number, example in enumerate(splits.get(split, ()), 1):
            named = hasattr(example, "_place") or "question" in example or "id" in example
            row = read(example, f"{split} row {number}" + (f" ({place_of(example)})" if named else ""))
            home, first = seen.setdefault(identity(row.inputs), (split, row))
            if first is row:
                rows.append(row)
                if split == "keep_right":
                    kept["trainset"].append(row)
            elif first.labels != row.labels:
                raise InputError(f"{row.place} is a duplicate of {first.place} with other labels: remove one of them")
            elif split == "keep_right":
                rows.append(first)
            elif strict or (split == "valset" and home != split):  # it would be scored with its answer in the prompt
                raise InputError(f"{row.place} is a duplicate of {first.place}: remove one of them")
            else:
                logger.warning("%s repeats %s, and is left out.", row.place, first.place)
    data = TrainingData(*kept.values())
    where = "demoset" if strict and data.demos else "trainset"
    used = {name for row in (data.demos if where == "demoset" else data.training) for name in row.labels}
    if unseen := [name for name in names if name not in used]:
        if not used:
            raise InputError(
                f"no row of the {where} has any label, so there is nothing to tell apart: add rows that have one, "
                "from another file or another review"
            )
        if strict:
            raise InputError(f"no row of the {where} has the label {unseen[0]}: add some, or take that label out")
        logger.warning("No row has the label %s, so there is nothing to learn it from.", " or ".join(unseen))
    return data


def identity(inputs: Mapping[str, Any]) -> str:
    """Equal for inputs that differ only in case, width or spacing."""
    values = (value if isinstance(value, str) else str(to_json(value)) for _, value in sorted(inputs.items()))
    return "\n".join("".join(unicodedata.normalize("NFKC", value).casefold().split()) for value in values)


def to_json(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str)


def _quoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_quoted(item) for item in value]
    return f"[{type(value).__name__}]" if isinstance(value, _MEDIA) else to_json(value)
