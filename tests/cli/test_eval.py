import json
import os
import re

import bank_script
import desk_script
import dspy
import pytest
from scripted import Fault, xml
from ticket_script import TAXONOMY, answer, ticket

import wellposed
from wellposed.cli import main
from wellposed.cli.parser import _EXPERIMENTS
from wellposed.experiments.papers import DETECTION
from wellposed.programs import Classifier, ColumnClassifier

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
        ("rows.jsonl --taxonomy types.json --min-recall 0.9", "only a program that gives each row a risk"),
        ("rows.jsonl --program a.json --program b.json --keep-earlier", "cannot compare several"),
        ("rows.jsonl gsm8k", "only files are merged"),
        ("rows.jsonl", "unknown label 'Bug'"),
    ],
)
def test_a_bad_call_is_refused_before_any_cost(run, server, command, message):
    code, text = run(command)
    assert (code, server.requests) == (2, [])
    assert message in text


def test_the_help_lists_every_experiment():
    assert list(_EXPERIMENTS) == [*DETECTION, "solving"]


VERDICTS = """question,answer,Verdict
Ann has 5 pens and gets 3. How many now?,8,sound
Bo has 4 pens and gets 4. How many now?,9,Wrong key
Cy has some pens and gets 3. How many now?,8,flawed
Di has some 7 pens and gets 1. How many now?,8,sound
Ed has 6 pens and gets 2. How many now?,8,
"""


def doubting(messages):
    """Doubts what says "some", and solves all to 8."""
    doubt = "90" if " some " in messages[-1]["content"] else "2"
    fields = {"work": "...", "doubts": f"{doubt} | MissingFact | | How many?", "formalization": "[[answer 8]]"}
    fields |= {"reason": "Why.", "answer": "8", "chance": doubt if "<answer>" in messages[0]["content"] else "95"}
    return xml(**{name: value for name, value in fields.items() if f"<{name}>" in messages[0]["content"]})


@pytest.mark.parametrize("column", ["Verdict", "label"])
def test_soundness_is_scored_on_verdicts_and_its_cut_is_chosen(run, server, tmp_path, column):
    (tmp_path / "v.csv").write_text(VERDICTS.replace("Verdict", column).removesuffix(",\n") + ",sound\n")
    server.reply = doubting
    code, text = run("v.csv --min-recall 1 --risk-plot risk.svg -o t.json")
    (result,) = json.loads((tmp_path / "t.json").read_bytes())["results"]
    assert code == 0 and "<svg" in (tmp_path / "risk.svg").read_text(encoding="utf-8")
    assert result["scores"]["per_type"]["wrong_key"]["f1"] == 1  # so the key reached the checker
    assert (result["scores"]["flawed"]["recall"], result["ranking"]["rows"]) == (1, 5)
    assert re.search(r"got wrong: 1\n\n.*\n.*\n\| 4 +\| None +\| flawed .*Di has", text)
    assert all(title in text for title in ("Average precision", "Calibration", "The cut for at least recall 1"))

    paid = len(server.requests)
    assert "The cut for at least precision 0.5" in run(f"v.csv --predictions {result['file']} --min-precision 0.5")[1]
    assert len(server.requests) == paid


def test_a_blank_verdict_is_not_sound_and_an_odd_one_is_named(run, server, tmp_path):
    server.reply = doubting
    (tmp_path / "v.csv").write_text(VERDICTS)
    assert "4 problems (1 more had nothing" in run("v.csv --taxonomy soundness")[1]
    (tmp_path / "v.csv").write_text(VERDICTS.replace("flawed", "maybe"))
    assert "v.csv, row 4: unknown label 'maybe'" in run("v.csv --taxonomy soundness")[1]


def test_a_later_file_overrules_an_earlier_one(run, tmp_path):
    (tmp_path / "later.csv").write_text("question,error_types\nhello number 0,Billing\n=a new crash <b>,Billing\n")
    code, text = run("rows.jsonl later.csv --taxonomy types.json --show-rows 1 -o t.csv")
    assert code == 0 and "F1 on 81 problems" in text and "later decision wins" in text
    assert "got wrong: 18" in text and "And 17 more" in text
    assert "Billing,Bug,'=a new crash <b>" in (tmp_path / "t.csv").read_text(encoding="utf-8")


def test_a_program_with_its_own_columns_is_scored_by_them(run, server, tmp_path):
    rows = "".join(f"{row.subject},{row.body},{row.queue}\n" for row in desk_script.ROWS)
    (tmp_path / "desk.csv").write_text(f"Mail subject,body,queue\n{rows}")
    wellposed.export(ColumnClassifier(["Mail subject", "body"], "queue", ["tech", "money", "none"]), "desk.json")
    server.reply = lambda messages: xml(queue=desk_script.routed(messages))
    assert "16 calls" in run("desk.csv --program desk.json --dry-run")[1]

    code, text = run("desk.csv --program desk.json -o t.json")
    (result,) = json.loads((tmp_path / "t.json").read_bytes())["results"]
    assert (code, list(result["scores"]["per_type"])) == (0, ["tech", "money", "none"])
    assert re.search(r"\| Accuracy .*\n.*\n\| desk.json .*\| 0.5625", text)
    assert "0.5625" in run(f"desk.csv --predictions {result['file']}")[1]


def test_many_labels_get_a_row_each_and_one_that_training_never_saw_is_a_miss(run, server, tmp_path):
    names = [f"intent_{number}" for number in range(77)]
    (tmp_path / "bank.csv").write_text("text,intent\n" + "".join(f"about {name},{name}\n" for name in names))
    (tmp_path / "bank.csv").chmod(0o600)
    for path, known in (("old.json", names[:-2]), ("new.json", [*names, "unused"])):
        wellposed.export(ColumnClassifier(["text"], "intent", known), path)

    def reply(messages):
        name = re.search(r"about (\w+)", messages[-1]["content"])[1]
        return xml(intent=name if f"'{name}'" in messages[0]["content"] else names[0])

    server.reply = reply
    code, text = run("bank.csv --program old.json --program new.json -o t.json")
    old, new = (result["scores"] for result in json.loads((tmp_path / "t.json").read_bytes())["results"])
    assert (code, old["judged"], old["per_type"]["intent_76"]["recall"], new["macro_f1"]) == (0, 77, 0, 1)
    assert max(map(len, text.splitlines())) <= 120 and "2 fixed" in text
    if os.name == "posix":
        assert {path.stat().st_mode & 0o77 for path in [*tmp_path.glob("wellposed-eval/*"), tmp_path / "t.json"]} == {0}


def test_a_dry_run_writes_nothing(run, tmp_path):
    before = set(tmp_path.rglob("*"))
    assert "80 calls" in run("rows.jsonl --taxonomy types.json --dry-run")[1]
    assert set(tmp_path.rglob("*")) == before


def test_accuracy_is_shown_against_the_share_kept_and_without_quoted_rows(run, server, tmp_path):
    rows = "".join(f"{row.subject},{row.body},{row.queue}\n" for row in desk_script.ROWS)
    (tmp_path / "desk.csv").write_text(f"subject,body,queue\n{rows}")
    program = ColumnClassifier(["subject", "body"], "queue", ["tech", "money", "none"])
    program.predict.demos = desk_script.ROWS[:1]
    wellposed.export(program, "desk.json")
    server.reply = lambda m: xml(queue=(queue := desk_script.routed(m)), confidence=0.4 if queue == "none" else 0.9)
    text = run("desk.csv --program desk.json")[1]
    assert re.search(r"\| 0.4 +\| 100% +\| 16 +\| 0.5625 .*\n.*\| 0.9 +\| 38% +\| 6 +\| 1.0000", text)
    assert re.search(r"without the 1 rows that it quotes .*\| 0.5333", text)


def test_a_row_that_a_guide_shows_under_its_label_counts_as_quoted(run, server, tmp_path):
    (tmp_path / "desk.csv").write_text("body,queue\nIt  crashed.,tech\nRefund me.,money\nIt froze.,tech\n")
    program = ColumnClassifier(["body"], "queue", ["tech", "money"], instructions="## tech\n- Applies: It crashed.")
    wellposed.export(program, "desk.json")
    server.reply = lambda messages: xml(queue="tech")
    assert "without the 1 rows that it quotes" in run("desk.csv --program desk.json")[1]


def test_a_users_exported_signature_is_scored_by_its_fields(run, server, tmp_path):
    (tmp_path / "desk.jsonl").write_text("\n".join(json.dumps(row.toDict()) for row in desk_script.ROWS))
    wellposed.export(dspy.Predict(desk_script.Route), "desk.json")
    server.reply = lambda messages: xml(queue=desk_script.routed(messages))
    assert "16 calls" in run("desk.jsonl --program desk.json --dry-run")[1]
    assert "0.5625" in run("desk.jsonl --program desk.json")[1]


@pytest.mark.parametrize(("label", "program"), [("MissingFact", "soundness"), ("Unit", "shipped classifier")])
def test_the_labels_choose_the_check(run, server, tmp_path, label, program):
    (tmp_path / "v.csv").write_text(f"question,error_types\n{bank_script.MELONS},{label}\n")
    server.reply = bank_script.reply
    assert ("if every one is" in run("v.csv --dry-run")[1]) == (program == "soundness")
    assert f"\n| {program} " in run("v.csv")[1]


@pytest.mark.parametrize("command", ["starter-en", "starter-en --paper table3"])
def test_what_is_beyond_the_default_model_is_refused_before_anything_is_written(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WELLPOSED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("wellposed.programs.forecast.fetch_weights", lambda lm: pytest.fail("it began a download"))
    assert main(["eval", *command.split(), "--dry-run"]) == 0
    assert main(["eval", *command.split()]) == 2
    assert f"wellposed eval {command} --lm" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
