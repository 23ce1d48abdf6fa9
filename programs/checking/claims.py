"""The rules that turn labels, evidence and the model's verdicts on them into findings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from wellposed.errors import InputError
from wellposed.findings import Evidence, EvidenceKind, Finding, Severity
from wellposed.programs.checking.evidence import ANSWER_KEY, SOLVER_KINDS, Examination, gather_evidence
from wellposed.programs.checking.quotes import locate_quote
from wellposed.signatures.checking import Verdict, render_claims, render_evidence, render_label
from wellposed.taxonomy import ErrorType, Taxonomy

_MANY_ANSWERS: set[EvidenceKind] = {"missing_quantity", "several_answers", "readings"}
_NO_ANSWER: set[EvidenceKind] = {"conflict", "impossible_value"}


def denies_one_answer(kind: ErrorType) -> bool:
    """Whether a type claims just that a problem has many answers, or just that it has none.

    Any other is a matter of wording or house style, which no solver sees.
    """
    kinds = set(kind.evidence)
    return bool(kinds & SOLVER_KINDS) and (kinds <= _MANY_ANSWERS or kinds <= _NO_ANSWER)


def evidence_of(findings: Iterable[Finding], *kinds: EvidenceKind) -> Evidence | None:
    """The first evidence of one of these kinds that the findings carry."""
    return next((found.evidence for found in findings if found.evidence and found.evidence.kind in kinds), None)


@dataclass
class Ruling:
    """`unweighed` is the evidence, in either list, that no verdict confirmed or rejected.

    `ambiguous` says that readings differ and were not rejected, whether or not that is a finding.
    """

    findings: list[Finding] = field(default_factory=list)
    worth_a_look: list[Finding] = field(default_factory=list)
    unweighed: list[Evidence] = field(default_factory=list)
    ambiguous: bool = False

    @property
    def error_types(self) -> list[str]:
        return list(dict.fromkeys(finding.error_type for finding in self.findings))

    def proves(self, kind: EvidenceKind) -> bool:
        return evidence_of(self.findings, kind) is not None

    def withdraw(self, error_type: str) -> None:
        for findings in (self.findings, self.worth_a_look):
            findings[:] = [finding for finding in findings if finding.error_type != error_type]

    def doubts_answer(self, taxonomy: Taxonomy) -> bool:
        """Whether anything says that a solved value is not the problem's one answer."""
        return (
            self.ambiguous
            or any(denies_one_answer(kind) for kind in taxonomy.types if kind.name in self.error_types)
            # A key that disagrees, and was not found wrong, speaks against the formalization.
            or any(doubt.error_type == ANSWER_KEY for doubt in self.worth_a_look)
        )


@dataclass(frozen=True)
class Claims:
    """What stands against one problem. The labels are numbered first, then the evidence that is open to question.

    `rounded_key` says that strictness alone faults the key, which is the user's rule and not the model's to waive.
    """

    question: str
    taxonomy: Taxonomy
    labels: Sequence[str]
    evidence: Sequence[Evidence] = ()
    unclear: str = ""
    rounded_key: bool = False

    def joined_by(self, examination: Examination, key: str | None) -> "Claims":
        """These labels, and what the examination adds."""
        rounded = bool(key and examination.only_rounds_to(key))
        return replace(
            self, evidence=gather_evidence(examination, key), unclear=examination.unclear, rounded_key=rounded
        )

    def __len__(self) -> int:
        return len(self.labels) + len(self._contested)

    def render(self) -> str:
        labels = (render_label(label, house_rule=not denies_one_answer(self.taxonomy[label])) for label in self.labels)
        evidence = (render_evidence(piece, self._types(piece)) for piece in self._contested)
        return render_claims([*labels, *evidence])

    def rule(self, verdicts: Iterable[Verdict] = ()) -> Ruling:
        """A label stands unless a verdict rejects it. Evidence accuses the problem only once a verdict confirms it."""
        by_number = {verdict.claim: verdict for verdict in verdicts}
        ruling = Ruling()
        for number, piece in enumerate(self._contested, len(self.labels) + 1):
            self._rule_on_evidence(ruling, piece, by_number.get(number))
        for number, label in enumerate(self.labels, 1):
            self._rule_on_label(ruling, label, by_number.get(number))
        for piece in self.evidence:
            if piece.kind == "answer_key" and self.rounded_key:
                ruling.findings.append(self._finding(ANSWER_KEY, None, piece))
            elif not self._types(piece) and piece.kind != "units":  # an unnamed unit is a fault only by house rule
                ruling.worth_a_look.append(self._finding(piece.kind, None, piece))
                ruling.unweighed.append(piece)
                ruling.ambiguous |= piece.kind == "readings"
        order = [*self.taxonomy.names, ANSWER_KEY]
        ruling.findings.sort(key=lambda finding: order.index(finding.error_type))
        return ruling

    def _rule_on_evidence(self, ruling: Ruling, evidence: Evidence, verdict: Verdict | None) -> None:
        finding = self._finding(self._choose_type(evidence, verdict), verdict, evidence)
        # Unweighed evidence may still illustrate a label, which stands without it.
        holds = verdict.holds if verdict else finding.error_type in self.labels
        accepted = holds and self._can_establish(evidence, finding.error_type)
        (ruling.findings if accepted else ruling.worth_a_look).append(finding)
        if verdict is None:
            ruling.unweighed.append(evidence)
        if evidence.kind == "readings":
            ruling.ambiguous = holds or verdict is None

    def _rule_on_label(self, ruling: Ruling, label: str, verdict: Verdict | None) -> None:
        if label in ruling.error_types:
            return
        shown = next((piece for piece in self.evidence if self._illustrates(piece, label)), None)
        stands = verdict is None or verdict.holds
        (ruling.findings if stands else ruling.worth_a_look).append(self._finding(label, verdict, shown))

    @property
    def _contested(self) -> list[Evidence]:
        return [
            piece
            for piece in self.evidence
            if self._types(piece)
            and not (piece.kind == "answer_key" and self.rounded_key)
            and not any(self._illustrates(piece, label) for label in self.labels)
        ]

    def _illustrates(self, evidence: Evidence, label: str) -> bool:
        """An answer in two units shows what a label means, but is no second claim."""
        return evidence.kind == "units" and label in self._types(evidence)

    def _types(self, evidence: Evidence) -> list[str]:
        return [ANSWER_KEY] if evidence.kind == "answer_key" else self.taxonomy.supported_by(evidence.kind)

    def _can_establish(self, evidence: Evidence, name: str) -> bool:
        """A model that is asked for other readings finds some. Alone they show many answers, never poor wording."""
        return evidence.kind != "readings" or name in self.labels or denies_one_answer(self.taxonomy[name])

    def _choose_type(self, evidence: Evidence, verdict: Verdict | None) -> str:
        """The model's choice if the taxonomy allows it, or else a label that it allows, or else its first type."""
        supported, chosen = self._types(evidence), []
        allowed = [name for name in supported if self._can_establish(evidence, name)] or supported
        with suppress(InputError):
            chosen = self.taxonomy.normalise(verdict.error_type if verdict else "")
        return next(name for name in [*chosen, *self.labels, *allowed] if name in allowed)

    def _finding(self, name: str, verdict: Verdict | None, evidence: Evidence | None = None) -> Finding:
        quote = locate_quote(verdict.quote, self.question) if verdict else ""
        if evidence and evidence.kind == "readings":
            quote = quote or locate_quote(self.unclear, self.question)
        reason = " ".join(verdict.reason.split()) if verdict else ""
        if not reason:
            reason = evidence.summary if evidence else self._meaning(name)
        return Finding(
            error_type=name, quote=quote, reason=reason, evidence=evidence, severity=self._severity(name, evidence)
        )

    def _severity(self, name: str, evidence: Evidence | None) -> Severity:
        """A fault of wording is one of style, until the solver shows that it costs the problem its one answer."""
        return "unsound" if evidence and evidence.severity == "unsound" else self.taxonomy[name].severity

    def _meaning(self, name: str) -> str:
        kind = self.taxonomy[name]
        return kind.definition or kind.title or f"The classifier gave the label {name}."
