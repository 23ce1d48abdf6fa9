"""Rows of cells, as CSV files and spreadsheets have them: finding the header and naming the cells below it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress, count, islice, zip_longest
from typing import Any, BinaryIO, NamedTuple

from wellposed.data.readers.columns import VAGUE, fold, role_of, unique_names
from wellposed.data.readers.contents import Contents, Plan, Record
from wellposed.errors import InputError
from wellposed.text import words

HEADER_ROWS = 100
"""How far down the header may be."""

Line = tuple[str, Sequence[Any]]
"""Where the user would find a row, and its cells from left to right."""

Lines = Callable[[], Iterator[Line]]
Copy = Callable[[list[str], BinaryIO, Plan], None]  # it is first given the name of every column, from left to right

_TOTAL = re.compile(r"((grand|sub)[ -]?)?totals?( \w+)?|sum|average|mean|合计|总计|小计|合計|總計|小計", re.IGNORECASE)
_UNIT = re.compile(r"[(\[（].{0,20}[)\]）]|:?[-–—]+:?|text|string|units?|单位|單位", re.IGNORECASE)
_ARITHMETIC = re.compile(r"\d\s*[-+−×÷*/=?？]")
_FIGURE = re.compile(r"=.*|\W*\d[\d\W]*\w{0,10}")


class Header(NamedTuple):
    """`start` counts the rows down to the first problem, and `titles` the rows over the header that are not empty.

    `asked` has the question's positions. A table with no header has one of empty names and the lowest `rank`, with the
    columns of each field `guessed` from the cells.
    """

    place: str
    names: list[str]
    start: int
    titles: int
    asked: list[int]
    rank: tuple[int, bool]
    guessed: dict[str, list[str]]


def names_in(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(getattr(cell, "shown", cell)).strip() for cell in cells]


def find_header(lines: Iterable[Line], column: str | None) -> Header | None:
    """The row that names the question column. A title may say "Problems" too, so the fullest such row wins."""
    head = [(place, names_in(cells)) for place, cells in islice(lines, HEADER_ROWS)]
    best, titles, widest = None, 0, 0
    for start, (place, names) in enumerate(head, 1):
        filled = [name for name in names if name]
        roles = [role_of(name, column) if len(name) < 1000 else None for name in names]
        asked = [at for at, role in enumerate(roles) if role == "question"]
        if asked and not (all(fold(names[at]) in VAGUE for at in asked) and len(filled) <= widest):
            rank = (len(set(roles) - {None}), len(filled) > 1)
            if best is None or (rank > best.rank and not best.rank[1]) or rank[0] > best.rank[0] + 1:
                best = Header(place, names, start, titles, asked, rank, {})
        elif any(name.endswith(("?", "？")) for name in filled) and (len(filled) > 1 or len(filled[0]) > 40):
            break  # the problems have begun, and none may be taken for a title
        titles += bool(filled)
        widest = max(widest, len(filled))
    return best or _guess_header(head, column)


def _guess_header(head: list[tuple[str, list[str]]], column: str | None) -> Header | None:
    """None unless the first row below any titles holds a problem, or `column` gives the question's position."""
    start = next((at for at, (_, names) in enumerate(head) if not _is_title(names)), 0)
    columns = list(zip_longest(*(names for _, names in head[start:] if any(names)), fillvalue=""))
    if column is None:
        worded = [at for at, cells in enumerate(columns) if _mostly(_is_sentence, cells)]
        asking = [at for at in worded if _mostly(lambda text: "?" in text or "？" in text, columns[at])]
        asked = [at for at in (asking or worded)[:1] if _is_sentence(columns[at][0])]
    else:
        asked = [at for at in range(len(columns)) if fold(column) in (f"{at + 1}", f"column{at + 1}")]
    if not asked:
        return None
    guessed = {"question": asked} | _beside(columns, asked[0])
    names = {role: [f"column {at + 1}" for at in places] for role, places in guessed.items()}
    titles = sum(any(names) for _, names in head[:start])
    return Header(head[start][0], [""] * len(columns), start, titles, asked, (0, False), names)


def _beside(columns: list[tuple[str, ...]], asked: int) -> dict[str, list[int]]:
    """An id before the question; after it a key, or options and a letter."""
    used = [at for at, cells in enumerate(columns) if any(cells)]
    after = [at for at in used if at > asked]
    ids = [at for at in used[:1] if at < asked and len(set(columns[at])) == len(columns[at])]
    if len(after) >= 3 and _mostly(lambda text: bool(re.fullmatch("[A-Ja-j]", text)), columns[after[-1]]):
        return {"id": ids, "options": after[:-1], "answer": after[-1:]}
    keys = [at for at in after if _mostly(lambda text: bool(re.search(r"\d", text)), columns[at])]
    return {"id": ids, "answer": keys if len(keys) == 1 else []}


def _is_title(names: list[str]) -> bool:
    filled = list(filter(None, names))
    return len(filled) < 2 and not any(map(_is_sentence, filled))


def _is_sentence(text: str) -> bool:
    return len(words(text[:1000])) >= (3 if text.endswith(("?", "？")) else 6)


def _mostly(test: Callable[[str], bool], cells: Sequence[str]) -> bool:
    filled = list(filter(None, cells))
    return 2 * sum(map(test, filled)) > len(filled)


def grid_contents(name: str, lines: Lines, header: Header, column: str | None, copy: Copy, empty: Any) -> Contents:
    """The rows below the header, with short ones filled up by `empty`. An unnamed column is kept if a row uses it."""
    names, titles = unique_names(header.names, column, f"{name}, {header.place}"), list(filter(None, header.names))

    def body() -> Iterator[tuple[str, Sequence[Any], list[str]]]:
        """Each row that is not empty, with its texts. Files that were joined end to end repeat their header."""
        for place, cells in islice(lines(), header.start, None):
            if any(texts := names_in(cells)) and list(filter(None, texts)) != titles:
                yield place, cells, texts

    top = [] if header.guessed else list(islice(body(), 2))
    units = [top[0][0]] if len(top) == 2 and _is_units(top[0][2], top[1][2], header.asked) else []
    totals, used = [], {at for at, title in enumerate(header.names) if title}
    for place, _, texts in body():
        if any(texts[len(names) :]):
            cause = f"{len(texts)} cells under a header of {len(names)}"
            raise InputError(f"{name}, {place}: {cause}; put quotes around any text that holds the delimiter")
        used.update(compress(count(), texts))
        if _is_total(texts, header.asked):
            totals.append(place)
    kept, skipped = {names[at]: at for at in sorted(used)}, {*units, *totals}

    def records() -> Iterator[Record]:
        for place, cells, _ in body():
            if place not in skipped:
                yield place, {title: cells[at] if at < len(cells) else empty for title, at in kept.items()}

    first = "first problem" if header.guessed else "header"
    notes = [f"the {first} is {header.place}; what is above it was skipped"] * bool(header.titles)
    notes += ["there is no header, so the columns were told by their cells"] * bool(header.guessed)
    notes += [f"{place} holds units or a rule, and was skipped" for place in units]
    notes += [f"{totals[0]} holds a total, and was skipped"] if len(totals) == 1 else []
    notes += [f"{len(totals):,} rows hold totals, down to {totals[-1]}, and were skipped"] if totals[1:] else []
    return Contents(name, list(kept), records, partial(copy, names), notes=notes, guessed=header.guessed, totals=totals)


def _is_units(texts: list[str], below: list[str], asked: list[int]) -> bool:
    """Short words with no question among them, which are in brackets or stand over numbers."""
    if any(len(text) > 22 or (_FIGURE.fullmatch(text) and not _UNIT.fullmatch(text)) for text in texts):
        return False
    if any(text and not _UNIT.fullmatch(text) for at, text in enumerate(texts) if at in asked):
        return False
    pairs = zip(texts, below, strict=False)
    return any(text and (_UNIT.fullmatch(text) or _FIGURE.fullmatch(under)) for text, under in pairs)


def _is_total(texts: list[str], asked: list[int]) -> bool:
    """The word "Total", and beside it only figures. A problem such as "3 + 4 = ?" may be filed under "sum"."""
    if any(len(text) > 22 or _ARITHMETIC.search(text) for at, text in enumerate(texts) if at in asked):
        return False
    worded = [text for text in texts if text and not _FIGURE.fullmatch(text)]
    return len(worded) == 1 and bool(_TOTAL.fullmatch(worded[0].strip(":：* ")))
