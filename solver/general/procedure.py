"""The general procedure, for what the fast path leaves. Any step may hang, so it runs only in a worker."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from sympy import Expr

from wellposed.solver import verdicts
from wellposed.solver.general import letters, reals
from wellposed.solver.general.answers import joint_values, verdicts_on
from wellposed.solver.general.cases import Region
from wellposed.solver.general.regions import System
from wellposed.solver.limits import TOO_SLOW, Undecided
from wellposed.solver.linear.elimination import Contradiction
from wellposed.solver.notation.syntax import NON_NEGATIVE, WHOLE, Formalization, Relation
from wellposed.solver.verdicts import Solution, Violation


def decide(problem: Formalization) -> Iterator[Solution]:
    """Ever better verdicts. Each is true, so the last to arrive in time stands. May raise `Undecided`."""
    if problem.asks_for_all:
        yield verdicts.all_solutions(problem.goals, _all_solutions(problem))
        return
    try:
        system = System(problem)
    except Contradiction as contradiction:
        yield from _conflicts(problem, contradiction.relations, contradiction.cause)
        return
    if solution := system.reduction.verdict():
        yield solution
    elif regions := list(system.regions()):
        yield from _answer(system, regions)
    elif regions := list(System(problem, kinds=False).regions()):
        yield verdicts.implausible(_violations(system, regions))
    else:
        yield from _conflicts(problem, list(problem.relations))


def _answer(system: System, regions: list[Region]) -> Iterator[Solution]:
    assumption = ""
    if system.letters:
        typical = letters.typical(system, regions)
        regions = letters.for_positive_letters(system, typical)
        assumption = " The given letters are taken to be positive." * (len(regions) < len(typical))
    goals = system.problem.goals
    parts = [verdicts.limit(TOO_SLOW)] * len(goals)
    for index, goal in enumerate(goals):
        for part in verdicts_on(system, regions, goal):
            parts[index] = part
            whole = verdicts.combined(goals, parts)
            yield replace(whole, explanation=whole.explanation + assumption)


def _all_solutions(problem: Formalization) -> Iterator[tuple[Expr, ...]]:
    with suppress(Contradiction):
        system = System(problem)
        regions = list(system.regions())
        for region in letters.typical(system, regions) if regions and system.letters else regions:
            yield from joint_values(system, region, problem.goals)


def _violations(system: System, regions: Sequence[Region]) -> list[Violation]:
    """The faults of one real solution, those that every solution shares first."""
    first, violations = regions[0], []
    for name in dict.fromkeys((*system.reduction.known, *system.problem.variables)):
        variable, formula = system.problem.variables[name], first.case.values[name]
        value = formula.xreplace(first.point)
        forced = not formula.free_symbols and all(region.case.values[name] == formula for region in regions)
        if variable.kind in NON_NEGATIVE and reals.sign(value) < 0:
            violations.append(Violation(variable, reals.simplest(value), "negative", forced))
        elif variable.kind in WHOLE and not reals.is_whole(value):
            violations.append(Violation(variable, reals.simplest(value), "fractional", forced))
    return [violation for violation in violations if violation.forced] or violations


def _conflicts(problem: Formalization, kept: list[Relation], cause: str = "") -> Iterator[Solution]:
    """Ever smaller sets of statements that cannot all hold, starting with `kept`."""
    yield verdicts.inconsistent(kept, problem.variables, cause)
    size = max(1, len(kept) // 2)
    while size:  # long runs are dropped first, since a conflict is mostly a small part of the whole
        for end in range(len(kept), 0, -size):
            rest = kept[: max(0, end - size)] + kept[end:]
            try:
                if not rest or any(System(replace(problem, relations=tuple(rest)), kinds=False).regions()):
                    continue
                kept, cause = rest, ""
            except Contradiction as contradiction:
                kept, cause = rest, contradiction.cause
            except Undecided:  # only a proved conflict may replace the last
                continue
            yield verdicts.inconsistent(kept, problem.variables, cause)
        size //= 2
