"""A program written against a release keeps working. Never edit a snapshot: freeze another at each release."""

import json
from pathlib import Path

import pytest
from bank_script import arguments, boxes, reply
from surface import PARTS, breaks, describe

from wellposed import Finding
from wellposed.cli import main

SNAPSHOTS = sorted(Path(__file__).parent.glob("*.json"))

# Where the letter has changed and the behaviour has not. A test below holds each one.
RESTATED = {
    "wellposed.Finding": "(*, error_type, quote='', reason='', evidence=None, severity)",
    "wellposed eval --reply-tokens": ["takes 1", "default None", "optional"],
}


@pytest.mark.parametrize("part", PARTS)
def test_what_was_released_still_holds(part):
    now = PARTS[part]()
    assert SNAPSHOTS
    for snapshot in SNAPSHOTS:
        promised = json.loads(snapshot.read_bytes())[part]
        assert breaks({path: RESTATED.get(path, old) for path, old in promised.items()}, now) == []


def test_a_finding_still_needs_no_severity():
    assert Finding(error_type="Unit").severity == "style"


def test_eval_still_gives_a_solver_600_tokens(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.reply = reply
    Path("rows.json").write_text(json.dumps([{"question": boxes(3), "answer": "36"}]))
    main(arguments(server, "eval", "rows.json", "--runs", 1))
    assert [request["max_tokens"] for request in server.requests] == [600]


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("(a, b=1)", "(a, b=1, c=None, *, d=2)", True),
        ("(a, *, b=1)", "(a=None, b=1)", True),
        ("(*, a, b=1)", "(*, b=1, a, **more)", True),
        ("(a, b=1)", "(a)", False),
        ("(a, b=1)", "(a, c=1)", False),
        ("(a, b=1)", "(a, c=0, b=1)", False),
        ("(a, b=1)", "(a, *, b=1)", False),
        ("(a, b=1)", "(a, /, b=1)", False),
        ("(a, b=1)", "(a, b=2)", False),
        ("(a, b=1)", "(a, b)", False),
        ("(a)", "(a, *, b)", False),
        ("(a, **options)", "(a)", False),
        ("(a)", "async (a)", False),
        ([], "()", False),
        (["id", "status"], ["id", "risk", "status"], True),
        (["id", "status"], ["status", "id"], False),
        (["id", "status"], ["id"], False),
        (1, 3, False),
    ],
)
def test_an_addition_passes_and_a_break_fails(old, new, kept):
    assert (breaks({"it": old}, {"it": new, "another": 0}) == []) is kept


def test_a_lost_method_or_base_is_a_break():
    class OldError(ValueError):
        def hint(self, short=True): ...

    class NewError(Exception): ...

    lost = breaks(describe("E", OldError), describe("E", NewError))
    assert [line.split(" was ")[0] for line in lost] == ["E is", "E.hint"]
