"""Reading XLSX workbooks as their author saw them, and copying them."""

import datetime
import io
import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.xml.functions import fromstring

from wellposed.data.readers.cells import Shown, formatted
from wellposed.data.readers.columns import no_question_column
from wellposed.data.readers.contents import Changes, Contents, Plan, Replay
from wellposed.data.readers.grids import HEADER_ROWS, Header, Line, find_header, grid_contents, names_in
from wellposed.data.readers.limits import check_inflation, check_width, check_xml_size
from wellposed.errors import InputError

# Excel escapes only control characters. openpyxl has already undone the escape that guards a text such as "_x0041_".
_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_DRAWN = "a picture, shape or equation object on this row cannot be read; type what it shows, and delete it"

# What would be lost, by the name of a part of the archive and by an element in that part.
_LOST = {
    "formulas": (r"/worksheets/", rb"<(\w+:)?f[ >/]"),
    "pictures, charts or shapes": (r"/drawings/.*\.xml|/media/|/richData/", rb"CellAnchor|absoluteAnchor|\A(?!<)|<rv"),
    "macros, controls, pivot tables or threaded comments": (r"vba|ctrlProp|activeX|embeddings/|pivot|threadedC", rb""),
    "sparklines or rules of newer Excel versions": (r"/worksheets/", rb"<x14:(sparkline|conditionalF|dataValid)"),
}
_LEFT_BEHIND = {"validation or conditional formats": (r"/worksheets/", rb"[<:](conditionalFormatting|dataValidation) ")}
"""These name their cells, and openpyxl does not move them with the rows."""


class _Parser(WorkSheetParser):
    """Gives a formula's saved result. One that has none stays a formula, and does not pass for an empty cell."""

    def parse_cell(self, element: Any) -> Any:
        cell, formula = super().parse_cell(element), element.findtext(FORMULA_TAG)
        unsaved = formula is not None and cell["value"] is None and cell["data_type"] != "str"
        return cell | {"value": f"={formula}", "data_type": "f"} if unsaved else cell


def read_workbook(path: Path, name: str, column: str | None, sheet: str | None) -> Contents:
    """Parsing is slow, so the sheet is parsed once and replayed."""
    with _opened(path, name, read_only=True, keep_links=False) as book:
        sheets = {found.title: found for found in book.worksheets}
        title, header = _choose_sheet(sheets, name, column, sheet)
        lines = Replay(_lines(sheets[title], name, _merged(sheets[title], header)))
        unread = dict.fromkeys(_drawn_on(sheets[title], [place for place, _ in lines()]), _DRAWN)
    width = max(len(cells) for _, cells in lines())
    header = header._replace(names=header.names + [""] * (width - len(header.names)))
    shown = name if len(sheets) == 1 else f"{name}, sheet {title!r}"
    contents = grid_contents(shown, lines, header, column, partial(_copy, path, name, title), empty=None)
    notes = ["only this sheet was read"] if len(sheets) > 1 and not sheet else []
    check = partial(_check_copy, path, name)
    return replace(contents, notes=notes + contents.notes, check=check, suffixes=[".xlsx"], unread=unread)


@contextmanager
def _opened(path: Path, name: str, **options: bool) -> Iterator[Any]:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read
        try:
            # The sizes that an archive declares can be trusted, because `zipfile` reads no further.
            parts = [part for part in ZipFile(file).infolist() if "/media/" not in part.filename]
            inflated = sum(part.file_size for part in parts)
            check_inflation(name, min(path.stat().st_size, sum(part.compress_size for part in parts)), inflated)
            check_xml_size(name, inflated)
            yield load_workbook(file, rich_text=True, **options)
        except (InputError, OSError):
            raise
        except Exception as error:  # openpyxl lets through whatever its ZIP and XML parsers raise
            raise InputError(f"{name}: not a readable XLSX workbook ({error}); save it again as XLSX or CSV") from error


def _lines(sheet: Any, name: str, merged: Sequence[Any] = ()) -> Iterator[Line]:
    """The rows that have a value. A cell that is `merged` over several, such as a passage, belongs to each of them.

    openpyxl's public readers either drop the styles of text in a sheet, or make every cell up to the last one.
    """
    book, last_rows = sheet.parent, {(span.min_row, span.min_col): span.max_row for span in merged}
    carried: dict[int, tuple[int, Any]] = {}  # for each column, the last row of its merged cell and the value
    with sheet._get_source() as xml:
        formats = book._date_formats, book._timedelta_formats
        for number, row in _Parser(xml, sheet._shared_strings, True, book.epoch, *formats, rich_text=True).parse():
            cells = (ReadOnlyCell(sheet, **cell) for cell in row if cell["value"] is not None)
            if values := {cell.column: _value(cell) for cell in cells}:
                values |= {column: value for column, (last, value) in carried.items() if number <= last}
                carried |= {at: (last_rows[number, at], values[at]) for at in values if (number, at) in last_rows}
                check_width(f"{name}, row {number}", max(values))
                yield f"row {number}", [values.get(column) for column in range(1, max(values) + 1)]


def _value(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "f":
        cause = f"the formula in {cell.coordinate} has no saved result; open the workbook in a spreadsheet and save it"
        return Shown(value, value, cause)
    if cell.data_type == "e":
        return Shown(value, value, f"{cell.coordinate} holds the error {value}")
    if isinstance(value, CellRichText):
        value = "".join(map(_run, value))
    if isinstance(value, str):
        return _CONTROL.sub(lambda found: chr(int(found[1], 16)), value)
    if isinstance(value, datetime.time) and "s" not in cell.number_format:
        return f"{value.hour}:{value.minute:02}"
    if type(value) in (int, float) and (shown := formatted(value, cell.number_format)):
        return Shown(value, shown)
    return value


def _run(run: Any) -> str:
    """Raised text is a power: without its style, 5² would read as 52."""
    text = str(run)
    raised = getattr(getattr(run, "font", None), "vertAlign", None) == "superscript"
    if not raised or text.strip() in ("", "st", "nd", "rd", "th"):
        return text
    power = text.strip()
    return text.replace(power, f"^{power}" if power.isalnum() else f"^({power})")


def _merged(sheet: Any, header: Header) -> list[Any]:
    """The merged ranges among the problems. They follow the rows, all of which openpyxl would parse first."""
    first = _row_number(header.place) + (not header.guessed)
    with sheet._get_source() as xml:
        return [span for ref in _MERGED.findall(xml.read()) if (span := CellRange(ref.decode())).min_row >= first]


def _drawn_on(sheet: Any, places: list[str]) -> Iterator[str]:
    """The places that a drawing covers. One that starts in an empty row belongs to the place above it."""
    archive, links = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
    for link in get_dependents(archive, links) if links in archive.namelist() else ():
        drawing = fromstring(archive.read(link.target)) if link.Type.endswith("/drawing") else None
        for anchor in () if drawing is None else drawing.iterfind(".//{*}from/.."):
            first = int(anchor.findtext("{*}from/{*}row")) + 1
            last = int(anchor.findtext("{*}to/{*}row", "0")) + (anchor.findtext("{*}to/{*}rowOff") != "0")
            start, end = (bisect_right(places, number, key=_row_number) for number in (first, max(first, last)))
            yield from places[max(0, start - 1) : end]


def _choose_sheet(sheets: dict[str, Any], name: str, column: str | None, sheet: str | None) -> tuple[str, Header]:
    titles = [title for title in sheets if sheet is None or title.casefold() == sheet.casefold()]
    if not titles:
        raise InputError(f"{name}: no sheet is named {sheet!r}; found {', '.join(map(repr, sheets))}")
    heads = {title: list(islice(_lines(sheets[title], name), HEADER_ROWS)) for title in titles}
    headers = {title: header for title in titles if (header := find_header(heads[title], column))}
    named = [title for title in headers if not headers[title].guessed] or list(headers)
    found = [title for title in named if sheets[title].sheet_state == "visible"] or named
    if len(found) > 1:
        raise InputError(f"{name}: the sheets {', '.join(map(repr, found))} all have problems; choose one with --sheet")
    if not found:
        rows = [list(filter(None, names_in(cells))) for head in heads.values() for _, cells in head]
        if not any(rows):
            raise InputError(f"{name}: there are no problems in it")
        raise no_question_column(name, max(rows, key=len), column)
    return found[0], headers[found[0]]


def _check_copy(path: Path, name: str, drops_rows: bool) -> None:
    with ZipFile(path) as archive:
        lost = [
            what
            for what, (parts, element) in (_LOST | _LEFT_BEHIND if drops_rows else _LOST).items()
            if any(re.search(parts, part) and re.search(element, archive.read(part)) for part in archive.namelist())
        ]
    if lost:
        raise InputError(
            f"{name}: a copy cannot keep this workbook's {', nor its '.join(lost)}; "
            "paste the sheet's values into a new workbook, or save the sheet as CSV"
        )


def _copy(path: Path, name: str, title: str, names: list[str], out: BinaryIO, plan: Plan) -> None:
    with _opened(path, name) as book:
        sheet = book[title]

    def edit(number: int, changes: Changes) -> int:
        for (column,), value in changes.items():
            _edit(sheet.cell(number, names.index(column) + 1), value)
        return number

    list(plan.apply(((place, _row_number(place)) for place in plan.changes), edit))
    _delete_rows(sheet, sorted(map(_row_number, plan.gone)))
    for cell in (cell for each in book.worksheets for cell in each._cells.values()):
        if type(cell.value) in (int, float):
            cell._value = repr(cell.value)  # openpyxl would write only 16 digits
    with io.BytesIO() as saved:  # openpyxl would leave its archive open on a full disk
        book.save(saved)
        out.write(saved.getvalue())


def _row_number(place: str) -> int:
    return int(place.removeprefix("row "))


def _edit(cell: Any, value: Any) -> None:
    if any(cell.coordinate in span and span.max_row > span.min_row for span in cell.parent.merged_cells.ranges):
        raise InputError(f"{cell.coordinate} is merged with the cells of other rows")
    if isinstance(cell.value, CellRichText):
        raise InputError(f"{cell.coordinate} has raised or styled words, which would be lost")
    if isinstance(value, str):
        cell.value = ILLEGAL_CHARACTERS_RE.sub("", value)
        cell.data_type = "s"  # never a formula
        return
    cell.value = float(value) if isinstance(value, Decimal) else value
    with suppress(ArithmeticError):
        if Decimal(formatted(cell.value, cell.number_format) or str(value)) == Decimal(str(value)):
            return
    cell.number_format = "General"  # the old format would show another number


def _delete_rows(sheet: Any, numbers: list[int]) -> None:
    """All in one pass: openpyxl's `delete_rows` walks the whole sheet for each, and moves nothing but the cells."""
    gone = set(numbers)

    def moved(number: int) -> int:
        return number - bisect_left(numbers, number)

    def shrunk(span: Any) -> Any:
        first, last = moved(span.min_row), moved(span.max_row + 1) - 1
        return first <= last and CellRange(None, span.min_col, first, span.max_col, last)

    for span in sheet.merged_cells.ranges:  # a merged value is in its first row, and must outlive that
        heir = next((number for number in range(span.min_row, span.max_row + 1) if number not in gone), None)
        if heir and heir != span.min_row:
            sheet._move_cell(span.min_row, span.min_col, heir - span.min_row, 0)
    sheet.merged_cells.ranges = {span for span in map(shrunk, sheet.merged_cells.ranges) if span and ":" in span.coord}
    for area in (sheet.auto_filter, *(part for table in sheet.tables.values() for part in (table, table.autoFilter))):
        if area and area.ref and (new := shrunk(CellRange(area.ref))):
            area.ref = new.coord
    cells = [cell for cell in sheet._cells.values() if cell.row not in gone]
    for cell in cells:
        cell.row = moved(cell.row)
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate
    sheet._cells = {(cell.row, cell.column): cell for cell in cells}
    heights = {moved(number): row for number, row in sheet.row_dimensions.items() if number not in gone}
    sheet.row_dimensions.clear()
    for number, row in heights.items():
        row.index = number
        sheet.row_dimensions[number] = row
