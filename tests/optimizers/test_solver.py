"""Compiling the formalizer."""

import re

import dspy
import pytest
from desk_script import outputs
from scripted import xml
from ticket_script import field

import wellposed
from wellposed import InputError
from wellposed.cli import main
from wellposed.optimizers import PRO, FewShot
from wellposed.programs import DeclarativeSolver
from wellposed.signatures.formalizer import NOTATION

RULE = "Give every number its equation."
PROBLEMS = [dspy.Example(question=f"What is {n} doubled?", answer=2 * n).with_inputs("question") for n in range(11, 17)]


def doubled(n):
    return f"The starting number [[var n]] [[eq n = {n}]] [[eq 0 < n]] [[answer 2n]]"


def reply(messages):
    """Forgets the equation until it has the rule. Of the reflector's two examples, the second misses its key."""
    asked = outputs(messages)
    if "definition" in asked:
        return xml(analysis="", definition=RULE)
    if "examples" in asked:
        first, second, *_ = re.findall(r"^(\d+)\. What is (\d+)", field(messages, "results"), re.MULTILINE)
        worked = [(first[0], doubled(first[1])), (second[0], doubled(99))]
        return xml(examples=[{"number": number, "formalization": text} for number, text in worked])
    n = re.search(r"\d+", field(messages, "question"))[0]
    return xml(
        formalization=doubled(n) if RULE in messages[0]["content"] else doubled(n).replace(f"[[eq n = {n}]]", "")
    )


@pytest.fixture(autouse=True)
def scripted(lm, server):
    server.reply = reply


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_the_solvers_verdicts_teach_a_rule_and_a_verified_example(server, tmp_path, preset):
    compiled = PRO(preset=preset, progress=False).compile(DeclarativeSolver(), trainset=PROBLEMS)
    history = compiled.compile_history
    asked = [request["messages"] for request in server.requests]
    reflected = field(next(messages for messages in asked if "definition" in outputs(messages)), "results")

    assert [round_.solved for round_ in history.rounds][:2] == [0, 1]
    assert (history.best.number, history.stop_reason, history.quoted) == (1, "converged", 1)
    assert history.best.revisions["underdetermined"].outcome == "revised"
    assert "The solver says: " in reflected
    assert "starting number" in reflected.partition("The solver says: ")[2]
    (learnt,) = compiled.formalize.demos[3:]
    assert learnt.formalization == doubled(re.search(r"\d+", learnt.question)[0])
    for *before, last in (messages for messages in asked if "formalization" in outputs(messages)):
        assert preset == "paper" or field([last], "question") not in str(before)
    wellposed.export(compiled, tmp_path / "solver.json")
    assert wellposed.load(tmp_path / "solver.json")(question="What is 50 doubled?").answer == "100"


def test_no_optimizer_can_rewrite_the_notation():
    solver = DeclarativeSolver()
    assert "[[var NAME" not in solver.formalize.signature.instructions
    solver.formalize.signature = solver.formalize.signature.with_instructions("Write Python.")
    assert NOTATION.splitlines()[1] in solver.formalize.messages(question="?")[0]["content"]


@pytest.mark.parametrize("key", [None, "N/A"])
def test_a_problem_with_no_key_is_refused_before_any_call(server, key):
    with pytest.raises(InputError, match=r"row 7.* has no answer"):
        PRO().compile(DeclarativeSolver(), trainset=[*PROBLEMS, dspy.Example(question="Why?", answer=key)])
    assert not server.requests


def test_few_shot_refuses_a_solver(server):
    with pytest.raises(InputError, match="compile a solver with PRO"):
        FewShot(examples="generated").compile(DeclarativeSolver(), trainset=PROBLEMS)
    assert not server.requests


def test_the_command_compiles_a_solver(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_text("question,answer\n" + "\n".join(f"{p.question},{p.answer}" for p in PROBLEMS))
    model = f"--lm scripted --api-base {server.url} --no-cache".split()
    assert main(["compile", "p.csv", *model]) == 2
    assert "wellposed compile p.csv --program solver" in capsys.readouterr().err

    assert main(["compile", "p.csv", "--program", "solver", "--report", "report.html", *model]) == 0
    out, err = capsys.readouterr()
    assert ("solve rate 1.000" in err, "wellposed solve --program program.json" in out) == (True, True)
    assert "solve rate 1.000" in (tmp_path / "report.html").read_text(encoding="utf-8")
