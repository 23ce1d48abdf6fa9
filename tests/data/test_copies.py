"""A copy of a bank in its own format, with some rows kept or edited."""

import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font

from wellposed import InputError
from wellposed.data import Edit, open_bank

REPORTED = sorted(path for path in (Path(__file__).parent / "reported").iterdir() if path.name != "expected.json")
NEW = 'Zoë has 2 bags {of "5" pens}, and x < 3: how many pens = ?'


def seen(rows):
    return [(row.question, row.answer, row.extra) for row in rows]


@pytest.mark.parametrize("path", REPORTED, ids=lambda path: path.name)
def test_kept_rows_read_as_they_did(path, tmp_path):
    rows = list(bank := open_bank(path))
    for keep in ({0}, set(range(1, len(rows)))):
        bank.write_copy(copy := tmp_path / path.name, keep=keep)
        kept = [row for row in rows if row.index in keep]
        assert [row.question for row in open_bank(copy)] == [row.question for row in kept]
        assert path.name == "choice_index.jsonl" or seen(open_bank(copy)) == seen(kept)


@pytest.mark.parametrize("path", REPORTED, ids=lambda path: path.name)
def test_an_edit_changes_one_question_and_key(path, tmp_path):
    first, second, *rest = bank = open_bank(path)
    _, _, options = second.question.partition("\n(A) ")
    key = options.partition("\n")[0] or "10"
    bank.write_copy(copy := tmp_path / path.name, edits={1: Edit(NEW, key)})
    before, edited, *after = open_bank(copy)
    assert seen([before, *after]) == seen([first, *rest])
    assert (edited.question, edited.answer) == (NEW + f"\n(A) {options}" * bool(options), key)


@pytest.mark.parametrize(
    ("name", "top", "first", "second", "encoding"),
    [
        ("a.csv", "Week 9\r\nid;Question;ans\r\n", '01;"Why\r\nso?";\r\n', "02; Café? ;2.50\r\n", "cp1252"),
        ("a.csv", "question\n", "Why, then?\n", "为何？\n", "utf-8-sig"),
        ("a.tsv", "question\tn\n", '"Half" of 8?\t4\n', "How?\t5\n", "utf-16"),
        ("a.jsonl", "", '{"question":"\\u00e9?",  "n": 1e3}\r\n', '{"question": "How?", "n": NaN}\n', "utf-8"),
        ("a.txt", "", "  Why?\r\n", "How?\r\n", "utf-8"),
        ("a.gift", "$CATEGORY: sums\n\n", "// easy\n::a:: Why? {#1}\n\n", "How? {=2 ~3#no}\n", "utf-8"),
    ],
)
def test_lines_are_copied_to_the_byte(tmp_path, name, top, first, second, encoding):
    (path := tmp_path / name).write_bytes((top + first + second).encode(encoding))
    for index, text in enumerate([first, second]):
        open_bank(path).write_copy(copy := tmp_path / f"copy-{name}", keep={index})
        assert copy.read_bytes() == (top + text).encode(encoding)


@pytest.mark.parametrize(
    ("whole", "kept"),
    [
        (["A?", "B?"], ["New?"]),
        ({"v": 2, "data": [{"question": "A?"}, {"question": "B?"}]}, {"v": 2, "data": [{"question": "New?"}]}),
        ({"a": {"question": "A?"}, "b": {"question": "B?", "n": 1}}, {"b": {"question": "New?", "n": 1}}),
        ({"question": ["A?", "B?"], "n": [1, 2]}, {"question": ["New?"], "n": [2]}),
        ({"question": {"0": "A?", "1": "B?"}}, {"question": {"1": "New?"}}),
    ],
)
def test_json_keeps_its_shape(tmp_path, whole, kept):
    (path := tmp_path / "a.json").write_text(json.dumps(whole))
    open_bank(path).write_copy(copy := tmp_path / "b.json.gz", keep={1}, edits={1: Edit("New?")})
    assert json.loads(gzip.decompress(copy.read_bytes())) == kept


def test_json_keeps_a_numbers_digits_and_a_solutions_working(tmp_path):
    (path := tmp_path / "a.json").write_text('[{"problem": "A?", "solution": "So $\\\\boxed{3}$.", "n": 2.50}]')
    open_bank(path).write_copy(copy := tmp_path / "b.json", edits={0: Edit(answer="4")})
    assert '"So $\\\\boxed{4}$."' in copy.read_text() and '"n": 2.50' in copy.read_text()


def test_parquet_keeps_its_schema_and_metadata(tmp_path):
    columns = {
        "question": ["A?", "B?"],
        "answer": pa.array([1, 2], pa.int8()),
        "at": pa.array([1, 2], pa.timestamp("ns")),
    }
    pq.write_table(pa.table(columns, metadata={"huggingface": "{}"}), path := tmp_path / "a.parquet")
    bank, copy = open_bank(path), tmp_path / "b.parquet"
    for keep in ([], [1]):
        bank.write_copy(copy, keep=keep)
        assert pq.read_table(copy).equals(pq.read_table(path).slice(1, len(keep)), check_metadata=True)
    with pytest.raises(InputError, match="row 2: 'answer' is of type int8"):
        bank.write_copy(copy, edits={1: Edit(answer="2.5")})
    assert pq.read_table(copy).num_rows == 1


def test_a_workbook_keeps_its_styles_and_other_sheets(tmp_path):
    book = Workbook()
    for row in [["Week 9"], ["question", "answer"], ["A?", 1], ["B?", 0.25], ["C?", 3], ["Total", 4.25]]:
        book.active.append(row)
    book.active["B4"].number_format, book.active["A4"].font = "0%", Font(bold=True)
    book.active.row_dimensions[4].height = 40
    book.active.merge_cells("A1:B1")
    book.create_sheet("Notes").append(["Read me"])
    book.save(path := tmp_path / "a.xlsx")
    open_bank(path).write_copy(copy := tmp_path / "b.xlsx", keep={1, 2}, edits={2: Edit("=1+1", "2.5")})
    sheet, notes = load_workbook(copy)
    assert list(sheet.values) == [("Week 9", None), ("question", "answer"), ("B?", 0.25), ("=1+1", 2.5)]
    assert (sheet["B3"].number_format, sheet["A3"].font.b, sheet.row_dimensions[3].height) == ("0%", True, 40)
    assert (sheet["A4"].data_type, str(sheet.merged_cells), notes["A1"].value) == ("s", "A1:B1", "Read me")


def test_an_edit_keeps_the_parts_that_it_leaves_alone(tmp_path):
    bank = open_bank([{"Body": "Ann has 3.", "Question": "How many?", "options": [2, 3], "answer": "a"}])
    bank.write_copy(copy := tmp_path / "a.jsonl", edits={0: Edit("Ann has 3.\nHow many pens?\n(A) 2\n(B) 3", "3")})
    assert json.loads(copy.read_text()) == {
        "Body": "Ann has 3.",
        "Question": "How many pens?",
        "options": [2, 3],
        "answer": "b",
    }
    with pytest.raises(InputError, match="index 0: the new key '9' is none of the row's options"):
        bank.write_copy(copy, edits={0: Edit(answer="9")})


def test_new_text_does_not_run_in_a_spreadsheet(tmp_path):
    (path := tmp_path / "a.csv").write_text("question,answer\nWhy?,1\n")
    open_bank(path).write_copy(copy := tmp_path / "b.csv", edits={0: Edit("=HYPERLINK(1)", "-2.5")})
    assert copy.read_text() == "question,answer\n'=HYPERLINK(1),-2.5\n"


def test_a_copy_is_never_the_input_nor_of_another_format(tmp_path):
    (path := tmp_path / "a.csv").write_text("question\nWhy?\n")
    with pytest.raises(InputError, match="is the input"):
        open_bank(path).write_copy(path, keep=())
    with pytest.raises(InputError, match=r"end its name with \.csv"):
        open_bank(path).check_copy(tmp_path / "b.parquet")
