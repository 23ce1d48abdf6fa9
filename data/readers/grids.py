"""Rows of cells, as CSV files and spreadsheets have them: finding the header and naming the cells below it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from wellposed.data.readers.cells import is_blank
from wellposed.data.readers.columns import fold, is_vague, role_of
from wellposed.data.readers.tables import Record, Table
from wellposed.errors import InputError

HEADER_ROWS = 100
"""How far down the header may be."""

Line = tuple[str, Sequence[Any]]
"""Where the user would find a row, and its cells from left to right."""


@dataclass(frozen=True)
class Header:
    """`above` counts the rows over it, and `titles` those of them that are not empty."""

    place: str
    names: list[str]
    above: int
    titles: int
    rank: tuple[int, bool]


def names_in(cells: Sequence[Any]) -> list[str]:
    return ["" if cell is None else str(getattr(cell, "shown", cell)).strip() for cell in cells]


def find_header(lines: Iterable[Line], column: str | None) -> Header | None:
    """The row that names the question column. A title may say "Problems" too, so the fullest such row wins."""
    best, titles, widest = None, 0, 0
    for above, (place, cells) in enumerate(islice(lines, HEADER_ROWS)):
        names = names_in(cells)
        filled = [name for name in names if name]
        roles = {name: role for name in filled if (role := role_of(name, column))}
        questions = [name for name, role in roles.items() if role == "question"]
        if questions and not (all(map(is_vague, questions)) and len(filled) <= widest):
            header = Header(place, names, above, titles, (len(set(roles.values())), len(filled) > 1))
            if best is None or (header.rank > best.rank and not best.rank[1]) or header.rank[0] > best.rank[0] + 1:
                best = header
        elif any(name.endswith(("?", "？")) for name in filled) and (len(filled) > 1 or len(filled[0]) > 40):
            break  # the problems have begun, and none may be taken for a title
        titles += bool(filled)
        widest = max(widest, len(filled))
    return best


def grid_table(
    name: str, lines: Callable[[], Iterator[Line]], header: Header, column: str | None, *, empty: str | None = ""
) -> Table:
    """The rows below the header, with short ones filled up by `empty`. An unnamed column is kept if a row uses it."""

    def body() -> Iterator[Line]:
        return islice(lines(), header.above + 1, None)

    used = {index for index, title in enumerate(header.names) if title}
    if len(used) < len(header.names):
        used |= {index for _, cells in body() for index, cell in enumerate(cells) if not is_blank(cell)}
    names = unique_names(header.names, column, f"{name}, {header.place}")
    kept = [(index, title) for index, title in enumerate(names) if index in used]

    def records() -> Iterator[Record]:
        for place, cells in body():
            if not all(map(is_blank, cells[len(names) :])):
                raise InputError(
                    f"{name}, {place}: {len(cells)} cells under a header of {len(names)}; "
                    "put quotes around any text that holds the delimiter"
                )
            if not _repeats(cells, header.names):
                yield place, {title: cells[index] if index < len(cells) else empty for index, title in kept}

    notes = (f"{name}: the header is {header.place}; what is above it was skipped",) if header.titles else ()
    return Table(name, [title for _, title in kept], records, notes)


def _repeats(cells: Sequence[Any], names: list[str]) -> bool:
    """Files that were joined end to end repeat their header."""
    return all(
        (cell.strip("\ufeff ") if isinstance(cell, str) else cell or "") == name
        for cell, name in zip_longest(cells, names, fillvalue="")
    )


def unique_names(titles: Sequence[str], column: str | None, place: str) -> list[str]:
    """Give unnamed and repeated columns a name. Two columns for one field of a problem are ambiguous."""
    names: list[str] = []
    for position, title in enumerate(titles, 1):
        if title and role_of(title, column) and fold(title) in map(fold, names):
            raise InputError(f"{place}: two columns are named {title!r}; rename one")
        name = stem = title or f"column {position}"
        copies = 1
        while name in names or (name != title and name in titles):
            copies += 1
            name = f"{stem} ({copies})"
        names.append(name)
    return names
