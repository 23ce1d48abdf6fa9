import json
import signal
import subprocess
import sys
import threading

import pytest
from scripted import Fault, xml
from ticket_script import DEMOS, ROWS, answer, unless

import wellposed
from wellposed.cli import main


@pytest.fixture
def command(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.reply = answer
    for name, rows in {"rows.csv": ROWS, "demos.csv": DEMOS}.items():
        lines = [f"{row.question},{';'.join(row.error_types)}" for row in rows]
        (tmp_path / name).write_text("\n".join(["question,error_types", *lines]))
    options = f"compile rows.csv --demoset demos.csv --taxonomy infer --lm scripted --api-base {server.url} --no-cache"
    return options.split()


def test_it_writes_the_program_its_rounds_and_a_report(command, tmp_path, capsys):
    assert main([*command, "--json", "--report", "report.html"]) == 0
    out, err = capsys.readouterr()

    assert [json.loads(line)["number"] for line in out.splitlines()] == [0, 1, 2, 3]
    assert "every type converged" in err
    assert wellposed.load("program.json").provenance["best_round"] == 2
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<ins> freeze" in page
    assert "<b>Missed:</b> a freeze today" in page
    assert not (tmp_path / "program.checkpoint.json").exists()


def test_a_models_markup_stays_text_in_the_report(command, server, tmp_path):
    server.reply = unless("revise", xml(analysis="", definition="keywords: crash <script>alert(1)</script>"))
    main([*command, "--report", "report.html", "--max-rounds", "1"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "alert" in page
    assert "<script" not in page


def test_a_dry_run_and_a_bad_path_cost_nothing(command, server, capsys):
    assert main([*command, "--dry-run"]) == 0
    assert "At least: 8 calls" in capsys.readouterr().out
    assert main([*command, "-o", "rows.csv"]) == main([*command, "-o", "missing/program.json"]) == 2
    assert not server.requests


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_the_same_command_resumes_after_a_stop(command, server, tmp_path, stop):
    main([*command, "-o", "unbroken.json"])
    whole, reached = len(server.requests), threading.Event()

    def reply(messages):
        if len(server.requests) < whole + 13:
            return answer(messages)
        reached.set()
        return Fault.hang()

    server.reply = reply
    with subprocess.Popen([sys.executable, "-m", "wellposed", *command, "--concurrency", "1"]) as process:
        assert reached.wait(120)
        process.send_signal(getattr(signal, stop))
    assert process.returncode in (130, -9)

    server.reply = answer
    assert main(command) == 0
    assert len(server.requests) == 2 * whole + 1  # the call in flight was never answered
    assert (tmp_path / "program.json").read_bytes() == (tmp_path / "unbroken.json").read_bytes()
