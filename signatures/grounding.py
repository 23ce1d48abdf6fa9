"""The short path's prompt: each fact of a problem as a quotation and an equation. Every token here costs CPU time."""

import dspy

CIRCULAR = "A first try gave 0, because it set two different things equal. Write ? for what the problem does not give."
WRONG_GOAL = "Its answer was not the thing that the problem asks for."


class Ground(dspy.Signature):
    """Write each fact of the problem on a line: its words in quotes, then an equation. Use only the problem's numbers,
    and leave all arithmetic undone. Write ? for a quantity that the problem does not give. End with `answer`."""

    question: str = dspy.InputField()
    facts: str = dspy.OutputField()


def on_open(names: str) -> str:
    return f"A first try found no value for: {names}. If the problem settles it, write that equation. If not, keep ?"


def on_inexact(words: str) -> str:
    return f'The words "{words}" give no exact number. Write ? for that quantity, and use it in the equations.'


def on_fault(explanation: str) -> str:
    return f"A first try failed. {explanation} Write what the problem says, fact by fact."


def on_key(answer: str, key: str) -> str:
    return f"A first try gave {answer}, and the key says {key}. Either may be wrong. Write what the problem says."
