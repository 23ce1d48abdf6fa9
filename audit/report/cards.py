"""One result as the data of its card."""

import re
from typing import Any

from wellposed.audit.display import evidence_summary, highlight_fix, highlight_problem, own_reason, readable, text_of
from wellposed.audit.report.equations import draw, draw_inline
from wellposed.audit.row import Result
from wellposed.findings import Evidence, Finding, Fix
from wellposed.solver import matches_key
from wellposed.text import language


def card(result: Result, columns: dict[str, str]) -> dict[str, Any]:
    """`columns` maps each of the bank's columns to show to its name in the output. Empty fields are left out."""
    solver = result.solver or {}
    findings = [_finding(finding, result) for finding in result.findings]
    looks = [_finding(finding, result) for finding in result.worth_a_look]
    shown = [way for finding in findings + looks for way in finding.get("evidence", {}).get("witnesses", ())]
    fits_one = result.key_status == "disagrees" and any(way.get("is_key") for way in shown)
    return _filled(
        id=result.id,
        status=result.status,
        severity=result.severity if result.command != "solve" else None,
        risk=result.risk,
        disputed=_is_disputed(result),
        lang=language(result.question),
        text=highlight_problem(result.question, result.findings, result.worth_a_look),
        types=result.error_types,
        findings=findings,
        looks=looks,
        answer=result.answer_with_unit and readable(result.answer_with_unit, result.answer_unit),
        answer_note={True: "confirmed", False: "unconfirmed", None: None}[result.confirmed],
        worked_out=result.answer or _rival_of_key(result),
        key=result.key,
        key_note="fits_one" if fits_one else result.key_status != "absent" and result.key_status,
        key_checked_by=result.key_checked_by,
        caveats=result.caveats,
        reason=draw_inline(readable(result.reason)) if solver else [result.reason] if result.reason else [],
        work=solver.get("formalization") and draw(solver["formalization"]),
        steps=[draw_inline(readable(step)) for step in (*solver.get("steps", ()), *solver.get("notes", ()))],
        fixes=[_fix(result.question, fix) for fix in result.fixes],
        extra=[[own, text] for own, name in columns.items() if (text := text_of(result.extra.get(name)))],
    )


def _filled(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value or isinstance(value, float)}


def _is_disputed(result: Result) -> bool:
    """Whether the model waved away what the solver showed, or found unsound what the solver solved."""
    dismissed = any(doubt.evidence and doubt.evidence.reliable for doubt in result.worth_a_look)
    unproved = any(found.severity == "unsound" and not found.evidence for found in result.findings)
    overruled = result.status == "sound" and result.key_status == "disagrees"
    return dismissed or overruled or (unproved and bool(result.answer))


def _rival_of_key(result: Result) -> str | None:
    """The value that was worked out against the key, as a key: without its unit, if the bank's has none."""
    proofs = [found.evidence for found in (*result.findings, *result.worth_a_look) if found.evidence]
    values = [
        way.value for proof in proofs if proof.kind == "answer_key" for way in proof.witnesses if way.label != "key"
    ]
    if not values or any(map(str.isalpha, result.key or "")):
        return next(iter(values), None)
    return re.sub(r"^([-\d./]+) [^\W\d]\D*$", r"\1", values[0])


def _finding(finding: Finding, result: Result) -> dict[str, Any]:
    return _filled(
        type=finding.error_type,
        severity=finding.severity,
        reason=own_reason(finding),
        evidence=finding.evidence and _evidence(finding.evidence, result),
    )


def _evidence(evidence: Evidence, result: Result) -> dict[str, Any]:
    unit, key = result.answer_unit, result.key if evidence.kind == "readings" else None
    witnesses = [
        _filled(
            label=way.label,
            value=readable(way.value, unit),
            is_key=key and matches_key(way.value, key, question=result.question),
            work=way.formalization and draw(way.formalization),
        )
        for way in evidence.witnesses
        if evidence.kind != "several_answers" or not evidence.summary  # which counts them, where these are only a few
    ]
    return _filled(
        kind=evidence.kind,
        summary=draw_inline(readable(evidence_summary(evidence), unit)),
        witnesses=witnesses,
        work=evidence.formalization and draw(evidence.formalization),
        unreliable=not evidence.reliable,
    )


def _fix(question: str, fix: Fix) -> dict[str, Any]:
    return _filled(
        verified=fix.verified,
        reading=fix.reading,
        reason=readable(fix.reason),
        answer=fix.answer and readable(fix.answer),
        exact=fix.answer,
        invented=fix.invented_numbers,
        diff=highlight_fix(question, fix) if fix.question != question else None,
    )
