"""A classifier made from a table's columns, for those who have a file of labels and no signature."""

import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import dspy

from wellposed.errors import InputError
from wellposed.lm import Predictor
from wellposed.lm.confidence import with_confidence
from wellposed.programs.base import Program
from wellposed.signatures.classifier import column_signature

_DSPY_KEYWORDS = ("config", "demos", "lm", "prediction", "reasoning", "self", "signature")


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
        example = dspy.Example({name: cells[column] for column, name in self.fields.items() if column in cells})
        example = example.with_inputs(*(self.fields[column] for column in self.inputs))
        example._place = place
        return example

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
