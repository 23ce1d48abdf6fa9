"""Fixing a problem: the smallest rewrite, which counts as verified only after it is checked again."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import dspy

from wellposed.errors import InputError, ReplyError
from wellposed.findings import Finding, Fix
from wellposed.lm import Predictor
from wellposed.programs.base import Messages, Program
from wellposed.programs.checking.checker import Checker
from wellposed.programs.checking.evidence import ANSWER_KEY, Answer, Attempt
from wellposed.programs.checking.request import Request
from wellposed.programs.checking.result import CheckResult
from wellposed.signatures import correcting as wording
from wellposed.signatures.checking import with_guide
from wellposed.solver import format_value, numbers_in, numerals_in
from wellposed.text import diff, language

_MOST_CHOICES = 3
_HAS_AN_ANSWER = {"readings", "units", "answer_key"}  # the kinds of evidence that come with a solved formalization
_LEAST_KEPT = 1 / 3  # of the original's characters; with less, the rewrite is another problem


@dataclass(frozen=True)
class _Aim:
    """What one rewrite is to mean and, where that is known, the answer that it must then have."""

    instruction: str = wording.KEEP_MEANING
    reading: str = ""
    answer: Answer | None = None


class Corrector(Program):
    """Check a problem, then mend it: `corrector(question=..., answer=None)` has a check's fields, and `fixes`.

    A sound problem gets no fix, and neither does one whose only fault is its key. An ambiguous problem gets one fix
    for each reading, unless the key picks one. Pass an earlier result of the checker as `check` to save its calls.

    Args:
        checker: Finds the faults, and checks each rewrite.
    """

    def __init__(self, checker: Checker | None = None) -> None:
        super().__init__()
        if checker is not None and not (isinstance(checker, Checker) and checker.evidence):
            raise InputError("a Corrector needs a Checker that gathers evidence, or no fix could be verified")
        self.checker = Checker() if checker is None else checker
        self.rewrite = Predictor(wording.Rewrite)

    def options(self) -> dict[str, Any]:
        return {"checker": self.checker}

    def guides(self) -> dict[dspy.Predict, str]:
        return {self.rewrite: self.checker.guide_for("?")}

    def opening_prompts(self, question: str, answer: object = None, responses: Iterable[str] = ()) -> list[Messages]:
        return self.checker.opening_prompts(question, answer, responses)

    def further_prompts(self, question: str, answer: object = None, responses: Iterable[str] = ()) -> list[Messages]:
        """What a doubted problem adds: the rest of its check, one rewrite, and the check of that."""
        if not (opening := self.checker.opening_prompts(question, answer, responses)):
            return []
        check = self.checker.further_prompts(question, answer, responses)
        rewrite = self.rewrite.messages(**self._inputs(question, faults=question, aim=wording.KEEP_MEANING))
        return [*check, rewrite, *opening, *check]

    def forward(
        self,
        question: str,
        answer: object = None,
        responses: Iterable[str] = (),
        *,
        check: dspy.Prediction | None = None,
    ) -> CheckResult:
        request = self.checker.request(question, answer)
        if check is None:
            check = self.checker(question=question, answer=answer, responses=responses)
        faults = [finding for finding in check.findings if finding.error_type != ANSWER_KEY]
        fixes = [self._fix(request, faults, aim) for aim in _aims(check, request)] if faults else []
        return CheckResult(**dict(check.items()) | {"fixes": fixes})

    def _inputs(self, question: str, **inputs: str) -> dict[str, Any]:
        signature = with_guide(self.rewrite.signature, self.checker.guide_for(question))
        return {"signature": signature, "question": question, **inputs}

    def _fix(self, request: Request, faults: list[Finding], aim: _Aim) -> Fix:
        question = request.question
        reply = self.rewrite(**self._inputs(question, faults=wording.render_faults(faults), aim=aim.instruction))
        rewrite, answer = reply.rewrite.strip(), None
        if not (objection := _objection_to_text(question, rewrite)):
            try:
                recheck = self.checker(question=rewrite, solve=True)  # without the key, which must not sway it
                objection = _objection_to_check(replace(request, question=rewrite), recheck, aim)
                answer = recheck.answer
            except ReplyError as error:  # an outage passes, so that a resumed run asks again
                objection = f"The rewrite could not be checked: {error}"
        return Fix(
            question=rewrite or question,
            verified=not objection,
            answer=answer,
            reading=aim.reading,
            invented_numbers=_invented_numbers(question, rewrite, new_facts=_needs_new_facts(faults)),
            reason=objection,
        )


def _needs_new_facts(findings: list[Finding]) -> bool:
    return any(finding.evidence and finding.evidence.kind not in _HAS_AN_ANSWER for finding in findings)


def _one_answer(check: dspy.Prediction) -> Answer | None:
    return None if check.answer is None or check.solution is None else Answer.of(check.solution, check.unit)


def _aims(check: dspy.Prediction, request: Request) -> list[_Aim]:
    """The model sees the key only when the problem has no answer of its own, so it cannot bend one to a wrong key."""
    shown = {finding.evidence.kind: finding.evidence for finding in reversed(check.findings) if finding.evidence}
    if readings := shown.get("readings"):
        aims = []
        for witness in readings.witnesses:
            answer = Answer.of(Attempt.of(witness.formalization).solution, check.unit)
            aims.append(_Aim(wording.AIM_AT_READING.format(witness.label), witness.label, answer))
        return _picked(aims, request) or aims
    if request.key and numbers_in(request.key) and _needs_new_facts(check.findings):
        return [_Aim(wording.AIM_AT_KEY.format(request.key))]
    if "several_answers" in shown and not check.solution.parts:
        choices = [Answer((value,), check.unit) for value in check.solution.values]
        if 0 < len(choices) <= _MOST_CHOICES:
            return [_Aim(wording.AIM_AT_ANSWER.format(choice), answer=choice) for choice in choices]
    answer = _one_answer(check)
    if answer and "units" in shown:
        aims = [_Aim(wording.AIM_AT_UNIT.format(form.unit), answer=form) for form in answer.in_two_units()]
        return (_picked(aims, request) or aims)[:1]
    return [_Aim(answer=answer)]


def _picked(aims: list[_Aim], request: Request) -> list[_Aim]:
    """The aims that give the key exactly or, failing that, after rounding."""
    for strict in (True, False):
        rule = replace(request, strict_keys=strict, rounded_keys=not strict)
        if found := [aim for aim in aims if aim.answer and aim.answer.fits(rule)]:
            return found
    return []


def _objection_to_text(question: str, rewrite: str) -> str:
    if rewrite.split() in ([], question.split()):
        return "The model changed nothing."
    if language(rewrite) != language(question):
        return "The rewrite is in another language."
    if sum(len(piece) for change, piece in diff(question, rewrite) if change == "kept") < _LEAST_KEPT * len(question):
        return "The rewrite replaces most of the problem."
    return ""


def _objection_to_check(rewrite: Request, recheck: dspy.Prediction, aim: _Aim) -> str:
    if recheck.findings:
        return f"The rewrite is flagged too ({recheck.findings[0].error_type}): {recheck.findings[0].reason}"
    answer = _one_answer(recheck)
    if answer is None:
        reasons = [*(doubt.evidence.summary for doubt in recheck.worth_a_look if doubt.evidence), *recheck.notes]
        return " ".join(["The rewrite was not shown to have exactly one answer.", *reasons[:1]])
    if aim.answer and not answer.equals(aim.answer):
        return f"The rewrite's answer is {answer}, but it was meant to be {aim.answer}."
    if rewrite.key and not (fits := answer.fits(rewrite)):
        relation = "cannot be compared with" if fits is None else "is not"
        return f"The rewrite's answer, {answer}, {relation} the key, {rewrite.key}."
    return ""


def _invented_numbers(question: str, rewrite: str, *, new_facts: bool) -> tuple[str, ...]:
    """A rewording may repeat one of the problem's numbers, or say "each one". A new fact that does has invented it."""
    old = Counter(numbers_in(question))
    if new_facts:
        return tuple(map(format_value, Counter(numbers_in(rewrite)) - old))
    new = (value for text, value, _ in numerals_in(rewrite) if value != 1 or "1" in text)
    return tuple(format_value(value) for value in dict.fromkeys(new) if value not in old)
