"""`filter`, on scripted replies and the real solver."""

import json
import runpy
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bank_script import MELONS, arguments, boxes, except_for, questions_sent, read_rows, soundness_reply
from scripted import Fault

from wellposed import InputError, audit
from wellposed.cli import main

EXAMPLE = Path(__file__).parents[2] / "examples" / "filter_chats.py"
ROWS = [(boxes(1), "12"), (boxes(1).upper(), "12"), (MELONS, "8"), (boxes(2), "25"), (boxes(3), None), (boxes(4), "?")]


@pytest.fixture(autouse=True)
def _in_a_folder(server, tmp_path, monkeypatch, _usual_replies):
    server.reply = soundness_reply
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bank():
    rows = [{"prompt": [{"role": "user", "content": q}], "reward_model": {"ground_truth": key}} for q, key in ROWS]
    pq.write_table(table := pa.Table.from_pylist(rows), "bank.parquet")
    return table


@pytest.fixture
def run(server, bank):
    return lambda *words: main(arguments(server, "filter", "bank.parquet", "--keep", "kept.parquet", *words))


def reasons():
    return [row["error_types"] for row in read_rows(Path("why.jsonl"))]


def test_rows_are_sorted_untouched_and_a_repeat_is_not_paid_for(run, bank, server, capsys):
    assert run("--drop", "dropped.parquet", "-o", "why.jsonl", "-o", "why.html") == 1
    assert "It repeats bank.parquet, row 1." in Path("why.html").read_text(encoding="utf-8")
    assert pq.read_table("kept.parquet") == bank.take([0, 4, 5])
    assert pq.read_table("dropped.parquet") == bank.take([1, 2, 3])
    assert reasons() == [[], ["Repeat"], ["MissingFact"], ["AnswerKey"], [], []]
    assert read_rows(Path("why.jsonl"))[1]["findings"][0]["reason"] == "It repeats bank.parquet, row 1."
    assert boxes(1).upper() not in questions_sent(server)
    out, err = capsys.readouterr()
    assert not out and "6 problems: 3 kept, 3 dropped" in err
    assert err.startswith("bank.parquet: the question is the user's turn in 'prompt'; the key is 'reward_model.")


def test_require_key_and_against_need_no_new_call(run, bank, server):
    run()
    server.requests.clear()
    run("--require-key", "-o", "why.jsonl")
    assert pq.read_table("kept.parquet") == bank.take([0]) and reasons()[4:] == [["UnconfirmedKey"]] * 2
    Path("test.csv").write_text(f"problem\n{boxes(1)}\n{boxes(9)}\n")
    run("--against", "test.csv", "-o", "why.jsonl")
    assert pq.read_table("kept.parquet") == bank.take([4, 5]) and reasons()[:2] == [["Overlap"]] * 2
    assert not server.requests


def test_an_unjudged_row_is_not_kept_and_the_same_command_tries_it_again(run, bank, server, capsys):
    server.reply = except_for({boxes(3): Fault.truncated()}, soundness_reply)
    assert run("--drop", "dropped.parquet") == 3
    assert "2 kept, 3 dropped, 1 unjudged" in capsys.readouterr().err
    assert pq.read_table("dropped.parquet") == bank.take([1, 2, 3, 4])
    server.reply, server.requests = soundness_reply, []
    assert run("--drop", "dropped.parquet") == 1
    assert pq.read_table("kept.parquet") == bank.take([0, 4, 5]) and set(questions_sent(server)) == {boxes(3)}


def test_limit_and_max_risk(run, bank):
    assert run("--limit", 1) == 0
    assert run("--limit", 3, "--max-risk", 1, "--restart") == 1
    assert pq.read_table("kept.parquet") == bank.take([0, 2])


def test_a_dry_run_writes_nothing(run, server, capsys):
    assert run("--dry-run") == 0
    assert "5 to judge" in capsys.readouterr().out and not server.requests and not Path("kept.parquet").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--drop", "bank.parquet"], "is the input"),
        (["--drop", "kept.parquet"], "would overwrite another file"),
        (["--drop", "dropped.csv"], "end its name with .parquet"),
        (["--against", "none.jsonl"], "No such file"),
        (["--against", "test.txt", "-o", "test.txt"], "is the input"),
        (["--column", "prompt", "--answer-column", "prompt", "--require-key"], "no row has a key"),
    ],
)
def test_a_bad_call_is_refused_before_any_is_paid(run, server, capsys, words, message):
    Path("test.txt").write_text("Why?")
    assert run(*words) == 2
    assert message in capsys.readouterr().err and not server.requests


def test_a_list_gives_the_positions_to_keep(lm):
    assert audit.filter([boxes(1), MELONS, boxes(1), "", boxes(2)], progress=False).kept == [0, 4]
    with pytest.raises(InputError, match=r"end its name with \.jsonl"):
        audit.filter([boxes(1)], keep="kept.csv")


def test_one_problem_with_its_key(server, capsys):
    assert main(arguments(server, "check", boxes(2), "--answer", 25, "--taxonomy", "soundness", "--json")) == 1
    assert json.loads(capsys.readouterr().out)["key_status"] == "disagrees"


def test_the_example(server, tmp_path, monkeypatch, capsys):
    config = pytest.importorskip("datasets").config
    monkeypatch.setattr(config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(config, "HF_HUB_OFFLINE", True)  # or it would report each load to the Hub
    monkeypatch.setattr(config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    monkeypatch.setattr(sys, "argv", ["", "--lm", "scripted", "--api-base", server.url])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "2 rows load, with the input's schema: True" in capsys.readouterr().out
    assert Path("kept.jsonl").read_text().splitlines() == EXAMPLE.with_name("chats.jsonl").read_text().splitlines()[:2]
