"""Tables of results, written as Markdown that also reads well in a terminal."""

import re

from rich.cells import cell_len

from wellposed.evaluation.resampling import Interval
from wellposed.values import Value

MISSING = "-"

_MARKUP = re.compile(r"(\\*)(\||<(?=[A-Za-z/!?])|(?<=\])\()")  # would end a cell, or start a tag or a link


class Table(Value):
    """Cells as they are shown, and the notes that say how to read them."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [
            [_MARKUP.sub(r"\1\1\\\2", " ".join(cell.split())) for cell in row] for row in (self.header, *self.rows)
        ]
        widths = [max(3, *map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        grid = "\n".join(_padded(line, widths) for line in lines)
        return "\n\n".join(filter(None, [self.title, grid, "\n".join(self.notes)]))

    def _repr_markdown_(self) -> str:
        return str(self)


def _padded(cells: list[str], widths: list[int]) -> str:
    padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True))
    return f"| {' | '.join(padded)} |"


def figure(value: float | None, digits: int = 4) -> str:
    return MISSING if value is None else f"{value:.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return figure(None if value is None else 100 * value, digits)


def span(interval: Interval | None, *, as_percent: bool = False) -> str:
    """A bootstrap of rows that are all alike has no width, which is not certainty, so that is shown as missing."""
    if interval is None or interval.low == interval.high:
        return MISSING
    ends = (interval.low, interval.high)
    return " to ".join(percent(end) if as_percent else figure(end, 3) for end in ends)
