"""JSON files that carry a `format_version` and are read strictly."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from wellposed.errors import InputError, ProgramFileError
from wellposed.files import StrPath
from wellposed.values import Value, describe_invalid

V = TypeVar("V", bound=Value)
Upgrade = Callable[[dict[str, Any], int], Any]  # from a file's content and version to today's shape


def dump_versioned(value: Value, version: int) -> str:
    content = {"format_version": version, **value.model_dump(mode="json")}
    return json.dumps(content, ensure_ascii=False, indent=2) + "\n"


def read_saved(path: StrPath) -> str:
    """A saved file's text. An editor may have added a byte order mark."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ProgramFileError(f"{path} is not UTF-8 text") from None
    except OSError as error:
        raise ProgramFileError(f"cannot open {path}: {error.strerror}") from None


def parse_versioned(
    text: str, shape: type[V], version: int, *, name: str, what: str, upgrade: Upgrade = lambda content, _: content
) -> V:
    """Validate `text` as `shape`. Errors call the file `name`, and say that it should be `what`."""
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON (line {error.lineno}: {error.msg})" if text.strip() else "empty"
        raise ProgramFileError(f"{name} is damaged: it is {cause}") from None
    except RecursionError:
        raise ProgramFileError(f"{name} is damaged: it is nested too deeply") from None
    found = content.pop("format_version", None) if isinstance(content, dict) else None
    if type(found) is not int or found < 1:
        raise ProgramFileError(f"{name} is not {what}: it has no valid format_version")
    if found > version:
        raise ProgramFileError(
            f"{name} has format_version {found}, newer than the {version} that this release reads: upgrade wellposed"
        )
    try:
        return shape.model_validate(upgrade(content, found))
    except ValidationError as error:
        raise ProgramFileError(f"{name} is damaged, or is not {what}: {describe_invalid(error)}") from None
    except InputError as error:
        raise ProgramFileError(f"{name} is damaged: {error}") from None
