"""Input past a limit is refused in one line. They are lowered here; benchmarks/input_limits.py tries them whole."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from wellposed import InputError
from wellposed.data import load_taxonomy, open_bank
from wellposed.data.readers import delimited, json_files, limits, text_files, xml_files

LONG = "x" * 3000


def nested(depth):
    return "[" * depth + "]" * depth


def packed(data, times):
    return packed(gzip.compress(data), times - 1) if times else data


PAST = {
    "line.txt": (LONG, "line 1: it has more than"),
    "line.csv": (f"question\nWhy?\n{LONG}", "line 3: it has more than"),
    "cell.csv": ('question\n"' + "x\n" * 3000, "row 2: it has more than .* is a quote not closed"),
    "line.jsonl": (json.dumps({"question": LONG}), "line 1: it has more than"),
    "value.json": (json.dumps([LONG]), "a value on line 1: it has more than"),
    "value.xml": (f"<a><question>{LONG}</question></a>", "it has more than"),
    "deep.jsonl": (f'"Why?"\n{{"question": "How?", "a": {nested(150)}}}', "line 2: it is nested more than 100"),
    "deeper.jsonl": (f'"Why?"\n{{"question": "How?", "a": {nested(980)}}}', "line 2: it is nested more than 100"),
    "deep-chat.jsonl": (f'"Why?"\n{{"messages": [{{"role": "user", "content": {nested(700)}}}]}}', "nested more than"),
    "deep-key.jsonl": (f'"Why?"\n{{"question": "How?", "answer": {nested(700)}}}', "line 2: it is nested more than"),
    "deep.json": (f'[{{"question": "How?", "a": {nested(900)}}}]', "line 1: it is nested more than 100"),
    "deep.xml": ("<a>" * 900, "nested more than 100"),
    "layers.gz": (packed(b"Why?", 4), "compressed more than 3 times over"),
    "bomb.gz": (packed(b"Why?\n" * 100_000, 1), "inflates to more than 100 times"),
    "bomb-inside.gz": (packed(b"Why?\n" * 100_000, 2), "inflates to more than 100 times"),
    "wide.csv": ("question" + "," * 200, "more than .* columns"),
    "wide-row.csv": ("question,n\nWhy?" + "," * 200, "row 2: there are more than .* columns"),
    "wide.jsonl": ("".join(f'{{"question": "Why?", "{n}": 1}}\n' for n in range(200)), "more than .* columns"),
}


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    for module in (delimited, json_files, text_files, xml_files):
        monkeypatch.setattr(module, "MAX_LINE_CHARS", 2000)
    monkeypatch.setattr(json_files, "_PIECE_CHARS", 100)
    monkeypatch.setattr(limits, "FREE_INFLATED_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_COLUMNS", 100)


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit(tmp_path, name):
    content, message = PAST[name]
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=f"^{name}.*{message}[^\n]*$"):
        open_bank(tmp_path / name).validate()


def test_a_json_document_may_be_one_long_line(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps({"data": [{"question": f"{n}?"} for n in range(1000)]}))
    assert open_bank(path).validate() == 1000


@pytest.mark.parametrize("name", ["deep.json", "deep.yaml"])
def test_a_deep_taxonomy(tmp_path, name):
    (tmp_path / name).write_text(f'{{"types": {nested(990)}}}')
    with pytest.raises(InputError, match="nested more than 100"):
        load_taxonomy(tmp_path / name)


def test_inflated_workbooks_and_parquet(tmp_path):
    texts = ["x" * 30_000 + str(n) for n in range(100)]
    book = Workbook()
    for text in ["question", *texts]:
        book.active.append([text])
    book.save(tmp_path / "a.xlsx")
    pq.write_table(pa.table({"question": texts}), tmp_path / "a.parquet", compression="zstd", write_statistics=False)
    for name in ("a.xlsx", "a.parquet"):
        with pytest.raises(InputError, match="inflates to more than 100 times"):
            open_bank(tmp_path / name)


def test_a_parquet_dictionary_that_inflates(tmp_path):
    pq.write_table(pa.table({"question": ["x" * 30_000] * 100}), path := tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(InputError, match="inflates to more than 100 times"):
        open_bank(path)


def test_a_styled_cell_in_the_last_row_costs_nothing(tmp_path):
    book = Workbook()
    book.active.append(["question"])
    book.active.append([CellRichText("What is 5", TextBlock(InlineFont(vertAlign="superscript"), "2"), "?")])
    book.active["Z1048576"].font = Font(bold=True)
    book.save(tmp_path / "a.xlsx")
    open_bank(tmp_path / "a.xlsx").write_copy(tmp_path / "b.xlsx", keep={0})
    assert [(row.question, row.extra) for row in open_bank(tmp_path / "b.xlsx")] == [("What is 5^2?", {})]
