"""A program as one readable JSON file."""

import hashlib
import json
from collections.abc import Iterable
from copy import copy
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from wellposed.files import StrPath, write_text
from wellposed.lm import Predictor
from wellposed.lm.adapters import name_in_force
from wellposed.lm.identity import digest
from wellposed.lm.predictor import mix_in
from wellposed.programs.base import Program, all_predictors, find_modules
from wellposed.programs.calls import describe_calls
from wellposed.programs.classifier import Classifier
from wellposed.programs.formalizer import Formalizer
from wellposed.programs.schema import CUSTOM, SAMPLING_OPTIONS, Call, PredictorState, ProgramFile, Recipe


def export(program: dspy.Module, path: StrPath, *, like: Iterable[StrPath | None] = ()) -> None:
    """Save a program's prompts, atomically. The file names no key, header or endpoint.

    `program` is one of ours, or a module of your own, which `load(path, into=module)` restores. The file is no more
    widely readable than those in `like`, whose rows it may quote.
    """
    write_text(path, to_json(program), like=like)


def to_json(program: dspy.Module) -> str:
    """The text that `export` writes."""
    calls = describe_calls(program)
    predictors = {name: _for_the_file(predictor, calls[name]) for name, predictor in all_predictors(program).items()}
    return ProgramFile(**dict(_recipe(program)), standalone=_standalone(program), predictors=predictors).text()


def fingerprint(program: dspy.Module) -> str:
    """A hash that changes whenever the program's prompts do. Stored runs are found by it, so keep its form."""
    state = _recipe(program).model_dump(mode="json", exclude={"provenance"})
    state["predictors"] = {name: _state(predictor) for name, predictor in all_predictors(program).items()}
    for name, formalizer in find_modules(program, Formalizer).items():  # with the rules that no optimizer sees
        state["predictors"][name]["instructions"] = formalizer.prompt_signature().instructions
    state["messages"] = None
    if _is_ours(program) and program.only_prompt("?"):
        state["messages"] = [m.filled() for call in describe_calls(program).values() for m in call.messages or ()]
    return hashlib.sha256(json.dumps([type(program).__qualname__, state]).encode()).hexdigest()


def _is_ours(module: dspy.Module) -> bool:
    return Program.kinds.get(type(module).__name__) is type(module)


def _standalone(program: dspy.Module) -> str | None:
    is_bare = isinstance(program, dspy.Predict) or type(program) is dspy.ChainOfThought
    return next(iter(all_predictors(program))) if is_bare or (_is_ours(program) and program.is_one_call) else None


def _recipe(program: dspy.Module) -> Recipe:
    if _is_ours(program):
        return _own_recipe(program)
    parts = {name: _own_recipe(part) for name, part in find_modules(program, Classifier).items()}
    return Recipe(kind=CUSTOM, parts=parts, provenance=getattr(program, "provenance", {}))


def _own_recipe(program: Program) -> Recipe:
    options = program.options()
    guide = {name: getattr(program, name) for name in ("taxonomy", "definitions") if isinstance(program, Classifier)}
    return Recipe(
        kind=type(program).__name__,
        options={name: value for name, value in options.items() if not isinstance(value, dspy.Module)},
        parts={name: _recipe(value) for name, value in options.items() if isinstance(value, dspy.Module)},
        provenance=program.provenance,
        **guide,
    )


def _state(predictor: dspy.Predict) -> dict[str, Any]:
    """What an optimizer can change. Only our own predictors can pin their adapter."""
    signature = predictor.signature
    return {
        "adapter": predictor.adapter_name() if isinstance(predictor, Predictor) else None,
        "instructions": signature.instructions,
        "fields": dict(zip(signature.fields, signature.dump_state()["fields"], strict=True)),
        # A training row brings its other columns along. They are not in the prompt, and may be private.
        "demos": [
            {name: to_jsonable_python(demo[name]) for name in signature.fields if name in demo}
            for demo in predictor.demos
        ],
        "config": {name: value for name, value in predictor.config.items() if name in SAMPLING_OPTIONS},
    } | ({"nearest": predictor.nearest.model_dump(mode="json")} if predictor.nearest else {})


def _for_the_file(predictor: dspy.Predict, call: Call) -> PredictorState:
    state = _state(predictor)
    own, sent = state["instructions"].split("\n\n"), mix_in(copy(predictor)).prompt_signature().instructions
    # Split where the program inserts its own text, so that the messages can quote each part.
    if at := next((at for at in range(len(own)) if not sent.startswith("\n\n".join(own[: at + 1]))), 0):
        state |= {"instructions": "\n\n".join(own[:at]), "closing": "\n\n".join(own[at:])}
    demos: dict[str, Any] = {}
    for demo in state["demos"]:
        key = f"row-{digest([demo.get(name) for name in predictor.signature.input_fields])[:6]}"
        demos[f"{key}-{len(demos)}" if key in demos else key] = demo
    adapter = state["adapter"] or name_in_force(None)
    return PredictorState.model_validate(state | {"adapter": adapter, "demos": demos, "call": call})
