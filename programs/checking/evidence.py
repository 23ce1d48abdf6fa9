"""What the solver, the units library and the answer key show about a formalization. No model is asked here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import sympy

from wellposed.errors import ModelError
from wellposed.findings import Evidence, EvidenceKind, Finding, KeyStatus, Witness
from wellposed.solver import Solution, Status, format_value, matches_key, solve
from wellposed.solver.keys.units import conversion_factor, in_two_units

ANSWER_KEY = "AnswerKey"
"""The type of a key that disagrees with the solved value, under every taxonomy."""

_MOST_WITNESSES = 8
_FAULTS: dict[Status, EvidenceKind] = {
    Status.UNDERDETERMINED: "missing_quantity",
    Status.INCONSISTENT: "conflict",
    Status.IMPLAUSIBLE: "impossible_value",
    Status.MULTIPLE: "several_answers",
}
SOLVER_KINDS: frozenset[EvidenceKind] = frozenset([*_FAULTS.values(), "no_question"])
"""The kinds of evidence that say a formalization has no single answer."""


@dataclass(frozen=True)
class Answer:
    """An exact answer, with one value for each thing that is asked."""

    values: tuple[sympy.Expr, ...]
    unit: str = ""

    @classmethod
    def of(cls, solution: Solution, unit: str = "") -> "Answer | None":
        if solution.status is not Status.SOLVED:
            return None
        return cls(tuple(part.values[0] for part in solution.parts or [solution]), unit)

    def __str__(self) -> str:
        return f"{', '.join(map(format_value, self.values))} {self.unit}".strip()

    def equals(self, other: "Answer") -> bool:
        factor = sympy.Rational(conversion_factor(self.unit, other.unit) or 1)
        gaps = [sympy.cancel(mine * factor - theirs) for mine, theirs in zip(self.values, other.values, strict=False)]
        # `evalf` settles radicals that `cancel` leaves apart, and unlike `simplify` it always ends soon.
        same = all(gap == 0 or (not gap.is_Rational and gap.evalf(40, chop=True) == 0) for gap in gaps)
        return same and len(self.values) == len(other.values)

    def fits(self, key: str, *, strict: bool = False, question: str = "") -> bool | None:
        value = self.values[0] if len(self.values) == 1 else self.values
        return matches_key(value, key, unit=self.unit, strict=strict, question=question)

    def in_two_units(self) -> list["Answer"]:
        """The same answer in two natural units, or nothing."""
        measures = in_two_units(self.values[0], self.unit)
        return [Answer((value,), unit) for value, unit in measures] if measures and len(self.values) == 1 else []


@dataclass(frozen=True)
class Attempt:
    """One reading of a problem, its formalization, and what the solver made of that."""

    reading: str
    formalization: str
    solution: Solution

    @classmethod
    def of(cls, formalization: str, question: str | None = None, reading: str = "") -> "Attempt":
        """Solve a formalization. A solver that was cut short fails the row, which is then tried again."""
        solution = solve(formalization, question=question)
        if solution.interrupted:
            raise ModelError(f"the solver was interrupted: {solution.explanation}")
        return cls(reading, formalization, solution)


@dataclass(frozen=True)
class Examination:
    """A problem as one model call restated it. The most natural reading is the first of `attempts`."""

    attempts: tuple[Attempt, ...]
    asks: bool = True
    unclear: str = ""
    unit: str = ""
    unit_named: bool = True
    reliable: bool = True
    retried: bool = False
    strict: bool = False
    question: str = ""

    def after_retry(self) -> "Examination":
        return replace(self, retried=True)

    @property
    def main(self) -> Attempt:
        return self.attempts[0]

    @property
    def answer(self) -> Answer | None:
        return Answer.of(self.main.solution, self.unit)

    @property
    def answers(self) -> list[tuple[Attempt, Answer]]:
        """The readings that solve, without those that repeat an earlier one's answer."""
        distinct: list[tuple[Attempt, Answer]] = []
        for attempt in self.attempts:
            answer = Answer.of(attempt.solution, self.unit)
            if answer and not any(answer.equals(earlier) for _, earlier in distinct):
                distinct.append((attempt, answer))
        return distinct

    @property
    def unreadable(self) -> list[Attempt]:
        """The attempts that the solver could not read. Having no goal is right when nothing is asked."""
        invalid = [attempt for attempt in self.attempts if attempt.solution.status is Status.INVALID]
        return [attempt for attempt in invalid if self.asks or attempt.solution.has_goal]

    @property
    def unsolved(self) -> list[Attempt]:
        """The attempts that the solver could not read, or could not decide."""
        limited = [
            each for each in self.attempts if each.solution.status is Status.LIMIT and not each.solution.completions
        ]
        return [attempt for attempt in self.attempts if attempt in limited or attempt in self.unreadable]

    def fits(self, answer: Answer, key: str) -> bool | None:
        """Where the question names no unit, a bare key may be in either natural one."""
        forms = [answer] if self.unit_named else [answer, *answer.in_two_units()]
        verdicts = [form.fits(key, strict=self.strict, question=self.question) for form in forms]
        return any(verdicts) or verdicts[0]

    def lists_every_root(self, key: str) -> bool:
        """A key such as "2 or 3" shows that the problem asks for all of its answers."""
        solution = self.main.solution
        several = solution.status is Status.MULTIPLE and len(solution.values) > 1 and not solution.parts
        return several and bool(self.fits(Answer(solution.values, self.unit), key))

    def main_fits(self, key: str) -> bool:
        return bool(self.answer and self.fits(self.answer, key))

    def only_rounds_to(self, key: str) -> bool:
        """Whether strictness alone is what faults the key."""
        return self.strict and not self.some_reading_fits(key) and replace(self, strict=False).some_reading_fits(key)

    def some_reading_fits(self, key: str) -> bool:
        return any(self.fits(answer, key) for _, answer in self.answers) or self.lists_every_root(key)


def solver_evidence(solution: Solution, formalization: str) -> Evidence | None:
    """Why a formalization has no single answer. None if it has one, or if the solver could not tell."""
    if not solution.has_goal:
        return Evidence(kind="no_question", summary="Nothing is asked for.", formalization=formalization)
    # Two completions prove a gap even when the answers are finitely many, or the solver could not count them.
    kind = "missing_quantity" if solution.completions else _FAULTS.get(solution.status)
    if kind is None:
        return None
    shown = [(f"if {completion}", completion.value) for completion in solution.completions]
    if kind == "several_answers":
        shown = [(f"answer {number}", value) for number, value in enumerate(solution.values[:_MOST_WITNESSES], 1)]
    return Evidence(
        kind=kind,
        summary=solution.explanation,
        witnesses=tuple(Witness(label=label, value=format_value(value)) for label, value in shown),
        formalization=formalization,
    )


def gather_evidence(examination: Examination, key: str | None = None) -> list[Evidence]:
    """Everything that speaks against the problem, if its formalizations are faithful."""
    main = examination.main
    blameless = main in examination.unreadable or (key and examination.lists_every_root(key))
    found = [
        None if blameless else solver_evidence(main.solution, main.formalization),
        differing_readings(examination),
        _unnamed_unit(examination),
        _wrong_key(examination, key) if key else None,
    ]
    return [evidence.model_copy(update={"reliable": examination.reliable}) for evidence in found if evidence]


def key_status(examination: Examination | None, key: str | None, findings: Iterable[Finding]) -> KeyStatus:
    """A key `disagrees` once it is found wrong, and `agrees` when the solver reaches it. All else is `unchecked`."""
    if key is None:
        return "absent"
    if any(finding.error_type == ANSWER_KEY for finding in findings):
        return "disagrees"
    return "agrees" if examination and examination.reliable and examination.some_reading_fits(key) else "unchecked"


def unchecked(examination: Examination | None, key: str | None, status: KeyStatus) -> list[str]:
    """What a reader might take as checked, and was not."""
    notes = []
    for attempt in examination.unsolved if examination else []:
        subject = (
            "No solver evidence" if examination and attempt is examination.main else "Another reading was not solved"
        )
        notes.append(f"{subject}: {attempt.solution.explanation}")
    if key and status == "unchecked":
        notes.append(f"The key was not checked: {_why_unchecked(examination, key)}.")
    return notes


def _why_unchecked(examination: Examination | None, key: str) -> str:
    if examination is None or (answer := examination.answer) is None:
        return "there is no solved answer to compare it with"
    if examination.fits(answer, key) is None:
        return f"it cannot be compared with the solved answer, {answer}"
    return "the formalization that it was compared with may be wrong"


def differing_readings(examination: Examination) -> Evidence | None:
    witnesses = tuple(
        Witness(label=each.reading or "as written", value=str(each.solution.answer), formalization=each.formalization)
        for each, _ in examination.answers
    )
    if len(witnesses) < 2:
        return None
    summary = "; ".join(f"{witness.label}: {witness.value}" for witness in witnesses)
    return Evidence(kind="readings", summary=summary, witnesses=witnesses)


def _unnamed_unit(examination: Examination) -> Evidence | None:
    answer = examination.answer
    if examination.unit_named or answer is None or not (forms := answer.in_two_units()):
        return None
    return Evidence(
        kind="units",
        summary=f"One student may write {forms[0]} and another {forms[1]}, and a key of one number fails one of them.",
        witnesses=tuple(Witness(label=form.unit, value=format_value(form.values[0])) for form in forms),
        formalization=examination.main.formalization,
    )


def _wrong_key(examination: Examination, key: str) -> Evidence | None:
    answer = examination.answer
    if answer is None or examination.fits(answer, key) is not False:
        return None
    summary = f"The key says {key}, but the problem solves to {answer}."
    if examination.only_rounds_to(key):
        summary += " Rounded keys are not accepted."
    elif examination.some_reading_fits(key):
        summary += " The key fits another reading."
    return Evidence(
        kind="answer_key",
        summary=summary,
        witnesses=(Witness(label="key", value=key), Witness(label="solver", value=str(answer))),
        formalization=examination.main.formalization,
    )
