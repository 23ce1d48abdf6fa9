"""The declarative formalizer: the model states variables and equations, and the SymPy tool solves them."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from typing import Any, TypeVar

import dspy

from wellposed.errors import InputError
from wellposed.lm import Predictor
from wellposed.programs.base import Messages, Program, require_text
from wellposed.signatures import formalizer as wording
from wellposed.solver import solve
from wellposed.solver.notation.grammar import notation_grammar

Try = TypeVar("Try")

_MOST_STEPS = 24


class Formalizer(Predictor):
    """One call that restates a problem in the solver's notation.

    The notation's `rules` join the instructions only when a prompt is made, so that no optimizer can rewrite them.
    """

    def __init__(self, signature: type[dspy.Signature], rules: str = f"\n\n{wording.NOTATION}\n\n") -> None:
        super().__init__(signature)
        self.rules = rules

    def prompt_signature(self) -> Any:
        return wording.with_notation(self.signature, self.rules)

    def grammars(self, signature: type[dspy.Signature], inputs: Mapping[str, Any]) -> dict[str, str]:
        """A model whose decoding can be constrained can write nothing but the notation."""
        # A problem under examination may ask for nothing, or for several things.
        goal_needed = "asked" not in signature.output_fields
        return {"formalization": notation_grammar(most_steps=_MOST_STEPS, goal_needed=goal_needed)}


def with_retries(formalize: Callable[[str], Try], objection: Callable[[Try], str], retries: int = 1) -> list[Try]:
    """Formalize, and formalize again while there is an objection to the last try. Every try is returned, in order.

    `formalize` is given the objection, which is empty the first time.
    """
    tries = [formalize("")]
    while len(tries) <= retries and (fault := objection(tries[-1])):
        tries.append(formalize(fault))
    return tries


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
    return dspy.Tool(solve_equations, desc=description, arg_desc={"formalization": wording.NOTATION})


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
        signature = wording.formalizer_signature(principles=principles, one_step=one_step, use_solver=use_solver)
        self.formalize = self._formalizer(signature)
        if retries:
            self.rework = self._formalizer(wording.reworking_signature(signature))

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
        return with_retries(partial(self._try, question), _objection, self.retries)[-1]

    def _try(self, question: str, objection: str) -> dspy.Prediction:
        reply = (self.rework if objection else self.formalize)(question=wording.with_objection(question, objection))
        # The model's own answer goes through the same parser, so that "10/3" and "$1,200" are read exactly.
        text = reply.formalization if self.use_solver else f"[[answer {reply.answer}]]"
        solution = solve(text, question=question)
        return dspy.Prediction(
            formalization=reply.formalization,
            solution=solution if self.use_solver else None,
            answer=solution.answer,
            value=solution.value,
        )


def _objection(result: dspy.Prediction) -> str:
    solution = result.solution
    if solution.answer is not None or solution.interrupted:
        return ""
    return wording.FAILED.format(" ".join([solution.explanation, *solution.notes]))
