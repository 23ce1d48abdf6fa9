"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import BaseModel

PAGE = Path(__file__).with_name("api.md")
FOLDERS = ["programs", "optimizers", "audit", "solver", "data", "evaluation", "lm", "runs", "signatures", "experiments"]
_HOOKS = re.compile(r"_|model_|a?forward$|(dump|load)_state$")


def render() -> str:
    parts = ["# API reference", "Made from the docstrings by `docs/make_api.py`."]
    for package in map(import_module, ["wellposed", *(f"wellposed.{folder}" for folder in FOLDERS)]):
        parts += [f"## {package.__name__}", _prose(package)]
        for name in sorted(package.__all__):
            parts += _entry(name, getattr(package, name))
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(name: str, member: Any) -> Iterator[str]:
    yield f"### {name}"
    if not getattr(member, "__module__", "").startswith("wellposed") or not callable(member):
        yield "A constant or a type alias."
        return
    if not inspect.isclass(member):
        yield from (f"`{name}{_parameters(member)}`", _prose(member))
        return
    if issubclass(member, BaseModel):
        yield "Fields: " + ", ".join(f"`{field}`" for field in member.model_fields)
    elif inspect.isfunction(member.__init__) and member.__init__.__module__.startswith("wellposed"):
        yield f"`{name}{_parameters(member.__init__)}`"
    yield _prose(member)
    yield "\n".join(
        f"- `{method}{_parameters(function)}` {' '.join(_prose(function).split())}".rstrip()
        for method, function in vars(member).items()
        if inspect.isfunction(function) and not _HOOKS.match(method)
    )


def _parameters(function: Any) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for name, each in signature.parameters.items() if name != "self"]
    return re.sub(r"<[^<>]*>", "...", str(inspect.Signature(bare)))


def _prose(member: Any) -> str:
    """The member's own docstring, with the entries under `Args:` and the like as a list."""
    text = inspect.cleandoc(member.__doc__ or "")
    return re.sub(r"^    ([\w, *]+):", r"- `\1`:", re.sub(r"\n {8}", " ", text), flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
