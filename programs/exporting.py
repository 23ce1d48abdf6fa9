"""A program as one readable JSON file."""

import hashlib
import json
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from wellposed.files import StrPath, write_text
from wellposed.lm import Predictor
from wellposed.programs.base import Messages, Program, all_predictors, find_modules
from wellposed.programs.classifier import Classifier
from wellposed.programs.columns import ColumnClassifier
from wellposed.programs.schema import (
    CUSTOM,
    FORMAT_VERSION,
    PLACEHOLDER,
    SAMPLING_OPTIONS,
    FieldText,
    PredictorState,
    ProgramFile,
    Recipe,
)
from wellposed.versioned import dump_versioned


def export(program: dspy.Module, path: StrPath) -> None:
    """Save a program's prompts, atomically. The file names no key, header or endpoint.

    `program` is one of ours, or a module of your own, which `load(path, into=module)` restores.
    """
    write_text(path, to_json(program))


def to_json(program: dspy.Module) -> str:
    """The text that `export` writes."""
    return dump_versioned(_describe(program, template(program)), FORMAT_VERSION)


def fingerprint(program: dspy.Module) -> str:
    """A hash that changes whenever the program's prompts do."""
    state = _describe(program, template(program) if _is_ours(program) else None).model_dump(
        mode="json", exclude={"provenance"}
    )
    return hashlib.sha256(json.dumps([type(program).__qualname__, state]).encode()).hexdigest()


def template(program: dspy.Module) -> Messages | None:
    """The prompt with `{{name}}` for each input, if the program is known to be exactly one call with text inputs."""
    if type(program) not in (ColumnClassifier, Predictor, dspy.Predict, dspy.ChainOfThought):
        return program.only_prompt(PLACEHOLDER) if _is_ours(program) else None
    (original,) = all_predictors(program).values()
    inputs = original.signature.input_fields
    if any(dspy.Type.extract_custom_type_from_annotation(field.annotation) for field in inputs.values()):
        return None
    if any(field.annotation is dspy.History for field in inputs.values()):
        return None
    predictor = Predictor(original.signature)
    predictor.demos, predictor.lm, predictor.adapter = original.demos, original.lm, getattr(original, "adapter", None)
    return predictor.messages(**{name: f"{{{{{name}}}}}" for name in inputs})


def _is_ours(module: dspy.Module) -> bool:
    return Program.kinds.get(type(module).__name__) is type(module)


def _describe(program: dspy.Module, messages: Messages | None) -> ProgramFile:
    predictors = {name: _predictor_state(predictor) for name, predictor in all_predictors(program).items()}
    return ProgramFile.model_validate({**dict(_recipe(program)), "predictors": predictors, "messages": messages})


def _recipe(program: dspy.Module) -> Recipe:
    provenance = getattr(program, "provenance", {})
    if not _is_ours(program):
        parts = {name: _own_recipe(part) for name, part in find_modules(program, Classifier).items()}
        return Recipe(kind=CUSTOM, parts=parts, provenance=provenance)
    return _own_recipe(program)


def _own_recipe(program: Program) -> Recipe:
    options = program.options()
    guide: dict[str, Any] = {}
    if isinstance(program, Classifier):
        guide = {"taxonomy": program.taxonomy, "definitions": program.definitions}
    return Recipe(
        kind=type(program).__name__,
        options={name: value for name, value in options.items() if not isinstance(value, dspy.Module)},
        parts={name: _recipe(value) for name, value in options.items() if isinstance(value, dspy.Module)},
        provenance=program.provenance,
        **guide,
    )


def _predictor_state(predictor: dspy.Predict) -> PredictorState:
    signature = predictor.signature
    texts = signature.dump_state()["fields"]
    return PredictorState(
        adapter=predictor.adapter_name() if isinstance(predictor, Predictor) else None,
        instructions=signature.instructions,
        fields={name: FieldText(**text) for name, text in zip(signature.fields, texts, strict=True)},
        # A training row brings its other columns along. They are not in the prompt, and may be private.
        demos=[
            {name: to_jsonable_python(demo[name]) for name in signature.fields if name in demo}
            for demo in predictor.demos
        ],
        config={name: value for name, value in predictor.config.items() if name in SAMPLING_OPTIONS},
    )
