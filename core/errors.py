"""Every error that wellposed raises on purpose. Each message is one line, meant for the user."""

from importlib import import_module, metadata
from types import ModuleType


class WellposedError(Exception):
    """The root of all errors below."""


class InputError(WellposedError, ValueError):
    """A file, a row or an argument cannot be used as given."""


class BeyondDefaultModel(InputError):
    """No model was named, and the embedded one would do this work badly, or take many hours."""


class ProgramFileError(InputError):
    """An exported program or a checkpoint is damaged, or comes from a newer release."""


class MissingExtraError(WellposedError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class ModelError(WellposedError):
    """A call failed. Its problem is unjudged; other calls may still succeed."""


class ReplyError(ModelError):
    """The model replied, but the reply was empty, truncated or unparsable."""


class OutageError(ModelError):
    """The server gave no reply (a timeout, a rate limit, a fault of its own), so asking later may work."""


class CouldNotTell(ModelError):
    """The model replied, but its work neither clears the problem nor proves a flaw."""


class ModelAccessError(WellposedError):
    """No call can succeed (a wrong key, model name or address), so the run stops."""


class BudgetExceeded(WellposedError):
    """The next call could pass a cap on calls, tokens or dollars, and was not made."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        # The extra's own libraries are named: wellposed is not on PyPI, where its name could fetch a stranger's code.
        declared = [line.partition(";") for line in metadata.requires("wellposed") or ()]
        libraries = [f'"{library.strip()}"' for library, _, marker in declared if f'extra == "{extra}"' in marker]
        advice = f"run pip install {' '.join(libraries)}, or pip install '.[{extra}]' in a clone"
        raise MissingExtraError(f"this needs {module.partition('.')[0]}: {advice}") from error
