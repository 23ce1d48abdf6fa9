"""Results as text for people."""

import pytest
from pages import flagged, made_up, sound

from wellposed.cli.terminal import Terminal
from wellposed.findings import Evidence, Finding

ROWS = [
    ("A?", flagged("Unit", risk=0.25, answer="350/9", key_status="agrees"), "38.89"),
    ("B?", flagged("INTPN", "Unit"), "7"),
    ("C?", sound(), "8"),
    ("D?", sound()),
]


def test_the_summary_counts_unsound_and_style_apart_and_the_unchecked_keys(capsys):
    Terminal().show_summary(made_up(ROWS), [])
    said = capsys.readouterr().err
    assert "1 unsound, 1 for style only" in said and "Answer keys (3): 1 confirmed" in said and "2 unchecked" in said


def test_a_row_shows_its_risk_its_keys_status_and_a_decimal(capsys):
    Terminal().show(made_up(ROWS)[0])
    said = capsys.readouterr().out
    assert "style only · risk 0.25 · key agrees" in said and "350/9 ≈ 38.89" in said


@pytest.mark.parametrize("lead", ["", "The model guessed 3. "])
def test_a_proof_that_is_also_the_reason_is_said_once(capsys, lead):
    proof = Evidence(kind="conflict", summary="`a = 1` and `a = 2` cannot both hold.")
    finding = Finding(error_type="Contradiction", reason=lead + proof.summary, evidence=proof)
    results = made_up([("A?", flagged("Contradiction").model_copy(update={"findings": [finding]}))])
    Terminal().show(results[0])
    said = capsys.readouterr().out
    assert said.count(proof.summary) == 1 and lead in said
