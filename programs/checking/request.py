"""One problem to check, with the checker's settings, and what is held against its own key and words."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

from wellposed.findings import Evidence, Finding
from wellposed.programs.classifier import Classifier
from wellposed.solver import matches_key
from wellposed.taxonomy import Taxonomy

Ask = Literal["all", "disputed"]

_MARKS = str.maketrans("‘’“”−–—", "''\"\"---")
_WRAPPING = " \t\n\"'`‘’“”「」『』"
_ELLIPSIS = re.compile(r"\.{3,}|…+")


@dataclass(frozen=True)
class Request:
    """The settings are those of `Checker`, without its cut: nothing but the last step of a check may depend on that."""

    question: str
    key: str | None
    classifier: Classifier
    responses: tuple[str, ...] = ()
    evidence: bool = True
    votes: int = 1
    strict_keys: bool = False
    rounded_keys: bool = False
    prove: bool = False
    ask: Ask = "all"

    @property
    def taxonomy(self) -> Taxonomy:
        return self.classifier.taxonomy

    def fits(self, answer: Any, unit: str = "") -> bool | None:
        """Whether an exact value, or an answer in text, is the key. None if that cannot be told, or there is no key."""
        if self.key is None:
            return None
        rule = {"strict": self.strict_keys, "rounded": self.rounded_keys}
        return matches_key(answer, self.key, unit=unit, question=self.question, **rule)

    def finding(
        self,
        name: str,
        quote: str = "",
        reason: str = "",
        evidence: Evidence | None = None,
        chance: float | None = None,
    ) -> Finding:
        """A fault of wording is one of style, until evidence shows that it costs the problem its one answer."""
        if not reason:
            reason = evidence.summary if evidence else self.taxonomy[name].definition or self.taxonomy[name].title
        return Finding(
            error_type=name,
            quote=locate_quote(quote, self.question),
            reason=" ".join(reason.split()) or f"The classifier gave the label {name}.",
            evidence=evidence,
            severity="unsound" if evidence and evidence.severity == "unsound" else self.taxonomy[name].severity,
            chance=chance,
        )


def same_answer(first: str | None, second: str | None, question: str) -> bool | None:
    """Whether two answers in text say the same, or None if that cannot be told. Either may be the other rounded."""
    if first is None or second is None:
        return None
    forward = first == second or matches_key(first, second, question=question)
    return forward or matches_key(second, first, question=question) or forward


def locate_quote(quote: str, text: str) -> str:
    """The stretch of `text` that was quoted, or "" if there is none: a report shows only the problem's own words.

    Case, spacing, character width and the style of quotation marks may differ, and an ellipsis may skip words.
    """
    quote = quote.strip(_WRAPPING)
    if quote in text:
        return quote
    parts = filter(None, map(_fold, _ELLIPSIS.split(quote.rstrip(".,?。，？"))))
    in_order = "".join(f"(?>.*?({re.escape(part)}))" for part in parts)  # atomic, so that a miss never backtracks
    if not (in_order and (found := re.match(in_order, _fold(text)))):
        return ""
    places = [place for place, character in enumerate(text) for _ in _fold(character)]
    return text[places[found.start(1)] : places[found.end() - 1] + 1]


def _fold(text: str) -> str:
    """One character at a time, so that each folded character can be traced to its place."""
    folded = "".join(unicodedata.normalize("NFKC", character).casefold() for character in text)
    return "".join(folded.translate(_MARKS).split())
