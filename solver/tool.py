"""The solver's front door."""

from contextlib import suppress
from dataclasses import replace

from wellposed.solver import verdicts
from wellposed.solver.general.pool import decide_in_worker
from wellposed.solver.limits import Deadline, Undecided
from wellposed.solver.linear.elimination import Contradiction, NeedsWorker, Reduction
from wellposed.solver.notation.principles import unused_numbers
from wellposed.solver.notation.reading import read
from wellposed.solver.notation.syntax import Formalization, NotationError
from wellposed.solver.verdicts import Solution, Status

_NO_GOAL = Solution(Status.INVALID, "Nothing is asked: there is no [[answer ...]].", has_goal=False)


def solve(text: str, *, question: str | None = None, in_order: bool = False) -> Solution:
    """Solve a math word problem exactly from its equations, or explain why it has no single answer.

    Declare each quantity as [[var NAME]] or [[var NAME: KIND]], state each fact as [[eq LEFT = RIGHT]] (also
    < <= > >= !=), and end with [[answer EXPRESSION]]. The kinds are number, integer, amount (at least 0), count
    (whole, at least 0) and given (a letter that the answer may contain). Expressions take + - * / ^ % !, pi,
    sqrt abs floor ceil round min max mod gcd lcm binomial perm exp ln log, and sin cos tan asin acos atan (radians, or
    30°). A ratio is a:b = 2:3, and [[answer a, b]] asks for several values. Words before a declaration describe its
    variable. For example:
    Pens bought [[var n: count]] [[eq 3n + 2 = 14]] [[answer n]]

    Args:
        text: The formalization. It is parsed, never run as code, and no text makes this function raise.
        question: The problem in words. If given, the notes name each of its numbers that went unused.
        in_order: Each sum that gives a count or an amount follows the order of the story, so what is left after a
            subtraction cannot be negative either: `books = 4 - 19 + 30` is then implausible.
    """
    if not isinstance(text, str):
        return Solution(Status.INVALID, f"A formalization is text, not {type(text).__name__}.")
    deadline = Deadline()
    try:
        problem = read(text, deadline, in_order=in_order)
        solution = _decide(problem, deadline) if problem.goals else _NO_GOAL
    except NotationError as error:
        return Solution(Status.INVALID, error.describe(text))
    except Undecided as reason:
        return verdicts.limit(reason)
    if problem.constants and solution.status in (Status.UNDERDETERMINED, Status.INCONSISTENT):
        # (1 + i)^8 does not depend on i
        advice = "The solver knows no complex numbers and no infinity, and Euler's number is exp(1)."
        return Solution(Status.INVALID, f"`{problem.constants[0]}` is not declared. {advice}")
    notes = (*problem.notes, *unused_numbers(question, problem)) if question else problem.notes
    return replace(solution, notes=notes) if notes else solution


def _decide(problem: Formalization, deadline: Deadline) -> Solution:
    """The fast path first, and a worker for what it leaves. The worker also makes a conflict minimal."""
    with suppress(NeedsWorker, Contradiction):
        if not problem.asks_for_all and (solution := Reduction(problem, deadline).verdict()):
            return solution
    return decide_in_worker(problem, deadline.check())
