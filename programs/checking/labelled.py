"""The check under a taxonomy of labels: a classifier's opinion, and a model's verdict on each label and each proof."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import dspy

from wellposed.errors import InputError, ReplyError
from wellposed.findings import Evidence, Finding, KeyStatus
from wellposed.lm import Predictor
from wellposed.programs.base import Messages
from wellposed.programs.checking.evidence import ANSWER_KEY, Attempt, Examination, examine, render_attempts
from wellposed.programs.checking.replies import said
from wellposed.programs.checking.request import Request
from wellposed.programs.checking.routes import KeyTest
from wellposed.programs.checking.stages import Decision, Method, Opinion
from wellposed.programs.formalizer import Formalizer
from wellposed.signatures import checking as wording
from wellposed.signatures.checking import Verdict
from wellposed.signatures.classifier import render_guide
from wellposed.taxonomy import ErrorType
from wellposed.text import words

_MOST_OTHER_READINGS = 3
_NO = {"no", "false", "否", "不", "没"}
_MANY_ANSWERS = {"missing_quantity", "several_answers", "readings"}
_NO_ANSWER = {"conflict", "impossible_value"}

_claim_count: ContextVar[int] = ContextVar("claim_count")


class Weigher(Predictor):
    """Refuses a reply that skips a claim, before it is cached: silence on a claim must not clear the problem."""

    def forward(self, **inputs: Any) -> dspy.Prediction:
        _claim_count.set(len(inputs["claims"].splitlines()))
        return super().forward(**inputs)

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        if sorted(verdict.claim for verdict in outputs["verdicts"]) != list(range(1, _claim_count.get() + 1)):
            raise ReplyError("the model did not give one verdict for each claim")
        return outputs


class LabelMethod(Method):
    """The classifier labels the problem, the model formalizes it, and a third call weighs what stands against it."""

    def __init__(self) -> None:
        super().__init__()
        self.examine = Formalizer(wording.Examine, wording.EXAMINE_RULES)
        self.reexamine = Formalizer(wording.Reexamine, wording.EXAMINE_RULES)
        self.weigh = Weigher(wording.Weigh)

    def opening_prompts(self, request: Request) -> list[Messages]:
        prompts = request.classifier.opening_prompts(request.question)
        return [*prompts, self.examine.messages(question=request.question)] if request.evidence else prompts

    def further_prompts(self, request: Request) -> list[Messages]:
        inputs = self._weigh_inputs(request, work=request.question, claims=request.question)
        return [self.weigh.messages(**inputs)] if request.evidence else []

    def opinion(self, request: Request) -> Opinion:
        return Opinion(labels=request.classifier(question=request.question).error_types)

    def formalize(self, request: Request, opinion: Opinion) -> list[Examination]:
        return examine(partial(self._examine, request))

    def _examine(self, request: Request, rejected: str) -> Examination:
        question = request.question
        reply = self.reexamine(question=question, rejected=rejected) if rejected else self.examine(question=question)
        others = [other for other in reply.other_readings if said(other.reading) or said(other.formalization)]
        readings = [reply, *others[:_MOST_OTHER_READINGS]]
        return Examination(
            request,
            tuple(Attempt.of(each.formalization, question, said(each.reading)) for each in readings),
            asks=bool(said(reply.asked)),
            unclear=said(reply.unclear),
            unit=said(reply.unit),
            unit_named=_NO.isdisjoint(words(reply.unit_named)[:1]),
        )

    def decide(self, request: Request, opinion: Opinion, examinations: Sequence[Examination]) -> Decision:
        if not examinations:
            findings = [request.finding(label) for label in opinion.labels]
            return Decision(findings, KeyTest("unchecked" if request.key else "absent"))
        (examination,) = examinations
        claims, work = Claims(opinion.labels, examination), render_attempts(examination.attempts)
        rendered = claims.render()
        verdicts = self.weigh(**self._weigh_inputs(request, work=work, claims=rendered)).verdicts if rendered else []
        return claims.decide(verdicts)

    def _weigh_inputs(self, request: Request, **inputs: str) -> dict[str, Any]:
        guide = render_guide(request.taxonomy, request.classifier.definitions)
        return {"signature": wording.with_guide(self.weigh.signature, guide), "question": request.question, **inputs}


class Claims:
    """What stands against one problem: the labels, then the evidence that some type of the taxonomy can rest on."""

    def __init__(self, labels: Sequence[str], examination: Examination) -> None:
        self.labels, self.examination = labels, examination
        self.request, self.taxonomy = examination.request, examination.request.taxonomy
        # An answer in two units shows what a label means, but is no second claim.
        units, found = examination.evidence.get("units"), examination.evidence.values()
        self.shown = {label: units for label in labels if units and label in self._types(units)}
        self.evidence = [each for each in found if self._types(each) and each not in self.shown.values()]

    def render(self) -> str:
        labels = {name: not _denies_one_answer(self.taxonomy[name]) for name in self.labels}
        return wording.render_claims(labels, [(piece, self._types(piece)) for piece in self.evidence])

    def decide(self, verdicts: Iterable[Verdict]) -> Decision:
        """A claim that its verdict upholds is a finding. Any other is worth a look."""
        request, examination = self.request, self.examination
        verdicts = sorted(verdicts, key=lambda verdict: verdict.claim)
        findings: list[Finding] = []
        looks: list[Finding] = []
        two_readings = "readings" in examination.evidence
        for piece, verdict in zip(self.evidence, verdicts[len(self.labels) :], strict=True):
            finding = self._finding(self._choose_type(piece, verdict), verdict, piece)
            (findings if verdict.holds and self._can_establish(piece, finding.error_type) else looks).append(finding)
            two_readings &= verdict.holds or piece.kind != "readings"
        for label, verdict in zip(self.labels, verdicts, strict=False):
            if all(finding.error_type != label for finding in findings):
                (findings if verdict.holds else looks).append(self._finding(label, verdict, self.shown.get(label)))
        untyped = (piece for kind, piece in examination.evidence.items() if not self._types(piece) and kind != "units")
        looks += [request.finding(piece.kind, examination.unclear, evidence=piece) for piece in untyped]

        if two_readings and examination.some_reading_fits:  # a key that a fair reading gives is not wrong
            findings, looks = ([each for each in part if each.error_type != ANSWER_KEY] for part in (findings, looks))
        order = [*self.taxonomy.names, ANSWER_KEY]
        findings.sort(key=lambda finding: order.index(finding.error_type))
        found = {finding.error_type for finding in findings}
        # A key that differs, and was not found wrong, speaks against the formalization.
        unsure = two_readings or any(each.error_type == ANSWER_KEY for each in looks)
        unsure |= any(_denies_one_answer(kind) for kind in self.taxonomy.types if kind.name in found)
        status: KeyStatus = "agrees" if examination.some_reading_fits else "unchecked"
        key = KeyTest("disagrees" if ANSWER_KEY in found else status, examination.routes)
        answer = None if unsure else examination.main.solution.answer
        return Decision(findings, key if request.key else KeyTest("absent"), looks, answer=answer)

    def _types(self, evidence: Evidence) -> list[str]:
        return [ANSWER_KEY] if evidence.kind == "answer_key" else self.taxonomy.supported_by(evidence.kind)

    def _can_establish(self, evidence: Evidence, name: str) -> bool:
        """A model that is asked for other readings finds some. Alone they show many answers, never poor wording."""
        return evidence.kind != "readings" or name in self.labels or _denies_one_answer(self.taxonomy[name])

    def _choose_type(self, evidence: Evidence, verdict: Verdict) -> str:
        """The model's choice if the taxonomy allows it, or else a label that it allows, or else its first type."""
        supported, chosen = self._types(evidence), []
        allowed = [name for name in supported if self._can_establish(evidence, name)] or supported
        with suppress(InputError):
            chosen = self.taxonomy.normalise(verdict.error_type)
        return next(name for name in [*chosen, *self.labels, *allowed] if name in allowed)

    def _finding(self, name: str, verdict: Verdict, evidence: Evidence | None) -> Finding:
        finding = self.request.finding(name, verdict.quote, verdict.reason, evidence)
        if evidence and evidence.kind == "readings" and not finding.quote:
            return self.request.finding(name, self.examination.unclear, verdict.reason, evidence)
        return finding


def _denies_one_answer(kind: ErrorType) -> bool:
    """Whether a type claims just that a problem has many answers, or just that it has none.

    Any other is a matter of wording or house style, which no solver sees.
    """
    kinds = set(kind.evidence)
    return bool(kinds - {"readings"}) and (kinds <= _MANY_ANSWERS or kinds <= _NO_ANSWER)
