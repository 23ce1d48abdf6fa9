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
from wellposed.data.readers import json_files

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
    if path.name in ("aqua.jsonl", "chat_messages.jsonl", "math_solution.jsonl"):  # their working leads to the old key
        assert "would contradict the new key" in bank.unfit_edits({1: Edit(NEW, key)})[1]
        key = second.answer
    bank.write_copy(copy := tmp_path / path.name, edits={1: Edit(NEW, None if key == second.answer else key)})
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


def test_a_csv_row_keeps_its_other_cells_and_new_text_does_not_run(tmp_path):
    (path := tmp_path / "a.csv").write_text('question,answer,code,note\nWhy?,1,"007", =A1\n')
    (bank := open_bank(path)).write_copy(copy := tmp_path / "b.csv", edits={0: Edit("-3 + 5, or?", "-5 °C")})
    assert copy.read_text() == 'question,answer,code,note\n"-3 + 5, or?",-5 °C,"007", =A1\n'
    for text in ("=1+1", "@A1", "-1+HYPERLINK(1)", "+cmd|x!A0"):
        assert "would run as a formula" in bank.unfit_edits({0: Edit(text)})[0]


@pytest.mark.parametrize("indent", [None, 2])
def test_json_keeps_nan_and_infinity_on_a_line_of_any_length(tmp_path, indent, monkeypatch):
    monkeypatch.setattr(json_files, "_PIECE_CHARS", 7)
    rows = [{"question": 'Is "NaN", Infinity?', "odd": [float("nan"), float("inf"), -float("inf")]}] * 3
    (path := tmp_path / "a.json").write_text(json.dumps(rows, indent=indent))
    open_bank(path).write_copy(copy := tmp_path / "b.json", keep={0, 2})
    assert json.dumps(json.loads(copy.read_text())) == json.dumps(rows[:2])


@pytest.mark.parametrize("printed", [json.dumps, repr])
def test_a_chat_in_a_cell_is_written_back_as_it_was_printed(tmp_path, printed):
    def row(question):
        return {"prompt": printed([{"role": "user", "content": question}])}

    assert edited(tmp_path, row("Why?"), "What's half?") == row("What's half?")


def edited(tmp_path, row, question=None, key=None):
    open_bank([row]).write_copy(copy := tmp_path / "a.jsonl", edits={0: Edit(question, key)})
    return json.loads(copy.read_text())


def test_every_copy_of_the_question_and_the_key_changes(tmp_path):
    def row(question, key):
        picture = {"type": "image_url", "image_url": "a.png"}
        return {
            "problem": question,
            "answer": str(key),
            "solution": rf"He pays \boxed{{{key}}}.",
            "reward_model": {"ground_truth": float(key)},
            "messages": [
                {"role": "user", "content": [picture, {"type": "text", "text": f"Solve: {question}"}]},
                {"role": "assistant", "content": f"It is 4 * 3 = 12.\n#### {key}"},
            ],
            "original_question": "What does he pay?",
            "responses": ["What does he pay? #### 10"],
        }

    assert edited(tmp_path, row("What does he pay?", 10), "How much?", "12") == row("How much?", 12)


@pytest.mark.parametrize(
    "cells",
    [
        {"answer": "He pays 4 + 6 = 10.\n#### 10"},
        {"answer": "10", "solution": "He pays 10 dollars for all of them."},
        {"answer": "10", "ground_truth": "ten"},
    ],
)
def test_a_key_that_would_contradict_its_row_is_refused(tmp_path, cells):
    with pytest.raises(InputError, match=r"index 0: .* would contradict the new key"):
        edited(tmp_path, {"question": "What does he pay?"} | cells, key="12")


def test_a_chat_with_no_turn_for_the_question_is_left():
    chats = [[{"role": role, "content": "What is 2 + 2?"}] for role in ("user", "assistant")]
    assert "no turn to hold" in open_bank(chats).unfit_edits({1: Edit("Why?")})[1]


def test_a_table_is_not_flattened_into_the_question(tmp_path):
    with pytest.raises(InputError, match="changes 'table'"):
        edited(tmp_path, {"table": [["pens", 7]], "question": "How many?"}, "pens | 8\nHow many?")


def test_pictures_in_memory_are_told_apart_and_not_copied_as_text():
    image = pytest.importorskip("PIL.Image")
    bank = open_bank([{"question": "How many?", "figure": [image.new("L", (1, 1), shade)]} for shade in (0, 0, 9)])
    first, same, other = (row.extra for row in bank)
    assert first == same != other
    with pytest.raises(InputError, match="cannot keep the pictures or bytes in 'figure'"):
        bank.check_copy()


def test_a_copy_is_never_the_input_nor_of_another_format(tmp_path):
    (path := tmp_path / "a.csv").write_text("question\nWhy?\n")
    with pytest.raises(InputError, match="is the input"):
        open_bank(path).write_copy(path, keep=())
    with pytest.raises(InputError, match=r"end its name with \.csv"):
        open_bank(path).check_copy(tmp_path / "b.parquet")
