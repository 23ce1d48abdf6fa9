"""Finding out, before any call is paid for, that an output could not be written or would destroy something."""

import os
import secrets
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from wellposed.errors import InputError
from wellposed.files import StrPath

_TRIAL_BYTES = 2**15  # a full disk still makes an empty file


def paths_of(given: StrPath | Iterable[StrPath] | None) -> list[Path]:
    """No path, one or several, as a list without repeats."""
    listed = [given] if isinstance(given, str | os.PathLike) else given or []
    return list(dict.fromkeys(Path(path).expanduser() for path in listed))


def check_outputs(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse a path that is an input or another output, under any name, or that cannot be written.

    An input that names no file, such as a benchmark or a problem's text, is passed over. "-" is standard input.
    """
    read = []
    for name in filter(None, inputs):
        with suppress(OSError, ValueError, RuntimeError):
            read.append(os.fstat(sys.stdin.fileno()) if name == "-" else Path(name).expanduser().stat())
    written: set[Path] = set()
    for path in map(Path, filter(None, outputs)):
        if path.is_file() and any(os.path.samestat(path.stat(), each) for each in read):
            raise InputError(
                f"{path} is the input, which is never overwritten: name an output that would overwrite nothing"
            )
        if path.resolve() in written:
            raise InputError(f"{path} would overwrite another file of this command")
        written.add(path.resolve())
        _check_writable(path)


def check_format(path: StrPath, formats: Collection[str]) -> str:
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise InputError(f"cannot tell the format of {path}: name a {', '.join(formats)} file")
    return suffix


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder, so name a file in it")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    # Not from `tempfile`, which on Windows takes a forbidden folder for a clash of names, and retries for hours.
    trial = path.with_name(f".{secrets.token_hex(8)}.trial")
    try:
        if path.exists():
            if not path.stat().st_mode & 0o222:  # the system would let root through
                raise InputError(f"cannot write {path}: it is read-only")
            path.open("ab").close()  # fails when the file is another user's, or open in Excel
        trial.write_bytes(os.urandom(_TRIAL_BYTES))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            trial.unlink()
