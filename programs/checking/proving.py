"""The soundness check's evidence: a model restates the problem for the solver, which proves what it can."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dspy

from wellposed.errors import ReplyError
from wellposed.findings import Evidence
from wellposed.lm import Predictor
from wellposed.programs.checking.evidence import Attempt, Examination, differing_readings, gather_evidence
from wellposed.programs.checking.replies import read_chance, said
from wellposed.programs.checking.risk import Doubt
from wellposed.programs.formalizer import Formalizer
from wellposed.signatures.checking import NO_GOAL, render_work
from wellposed.signatures.soundness import Confirm, Restate, angle, with_inputs
from wellposed.taxonomy import Taxonomy

AMBIGUOUS = "Ambiguous"

_FORESEEN = 0.3  # a doubt this strong and a proof of the same kind were reached apart, and need no third opinion
_PROVEN = 0.8
_KEY_TAKES_RIVAL = 0.7  # the key's author read the problem one way, and a solver who had no key read it another
_SOLVERS_DIFFER = 0.4


@dataclass(frozen=True)
class Restatement:
    """One formalizing call. `share` is the part of able solvers who, it says, would take the other reading."""

    examination: Examination
    share: float = 0.0


class Confirmer(Predictor):
    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        if read_chance(outputs["chance"]) is None:
            raise ReplyError("the model did not say how likely the fault is")
        return outputs


class Prover(dspy.Module):
    """Restating never sees the key or the doubts, so that it cannot write toward them."""

    def __init__(self) -> None:
        super().__init__()
        self.restate = Formalizer(Restate)
        self.confirm = Confirmer(Confirm)

    def inputs(self, question: str, vote: int, **extra: str) -> dict[str, Any]:
        extra = angle(vote) | extra
        return {"signature": with_inputs(self.restate.signature, *extra), "question": question, **extra}

    def restatement(self, question: str, vote: int, *, asks: bool, strict: bool, retry: bool) -> Restatement | None:
        """None if the notation cannot express the problem. With `retry`, what cannot be read is sent back once."""

        def ask(**extra: str) -> Restatement | None:
            reply = self.restate(**self.inputs(question, vote, **extra))
            if not said(reply.formalization):
                return None
            attempts = [Attempt.of(reply.formalization, question, said(reply.reading))]
            if said(reply.rival_form):
                attempts.append(Attempt.of(reply.rival_form, question, said(reply.rival)))
            examination = Examination(
                tuple(attempts), asks=asks, unit=said(reply.unit), strict=strict, question=question
            )
            return Restatement(examination, read_chance(reply.share) or 0.0)

        first = ask()
        if not (retry and first and (main := first.examination.main) in first.examination.unreadable):
            return first
        fault = main.solution.explanation if main.solution.has_goal else NO_GOAL
        return ask(rejected=render_work(main.formalization, [fault])) or first

    def proofs(
        self, question: str, key: str | None, restated: Sequence[Restatement], doubts: list[Doubt], taxonomy: Taxonomy
    ) -> list[Doubt]:
        """What the solver found, each kind once, weakened by the share of restatements that did not show it."""
        by_kind: dict[str, list[tuple[Evidence, Restatement]]] = {}
        for each in restated:
            for evidence in _evidence(each.examination, key):
                by_kind.setdefault(evidence.kind, []).append((evidence, each))
        proofs = []
        for shown in by_kind.values():
            proof = self._weigh(question, key, *shown[0], doubts, taxonomy)
            proofs.append(replace(proof, chance=proof.chance * len(shown) / len(restated)))
        if split := _disagreement([each.examination for each in restated]):
            proofs.append(Doubt(_SOLVERS_DIFFER, AMBIGUOUS, evidence=split))
        return proofs

    def _weigh(
        self,
        question: str,
        key: str | None,
        evidence: Evidence,
        source: Restatement,
        doubts: list[Doubt],
        taxonomy: Taxonomy,
    ) -> Doubt:
        """The solver judges a formalization. Before that alone accuses a problem, the model checks it."""
        examination = source.examination
        if evidence.kind == "readings":
            rival_keyed = key and examination.some_reading_fits(key) and not examination.main_fits(key)
            return Doubt(_KEY_TAKES_RIVAL if rival_keyed else source.share, AMBIGUOUS, evidence=evidence)
        types = taxonomy.supported_by(evidence.kind)
        foreseen = [doubt.error_type for doubt in doubts if doubt.error_type in types and doubt.chance >= _FORESEEN]
        if foreseen:
            return Doubt(_PROVEN, foreseen[0], evidence=evidence)
        name = min(types, key=lambda name: taxonomy[name].evidence.index(evidence.kind))
        if evidence.kind == "answer_key" and key and examination.only_rounds_to(key):
            return Doubt(1.0, name, evidence=evidence)
        reply = self.confirm(question=question, work=evidence.formalization, fault=evidence.summary)
        return Doubt(read_chance(reply.chance) or 0.0, name, reason=said(reply.reason), evidence=evidence)


def _evidence(examination: Examination, key: str | None) -> list[Evidence]:
    """A key that fits another fair reading is not wrong: it shows that the readings are real."""
    found = gather_evidence(examination, key)
    excused = key and examination.some_reading_fits(key)
    return [evidence for evidence in found if not (excused and evidence.kind == "answer_key")]


def _disagreement(examinations: list[Examination]) -> Evidence | None:
    """Votes that each took what they thought the natural reading, and reached different answers."""
    alike = [each for each in examinations if each.unit == examinations[0].unit]
    attempts = tuple(
        replace(each.main, reading=each.main.reading or f"formalization {number}")
        for number, each in enumerate(alike, 1)
    )
    return differing_readings(Examination(attempts)) if attempts else None
