"""A run that is cut short goes on where it stopped, and a change since then is noticed."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import dspy
import pytest
from bank_script import (
    WELLPOSED,
    arguments,
    boxes,
    except_for,
    many,
    question_in,
    questions_sent,
    read_rows,
    reply,
    solve_in_one_call,
    write_bank,
)
from scripted import Fault, xml

from wellposed import InputError, ModelAccessError, ProgramFileError, audit, connect, export
from wellposed.audit.batch.store import BatchStore, OpenBatch
from wellposed.audit.journal import read_claim
from wellposed.audit.row import Judgement, Problem
from wellposed.audit.task import CheckTask
from wellposed.cli import main
from wellposed.lm import Budget
from wellposed.programs import ColumnClassifier, DeclarativeSolver
from wellposed.runs import Run

pytestmark = pytest.mark.usefixtures("lm")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

FROZEN = Path(__file__).parent / "version_1"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


def assert_complete(out, count):
    assert [(row["question"], row["status"]) for row in read_rows(out)] == [(text, "sound") for text in many(count)]


@posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_the_same_command_resumes_after_a_signal(server, tmp_path, out, name, code):
    """Rows 3 and 9 hang, so the finished ones are not simply the first."""
    server.reply = except_for({boxes(3): Fault.hang(), boxes(9): Fault.hang()})
    bank = write_bank(tmp_path / "bank.csv", many(12))
    command = arguments(server, "solve", bank, "--retries", 0, "-o", out, "--concurrency", 2)
    script, reached = server.reply, threading.Event()
    server.reply = lambda messages: (question_in(messages) == boxes(9) and reached.set()) or script(messages)
    # A shell's background jobs ignore Ctrl-C, and so would a child of theirs.
    heed_ctrl_c = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*WELLPOSED, *command], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as child:
        reached.wait(60)
        child.send_signal(getattr(signal, name))
        notices = child.communicate(timeout=30)[1]
    assert child.returncode == code and "Traceback" not in notices
    assert not out.exists()

    server.reply, server.requests = reply, []
    assert main(command) == 0
    assert_complete(out, 12)
    asked_again = Counter(questions_sent(server))
    assert max(asked_again.values()) == 1
    # Work runs at most four rows ahead of the saving, so these were safe by the time that row 9 was asked.
    assert asked_again.keys().isdisjoint(map(boxes, (1, 2, 4, 5)))


@posix
def test_the_same_command_resumes_after_a_full_disk(server, tmp_path, out):
    """A limit on the size of files fails a write as a full disk does."""
    bank = write_bank(tmp_path / "bank.csv", many(60))
    command = arguments(server, "solve", bank, "--retries", 0, "-o", out, "--concurrency", 1)
    limited = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2); "
    start = [sys.executable, "-B", "-c", limited + "runpy.run_module('wellposed')"]
    first = subprocess.run([*start, *command], capture_output=True, text=True, timeout=60)
    assert first.returncode == 2
    assert len(first.stderr.splitlines()) == 1 and "free some space, then run the same command" in first.stderr
    assert 5 < len(server.requests) < 60

    assert main(command) == 0
    assert_complete(out, 60)
    assert len(server.requests) <= 62  # only the calls under way when the disk filled


def test_a_failure_to_write_the_output_keeps_the_old_one_and_the_verdicts(server, out, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    solve_in_one_call(many(2), output=out)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        solve_in_one_call(many(3), output=out, on_result=lambda row: row.id == "3" and patch.setattr(os, "fsync", full))
    assert_complete(out, 2)
    solve_in_one_call(many(3), output=out)
    assert_complete(out, 3)
    assert len(server.requests) == 3 and not list(out.parent.glob("*.part"))


def test_only_unjudged_rows_are_tried_again(server, out):
    server.reply = except_for({boxes(2): Fault.truncated()})
    assert solve_in_one_call(many(4), output=out).counts["unjudged"] == 1
    server.reply, server.requests = reply, []
    assert solve_in_one_call(many(4), output=out).resumed == 3
    assert questions_sent(server) == [boxes(2)]
    assert_complete(out, 4)


def test_rows_before_a_spent_quota_are_kept(server, out):
    server.reply = except_for({boxes(4): Fault.status(429, code="insufficient_quota")})
    with pytest.raises(ModelAccessError, match="no quota"):
        solve_in_one_call(many(6), output=out, concurrency=1)
    server.reply = reply
    assert audit.Audit("solve", many(6), program=DeclarativeSolver(), output=out).estimate().resumed == 3


def test_another_format_costs_nothing(server, out):
    solve_in_one_call(many(3), output=out)
    assert solve_in_one_call(many(3), output=out.with_suffix(".html")).resumed == len(server.requests) == 3


def test_a_changed_input_is_noticed_and_only_its_new_problems_are_paid_for(server, tmp_path, out, caplog):
    bank = write_bank(tmp_path / "bank.csv", many(3))
    solve_in_one_call(bank, output=out)
    server.requests.clear()
    solve_in_one_call(write_bank(bank, [boxes(3), boxes(7), boxes(1)]), output=out)
    assert "The input has changed" in caplog.text
    assert questions_sent(server) == [boxes(7)]
    assert [row["answer"] for row in read_rows(out)] == ["36", "84", "12"]


def test_a_changed_key_is_checked_again(out):
    assert audit.check([{"question": boxes(1), "answer": 21}], output=out)[0].status == "flagged"
    assert audit.check([{"question": boxes(1), "answer": 12}], output=out)[0].status == "sound"


def test_a_changed_program_or_command_is_refused(server, out):
    solve_in_one_call(many(2), output=out)
    with pytest.raises(InputError, match="begun with another program"):
        solve_in_one_call(many(2), output=out, program=DeclarativeSolver(shots=1))
    with pytest.raises(InputError, match=r"begun with another command \(solve\)"):
        audit.check(many(2), output=out)
    assert len(server.requests) == 2


def test_a_changed_model_needs_a_restart_which_keeps_the_earlier_work(server, out):
    solve_in_one_call(many(2), output=out)
    with dspy.context(lm=connect("other", api_base=server.url, cache=False)):
        with pytest.raises(InputError, match=r"begun with another model \(scripted\)"):
            solve_in_one_call(many(2), output=out)
        assert solve_in_one_call(many(2), output=out, restart=True).resumed == 0
    assert solve_in_one_call(many(2), output=out).resumed == 2


def test_a_model_that_is_chosen_after_the_estimate_is_the_one_recorded(server, out):
    prepared = audit.Audit("solve", many(2), program=DeclarativeSolver(), output=out)
    prepared.estimate()
    with dspy.context(lm=connect("other", api_base=server.url, cache=False)):
        assert prepared.run().model == "other"
    with pytest.raises(InputError, match=r"begun with another model \(other\)"):
        solve_in_one_call(many(2), output=out)


def test_keep_earlier_keeps_the_results_of_another_model_for_that_output_alone(server, out):
    solve_in_one_call(many(2), output=out)
    with dspy.context(lm=connect("other", api_base=server.url, cache=False)):
        with pytest.raises(InputError, match="add --keep-earlier"):
            solve_in_one_call(many(3), output=out)
        files = set(out.parent.rglob("*"))
        assert (
            audit.Audit("solve", many(3), program=DeclarativeSolver(), output=out, keep_earlier=True).estimate().resumed
            == 2
        )
        assert set(out.parent.rglob("*")) == files
        assert solve_in_one_call(many(3), output=out, keep_earlier=True).resumed == 2
        assert [request["model"] for request in server.requests] == ["scripted", "scripted", "other"]
        assert solve_in_one_call(many(3), output=out).resumed == 3
        assert solve_in_one_call(many(3), output=out.with_name("pure.csv")).resumed == 0
    assert solve_in_one_call(many(3), output=out.with_name("first.csv")).resumed == 2


@posix
def test_outputs_journals_and_cached_replies_are_as_private_as_the_input(server, tmp_path):
    (bank := write_bank(tmp_path / "bank.csv", many(1))).chmod(0o600)
    with dspy.context(lm=connect("scripted", api_base=server.url)):
        solve_in_one_call(bank, output=[tmp_path / "out.xlsx", tmp_path / "out.html"]).write(tmp_path / "later.csv")
    files = [*tmp_path.rglob("*"), *Path(dspy.cache.disk_cache_dir).rglob("cache.db*")]
    assert {path.stat().st_mode & 0o777 for path in files if path.is_file()} == {0o600}


def test_a_restart_that_is_cut_short_resumes_too(server, out):
    solve_in_one_call(many(4), output=out)
    solve_in_one_call(many(4), output=out, restart=True, budget=Budget(calls=3), concurrency=1)
    assert solve_in_one_call(many(4), output=out, restart=True).resumed == 3
    assert solve_in_one_call(many(4), output=out, restart=True).resumed == 0


@pytest.mark.parametrize("command", ["check", "solve", "fix", "run"])
def test_a_restart_that_fails_never_replaces_an_output_with_less(server, tmp_path, capsys, command):
    bank = write_bank(tmp_path / "bank.csv", many(2))
    outputs = [tmp_path / f"out.{kind}" for kind in ("jsonl", "json", "csv", "tsv", "xlsx", "html")]
    words = [command, bank]
    if command == "run":  # with a label named like our own column
        export(ColumnClassifier(["question"], "status", ["easy", "hard"]), tmp_path / "program.json")
        words, outputs = [command, tmp_path / "program.json", bank], outputs[:-1]
        server.reply = lambda messages: xml(status="easy", confidence="0.5")
    words = arguments(server, *words, *(f"--output={path}" for path in outputs))
    assert main(words) == 0
    before, good = [path.read_bytes() for path in outputs], server.reply
    capsys.readouterr()

    server.reply = lambda messages: "Garbage." if boxes(2) in messages[-1]["content"] else good(messages)
    assert main([*words, "--restart"]) == 3
    assert [path.read_bytes() for path in outputs] == before
    told = capsys.readouterr().err
    assert told.count("is left as it was") == len(outputs) and "Wrote" not in told

    outputs[0].unlink()
    server.requests.clear()
    assert main([*words, "--restart"]) == 3
    assert [row["reason"] == "" for row in read_rows(outputs[0])] == [True, False]
    assert not any(boxes(1) in request["messages"][-1]["content"] for request in server.requests)


def test_a_mistyped_model_does_not_bind_the_output(server, out):
    server.reply = lambda messages: Fault.status(404, code="model_not_found")
    with dspy.context(lm=connect("tpyo", api_base=server.url)), pytest.raises(ModelAccessError):
        solve_in_one_call(many(1), output=out)
    server.reply = reply
    solve_in_one_call(many(1), output=out)
    assert_complete(out, 1)


def test_two_runs_cannot_share_a_journal(out):
    def second_run(result):
        solve_in_one_call(many(1), output=out)

    with pytest.raises(InputError, match="another run is using"):
        solve_in_one_call(many(1), output=out, on_result=second_run)


def test_a_damaged_or_newer_journal_is_named(out):
    solve_in_one_call(many(1), output=out)
    (journal,) = out.parent.glob(".wellposed/*.journal")
    with closing(sqlite3.connect(journal)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(ProgramFileError, match="from a newer wellposed"):
        solve_in_one_call(many(1), output=out)
    journal.write_bytes(b"not a database" * 100)
    with pytest.raises(ProgramFileError, match="is damaged: delete it"):
        solve_in_one_call(many(1), output=out)


def test_a_version_1_journal_opens(tmp_path, out):
    folder = shutil.copytree(FROZEN, tmp_path / ".wellposed")
    claim = read_claim(folder / "out.jsonl.json")
    with Run(Judgement, folder / claim.journal) as run:
        verdict = run.find(CheckTask("fix").key_of(Problem(0, "Sam buys 4 melons. What does he pay?", "12")))
        assert BatchStore(run.db).open_batches() == [OpenBatch("file-2", "batch_2", 1)]
        usage = json.loads(BatchStore(run.db).reply("answered").body)["usage"]
        assert (usage["prompt_tokens"], usage["completion_tokens"]) == (100, 10)
    assert (claim.model, verdict.status, verdict.error_types) == ("openai/gpt-4o", "flagged", ["Informal"])
    assert verdict.findings[0].evidence.witnesses[1].value == "8"
    assert verdict.fixes[0].invented_numbers == ("3",)
