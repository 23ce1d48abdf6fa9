"""Checking a problem: a model's opinion, joined with what the solver can prove."""

from collections.abc import Iterable
from typing import Any, Self, cast, get_args

import dspy

from wellposed.answers import is_placeholder
from wellposed.errors import InputError
from wellposed.lm import is_embedded
from wellposed.programs.base import Messages, Program, require_text
from wellposed.programs.checking.embedded import EmbeddedMethod
from wellposed.programs.checking.labelled import LabelMethod
from wellposed.programs.checking.request import Ask, Request
from wellposed.programs.checking.result import CheckResult
from wellposed.programs.checking.risk import MAX_RISK, divide
from wellposed.programs.checking.routes import from_responses
from wellposed.programs.checking.soundness import SoundnessMethod, is_soundness
from wellposed.programs.checking.stages import Method, Undisputed
from wellposed.programs.classifier import Classifier
from wellposed.programs.loading import shipped_classifier
from wellposed.signatures.classifier import render_guide
from wellposed.taxonomy import Taxonomy
from wellposed.text import language

_SETTINGS = ("evidence", "votes", "strict_keys", "rounded_keys", "prove", "ask")  # those that a `Request` carries


class Checker(Program):
    """Find what is wrong with a problem, and prove it where the solver can: `checker(question=..., answer=None)`.

    `responses=[...]` adds solutions that you already have, as further evidence on the key.
    The result is a `CheckResult`. A failed call, or a solver that was cut short, raises `ModelError`.

    Args:
        classifier: Gives the taxonomy, and labels of its own unless that is `soundness`, the default.
        evidence: When false, the model's opinion stands alone, without the solver.
        english, chinese: In place of `classifier`, one for each language. The one left out is the shipped one.
        max_risk: The highest risk that a sound problem may have. Only `soundness` gives a risk.
        votes: Under `soundness`, how many times the model is asked.
        strict_keys: A key must equal the answer: 3.33 does not stand for 10/3.
        rounded_keys: A key may be rounded to its own digits, as 18 for 17.6, though the question does not ask for it.
        prove: Send every problem to the solver, doubted or not.
        ask: With "disputed", a problem whose responses reach its key costs no call, and its text is not read.
    """

    def __init__(
        self,
        classifier: Classifier | None = None,
        *,
        evidence: bool = True,
        english: Classifier | None = None,
        chinese: Classifier | None = None,
        max_risk: float | None = None,
        votes: int = 1,
        strict_keys: bool = False,
        rounded_keys: bool = False,
        prove: bool = False,
        ask: Ask = "all",
    ) -> None:
        super().__init__()
        for part in (classifier, english, chinese):
            if part is not None and not isinstance(part, Classifier):
                raise InputError(f"a Checker is built on a Classifier, not a {type(part).__name__}")
        if english or chinese:
            if classifier:
                raise InputError("give a Checker one classifier, or one for each language, but not both")
            english, chinese = english or shipped_classifier("en"), chinese or shipped_classifier("zh")
            if english.taxonomy.names != chinese.taxonomy.names:
                raise InputError("the English and the Chinese classifier must have the same types")
        elif classifier is None:
            classifier = Classifier("soundness")
        self.classifier, self.english, self.chinese = classifier, english, chinese
        graded = is_soundness(self.taxonomy)
        self.method = SoundnessMethod(self.taxonomy) if graded else LabelMethod()
        self.embedded = EmbeddedMethod() if graded else None
        self.max_risk = MAX_RISK if graded else None
        self.evidence, self.votes, self.prove, self.ask = evidence, votes, prove, ask
        self.strict_keys, self.rounded_keys = strict_keys, rounded_keys
        self.configure(max_risk=max_risk)

    def forward(
        self, question: str, answer: object = None, responses: Iterable[str] = (), *, solve: bool = False
    ) -> CheckResult:
        """`solve` sends this one problem to the solver, as `prove` does every problem."""
        request = self.request(question, answer, responses, solve)
        method = self._method(request)

        opinion = method.opinion(request)
        examinations = method.formalize(request, opinion) if self.evidence else []  # each has the solver's evidence
        decision = method.decide(request, opinion, examinations)

        findings, worth_a_look = list(decision.findings), list(decision.worth_a_look)
        if decision.risk is not None and self.max_risk is not None:
            findings, worth_a_look = divide([*findings, *worth_a_look], decision.risk, self.max_risk)
        best = examinations[0] if examinations else None
        return CheckResult(
            status="flagged" if findings else "sound",
            risk=decision.risk,
            model_risk=opinion.risk(),
            key_status=decision.key.status,
            key_checked_by=decision.key.checked_by,
            error_types=list(dict.fromkeys(finding.error_type for finding in findings)),
            findings=findings,
            worth_a_look=worth_a_look,
            classifier_types=list(opinion.labels),
            answer=decision.answer,
            unit=best.unit if best else "",
            formalization=best.main.formalization if best else None,
            solution=best.main.solution if best else None,
            notes=[*(best.notes if best else []), *decision.key.notes, *decision.notes],
        )

    def opening_prompts(self, question: str, answer: object = None, responses: Iterable[str] = ()) -> list[Messages]:
        request = self.request(question, answer, responses)
        return self._method(request).opening_prompts(request)

    def further_prompts(self, question: str, answer: object = None, responses: Iterable[str] = ()) -> list[Messages]:
        """The prompts that are sent after the opening ones if the problem is doubted."""
        request = self.request(question, answer, responses)
        return self._method(request).further_prompts(request)

    def request(
        self, question: str, answer: object = None, responses: Iterable[str] = (), solve: bool = False
    ) -> Request:
        require_text(question)
        responses = (responses,) if isinstance(responses, str) else tuple(responses or ())
        if not all(isinstance(response, str) for response in responses):
            raise InputError("each of the responses must be the text of a solution")
        key = None if answer is None else str(answer).strip()
        if key == "<NA>" or is_placeholder(key):  # the first is how pandas gives an empty cell
            key = None
        settings = {name: getattr(self, name) for name in _SETTINGS}
        settings["prove"] |= solve
        return Request(question, key, self.classifier_for(question), responses, **settings)

    def _method(self, request: Request) -> Method:
        if request.ask == "disputed" and any(route.reaches_key for route in from_responses(request)):
            return Undisputed()
        # An embedded model's opinions are near chance, and long prompts take it minutes, so it has its own calls.
        lm = self.embedded and (self.embedded.ground.lm or dspy.settings.lm)
        return self.embedded if self.embedded and self.evidence and lm and is_embedded(lm) else self.method

    def classifier_for(self, question: str) -> Classifier:
        return cast(Classifier, self.classifier or (self.chinese if language(question) == "zh" else self.english))

    def guide_for(self, question: str) -> str:
        classifier = self.classifier_for(question)
        return render_guide(classifier.taxonomy, classifier.definitions)

    def guides(self) -> dict[dspy.Predict, str]:
        if isinstance(self.method, LabelMethod):
            return {self.method.weigh: self.guide_for("?")}
        return {self.method.screen: self.method.screen.guide(self.request("?"))}

    @property
    def taxonomy(self) -> Taxonomy:
        return self.classifier_for("").taxonomy

    @property
    def tests_keys(self) -> bool:
        """Labels alone say nothing of a key."""
        return self.evidence or is_soundness(self.taxonomy)

    def options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("classifier", "english", "chinese", "max_risk", *_SETTINGS)}

    def configure(self, **settings: Any) -> Self:
        """Change settings, as on a checker that was loaded from a file. One that is None stays as it is."""
        new = {name: getattr(self, name) for name in ("max_risk", *_SETTINGS)}
        if unknown := settings.keys() - new.keys():
            raise InputError(f"a Checker has no setting {min(unknown)!r}; it has {', '.join(new)}")
        new |= {name: value for name, value in settings.items() if value is not None}
        max_risk, votes = new["max_risk"], new["votes"]
        if max_risk is not None and not (isinstance(max_risk, int | float) and 0 <= max_risk <= 1):
            raise InputError(f"the highest risk must be a number from 0 to 1, not {max_risk!r}")
        if not (isinstance(votes, int) and votes >= 1):
            raise InputError(f"the number of votes must be a whole number of at least 1, not {votes!r}")
        if new["ask"] not in get_args(Ask):
            raise InputError(f"a Checker must be told to ask about all or disputed problems, not {new['ask']!r}")
        if not is_soundness(self.taxonomy) and (max_risk is not None or votes > 1 or new["ask"] != "all"):
            name = self.taxonomy.name
            raise InputError(f"{name} has no risk to cut, no votes and no disputed rows: use the soundness taxonomy")
        if new["prove"] and new["ask"] != "all":
            raise InputError("a check can prove every problem or ask only about the disputed ones, but not both")
        if new["strict_keys"] and new["rounded_keys"]:
            raise InputError("keys can be strict or rounded, but not both")
        for name, value in new.items():
            setattr(self, name, value)
        return self
