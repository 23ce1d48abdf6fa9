"""For those who have a table of labels and no signature: a classifier made from its columns, and its examples."""

import keyword
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import dspy

from wellposed.data import Source, open_bank
from wellposed.data.problems import labelled_rows, make_problem
from wellposed.data.readers.cells import as_json, as_text, unpacked
from wellposed.data.readers.columns import fold, no_question_column
from wellposed.errors import InputError
from wellposed.lm import Predictor
from wellposed.lm.confidence import with_confidence
from wellposed.programs.base import Messages, Program, one_prompt_each
from wellposed.signatures.classifier import column_signature
from wellposed.versioned import read_saved

_DSPY_KEYWORDS = ("config", "demos", "lm", "prediction", "reasoning", "self", "signature")
_SEPARATORS = re.compile(r"[;,、；，|\n]")
_SEVERAL = "if a row may have none or several, use --labels"


class ColumnClassifier(Program):
    """Give a row its label: `classifier(subject=..., body=...).queue`.

    A column's field is its name with underscores for other characters, and one more if Python or DSPy has taken it.

    Args:
        inputs: The columns that the model reads.
        label: The column that it fills.
        labels: The values that this column may take.
        multiple: Whether a row has a list of labels, in place of exactly one.
        reasoning: Whether the model reasons before it answers.
        instructions: The task, in your words.
        confidence: Whether the result also has `confidence`: the model's own estimate, from 0 to 1, that it is right.
    """

    is_one_call = True

    def __init__(
        self,
        inputs: Sequence[str],
        label: str,
        labels: Sequence[str],
        *,
        multiple: bool = False,
        reasoning: bool = False,
        instructions: str = "",
        confidence: bool = True,
    ) -> None:
        super().__init__()
        self.inputs, self.label, self.labels = list(inputs), label, list(labels)
        self.multiple, self.reasoning, self.confidence = multiple, reasoning, confidence
        self.fields = {column: field_name(column) for column in [*self.inputs, label]}
        if not self.inputs or len(set(self.fields.values())) <= len(self.inputs):
            raise InputError(f"give at least one input and a label, each another column, not {[*self.inputs, label]}")
        if len(self.labels) < (1 if multiple else 2):
            raise InputError(f"there is nothing to tell apart: the labels in {label!r} are {self.labels}")
        one: Any = Literal[tuple(self.labels)]
        *given, wanted = self.fields.values()
        signature = column_signature(given, wanted, list[one] if multiple else one, instructions, reasoning=reasoning)
        self.predict = Predictor(with_confidence(signature) if confidence else signature)

    def options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("inputs", "label", "labels", "multiple", "reasoning")}
        return options | ({"confidence": True} if self.confidence else {})

    def example(self, cells: Mapping[str, Any], place: str) -> dspy.Example:
        """A row of the table, by its columns' names, as an example for this program."""
        return _example({column: cells[column] for column in self.fields if column in cells}, place, self.inputs)

    def opening_prompts(self, question: str = "", **inputs: Any) -> list[Messages]:
        return one_prompt_each(self, question, inputs)

    def forward(self, **inputs: Any) -> dspy.Prediction:
        given = {self.fields.get(name, name): value for name, value in inputs.items()}
        wanted: Iterable[str] = self.predict.signature.input_fields
        if missing := [name for name in wanted if name not in given]:
            raise InputError(f"this program reads {', '.join(wanted)}, and was not given {missing[0]}")
        return self.predict(**{name: given[name] for name in wanted})


def field_name(column: str) -> str:
    name = re.sub(r"\W+", "_", column).strip("_")
    name = name if name.isidentifier() else f"column_{name}"
    taken = keyword.iskeyword(name) or name in _DSPY_KEYWORDS
    return f"{name}_" if taken or hasattr(dspy.Prediction, name) or hasattr(dspy.Signature, name) else name


def read_table(
    sources: Iterable[Source], inputs: Sequence[str], label: str, *, multiple: bool, **reading: Any
) -> list[dspy.Example]:
    """Examples whose inputs are text, and whose label is a name or, if `multiple`, a list of names.

    Unlike an error type, any word is a label here, "none" and "sound" included.
    """
    examples, first_places = [], dict[str, str]()
    for source in sources:
        bank = open_bank(source, column=inputs[0], **reading)
        spellings = {fold(name): name for name in bank.columns} | {name: name for name in bank.columns}
        found = {name: spellings.get(name) or spellings.get(fold(name), "") for name in [*inputs[1:], label]}
        if missing := [name for name in found if not found[name]]:
            raise no_question_column(bank.name, bank.columns, missing[0])
        for row in labelled_rows(bank, questions_needed=False):
            cells = {name: as_json(row.cells.get(column)) for name, column in found.items()}
            texts = {inputs[0]: row.question}
            for name in inputs[1:]:
                texts[name] = str(cells[name]) if isinstance(cells[name], list) else as_text(cells[name])
            if not any(texts.values()):
                raise InputError(f"{row.place}: every input ({', '.join(inputs)}) is empty")
            names = _names(cells[label], split=multiple)
            if not multiple:
                if len(names) != 1:
                    held = f"holds {len(names)} labels" if names else "is empty"
                    raise InputError(f"{row.place}: {label!r} {held}; {_SEVERAL}")
                first_places.setdefault(names[0], row.place)
            examples.append(_example(texts | {label: names if multiple else names[0]}, row.place, inputs))
    for name, place in first_places.items():  # a name may hold a comma, but not if its parts are labels too
        if len(parts := _names(name, split=True)) > 1 and all(part in first_places for part in parts):
            raise InputError(f"{place}: {label!r} holds {len(parts)} labels; {_SEVERAL}")
    return examples


def label_names(examples: Iterable[dspy.Example], label: str) -> list[str]:
    """The labels in use, in alphabetical order. Of spellings that differ in case, the first is the name."""
    names: dict[str, str] = {}
    for example in examples:
        for name in [cell] if isinstance(cell := example[field_name(label)], str) else cell:
            names.setdefault(name.casefold(), name)
    return [names[key] for key in sorted(names)]


def read_label_set(given: str) -> list[str]:
    """The labels in a file of one a line, or in a list such as "now, soon, later"."""
    is_file = os.path.isfile(given)  # noqa: PTH113  (Path fails on a long list)
    return list(dict.fromkeys(_names(read_saved(given).splitlines() if is_file else given, split=True)))


def _example(cells: Mapping[str, Any], place: str, inputs: Sequence[str]) -> dspy.Example:
    fields = {field_name(column): cell for column, cell in cells.items()}
    return make_problem(fields, place, list(map(field_name, inputs)))


def _names(cell: Any, *, split: bool) -> list[str]:
    items = unpacked(cell)
    parts = items if isinstance(items, list) else _SEPARATORS.split(as_text(cell)) if split else [cell]
    return [text for part in parts if (text := as_text(part))]
