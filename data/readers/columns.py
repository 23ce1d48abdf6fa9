"""What a column's name says about its contents."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from wellposed.data.readers.limits import check_width
from wellposed.errors import InputError


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name without case, width, spacing and punctuation."""
    return re.sub(r"[\s_\-.:*()\ufeff\u200b]+", "", unicodedata.normalize("NFKC", name).casefold())


KNOWN: dict[str, Any] = yaml.safe_load((Path(__file__).parents[1] / "layouts" / "known.yaml").read_bytes())
NAMES: dict[str, list[str]] = {kind: list(map(fold, names)) for kind, names in KNOWN["names"].items()}

VAGUE = frozenset(NAMES["vague"] + NAMES["chat"])  # such as `text`, which could as well be a value in a row
_ROLES = {name: role for role in ("id", "error_types", "correction", "answer", "question") for name in NAMES[role]}
_ROLES |= dict.fromkeys(VAGUE, "question")


def role_of(name: str, column: str | None) -> str | None:
    """The field of a problem that a column of this name would fill. `column` is the user's choice of question."""
    if column is not None and fold(name) in map(fold, (column, *column.split("+"), column.partition(".")[0])):
        return "question"
    role = _ROLES.get(fold(name))
    return None if role == "question" and column is not None else role


def unique_names(titles: Sequence[str], column: str | None, place: str) -> list[str]:
    """Give unnamed and repeated columns a name. Two columns for one field of a problem are ambiguous."""
    check_width(place, len(titles))
    names: dict[str, None] = {}
    given, folded, copies = set(titles), set[str](), dict[str, int]()
    for position, title in enumerate(titles, 1):
        if title and role_of(title, column) and fold(title) in folded:
            raise InputError(f"{place}: two columns are named {title!r}; rename one")
        name = stem = title or f"column {position}"
        while name in names or (name != title and name in given):
            copies[stem] = copies.get(stem, 1) + 1
            name = f"{stem} ({copies[stem]})"
        names[name] = None
        folded.add(fold(name))
    return list(names)


def no_question_column(source: str, columns: Sequence[str], column: str | None) -> InputError:
    if column is not None:
        return InputError(f"{source}: no column is named {column!r}; found {listed(columns)}")
    return InputError(
        f"{source}: no question column among {listed(columns)}; head one 'question', or name it with --column"
    )


def listed(names: Sequence[str]) -> str:
    shown = [repr(name if len(name) <= 40 else name[:39] + "…") for name in names[:12]]
    return ", ".join(shown) + (", …" if len(names) > 12 else "")
