"""XLSX and Parquet."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from wellposed import InputError
from wellposed.data import open_bank


@pytest.fixture
def workbook(tmp_path):
    def save(*, edit=lambda book: None, **sheets):
        book = Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "bank.xlsx")
        return tmp_path / "bank.xlsx"

    return save


def test_a_teachers_sheet(workbook):
    day = datetime.date(2025, 3, 4)
    rows = [
        ["Grade 4 problems"],
        [],
        [None, "No.", "PROBLEM", "Set on"],
        [None, 1, "Why?", day],
        [],
        [None, 2.0, "How?"],
    ]
    bank = open_bank(workbook(Week=rows))
    assert [(row.place, row.id, row.question, row.extra) for row in bank] == [
        ("bank.xlsx, row 4", "1", "Why?", {"Set on": "2025-03-04"}),
        ("bank.xlsx, row 6", "2", "How?", {"Set on": None}),
    ]
    assert "the header is row 3" in bank.notes[0]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.25, "0%", "25%"),
        (2.5, "# ?/?", "2 1/2"),
        (1234.5, '"$"#,##0.00', "1234.50"),
        (10 / 3, "0.0", "3.3"),
        (datetime.time(3, 4), "h:mm", "3:04"),
    ],
)
def test_an_answer_is_read_as_it_is_shown(workbook, value, number_format, shown):
    def style(book):
        book.active["B2"].number_format = number_format

    (row,) = open_bank(workbook(One=[["question", "answer"], ["Why?", value]], edit=style))
    assert row.answer == shown


def test_a_raised_digit_is_a_power(workbook):
    text = CellRichText("What is 5", TextBlock(InlineFont(vertAlign="superscript"), "2"), "?")
    assert [row.question for row in open_bank(workbook(One=[["question"], [text]]))] == ["What is 5^2?"]


def test_the_sheet_with_problems_is_found_or_asked_for(workbook):
    notes, first, second = [["Read me"]], [["question"], ["Why?"]], [["题目"], ["为何？"]]
    bank = open_bank(workbook(Notes=notes, First=first))
    assert [row.question for row in bank] == ["Why?"] and "only the sheet 'First'" in bank.notes[0]
    path = workbook(First=first, Second=second)
    with pytest.raises(InputError, match="'First', 'Second' all have problems; choose one with --sheet"):
        open_bank(path)
    assert [row.question for row in open_bank(path, sheet="second")] == ["为何？"]
    with pytest.raises(InputError, match="no sheet is named 'Third'"):
        open_bank(path, sheet="Third")


@pytest.mark.parametrize(("cell", "cause"), [("=B2", "formula in A2 has no saved result"), ("#REF!", "error #REF!")])
def test_a_broken_cell_is_an_error_in_a_question_and_passes_through_elsewhere(workbook, cell, cause):
    with pytest.raises(InputError, match=f"bank.xlsx, row 2: .*{cause}"):
        open_bank(workbook(One=[["question", "note"], [cell, "x"]])).validate()
    assert [row.extra for row in open_bank(workbook(One=[["question", "note"], ["Why?", cell]]))] == [{"note": cell}]


def test_a_cut_workbook_is_named(workbook):
    path = workbook(One=[["question"], ["Why?"]])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable XLSX workbook"):
        open_bank(path)


def test_parquet(tmp_path):
    columns = {"Problem": ["Why?", None], "labels": [["Unit"], []], "answer": [Decimal("2.50"), None], "n": [1, 2]}
    pq.write_table(pa.table(columns), path := tmp_path / "bank.parquet", row_group_size=1)
    first, second = open_bank(path)
    assert (first.question, first.error_types, first.answer, first.extra["n"]) == ("Why?", ["Unit"], "2.50", 1)
    assert (second.place, second.refusal) == ("bank.parquet, row 2", "the row has no question text")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a readable Parquet file"):
        open_bank(path)
