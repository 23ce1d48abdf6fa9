"""The stages of a check, and the values that pass between them. `Checker` runs them in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import dspy

from wellposed.findings import Finding
from wellposed.programs.base import Messages
from wellposed.programs.checking.evidence import Examination
from wellposed.programs.checking.request import Request
from wellposed.programs.checking.risk import Doubt, either, strongest
from wellposed.programs.checking.routes import KeyTest, Route, from_responses


@dataclass(frozen=True)
class Opinion:
    """What a model makes of a problem before any equation is written.

    Attributes:
        labels: The types that a classifier gave.
        votes: The graded doubts, one list for each time that the model was asked.
        routes: The answers that were reached so far without the key.
    """

    labels: Sequence[str] = ()
    votes: Sequence[Sequence[Doubt]] = ()
    routes: Sequence[Route] = ()

    def risk(self, proofs: Sequence[Doubt] = ()) -> float | None:
        """Evidence only adds to the model's doubts: a clean solution does not clear one about the text."""
        return round(either(fmean(map(strongest, self.votes)), strongest(proofs)), 3) if self.votes else None


@dataclass(frozen=True)
class Decision:
    """What stands against a problem, strongest first, and what became of its key.

    With a `risk`, each finding has a chance, and the checker's cut then says which of them flag the problem.
    `answer` is None unless nothing speaks against its being the problem's one answer.
    """

    findings: Sequence[Finding]
    key: KeyTest
    worth_a_look: Sequence[Finding] = ()
    risk: float | None = None
    answer: str | None = None
    notes: Sequence[str] = ()


class Method(dspy.Module):
    """The model calls that fill the stages: whose opinion is taken, who formalizes, and what confirms a fault.

    A stage that a method does not fill makes no call.
    """

    def opinion(self, request: Request) -> Opinion:
        return Opinion(routes=from_responses(request))

    def formalize(self, request: Request, opinion: Opinion) -> Sequence[Examination]:
        """The problem restated and solved, the best try first. No prompt here shows the key or the opinion."""
        return []

    def decide(self, request: Request, opinion: Opinion, examinations: Sequence[Examination]) -> Decision:
        raise NotImplementedError

    def opening_prompts(self, request: Request) -> list[Messages]:
        """The prompts that are sent whatever the model replies."""
        return []

    def further_prompts(self, request: Request) -> list[Messages]:
        """The prompts that a doubted problem adds. Where one would hold an earlier reply, the question stands in."""
        return []


class Undisputed(Method):
    """No call at all, for a problem whose responses reach its key when only disputed ones are asked about."""

    def decide(self, request: Request, opinion: Opinion, examinations: Sequence[Examination]) -> Decision:
        note = "The responses reach the key, so the problem's text was not checked for flaws."
        return Decision([], KeyTest("agrees", opinion.routes), answer=opinion.routes[0].answer, notes=[note])
