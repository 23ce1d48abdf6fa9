"""What the solver, the units library and the answer key show about a formalization. No model is asked here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import sympy

from wellposed.errors import ModelError
from wellposed.findings import Evidence, EvidenceKind, Witness
from wellposed.programs.checking.request import Request
from wellposed.programs.checking.routes import Route
from wellposed.programs.formalizer import with_retries
from wellposed.signatures.checking import NO_GOAL, render_work
from wellposed.solver import Solution, Status, format_value, solve
from wellposed.solver.units import conversion_factor, in_two_units

ANSWER_KEY = "AnswerKey"
"""The type of a key that disagrees with the solved value, under every taxonomy."""

_MOST_WITNESSES, _MOST_DECIMALS = 8, 6
_FAULTS: dict[Status, EvidenceKind] = {
    Status.UNDERDETERMINED: "missing_quantity",
    Status.INCONSISTENT: "conflict",
    Status.IMPLAUSIBLE: "impossible_value",
    Status.MULTIPLE: "several_answers",
}


@dataclass(frozen=True)
class Answer:
    """An exact answer, with one value for each thing that is asked."""

    values: tuple[sympy.Expr, ...]
    unit: str = ""

    @classmethod
    def of(cls, solution: Solution, unit: str = "") -> "Answer | None":
        value = solution.value
        return None if value is None else cls(value if isinstance(value, tuple) else (value,), unit)

    def __str__(self) -> str:
        return f"{', '.join(map(format_value, self.values))} {self.unit}".strip()

    def equals(self, other: "Answer") -> bool:
        if any(isinstance(value, sympy.Set) for value in (*self.values, *other.values)):
            return self.values == other.values
        factor = sympy.Rational(conversion_factor(self.unit, other.unit) or 1)
        gaps = [sympy.cancel(mine * factor - theirs) for mine, theirs in zip(self.values, other.values, strict=False)]
        # `evalf` settles radicals that `cancel` leaves apart, and unlike `simplify` it always ends soon.
        same = all(gap == 0 or (not gap.is_Rational and gap.evalf(40, chop=True) == 0) for gap in gaps)
        return same and len(self.values) == len(other.values)

    def resembles(self, other: "Answer") -> bool:
        """Whether the two are equal, or one is the other cut to a few decimals: 38.89 of 350/9, but not 0.3 of 1/3."""
        mine, theirs = self.values, other.values
        cut = len(mine) == len(theirs) and (all(map(_rounds_to, mine, theirs)) or all(map(_rounds_to, theirs, mine)))
        return cut or self.equals(other)

    def fits(self, request: Request) -> bool | None:
        return request.fits(self.values[0] if len(self.values) == 1 else self.values, self.unit)

    def in_two_units(self) -> list["Answer"]:
        """The same answer in two natural units, or nothing."""
        measures = in_two_units(self.values[0], self.unit)
        return [Answer((value,), unit) for value, unit in measures] if measures and len(self.values) == 1 else []


def _rounds_to(exact: sympy.Expr, short: sympy.Expr) -> bool:
    if not (short.is_Rational and isinstance(exact, sympy.Expr) and exact.is_comparable):
        return bool(exact == short)
    scale = next((10**places for places in range(_MOST_DECIMALS + 1) if (short * 10**places).is_integer), 1)
    gap = abs(exact - short).evalf()
    return bool(gap == 0 or (scale > 1 and gap * scale < 1 and gap * 50 < abs(short)))


@dataclass(frozen=True)
class Attempt:
    """One reading of a problem, its formalization, and what the solver made of that."""

    reading: str
    formalization: str
    solution: Solution

    @classmethod
    def of(cls, formalization: str, question: str | None = None, reading: str = "", **options: bool) -> "Attempt":
        """Solve a formalization. A solver that was cut short fails the row, which is then tried again."""
        solution = solve(formalization, question=question, **options)
        if solution.interrupted:
            raise ModelError(f"the solver was interrupted: {solution.explanation}")
        return cls(reading, formalization, solution)


@dataclass(frozen=True)
class Examination:
    """A problem as one model call restated it. The most natural reading is the first of `attempts`.

    Attributes:
        asks: False if the problem is thought to ask for nothing, so that a formalization needs no goal.
        unclear: The words that have several readings.
        rival_share: The part of able solvers who, the model says, would take the second reading.
        unit, unit_named: The answer's unit, and whether the question says to answer in it.
    """

    request: Request
    attempts: tuple[Attempt, ...]
    asks: bool = True
    unclear: str = ""
    rival_share: float = 0.0
    unit: str = ""
    unit_named: bool = True

    @property
    def main(self) -> Attempt:
        return self.attempts[0]

    @property
    def answer(self) -> Answer | None:
        return Answer.of(self.main.solution, self.unit)

    @property
    def unreadable(self) -> list[Attempt]:
        """The attempts that the solver could not read. Having no goal is right when nothing is asked."""
        invalid = [attempt for attempt in self.attempts if attempt.solution.status is Status.INVALID]
        return [attempt for attempt in invalid if self.asks or attempt.solution.has_goal]

    @cached_property
    def evidence(self) -> dict[EvidenceKind, Evidence]:
        """Everything that speaks against the problem or its key, if the formalizations are faithful."""
        blameless = self.main in self.unreadable or self._key_lists_every_root()
        found = [
            None if blameless else solver_evidence(self.main.solution, self.main.formalization),
            differing_readings(self.attempts),
            _unnamed_unit(self),
            _wrong_key(self),
        ]
        return {evidence.kind: evidence for evidence in found if evidence}

    @property
    def notes(self) -> list[str]:
        """Each attempt that the solver could not read, or could not decide."""
        return [
            f"{'No solver evidence' if each is self.main else 'Another reading was not solved'}: {solution.explanation}"
            for each in self.attempts
            if ((solution := each.solution).status is Status.LIMIT and not solution.completions)
            or each in self.unreadable
        ]

    def fits(self, answer: Answer | None) -> bool | None:
        """Whether an answer is the key. Where the question names no unit, a bare key may be in either natural one."""
        if answer is None:
            return None
        verdicts = [form.fits(self.request) for form in [answer, *([] if self.unit_named else answer.in_two_units())]]
        return any(verdicts) or verdicts[0]

    @cached_property
    def some_reading_fits(self) -> bool:
        answers = (Answer.of(attempt.solution, self.unit) for attempt in _distinct(self.attempts))
        return any(map(self.fits, answers)) or self._key_lists_every_root()

    @property
    def routes(self) -> list[Route]:
        """The solver as a route to the key, if it has an answer. A key that fits any fair reading is reached."""
        if not (self.answer or self.some_reading_fits):
            return []
        return [Route("solver", str(self.answer or self.request.key), self.some_reading_fits or self.fits(self.answer))]

    def _key_lists_every_root(self) -> bool:
        """A key such as "2 or 3" shows that the problem asks for all of its answers."""
        solution = self.main.solution
        several = solution.status is Status.MULTIPLE and len(solution.values) > 1 and not solution.parts
        return several and bool(self.fits(Answer(solution.values, self.unit)))


def examine(formalize: Callable[[str], Examination | None]) -> list[Examination]:
    """Formalize, and send what the solver cannot read back once. Empty if the notation cannot express the problem."""

    def unread(examination: Examination | None) -> str:
        return render_attempts(examination.unreadable, goal_needed=True) if examination else ""

    latest_first = [each for each in reversed(with_retries(formalize, unread)) if each]
    return sorted(latest_first, key=lambda each: each.main in each.unreadable)[:1]


def render_attempts(attempts: Iterable[Attempt], *, goal_needed: bool = False) -> str:
    def outcome(solution: Solution) -> list[str]:
        return [NO_GOAL] if goal_needed and not solution.has_goal else [solution.explanation, *solution.notes]

    return "\n\n".join(render_work(each.formalization, outcome(each.solution), each.reading) for each in attempts)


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


def _distinct(attempts: Iterable[Attempt]) -> Iterable[Attempt]:
    """The readings that solve, without those that repeat an earlier one's answer, or only round it."""
    kept: dict[Answer, Attempt] = {}
    for attempt in attempts:
        if (answer := Answer.of(attempt.solution)) and not any(map(answer.resembles, kept)):
            kept[answer] = attempt
    return kept.values()


def differing_readings(attempts: Iterable[Attempt]) -> Evidence | None:
    witnesses = tuple(
        Witness(label=each.reading or "as written", value=str(each.solution.answer), formalization=each.formalization)
        for each in _distinct(attempts)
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


def _wrong_key(examination: Examination) -> Evidence | None:
    request, answer = examination.request, examination.answer
    if request.key is None or answer is None or examination.fits(answer) is not False:
        return None
    summary = f"The key says {request.key}, but the problem solves to {answer}."
    if examination.some_reading_fits:
        summary += " The key fits another reading."
    elif answer.fits(replace(request, strict_keys=False, rounded_keys=True)):
        summary += " Rounded keys are not accepted."
    return Evidence(
        kind="answer_key",
        summary=summary,
        witnesses=(Witness(label="key", value=request.key), Witness(label="solver", value=str(answer))),
        formalization=examination.main.formalization,
    )
