"""The two baselines that declarative solving is measured against: chain of thought, and PAL."""

import math
import re
import textwrap
from fractions import Fraction
from typing import Any

import dspy

from wellposed.errors import import_extra
from wellposed.lm import Predictor
from wellposed.programs.base import Program, require_text
from wellposed.programs.formalizer import worked_examples
from wellposed.programs.sandbox import run_python
from wellposed.signatures.baselines import Reason, WriteProgram
from wellposed.solver.keys.matching import read_key

_FENCED = re.compile(r"```[ \t]*(?:python3?|py)?[ \t]*\n(.*?)```", re.DOTALL | re.IGNORECASE)
_LARGEST = 10**300


def with_examples(signature: type[dspy.Signature], shots: int) -> Predictor:
    predictor = Predictor(signature)
    examples = worked_examples("baselines", shots)
    predictor.demos = [dspy.Example({field: example[field] for field in signature.fields}) for example in examples]
    return predictor


class ChainOfThoughtSolver(Program):
    """The model does the arithmetic itself: `solver(question=...)` has `reasoning`, `answer` and `value`.

    `value` is None unless `answer` is one number. `shots` is how many worked examples the prompt shows, up to eight.
    """

    is_one_call = True

    def __init__(self, *, shots: int = 3) -> None:
        super().__init__()
        self.shots = shots
        self.reason = with_examples(Reason, shots)

    def options(self) -> dict[str, Any]:
        return {"shots": self.shots}

    def forward(self, question: str) -> dspy.Prediction:
        require_text(question)
        reply = self.reason(question=question)
        return dspy.Prediction(reasoning=reply.reasoning, answer=reply.answer, value=number_of(reply.answer))


class PALSolver(Program):
    """The model writes Python, and a sandbox runs it: the result has `program`, `answer`, `value` and `error`.

    When the program fails or returns no number, `answer` and `value` are None and `error` says why.

    Args:
        shots: How many worked examples the prompt shows, up to eight.
        seconds: How long a program may run.
    """

    def __init__(self, *, shots: int = 3, seconds: float = 5.0) -> None:
        super().__init__()
        import_extra("pydantic_monty", "sandbox")  # say that it is missing before a call is paid for
        self.shots, self.seconds = shots, seconds
        self.write = with_examples(WriteProgram, shots)

    def options(self) -> dict[str, Any]:
        return {"shots": self.shots, "seconds": self.seconds}

    def forward(self, question: str) -> dspy.Prediction:
        require_text(question)
        program = self.write(question=question).program
        if fenced := _FENCED.search(program):
            program = textwrap.dedent(fenced[1]).strip()
        returned, error = run_python(f"{program}\n\nsolution()", seconds=self.seconds)
        if error or (value := number_of(returned)) is None:
            error = error or f"solution() returned no usable number, but a {type(returned).__name__}"
            return dspy.Prediction(program=program, answer=None, value=None, error=error)
        return dspy.Prediction(program=program, answer=str(returned), value=value, error=None)


def number_of(answer: object) -> Fraction | None:
    """Text is read leniently, so that "$1,200" or "8 apples" costs a baseline nothing. "25%" is 25."""
    if isinstance(answer, str):
        key = read_key(answer)
        return None if key is None else key.number * key.scale
    if isinstance(answer, float):
        return Fraction(str(answer)) if math.isfinite(answer) else None
    return Fraction(answer) if type(answer) is int and abs(answer) < _LARGEST else None
