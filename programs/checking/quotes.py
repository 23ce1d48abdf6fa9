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
