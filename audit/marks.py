"""Which words to mark when a problem or its fix is shown. The terminal and the report share this."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal

from wellposed.findings import Finding, Fix
from wellposed.text import diff

Mark = Literal["kept", "flawed", "doubtful", "removed", "added", "invented"]
Pieces = list[tuple[Mark, str]]


def mark_problem(question: str, findings: Iterable[Finding], worth_a_look: Iterable[Finding] = ()) -> Pieces:
    """Cut a problem into pieces that join to it, marking the first place where each quote occurs."""
    if not (findings or worth_a_look):
        return [("kept", question)] if question else []
    marks: list[Mark] = ["kept"] * len(question)
    layers: list[tuple[Mark, Iterable[Finding]]] = [("doubtful", worth_a_look), ("flawed", findings)]
    for mark, layer in layers:
        for finding in layer:
            if (start := question.find(finding.quote)) >= 0:
                marks[start : start + len(finding.quote)] = [mark] * len(finding.quote)
    runs = groupby(zip(marks, question, strict=True), key=lambda pair: pair[0])
    return [(mark, "".join(character for _, character in run)) for mark, run in runs]


def mark_fix(question: str, fix: Fix) -> Pieces:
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
