"""The formalizer's prompt: a word problem in, variables and equations out."""

from collections.abc import Mapping
from typing import Any

import dspy

from wellposed.signatures.classifier import reworded

NOTATION = """\
Put each formal statement in double square brackets. Prose around them is ignored.
- [[var NAME: KIND]] introduces a variable, right after the words that say what it stands for. KIND is count (whole, \
not negative), amount (not negative), integer, number (any real), or given (a letter that the problem itself supplies).
- [[eq LEFT = RIGHT]] states a fact; < <= > >= != work too. Write + - * / ^, a:b = 2:3, n!, pi, sqrt abs floor ceil \
min max mod gcd lcm exp ln, log(x, base), round(x, places), binomial(n, k), perm(n, k), and sin cos tan asin acos atan \
(radians, or sin(30°)). Leave units out.
- [[answer NAME]] names the quantity asked for, and [[answer a, b]] several. If they could be swapped, state a <= b."""

PRINCIPLES = """\
Keep to five principles:
1. Every sentence does one thing: it introduces a variable, or it states an equation.
2. The final sentence says which variable holds the answer.
3. An equation mentions only variables that were introduced before it.
4. No quantity gets a second variable.
5. Every number in the question is put to use."""

_STEP_BY_STEP = """\
Restate the word problem as variables and equations, one small step at a time. Say what is true of the quantities \
instead of planning how to compute them, and state only what the problem gives or what is common knowledge."""

_ONE_STEP = "Write the answer to the word problem as a single equation with numbers only on its right, then name it."


_SOLVER_COMPUTES = "A solver does the arithmetic, so do none yourself."
_STORED_NOTATION = "".join(NOTATION.splitlines(keepends=True)[:2])
RULES_LEAD = "Avoid the usual mistakes:"
_OBJECTION = "\n\nNote from the solver: "
FAILED = (  # without the rejected formalization: shown it, a small model mostly copies it
    "A first try failed. {}\nThink it through again, then give one equation for each fact, so that every number you "
    "need stands in an equation. Make up nothing that the problem does not give."
)


class Formalize(dspy.Signature):
    __doc__ = f"{_STEP_BY_STEP} {_SOLVER_COMPUTES}\n\n{PRINCIPLES}"

    question: str = dspy.InputField(desc="a math word problem")
    formalization: str = dspy.OutputField(desc="the problem restated in the notation")


def formalizer_signature(
    *, principles: bool = True, one_step: bool = False, use_solver: bool = True
) -> type[dspy.Signature]:
    """The paper's variants. The principles concern steps, so the one-step prompt leaves them out."""
    parts = [
        _ONE_STEP if one_step else _STEP_BY_STEP,
        _SOLVER_COMPUTES if use_solver else "Then solve your equations.",
    ]
    sections = [" ".join(parts), *([PRINCIPLES] if principles and not one_step else [])]
    signature: type[dspy.Signature] = Formalize.with_instructions("\n\n".join(sections))
    if not use_solver:
        signature = signature.append("answer", dspy.OutputField(desc="the answer, as a bare number"), type_=str)
    return signature


def with_notation(signature: Any, rules: str) -> Any:
    """The signature with `rules` in place of its first blank line. A format 1 export has them in its instructions."""
    if _STORED_NOTATION in signature.instructions:
        return signature
    task, _, rest = signature.instructions.partition("\n\n")
    return reworded(signature, f"{task}{rules}{rest}".strip())


def render_formalizer(instructions: str, rules: Mapping[str, str]) -> str:
    """The formalizer's prompt, for the model that reflects on it."""
    return "\n\n".join(
        [instructions, *(f"## The rule against: {name}\n{text}" for name, text in rules.items() if text)]
    )


def reworking_signature(signature: Any) -> Any:
    """For a second try. Asked the same way again, a small model mostly repeats its mistake."""
    reasoning = dspy.OutputField(desc="the problem worked out in plain words")
    return signature.prepend("reasoning", reasoning, type_=str)


def with_objection(question: str, objection: str) -> str:
    """A retry adds to the question, so that the instructions and examples before it stay cached."""
    return f"{question}{_OBJECTION}{objection}" if objection else question


def without_objection(text: str) -> str:
    return text.rpartition(_OBJECTION)[0] or text
