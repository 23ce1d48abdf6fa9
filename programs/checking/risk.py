"""How a model's doubts and the solver's evidence join into one risk. No model is asked here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from wellposed.findings import Evidence, Finding

MAX_RISK = 0.25
"""The default cut: a problem is flagged when its risk is above it."""

WORTH_A_LOOK = 0.1
"""A doubt below this is a quibble: it counts in the risk, but is neither shown nor put to the solver."""

AMBIGUOUS = "Ambiguous"

_LABELLED = 0.9  # the chance that a label of the user's own classifier stands for


@dataclass(frozen=True)
class Doubt:
    """One objection, with the chance that a careful reviewer rejects the problem for it."""

    chance: float
    error_type: str
    quote: str = ""
    reason: str = ""
    evidence: Evidence | None = None


def strongest(doubts: Iterable[Doubt]) -> float:
    return max((doubt.chance for doubt in doubts), default=0.0)


def either(first: float, second: float) -> float:
    return 1 - (1 - first) * (1 - second)


def with_labels(doubts: Sequence[Doubt], labels: Sequence[str]) -> list[Doubt]:
    """Give a classifier that has learnt the user's labels half the say."""
    unnamed = [Doubt(0, label) for label in labels if all(doubt.error_type != label for doubt in doubts)]
    return [
        replace(doubt, chance=fmean([doubt.chance, _LABELLED * (doubt.error_type in labels)]))
        for doubt in [*doubts, *unnamed]
    ]


def merge(votes: Sequence[Sequence[Doubt]], proofs: Sequence[Doubt] = ()) -> list[Doubt]:
    """One doubt of each type, the strongest first, in the model's words and with the solver's proof."""
    weakest_first = sorted((doubt for vote in votes for doubt in vote), key=lambda doubt: doubt.chance)
    merged = {doubt.error_type: doubt for doubt in weakest_first}
    for name, doubt in merged.items():
        chance = fmean(strongest(each for each in vote if each.error_type == name) for vote in votes)
        merged[name] = replace(doubt, chance=chance)
    for proof in sorted(proofs, key=lambda proof: -proof.chance):
        known = merged.get(proof.error_type)
        if known is None or (known.evidence is None and known.chance < WORTH_A_LOOK):
            merged[proof.error_type] = proof
        elif known.evidence is None and proof.chance >= WORTH_A_LOOK:
            chance = either(known.chance, proof.chance)
            merged[proof.error_type] = replace(known, chance=chance, evidence=proof.evidence)
    return sorted(merged.values(), key=lambda doubt: -doubt.chance)


def divide(doubts: Sequence[Finding], risk: float, max_risk: float) -> tuple[list[Finding], list[Finding]]:
    """Cut the doubts, which come strongest first, into the findings and what is only worth a look.

    This is all of a check that depends on the cut, so a stored result can be divided again at another.
    """
    if risk <= max_risk:
        return [], list(doubts)
    count = max(1, sum((doubt.chance or 0) > max_risk for doubt in doubts))
    faint = Finding(error_type=AMBIGUOUS, reason="The risk is above the cut, though no fault stands out.", chance=risk)
    return list(doubts[:count]) or [faint], list(doubts[count:])
