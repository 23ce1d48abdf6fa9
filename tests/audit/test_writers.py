"""Output files: every format holds every row, and text stays text."""

import csv
import json
import re

import dspy
import pytest
from bank_script import DISCOUNT, MELONS, MELONS_FIXED, ROPE, boxes, many, read_rows
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape
from pages import flagged, made_up, sound

from wellposed import audit
from wellposed.audit import writers
from wellposed.audit.display import highlight_fix, highlight_problem
from wellposed.data import open_bank
from wellposed.findings import Finding, Fix
from wellposed.programs import Checker

pytestmark = pytest.mark.usefixtures("lm")

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@A1", "＝1+1"]


def classify(rows, path):
    audit.check(rows, program=Checker(evidence=False), output=path)
    return path


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv", ".XLSX"])
def test_an_output_reads_back_as_a_labelled_bank(tmp_path, suffix):
    questions = [ROPE, 'Ann says "3, or 4;\tmaybe".\nHow many?', MELONS]
    path = classify([{"question": text, "grade": "4b"} for text in questions], tmp_path / f"out{suffix}")
    rows = list(open_bank(path))
    assert [row.question for row in rows] == questions
    assert [row.error_types for row in rows] == [["Ambiguous"], [], ["MissingFact"]]
    assert [row.extra["grade"] for row in rows] == ["4b"] * 3


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv", ".xlsx"])
def test_every_format_has_the_risk_the_keys_status_and_each_severity(tmp_path, suffix):
    rows = [("A?", flagged("INTPN", "Unit", risk=0.75, key_status="disagrees"), "5"), ("B?", sound(), "6")]
    made_up([*rows, ("C?", sound(risk=0.5))]).write(path := tmp_path / f"out{suffix}")
    read = [row.extra for row in open_bank(path)]
    assert [float(row["risk"]) if row["risk"] else None for row in read] == [0.75, None, 0.5]
    assert [row["key_status"] for row in read] == ["disagrees", "unchecked", "absent"]
    assert re.findall("unsound|style", str(read[0]["findings"])) == ["unsound", "style"]


@pytest.mark.parametrize(("given", "risk"), [(0.25, 0.25), ("high", None), (80, None)])
def test_a_users_module_gives_a_risk_only_as_a_chance(given, risk):
    class Own(dspy.Module):
        def forward(self, question):
            return dspy.Prediction(error_types=[], risk=given, key_status="fine")

    (row,) = audit.check([{"question": boxes(1), "answer": 12}], program=Own())
    assert (row.status, row.risk, row.key_status) == ("sound", risk, "unchecked")


def test_json_lines_keep_chinese_readable_and_each_row_on_one_line(tmp_path):
    path = classify([ROPE, "One\u2028two\x85three?"], tmp_path / "out.jsonl")
    lines = path.read_text(encoding="utf-8").splitlines()
    assert ROPE in lines[0] and json.loads(lines[1])["question"] == "One\u2028two\x85three?"


def test_a_spreadsheet_spells_out_findings_and_fixes(tmp_path):
    audit.fix([DISCOUNT, MELONS], output=[tmp_path / "out.csv", tmp_path / "out.jsonl"])
    coat, melons = csv_rows(tmp_path / "out.csv")
    assert "“another 5%”" in coat["findings"] and "on the original price: 170" in coat["findings"]
    assert melons["fixed_question"] == MELONS_FIXED and "invented: 3" in melons["fixes"]
    assert list(coat) == list(read_rows(tmp_path / "out.jsonl")[0])


def test_csv_is_marked_for_excel_and_holds_no_formula(tmp_path):
    path = classify([{"question": text, "=name": text, "change": "-2.5"} for text in FORMULAS], tmp_path / "out.csv")
    rows = csv_rows(path)
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row["question"] for row in rows] == [row["'=name"] for row in rows] == [f"'{text}" for text in FORMULAS]
    assert rows[0]["change"] == "-2.5"


def test_xlsx_holds_no_formula_and_keeps_numbers(tmp_path):
    values = [*FORMULAS, "#N/A", 2.5, 10**18 + 1, "bell\x07", "A_x0041_B"]
    path = classify([{"question": boxes(1), "=name": value} for value in values], tmp_path / "out.xlsx")
    assert {cell.data_type for row in load_workbook(path).active for cell in row} <= {"s", "n"}
    read = [row.extra["=name"] for row in open_bank(path)]
    assert read == [*FORMULAS, "#N/A", 2.5, "1000000000000000001", "bell\\x07", "A_x0041_B"]


def test_xlsx_spills_onto_more_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "SHEET_ROWS", 2)
    book = load_workbook(classify(many(3), tmp_path / "out.xlsx"))
    assert {sheet.title: sheet.max_row for sheet in book} == {"results": 3, "results 2": 2}


@pytest.mark.parametrize("text", ["x" * 40_000, "=😀" * 12_000, "_x0041" * 5_000], ids=["plain", "emoji", "escapes"])
def test_xlsx_says_when_it_cuts_a_cell_and_keeps_its_whole_text(tmp_path, caplog, text):
    path = classify([{"question": boxes(1), "notes": text}], tmp_path / "out.xlsx")
    (row,) = open_bank(path)
    assert (
        row.extra["notes"].endswith("row 1 of the sheet “long cells” has what is cut]") and "Cells cut" in caplog.text
    )
    (pieces,) = load_workbook(path)["long cells"].values
    assert "".join(map(unescape, pieces)) == text
    assert max(len(piece.encode("utf-16-le")) // 2 for piece in pieces) <= writers.CELL_LENGTH


def test_overlapping_quotes_are_marked_and_the_pieces_join_to_the_problem():
    flawed, doubtful = ([Finding(error_type="Rel", quote=quote)] for quote in ("twice more", "more than"))
    assert highlight_problem("Bo has twice more than Al.", flawed, doubtful) == [
        ("kept", "Bo has "),
        ("flawed", "twice more"),
        ("doubtful", " than"),
        ("kept", " Al."),
    ]


def test_an_invented_number_is_not_marked_inside_another():
    fix = Fix(question="Buy 4 at 3 or 3.5 each.", verified=True, invented_numbers=("3",))
    assert [text for mark, text in highlight_fix("Buy 4.", fix) if mark == "invented"] == ["3"]
