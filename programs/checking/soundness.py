"""The soundness check: a graded risk for each problem, from a model's doubts and the solver's evidence."""

import dspy

from wellposed.findings import Finding
from wellposed.lm import Predictor
from wellposed.programs.base import Messages
from wellposed.programs.checking.result import CheckResult
from wellposed.programs.classifier import Classifier
from wellposed.signatures.checking import with_guide
from wellposed.signatures.classifying import render_guide
from wellposed.signatures.soundness import Screen
from wellposed.taxonomy import Taxonomy

MAX_RISK = 0.5
"""The default cut: a problem is flagged when its risk is above it."""

_TYPES = frozenset(
    [
        "MissingFact",
        "Ambiguous",
        "Contradiction",
        "Impossible",
        "Mismatch",
        "NoQuestion",
        "Leak",
        "BrokenText",
        "MissingFigure",
        "AnswerKey",
    ]
)


def is_soundness(taxonomy: Taxonomy) -> bool:
    """Whether this is the `soundness` taxonomy, perhaps with types of the user's own added."""
    return _TYPES.issubset(taxonomy.names)


class Soundness(dspy.Module):
    """The calls that `Checker` makes under the `soundness` taxonomy."""

    def __init__(self) -> None:
        super().__init__()
        self.screen = Predictor(Screen)

    def opening_prompts(self, question: str, key: str | None) -> list[Messages]:
        return [self.screen.messages(question=question, key=key or "none")]

    def forward(self, question: str, key: str | None, classifier: Classifier, max_risk: float) -> CheckResult:
        guide = render_guide(classifier.taxonomy, classifier.definitions)
        reply = self.screen(signature=with_guide(self.screen.signature, guide), question=question, key=key or "none")
        risk = reply.risk / 100
        types = classifier.taxonomy.normalise(reply.flaw) if risk > max_risk else []
        findings = [Finding(error_type=name, reason=reply.doubt) for name in types]
        return CheckResult.of(findings, risk=risk, key_status="unchecked" if key else "absent")
