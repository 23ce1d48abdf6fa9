"""The definition reflector and the example reflector, and the modules that write the texts that they start from."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from wellposed.definitions import Case
from wellposed.errors import ReplyError
from wellposed.lm import Predictor
from wellposed.signatures import reflectors as prompts
from wellposed.signatures.guide import WriteGuide
from wellposed.solver import matches_key, solve
from wellposed.text import words

_PLACEHOLDER = re.compile(r"\{+[\w ]*\}+|[<\[][\w /]*[>\]]|n/?a|none|null|todo|tbd|unchanged|no changes?|same", re.I)


def _says(text: str) -> bool:
    """Small models copy the format's placeholder, which must not replace a real definition."""
    return bool(words(text)) and not _PLACEHOLDER.fullmatch(text.strip().rstrip("."))


class _Writer(Predictor):
    """Refuses a reply in which a text for the guide says nothing. The `analysis` is not for the guide."""

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        texts = {name: text.strip() for name, text in outputs.items() if name != "analysis"}
        for name, text in texts.items():
            if not _says(text):
                raise ReplyError(f"the {name.replace('_', '-')} is empty or a placeholder: {text!r}")
        return outputs | texts


class DefinitionWriter(_Writer):
    """Write a type's first definition from its texts and their corrections or, with `contrast`, from all texts."""

    def __init__(self, *, contrast: bool = False) -> None:
        super().__init__(prompts.InferConvention if contrast else prompts.WriteDefinition)


class DefinitionReflector(_Writer):
    """Revise a type's definition after seeing the classifier's mistakes."""

    def __init__(self, signature: Any = prompts.ReflectOnDefinition) -> None:
        super().__init__(signature)


class ExampleReflector(Predictor):
    """Choose a type's examples by number, so that no text is miscopied and every verdict is the team's own."""

    def __init__(self, candidates: Sequence[Case], signature: Any = prompts.ReflectOnExamples) -> None:
        super().__init__(signature)
        self.candidates = list(candidates)

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        if not outputs["examples"]:
            raise ReplyError("no example was chosen")
        for pick in outputs["examples"]:
            if not 1 <= pick.number <= len(self.candidates):
                raise ReplyError(f"example {pick.number} was chosen, but there are {len(self.candidates)}")
        return outputs

    def chosen(self, picks: Sequence[Mapping[str, Any]]) -> tuple[Case, ...]:
        cases = {}
        for pick in picks:
            case, note = self.candidates[pick["number"] - 1], pick["note"].strip()
            cases[case.question] = case.model_copy(update={"note": note}) if _says(note) else case
        return tuple(cases.values())


class WorkedExampleReflector(ExampleReflector):
    """Formalize problems that the formalizer failed on. One is kept only if the solver takes it to its key."""

    def __init__(self, candidates: Sequence[Case], keys: Mapping[str, str]) -> None:
        super().__init__(candidates, prompts.ReflectOnWorkedExamples)
        self.keys = keys

    def chosen(self, picks: Sequence[Mapping[str, Any]]) -> tuple[Case, ...]:
        cases = {case.question: case for case in self.candidates if case.correction}  # those already in the prompt
        for pick in picks:
            question, text = self.candidates[pick["number"] - 1].question, pick["formalization"].strip()
            value = solve(text, question=question).value
            if value is not None and matches_key(value, self.keys[question], question=question):
                cases[question] = Case(question=question, correction=text)
        return tuple(cases.values())


class ExampleWriter(_Writer):
    """Invent an example and a counter-example for a type (table 15 of the paper)."""

    def __init__(self) -> None:
        super().__init__(prompts.WriteExamples)


class GuideWriter(Predictor):
    """Write every label's rule at once, so that the rules agree on where one label ends and the next begins."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(WriteGuide)
        self.names = list(names)

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        spellings = {name.casefold(): name for name in self.names}
        rules = {}
        for each in outputs["rules"]:
            label = each.label.strip()
            if (name := label if label in self.names else spellings.get(label.casefold())) and _says(each.rule):
                rules[name] = each.rule.strip()
        advice = outputs["advice"].strip() if _says(outputs["advice"]) else ""
        if not (rules or advice):
            raise ReplyError("the guide is empty or a placeholder")
        return outputs | {"advice": advice, "rules": rules}
