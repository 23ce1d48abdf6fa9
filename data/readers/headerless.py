"""Telling the columns of a table that has no header by what their cells look like."""

import re
from collections.abc import Callable, Sequence
from itertools import zip_longest

from wellposed.data.readers.grids import HeaderRow, Line, names_in
from wellposed.text import words

_POSITION = re.compile(r"(?:column ?)?(\d+)", re.IGNORECASE)


def guess_header(lines: Sequence[Line], column: str | None, *, inside_text: bool = False) -> HeaderRow | None:
    """None unless the first row below any titles holds a problem. `column` may give the question's position, from 1.

    Where the delimiter also occurs `inside_text`, as a comma does, no sentence may have been cut by it.
    """
    every = [names_in(cells) for _, cells in lines]
    start = next((at for at, names in enumerate(every) if not _is_title(names)), 0)
    rows = list(filter(any, every[start:]))
    position = _POSITION.fullmatch(column or "")
    if not rows or (column is not None and position is None):
        return None
    columns = list(zip_longest(*rows, fillvalue=""))
    worded = [at for at, cells in enumerate(columns) if _mostly(_is_sentence, cells)]
    asking = [at for at in worded if _mostly(lambda text: "?" in text or "？" in text, columns[at])]
    found = [int(position[1]) - 1] if position else asking or worded
    if not found or not 0 <= (asked := found[0]) < len(columns):
        return None
    if not position and not _is_sentence(columns[asked][0]):
        return None
    if not position and inside_text and not _cuts_cleanly(rows, asked):
        return None
    guessed = {"question": [asked]} | _beside(columns, asked)
    names = {role: [f"column {at + 1}" for at in places] for role, places in guessed.items()}
    return HeaderRow(lines[start][0], [""] * len(columns), start, sum(map(any, every[:start])), guessed=names)


def _beside(columns: list[tuple[str, ...]], asked: int) -> dict[str, list[int]]:
    """An id before the question; after it a key, or options and a letter."""
    used = [at for at, cells in enumerate(columns) if any(cells)]
    after = [at for at in used if at > asked]
    ids = [at for at in used[:1] if at < asked and len(set(columns[at])) == len(columns[at])]
    if len(after) >= 3 and _mostly(lambda text: bool(re.fullmatch("[A-Ja-j]", text)), columns[after[-1]]):
        return {"id": ids, "options": after[:-1], "answer": after[-1:]}
    keys = [at for at in after if _mostly(lambda text: bool(re.search(r"\d", text)), columns[at])]
    return {"id": ids, "answer": keys if len(keys) == 1 else []}


def _cuts_cleanly(rows: list[list[str]], asked: int) -> bool:
    pieces = (text for row in rows for text in row[:asked])
    return len(set(map(len, rows))) == 1 and not any(len(words(text)) > 2 and " " in text for text in pieces)


def _is_title(names: list[str]) -> bool:
    filled = list(filter(None, names))
    return len(filled) < 2 and not any(map(_is_sentence, filled))


def _is_sentence(text: str) -> bool:
    return len(words(text[:1000])) >= (3 if text.endswith(("?", "？")) else 6)


def _mostly(test: Callable[[str], bool], cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return 2 * sum(map(test, filled)) > len(filled)
