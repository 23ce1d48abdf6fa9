"""Multi-label classification over any taxonomy."""

from collections.abc import Mapping
from typing import Any, Self, get_args

import dspy

from wellposed.data import load_taxonomy
from wellposed.definitions import Definition
from wellposed.errors import InputError, ReplyError
from wellposed.files import StrPath
from wellposed.lm import Predictor
from wellposed.lm.confidence import with_confidence
from wellposed.programs.base import Program, require_text
from wellposed.signatures.classifier import Strategy, classifier_signature, renamed, render_guide, reworded
from wellposed.signatures.guide import insert_before_guide
from wellposed.taxonomy import Taxonomy


def _rekeyed(fields: Mapping[str, Any], old: str, new: str) -> dict[str, Any]:
    return {new if name == old else name: value for name, value in fields.items()}


class Labeller(Predictor):
    """One classifying call, over the types in `definitions`.

    The definitions join the instructions only when a prompt is made. Kept in the instructions, GEPA and MIPROv2 would
    overwrite them; passed as an input, BootstrapFewShot would copy them into every demo.
    """

    neutral = False

    def __init__(self, signature: type[dspy.Signature], taxonomy: Taxonomy, definitions: dict[str, Definition]) -> None:
        super().__init__(signature)
        self.taxonomy = taxonomy
        self.definitions = definitions

    def prompt_signature(self) -> Any:
        signature = renamed(self.signature, "error_types", "types") if self.neutral else self.signature
        guide = render_guide(self.taxonomy, self.definitions)
        return reworded(signature, insert_before_guide(self.signature.instructions, guide))

    def sent_demos(self, demos: Any) -> Any:
        return [_rekeyed(demo, "error_types", "types") for demo in demos] if self.neutral else demos

    def choices(self) -> dict[str, list[str]]:
        return {"types" if self.neutral else "error_types": self.taxonomy.names}

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        outputs = _rekeyed(outputs, "types", "error_types")
        if "error_types" not in outputs:
            return outputs
        try:
            return outputs | {"error_types": self.taxonomy.normalise(outputs["error_types"])}
        except InputError as error:
            raise ReplyError(f"the model replied with an {error}") from None

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        return {
            **super().dump_state(json_mode=json_mode),
            "neutral": self.neutral,
            "taxonomy": self.taxonomy.model_dump(mode="json"),
            "definitions": {name: definition.model_dump(mode="json") for name, definition in self.definitions.items()},
        }

    def load_state(self, state: dict[str, Any], *, allow_unsafe_lm_state: bool = False) -> Self:
        values = {
            "neutral": state.get("neutral", False),
            "taxonomy": Taxonomy.model_validate(state["taxonomy"]),
            "definitions": {name: Definition.model_validate(saved) for name, saved in state["definitions"].items()},
        }
        super().load_state(state | values, allow_unsafe_lm_state=allow_unsafe_lm_state)
        return self


class Classifier(Program):
    """Label a text with every type of a taxonomy that applies: `classifier(question=...).error_types`.

    Args:
        taxonomy: A `Taxonomy`, a built-in name or a file.
        strategy: What the model writes beside its verdict. "direct" nothing, "cot" its reasoning, "analyse" an
            analysis, "solve" a solution, "correct" a solution and then a corrected text.
        binary: Ask one yes-or-no question per type, in place of one question for all.
        definitions: Definitions, with examples or as plain text, that replace the taxonomy's own.
        neutral: Do not call the types errors in any prompt. The result's field is still `error_types`.
        confidence: Also ask for `confidence`: the model's own estimate, from 0 to 1, that its labels are right.

    A call that fails, or whose reply cannot be read, raises `ModelError`. An empty list always means "no type applies".
    """

    def __init__(
        self,
        taxonomy: Taxonomy | StrPath = "matherror",
        strategy: Strategy = "direct",
        *,
        binary: bool = False,
        definitions: Mapping[str, Definition | str] | None = None,
        neutral: bool = False,
        confidence: bool = False,
    ) -> None:
        super().__init__()
        if strategy not in get_args(Strategy):
            raise InputError(f"unknown strategy {strategy!r}; choose from {', '.join(get_args(Strategy))}")
        taxonomy = load_taxonomy(taxonomy)
        self.strategy, self.binary, self.confidence = strategy, binary, confidence
        self.is_one_call = not binary
        signature = classifier_signature(strategy, binary=binary)
        signature = with_confidence(signature) if confidence else signature
        groups = [(kind,) for kind in taxonomy.types] if binary else [taxonomy.types]
        self.labellers = [
            Labeller(signature, taxonomy, {kind.name: Definition(text=kind.definition) for kind in group})
            for group in groups
        ]
        self.define(definitions or {})
        self.neutral = neutral

    @property
    def neutral(self) -> bool:
        return self.labellers[0].neutral

    @neutral.setter
    def neutral(self, neutral: bool) -> None:
        for labeller in self.labellers:
            labeller.neutral = neutral

    @property
    def taxonomy(self) -> Taxonomy:
        return self.labellers[0].taxonomy

    @property
    def definitions(self) -> dict[str, Definition]:
        """A copy of each type's definition and examples. Change them with `define`."""
        return {name: definition for labeller in self.labellers for name, definition in labeller.definitions.items()}

    def define(self, definitions: Mapping[str, Definition | str]) -> None:
        """Replace the definitions of the types named."""
        if unknown := [name for name in definitions if name not in self.taxonomy.names]:
            raise InputError(f"a definition names {unknown[0]!r}; the types are {', '.join(self.taxonomy.names)}")
        given = {name: Definition(text=new) if isinstance(new, str) else new for name, new in definitions.items()}
        for labeller in self.labellers:
            labeller.definitions = {name: given.get(name, old) for name, old in labeller.definitions.items()}

    def options(self) -> dict[str, Any]:
        switches = {name: True for name in ("neutral", "confidence") if getattr(self, name)}
        return {"strategy": self.strategy, "binary": self.binary} | switches

    def forward(self, question: str) -> dspy.Prediction:
        require_text(question)
        replies = [labeller(question=question) for labeller in self.labellers]
        if not self.binary:
            return replies[0]
        by_type = dict(zip(self.taxonomy.names, replies, strict=True))
        result = dspy.Prediction(error_types=[name for name in by_type if by_type[name].applies], by_type=by_type)
        if self.confidence:  # the labels are only as sure as the least sure answer
            stated = [reply.confidence for reply in replies]
            result.confidence = None if None in stated else min(stated)
        return result
