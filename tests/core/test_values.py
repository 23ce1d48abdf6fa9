import pytest
from pydantic import ValidationError

from wellposed import ErrorType, InputError, Taxonomy
from wellposed.text import diff, language, printable


def test_labels_are_inferred_under_their_first_spelling():
    taxonomy = Taxonomy.from_labels([["Bug", "How-to"], [], ["bug", "none"], "how to; Billing"])
    assert taxonomy.names == ["Bug", "How-to", "Billing"]
    assert taxonomy.normalise("BILLING、bug") == ["Bug", "Billing"]
    with pytest.raises(InputError, match="unknown label 'Spam'"):
        taxonomy.normalise(["Spam"])


@pytest.mark.parametrize("names", [["None"], ["a;b"], ["Bug", "bug"], []])
def test_names_that_could_not_be_told_apart_are_refused(names):
    with pytest.raises(ValidationError):
        Taxonomy(name="bad", types=[ErrorType(name=name) for name in names])


def test_a_diff_keeps_numbers_whole_and_rebuilds_both_texts():
    old, new = "绳子长1.5米，多长？", "绳子长1.75米，多少米？"
    pieces = diff(old, new)
    assert ("added", "1.75") in pieces
    assert "".join(text for change, text in pieces if change != "added") == old
    assert "".join(text for change, text in pieces if change != "removed") == new


def test_a_diff_replaces_a_phrase_whole_and_finds_two_small_edits_in_a_long_text():
    assert diff("Ann has a few pens.", "Ann has exactly twelve pens.") == [
        ("kept", "Ann has "),
        ("removed", "a few"),
        ("added", "exactly twelve"),
        ("kept", " pens."),
    ]
    long = "A box holds 12 pens. " * 1000
    assert [piece for piece in diff(f"Ann: {long}Why?", f"Bo: {long}How?") if piece[0] != "kept"] == [
        ("removed", "Ann"),
        ("added", "Bo"),
        ("removed", "Why"),
        ("added", "How"),
    ]


@pytest.mark.parametrize(
    ("text", "expected"), [("A和B相距12 km", "zh"), ("What does 米 mean here?", "en"), ("1+1", "en")]
)
def test_language(text, expected):
    assert language(text) == expected


def test_control_characters_cannot_drive_a_terminal():
    assert printable("a\x1b[2J\n中") == "a\\x1b[2J\n中"
