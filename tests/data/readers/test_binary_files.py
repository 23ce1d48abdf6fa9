"""XLSX and Parquet."""

import datetime
import json
import re
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.chart import BarChart
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.table import Table

from wellposed import InputError
from wellposed.data import Edit, open_bank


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
    assert [row.question for row in bank] == ["Why?"] and "sheet 'First': only this" in bank.notes[0]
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


def test_a_formula_is_read_by_its_saved_result(workbook, tmp_path):
    path = workbook(One=[["question", "answer"], ["Why?", "=3*4"]])
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as new:
        for part in old.namelist():
            new.writestr(part, re.sub(rb"<v ?/>|<v></v>", b"<v>12</v>", old.read(part)))
    assert [row.answer for row in open_bank(tmp_path / "saved.xlsx")] == ["12"]


def test_a_cut_workbook_is_named(workbook):
    path = workbook(One=[["question"], ["Why?"]])
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(InputError, match="not a readable XLSX workbook"):
        open_bank(path)


ROWS = [
    ["passage", "question", "answer"],
    ["A box holds 6 eggs.", "In 7?", 42],
    [None, "In 8?", 48],
    [None, "In 9?", 54],
]


def test_a_merged_passage_belongs_to_each_of_its_rows_in_a_copy_too(workbook, tmp_path):
    def merge(book):
        book.active.merge_cells("A2:A4")
        book.active.add_table(Table(displayName="Bank", ref="B1:C5"))

    bank = open_bank(workbook(One=[*ROWS, [None, "Why?", 1]], edit=merge))
    questions = [*(f"A box holds 6 eggs.\nIn {n}?" for n in (7, 8, 9)), "Why?"]
    assert [row.question for row in bank] == questions
    for keep in ([1, 2, 3], [2], [3]):
        bank.write_copy(copy := tmp_path / "copy.xlsx", keep=keep)
        assert [row.question for row in open_bank(copy)] == [questions[at] for at in keep]
        assert load_workbook(copy).active.tables["Bank"].ref == f"B1:C{len(keep) + 1}"
    assert "merged with" in bank.unfit_edits({0: Edit("A box holds 5 eggs.\nIn 7?")})[0]


@pytest.mark.parametrize(
    ("edit", "lost"),
    [
        (lambda book: book.create_sheet("Marks").append([5, "=A1*2"]), "formulas"),
        (lambda book: book.active.add_chart(BarChart(), "E2"), "pictures, charts or shapes"),
        (lambda book: book.active.add_data_validation(DataValidation(sqref="C3")), "validation"),
    ],
)
def test_a_workbook_that_a_copy_would_damage_is_refused_beforehand(workbook, tmp_path, edit, lost):
    with pytest.raises(InputError, match=f"a copy cannot keep .*{lost}"):
        open_bank(workbook(One=ROWS, edit=edit)).check_copy(tmp_path / "copy.xlsx")


@pytest.mark.parametrize(
    ("anchor", "unread"),
    [
        ("C1", []),
        ("C2", ["A?"]),
        ("A4", ["B?"]),
        (TwoCellAnchor(_from=AnchorMarker(row=1), to=AnchorMarker(row=2)), ["A?"]),
        (TwoCellAnchor(_from=AnchorMarker(row=1), to=AnchorMarker(row=2, rowOff=9000)), ["A?", "B?"]),
    ],
)
def test_a_problem_is_not_judged_without_its_drawing(workbook, anchor, unread):
    rows = [["question"], ["A?"], ["B?"], [], ["C?"]]
    bank = open_bank(workbook(One=rows, edit=lambda book: book.active.add_chart(BarChart(), anchor)))
    assert [row.question for row in bank if "picture" in (row.refusal or "")] == unread


def test_an_edit_keeps_the_rules_and_a_format_that_shows_the_new_key(workbook, tmp_path):
    def style(book):
        book.active.add_data_validation(DataValidation(sqref="C2:C99"))
        book.active["C3"].number_format = book.active["C4"].number_format = "0.0"

    edits = {1: Edit(answer="2.5"), 2: Edit(answer="2.25")}
    open_bank(workbook(One=ROWS, edit=style)).write_copy(copy := tmp_path / "copy.xlsx", edits=edits)
    sheet = load_workbook(copy).active
    assert [(cell.value, cell.number_format) for cell in sheet["C"][2:]] == [(2.5, "0.0"), (2.25, "General")]
    assert sheet.data_validations.count == 1


def parquet_bank(tmp_path, metadata=None, options=None, **columns):
    pq.write_table(
        pa.table({"question": ["A?", "B?"]} | columns, metadata=metadata), tmp_path / "a.parquet", **options or {}
    )
    return open_bank(tmp_path / "a.parquet")


FAR = pa.array([10**15, 0], pa.timestamp("ms"))


@pytest.mark.parametrize(
    "cells",
    [
        pa.array(["a", "b" * 20], pa.string_view()),
        pa.MapArray.from_arrays([0, 1, 2], ["a", "b"], FAR),
        pa.StructArray.from_arrays([pa.array([1, 2]), FAR], names=["x", "x"]),
        pa.array(["a", "b"]).dictionary_encode(),
    ],
    ids=lambda cells: str(cells.type),
)
def test_types_that_python_or_a_filter_lacks_are_read_and_copied(tmp_path, cells):
    first, second = bank = parquet_bank(tmp_path, odd=cells)
    assert first.extra != second.extra
    bank.write_copy(copy := tmp_path / "b.parquet", keep={0}, edits={0: Edit("C?")})
    assert pq.read_table(copy)["odd"] == pq.read_table(tmp_path / "a.parquet")["odd"].slice(0, 1)


def test_sparks_times_keep_their_year_or_are_refused(tmp_path):
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    times = [datetime.datetime(9999, 12, 31, 23, 59, 59), datetime.datetime(1, 1, 1)]
    bank = parquet_bank(tmp_path, options=spark, at=times)
    assert [row.extra["at"] for row in bank] == ["9999-12-31T23:59:59", "0001-01-01"]
    bank.write_copy(copy := tmp_path / "b.parquet", keep={0, 1})
    assert pq.read_table(copy, coerce_int96_timestamp_unit="ms")["at"].to_pylist() == times
    assert pq.read_metadata(copy).schema.column(1).physical_type == "INT96"
    with pytest.raises(InputError, match="a copy would change the column 'at'"):
        parquet_bank(tmp_path, options=spark, at=pa.array([0, 1], pa.timestamp("ns"))).check_copy()


def test_class_labels_are_read_by_name_and_stored_by_number(tmp_path):
    features = {
        "answer": {"names": [*"ABC"], "_type": "ClassLabel"},
        "labels": {"feature": {"names": ["Unit", "Rel"], "_type": "ClassLabel"}, "_type": "List"},
    }
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    bank = parquet_bank(tmp_path, metadata, choices=[[*"123"]] * 2, answer=[1, -1], labels=[[1], []])
    assert [(row.answer, row.error_types) for row in bank] == [("2", ["Rel"]), (None, [])]
    bank.write_copy(copy := tmp_path / "b.parquet", edits={0: Edit(answer="3")})
    assert pq.read_table(copy)["answer"].to_pylist() == [2, -1]


def test_parquet(tmp_path):
    columns = {"Problem": ["Why?", None], "labels": [["Unit"], []], "answer": [Decimal("2.50"), None], "n": [1, 2]}
    pq.write_table(pa.table(columns), path := tmp_path / "bank.parquet", row_group_size=1)
    first, second = open_bank(path)
    assert (first.question, first.error_types, first.answer, first.extra["n"]) == ("Why?", ["Unit"], "2.50", 1)
    assert (second.place, second.refusal) == ("bank.parquet, row 2", "the row has no question text")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a readable Parquet file"):
        open_bank(path)
