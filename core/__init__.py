"""Find badly posed math word problems, prove it, and solve the sound ones.

Names load on first use, so that importing the package (and `wellposed --help`) does not import DSPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wellposed.definitions import Case, Definition
    from wellposed.errors import (
        BudgetExceeded,
        InputError,
        ModelAccessError,
        ModelError,
        ProgramFileError,
        ReplyError,
        WellposedError,
    )
    from wellposed.findings import Evidence, Finding, Fix
    from wellposed.lm import connect
    from wellposed.programs import export, load
    from wellposed.taxonomy import ErrorType, Taxonomy

__version__ = "0.1.0"

__all__ = [
    "BudgetExceeded",
    "Case",
    "Definition",
    "ErrorType",
    "Evidence",
    "Finding",
    "Fix",
    "InputError",
    "ModelAccessError",
    "ModelError",
    "ProgramFileError",
    "ReplyError",
    "Taxonomy",
    "WellposedError",
    "connect",
    "export",
    "load",
]

_FOLDERS = (
    "audit",
    "data",
    "evaluation",
    "experiments",
    "lm",
    "optimizers",
    "programs",
    "runs",
    "signatures",
    "solver",
)
_HOMES = ("errors", "taxonomy", "definitions", "findings", "lm", "programs")  # lightest first


def __getattr__(name: str) -> Any:
    if name in _FOLDERS:
        return import_module(f"wellposed.{name}")
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"wellposed.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'wellposed' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
