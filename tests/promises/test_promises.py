"""A program written against a release keeps working. Never edit a snapshot: freeze another at each release."""

import json
from pathlib import Path

import pytest
from surface import PARTS, breaks, describe

SNAPSHOTS = sorted(Path(__file__).parent.glob("*.json"))

# Defaults that gave a wrong result, each with its reason. Whatever was passed explicitly must still work.
CORRECTED = {}


@pytest.mark.parametrize("part", PARTS)
def test_what_was_released_still_holds(part):
    now = PARTS[part]()
    assert SNAPSHOTS
    for snapshot in SNAPSHOTS:
        promised = json.loads(snapshot.read_bytes())[part]
        assert breaks(promised | CORRECTED.get(part, {}), now) == []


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
