"""Reading XLSX workbooks as their author saw them."""

import datetime
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape

from wellposed.data.readers.cells import Broken, Formatted
from wellposed.data.readers.columns import no_question_column
from wellposed.data.readers.grids import HEADER_ROWS, Header, Line, find_header, grid_table, names_in
from wellposed.data.readers.tables import Table, replayable
from wellposed.errors import InputError

_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')  # a number format's literal text, colours and padding


def read_workbook(path: Path, name: str, column: str | None, sheet: str | None) -> Table:
    """Parsing is slow, so the sheet is parsed once and replayed."""
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
        try:
            workbook = _Workbook(path, stack)
            title, header = _choose_sheet(workbook, name, column, sheet)
            lines = replayable(workbook.lines(title))
        except (InputError, OSError):
            raise
        except Exception as error:  # openpyxl lets through whatever its ZIP and XML parsers raise
            raise InputError(f"{name}: not a readable XLSX workbook ({error}); save it again as XLSX or CSV") from error
    width = max(len(cells) for _, cells in lines())
    header = replace(header, names=header.names + [""] * (width - len(header.names)))
    if len(workbook.sheets) == 1:
        return grid_table(name, lines, header, column, empty=None)
    table = grid_table(f"{name}, sheet {title!r}", lines, header, column, empty=None)
    return table if sheet else replace(table, notes=(f"{name}: only the sheet {title!r} was read", *table.notes))


class _Workbook:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack
        self._streams = not _has_inline_powers(path)
        self.sheets = self._load(results=False)

    def _load(self, *, results: bool) -> dict[str, Any]:
        file = self._stack.enter_context(self._path.open("rb"))
        book = load_workbook(file, read_only=self._streams, data_only=results, rich_text=True, keep_links=False)
        self._stack.enter_context(closing(book))
        for sheet in book.worksheets if self._streams else ():
            sheet.reset_dimensions()  # some programs understate the size, and openpyxl would stop there
        return {sheet.title: sheet for sheet in book.worksheets}

    def head(self, title: str) -> list[Line]:
        rows = islice(self.sheets[title].iter_rows(), HEADER_ROWS)
        return [(f"row {number}", [_value(cell) for cell in row]) for number, row in enumerate(rows, 1)]

    def lines(self, title: str) -> Iterator[Line]:
        """openpyxl gives formulas or their results, so a second reader joins in at the first formula."""
        results: Iterator[Any] | None = None
        for number, row in enumerate(self.sheets[title].iter_rows(), 1):
            if results is None and any(cell.data_type == "f" for cell in row):
                results = self._load(results=True)[title].iter_rows(min_row=number)
            saved = row if results is None else next(results)
            yield f"row {number}", [_result(cell, result) for cell, result in zip(row, saved, strict=True)]


def _has_inline_powers(path: Path) -> bool:
    """When it streams, openpyxl keeps the styles of shared text, as Excel writes it, but not of text in the sheet."""
    with ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as sheet:
                    chunks = iter(partial(sheet.read, 1 << 20), b"")
                    if any(b'"superscript"' in last[-16:] + chunk for last, chunk in pairwise(chain([b""], chunks))):
                        return True
    return False


def _choose_sheet(workbook: _Workbook, name: str, column: str | None, sheet: str | None) -> tuple[str, Header]:
    titles = [title for title in workbook.sheets if sheet is None or title.casefold() == sheet.casefold()]
    if not titles:
        raise InputError(f"{name}: no sheet is named {sheet!r}; found {', '.join(map(repr, workbook.sheets))}")
    heads = {title: workbook.head(title) for title in titles}
    headers = {title: header for title in titles if (header := find_header(heads[title], column))}
    found = [title for title in headers if workbook.sheets[title].sheet_state == "visible"] or list(headers)
    if len(found) > 1:
        raise InputError(f"{name}: the sheets {', '.join(map(repr, found))} all have problems; choose one with --sheet")
    if not found:
        rows = [list(filter(None, names_in(cells))) for head in heads.values() for _, cells in head]
        if not any(rows):
            raise InputError(f"{name}: there are no problems in it")
        raise no_question_column(name, max(rows, key=len), column)
    return found[0], headers[found[0]]


def _result(cell: Any, saved: Any) -> Any:
    if cell.data_type == "f" and saved.value is None and saved.data_type != "str":
        cause = f"the formula in {cell.coordinate} has no saved result; open the workbook in a spreadsheet and save it"
        return Broken(str(getattr(cell.value, "text", cell.value)), cause)
    return _value(saved)


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return Broken(str(value), f"{cell.coordinate} holds the error {value}")
    if isinstance(value, CellRichText):
        value = "".join(map(_run, value))
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime.time) and "s" not in cell.number_format:
        return f"{value.hour}:{value.minute:02}"
    if type(value) in (int, float) and (shown := _shown(value, cell.number_format)):
        return Formatted(value, shown)
    return value


def _run(run: Any) -> str:
    """Raised text is a power: without its style, 5² would read as 52."""
    text = str(run)
    raised = getattr(getattr(run, "font", None), "vertAlign", None) == "superscript"
    if not raised or text.strip() in ("", "st", "nd", "rd", "th"):
        return text
    power = text.strip()
    return text.replace(power, f"^{power}" if power.isalnum() else f"^({power})")


def _shown(value: float, number_format: str) -> str | None:
    """A number in a percent, fraction or fixed format, without its currency or grouping. None for other formats."""
    pattern = _DECORATION.sub("", number_format).partition(";")[0]
    if fraction := re.search(r"[?#]/(\d+|[?#]+)", pattern):
        return _fraction(value, fraction[1], mixed=bool(re.search(r"[#0] *[?]", pattern)))
    digits = re.search(r"(0+)(?:\.(0*)(#*))?", pattern)
    if digits is None or "E" in pattern.upper():
        return None
    percent, fixed, optional = "%" in pattern, len(digits[2] or ""), len(digits[3] or "")
    number = Decimal(f"{value:.15g}") * (100 if percent else 1)
    rounded = abs(number).quantize(Decimal(10) ** -(fixed + optional), ROUND_HALF_UP, Context(prec=400))
    whole, _, decimals = f"{rounded:f}".partition(".")
    text = f"{whole.zfill(len(digits[1]))}.{decimals.rstrip('0').ljust(fixed, '0')}".rstrip(".")
    return "-" * (number < 0) + text + "%" * percent


def _fraction(value: float, denominator: str, *, mixed: bool) -> str:
    if denominator.isdigit():
        size = Fraction(round(abs(value) * int(denominator)), int(denominator))
    else:
        size = Fraction(abs(value)).limit_denominator(10 ** len(denominator) - 1)
    whole, part = divmod(size, 1)
    return "-" * (value < 0) + (f"{whole} {part}" if mixed and whole and part else str(size))
