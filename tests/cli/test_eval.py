import json
import re

import pytest
from scripted import Fault, xml
from ticket_script import TAXONOMY, answer, ticket

import wellposed
from wellposed.cli import eval as eval_options
from wellposed.cli import main
from wellposed.experiments.variants import DETECTION
from wellposed.programs import Classifier

WORDS = ["crash", "freeze", "refund", "hello", "thanks"]


@pytest.fixture
def run(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    server.reply = answer
    rows = [ticket(f"{word} number {number}") for number in range(16) for word in WORDS]
    (tmp_path / "rows.jsonl").write_text("\n".join(json.dumps(row.toDict()) for row in rows))
    (tmp_path / "types.json").write_text(TAXONOMY.model_dump_json())

    def run(command):
        code = main(["eval", *command.split(), "--lm", "scripted", "--api-base", server.url])
        return code, "".join(capsys.readouterr())

    return run


def test_two_programs_are_compared_and_then_rescored_for_free(run, server, tmp_path):
    wellposed.export(Classifier(TAXONOMY), "old.json")
    wellposed.export(Classifier(TAXONOMY, definitions={"Bug": "keywords: crash freeze"}), "new.json")
    command = "rows.jsonl --program old.json --program new.json"
    assert "160 calls" in run(f"{command} --dry-run")[1]

    code, text = run(f"{command} -o tables.json --plot matrix.png")
    assert code == 0
    assert re.search(r"new.json +\| \+0.1778 .*\| 0.000", text)
    assert (tmp_path / "matrix.png").exists()

    stored = json.loads((tmp_path / "tables.json").read_bytes())["results"][0]["file"]
    assert "0.8222" in run(f"rows.jsonl --predictions {stored}")[1]
    assert len(server.requests) == 160


def test_unjudged_rows_set_the_exit_code(run, server):
    server.reply = lambda messages: Fault.truncated()
    assert run("rows.jsonl --taxonomy types.json --limit 3")[0] == 3


@pytest.mark.parametrize("name", [name for name in DETECTION if name != "table18"])
def test_each_detection_experiment_is_one_command_and_resumes_for_free(run, server, tmp_path, name):
    command = f"rows.jsonl --taxonomy types.json --paper {name} --limit 6 --max-rounds 1"
    estimate = int(re.search(r"Estimate: (\d+) calls", run(f"{command} --dry-run")[1])[1])
    assert not server.requests

    code, text = run(command)
    paid = len(server.requests)
    assert code == 0
    assert 0 < paid <= estimate
    assert all(str(variant) in text for variant in DETECTION[name])
    assert (tmp_path / "wellposed-eval" / f"{name}.png").exists() == name.startswith("figure")
    assert (run(command)[1], len(server.requests)) == (text, paid)


def test_the_solving_experiment_has_the_papers_nine_rows(run, server, tmp_path):
    (tmp_path / "sums.csv").write_text("question,answer\nTwo and two?,4\nThree and two?,5\n")
    fields = {"reasoning": "So.", "formalization": "[[answer 4]]", "program": "def solution(): return 4", "answer": 4}
    server.reply = lambda messages: xml(**{k: v for k, v in fields.items() if f"<{k}>" in messages[0]["content"]})
    code, text = run("sums.csv --paper solving --runs 2")
    assert (code, len(server.requests)) == (0, 36)
    assert text.partition("Answered by")[0].count("50.0 ± 0.00") == 9


def test_a_cap_stops_an_experiment_without_a_table(run, server):
    code, text = run("rows.jsonl --taxonomy types.json --paper figure3 --max-calls 34")
    assert (code, len(server.requests)) == (2, 34)
    assert "Overall" not in text


def test_labellers_are_compared(run, tmp_path):
    (tmp_path / "a.csv").write_text("question,error_types\nHow long?,unit\nHow many?,\n")
    (tmp_path / "b.csv").write_text("question,error_types\nHow many?,Rel\nHow long?,Unitless\n")
    code, text = run("--labellers a.csv b.csv --golden a.csv")
    assert code == 0
    assert all(part in text for part in ("Fleiss", "Stage 1", "Disagreements: 1"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "name a labelled file"),
        ("rows.jsonl -o out.txt", "name a .md"),
        ("rows.jsonl --taxonomy types.json -o types.json", "would overwrite"),
        ("rows.jsonl", "unknown label 'Bug'"),
    ],
)
def test_a_bad_call_is_refused_before_any_cost(run, server, command, message):
    code, text = run(command)
    assert (code, server.requests) == (2, [])
    assert message in text


def test_the_help_lists_every_experiment():
    assert list(eval_options._EXPERIMENTS) == [*DETECTION, "solving"]
