"""What a check returns."""

import json
from collections.abc import Iterable
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from wellposed.findings import Finding, KeyStatus
from wellposed.solver import Solution


class CheckResult(dspy.Prediction):
    """A `dspy.Prediction` from `Checker` or `Corrector`, which turns into JSON in one call.

    Attributes:
        status: "sound" or "flagged".
        risk: The chance that a careful reviewer rejects the problem or its key. Only `soundness` gives one.
        model_risk: The same from the model's opinion alone, before the solver's evidence.
        key_status: "agrees", "disagrees", "unchecked" or "absent".
        error_types, findings: What flags the problem.
        worth_a_look: Doubts that do not flag it.
        classifier_types: The classifier's labels alone.
        answer, unit: The solved value, or None unless the problem has exactly one.
        formalization, solution: The most natural reading, and what the solver made of it.
        notes: What was not checked.
        fixes: The rewrites, in a result of `Corrector`.
    """

    @classmethod
    def of(
        cls,
        findings: Iterable[Finding] = (),
        *,
        key_status: KeyStatus,
        risk: float | None = None,
        model_risk: float | None = None,
        worth_a_look: Iterable[Finding] = (),
        classifier_types: Iterable[str] = (),
        answer: str | None = None,
        unit: str = "",
        formalization: str | None = None,
        solution: Solution | None = None,
        notes: Iterable[str] = (),
    ) -> "CheckResult":
        """A problem is flagged exactly when it has a finding."""
        findings = list(findings)
        return cls(
            status="flagged" if findings else "sound",
            risk=risk,
            model_risk=model_risk,
            key_status=key_status,
            error_types=list(dict.fromkeys(finding.error_type for finding in findings)),
            findings=findings,
            worth_a_look=list(worth_a_look),
            classifier_types=list(classifier_types),
            answer=answer,
            unit=unit,
            formalization=formalization,
            solution=solution,
            notes=list(notes),
        )

    def to_dict(self) -> dict[str, Any]:
        """Every field, as plain JSON data."""
        return {
            name: value.to_dict() if isinstance(value, Solution) else to_jsonable_python(value)
            for name, value in self.items()
        }

    def to_json(self, *, indent: int | None = None) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=indent)
