"""Saved reviews, and several files of labels read as one."""

import json

import pytest

from wellposed import InputError, ProgramFileError
from wellposed.data import load_taxonomy, read_labels
from wellposed.evaluation.datasets import Dataset
from wellposed.programs import ColumnClassifier

EARLY, LATE = "2026-03-01T09:00:00.000Z", "2026-03-02T09:00:00.000Z"


def saved(path, *rows, taxonomy="matherror", **fields):
    """A review of rows given as a question, its types and the time."""
    content = {
        "format": "wellposed labels",
        "format_version": 1,
        "bank": "bank.csv",
        "taxonomy": load_taxonomy(taxonomy).model_dump(mode="json"),
        "rows": [{"id": "7", "question": text, "error_types": types, "decided_at": at} for text, types, at in rows],
    }
    path.write_text(json.dumps(content | fields), encoding="utf-8-sig")
    return path


def labels_in(*paths):
    return {problem.question: problem.error_types for problem in read_labels(paths).problems}


def test_between_reviews_the_later_decision_wins_in_either_order(tmp_path, caplog):
    monday = saved(tmp_path / "monday.json", ("How long?", ["Unit"], EARLY), ("How many?", [], EARLY))
    tuesday = saved(tmp_path / "tuesday (1).txt", ("How long?", [], LATE))
    assert labels_in(monday, tuesday) == labels_in(tuesday, monday) == {"How long?": [], "How many?": []}
    assert f"{tuesday}, problem 7 replaces {monday}, problem 7" in caplog.text


def test_against_a_sheet_the_later_file_wins(tmp_path):
    review, sheet = saved(tmp_path / "review.json", ("How long?", ["Unit"], EARLY)), tmp_path / "sheet.csv"
    sheet.write_text("question,error_types\nHow  long?,Rel\n")
    assert labels_in(review, sheet) == {"How  long?": ["Rel"]}
    assert labels_in(sheet, review) == {"How long?": ["Unit"]}


def test_a_problem_that_the_bank_repeats_is_one_label_but_a_lone_sheet_is_read_whole(tmp_path):
    review, sheet = saved(tmp_path / "r.json", ("Why?", [], EARLY), ("Why?", ["Rel"], LATE)), tmp_path / "sheet.csv"
    sheet.write_text("question,error_types\nWhy?,Rel\nWhy?,Rel\n")
    assert labels_in(review) == {"Why?": ["Rel"]}
    assert len(read_labels([sheet]).problems) == 2


def test_problems_that_only_look_alike_keep_their_own_labels(tmp_path):
    questions = ["Halve 1 2/3.", "Halve 12/3.", "Halve 5².", "Halve 52.", "Halve 4 mW.", "Halve 4 MW."]
    assert list(labels_in(saved(tmp_path / "r.json", *((text, [], EARLY) for text in questions)))) == questions


@pytest.mark.parametrize(("taxonomy", "types"), [("soundness", ["AnswerKey"]), ("matherror", [])])
def test_a_new_key_for_the_same_wording_says_that_the_old_one_is_wrong(tmp_path, taxonomy, types):
    row = {"id": "7", "question": "2 + 2?", "answer": "5", "new_answer": "4", "error_types": [], "decided_at": EARLY}
    rows = [row, row | {"question": "2 + 3?", "correction": "2 + 2?"}]
    rekeyed, reworded = read_labels([saved(tmp_path / "r.json", taxonomy=taxonomy, rows=rows)]).problems
    assert (rekeyed.error_types, rekeyed.wrong_key) == (types, True)
    assert (reworded.error_types, reworded.get("wrong_key")) == ([], None)


def test_a_review_brings_its_taxonomy_and_two_taxonomies_do_not_mix(tmp_path):
    first = saved(tmp_path / "a.json", ("Why?", [], EARLY), taxonomy="umwp")
    assert read_labels([first]).taxonomy == load_taxonomy("umwp")
    with pytest.raises(InputError, match=r"a\.json has umwp, .*b\.json has matherror"):
        read_labels([first, saved(tmp_path / "b.json", ("How?", [], EARLY))])


def test_a_newer_a_damaged_and_an_empty_review_are_refused_by_name(tmp_path):
    with pytest.raises(ProgramFileError, match="upgrade wellposed"):
        read_labels([saved(tmp_path / "new.json", format_version=2)])
    with pytest.raises(ProgramFileError, match=r"bad\.json is damaged.*rows\.0\.decided_at"):
        read_labels([saved(tmp_path / "bad.json", ("Why?", [], "yesterday"))])
    with pytest.raises(InputError, match="no reviewed problems"):
        read_labels([saved(tmp_path / "empty.json")])


def test_tables_are_merged_by_all_their_inputs(tmp_path, caplog):
    (first := tmp_path / "a.csv").write_text("Subject,body,labels\nHi,Pay me,now\nHi,Thanks,now\n")
    (second := tmp_path / "b.csv").write_text("Subject,body,labels\nHi,Pay  me,later\n")
    program = ColumnClassifier(["Subject", "body"], "labels", ["now", "later"])
    rows = Dataset([str(first), str(second)]).problems_for(program)
    assert [(row.body, row.labels_) for row in rows] == [("Pay  me", "later"), ("Thanks", "now")]
    assert "b.csv, row 2 replaces a.csv, row 2" in caplog.text
    assert rows[1] == program.example({"Subject": "Hi", "body": "Thanks", "labels": "now"}, "a.csv, row 3")
