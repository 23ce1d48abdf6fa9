"""The HTML report: one file that needs no network.

Rows travel as JSON and the page's script makes text nodes of them, a page at a time. So a large bank stays
quick, and no text is ever read as markup. A content security policy backs that up. A report gets passed around,
so of the bank's other columns it holds only those that were checked or asked for.
"""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from importlib.resources import files
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from wellposed.audit.report.cards import card
from wellposed.audit.row import Result
from wellposed.data import TAXONOMIES, load_taxonomy, review
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.text import language

if TYPE_CHECKING:
    from wellposed.audit.results import Results

MAX_ROWS = 100_000
"""The most rows that a page lists. Past it, rows that need attention come first; the counts cover all."""

# Each may use those before it while loading, and any of them afterwards.
_SCRIPTS = "page latex typeset card rules decisions labels orders view editors controls panels keys main"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"  # Temml styles its nodes


def write_report(results: "Results", path: Path) -> None:
    from jinja2 import Environment

    temml = f"/* Temml\n{_asset('temml/LICENSE')}*/\n{_asset('temml/temml.min.js')}"
    script = "\n".join(['"use strict";', temml, *(_asset(f"script/{name}.js") for name in _SCRIPTS.split())])
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    languages = Counter(language(result.question) for result in islice(results, 200))
    lang = "zh" if languages["zh"] > languages["en"] else "en"
    words = json.loads(_asset(f"words/{lang}.json"))
    content = hashlib.sha256()

    def rows() -> Iterator[str]:
        columns = {own: name for own, name in results.names.items() if own in results.report_columns}
        for result in _listed(results):
            line = _embed(card(result, columns))
            content.update(line.encode(errors="backslashreplace"))
            yield line

    page = Environment(autoescape=True, trim_blocks=True).from_string(_asset("report.html"))
    pieces = page.generate(
        lang=lang,
        name=Path(results.name).name,  # the folders may name a person or a client
        words=SimpleNamespace(**words),  # or else `words.keys` would be the dict's method
        style=_asset("temml/temml.css") + _asset("report.css"),
        script=script,
        policy=f"{_POLICY}; script-src 'sha256-{script_hash}'",
        rows=rows(),
        summary=lambda: _embed(_summary(results, words) | {"fingerprint": content.hexdigest()[:16]}),
    )
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(pieces)


def _asset(name: str) -> str:
    return files("wellposed.audit.report").joinpath(name).read_text(encoding="utf-8")


def _embed(value: Any) -> str:
    """One line of JSON that cannot end its script element."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _summary(results: "Results", words: dict[str, Any]) -> dict[str, Any]:
    taxonomy = results.taxonomy
    return {
        "words": {name: text for name, text in words.items() if name != "taxonomies"},
        "command": results.command,
        "model": results.model,
        "max_risk": results.max_risk,
        "total": len(results),
        "counts": {
            **results.counts,
            **(results.by_severity if results.command != "solve" else {}),
            "look": results.worth_a_look,
            "unchecked": results.by_key_status["unchecked"],
        },
        "keys": len(results) - results.by_key_status["absent"],
        "wrong_key": ANSWER_KEY,
        "types": _types(results, words),
        "label_file": {
            "format": review.FORMAT,
            "format_version": review.FORMAT_VERSION,
            "bank": Path(results.name).name,
            "taxonomy": taxonomy and taxonomy.model_dump(mode="json"),
        },
    }


def _types(results: "Results", words: dict[str, Any]) -> list[dict[str, Any]]:
    """The taxonomy's types in its order, then any others. A shipped taxonomy is given in the page's language."""
    taxonomy = results.taxonomy
    known = {kind.name: kind.model_dump() for kind in taxonomy.types} if taxonomy else {}
    if taxonomy and taxonomy.name in TAXONOMIES and taxonomy == load_taxonomy(taxonomy.name):
        translated = words.get("taxonomies", {}).get(taxonomy.name, {})
        known = {name: kind | translated.get(name, {}) for name, kind in known.items()}
    if results.by_key_status["absent"] < len(results):
        known.setdefault(ANSWER_KEY, {"title": words["answer_key"]})
    names = dict.fromkeys([*known, *results.by_type])
    return [{"name": name, "count": results.by_type[name]} | known.get(name, {}) for name in names]


def _listed(results: "Results") -> Iterator[Result]:
    if len(results) <= MAX_ROWS:
        return iter(results)
    ranks = ((row.status != "sound", bool(row.worth_a_look), row.risk or 0, -at) for at, row in enumerate(results))
    return map(results.__getitem__, sorted(-rank[-1] for rank in nlargest(MAX_ROWS, ranks)))
