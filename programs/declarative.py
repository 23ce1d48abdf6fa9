"""Solving by declaration: the model states variables and equations, and SymPy solves them."""

import asyncio
import json
from importlib.resources import files
from typing import Any

import dspy

from wellposed.errors import InputError
from wellposed.programs.base import Messages, Program, require_text
from wellposed.programs.formalizer import Formalizer
from wellposed.signatures.solving import (
    NOTATION,
    formalizer_signature,
    on_rejected,
    reworking_signature,
    with_objection,
)
from wellposed.solver import solve


def worked_examples(name: str, shots: int) -> list[dict[str, str]]:
    """The first `shots` problems of one file in data/worked."""
    lines = (files("wellposed.data") / "worked" / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    if not 0 <= shots <= len(lines):
        raise InputError(f"shots must be from 0 to {len(lines)}, not {shots}")
    return [json.loads(line) for line in lines[:shots]]


def sympy_tool() -> dspy.Tool:
    """The solver as a tool for agents such as `dspy.ReAct`."""

    def solve_equations(formalization: str) -> dict[str, Any]:
        return solve(formalization).to_dict()

    description = "Solve equations exactly, or say why they have no single answer."
    return dspy.Tool(solve_equations, desc=description, arg_desc={"formalization": NOTATION})


class DeclarativeSolver(Program):
    """Solve a word problem: `solver(question=...)` has `formalization`, `solution`, `answer` and `value`.

    `answer` (text) and `value` (exact) are None unless there is exactly one answer; `solution` says why. Where
    several things are asked, `value` is a tuple in the order asked.

    Args:
        shots: How many worked examples the prompt shows, up to eight.
        principles: Whether the prompt states the five principles.
        one_step: Ask for a single equation in place of small steps.
        use_solver: When false, the model solves its own equations, and `solution` is None.
        retries: How many times to ask again, with the solver's message and room to reason, while there is no single
            answer. A model may then make up a fact that the problem lacks, so find flaws with `Checker`. 0 is the
            paper's form.
    """

    def __init__(
        self,
        *,
        shots: int = 3,
        principles: bool = True,
        one_step: bool = False,
        use_solver: bool = True,
        retries: int = 0,
    ) -> None:
        super().__init__()
        if retries < 0 or (retries and not use_solver):
            raise InputError(f"retries must be 0{' or more' if use_solver else ' without the solver'}, not {retries}")
        self.retries = retries
        self.shots, self.principles, self.one_step, self.use_solver = shots, principles, one_step, use_solver
        signature = formalizer_signature(principles=principles, one_step=one_step, use_solver=use_solver)
        self.formalize = self._formalizer(signature)
        if retries:
            self.rework = self._formalizer(reworking_signature(signature))

    def _formalizer(self, signature: type[dspy.Signature]) -> Formalizer:
        formalizer = Formalizer(signature)
        declarative, baselines = (worked_examples(name, self.shots) for name in ("declarative", "baselines"))
        for declared, reasoned in zip(declarative, baselines, strict=True):  # the same problems, in the same order
            example = reasoned | declared | ({"formalization": declared["one_step"]} if self.one_step else {})
            formalizer.demos.append(dspy.Example({field: example[field] for field in signature.fields}))
        return formalizer

    def options(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("shots", "principles", "one_step", "use_solver")}
        return options | ({"retries": self.retries} if self.retries else {})

    def opening_prompts(self, question: str) -> list[Messages]:
        return [self.formalize.messages(question=question)]

    def forward(self, question: str) -> dspy.Prediction:
        require_text(question)
        return self._retry(question, self.formalize(question=question))

    async def aforward(self, question: str) -> dspy.Prediction:
        require_text(question)
        return await asyncio.to_thread(self._retry, question, await self.formalize.acall(question=question))

    def _retry(self, question: str, reply: dspy.Prediction) -> dspy.Prediction:
        result = self._finish(question, reply)
        for _ in range(self.retries):
            solution = result.solution
            if solution.answer is not None or solution.interrupted:
                break
            objection = on_rejected([solution.explanation, *solution.notes])
            result = self._finish(question, self.rework(question=with_objection(question, objection)))
        return result

    def _finish(self, question: str, reply: dspy.Prediction) -> dspy.Prediction:
        # The model's own answer goes through the same parser, so that "10/3" and "$1,200" are read exactly.
        text = reply.formalization if self.use_solver else f"[[answer {reply.answer}]]"
        solution = solve(text, question=question)
        return dspy.Prediction(
            formalization=reply.formalization,
            solution=solution if self.use_solver else None,
            answer=solution.answer,
            value=solution.value,
        )
