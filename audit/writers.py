"""Output files. The extension picks the format, and rows stream through."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wellposed.audit.display import cells, text_of
from wellposed.audit.report.page import write_report
from wellposed.audit.row import Result
from wellposed.data import open_bank
from wellposed.errors import InputError
from wellposed.text import inert

if TYPE_CHECKING:
    from wellposed.audit.results import Results

logger = logging.getLogger(__name__)

SHEET_ROWS = 1_048_575  # Excel's limit, less the header
CELL_LENGTH = 32_767  # Excel's limit, in which a rare character such as an emoji counts twice
_PIECE = 16_000  # so many characters always fit, escapes included
_WIDTHS = {"question": 60, "findings": 60, "worth_a_look": 40, "reason": 30, "fixed_question": 60, "fixes": 60}
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_escaped = partial(re.compile(r"_(?=x[0-9A-Fa-f]{4}_)").sub, "_x005F_")  # Excel reads _x0041_ as "A"


def json_line(result: Result) -> str:
    """The row as one line of JSON. Characters that some reader or terminal acts on are escaped."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(result.to_dict(), ensure_ascii=False))


def count_judged(path: Path, like: "Results") -> int:
    """How many rows have a verdict in the file at `path`, if that is an output of the same command."""
    status = "run_status" if "run_status" in like.own_columns else "status"
    with suppress(InputError, FileNotFoundError):
        if path.suffix.lower() == ".html":
            return len(re.findall(rb'"status":"(?:sound|flagged)"', path.read_bytes()))
        return sum(row.cells.get(status) in ("sound", "flagged", "done") for row in open_bank(path, column=status))
    return 0


def _write_json_lines(results: "Results", path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json_line(result) + "\n" for result in results)


def _write_json(results: "Results", path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("[")
        file.writelines((",\n" if place else "\n") + json_line(result) for place, result in enumerate(results))
        file.write("\n]\n")


def _table(results: "Results") -> Iterator[list[Any]]:
    columns = results.columns
    for row in map(cells, results):
        yield [row.get(column) for column in columns]


def _write_csv(results: "Results", path: Path, delimiter: str = ",") -> None:
    # Without the byte order mark Excel garbles everything that is not ASCII.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(inert, results.columns))
        writer.writerows([inert(text_of(value)) for value in row] for row in _table(results))


def _write_xlsx(results: "Results", path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book, columns, rows, cut = Workbook(write_only=True), results.columns, _table(results), 0
    styles = {"font": Font(bold=True), "alignment": Alignment(wrap_text=True, vertical="top")}

    long_cells = cache(lambda: book.create_sheet("long cells"))

    def cell(value: Any, style: str) -> Any:
        nonlocal cut
        if isinstance(value := _excel_value(value), str) and len(_escaped(value).encode("utf-16-le")) > 2 * CELL_LENGTH:
            long_cells().append([cell(value[at : at + _PIECE], style) for at in range(0, len(value), _PIECE)])
            cut += 1
            value = f"{value[:_PIECE]} […row {cut} of the sheet “long cells” has what is cut]"
        made = WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            made.value = _escaped(value)
            made.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error
        setattr(made, style, styles[style])
        return made

    for number, start in enumerate(range(0, len(results) or 1, SHEET_ROWS), 1):
        sheet = book.create_sheet(f"results {number}" if start else "results")
        for place, column in enumerate(columns, 1):
            sheet.column_dimensions[get_column_letter(place)].width = _WIDTHS.get(column, 14)
        sheet.freeze_panes = "A2"
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{min(len(results) - start, SHEET_ROWS) + 1}"
        sheet.append([cell(column, "font") for column in columns])
        for row in islice(rows, SHEET_ROWS):
            sheet.append([None if value is None else cell(value, "alignment") for value in row])
    book.save(path)
    if cut:
        logger.warning(
            f"Cells cut at Excel's {CELL_LENGTH:,} characters: {cut}. The sheet “long cells” has them whole."
        )


def _excel_value(value: Any) -> Any:
    """A number stays one where Excel holds it exactly; the rest is text."""
    if isinstance(value, int | float) and abs(value) < 1e15:
        return value
    return _NOT_XML.sub(lambda found: found[0].encode("unicode_escape").decode(), text_of(value)) or None


WRITERS: dict[str, Callable[["Results", Path], None]] = {
    ".jsonl": _write_json_lines,
    ".json": _write_json,
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".xlsx": _write_xlsx,
    ".html": write_report,
}
