"""The soundness check for a small model. Its opinions are near chance, so only its answers and equations are used."""

from collections.abc import Sequence
from typing import cast

from wellposed.errors import CouldNotTell
from wellposed.findings import Evidence, Finding
from wellposed.programs.base import Messages
from wellposed.programs.checking.evidence import ANSWER_KEY, Examination, solver_evidence
from wellposed.programs.checking.grounding import GOAL, Grounded
from wellposed.programs.checking.request import Request, same_answer
from wellposed.programs.checking.risk import AMBIGUOUS
from wellposed.programs.checking.routes import KeyTest, Route, from_responses
from wellposed.programs.checking.stages import Decision, Method, Opinion
from wellposed.programs.checking.wording import Wording
from wellposed.programs.formalizer import with_retries
from wellposed.programs.two_routes import Answers, Grounder, InWords
from wellposed.signatures import grounding as say
from wellposed.solver import Status

_TYPES = {
    "missing_quantity": "MissingFact",
    "conflict": "Contradiction",
    "impossible_value": "Impossible",
    "no_question": "NoQuestion",
}
# Risks that rank the ways in which the routes can fall. They are not calibrated.
_PROVED, _PROVED_BUT_SOLVED, _SCATTERED = 0.85, 0.45, 0.4
_ByAgreeing = dict[tuple[str, ...], float]
_SOUND: _ByAgreeing = {("solver", "words"): 0.05, ("solver", "third"): 0.15, ("words", "third"): 0.15}
_WRONG_KEY: _ByAgreeing = {("solver", "words"): 0.9, ("solver", "third"): 0.7, ("words", "third"): 0.75}
_PER_RETRY, _OUTVOTED = 0.05, 0.2


class EmbeddedMethod(Method):
    """Solve in words and by equations. Accuse the text if a fault survives a second try, and the key if two agree."""

    def __init__(self) -> None:
        super().__init__()
        self.words = InWords()
        self.ground = Grounder()

    def opening_prompts(self, request: Request) -> list[Messages]:
        return [each.messages(question=request.question) for each in (self.words.reason, self.ground)]

    def further_prompts(self, request: Request) -> list[Messages]:
        question = request.question
        return [self.ground.messages(question=question), self.words.settle.messages(question=question, hint="")]

    def opinion(self, request: Request) -> Opinion:
        answer = self.words(request.question)
        return Opinion(routes=[*from_responses(request), *([_route(request, "words", answer)] if answer else [])])

    def formalize(self, request: Request, opinion: Opinion) -> list[Examination]:
        tries = with_retries(
            lambda objection: self.ground.equations(request.question, objection), _Story(request, opinion).objection
        )
        return [Examination(request, (each,)) for each in reversed(tries)]

    def decide(self, request: Request, opinion: Opinion, examinations: Sequence[Examination]) -> Decision:
        """Raises `CouldNotTell` where the routes neither clear the problem nor agree on what is wrong."""
        story = _Story(request, opinion)
        first, last = cast(Grounded, examinations[-1].main), cast(Grounded, examinations[0].main)
        if flaw := story.flaw(first, last):
            return Decision([flaw], KeyTest("unchecked" if request.key else "absent"), risk=flaw.chance)
        solved = story.answer(first, last)
        if not (solved or request.key):  # words alone cannot show that nothing is missing
            raise CouldNotTell(f"could not tell: {story.why_no_answer(last)}")
        answers = self.words.reconcile(request.question, story.in_words, solved)
        responses = [route for route in opinion.routes if route.by == "responses"]
        return _weigh(request, answers, responses, _PER_RETRY * (first is not last))


def _weigh(request: Request, answers: Answers, responses: Sequence[Route], added_risk: float) -> Decision:
    """The verdict on a problem with no proven flaw, by which answers agree with each other and with the key."""
    given = {name: _route(request, name, answer) for name, answer in answers.given.items()}
    agreeing, routes = [given[name] for name in answers.agreeing], [*given.values(), *responses]
    told = ", ".join(dict.fromkeys(route.answer for route in given.values())) or "no answer"
    vouched = any(route.reaches_key for route in responses)
    if len(agreeing) < 2:
        if sum(route.reaches_key is False for route in given.values()) < 2 or vouched:
            raise CouldNotTell(f"could not tell: no two attempts agree, and they gave {told}")
        reason = f"No two attempts agree, and most miss the key: they gave {told}."
        doubt = request.finding(AMBIGUOUS, reason=reason, chance=_SCATTERED)
        return Decision([doubt], KeyTest("unchecked", routes), risk=_SCATTERED)
    verdicts = {route.reaches_key for route in agreeing}
    if verdicts != {False}:
        key = KeyTest("agrees", agreeing) if True in verdicts else KeyTest("unchecked", routes)
        risk = round(_SOUND[answers.agreeing] + added_risk, 2)
        return Decision([], key if request.key else KeyTest("absent"), risk=risk, answer=answers.best)
    if vouched:
        raise CouldNotTell(f"could not tell: the responses reach the key, but the model gave {told}")
    key = KeyTest("disagrees", agreeing)
    risk = round(_WRONG_KEY[answers.agreeing] - _OUTVOTED * any(route.reaches_key for route in routes), 2)
    finding = request.finding(ANSWER_KEY, evidence=key.evidence(request), chance=risk)
    return Decision([finding], key, risk=risk, answer=answers.best)


def _route(request: Request, name: str, answer: str) -> Route:
    return Route("solver" if name == "solver" else "model", answer, request.fits(answer))


class _Story:
    """The rules that tell a fault of the problem from a slip in its equations."""

    def __init__(self, request: Request, opinion: Opinion) -> None:
        self.request = request
        wording = Wording(request.question)
        self.asks, self.inexact = wording.asks, wording.inexact_words()
        words = next((route for route in opinion.routes if route.by == "model"), None)
        self.in_words = words.answer if words else None
        self.words_reach_key = bool(words and words.reaches_key)

    def objection(self, grounded: Grounded) -> str:
        """What the model is told before a second try. Empty if there is no need of one."""
        solution = grounded.solution
        if grounded.reminder:
            return grounded.reminder
        if self.inexact and not grounded.has_unknown:
            return say.INEXACT.format(self.inexact[0])
        if solution.status is not Status.SOLVED:
            return "" if self._borne_out(grounded) else say.FAILED.format(solution.explanation)
        return say.CIRCULAR if solution.value == 0 and not self.request.fits(0) else ""  # 0 is seldom meant

    def flaw(self, first: Grounded, last: Grounded) -> Finding | None:
        """What the last try proves, if something beside that try speaks for it."""
        proof, earlier = self._proof(last), self._proof(first)
        if proof is None:
            return None
        kind = proof.kind
        if kind == "impossible_value" and self._borne_out(last):
            return self._finding(last, proof, _PROVED)
        came_back = (earlier and earlier.kind == kind) or first.solution.value == 0
        if kind != "missing_quantity":
            stands = came_back and not (kind == "impossible_value" and self.words_reach_key)
        else:
            # A name that was never defined is more often a slip than a gap, and a key can tell.
            meant = last.has_unknown or not self.request.key
            stands = bool(self.inexact) or (came_back and meant and not self.words_reach_key)
        return self._finding(last, proof, _PROVED_BUT_SOLVED if self.words_reach_key else _PROVED) if stands else None

    def answer(self, first: Grounded, last: Grounded) -> str | None:
        """The equations' answer. Inexact words count as beside the point if two tries reach it without them."""
        steady = first.solution.value == last.solution.value
        overlooks = self.inexact and not last.has_unknown and not steady
        return last.solution.answer if self.asks and not overlooks else None

    def why_no_answer(self, last: Grounded) -> str:
        """Why the equations give no answer to go by."""
        if last.solution.status is not Status.SOLVED:
            return f"two formalizations do not agree on a flaw. The second: {last.solution.explanation}"
        return f'the model found no place for "{self.inexact[0]}"' if self.asks else "the problem seems to ask nothing"

    def _borne_out(self, grounded: Grounded) -> bool:
        """Whether the key or the reasoning in words shows that an impossible story's arithmetic is right."""
        answer = grounded.answer
        return bool(answer and (self.request.fits(answer) or same_answer(answer, self.in_words, self.request.question)))

    def _proof(self, grounded: Grounded) -> Evidence | None:
        if self.asks != grounded.solution.has_goal:  # the model made up a question, or missed one
            return None
        proof = solver_evidence(grounded.solution, grounded.formalization)
        return proof if proof and proof.kind in _TYPES else None

    def _finding(self, grounded: Grounded, proof: Evidence, chance: float) -> Finding:
        solution = grounded.solution
        names = [variable.name for variable in (*solution.missing, *(each.variable for each in solution.violations))]
        name = min(names, key=lambda name: (name not in grounded.why_unknown, name == GOAL), default="")
        reason = f"{grounded.why_unknown[name]} {proof.summary}" if name in grounded.why_unknown else proof.summary
        quote = self.inexact[0] if solution.missing and self.inexact else grounded.quotes.get(name, "")
        return self.request.finding(_TYPES[proof.kind], quote, reason, proof, chance)
