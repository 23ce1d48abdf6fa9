"""Rebuilding a program from its exported JSON."""

import logging
from importlib.resources import files
from typing import Any, cast

import dspy

from wellposed.errors import InputError, ProgramFileError
from wellposed.files import StrPath
from wellposed.lm import Predictor
from wellposed.programs.base import Program, find_modules
from wellposed.programs.calls import describe_calls, signature_of
from wellposed.programs.classifier import Classifier
from wellposed.programs.columns import ColumnClassifier
from wellposed.programs.migration import pair_up, upgrade
from wellposed.programs.schema import CUSTOM, FORMAT_VERSION, Call, PredictorState, ProgramFile, Recipe
from wellposed.versioned import parse_versioned, read_saved

logger = logging.getLogger("wellposed")

_NEEDS_CODE = "it holds a module or types of your own; open it in Python with wellposed.load(path, into=YourModule())"


def load(path: StrPath, *, into: dspy.Module | None = None) -> Any:
    """Open an exported program. It sends the prompts that it sent before, to the caller's model.

    A module of your own needs `into`, a fresh instance of it; a filled copy of that is returned. A bare
    `dspy.Predict` or `dspy.ChainOfThought` needs it only if its fields have types of your own, such as an enum.
    """
    return from_json(read_saved(path), into=into, name=str(path))


def from_json(text: str, *, into: dspy.Module | None = None, name: str = "the program") -> Any:
    """Like `load`, from the file's text. `name` is what errors call it."""
    saved = parse_versioned(text, ProgramFile, FORMAT_VERSION, name=name, what="an exported program", upgrade=upgrade)
    try:
        if into is None and saved.kind == CUSTOM:
            return _bare_predictor(saved)
        program = _build(saved) if into is None else _fill(into.deepcopy(), saved)
        predictors, states = pair_up(program, saved.predictors, lambda state: state.fields)
        _require_same("predictors", states, predictors)
        for path, predictor in predictors.items():
            _restore(predictor, states[path], path)
        calls = describe_calls(program)
        for path in states if into is not None else ():
            _require_same_labels(calls[path], states[path])
    except InputError as error:
        raise ProgramFileError(f"{name}: {error}") from None
    if not all(_is_in_step(calls[path], state) for path, state in states.items()):
        logger.warning(f"{name}: its `messages` are out of step with the rest, which is what runs. Export it again.")
    return program


def shipped_classifier(language: str = "en") -> Classifier:
    """The `matherror` classifier compiled on the starter set of one language, "en" or "zh"."""
    if language not in ("en", "zh"):
        raise InputError(f"no classifier is shipped for {language!r}; choose en or zh")
    file = files("wellposed.data") / "compiled" / f"matherror_{language}.json"
    return cast(Classifier, from_json(file.read_text(encoding="utf-8"), name=file.name))


def _bare_predictor(saved: ProgramFile) -> Predictor:
    """A user's signature is rebuilt from the file only where that gives the very same prompt."""
    state = saved.predictors.get(saved.standalone or "")
    if not (state and state.call and state.call.messages):
        raise InputError(_NEEDS_CODE)
    predictor = Predictor(signature_of(state.call, list(state.fields)))
    _restore(predictor, state, "the predictor")
    if not _is_in_step(describe_calls(predictor)["self"], state):
        raise InputError(_NEEDS_CODE)
    predictor.provenance = dict(saved.provenance)
    return predictor


def _build(recipe: Recipe) -> Program:
    if recipe.kind == CUSTOM:
        raise InputError(_NEEDS_CODE)
    if recipe.kind not in Program.kinds:
        raise InputError(f"unknown kind of program {recipe.kind!r}; this release has {', '.join(Program.kinds)}")
    kind = Program.kinds[recipe.kind]
    arguments: dict[str, Any] = recipe.options | {name: _build(part) for name, part in recipe.parts.items()}
    if kind is ColumnClassifier:  # a file asks for a confidence only where it says so
        arguments.setdefault("confidence", False)
    if kind is Classifier:
        arguments |= {"taxonomy": recipe.taxonomy, "definitions": _definitions(recipe)}
    try:
        program = kind(**arguments)
    except TypeError as error:
        raise InputError(f"its options do not fit a {recipe.kind}: {error}") from None
    program.provenance = dict(recipe.provenance)
    return program


def _definitions(recipe: Recipe) -> dict[str, Any]:
    if recipe.taxonomy is None or recipe.definitions is None:
        raise InputError("a classifier needs `taxonomy` and `definitions`")
    if missing := [name for name in recipe.taxonomy.names if name not in recipe.definitions]:
        raise InputError(f"the definition of {missing[0]} is missing")
    return recipe.definitions


def _classifier_recipes(recipe: Recipe, path: str = "self") -> dict[str, Recipe]:
    """The classifiers in a recipe, under the paths that `find_modules` gives them."""
    found = {path.removeprefix("self."): recipe} if recipe.taxonomy else {}
    for name, part in recipe.parts.items():
        found |= _classifier_recipes(part, f"{path}.{name}")
    return found


def _fill(module: dspy.Module, saved: Recipe) -> dspy.Module:
    classifiers, recipes = find_modules(module, Classifier), _classifier_recipes(saved)
    _require_same("classifiers", recipes, classifiers)
    for name, classifier in classifiers.items():
        recipe = recipes[name]
        definitions = _definitions(recipe)
        _require_same("types", definitions, classifier.definitions)
        for labeller in classifier.labellers:
            labeller.taxonomy = recipe.taxonomy
        classifier.define(definitions)
        classifier.neutral = bool(recipe.options.get("neutral"))
        classifier.provenance = dict(recipe.provenance)
    module.provenance = dict(saved.provenance)
    return module


def _restore(predictor: dspy.Predict, state: PredictorState, name: str) -> None:
    _require_same(f"fields of {name}", state.fields, predictor.signature.fields)
    instructions = "\n\n".join(filter(None, [state.instructions, state.closing]))
    texts = [dict(state.fields[field]) for field in predictor.signature.fields]
    predictor.signature = predictor.signature.load_state({"instructions": instructions, "fields": texts})
    predictor.demos = [dspy.Example(demo) for demo in state.demos.values()]
    predictor.update_config(**state.config)
    predictor.nearest = state.nearest
    if isinstance(predictor, Predictor):
        predictor.adapter = state.adapter


def _is_in_step(call: Call, state: PredictorState) -> bool:
    """Whether the loaded predictor's `call` sends the messages that the file shows."""
    if not (state.call and state.call.messages):
        return True
    return [each.filled() for each in call.messages or ()] == [each.filled() for each in state.call.messages]


def _require_same_labels(call: Call, state: PredictorState) -> None:
    """The prompt would go on teaching the labels that it was compiled for."""
    for name, saved in state.call.outputs.items() if state.call else ():
        old, new = list(saved.labels or ()), list(call.outputs[name].labels or ()) if name in call.outputs else None
        if old and new is not None and set(map(str, old)) != set(map(str, new)):
            raise InputError(f"it teaches the labels {old} for `{name}`, but the program has {new}: compile it again")


def _require_same(what: str, saved: dict[str, Any], expected: dict[str, Any]) -> None:
    if saved.keys() != expected.keys():
        raise InputError(f"its {what} are {list(saved)}, but the program has {list(expected)}")
