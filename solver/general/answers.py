"""How many values a goal takes over the regions of a system, and which."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import Expr

from wellposed.solver import verdicts
from wellposed.solver.general import letters, reals
from wellposed.solver.general.cases import Region
from wellposed.solver.general.conditions import Condition, Option, Point, meets
from wellposed.solver.general.infinity import is_infinite
from wellposed.solver.general.regions import System
from wellposed.solver.general.search import Search
from wellposed.solver.limits import MAX_VALUES, Undecided
from wellposed.solver.verdicts import Completion, Solution

_MANY = 16  # values after which it pays to prove that the list ends
_TRIES = 4  # points from which to look for endless solutions
_FAR = 10**30


class Survey:
    """A goal's `values` in one region, found one at a time, and for each one of the `points` at which it is taken."""

    def __init__(self, system: System, region: Region, name: str) -> None:
        self._system, self._region, self._name, self._case = system, region, name, region.case
        self._goal = letters.cancelled(region.case.values[name])
        self.values: list[Expr] = []
        self.points: list[Point] = []
        self._more = self._distinct()

    def reaches(self, count: int) -> bool:
        """Whether there are at least so many values."""
        while len(self.values) < count and (found := next(self._more, None)):
            self.values.append(found[0])
            self.points.append(found[1])
        return len(self.values) >= count

    def is_infinite(self) -> bool:
        """True is a proof, and False is not."""
        return any(
            self.reaches(index + 2) and is_infinite(self._case, self._goal, *self.points[index : index + 2])
            for index in range(_TRIES)
        )

    def is_bounded(self) -> bool:
        """Whether the goal depends only on unknowns that are proved to move in fixed steps between bounds."""
        wholes = [expr for expr, op in self._case.conditions if op == "whole" and len(expr.free_symbols) == 1]
        symbols = sorted(self._goal.free_symbols, key=str)
        if not all(any((slope := expr.diff(symbol)).is_Rational and slope for expr in wholes) for symbol in symbols):
            return False
        far = [Condition(side * symbol - _FAR, ">") for symbol in symbols for side in (1, -1)]
        return all(map(self._case.search().rules_out, far))

    def completions(self, linked: set[Expr]) -> list[Completion]:
        """The first two values, with the quantities that give them. The `linked` letters are shown too."""
        shown, system = self._case.sources(self._goal) | linked, self._system
        formulas = {
            v: self._case.values[name] for name, v in system.problem.variables.items() if system.symbols[name] in shown
        }
        completions = [
            Completion(tuple((v, reals.simplest(formula.xreplace(point))) for v, formula in formulas.items()), value)
            for value, point in zip(self.values[:2], self.points, strict=False)
        ]
        return sorted(completions, key=lambda completion: [value.evalf() for _, value in completion.assumed])

    def _distinct(self) -> Iterator[tuple[Expr, Point]]:
        if not self._goal.free_symbols:
            yield reals.simplest(self._goal), self._region.point
            return
        search = self._case.search()
        wishes = self._case.preferences()
        point: Point | None = _wished(search, wishes, self._region.point) or self._region.point
        excluded = 0
        while point is not None:
            yield reals.simplest(self._system.verify(self._case, point)[self._name]), point
            if (point := self._neighbour()) is None:
                search.require(*(Condition(self._goal - value, "!=") for value in self.values[excluded:]))
                excluded = len(self.values)
                point = (_wished(search, wishes) if excluded <= _TRIES else None) or search.find()

    def _neighbour(self) -> Point | None:
        """A new value one step away. That reads better than z3's choice, and is quicker than asking it."""
        last = self.points[-1]
        steps = [{symbol: last[symbol] - value for symbol, value in before.items()} for before in self.points[-2:-1]]
        steps += [{symbol: side} for side in (1, -1) for symbol in self._case.symbols if self._goal.has(symbol)]
        seen = set(self.values)
        irrational = {value for value in seen if not value.is_Rational}
        for step in steps:
            point = {symbol: value + step.get(symbol, 0) for symbol, value in last.items()}
            if not meets(self._case.conditions, point) or (value := self._goal.xreplace(point)) in seen:
                continue
            if all(reals.sign(value - old) for old in (irrational if value.is_Rational else seen)):
                return point
        return None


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


def _wished(search: Search, wishes: list[list[Condition]], ready: Point | None = None) -> Point | None:
    """A point that meets the best wish that can be met. Wishes that fail are dropped."""
    while wishes:
        if point := ready if ready and meets(wishes[0], ready) else search.suggest(*wishes[0]):
            return point
        del wishes[0]
    return None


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
