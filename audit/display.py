"""A result as people read it, in a spreadsheet, the terminal or the report: its words, highlights and numbers."""

import json
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal

from wellposed.audit.row import COLUMNS, Result
from wellposed.findings import Evidence, Finding, Fix
from wellposed.solver.keys.expressions import evaluate
from wellposed.text import diff

Highlight = Literal["kept", "flawed", "doubtful", "removed", "added", "invented"]
Pieces = list[tuple[Highlight, str]]

# Not inside an equation that is quoted or a longer expression, and not where the solver gave a decimal itself.
_FRACTION = re.compile(
    r"`[^`]*`|(?<![\w.,/^*(-])(?<![-+\d] )(-?\d{1,60})/([1-9]\d{0,59})(?![\w/^*]|[.,]\d| \(about| ≈| [-+] )", re.ASCII
)


def text_of(value: Any) -> str:
    """Any value as the text of a cell."""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def cells(result: Result) -> dict[str, Any]:
    """The row for a spreadsheet, with findings, fixes and steps spelled out a line each."""
    if result.command == "run":
        return result.extra | {name: _joined(value) for name, value in result.outputs.items()}
    spelled = {
        "error_types": ";".join(result.error_types),
        "key_checked_by": ";".join(result.key_checked_by),
        "findings": "\n".join(map(_finding, result.findings)),
        "worth_a_look": "\n".join(map(_finding, result.worth_a_look)),
        "fixes": "\n".join(f"{fix.question} [{fix_notes(fix)}]" for fix in result.fixes),
        "solver": "\n".join(solver_lines(result)),
        "caveats": "\n".join(result.caveats),
    }
    ours = {name: spelled[name] if name in spelled else getattr(result, name) for name in COLUMNS[result.command]}
    return ours | result.extra


def _joined(value: Any) -> Any:
    """A list of labels as `compile` reads it back."""
    plain = isinstance(value, list) and all(isinstance(each, str) and ";" not in each for each in value)
    return ";".join(value) if plain else value


def solver_lines(result: Result) -> list[str]:
    """The steps to the answer, or else the equations that gave none; then the solver's notes."""
    details = result.solver or {}
    steps = details.get("steps") or (details.get("formalization") or "").splitlines()
    return [*filter(None, steps), *(f"Note: {note}" for note in details.get("notes", ()))]


def evidence_summary(evidence: Evidence) -> str:
    """The evidence's summary, or nothing if it only repeats the witnesses that are shown below it."""
    return "" if evidence.summary == _witnesses(evidence) else evidence.summary


def own_reason(finding: Finding) -> str:
    """The finding's reason, less its last sentence if that repeats the summary of its evidence."""
    reason, proof = finding.reason, finding.evidence.summary if finding.evidence else ""
    return reason.removesuffix(proof).strip() if f". {reason}".endswith(f". {proof}") else reason


def _witnesses(evidence: Evidence) -> str:
    return "; ".join(f"{witness.label}: {witness.value}" for witness in evidence.witnesses)


def _finding(finding: Finding) -> str:
    parts = [f"{finding.error_type}:", finding.quote and f"“{finding.quote}”", own_reason(finding)]
    if evidence := finding.evidence:
        proof = " ".join(filter(None, [evidence_summary(evidence), _witnesses(evidence)]))
        parts.append(f"[{proof}]" if evidence.reliable else f"[unreliable: {proof}]")
    return " ".join(filter(None, [*parts, f"({finding.severity})"]))


def fix_notes(fix: Fix) -> str:
    """What a person must know before taking a fix."""
    notes = [
        "verified" if fix.verified else ": ".join(filter(None, ("not verified", fix.reason))),
        fix.answer and f"answer: {fix.answer}",
        fix.reading and f"reading: {fix.reading}",
        fix.invented_numbers and f"invented: {', '.join(fix.invented_numbers)}",
    ]
    return " · ".join(note for note in notes if isinstance(note, str) and note)


def highlight_problem(question: str, findings: Iterable[Finding], worth_a_look: Iterable[Finding] = ()) -> Pieces:
    """Cut a problem into pieces that join to it, highlighting the first place where each quote occurs."""
    if not (findings or worth_a_look):
        return [("kept", question)] if question else []
    by_character: list[Highlight] = ["kept"] * len(question)
    layers: list[tuple[Highlight, Iterable[Finding]]] = [("doubtful", worth_a_look), ("flawed", findings)]
    for highlight, layer in layers:
        for finding in layer:
            if (start := question.find(finding.quote)) >= 0:
                by_character[start : start + len(finding.quote)] = [highlight] * len(finding.quote)
    runs = groupby(zip(by_character, question, strict=True), key=lambda pair: pair[0])
    return [(highlight, "".join(character for _, character in run)) for highlight, run in runs]


def highlight_fix(question: str, fix: Fix) -> Pieces:
    """The fix as a diff, with the numbers that it invented set apart from other added words."""
    pieces: Pieces = []
    for change, text in diff(question, fix.question):
        if change == "added" and fix.invented_numbers:
            numbers = "|".join(map(re.escape, sorted(fix.invented_numbers, key=len, reverse=True)))
            parts = re.split(rf"(?<!\d)(?<!\d[.,])({numbers})(?![.,]?\d)", text)
            pieces += [("invented" if place % 2 else "added", part) for place, part in enumerate(parts) if part]
        else:
            pieces.append((change, text))
    return pieces


def readable(text: str, unit: str = "") -> str:
    """A value, perhaps with its `unit`, or a sentence of the solver's, with decimals: `350/9 ≈ 38.89`, `9π ≈ 28.27`."""
    value = text.removesuffix(unit).rstrip()
    if re.search(r"\b(?:sqrt|pi)\b", value) and (exact := evaluate(value, {})):
        spelled = re.sub(r"\*?\bsqrt(?:\((\d+)\))?", lambda root: f"√{root[1] or ''}", value)
        return f"{re.sub(r'[*]?pi', 'π', spelled)} ≈ {_decimal(float(exact[0]))}{text[len(value) :]}"
    return _FRACTION.sub(lambda m: f"{m[0]} ≈ {_decimal(int(m[1]) / int(m[2]))}" if m[1] else m[0], text)


def _decimal(number: float) -> str:
    return f"{number:.2f}" if abs(number) >= 1 else f"{number:.3g}"
