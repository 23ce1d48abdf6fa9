"""Generated systems whose verdict is known by construction or by brute force, and arbitrary text."""

import itertools
import json
import math
import operator
import random
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wellposed.solver import Status, solve, tool
from wellposed.solver.limits import Deadline

NAMES = ["x", "y", "E", "I", "S", "e", "pi", "lambda", "min", "x_1", "total_cost", "男生", "θ", "eq1", "answers"]
SEEDS = range(40)


class Planted:
    """A triangular system in shuffled order. Each equation adds a variable, which rises with those before it."""

    def __init__(self, seed, *, curved):
        self.random = random.Random(seed)
        names = self.random.sample(NAMES, self.random.randint(2, 5))
        self.values = {name: self.random.randint(1, 30) for name in names}
        self.goal, self.kind = names[-1], "amount" if curved else self.random.choice(["number", "amount", "count"])
        self.equations = []
        for index, name in enumerate(names):
            power = self.random.choice([1, 2]) if curved else 1
            factors = {earlier: self.random.randint(1, 9) for earlier in names[max(0, index - 2) : index]}
            rest = self.values[name] ** power - sum(factor * self.values[each] for each, factor in factors.items())
            terms = "".join(f" + {factor} * {each}" for each, factor in factors.items())
            self.equations.append((f"{name}^{power}" if curved else name, f"{rest}{terms}"))

    def solve(self, equations):
        statements = [f"[[var {name}: {self.kind}]]" for name in self.values]
        statements += [f"[[eq {' = '.join(self.random.sample(sides, 2))}]]" for sides in equations]
        statements.append(f"[[answer {self.goal}]]")
        self.random.shuffle(statements)
        return solve(" ".join(statements))

    def mixed(self, equations):
        """An equivalent system that substitution alone cannot solve."""
        (a, b), (c, d) = equations[:2]
        return [(f"{a} + {c}", f"{b} + {d}"), (f"{a} - 2 * ({c})", f"{b} - 2 * ({d})"), *equations[2:]]


@pytest.mark.parametrize("curved", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_planted_solution_is_found(seed, curved):
    system = Planted(seed, curved=curved)
    solution = system.solve(system.equations if curved else system.mixed(system.equations))
    assert (solution.status, solution.values) == ("solved", (system.values[system.goal],))
    assert solution.steps


@pytest.mark.parametrize("seed", SEEDS)
def test_a_removed_equation_leaves_the_goal_open(seed):
    system = Planted(seed, curved=False)
    del system.equations[system.random.randrange(len(system.equations))]
    solution = system.solve(system.equations)
    assert solution.status == "underdetermined"
    assert len({completion.value for completion in solution.completions}) == 2
    for completion in solution.completions:
        assumed = [(variable.name, str(value)) for variable, value in completion.assumed]
        assert system.solve(system.equations + assumed).values == (completion.value,)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_added_contradiction_is_found_and_minimal(seed):
    system = Planted(seed, curved=False)
    a, b = system.random.sample(list(system.values), 2)
    false = (f"{a} + {b}", str(system.values[a] + system.values[b] + 1))
    solution = system.solve([*system.mixed(system.equations), false])
    assert solution.status == "inconsistent"

    def status(statements):
        declared = f"[[var {', '.join(system.values)}]]"
        return solve(declared + "".join(f"[[eq {each}]]" for each in statements) + "[[answer 0]]").status

    assert status(solution.conflict) == "inconsistent"
    assert {status(rest) for rest in itertools.combinations(solution.conflict, len(solution.conflict) - 1)} == {
        "solved"
    }


OPERATIONS = {
    "({} + {})": operator.add,
    "({} - {})": operator.sub,
    "({} * {})": operator.mul,
    "({} / {})": operator.truediv,
    "mod({}, {})": operator.mod,
    "min({}, {})": min,
    "max({}, {})": max,
    "abs({} - {})": lambda a, b: abs(a - b),
    "floor({} / 3 + {})": lambda a, b: Fraction(math.floor(a / 3 + b)),
    "ceil({} / 2 - {})": lambda a, b: Fraction(math.ceil(a / 2 - b)),
}
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, "!=": operator.ne}


def expression(generator, depth):
    """Its text, and a function of x and y that computes it."""
    if not depth:
        number = generator.randint(0, 6)
        return generator.choice([("x", lambda x, y: x), ("y", lambda x, y: y), (number, lambda x, y: Fraction(number))])
    template, operation = generator.choice(list(OPERATIONS.items()))
    (a, left), (b, right) = expression(generator, depth - 1), expression(generator, generator.randrange(depth))
    return template.format(a, b), lambda x, y: operation(left(x, y), right(x, y))


@pytest.mark.parametrize("seed", range(100))
def test_small_integer_problems_agree_with_brute_force(seed, monkeypatch):
    monkeypatch.setattr(tool, "Deadline", lambda: Deadline(10))  # some take most of the usual second
    generator = random.Random(seed)
    (a, left), (b, right), (goal, value) = (expression(generator, depth) for depth in (2, 1, 1))
    sign = generator.choice(["=", *COMPARISONS])
    expected = set()
    for point in itertools.product(map(Fraction, range(-4, 5)), repeat=2):
        try:
            if COMPARISONS[sign](left(*point), right(*point)):
                expected.add(value(*point))
        except ZeroDivisionError:
            continue
    solution = solve(f"[[var x, y: integer]] [[eq -4<=x<=4]] [[eq -4<=y<=4]] [[eq {a} {sign} {b}]] [[answer {goal}]]")
    statuses = [{"inconsistent", "implausible"}, {"solved"}, {"multiple"}][min(len(expected), 2)]
    assert solution.status in statuses, solution
    assert [Fraction(each.p, each.q) for each in solution.values] == sorted(expected)


PIECES = [*"xye02+-*/^%=<(),:|{}½²√π$ ", "[[eq ", "[[var ", "]]", "1,000", ".5", r"\frac", r"\sqrt", "max(", "count"]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_text_raises(text):
    for candidate in (text, f"[[var x]] [[eq x = {text}]] [[answer x]]"):
        solution = solve(candidate, question=text)
        assert Status(json.loads(json.dumps(solution.to_dict()))["status"]) is solution.status
        assert solution.explanation and "failed" not in solution.explanation
