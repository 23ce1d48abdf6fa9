"""Tables of results: shown as Markdown that also reads well in a terminal, and written to files."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Self

from pydantic import AfterValidator
from pydantic_core import to_jsonable_python
from rich.cells import cell_len, set_cell_size

from wellposed.evaluation.uncertainty import Interval
from wellposed.files import StrPath, write_text
from wellposed.runs.outputs import check_format
from wellposed.text import inert
from wellposed.values import Value

FORMAT_VERSION = 1
FORMATS = (".md", ".csv", ".json")
MISSING = "-"
INTERVAL = "95% interval"

_MARKUP = re.compile(r"(\\*)(\||<(?=[A-Za-z/!?])|(?<=\])\()")  # would end a cell, or start a tag or a link
_Texts = Annotated[Sequence[str], AfterValidator(tuple)]


class Printed:
    """A notebook shows such an object's text as Markdown."""

    def _repr_markdown_(self) -> str:
        return str(self)


class Table(Printed, Value):
    """Cells as they are shown, and the notes that say how to read them."""

    title: str
    header: _Texts
    rows: Annotated[Sequence[_Texts], AfterValidator(tuple)]
    notes: _Texts = ()

    def __str__(self) -> str:
        lines = [
            [_MARKUP.sub(r"\1\1\\\2", " ".join(cell.split())) for cell in row] for row in (self.header, *self.rows)
        ]
        widths = [max(3, *map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        grid = "\n".join(f"| {' | '.join(map(set_cell_size, line, widths))} |" for line in lines)
        return "\n\n".join(filter(None, [self.title, grid, "\n".join(self.notes)]))

    def head(self, most: int | None) -> Self:
        """The table for a screen: its first rows, with their long cells cut. None keeps it whole."""
        if most is None:
            return self
        rows = [[cell if len(cell) <= 80 else f"{cell[:79]}…" for cell in row] for row in self.rows[:most]]
        notes = [f"And {len(self.rows) - most:,} more, which -o writes too."] if len(self.rows) > most else []
        return type(self)(title=self.title, header=self.header, rows=rows, notes=notes)


def tabulate(title: str, header: Sequence[str], rows: Iterable[Sequence[object]], *notes: str) -> Table:
    """A table of values, each shown as its type asks. A short row is filled with blanks."""

    def shown(value: object) -> str:
        if isinstance(value, Interval):
            return span(value)
        return figure(value) if isinstance(value, float | None) else str(value)

    cells = [[*map(shown, row), *[""] * (len(header) - len(row))] for row in rows]
    return Table(title=title, header=header, rows=cells, notes=notes)


def write_tables(
    tables: Sequence[Table], path: StrPath, results: Sequence[Value] = (), *, like: Sequence[StrPath] = ()
) -> None:
    """Write Markdown, CSV or JSON, by the extension. JSON also holds the unrounded figures of `results`.

    The file is no more widely readable than those in `like`, whose rows the tables may quote.
    """
    suffix = check_format(path, FORMATS)
    if suffix == ".md":
        text = "\n\n".join(map(str, tables)) + "\n"
    elif suffix == ".json":
        content = to_jsonable_python({"format_version": FORMAT_VERSION, "results": results, "tables": tables})
        text = json.dumps(content, ensure_ascii=False, indent=2) + "\n"
    else:
        rows = [row for t in tables for row in ([t.title], t.header, *t.rows, *([note] for note in t.notes), [])]
        csv.writer(sheet := io.StringIO()).writerows(map(inert, row) for row in rows)
        text = "\ufeff" + sheet.getvalue()  # by this mark, Excel knows UTF-8
    write_text(path, text, like=like)


def figure(value: float | None, digits: int = 4) -> str:
    return MISSING if value is None else f"{value:.{digits}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return figure(None if value is None else 100 * value, digits)


def span(interval: Interval | None, *, as_percent: bool = False) -> str:
    """Programs that agree on every row differ by an interval of no width. That is no certainty, so none is shown."""
    if interval is None or interval.low == interval.high:
        return MISSING
    return " to ".join(percent(end) if as_percent else figure(end, 3) for end in (interval.low, interval.high))
