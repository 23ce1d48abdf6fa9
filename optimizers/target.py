"""The target of a compile: the part of a program whose prompt is learnt, and the rows that it learns from.

It is a `Classifier`, or any predictor with an output that holds labels. For a solver, see solver_target.py.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dspy

from wellposed.definitions import Case, Definition
from wellposed.errors import InputError
from wellposed.evaluation.scores import score_columns
from wellposed.lm import Predictor, current_lm
from wellposed.lm.enums import reading_enum_names
from wellposed.lm.nearest import FIELD, Nearest
from wellposed.lm.predictor import mix_in
from wellposed.optimizers.history import Performance
from wellposed.optimizers.training import Labelled, Splits, gather, identity, to_json
from wellposed.programs import Classifier
from wellposed.programs.base import Messages, Program, all_predictors, find_modules
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.programs.inputs import forward_of, input_names
from wellposed.programs.labels import LabelField
from wellposed.programs.reflectors import DefinitionReflector, ExampleReflector
from wellposed.signatures import guide as wording
from wellposed.signatures.classifier import one_line, render_guide, render_type
from wellposed.signatures.reflectors import LABEL_HEADINGS, for_any_subject
from wellposed.taxonomy import NONE

Definitions = Mapping[str, Definition]

_BY_CHANCE = 15  # a text of no more characters may be in any prompt


@dataclass(frozen=True)
class Guide:
    """What a compile adds to a prompt. `examples` are listed in the instructions, and `demos` are turns of the chat."""

    definitions: Definitions = field(default_factory=dict)
    advice: str = ""
    examples: Sequence[Labelled] = ()
    demos: Sequence[Labelled] = ()
    nearest: Nearest | None = None

    def count_quoted(self, rows: Sequence[Labelled], prompt: Messages) -> int:
        """How many of the rows can be read in a prompt with this guide: as examples, or in what a model wrote."""
        if self.nearest:
            return len(self.nearest.rows)
        shown = {row.question for row in [*self.examples, *self.demos]}
        shown |= {case.question for each in self.definitions.values() for case in each.examples}
        text = " ".join(one_line(str(message["content"])) for message in prompt)
        own_texts = {row: [one_line(str(value)) for value in row.shown.values()] for row in rows}
        longest = {row: max(texts, key=len, default="") for row, texts in own_texts.items()}
        return sum(row.question in shown or (len(own) > _BY_CHANCE and own in text) for row, own in longest.items())


@dataclass(frozen=True)
class Answer:
    """What the program gave for one row. `labels` is None, and `error` says why, if it gave no answer."""

    labels: tuple[str, ...] | None
    prediction: Any = None
    error: str = ""
    note: str = ""
    """What the reflectors are told about a mistake."""


Answers = dict[Labelled, Answer]


class Target:
    """The `part` of a `program` that writes the `output` to learn. `column` is where the rows hold its right value.

    With `neutral`, a `Classifier` of another subject than math is taught not to call its types errors. `strict` holds
    the rows of a `Classifier` to the paper's rules.
    """

    headings = LABEL_HEADINGS  # the lists of `Verdicts` that the reflectors read, each with its heading
    is_solver = False

    def __init__(
        self, program: dspy.Module, output: LabelField, splits: Splits, *, neutral: bool = True, strict: bool = False
    ) -> None:
        self.program, self.column = program, _label_column(output, splits["trainset"])
        self.output = output.fitted(row.get(self.column) for row in splits["trainset"])
        self.part = self.part_of(program)
        self.predictor = self.taught_predictors(self.part)[0]
        self.is_agent = isinstance(self.part, dspy.ReAct)
        self.signature = (self.part if self.is_agent else self.predictor).signature
        self.learnable = self.output.names
        self.definitions: dict[str, Definition]  # each type's, as the program came
        if taxonomy := output.taxonomy:
            self.definitions, self.subject = self.part.definitions, taxonomy.subject
            self.neutral = self.part.neutral or (neutral and "math" not in taxonomy.subject.casefold())
            if ANSWER_KEY in taxonomy.supported_by("answer_key"):
                self.learnable.remove(ANSWER_KEY)  # a `Classifier` never sees the key, so to it such a row is sound
        else:
            self.definitions, self.neutral = dict.fromkeys(self.output.names, Definition()), True
            self.subject = wording.render_task(self.signature, output.name)
        self.data = gather(splits, self.read, self.learnable, strict=strict and taxonomy is not None)

    @property
    def lm(self) -> dspy.BaseLM:
        return current_lm(self.predictor.lm)

    def part_of(self, program: dspy.Module) -> Any:
        return find_modules(program, dspy.Module)[self.output.path]

    def taught_predictors(self, part: Any) -> list[Any]:
        return list(all_predictors(part).values())

    # Reading the rows

    def read(self, example: dspy.Example, place: str) -> Labelled:
        inputs = self.inputs_of(example, place)
        if self.column not in example or (example[self.column] is None and self.output.shape != "optional"):
            advice = "; a row with no label needs an empty list or cell" if self.output.multiple else ""
            raise InputError(f"{place} has no {self.column}{advice}")
        try:
            labels = tuple(filter(self.learnable.__contains__, self.output.read(example[self.column])))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        correction = (example.get("correction") or "") if self.output.taxonomy else ""
        return Labelled(example, inputs, self.shown(inputs) or inputs, labels, correction, place)

    def shown(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the inputs that the taught part's prompt shows."""
        return {name: inputs[name] for name in self.signature.input_fields if name in inputs}

    def inputs_of(self, example: dspy.Example, place: str) -> dict[str, Any]:
        """The fields that the row marks as inputs, and any others that `forward` needs, but never its label."""
        required = [name for name, needed in input_names(self.program).items() if needed]
        if isinstance(self.part, Program) and len(required) == 1:
            if self.part is self.program and not str(example.get("question") or "").strip():
                raise InputError(f"{place} has no question")
            if "question" in example and (self.part is self.program or required[0] not in example):
                return {required[0]: example.question}  # a module around ours may have its own name for the text
        try:
            marked = list(example.inputs().keys())
        except ValueError:  # `with_inputs` was not called
            marked = required or list(self.signature.input_fields)
        if missing := [name for name in required if name not in example]:
            raise InputError(f"{place} has no {missing[0]} among its inputs")
        inputs = {name: example[name] for name in [*marked, *required] if name in example and name != self.column}
        try:
            forward_of(self.program).bind(self.program, **inputs)
        except TypeError as error:
            raise InputError(f"{place} does not fit forward: {error}") from None
        return inputs

    # Copies of the program with a guide

    def taught(self, guide: Guide | None, hidden: Collection[Labelled] = ()) -> Any:
        """A copy of the program that calls the same models, with this guide or, for None, as it is."""
        program = self.program.deepcopy()
        for copy, original in zip(all_predictors(program).values(), all_predictors(self.program).values(), strict=True):
            copy.lm = original.lm
        if guide:
            self.teach(part := self.part_of(program), guide, hidden)
            for module in find_modules(program, dspy.Module).values():
                # DSPy leaves a module with this mark out of `save`, and its optimizers refuse or skip it.
                if any(part is inner for inner in find_modules(module, dspy.Module).values()):
                    module._compiled = False
        return program

    def teach(self, part: Any, guide: Guide, hidden: Collection[Labelled]) -> None:
        """Put the guide in a copy's part, in place of any earlier one, and take out its examples of `hidden` rows.

        A plain predictor keeps it in its instructions and demos, which DSPy's `save` keeps.
        """
        if isinstance(part, Classifier):
            definitions, questions = {**part.definitions, **guide.definitions}, {row.question for row in hidden}
            part.define({name: each.without(questions) for name, each in definitions.items()})
            part.neutral = self.neutral
            heading, sections = wording.TYPES, ""
        else:
            heading, sections = self.output.name, wording.render_sections(guide.definitions)
        # An agent's predictor writes tool calls and not the label, so no demo can show it one.
        examples, demos = ([*guide.examples, *guide.demos], ()) if self.is_agent else (guide.examples, guide.demos)
        lines = [row.as_line for row in examples]
        for predictor in self.taught_predictors(part):
            old = predictor.signature.instructions
            if (new := wording.add_guide(old, heading, guide.advice, sections, lines)) != old:
                predictor.signature = predictor.signature.with_instructions(new)
            predictor.demos = demos_without(predictor, [*hidden, *demos]) + [self._demo(predictor, r) for r in demos]
            predictor.nearest = guide.nearest
            if reading_enum_names(predictor.signature) is not predictor.signature:  # as it was read when it was scored
                mix_in(predictor)

    def _demo(self, predictor: Any, row: Labelled) -> dspy.Example:
        outputs = predictor.signature.output_fields
        values = {name: to_json(row.example[name]) for name in outputs if name in row.example}
        if self.output.name in outputs:
            values[self.output.name] = self.output.write(row.labels)
        else:  # a binary Classifier's question about one type
            values["applies"] = any(name in row.labels for name in predictor.definitions)
        return dspy.Example(row.shown | values).with_inputs(*row.shown)

    def finished(self, guide: Guide | None, provenance: dict[str, Any]) -> Any:
        """The copy to hand back. One of our programs carries its own provenance, whatever module it is in."""
        program = self.taught(guide)
        (part if isinstance(part := self.part_of(program), Program) else program).provenance = provenance
        return program

    def prompts(self, guide: Guide | None, rows: Sequence[Mapping[str, Any]]) -> list[Messages]:
        """The taught part's messages for each of these inputs."""
        predictors = [mix_in(each) for each in self.taught_predictors(self.part_of(self.taught(guide)))]
        return [[message for each in predictors for message in each.messages(**inputs)] for inputs in rows]

    def template(self, guide: Guide | None) -> Messages:
        """The taught part's messages, with `{{name}}` for each input."""
        return self.prompts(guide, [{name: f"{{{{{name}}}}}" for name in [*self.signature.input_fields, FIELD]}])[0]

    # Scoring and reflecting

    def answer_in(self, row: Labelled, returned: Any, written: Any) -> Answer:
        """The answer in what `forward` returned or, if it does not pass that on, in what the taught part wrote."""
        held = dict(returned.items()) if hasattr(returned, "items") else getattr(returned, "__dict__", {})
        named = [held[name] for name in (self.column, self.output.name) if name in held]
        own = [] if written is None else [written.get(self.output.name, "")]
        for value in named[:1] or [returned, *own]:
            try:
                return Answer(self.output.read(value), returned)
            except InputError:
                continue
        # A value that is no label, such as a fallback of the module's own, gives no label.
        return Answer((), returned) if named else Answer(None, returned, f"forward returned no {self.column}")

    def score(self, judged: Answers, unjudged: int) -> Performance:
        empty = () if NONE in self.output.names else (NONE,)
        marked = [({*(row.labels or empty)}, {*(answer.labels or empty)}) for row, answer in judged.items()]
        scores = score_columns(marked, self.output.columns, len(judged) + unjudged)
        return Performance(scores=scores if self.output.multiple else scores.model_copy(update={"flawed": None}))

    def describe(self, definitions: Definitions) -> str:
        """The task and these definitions, for the model that reflects."""
        if self.output.taxonomy:
            return render_guide(self.output.taxonomy, definitions)
        return f"{self.subject}\n\n{wording.render_sections(definitions)}".strip()

    def reflectors(self, candidates: Sequence[Case]) -> tuple[Predictor, ExampleReflector]:
        return DefinitionReflector(), ExampleReflector(candidates)

    def about(self, name: str, module: Predictor) -> dict[str, str]:
        """The input that names one type to a module that writes, whose wording is fitted to the subject."""
        title = render_type(self.output.taxonomy[name]) if self.output.taxonomy else name
        if not self.neutral:
            return {"error_type": title}
        module.signature = for_any_subject(module.signature)
        return {"type_name": title}


def _label_column(output: LabelField, examples: Sequence[dspy.Example]) -> str:
    """The output's own name or, where `forward` renames it, the one column that holds its labels."""

    def holds_labels(column: str) -> bool:
        try:
            return sum(len(output.read(example.get(column))) for example in examples) > 0
        except InputError:
            return False

    if output.taxonomy or any(output.name in example for example in examples):
        return output.name
    fitting = list(filter(holds_labels, examples[0].keys()))
    return str(fitting[0]) if len(fitting) == 1 else output.name


def demos_without(predictor: dspy.Predict, rows: Collection[Labelled]) -> list[Any]:
    gone = {identity(row.shown) for row in rows} if predictor.demos else set()
    names = predictor.signature.input_fields
    return [demo for demo in predictor.demos if identity({n: demo[n] for n in names if n in demo}) not in gone]
