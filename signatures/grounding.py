"""The prompts of the two routes: a problem as bare equations, and the attempt that settles a difference.

A small model reads them on a CPU, so every token costs time.
"""

import dspy

CIRCULAR = "A first try gave 0, because it set two different things equal. Write ? for what the problem does not give."


class Ground(dspy.Signature):
    """Write the problem as equations, one small step to a line, with a new, telling name for each quantity. Use only
    the problem's numbers, and leave all arithmetic undone. Write ? for what the problem does not give. End with
    `answer`.
    """

    question: str = dspy.InputField()
    facts: str = dspy.OutputField()


class Settle(dspy.Signature):
    """Solve the word problem carefully, step by step."""

    question: str = dspy.InputField()
    hint: str = dspy.InputField()
    reasoning: str = dspy.OutputField()
    answer: str = dspy.OutputField(desc="a bare number")


def on_difference(words: str | None, solver: str | None) -> str:
    return f"Two tries disagree: {solver} or {words}. Check each step." if words and solver else "Check each step."


def on_doubt(answer: str) -> str:
    return f"A first try gave {answer}, which is wrong. Use every fact that the answer needs."


def on_open(names: str) -> str:
    return f"A first try found no value for: {names}. If the problem settles it, write that equation. If not, keep ?"


def on_inexact(words: str) -> str:
    return f'The words "{words}" give no exact number. Write ? for that quantity, and use it in the equations.'


def on_fault(explanation: str) -> str:
    return f"A first try failed. {explanation} Write what the problem says, fact by fact."
