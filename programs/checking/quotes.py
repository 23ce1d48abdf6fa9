"""Finding a model's quotation in the problem, so that a report only ever shows the problem's own words."""

import re
import unicodedata

_MARKS = str.maketrans("‘’“”−–—", "''\"\"---")
_WRAPPING = " \t\n\"'`‘’“”「」『』"
_ELLIPSIS = re.compile(r"\.{3,}|…+")


def locate_quote(quote: str, text: str) -> str:
    """The stretch of `text` that was quoted, or "" if there is none.

    Case, spacing, character width and the style of quotation marks may differ, and an ellipsis may skip words.
    """
    quote = quote.strip(_WRAPPING)
    if quote in text:
        return quote
    places = [place for place, character in enumerate(text) for _ in _fold(character)]
    folded = _fold(text)
    spans: list[tuple[int, int]] = []
    for part in filter(None, map(_fold, _ELLIPSIS.split(quote.rstrip(".,?。，？")))):
        start = folded.find(part, spans[-1][1] if spans else 0)
        if start < 0:
            return ""
        spans.append((start, start + len(part)))
    return text[places[spans[0][0]] : places[spans[-1][1] - 1] + 1] if spans else ""


def _fold(text: str) -> str:
    """One character at a time, so that each folded character can be traced to its place."""
    folded = "".join(unicodedata.normalize("NFKC", character).casefold() for character in text)
    return "".join(folded.translate(_MARKS).split())
