"""The solver's verdict with its evidence, and how each kind of it is built and explained."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Literal

import sympy

from wellposed.solver.formatting import exact_text, format_briefly, format_value, format_with_estimate
from wellposed.solver.limits import Interrupted
from wellposed.solver.notation.syntax import Number, Relation, Variable

_SHOWN = 8  # items of a list that a sentence spells out
_KIND_NAMES = {"count": "a count", "amount": "an amount", "integer": "an integer"}


class Status(StrEnum):
    SOLVED = "solved"  # the goal has exactly one value
    MULTIPLE = "multiple"  # finitely many, more than one
    UNDERDETERMINED = "underdetermined"  # infinitely many
    INCONSISTENT = "inconsistent"  # no real solution, kinds aside
    IMPLAUSIBLE = "implausible"  # real solutions exist, but none meets the kinds
    INVALID = "invalid"  # cannot be parsed, or has no goal
    LIMIT = "limit"  # too large, too slow, or undecided


@dataclass(frozen=True)
class Completion:
    """Values for the missing quantities that satisfy every statement, and the answer that they give."""

    assumed: tuple[tuple[Variable, sympy.Expr], ...]
    value: sympy.Expr

    def __str__(self) -> str:
        return ", ".join(f"{variable.name} = {format_briefly(value)}" for variable, value in self.assumed)


@dataclass(frozen=True)
class Violation:
    """A value that its variable's kind forbids. It is `forced` when the equations allow no other."""

    variable: Variable
    value: sympy.Expr
    fault: Literal["negative", "fractional"]
    forced: bool = True


@dataclass(frozen=True, repr=False)
class Solution:
    """What the solver proved about a formalization.

    Attributes:
        status: The verdict.
        explanation: The verdict and its reason, in the formalization's own words for its variables.
        values: The goal's exact values, ascending, when `solved` or `multiple`; empty if there are too many to list.
        answer: The solved value as people write it, else None. With several goals: `a = 3, b = 5`.
        steps: How a solved problem's values follow from its equations.
        notes: Breaches of the principles of a good formalization. They never change the status.
        has_goal: False only when the text parses but has no `[[answer ...]]`.
        missing: The quantities that are left open and that the answer depends on.
        completions: Two ways to fill in the missing quantities that give different answers.
        conflict: Statements that cannot all hold, though they can without any one of them.
        violations: Why an `implausible` problem is so, the earliest cause first.
        parts: With several goals, one solution for each, in the order asked. `values` then pools the solved parts.
        interrupted: The status is `limit` through no fault of the text: the worker was starved, suspended or killed,
            or could not start. Such a verdict should not be kept, since another try may succeed.
    """

    status: Status
    explanation: str
    values: tuple[sympy.Expr, ...] = ()
    answer: str | None = None
    steps: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    has_goal: bool = True
    missing: tuple[Variable, ...] = ()
    completions: tuple[Completion, ...] = ()
    conflict: tuple[str, ...] = ()
    violations: tuple[Violation, ...] = ()
    parts: tuple["Solution", ...] = ()
    interrupted: bool = False

    @property
    def value(self) -> sympy.Expr | tuple[sympy.Expr, ...] | None:
        """The exact answer if `solved`, else None. With several goals it is a tuple, in the order asked.

        For `[[answer all x]]` it is the set of all solutions, which may be empty.
        """
        if self.status is not Status.SOLVED:
            return None
        return tuple(part.values[0] for part in self.parts) if self.parts else self.values[0]

    def __str__(self) -> str:
        return " ".join((f"{self.status}: {self.explanation}", *(f"Note: {note}" for note in self.notes)))

    def __repr__(self) -> str:
        return f"<Solution {self}>"

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data. Values are exact, as strings in SymPy's syntax."""
        return {name: _as_json(item) for name, item in vars(self).items()} | {"status": self.status.value}


def step(relations: Sequence[Relation], found: Iterable[tuple[Variable, sympy.Expr | Number]]) -> str:
    values = _listed([f"{variable} = {format_briefly(value)}" for variable, value in found])
    relations = [each for each in relations if each.text != each.left]  # a goal's definition would only repeat it
    return f"From {_quoted(relations)}: {values}." if relations else f"{values}."


def solved(goal: Variable, value: sympy.Expr, steps: tuple[str, ...]) -> Solution:
    explanation = f"The answer, {goal}, is {format_with_estimate(value)}."
    return Solution(Status.SOLVED, explanation, (value,), format_value(value), steps)


def all_solutions(goals: Sequence[str], found: Iterable[tuple[sympy.Expr, ...]]) -> Solution:
    """The one answer to "find all" is a set, of tuples if there are several goals."""
    value = sympy.FiniteSet(*(each if len(goals) > 1 else each[0] for each in found))
    text = f"The solutions for {_listed(goals)} are {format_value(value)}." if value else "There is no solution."
    return Solution(Status.SOLVED, text, (value,), format_value(value))


def multiple(goal: Variable, values: Sequence[sympy.Expr], completions: Sequence[Completion] = ()) -> Solution:
    """`values` is empty when there are too many. `completions` are for answers that come of an open quantity."""
    if not values:
        text = f"{goal} has finitely many possible values, but too many to list."
    elif len(values) > _SHOWN:
        least, most = format_briefly(values[0]), format_briefly(values[-1])
        text = f"{goal} has {len(values)} possible values, from {least} to {most}."
    else:
        text = f"{goal} has {len(values)} possible values: {_listed([format_with_estimate(v) for v in values])}."
    missing = _missing(completions)
    if missing and missing != (goal,):
        text += f" Nothing fixes {_listed([str(variable) for variable in missing])}: {_contrast(goal, completions)}."
    elif completions and not values:
        text += f" For example, {_contrast(goal, completions)}."
    return Solution(Status.MULTIPLE, text, tuple(values), missing=missing, completions=tuple(completions))


def underdetermined(goal: Variable, completions: Sequence[Completion]) -> Solution:
    missing = _missing(completions)
    if missing == (goal,):
        text = f"Nothing fixes {goal}"
    else:
        text = f"{goal} depends on {_listed([str(variable) for variable in missing])}, which nothing fixes"
    text += f": {_contrast(goal, completions)}."
    return Solution(Status.UNDERDETERMINED, text, missing=missing, completions=tuple(completions))


def not_unique(goal: Variable, completions: Sequence[Completion]) -> Solution:
    """Two answers are proved, but not whether there are finitely many."""
    text = f"No verdict on how many values {goal} has, but it has more than one: {_contrast(goal, completions)}."
    return Solution(Status.LIMIT, text, missing=_missing(completions), completions=tuple(completions))


def inconsistent(conflict: Sequence[Relation], variables: Mapping[str, Variable], cause: str = "") -> Solution:
    texts = tuple(dict.fromkeys(relation.text for relation in conflict))  # a ratio of three terms is two relations
    if cause:
        others = [relation for relation in conflict if not cause.startswith(f"`{relation.text}`")]
        text = f"{cause}, given {_quoted(others)}" if others else cause
    elif len(texts) == 1:
        text = f"{_quoted(conflict)} {'has no real solution' if conflict[0].names else 'is false'}"
    else:
        text = f"{_quoted(conflict)} cannot {'both' if len(texts) == 2 else 'all'} hold"
    named = [variables[name] for name in dict.fromkeys(name for relation in conflict for name in relation.names)]
    if legend := [f'{variable.name} is "{variable.description}"' for variable in named if variable.description]:
        text += f", where {_listed(legend)}"
    return Solution(Status.INCONSISTENT, f"{text}.", conflict=texts)


def implausible(violations: Sequence[Violation]) -> Solution:
    faults = "; ".join(
        f"{found.variable} comes out as {format_with_estimate(found.value)}, "
        f"but {_KIND_NAMES[found.variable.kind]} cannot be {found.fault}"
        for found in violations[:3]
    )
    if not violations[0].forced:
        faults = f"Every solution gives some quantity an impossible value. In one of them, {faults}"
    return Solution(Status.IMPLAUSIBLE, f"{faults}.", violations=tuple(violations))


def limit(reason: object) -> Solution:
    return Solution(Status.LIMIT, f"No verdict: {reason}.", interrupted=isinstance(reason, Interrupted))


def combined(goals: Sequence[str], parts: Sequence[Solution]) -> Solution:
    """A question with several goals is solved when each is; otherwise its worst part speaks for it."""
    if len(parts) == 1:
        return parts[0]
    worst_first = (Status.UNDERDETERMINED, Status.LIMIT, Status.MULTIPLE)
    if unsolved := [part for status in worst_first for part in parts if part.status is status]:
        return replace(unsolved[0], parts=tuple(parts))
    values = ascending(part.values[0] for part in parts)
    answer = ", ".join(f"{goal} = {part.answer}" for goal, part in zip(goals, parts, strict=True))
    distinct = {id(part.steps): part.steps for part in parts}  # the fast path gives every part the same long tuple
    steps = tuple(dict.fromkeys(line for lines in distinct.values() for line in lines))
    explanation = " ".join(part.explanation for part in parts)
    return Solution(Status.SOLVED, explanation, values, answer, steps, parts=tuple(parts))


def ascending(values: Iterable[sympy.Expr]) -> tuple[sympy.Expr, ...]:
    """Numbers by size, then formulas by their size when every letter is 1."""

    def size(value: sympy.Expr) -> tuple[bool, sympy.Expr]:
        if value.is_Rational:
            return False, value
        estimate = value.xreplace(dict.fromkeys(value.free_symbols, sympy.S.One)).evalf(60)
        return not value.is_number, estimate if estimate.is_comparable else sympy.S.Zero

    return tuple(sorted(values, key=size))


def _missing(completions: Sequence[Completion]) -> tuple[Variable, ...]:
    assumed = completions[0].assumed if completions else ()
    return tuple(variable for variable, _ in assumed if variable.kind != "given")


def _contrast(goal: Variable, completions: Sequence[Completion]) -> str:
    first, second = completions
    one, other = format_briefly(first.value), format_briefly(second.value)
    if _missing(completions) != (goal,):
        return f"with {first} the answer is {one}, but with {second} it is {other}"
    letters = Completion(tuple(pair for pair in first.assumed if pair[0] != goal), first.value)
    return (f"with {letters} " if letters.assumed else "") + f"it could be {one} or {other}"


def _quoted(relations: Sequence[Relation]) -> str:
    return _listed(list(dict.fromkeys(f"`{relation.text}`" for relation in relations)))


def _listed(items: Sequence[str]) -> str:
    if len(items) > _SHOWN:
        items = [*items[: _SHOWN - 1], f"{len(items) - _SHOWN + 1} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def _as_json(item: Any) -> Any:
    match item:
        case Solution():
            return item.to_dict()
        case Variable():
            return item._asdict()
        case Completion(assumed, value):
            return {"assumed": {each.name: exact_text(number) for each, number in assumed}, "value": exact_text(value)}
        case Violation(variable, value, fault, forced):
            return variable._asdict() | {"value": exact_text(value), "fault": fault, "forced": forced}
        case tuple():
            return [_as_json(each) for each in item]
    return exact_text(item) if isinstance(item, sympy.Basic) else item
