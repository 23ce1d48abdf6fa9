"""What wellposed promises its users, as plain data, and the ways in which a later release can break it.

To freeze a release: python tests/support/surface.py > tests/promises/VERSION.json
"""

import argparse
import ast
import contextlib
import csv
import enum
import inspect
import io
import json
import tempfile
from importlib import import_module
from pathlib import Path
from unittest import mock

import dspy
from bank_script import DISCOUNT, MELONS, arguments, boxes, except_for, read_rows, write_bank
from scripted import Fault, ScriptedServer

from wellposed.cli import build_parser, main

# Public: the `__all__` of these packages, and the names below, which the manual uses. Other modules may move.
PACKAGES = ["", ".audit", ".data", ".evaluation", ".lm", ".optimizers", ".programs", ".signatures", ".solver"]
DOCUMENTED = {
    ".cli": ["main"],
    ".optimizers.experiments": ["Experiments"],
    ".solver.keys": ["matches_key", "read_key"],
    ".solver.units": ["conversion_factor", "in_two_units"],
}
_COUNTS = {None: "1", "?": "1?", "+": "1+", "*": "1?+*"}  # each `nargs`, and those whose every call it takes
_PROTOCOLS = {"__add__", "__call__", "__enter__", "__getitem__", "__iter__", "__len__", "__mul__", "__sub__"}


def names():
    """Each public name and member: a signature if it is called, and otherwise a list of what it holds."""
    listed = {package: import_module(f"wellposed{package}").__all__ for package in PACKAGES} | DOCUMENTED
    found = {}
    for module, exported in listed.items():
        for name in exported:
            with contextlib.suppress(AttributeError, ImportError):  # reported as gone
                found |= describe(f"wellposed{module}.{name}", getattr(import_module(f"wellposed{module}"), name))
    return found


def describe(path, thing):
    if not inspect.isclass(thing):
        holds = [item for item in thing if isinstance(item, str)] if isinstance(thing, tuple | dict) else []
        return {path: _signature(thing) if inspect.isroutine(thing) else holds}
    found = {f"{path} is": [base.__name__ for base in thing.__mro__[1:-1] if _is_public_base(base)]}
    if issubclass(thing, enum.Enum):
        return found | {path: [f"{member.name}={member.value}" for member in thing]}
    if issubclass(thing, dspy.Signature):
        inputs = [name if field.is_required() else f"{name}=..." for name, field in thing.input_fields.items()]
        return {path: f"(*, {', '.join(inputs)})", f"{path} gives": list(thing.output_fields)}
    if not issubclass(thing, Exception):
        found[path] = _signature(thing.__init__ if issubclass(thing, dspy.Module) else thing)
    for owner in thing.__mro__:
        if owner.__module__.split(".")[0] == thing.__module__.split(".")[0]:
            for name in {*vars(owner), *inspect.get_annotations(owner)}:
                if name in _PROTOCOLS or not name.startswith(("_", "model_config", "model_post_init")):
                    member = getattr(thing, name, None)
                    is_method = inspect.isfunction(member) or inspect.ismethod(member)
                    found[f"{path}.{name}"] = _signature(member) if is_method else []
    return found


def _is_public_base(base):
    return issubclass(base, Exception) or base in (str, tuple, dspy.Module, dspy.Predict)


def _signature(function):
    """Such as "(source, *, column=None)". Only a plain default is spelled out."""
    parameters = [
        parameter.replace(annotation=parameter.empty, default=_plain(parameter.default))
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    text = f"{'async ' * inspect.iscoroutinefunction(function)}{inspect.Signature(parameters)}"
    return text.replace("=Ellipsis", "=...")


def _plain(default):
    return (
        default
        if default is inspect.Parameter.empty
        or isinstance(default, float)
        or type(default) in (type(None), bool, int, str)
        else ...
    )


def flags():
    """Each command's arguments: how they are given, their default, and their choices."""
    found = {}
    commands = next(action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction))
    for command, parser in {"": build_parser(), **commands.choices}.items():
        places = (f"argument {number}" for number in range(1, 9))
        for action in parser._actions:
            counts = _COUNTS.get(action.nargs, [action.nargs])
            facts = [*(f"takes {count}" for count in counts), f"default {action.default}"]
            facts += ["repeats"] * isinstance(action, argparse._AppendAction) + ["optional"] * (not _needed(action))
            facts += [f"choice {choice}" for choice in sorted(action.choices or ())]
            for flag in action.option_strings or [next(places)]:
                found[f"wellposed {command} {flag}".replace("  ", " ")] = facts
        found[f"wellposed {command} requires".replace("  ", " ")] = sum(map(_needed, parser._actions))
    return found


def _needed(action):
    return action.required and action.nargs != "*"


def runs():
    """The columns and exit codes of real commands, run against a scripted server."""
    found = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), ScriptedServer() as server:
        server.reply = except_for({boxes(9): Fault.status(400)})

        def run(*words):
            with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                try:
                    return main(arguments(server, *words))
                except SystemExit as stop:
                    return stop.code

        write_bank(Path("bank.csv"), [boxes(3), MELONS, DISCOUNT])
        for command in ("check", "solve", "fix"):
            code = run(command, "bank.csv", "-o", f"{command}.jsonl", "-o", f"{command}.csv")
            found[f"{command} exit code, some flagged"] = code
            found[f"{command} CSV columns"] = _csv(f"{command}.csv")[0]
            found |= _keys(f"{command} JSON", read_rows(Path(f"{command}.jsonl")))
        labels = [{"question": boxes(3), "error_types": []}, {"question": MELONS, "error_types": ["Informal"]}]
        Path("labels.json").write_text(json.dumps(labels))
        found["eval exit code"] = run("eval", "labels.json", "-o", "scores.json")
        scores = json.loads(Path("scores.json").read_bytes())
        found |= _keys("eval JSON", [scores], depth=1)
        found["eval table columns"] = scores["tables"][0]["header"]
        found["exit code, all sound"] = run("check", boxes(3))
        found["exit code, some unjudged"] = run("check", boxes(9))
        found["exit code, missing file"] = run("check", "missing.csv")
        found["exit code, unknown flag"] = run("check", boxes(3), "--unknown")
        with mock.patch("wellposed.lm.connect", side_effect=KeyboardInterrupt):
            found["exit code, interrupted"] = run("check", boxes(3))
    return found


def _csv(name):
    return list(csv.reader(io.StringIO(Path(name).read_text(encoding="utf-8-sig"))))


def _keys(path, values, depth=2):
    """The keys of these JSON objects in order, and those of the objects inside them."""
    rows = [row for value in values for row in (value if isinstance(value, list) else [value]) if isinstance(row, dict)]
    keys = list(dict.fromkeys(key for row in rows for key in row))
    found = {path: keys} if keys else {}
    for key in keys if depth else ():
        found |= _keys(f"{path}.{key}", [row.get(key) for row in rows], depth - 1)
    return found


def breaks(promised, now):
    """A line for each promise that `now` does not keep. Additions keep every promise."""
    return [
        f"{path} was {old}, and is {now.get(path, 'gone')}"
        for path, old in promised.items()
        if path not in now or not _keeps(old, now[path])
    ]


def _keeps(old, new):
    if type(old) is not type(new):
        return False
    if isinstance(old, list):
        return [item for item in new if item in old] == old
    return _takes_every_call(old, new) if isinstance(old, str) else old == new


def _takes_every_call(old, new):
    if old.startswith("async") != new.startswith("async"):
        return False
    before, after = _parameters(old), _parameters(new)
    for name, (place, by_name, default) in before.items():
        if name not in after:
            return False
        new_place, new_by_name, new_default = after[name]
        if place not in (None, new_place) or by_name > new_by_name or default not in (None, new_default):
            return False
    return all(default is not None for name, (_, _, default) in after.items() if name not in before)


def _parameters(signature):
    """Each parameter's position, whether it may be named, and its default."""
    node = ast.parse(f"def f{signature.removeprefix('async ')}: ...").body[0].args
    placed = [*node.posonlyargs, *node.args]
    defaults = [None] * (len(placed) - len(node.defaults)) + node.defaults + node.kw_defaults
    found = {stars: (None, False, "...") for stars, given in (("*", node.vararg), ("**", node.kwarg)) if given}
    for place, (parameter, default) in enumerate(zip([*placed, *node.kwonlyargs], defaults, strict=True)):
        by_name = parameter not in node.posonlyargs
        position = place if parameter in placed else None
        found[parameter.arg if by_name else place] = (position, by_name, default and ast.unparse(default))
    return found


PARTS = {"names": names, "flags": flags, "runs": runs}

if __name__ == "__main__":
    lines = {
        part: ",\n".join(f"  {json.dumps(path)}: {json.dumps(value)}" for path, value in sorted(read().items()))
        for part, read in PARTS.items()
    }
    print("{\n" + ",\n".join(f' "{part}": {{\n{text}\n }}' for part, text in lines.items()) + "\n}")
