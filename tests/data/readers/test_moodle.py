"""Moodle's GIFT and XML: keys as Moodle grades them, and edits that keep the rest of a question."""

from pathlib import Path
from xml.etree.ElementTree import canonicalize

import pytest

from wellposed import audit
from wellposed.data import Edit, open_bank

GIFT, XML = Path(__file__).with_name("quiz.gift"), Path(__file__).with_name("quiz.xml")

TYPED = r"""
::Sum\: one::[html]<p>What is 5<sup>2</sup> \= ?</p> {#25:0.5#Good}

Ann has {~6#No =7#Yes ~8} pens.

Is a<b and c>d?{T}

Name a number from 1 to 5. {#1..5}

Some advice with no answers.

Match them. {=1 -> one =2 -> two}

Explain why. {}

How many? {#=7:0 =%50%6:1 ####Count them: 7}
"""


@pytest.fixture
def typed(tmp_path):
    (path := tmp_path / "typed.txt").write_text(TYPED)
    return path


def test_gift_as_it_is_typed(typed):
    assert [(row.question, row.answer) for row in open_bank(typed)] == [
        ("What is 5^2 = ?", "25 (tolerance 0.5)"),
        ("Ann has _____ pens.\n(A) 6\n(B) 7\n(C) 8", "7"),
        ("Is a<b and c>d?", "true"),
        ("Name a number from 1 to 5.", None),
        ("Explain why.", None),
        ("How many?", "7"),
    ]
    assert "skipped: 2, at line 10, line 12" in open_bank(typed).notes[0]
    typed.write_text("What is $\\frac{1}{2}$ of {2, 4}?\nWhat is $x^{#}$?\n")
    assert open_bank(typed).validate() == 2


def test_gift_keys():
    rows = {row.id: row for row in open_bank(GIFT)}
    assert {name: row.answer for name, row in rows.items()} == {
        "tol": "12.5 (tolerance 0.1)",
        "tol2": "1000 (tolerance 50)",
        "mc": "84",
        "mc2": "84",
        "def": "8",
        "multi": "2; 3; 4",
        "lim": "A->C is 7 km",
        "fb": "600 (tolerance 5)",
        "frac": "1/3",
    }
    assert rows["def"].question.endswith("9 m^2? What is 2^3?\nAnswer now.")


def test_xml_keys_and_the_kinds_that_are_skipped():
    bank = open_bank(XML)
    rows = {row.id: row for row in bank}
    keys = {"tol": "1000 (tolerance 50)", "unit": "6 km", "multi": "2; 3", "img": "12"}
    assert {name: row.answer for name, row in rows.items()} == keys
    assert "skipped: 3, at item " in bank.notes[0] and "of type 'calculated', 'cloze', 'gapselect'" in bank.notes[0]
    assert "[image: 3 m by 4 m]" in rows["img"].question and rows["img"].extra["media"]


@pytest.mark.parametrize(
    ("path", "name", "words", "key", "changes"),
    [
        (GIFT, "tol", None, "12.6", [("#12.5:", "#12.6:")]),
        (GIFT, "fb", None, "6000 (tolerance 5)", [("%600:", "%6000:")]),
        (
            GIFT,
            "mc",
            ("7 boxes", "6 boxes"),
            "72",
            [("7 boxes?</p>", "6 boxes?</p>"), ("=[moodle]84\n\t~", "~[moodle]84\n\t=")],
        ),
        (GIFT, "def", ("side 3 m", "a side of 3 m"), None, [("side 3 m", "a side of 3 m")]),
        (XML, "img", ("aera", "area"), None, [("aera", "area")]),
        (XML, "img", ("has a fence", "has a low fence"), None, [("has a fence", "has a low fence")]),
        (XML, "tol", None, "1029", [(">1000</text>", ">1029</text>")]),
        (XML, "unit", None, "7 km", [(">6<", ">7<")]),
    ],
)
def test_an_edit_changes_nothing_else(tmp_path, path, name, words, key, changes):
    bank = open_bank(path)
    row = next(row for row in bank if row.id == name)
    bank.write_copy(copy := tmp_path / path.name, edits={row.index: Edit(words and row.question.replace(*words), key)})
    expected, same = path.read_text(), canonicalize if path == XML else str
    for old, new in changes:
        expected = expected.replace(old, new)
    assert same(copy.read_text()) == same(expected)


@pytest.mark.parametrize(
    ("path", "index", "edit", "cause"),
    [
        (XML, 3, Edit("A garden is 3 m by 4 m. Find its area."), "crosses a picture"),
        (XML, 1, Edit(answer="6000"), "not a decimal number with 'km'"),
        (XML, 2, Edit(answer="5"), "no single right answer"),
        (GIFT, 0, Edit(answer="4 pi"), "not a decimal number"),
        (GIFT, 8, Edit(answer="1/2"), "no single right answer"),
        (None, 1, Edit(answer="8"), "feedback would no longer fit"),
        (None, 5, Edit(answer="8"), "feedback gives the old key"),
    ],
)
def test_an_edit_that_would_lose_something_is_refused(typed, path, index, edit, cause):
    assert cause in open_bank(path or typed).unfit_edits({index: edit})[index]


def test_skipped_questions_are_in_the_kept_file_alone(tmp_path, typed):
    for path, skipped in ((typed, "Match them."), (XML, 'type="cloze"')):
        keep, drop = (tmp_path / f"{name}{path.suffix}" for name in ("kept", "dropped"))
        audit.filter(path, keep=keep, drop=drop, ask="none")
        assert skipped in keep.read_text() and skipped not in drop.read_text()


GIFT_FORM = "[html]Which is larger? {question} {{=1 {option} ~2}}\n\n"
XML_FORM = (
    '<question type="multichoice"><questiontext><text><![CDATA[Which is larger? {question}]]></text></questiontext>'
    '<answer fraction="100"><text><![CDATA[1 {option}]]></text></answer><answer><text>2</text></answer></question>'
)


@pytest.mark.parametrize("place", ["question", "option"])
@pytest.mark.parametrize("picture", ['<img src="{}.png">', '<svg><circle id="{}"/></svg>'])
@pytest.mark.parametrize(
    ("name", "form", "whole"), [("a.gift", GIFT_FORM, "{}"), ("a.xml", XML_FORM, "<quiz>{}</quiz>")]
)
def test_questions_that_differ_only_in_a_picture_are_no_repeats(tmp_path, name, form, whole, picture, place):
    picture = picture.replace("=", r"\=") if name == "a.gift" else picture
    questions = (form.format(**{"question": "", "option": "", place: picture.format(file)}) for file in "aab")
    (tmp_path / name).write_text(whole.format("".join(questions)))
    assert audit.filter(tmp_path / name, ask="none", near_repeats=True).kept == [0, 2]
