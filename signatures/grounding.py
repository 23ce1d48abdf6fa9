"""The prompts of the two routes: a problem as bare equations, and the attempt that settles a difference.

A small model reads them on a CPU, so every token costs time.
"""

import dspy

# What a second try is told of the first.
CIRCULAR = "A first try gave 0, because it set two different things equal. Write ? for what the problem does not give."
WRONG = "A first try gave {}, which is wrong. Use every fact that the answer needs."
LEFT_OPEN = "A first try found no value for: {}. If the problem settles it, write that equation. If not, keep ?"
INEXACT = 'The words "{}" give no exact number. Write ? for that quantity, and use it in the equations.'
FAILED = "A first try failed. {} Write what the problem says, fact by fact."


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
