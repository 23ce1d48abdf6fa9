"""CSV, TSV, JSON and plain text, as people save them."""

import csv
import gzip
import io
import json

import pytest

from wellposed import InputError
from wellposed.data import MAX_QUESTION_CHARS, load_starter, load_taxonomy, open_bank

FIRST = 'Zoë buys 4 "giant" melons, at £2 each; how much does she pay?'
SECOND = "A tram travels 500 m a minute. How far does it go in ½ hour?"
ROWS = [["id", "question", "error_types", "grade"], ["a", FIRST, "", "3"], ["b", SECOND, "Unit;Rel", "4"]]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
EXPECTED = [("a", FIRST, [], "3"), ("b", SECOND, ["Unit", "Rel"], "4")]
TRADITIONAL = ["小明有24顆玻璃球，送給同學9顆，還剩多少顆？", "一輛汽車每小時行60公里，3小時行多少公里？"]


def table(rows=ROWS, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="bank.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        bank = open_bank(tmp_path / name, taxonomy=load_taxonomy("matherror"), **options)
        bank.validate()
        return bank

    return read_file


def fields(bank):
    return [(row.id, row.question, row.error_types, row.extra["grade"]) for row in bank]


def questions(bank):
    return [row.question for row in bank]


SAVED_FORMS = {
    "clean.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "excel-hint.csv": "sep=;\n" + table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "tabs.txt": table(delimiter="\t"),
    "all-quoted.csv": table(quoting=csv.QUOTE_ALL),
    "old-mac.csv": table(lineterminator="\r"),
    "title.csv": "Problems\nWeek 9,,,\n\n" + table(),
    "empty-rows.csv": table([ROWS[0], [], ROWS[1], ["", " ", "", ""], ROWS[2], []]),
    "empty-columns.csv": table([["", *row, ""] for row in ROWS]),
    "letter-case.CSV": table([[" ID", "Question ", "Error Types", "grade"], *ROWS[1:]]),
    "chinese-header.csv": table([["编号", "题目", "错误类型", "grade"], *ROWS[1:]]),
    "joined.csv": table(ROWS[:2]) + "\ufeff" + table(ROWS[::2]),
    "no-break-spaces.csv": table().replace(" ", "\xa0"),
    "fenced.csv": f"```csv\n{table()}```\n",
    "fenced-in-talk.txt": f"Here is the bank:\n\n```csv\n{table()}```\nAnything else?",
    "fenced.json": f"```json\n{json.dumps(RECORDS, indent=1)}\n```",
    "total.csv": table([*ROWS, ["Total", "", "", "7"]]),
    "total-as-question.csv": table([*ROWS[:2], ["", "Subtotal:", "", "3"], ROWS[2], ["", "合计", "", "7"]]),
    "units.csv": table([ROWS[0], ["", "", "", "years"], *ROWS[1:]]),
    "units-in-brackets.csv": table([ROWS[0], ["-", "(text)", "", "[1-6]"], *ROWS[1:]]),
    "nan.json": json.dumps([row | {"score": float("nan"), "least": -float("inf")} for row in RECORDS]),
    "series.json": "\n".join(json.dumps(row, indent=2) for row in RECORDS),
    "run-together.jsonl": lines(RECORDS).replace("\n", "", 1),
    "twice.csv.gz": gzip.compress(gzip.compress(table().encode())),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    "by-id.json": json.dumps({row["id"]: row for row in RECORDS}),
    "columns.json": json.dumps({name: [row[name] for row in RECORDS] for name in ROWS[0]}),
    "lines.jsonl": lines(RECORDS).replace("\n", "\r\n\r\n"),
    "lines.json": lines(RECORDS),
    "no-suffix": lines(RECORDS),
    "packed.jsonl.gz": gzip.compress(lines(RECORDS).encode()),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_saved_form_gives_the_same_rows(read, name):
    assert fields(read(SAVED_FORMS[name], name)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl"])
def test_western_encodings(read, name, encoding):
    assert fields(read(SAVED_FORMS[name].encode(encoding), name)) == EXPECTED


@pytest.mark.parametrize("encoding", ["gb18030", "big5"])
def test_chinese_encodings_are_told_apart_and_the_guess_is_stated(read, encoding):
    bank = read(table([["題目"], *([text] for text in TRADITIONAL)]).encode(encoding))
    assert questions(bank) == TRADITIONAL
    assert f"read as {encoding}" in bank.notes[0]


@pytest.mark.parametrize("encoding", ["gb18030", "utf-16"])
def test_even_one_chinese_problem_is_read_right(read, encoding):
    for problem in load_starter("zh").test:
        assert questions(read(f"{problem.question}\r\n".encode(encoding), "one.txt")) == [problem.question]


def test_a_short_line_of_unmarked_utf16_is_read_right_or_refused(read):
    refused = 0
    for problem in load_starter("zh").test:
        try:
            assert questions(read(f"{problem.question}\r\n".encode("utf-16-le"), "one.txt")) == [problem.question]
        except InputError as error:
            refused += "give --encoding" in str(error)
    assert refused <= 3


@pytest.mark.parametrize("text", [FIRST, TRADITIONAL[0], "Сколько яблок у Маши?", "What is 3 × 4?"])
@pytest.mark.parametrize("damage", [b"\x92", b"\xe9", b"\xff"])
def test_one_damaged_byte_does_not_garble_a_utf8_file(read, text, damage):
    with pytest.raises(InputError, match="line 3: some bytes are not utf-8 text"):
        read(f"question\n{text}\n".encode() + b"What" + damage + b"s 2 + 2?\nWhy?\n")


def test_a_nul_is_refused_by_its_name(read):
    with pytest.raises(InputError, match="line 3: it holds a NUL character"):
        read(b"question,answer\nWhat is 2+2?,4\nWhat\0 is 3+3?,6\n")


def test_an_encoding_can_be_given(read):
    russian = "question\nСколько яблок у Маши?\n"
    assert questions(read(russian.encode("cp1251"))) == questions(read(russian.encode("koi8-r"), encoding="koi8-r"))
    with pytest.raises(InputError, match=r"bank.csv, line 2: some bytes are not utf-8 .* give --encoding"):
        read(russian.encode("cp1251"), encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_sign_far_down_a_plain_file(read, encoding):
    texts = ["Why is that so? " * 100] * 200 + ["Is £3 enough for Zoë’s café?"]
    assert questions(read(table([["question"], *zip(texts)]).encode(encoding)))[-1] == texts[-1]


@pytest.mark.parametrize(
    "cell", ["unit; REL", "Rel,Unit", "Unitless、Unclear relationship", "缺少单位；关系不明确", "['Unit', 'Rel']"]
)
def test_labels_in_any_spelling(read, cell):
    assert [row.error_types for row in read(table([["problem", "labels"], ["Why?", cell]]))] == [["Unit", "Rel"]]


@pytest.mark.parametrize("name", ["problem", "题目", "original_text", "Question Text", "text"])
def test_usual_column_names(read, name):
    assert questions(read(table([["grade", name], ["3", FIRST]]))) == [FIRST]


def test_an_unusual_column_is_named_by_the_user(read):
    assert questions(read(table([["question", "Aufgabe"], ["7", FIRST]]), column="aufgabe")) == [FIRST]


@pytest.mark.parametrize(
    ("name", "note"),
    [
        ("fenced.csv", "inside the Markdown fence"),
        ("total.csv", "row 4 holds a total"),
        ("units.csv", "row 2 holds units"),
    ],
)
def test_what_is_skipped_is_named(read, name, note):
    assert note in read(SAVED_FORMS[name], name).notes[0]


def test_short_rows_are_not_taken_for_units_or_totals(read):
    texts = ["no need", "total of 3 and 4", "Sum?"]
    assert questions(read(table([["text", "n"], *zip(texts, ["few", "7", "1"], strict=True)]))) == texts


def test_bare_arithmetic_that_is_filed_under_sum_is_no_total(read):
    assert questions(read("question,answer,topic\n3 + 4 = ?,7,sum\n(2+4)/2,3,average\n")) == ["3 + 4 = ?", "(2+4)/2"]


def test_a_lone_column_needs_no_quotes(read):
    assert questions(read(f"question\n{FIRST}\n{SECOND}\n")) == [FIRST, SECOND]


def test_tsv_without_quoting(read):
    assert questions(read('id\tquestion\n1\t"Half" of 8 is what?\n')) == ['"Half" of 8 is what?']


def test_unnamed_and_repeated_columns_are_kept(read):
    (row,) = read("question,note,,note\nWhy?,a,b,c\n")
    assert row.extra == {"note": "a", "column 3": "b", "note (2)": "c"}


def test_a_row_without_text_or_with_too_much_is_refused_alone(read):
    bank = read(table([["id", "question"], ["1", ""], ["2", "x" * 200_000], ["3", "x" * MAX_QUESTION_CHARS]]))
    assert [row.refusal for row in bank] == [
        "the row has no question text",
        "the question has 200,000 characters, and the limit is 20,000",
        None,
    ]


def test_json_keeps_an_answer_as_it_was_written(read):
    assert [row.answer for row in read('[{"question": "Why?", "answer": 2.50}]', "a.json")] == ["2.50"]


def test_json_far_longer_than_the_readers_window(read):
    texts = [f"题 {number} " + '\\ " é' * (number % 50) + "?" for number in range(3000)]
    assert questions(read(json.dumps(texts), "a.json")) == texts


def test_plain_text_by_line_or_by_paragraph(read):
    assert questions(read(f"{FIRST}\n\n{SECOND}\n{FIRST}", "a.txt")) == [FIRST, SECOND, FIRST]
    wrapped = ["Ann has 3 pens and\nbuys 2.\nHow many has she?", "Bo has 4.\nHow many more?"]
    bank = read("\n\n".join(wrapped), "a.txt")
    assert questions(bank) == wrapped and "each paragraph" in bank.notes[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv: there are no problems"),
        ("a.csv", "id,question\n", "a.csv: there are no problems"),
        ("a.csv", "id,Aufgabe\n1,Why?\n", "a.csv: no question column among 'id', 'Aufgabe'"),
        ("a.csv", "problem,题目\nWhy?,为何？\n", "could be in 'problem', '题目'"),
        ("a.csv", "question,Question\nWhy?,How?\n", "a.csv, row 1: two columns are named"),
        ("a.csv", "id,question\n1,Ann has 3, Bo 4. Sum?\n", "a.csv, row 2: 3 cells under a header of 2"),
        ("a.csv", 'id,question\n1,"Why?\n2,How?\n', "a.csv, row 2: a quote is not closed"),
        ("a.csv", 'question,labels\n"A\nB?",\nC?,Unti\n', r"a.csv, row 3 \(line 4\): unknown label 'Unti'"),
        ("a.json", '[{"question": "Why?"},\n{"question" "How?"}]', "a.json, line 2: not valid JSON"),
        ("a.json", '[{"question": "Why?", "question": "How?"}]', "line 1: .*'question' occurs twice"),
        ("a.csv", "```csv\nquestion\nWhy?\n```\n```csv\nquestion\nHow?\n```", "line 5: a second Markdown fence"),
        ("a.gift", "One and one? {#2}\nTwo and two? {#4}\n", "a.gift, line 1: expected one pair of braces"),
        ("a.xml", "<set><item><question>Why?</item></set>", "a.xml: not readable as XML: mismatched tag: line 1"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a><question>&b;</question></a>', "declares XML entities"),
        ("a.xml", "<set><Aufgabe>Why?</Aufgabe></set>", "no question column among 'set', 'Aufgabe'"),
        ("a.jsonl", '{"question": "Why?"}\n{"question": "Ho', "a.jsonl, line 2: not valid JSON"),
        ("a.jsonl", '{"question": "Why?", "question": "How?"}', "line 1: .*'question' occurs twice"),
        ("a.jsonl", '{"question": "\\ud83d?"}', "a.jsonl, line 1: .* half of a character"),
        ("a.json", '[{"question": [{"role": "user"}]}]', "item 1 .*holds a list or an object"),
        ("a.json", '["Why?", 7]', "item 2 .*expected a problem's text"),
        ("a.json", '{"train": [{"question": "A?"}], "test": [{"question": "B?"}]}', "under 'train', 'test'"),
        ("a.txt", "One?\nTwo?\n\nAnn has 3 and\nbuys 2. Sum?\n", "a.txt, line 4: this looks like one problem"),
        ("a.txt", "Ann has 3 pens and\nbuys 2. How many has she?\n", "a.txt, line 1: this looks like one problem"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "a.xls: this is an old or password-protected Office file"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a.txt: this is image/png, not text"),
        ("a.arrow", b"\xff\xff\xff\xff\x10\x01\0\0", "a.arrow: this is an Arrow stream"),
        ("a.bin", bytes(range(32)), "a.bin, line 1: it holds a NUL character"),
        ("a.txt", b"{\\rtf1 What is 2 + 2?}", "a.txt: this is rich text"),
        ("a.xlsx", "<html><p>Sign in</p></html>", "a.xlsx: it holds no table"),
        ("a.jsonl", '"Why?"\n"How?" "When?"\n', "a.jsonl, line 2: not valid JSON: extra data"),
        ("a.gift", "Some advice.\n", "a.gift: there are no problems in it; .* of type 'description'"),
        ("a.csv.gz", gzip.compress(b"question\nWhy?\n")[:-9], "a.csv.gz: the compressed file is damaged"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_pdf_is_refused_whatever_encoding_is_given(read):
    with pytest.raises(InputError, match="this is a PDF"):
        read(b"%PDF-1.4\n1 0 obj\n", "a.pdf", encoding="latin-1")


def test_a_short_text_with_a_control_character_is_still_text(read):
    question = "What is \boxed{2 + 2}?"  # as a shell leaves LaTeX, with a backspace in it
    assert [row.question for row in read(question, "a.txt")] == [question]


def test_the_fingerprint_follows_the_rows_and_not_the_file(read):
    same = {read(SAVED_FORMS[name], name).fingerprint for name in ("clean.csv", "title.csv", "array.json")}
    assert len(same) == 1
    assert read(table(ROWS[:2])).fingerprint not in same


def test_a_file_that_changes_between_passes_is_refused(read, tmp_path):
    bank = read(table())
    (tmp_path / "bank.csv").write_text("question\nWhy?\n")
    with pytest.raises(InputError, match="changed while it was being read"):
        list(bank)
