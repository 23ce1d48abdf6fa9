"""The file that "Save labels" downloads from a report: a person's decisions on the rows that they reviewed."""

import re
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field

from wellposed.files import StrPath
from wellposed.taxonomy import Taxonomy
from wellposed.values import Value
from wellposed.versioned import parse_versioned, read_saved

FORMAT = "wellposed labels"
FORMAT_VERSION = 1

_MARK = re.compile(rf'"format"\s*:\s*"{FORMAT}"'.encode())


class Decision(Value):
    """What a person decided about one row. `question` and `answer` are as the bank had them.

    `error_types` holds only the taxonomy's types, so a wrong key, which any check can find, has a field of its own.
    """

    id: str
    question: str = Field(min_length=1)
    answer: str | None = None
    error_types: tuple[str, ...]
    wrong_key: bool = False
    correction: str | None = Field(default=None, min_length=1)
    new_answer: str | None = Field(default=None, min_length=1)
    decided_at: AwareDatetime


class Review(Value):
    """`taxonomy` is the one that the bank was checked with, if the program had one."""

    format: Literal["wellposed labels"]
    bank: str
    taxonomy: Taxonomy | None = None
    rows: tuple[Decision, ...]


def is_review(path: StrPath) -> bool:
    """Whether a file, under any name, says at its start that it holds saved labels."""
    if not (file := Path(path).expanduser()).is_file():
        return False
    with file.open("rb") as opened:
        return bool(_MARK.search(opened.read(4096)))


def load_review(path: StrPath) -> Review:
    text = read_saved(Path(path).expanduser())
    return parse_versioned(text, Review, FORMAT_VERSION, name=str(path), what="a report's saved labels")
