import asyncio
from fractions import Fraction

import pytest
from scripted import xml

import wellposed
from wellposed.programs import ChainOfThoughtSolver, PALSolver
from wellposed.programs.formalizer import worked_examples
from wellposed.programs.sandbox import run_python


@pytest.mark.parametrize("example", worked_examples("baselines", 8), ids=lambda example: example["answer"])
def test_each_worked_program_returns_its_answer(example):
    assert run_python(f"{example['program']}\nsolution()", 30) == (pytest.approx(float(example["answer"])), None)


def test_all_methods_are_shown_the_same_problems():
    ours, declarative = (worked_examples(name, 8) for name in ("baselines", "declarative"))
    assert [(row["question"], row["answer"]) for row in ours] == [(r["question"], r["answer"]) for r in declarative]


@pytest.mark.parametrize(
    ("answer", "value"),
    [("$1,200", 1200), ("8 apples", 8), ("10/3", Fraction(10, 3)), ("25%", 25), ("3 or 4", None), ("no idea", None)],
)
def test_chain_of_thought_reads_one_number(lm, server, answer, value):
    server.reply = lambda messages: xml(reasoning="Because.", answer=answer)
    assert ChainOfThoughtSolver()(question="How many?").value == value


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("def solution():\n    return 5 / 2", Fraction(5, 2)),
        ("```python\nimport math\ndef solution():\n    return math.ceil(7 / 2)\n```", 4),
        ("def solution():\n    n = 0\n    while n < 3 and n & 4 == 0:\n        n += 1\n    return n", 3),
    ],
)
def test_pal_runs_the_program(lm, server, program, value):
    server.reply = lambda messages: xml(program=program)
    result = asyncio.run(PALSolver().acall(question="How many?"))
    assert (result.value, result.error) == (value, None)


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("return 1 / 0", "ZeroDivisionError"),
        ("return (", "SyntaxError"),
        ("while True: pass", "Timeout"),
        ("return 1, 2", "tuple"),
        ("return True", "bool"),
        ("return float('nan')", "no usable number"),
        ("return 10 ** 5000", "no usable number"),
    ],
)
def test_a_program_that_fails_has_no_answer(lm, server, body, error):
    server.reply = lambda messages: xml(program=f"def solution():\n    {body}")
    result = PALSolver(seconds=0.3 if error == "Timeout" else 30)(question="How many?")
    assert (result.answer, result.value) == (None, None)
    assert error in result.error


def test_a_program_cannot_write_a_file(lm, server, tmp_path):
    target = tmp_path / "written"
    server.reply = lambda messages: xml(program=f"def solution():\n    open({str(target)!r}, 'w')\n    return 1")
    assert PALSolver()(question="How many?").error
    assert not target.exists()


@pytest.mark.parametrize("kind", [ChainOfThoughtSolver, PALSolver])
@pytest.mark.parametrize("shots", [3, 8])
def test_an_exported_baseline_sends_the_same_examples(lm, server, tmp_path, kind, shots):
    reply = xml(program="def solution():\n    return 1") if kind is PALSolver else xml(reasoning="So.", answer=1)
    server.reply = lambda messages: reply
    wellposed.export(kind(shots=shots), tmp_path / "solver.json")

    for solver in (kind(shots=shots), wellposed.load(tmp_path / "solver.json")):
        assert solver(question="How many?").value == 1

    first, second = (request["messages"] for request in server.requests)
    assert first == second
    assert sum(message["role"] == "assistant" for message in first) == shots
