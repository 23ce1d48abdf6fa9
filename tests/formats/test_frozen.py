"""Files as each format version wrote them. Never edit or regenerate one: add a folder for a new version."""

import json
import shutil
from pathlib import Path

import dspy
import pytest
from ticket_script import ROWS

import wellposed
from wellposed.evaluation import rescore
from wellposed.optimizers import CompileHistory
from wellposed.optimizers.ledger import Ledger
from wellposed.programs import to_json

V1 = Path(__file__).with_name("v1")


def content(path):
    return json.loads(path.read_bytes())


@pytest.mark.parametrize("name", ["classifier.json", "solver.json", "corrector.json", "soundness.json"])
def test_a_program_opens_whole_and_sends_the_same_prompt(name):
    program = wellposed.load(V1 / name)
    assert program.only_prompt("{{question}}") == content(V1 / name)["messages"]
    assert json.loads(to_json(program)) == content(V1 / name)


def test_a_checkpoint_opens_whole(tmp_path):
    copy = shutil.copy(V1 / "checkpoint.json", tmp_path)
    with Ledger(concurrency=1, checkpoint=copy):  # reads it, and writes it back
        Path(copy).unlink()
    assert content(Path(copy)) == content(V1 / "checkpoint.json")


def test_a_history_opens_whole(tmp_path):
    CompileHistory.load(V1 / "history.json").save(tmp_path / "again.json")
    assert content(tmp_path / "again.json") == content(V1 / "history.json")


def test_predictions_score_as_they_did():
    labels = rescore(V1 / "labels.jsonl", ROWS)
    assert (labels.scores.per_type["Bug"].f1, labels.usage.calls) == (0.8, 6)
    answers = rescore(V1 / "answers.jsonl", [dspy.Example(question="Share 10 among 3.", answer="3.33")])
    assert (answers.rounded.runs, answers.strict.mean) == ((1, 1, 1), 0)
