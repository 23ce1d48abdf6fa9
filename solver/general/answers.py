"""How many values a goal takes over the regions of a system, and which."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import Expr

from wellposed.solver import verdicts
from wellposed.solver.general import letters, reals
from wellposed.solver.general.cases import Region
from wellposed.solver.general.conditions import Condition
from wellposed.solver.general.equations import Option
from wellposed.solver.general.regions import System
from wellposed.solver.general.survey import Survey
from wellposed.solver.limits import MAX_VALUES, Undecided
from wellposed.solver.solution import Solution

_MANY = 16  # values after which it pays to prove that the list ends


def verdicts_on(system: System, regions: Sequence[Region], name: str) -> Iterator[Solution]:
    """Ever better verdicts on one goal. Each is true, so the last to arrive in time stands."""
    goal = system.problem.variables[name]
    values, surveys, completions, lettered = [], [], [], False
    for region in regions:
        if (formula := letters.formula(system, region, name)) is not None:
            values.append(formula)
            continue
        linked = letters.linked(system, region, name)
        lettered |= bool(linked)
        surveys.append(survey := Survey(system, letters.fixed(system, region), name))
        if survey.reaches(2):
            completions = survey.completions(linked)
            yield verdicts.not_unique(goal, completions)
            if survey.is_infinite():
                yield verdicts.underdetermined(goal, completions)
                return
    if lettered:  # the values at one choice of letters say nothing of another
        if not completions:
            yield verdicts.limit("the answer cannot be written as a formula in the given letters")
        return
    long = [survey for survey in surveys if survey.reaches(_MANY)]
    if long and all(survey.is_bounded() for survey in long):
        yield verdicts.multiple(goal, (), completions)
    if any(survey.reaches(MAX_VALUES + 1) for survey in long):
        return
    distinct = _without_repeats([*values, *(value for survey in surveys for value in survey.values)])
    if len(distinct) == 1:
        yield verdicts.solved(goal, distinct[0], ())
        yield verdicts.solved(goal, distinct[0], tuple(_steps(system, regions, name, distinct[0])))
    else:
        alone = all([variable for variable, _ in each.assumed] == [goal] for each in completions)
        yield verdicts.multiple(goal, distinct, () if alone else completions)


def joint_values(system: System, region: Region, names: Sequence[str]) -> Iterator[tuple[Expr, ...]]:
    """The values that several goals take together in a region. Raises `Undecided` if they cannot be listed."""
    if not names:
        yield ()
    elif (formula := letters.formula(system, region, names[0])) is not None:
        yield from ((formula, *rest) for rest in joint_values(system, region, names[1:]))
    else:
        survey = Survey(system, region, names[0])
        if (survey.reaches(2) and survey.is_infinite()) or survey.reaches(MAX_VALUES + 1):
            raise Undecided("there are too many solutions to list")
        for value, point in zip(survey.values, survey.points, strict=True):
            case = region.case.taking(Option({}, [Condition(region.case.values[names[0]] - value, "=")]))
            yield from ((value, *rest) for rest in joint_values(system, Region(case, point), names[1:]))


def _steps(system: System, regions: Sequence[Region], name: str, answer: Expr) -> Iterator[str]:
    """The fast path's steps, then each value that one statement gives, or that the remaining ones give together."""
    problem, shown = system.problem, set(system.reduction.known)
    yield from system.reduction.steps()
    shown |= {letter.name for letter in system.letters}
    fixed = {
        other: letters.plain(value) if value.free_symbols else reals.tidy(value)
        for other, value in regions[0].case.values.items()
        if other not in shown and value.free_symbols <= system.letters
        if all(region.case.values[other] == value for region in regions)
    } | ({} if name in shown else {name: answer})
    waiting = [relation for relation in problem.relations if not shown.issuperset(relation.names)]
    while fixed:
        single = (r for r in waiting if r.op == "=" and len(new := set(r.names) - shown) == 1 and new <= fixed.keys())
        if relation := next(single, None):
            names = [other for other in relation.names if other not in shown]
            used = [each for each in waiting if set(each.names) - shown == set(names)]
        else:
            names, used = list(fixed), waiting
        yield verdicts.step(used, [(problem.variables[other], fixed.pop(other)) for other in names])
        shown.update(names)
        waiting = [each for each in waiting if not shown.issuperset(each.names)]


def _without_repeats(values: list[Expr]) -> tuple[Expr, ...]:
    numbers: list[Expr] = []
    formulas: list[Expr] = []
    for value in verdicts.ascending(dict.fromkeys(values)):
        if value.free_symbols:
            formulas += [value] * all(sympy.cancel(value - other) != 0 for other in formulas)
        elif not numbers or reals.sign(value - numbers[-1]):
            numbers.append(value)
    return (*numbers, *formulas)
