"""Solving a problem by two routes that cannot see each other: reasoning in words, and equations for the solver."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import dspy

from wellposed.errors import ReplyError
from wellposed.lm import Predictor, is_embedded
from wellposed.programs.base import Messages, Program, require_text
from wellposed.programs.baselines import number_of, with_examples
from wellposed.programs.checking.grounding import Grounded, facts_grammar, ground
from wellposed.programs.checking.request import same_answer
from wellposed.programs.checking.wording import Wording
from wellposed.programs.formalizer import DeclarativeSolver, with_retries, worked_examples
from wellposed.signatures.baselines import Reason
from wellposed.signatures.formalizer import with_objection, without_objection
from wellposed.signatures.grounding import FAILED, WRONG, Ground, Settle, on_difference
from wellposed.solver import Status
from wellposed.solver.notation.numerals import numbers_in

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")  # a model that cannot copy the comma garbles the number


@dataclass(frozen=True)
class Answers:
    """What the attempts at one problem gave.

    Attributes:
        given: The answers of "solver", "words" and, where those two differ, "third". One that gave none is left out.
        agreeing: The two that agree or, failing that, the one to trust most.
    """

    given: Mapping[str, str]
    agreeing: tuple[str, ...]

    @property
    def best(self) -> str | None:
        return self.given[self.agreeing[0]] if self.agreeing else None


class InWords(dspy.Module):
    """The route that needs no equations, and the third attempt that settles a difference."""

    def __init__(self) -> None:
        super().__init__()
        self.reason = with_examples(Reason, shots=3)
        self.settle = Predictor(Settle)

    def forward(self, question: str) -> str | None:
        return _answer(self.reason, question=question)

    def reconcile(self, question: str, words: str | None, solver: str | None) -> Answers:
        attempts = {"solver": solver, "words": words}
        if not same_answer(solver, words, question):
            attempts["third"] = _answer(self.settle, question=question, hint=on_difference(words, solver))
        given = {name: answer for name, answer in attempts.items() if answer}
        pairs = (pair for pair in combinations(given, 2) if same_answer(given[pair[0]], given[pair[1]], question))
        alone = tuple(name for name in ("words", "third", "solver") if name in given)[:1]
        return Answers(given, next(pairs, alone))


class Grounder(Predictor):
    """A small model's formalizer: bare equations, which are then held to the problem's own numbers."""

    def __init__(self) -> None:
        super().__init__(Ground)
        self.demos = [dspy.Example(example) for example in worked_examples("grounded", 9)]

    def grammars(self, signature: type[dspy.Signature], inputs: Mapping[str, Any]) -> dict[str, str]:
        return {"facts": facts_grammar(without_objection(inputs["question"]))}

    def equations(self, question: str, objection: str = "") -> Grounded:
        asked = with_objection(_THOUSANDS.sub("", question), objection)
        # Set on the predictor, the cap would keep a batch from sending the other calls' prompts in one round.
        return ground(self(question=asked, config={"max_tokens": 400}).facts, question)


class TwoRouteSolver(Program):
    """Solve a word problem in words and by equations: `solver(question=...)` has `answer`, `value`, `confirmed`.

    `confirmed` says whether both routes reached the answer. Where they differ, a third attempt is told so, and settles
    it. `formalization` and `solution` are those of the equations. Where these show that the problem has no single
    answer, `answer` is None and `solution` says why.
    """

    def __init__(self) -> None:
        super().__init__()
        self.words = InWords()
        self.declarative = DeclarativeSolver()
        self.ground = Grounder()

    def options(self) -> dict[str, Any]:
        return {}

    def opening_prompts(self, question: str) -> list[Messages]:
        formalizer = self.ground if is_embedded(self.ground.lm) else self.declarative.formalize
        return [self.words.reason.messages(question=question), formalizer.messages(question=question)]

    def forward(self, question: str) -> dspy.Prediction:
        require_text(question)
        in_words = self.words(question)
        if is_embedded(self.ground.lm):
            equations, flawed = self._grounded(question, in_words)
        else:
            equations = self.declarative(question=question)
            flawed = equations.solution.status not in (Status.SOLVED, Status.INVALID, Status.LIMIT)
        solution = equations.solution
        answers = Answers({}, ()) if flawed else self.words.reconcile(question, in_words, solution.answer)
        answer = None if solution.missing and len(answers.agreeing) < 2 else answers.best  # or it would be a guess
        return dspy.Prediction(
            answer=answer,
            value=solution.value if "solver" in answers.agreeing else number_of(answer),
            confirmed=answers.agreeing == ("solver", "words"),  # not by the third attempt, which was told both
            formalization=equations.formalization,
            solution=solution,
        )

    def _grounded(self, question: str, in_words: str | None) -> tuple[Grounded, bool]:
        """A small model's equations, and whether their fault is the problem's own and not a slip.

        Equations that miss the answer in words get a second try, which is not told that answer.
        """

        def objection(equations: Grounded) -> str:
            if not (answer := equations.solution.answer):
                return equations.reminder or FAILED.format(equations.solution.explanation)
            return "" if same_answer(answer, in_words, question) else WRONG.format(answer)

        tries = with_retries(partial(self.ground.equations, question), objection)
        kept = tries[0] if tries[0].solution.answer and objection(tries[-1]) else tries[-1]
        if kept.solution.missing:  # a gap is believed only if the model or the words point to it
            return kept, kept.has_unknown or bool(Wording(question).inexact_words())
        return kept, {each.solution.status for each in tries} in ({Status.INCONSISTENT}, {Status.IMPLAUSIBLE})


def _answer(predictor: Predictor, **inputs: str) -> str | None:
    """None for a reply that is cut, or that gives no number: the other attempts may still agree."""
    try:
        answer = str(predictor(**inputs).answer).strip()
    except ReplyError:
        return None
    return answer if numbers_in(answer) else None
