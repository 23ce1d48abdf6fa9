"""Fixing a problem: the smallest rewrite, which counts as verified only after it is checked again."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from typing import Any

import dspy

from wellposed.errors import InputError, ReplyError
from wellposed.findings import Finding, Fix
from wellposed.lm import Predictor, is_smoke_test
from wellposed.programs.base import Messages, Program, require_text
from wellposed.programs.checking.checker import Checker, key_text
from wellposed.programs.checking.claims import evidence_of
from wellposed.programs.checking.evidence import ANSWER_KEY, SOLVER_KINDS, Answer, Attempt
from wellposed.programs.checking.result import CheckResult
from wellposed.signatures.checking import with_guide
from wellposed.signatures.correcting import (
    KEEP_MEANING,
    Rewrite,
    aim_at_answer,
    aim_at_key,
    aim_at_reading,
    aim_at_unit,
    render_faults,
)
from wellposed.solver import format_value, numbers_in, numerals_in
from wellposed.text import diff, language

_MOST_CHOICES = 3
_LEAST_KEPT = 1 / 3  # of the original's characters; with less, the rewrite is another problem


@dataclass(frozen=True)
class _Aim:
    """What one rewrite is to mean and, where that is known, the answer that it must then have."""

    instruction: str = KEEP_MEANING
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
        self.rewrite = Predictor(Rewrite)

    def options(self) -> dict[str, Any]:
        return {"checker": self.checker}

    def opening_prompts(self, question: str, answer: object = None) -> list[Messages]:
        return self.checker.opening_prompts(question, answer)

    def forward(self, question: str, answer: object = None, *, check: dspy.Prediction | None = None) -> CheckResult:
        return self._correct(question, answer, check)

    async def aforward(
        self, question: str, answer: object = None, *, check: dspy.Prediction | None = None
    ) -> CheckResult:
        return await asyncio.to_thread(self._correct, question, answer, check)

    def _correct(self, question: str, answer: object, check: dspy.Prediction | None) -> CheckResult:
        require_text(question)
        if check is None:
            check = self.checker(question=question, answer=answer)
        key = key_text(answer)
        faults = [finding for finding in check.findings if finding.error_type != ANSWER_KEY]
        fixes = [self._fix(question, faults, aim, key) for aim in _aims(check, key)] if faults else []
        return CheckResult(**dict(check.items()) | {"fixes": fixes})

    def _fix(self, question: str, faults: list[Finding], aim: _Aim, key: str | None) -> Fix:
        signature = with_guide(self.rewrite.signature, self.checker.guide_for(question))
        reply = self.rewrite(signature=signature, faults=render_faults(faults), aim=aim.instruction, question=question)
        rewrite, answer = reply.rewrite.strip(), None
        objection = _objection_to_text(question, rewrite)
        if not objection and is_smoke_test(self.rewrite.lm):
            objection = "The smoke-test model cannot verify a rewrite."
        if not objection:
            try:
                solve = {"solve": True} if self.checker.soundness else {}
                recheck = self.checker(question=rewrite, **solve)  # without the key, which must not sway it
                objection, answer = (
                    _objection_to_check(rewrite, recheck, aim, key, self.checker.strict_keys),
                    recheck.answer,
                )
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
    return evidence_of(findings, *SOLVER_KINDS) is not None


def _one_answer(check: dspy.Prediction) -> Answer | None:
    return None if check.answer is None else Answer.of(check.solution, check.unit)


def _aims(check: dspy.Prediction, key: str | None) -> list[_Aim]:
    """The model sees the key only when the problem has no answer of its own, so it cannot bend one to a wrong key."""
    if readings := evidence_of(check.findings, "readings"):
        aims = [
            _Aim(
                aim_at_reading(witness.label),
                witness.label,
                Answer.of(Attempt.of(witness.formalization).solution, check.unit),
            )
            for witness in readings.witnesses
        ]
        return _picked(aims, key) or aims
    if key and numbers_in(key) and _needs_new_facts(check.findings):
        return [_Aim(aim_at_key(key))]
    if evidence_of(check.findings, "several_answers") and not check.solution.parts:
        choices = [Answer((value,), check.unit) for value in check.solution.values]
        if 0 < len(choices) <= _MOST_CHOICES:
            return [_Aim(aim_at_answer(str(choice)), answer=choice) for choice in choices]
    answer = _one_answer(check)
    if answer and evidence_of(check.findings, "units"):
        aims = [_Aim(aim_at_unit(form.unit), answer=form) for form in answer.in_two_units()]
        return (_picked(aims, key) or aims)[:1]
    return [_Aim(answer=answer)]


def _picked(aims: list[_Aim], key: str | None) -> list[_Aim]:
    """The aims that give the key exactly or, failing that, after rounding."""
    for strict in (True, False):
        if found := [aim for aim in aims if key and aim.answer and aim.answer.fits(key, strict=strict)]:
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


def _objection_to_check(rewrite: str, recheck: dspy.Prediction, aim: _Aim, key: str | None, strict: bool) -> str:
    if recheck.findings:
        return f"The rewrite is flagged too ({recheck.findings[0].error_type}): {recheck.findings[0].reason}"
    answer = _one_answer(recheck)
    if answer is None:
        doubts = [*(doubt.evidence.summary for doubt in recheck.worth_a_look if doubt.evidence), *recheck.notes]
        return " ".join(["The rewrite was not shown to have exactly one answer.", *doubts[:1]])
    if aim.answer and not answer.equals(aim.answer):
        return f"The rewrite's answer is {answer}, but it was meant to be {aim.answer}."
    if key and not (fits := answer.fits(key, strict=strict, question=rewrite)):
        return (
            f"The rewrite's answer, {answer}, {'cannot be compared with' if fits is None else 'is not'} the key, {key}."
        )
    return ""


def _invented_numbers(question: str, rewrite: str, *, new_facts: bool) -> tuple[str, ...]:
    """A rewording may repeat one of the problem's numbers, or say "each one". A new fact that does has invented it."""
    old = Counter(numbers_in(question))
    if new_facts:
        return tuple(map(format_value, Counter(numbers_in(rewrite)) - old))
    new = (value for text, value, _ in numerals_in(rewrite) if value != 1 or "1" in text)
    return tuple(format_value(value) for value in dict.fromkeys(new) if value not in old)
