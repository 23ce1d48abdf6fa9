"""Reading CSV and TSV files."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from wellposed.data.readers.columns import no_question_column
from wellposed.data.readers.decoding import TextFile
from wellposed.data.readers.grids import HEADER_ROWS, Header, Line, find_header, grid_table, names_in
from wellposed.data.readers.tables import Table
from wellposed.errors import InputError

_DELIMITERS = ",\t;|，"
_UNSPLIT = "\0"  # in no text file, so each line is one cell
_MAX_CELL_CHARS = 1 << 26


def read_delimited(file: TextFile, column: str | None) -> Table:
    found = find_layout(file, column)
    if found is None:
        raise _explain(file, column)
    header, delimiter = found
    if len(header.names) == 1:  # nothing to separate, so a comma is part of the question
        delimiter = _UNSPLIT
    quoted = delimiter != "\t" or not _is_bare_tsv(file, header)
    table = grid_table(file.name, partial(_lines, file, delimiter, quoted=quoted), header, column)
    return replace(table, notes=file.notes + table.notes)


def find_layout(file: TextFile, column: str | None) -> tuple[Header, str] | None:
    """The header, and the delimiter that brings it out."""
    headers = [(find_header(_head(file, delimiter), column), delimiter) for delimiter in _DELIMITERS]
    found = [(header, delimiter) for header, delimiter in headers if header]
    return max(found, key=lambda pair: (pair[0].rank, -pair[0].above, len(pair[0].names)), default=None)


def _lines(file: TextFile, delimiter: str, *, quoted: bool = True, strict: bool = True) -> Iterator[Line]:
    # The default limit would end the run at a long cell, where only that row should be refused.
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))
    with file.open() as text:
        reader = csv.reader(
            text,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            strict=strict,
            skipinitialspace=True,
        )
        row = line = 1
        try:
            for cells in reader:
                yield _place(row, line), cells
                row, line = row + 1, reader.line_num + 1
        except csv.Error:
            raise InputError(
                f"{file.name}, {_place(row, line)}: a quote is not closed where its cell ends; "
                'put quotes around the whole cell, and write each one inside it as ""'
            ) from None


def _place(row: int, line: int) -> str:
    """A cell with a line break sets a spreadsheet's count apart from an editor's."""
    return f"row {row}" if row == line else f"row {row} (line {line})"


def _head(file: TextFile, delimiter: str) -> list[Line]:
    """The first rows, read leniently because the delimiter may be the wrong one."""
    head: list[Line] = []
    with suppress(InputError):
        head.extend(islice(_lines(file, delimiter, strict=False), HEADER_ROWS))
    return head


def _is_bare_tsv(file: TextFile, header: Header) -> bool:
    """Many programs write TSV without quoting: then quotes are out of balance, yet every line is a whole row."""
    try:
        for _ in _lines(file, "\t"):
            pass
    except InputError:
        body = islice(_lines(file, "\t", quoted=False), header.above, None)
        return all(len(cells) in (0, len(header.names)) for _, cells in body)
    return False


def _explain(file: TextFile, column: str | None) -> InputError:
    """Show the likeliest header, so that the user can choose from it."""
    rows = [[name for name in names_in(cells) if name] for mark in ",\t;" for _, cells in _head(file, mark)[:1]]
    if not any(rows):
        rows = [[name for name in names_in(cells) if name] for _, cells in _head(file, ",")]
    return no_question_column(file.name, max(rows, key=len, default=[]), column)
