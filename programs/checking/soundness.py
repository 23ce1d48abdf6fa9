"""The soundness check: one short, blind call for every problem, and proof for those that it leaves in doubt."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, cast

from wellposed.data import load_taxonomy
from wellposed.errors import ReplyError
from wellposed.findings import Evidence
from wellposed.lm import Predictor
from wellposed.programs.base import Messages
from wellposed.programs.checking.evidence import ANSWER_KEY, Attempt, Examination, differing_readings, examine
from wellposed.programs.checking.replies import is_value, read_chance, read_doubts, said
from wellposed.programs.checking.request import Request, same_answer
from wellposed.programs.checking.risk import AMBIGUOUS, MAX_RISK, WORTH_A_LOOK, Doubt, merge, strongest, with_labels
from wellposed.programs.checking.routes import KeyTest, Route, from_responses, judge_key
from wellposed.programs.checking.stages import Decision, Method, Opinion
from wellposed.programs.classifier import Classifier
from wellposed.programs.formalizer import Formalizer
from wellposed.signatures import soundness as wording
from wellposed.signatures.checking import with_guide
from wellposed.signatures.classifier import classifier_signature
from wellposed.taxonomy import Taxonomy
from wellposed.text import language, words

_NO_QUESTION = "NoQuestion"
_ABOUT_THE_ANSWER = {"MissingFact", AMBIGUOUS, "Contradiction", "Impossible", "Mismatch", _NO_QUESTION, "MissingFigure"}

_DOUBTED = 0.1  # from this chance of a flaw on, the blind call is not the last
_MOST_SOLUTIONS = 3  # blind ones, while the key is neither reached nor refuted
_LIKELY = 0.5
_FORESEEN = 0.3  # a doubt this strong and a proof of the same kind were reached apart, and need no third opinion

# What evidence weighs, as the chance that the problem or its key is at fault.
_PROVEN = 0.8
_KEY_TAKES_RIVAL = 0.7  # the key's author read the problem one way, and a solver who had no key read it another
_SOLVERS_DIFFER = 0.4


def is_soundness(taxonomy: Taxonomy) -> bool:
    """Whether this is the `soundness` taxonomy, perhaps with types of the user's own added."""
    return set(_stock().names).issubset(taxonomy.names)


class Grader(Predictor):
    """Refuses a reply whose `chance` cannot be read, before it is cached."""

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        if read_chance(outputs["chance"]) is None:
            raise ReplyError("the model did not say how likely a fault is")
        return outputs


class Screener(Predictor):
    """Refuses a reply whose doubts cannot be read, before it is cached."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        super().__init__(wording.Screen)
        self.taxonomy = taxonomy

    def guide(self, request: Request) -> str:
        sees_key = "key" in self.signature.fields  # only the screen of a format 1 export does
        shown = {name: each for name, each in request.classifier.definitions.items() if sees_key or name != ANSWER_KEY}
        return wording.screening_guide(shown, language(request.question))

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        read_doubts(outputs["doubts"], self.taxonomy)
        return outputs


class SoundnessMethod(Method):
    """Spends a call only where it can change the verdict. Only `compare` and `confirm` ever see the key."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        super().__init__()
        self.solve = Grader(wording.SolveBlind)
        self.compare = Predictor(wording.Compare)
        self.screen = Screener(taxonomy)
        self.restate = Formalizer(wording.Restate, wording.RESTATE_RULES)
        self.confirm = Grader(wording.Confirm)

    def opinion(self, request: Request) -> Opinion:
        """The blind solutions and, unless they clear the problem and reach its key, the screen's typed doubts."""
        routes = list(from_responses(request))
        if self._opens_blind(request):
            solutions = [self._solve(request, vote) for vote in range(request.votes)]
            routes += [route for _, found in solutions for route in found]
            sure = all(found and chance < _DOUBTED for chance, found in solutions)
            if sure and all(route.reaches_key if request.key else is_value(route.answer) for route in routes):
                votes = [[Doubt(chance, AMBIGUOUS)] for chance, _ in solutions]  # never shown, so any type will do
                return Opinion(votes=votes, routes=routes)
        votes, labels = [self._screen(request, vote) for vote in range(request.votes)], []
        if _has_learnt(request.classifier):
            labels = [name for name in request.classifier(question=request.question).error_types if name != ANSWER_KEY]
            votes = [with_labels(vote, labels) for vote in votes]
        return Opinion(labels, votes, routes)

    def formalize(self, request: Request, opinion: Opinion) -> list[Examination]:
        """The solver is needed for a key that is in question, or a doubt that it could prove."""
        doubts = merge(opinion.votes)
        provable = strongest(doubt for doubt in doubts if request.taxonomy[doubt.error_type].evidence) >= WORTH_A_LOOK
        key_reached = opinion.routes and all(route.reaches_key for route in opinion.routes)
        if not (request.prove or provable or (request.key and not key_reached)):
            return []
        asks = strongest(doubt for doubt in doubts if doubt.error_type == _NO_QUESTION) < WORTH_A_LOOK
        tries = (examine(partial(self._restate, request, vote, asks)) for vote in range(request.votes))
        return sorted((each for found in tries for each in found), key=lambda each: each.answer is None)

    def decide(self, request: Request, opinion: Opinion, examinations: Sequence[Examination]) -> Decision:
        proofs = self._proofs(examinations, merge(opinion.votes))
        doubted = strongest(each for each in merge(opinion.votes, proofs) if each.error_type in _ABOUT_THE_ANSWER)
        key, refutation = self._test_key(request, opinion, examinations, worth_solving=doubted < _LIKELY)
        proofs += refutation
        solved = examinations[0].main.solution.answer if examinations else None
        if key.status in ("agrees", "disagrees") and "solver" not in key.checked_by:
            solved = key.routes[0].answer
        disputed = key.status == "unchecked" and any(route.reaches_key is not None for route in key.routes)
        findings = [
            request.finding(doubt.error_type, doubt.quote, doubt.reason, doubt.evidence, round(doubt.chance, 3))
            for doubt in merge(opinion.votes, proofs)
            if doubt.evidence or doubt.chance >= WORTH_A_LOOK
        ]
        answer = None if disputed or doubted > MAX_RISK else solved
        return Decision(findings, key, risk=opinion.risk(proofs), answer=answer)

    def _test_key(
        self, request: Request, opinion: Opinion, examinations: Sequence[Examination], *, worth_solving: bool
    ) -> tuple[KeyTest, list[Doubt]]:
        """What became of the key, and the doubt about it if it is wrong."""
        same = cache(partial(self._same, request))
        routes = [*(route for each in examinations for route in each.routes), *opinion.routes]
        key = judge_key(request, routes, same)
        proof = next((each.evidence["answer_key"] for each in examinations if "answer_key" in each.evidence), None)
        solver_alone = key.status != "disagrees" and not any(each.some_reading_fits for each in examinations)
        if proof and solver_alone and (doubt := self._confirm(request, proof, ANSWER_KEY)).chance >= _LIKELY:
            return KeyTest("disagrees", routes[:1]), [doubt]
        # Where the notation cannot express a problem, or the routes differ, the model solves it again another way.
        asked = request.votes if self._opens_blind(request) else 0
        for vote in range(asked, _MOST_SOLUTIONS if worth_solving else 0):
            unreadable = any(route.by == "model" and route.reaches_key is None for route in routes)
            if key.status != "unchecked" or unreadable:  # no further answer would make the key comparable
                break
            routes += self._solve(request, vote)[1]
            key = judge_key(request, routes, same)
        if key.status != "disagrees":
            return key, []
        evidence = proof if proof and "solver" in key.checked_by else key.evidence(request)
        return key, [Doubt(_PROVEN, ANSWER_KEY, evidence=evidence)]

    def _opens_blind(self, request: Request) -> bool:
        """The blind call knows nothing of the user's own types or labels, so it cannot clear a problem of them."""
        return not (request.prove or has_own_rules(request.classifier))

    def _solve(self, request: Request, vote: int) -> tuple[float, list[Route]]:
        """The chance of a flaw, and the model's answer if it found one."""
        reply = self.solve(**_inputs(self.solve, request, vote))
        chance = read_chance(reply.chance) or 0.0
        if not (answer := said(reply.answer)):
            return chance, []
        reaches_key = request.fits(answer)
        if request.key and reaches_key is None:
            reaches_key = self._compare(request, answer, request.key)
        return chance, [Route("model", answer, reaches_key)]

    def _same(self, request: Request, first: str, second: str) -> bool | None:
        verdict = same_answer(first, second, request.question)
        return self._compare(request, first, second) if verdict is None else verdict

    def _compare(self, request: Request, first: str, second: str) -> bool | None:
        """Ask the model about two answers that no computation could compare."""
        reply = self.compare(question=request.question, first=first, second=second)
        return {"yes": True, "no": False}.get("".join(words(reply.same)[:1]))

    def _screen(self, request: Request, vote: int) -> list[Doubt]:
        doubts = read_doubts(self.screen(**_inputs(self.screen, request, vote)).doubts, request.taxonomy)
        return [doubt for doubt in doubts if doubt.error_type != ANSWER_KEY]  # only routes can refute a key

    def _restate(self, request: Request, vote: int, asks: bool, rejected: str) -> Examination | None:
        reply = self.restate(**_inputs(self.restate, request, vote, rejected))
        if not said(reply.formalization):
            return None
        attempts = [Attempt.of(reply.formalization, request.question, said(reply.reading))]
        if said(reply.rival_form):
            attempts.append(Attempt.of(reply.rival_form, request.question, said(reply.rival)))
        share = read_chance(reply.share) or 0.0
        return Examination(request, tuple(attempts), asks=asks, rival_share=share, unit=said(reply.unit))

    def _proofs(self, examinations: Sequence[Examination], doubts: list[Doubt]) -> list[Doubt]:
        """What the solver found against the text, each kind once, weakened by the votes that did not show it."""
        proofs = []
        for kind in dict.fromkeys(kind for each in examinations for kind in each.evidence if kind != "answer_key"):
            showing = [each for each in examinations if kind in each.evidence]
            proof = self._weigh(showing[0].evidence[kind], showing[0], doubts)
            proofs.append(replace(proof, chance=proof.chance * len(showing) / len(examinations)))
        if split := _disagreement(examinations):
            proofs.append(Doubt(_SOLVERS_DIFFER, AMBIGUOUS, evidence=split))
        return proofs

    def _weigh(self, evidence: Evidence, source: Examination, doubts: list[Doubt]) -> Doubt:
        taxonomy = source.request.taxonomy
        if evidence.kind == "readings":
            rival_keyed = source.some_reading_fits and not source.fits(source.answer)
            return Doubt(_KEY_TAKES_RIVAL if rival_keyed else source.rival_share, AMBIGUOUS, evidence=evidence)
        types = taxonomy.supported_by(evidence.kind)
        foreseen = [doubt.error_type for doubt in doubts if doubt.error_type in types and doubt.chance >= _FORESEEN]
        if foreseen:
            return Doubt(_PROVEN, foreseen[0], evidence=evidence)
        name = min(types, key=lambda name: taxonomy[name].evidence.index(evidence.kind))
        return self._confirm(source.request, evidence, name)

    def _confirm(self, request: Request, evidence: Evidence, name: str) -> Doubt:
        """The solver judges a formalization. Before that alone accuses a problem or its key, the model checks it."""
        reply = self.confirm(question=request.question, work=evidence.formalization, fault=evidence.summary)
        return Doubt(read_chance(reply.chance) or 0.0, name, reason=said(reply.reason), evidence=evidence)

    def opening_prompts(self, request: Request) -> list[Messages]:
        if self._opens_blind(request):
            return _each_vote(self.solve, request)
        learnt = request.classifier.opening_prompts(request.question) if _has_learnt(request.classifier) else []
        restates = request.evidence and (request.prove or (request.key and not request.responses))
        return [*learnt, *_each_vote(self.screen, request), *(_each_vote(self.restate, request) if restates else [])]

    def further_prompts(self, request: Request) -> list[Messages]:
        question, opening = request.question, self.opening_prompts(request)
        prompts = _each_vote(self.screen, request)
        if request.evidence:
            prompts += _each_vote(self.restate, request)
            prompts.append(self.confirm.messages(question=question, work=question, fault=question))
        if request.key:
            prompts.append(self.compare.messages(question=question, first=request.key, second=request.key))
            prompts += _each_vote(self.solve, replace(request, votes=_MOST_SOLUTIONS))
        return [prompt for prompt in prompts if prompt not in opening]


def _each_vote(predictor: Predictor, request: Request) -> list[Messages]:
    return [predictor.messages(**_inputs(predictor, request, vote)) for vote in range(request.votes)]


def _inputs(predictor: Predictor, request: Request, vote: int, rejected: str = "") -> dict[str, Any]:
    extra = wording.angle(vote) | ({"rejected": rejected} if rejected else {})
    signature = wording.with_inputs(cast(Any, predictor.prompt_signature()), *extra)
    if isinstance(predictor, Screener):
        signature = with_guide(signature, predictor.guide(request))
    key = {"key": request.key or "none"} if "key" in signature.fields else {}
    return {"signature": signature, "question": request.question, **key, **extra}


def has_own_rules(classifier: Classifier) -> bool:
    """Whether a `soundness` classifier holds types or lessons of the user's own."""
    return classifier.taxonomy.types != _stock().types or _has_learnt(classifier)


@cache
def _stock() -> Taxonomy:
    return load_taxonomy("soundness")


def _has_learnt(classifier: Classifier) -> bool:
    """Whether an optimizer, or the user, has taught it more than the screen is told by the taxonomy."""
    stock = classifier_signature(classifier.strategy, binary=classifier.binary).instructions
    taught = any(each.demos or each.nearest or each.signature.instructions != stock for each in classifier.labellers)
    return taught or any(
        definition.examples or definition.text != classifier.taxonomy[name].definition
        for name, definition in classifier.definitions.items()
    )


def _disagreement(examinations: Sequence[Examination]) -> Evidence | None:
    """Votes that each took what they thought the natural reading, and reached different answers."""
    alike = [each.main for each in examinations if each.unit == examinations[0].unit]
    named = (replace(each, reading=each.reading or f"formalization {number}") for number, each in enumerate(alike, 1))
    return differing_readings(named)
