"""Words of mixed-script text, and the differences between two texts."""

import re
from itertools import groupby
from typing import Literal

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_WORD = re.compile(rf"[{_CJK}]|[^\W_{_CJK}]+")
_PIECE = re.compile(rf"\s*+(?:\d+(?:[.,]\d+)*|{_WORD.pattern}|\S)|\s+")  # a space alone would match anywhere

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_FIGURE = re.compile(r"-|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?( to [+-]?[\d.]+)?")  # a dash, a number or an interval

Change = Literal["kept", "removed", "added"]


def words(text: str) -> list[str]:
    """Lower-case words. Chinese and Japanese have no spaces, so each character counts as one."""
    return _WORD.findall(text.casefold())


def language(text: str) -> Literal["en", "zh"]:
    """Which of the two shipped languages suits a text. Other languages get English."""
    spelled = [word for word in words(text) if not word.isdigit()]
    chinese = sum("\u3400" <= word <= "\u9fff" for word in spelled)
    return "zh" if chinese and 2 * chinese >= len(spelled) else "en"


def diff(old: str, new: str, *, by_line: bool = False) -> list[tuple[Change, str]]:
    """A diff by word, or by line: kept and removed pieces join to `old`, kept and added ones to `new`."""
    from rapidfuzz.distance import Levenshtein

    before, after = (text.splitlines(keepends=True) if by_line else _PIECE.findall(text) for text in (old, new))
    # With a hint only a band around the diagonal is searched, so the time grows with the length times the edits.
    opcodes = Levenshtein.opcodes(before, after, score_hint=64)
    pieces: list[tuple[Change, str]] = []
    for same, run in groupby(opcodes, lambda block: block.tag == "equal"):
        blocks = list(run)
        was = "".join(before[blocks[0].src_start : blocks[-1].src_end])
        now = "".join(after[blocks[0].dest_start : blocks[-1].dest_end])
        kept = was if same else " " if was[:1] == now[:1] == " " and not by_line else ""
        pieces += [("kept", kept), ("removed", was[len(kept) :]), ("added", now[len(kept) :])]
    runs = groupby((piece for piece in pieces if piece[1]), lambda piece: piece[0])
    return [(change, "".join(text for _, text in run)) for change, run in runs]


def starts_like_formula(text: str) -> bool:
    """Whether a spreadsheet that opens a CSV file could run this cell."""
    return bool(_FORMULA.match(text))


def inert(cell: str) -> str:
    """The cell for a CSV file: text that a spreadsheet would run as a formula gains a leading apostrophe."""
    return f"'{cell}" if starts_like_formula(cell) and not _FIGURE.fullmatch(cell) else cell


def printable(text: str) -> str:
    """Text that is safe for a terminal: control characters, which could drive it, are shown as escapes."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
