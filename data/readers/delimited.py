"""Reading and copying CSV and TSV files."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import BinaryIO

from wellposed.data.readers.columns import no_question_column
from wellposed.data.readers.contents import Changes, Contents, Plan
from wellposed.data.readers.grids import HEADER_ROWS, Header, find_header, grid_contents, names_in
from wellposed.data.readers.limits import MAX_COLUMNS, MAX_LINE_CHARS, TOO_LONG, check_width
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError
from wellposed.text import starts_like_formula, words

_UNSPLIT = "\0"  # in no text file, so each line is one cell
_DELIMITERS = "\t,;|，" + _UNSPLIT
_RUNS = re.compile(r"^\s*[=@＝＠]|[A-Za-z][\w.]+\s*\(|[|!]")  # a sign alone, as in -5 °C, calls nothing
_OPEN_QUOTE = 'a quote is not closed where its cell ends; put quotes around the cell, and write each one in it as ""'

Row = tuple[str, list[str], str]  # its place, its cells and its text


def read_delimited(file: TextFile, column: str | None) -> Contents:
    if not (found := _find_header(file, column)):
        # Show the likeliest header, so that the user can choose from it.
        tops = [next(filter(any, (names_in(cells) for _, cells, _ in _head(file, mark))), []) for mark in ",\t;"]
        raise no_question_column(file.name, max((list(filter(None, top)) for top in tops), key=len), column)
    header, delimiter = found
    if len(header.names) == 1:  # nothing to separate, so a comma is part of the question
        delimiter = _UNSPLIT
    quoted = delimiter != "\t" or not _is_bare_tsv(file, header)
    rows = partial(_rows, file, delimiter, quoted=quoted)

    def copy(names: list[str], out: BinaryIO, plan: Plan) -> None:
        def rewrite(text: str, changes: Changes) -> str:
            cells = _as_typed(text, delimiter) if quoted else text.split("\t")
            cells += [""] * (len(names) - len(cells))
            for (title,), value in changes.items():
                if starts_like_formula(new := str(value)) and _RUNS.search(new):
                    raise InputError("the new text would run as a formula when a spreadsheet opens the copy")
                cells[names.index(title)] = _quoted(new, delimiter) if quoted else " ".join(new.split())
            return delimiter.join(cells)

        file.copy(rows, rewrite, out, plan)

    contents = grid_contents(file.name, lambda: (row[:2] for row in rows()), header, column, copy, empty="")
    return replace(contents, suffixes=[".tsv" if delimiter == "\t" else ".csv"])


def has_columns(file: TextFile) -> bool:
    """A problem may hold the word "question" between commas, so a header must come first or be unmistakable."""
    if not (found := _find_header(file, None)):
        return False
    header, delimiter = found
    if header.guessed:
        return all(sum(map(bool, names_in(cells))) != 1 for _, cells, _ in _head(file, "\t")) and delimiter == "\t"
    return all(len(name) <= 40 for name in header.names) and (header.titles == 0 or header.rank[0] > 1)


def _find_header(file: TextFile, column: str | None) -> tuple[Header, str] | None:
    """The best header, and the delimiter that brings it out. Of those that are guessed, it is the first."""
    found: dict[tuple[object, ...], tuple[Header, str]] = {}
    for delimiter in _DELIMITERS:
        head = _head(file, delimiter)
        header = find_header((row[:2] for row in head), column)
        if header and (not header.guessed or _cuts_cleanly(head, delimiter, header, column)):
            merit = () if header.guessed else (header.rank, -header.start, len(header.names))
            found.setdefault(merit, (header, delimiter))
    return found[max(found)] if found else None


def _cuts_cleanly(head: list[Row], delimiter: str, header: Header, column: str | None) -> bool:
    """With no header to go by, whether the delimiter stands between cells, and never inside a sentence."""
    if delimiter == _UNSPLIT:  # else a key after a comma would pass for the end of its question
        return all(text[-1] in '?？.。!)"”' for _, cells, _ in head for text in names_in(cells) if text)
    if delimiter in "\t，" or len(header.names) == 1:
        return delimiter == "\t" and len(header.names) > 1
    phrases = ((cell, text) for _, cells, text in head for cell in cells[:-1] if " " in cell)
    if any(cell[-1] not in "?？.。!" and f"{cell}{delimiter} " in text for cell, text in phrases):
        return False
    rows = [names for _, cells, _ in head[header.start :] if any(names := names_in(cells))]
    wordy = any(len(words(text)) > 2 and " " in text for row in rows for text in row[: header.asked[0]])
    return column is not None or (len(set(map(len, rows))) == 1 and not wordy)


def _rows(file: TextFile, delimiter: str, *, quoted: bool = True, strict: bool = True) -> Iterator[Row]:
    """Unless it is `strict`, the rows just end at a quote that is out of balance."""
    row, line, size = 0, 0, 0
    typed: list[str] = []

    def place() -> str:
        """A cell with a line break sets a spreadsheet's count apart from an editor's."""
        return f"row {row}" if row == line else f"row {row} (line {line})"

    def source() -> Iterator[str]:
        nonlocal row, line, size
        for number, text in file.lines():
            if not typed:
                row, line, size = row + 1 if row else number, number, 0
            if (size := size + len(text)) > MAX_LINE_CHARS:
                raise csv.Error
            typed.append(text)
            yield text

    # The default limit would end the run at a long cell, where only that row should be refused.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_LINE_CHARS))
    quote = '"' if quoted else None
    try:
        for cells in csv.reader(source(), delimiter=delimiter, quotechar=quote, strict=strict, skipinitialspace=True):
            if strict:
                check_width(f"{file.name}, {place()}", len(cells))
            yield place(), cells[: MAX_COLUMNS + 1], "".join(typed)
            typed.clear()
    except csv.Error:
        cause = f"{TOO_LONG}; is a quote not closed?" if size > MAX_LINE_CHARS else _OPEN_QUOTE
        if strict:
            raise InputError(f"{file.name}, {place()}: {cause}") from None


def _head(file: TextFile, delimiter: str) -> list[Row]:
    """The first rows, read leniently because the delimiter may be the wrong one."""
    return list(islice(_rows(file, delimiter, strict=False), HEADER_ROWS))


def _is_bare_tsv(file: TextFile, header: Header) -> bool:
    """Many programs write TSV without quoting: then quotes are out of balance, yet every line is a whole row."""
    try:
        for _ in _rows(file, "\t"):
            pass
    except InputError:
        body = islice(_rows(file, "\t", quoted=False), header.start, None)
        return all(len(cells) in (0, len(header.names)) for _, cells, _ in body)
    return False


def _as_typed(row: str, delimiter: str) -> list[str]:
    """A row's cells with their own quotes and spaces, which `csv` does not give."""
    mark = re.escape(delimiter)
    return re.findall(rf'{mark}( *"(?>(?:[^"]++|"")*)"|[^{mark}]*)', delimiter + row)


def _quoted(cell: str, delimiter: str) -> str:
    needs_quotes = set(cell) & {*'"\r\n', "," if delimiter == _UNSPLIT else delimiter}
    return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell
