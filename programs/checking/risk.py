"""How a model's doubts and the solver's evidence join into one risk. No model is asked here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from wellposed.findings import Evidence, Finding
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.taxonomy import Taxonomy

WORTH_A_LOOK = 0.1
"""A doubt below this is a quibble: it counts in the risk, but is neither shown nor put to the solver."""

_LABELLED = 0.9  # the chance that a label of the user's own classifier stands for
_KEY_STILL_WRONG = 0.25


@dataclass(frozen=True)
class Doubt:
    """One objection, with the chance that a careful reviewer rejects the problem for it."""

    chance: float
    error_type: str
    quote: str = ""
    reason: str = ""
    evidence: Evidence | None = None

    def finding(self, taxonomy: Taxonomy) -> Finding:
        kind = taxonomy[self.error_type]
        return Finding(
            error_type=kind.name,
            quote=self.quote,
            reason=self.reason or (self.evidence.summary if self.evidence else kind.definition),
            evidence=self.evidence,
            severity="unsound" if self.evidence else kind.severity,
        )


def strongest(doubts: Iterable[Doubt]) -> float:
    return max((doubt.chance for doubt in doubts), default=0.0)


def either(first: float, second: float) -> float:
    return 1 - (1 - first) * (1 - second)


def with_labels(doubts: Sequence[Doubt], labels: Sequence[str]) -> list[Doubt]:
    """Give a classifier that has learnt the user's labels half the say, on all but the key, which it never sees."""
    unnamed = [Doubt(0, label) for label in labels if all(doubt.error_type != label for doubt in doubts)]
    return [
        doubt
        if doubt.error_type == ANSWER_KEY
        else replace(doubt, chance=fmean([doubt.chance, _LABELLED * (doubt.error_type in labels)]))
        for doubt in [*doubts, *unnamed]
    ]


def with_right_key(doubts: Sequence[Doubt]) -> list[Doubt]:
    """The solver reached the key without seeing it, so a doubt about the key is most likely a slip in arithmetic."""
    return [
        replace(doubt, chance=doubt.chance * _KEY_STILL_WRONG) if doubt.error_type == ANSWER_KEY else doubt
        for doubt in doubts
    ]


def risk_of(votes: Sequence[Sequence[Doubt]], proofs: Sequence[Doubt] = ()) -> float:
    """Evidence only adds to the model's opinion: a clean solution does not clear a doubt about the text."""
    return round(either(fmean(map(strongest, votes)), strongest(proofs)), 3)


def merge(votes: Sequence[Sequence[Doubt]], proofs: Sequence[Doubt] = ()) -> list[Doubt]:
    """One doubt of each type, the strongest first, in the model's words and with the solver's proof."""
    merged: dict[str, Doubt] = {}
    for doubt in sorted((doubt for vote in votes for doubt in vote), key=lambda doubt: doubt.chance):
        merged[doubt.error_type] = doubt
    for name, doubt in merged.items():
        chance = fmean(strongest(each for each in vote if each.error_type == name) for vote in votes)
        merged[name] = replace(doubt, chance=chance)
    for proof in sorted(proofs, key=lambda proof: -proof.chance):
        known = merged.get(proof.error_type)
        if known is None or (known.evidence is None and known.chance < WORTH_A_LOOK):
            merged[proof.error_type] = proof
        elif known.evidence is None and proof.chance >= WORTH_A_LOOK:
            merged[proof.error_type] = replace(
                known, chance=either(known.chance, proof.chance), evidence=proof.evidence
            )
    return sorted(merged.values(), key=lambda doubt: -doubt.chance)


def divide(doubts: Sequence[Doubt], risk: float, max_risk: float) -> tuple[list[Doubt], list[Doubt]]:
    """The findings, and what is only worth a look. A risk above the cut always has its strongest doubt to show."""
    count = max(1, sum(doubt.chance > max_risk for doubt in doubts)) if risk > max_risk else 0
    return list(doubts[:count]), [doubt for doubt in doubts[count:] if doubt.evidence or doubt.chance >= WORTH_A_LOOK]
