"""The HTML report: one file that needs no network.

Rows travel as JSON and the page's script makes text nodes of them, a page at a time. So a large bank stays
quick, and no text is ever read as markup. A content security policy backs that up.
"""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

from wellposed.audit.cells import evidence_summary, solver_lines, text_of
from wellposed.audit.marks import mark_fix, mark_problem
from wellposed.audit.row import Result
from wellposed.audit.summary import Summary
from wellposed.data import load_taxonomy
from wellposed.findings import Finding
from wellposed.programs.checking.claims import ANSWER_KEY
from wellposed.text import language

MAX_ROWS = 100_000
"""The most rows that a page lists. Past it, rows that need attention come first; the counts cover all."""


def write_report(results: Summary, path: Path) -> None:
    from jinja2 import Environment

    style, script = _asset("report.css"), _asset("report.js")
    languages = Counter(language(result.question) for result in islice(results, 200))
    lang = "zh" if languages["zh"] > languages["en"] else "en"
    page = Environment(autoescape=True, trim_blocks=True).from_string(_asset("report.html"))
    pieces = page.generate(
        lang=lang,
        name=results.name,
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; base-uri 'none'",
        summary=_embed(_summary(results, json.loads(_asset("report.json"))[lang])),
        rows=(_embed(_row(result)) for result in _listed(results)),
    )
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(pieces)


def _asset(name: str) -> str:
    return files("wellposed.audit.report").joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _embed(value: Any) -> str:
    """One line of JSON that cannot end its script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _summary(results: Summary, words: dict[str, Any]) -> dict[str, Any]:
    known = {kind.name: kind.model_dump() for kind in results.taxonomy.types} if results.taxonomy else {}
    if results.taxonomy == load_taxonomy("matherror"):
        known |= words.get("matherror", {})
    counts = dict.fromkeys(known, 0) | results.by_type
    known.setdefault(ANSWER_KEY, {"title": words["answer_key"]})
    return {
        "words": words,
        "command": results.command,
        "model": results.model,
        "smoke_test": results.smoke_test,
        "total": len(results),
        "counts": results.counts | {"look": results.worth_a_look},
        "types": [
            {"name": name, "count": count} | known.get(name, {})
            for name, count in sorted(counts.items(), key=lambda pair: -pair[1])
        ],
    }


def _listed(results: Summary) -> Iterator[Result]:
    urgent = results.counts["flagged"] + results.counts["unjudged"] + results.worth_a_look

    def chosen() -> Iterator[Result]:
        room = len(results) if len(results) <= MAX_ROWS else MAX_ROWS - urgent
        for result in results:
            if result.status != "sound" or result.worth_a_look or (room := room - 1) >= 0:
                yield result

    return islice(chosen(), MAX_ROWS)


def _finding(finding: Finding) -> dict[str, Any]:
    fields = finding.model_dump(exclude_defaults=True)
    if finding.evidence:
        fields["evidence"]["summary"] = evidence_summary(finding.evidence)
    return fields


def _row(result: Result) -> dict[str, Any]:
    row = {
        "id": result.id,
        "status": result.status,
        "lang": language(result.question),
        "text": mark_problem(result.question, result.findings, result.worth_a_look),
        "types": result.error_types,
        "findings": list(map(_finding, result.findings)),
        "looks": list(map(_finding, result.worth_a_look)),
        "answer": result.answer_with_unit,
        "caveats": result.caveats,
        "reason": result.reason,
        "steps": solver_lines(result),
        "fixes": [
            fix.model_dump(exclude={"question"}) | {"diff": mark_fix(result.question, fix)} for fix in result.fixes
        ],
        "extra": [[name, text] for name, value in result.extra.items() if (text := text_of(value))],
    }
    return {name: value for name, value in row.items() if value}
