"""Opening what release 0.1 stored: exports of format 1, and checkers whose calls had other paths."""

import ast
import re
from collections.abc import Callable, Sized
from typing import Any

import dspy

from wellposed.errors import InputError
from wellposed.programs.base import Program, all_predictors, find_modules
from wellposed.programs.classifier import Classifier
from wellposed.programs.texts import unfold
from wellposed.signatures.soundness import Screen, with_inputs

_LITERAL_FIELD = re.compile(r"^\d+\. `(\w+)` \([\w\[]*Literal(\[.*?['\"\d]\])[\w\], ]*\):", re.MULTILINE)
_OLD_PATHS = {
    **{name: f"method.{name}" for name in ("examine", "reexamine", "weigh")},
    "soundness.screen": "method.screen",
    "soundness.prover.restate": "method.restate",
    "soundness.prover.confirm": "method.confirm",
    "soundness.equations.ground": "embedded.ground",
}


def upgrade(content: dict[str, Any], version: int) -> Any:
    """Version 1 had plain texts, listed demos without keys, and showed the messages only of a program with one call."""
    if version > 1:
        return unfold(content, content)
    try:
        messages = content.pop("messages", None)
        for state in content["predictors"].values():
            state["demos"] = {str(number): demo for number, demo in enumerate(state["demos"])}
            state["call"] = messages and _call(messages)
    except (AttributeError, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"it does not have the shape of format 1 ({error!r})") from None
    return content


def _call(messages: list[dict[str, str]]) -> dict[str, Any]:
    """Enough of a call to check the loaded program against. Its labels stand only in the system message."""
    labels = _LITERAL_FIELD.findall(messages[0]["content"].partition("Your output fields are:")[2])
    return {
        "inputs": {},
        "outputs": {name: {"type": "other", "labels": ast.literal_eval(values)} for name, values in labels},
        "settings": {},
        "escapes": [],
        "messages": [{"role": message["role"], "content": [message["content"]]} for message in messages],
    }


def pair_up(
    program: dspy.Module, states: dict[str, Any], fields_of: Callable[[Any], Sized]
) -> tuple[dict[str, dspy.Predict], dict[str, Any]]:
    """The program's predictors that a file must fill, and the file's states for them, both by today's paths.

    An old soundness checker is set to send just the prompts that it holds: it skips the blind call, as `prove` does,
    and its screen is shown the key. Calls that it never had keep their stock prompts.
    """
    states, stock = dict(states), set[str]()
    for path, checker in find_modules(program, Program.kinds["Checker"]).items():
        prefix = "" if path == "self" else f"{path}."
        for old, new in _OLD_PATHS.items():
            if prefix + old in states:
                states[prefix + new] = states.pop(prefix + old)
        if not hasattr(checker.method, "screen"):
            continue
        if f"{prefix}method.examine" in states and f"{prefix}english.labellers[0]" in states:
            # `Checker()` then had a `matherror` classifier for each language.
            lm, settings = checker.method.screen.lm, {"evidence": checker.evidence, "strict_keys": checker.strict_keys}
            checker.__init__(english=Classifier(), chinese=Classifier(), **settings)
            checker.set_lm(lm)
        elif (screen := states.get(f"{prefix}method.screen")) and len(fields_of(screen)) > len(Screen.fields):
            checker.method.screen.signature = with_inputs(Screen, "key")
            checker.prove |= f"{prefix}method.solve" not in states
            stock |= {prefix + name for name in all_predictors(checker)} - states.keys()
    return {name: each for name, each in all_predictors(program).items() if name not in stock}, states
