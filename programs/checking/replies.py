"""Reading a model's reply as models write them. What cannot be read is an error, and never clears a problem."""

import re
from contextlib import suppress

from wellposed.answers import final_answer
from wellposed.errors import InputError, ReplyError
from wellposed.programs.checking.risk import WORTH_A_LOOK, Doubt
from wellposed.signatures.classifier import one_line
from wellposed.solver import matches_key
from wellposed.taxonomy import Taxonomy

_NOTHING = {"", "none", "empty", "null", "n/a", "无"}  # what models write in a field that is to be left empty
_MATHEMATICS = re.compile(r"[\d\\=^]")
_WORD = re.compile(r"(?<![\\A-Za-z])[^\W\d]{3}")  # three letters in a row, other than those of a LaTeX command
_NUMBER = r"(\d+(?:\.\d+)?|\.\d+)\s*([%％]?)"
_CHANCE = re.compile(rf"\W*?{_NUMBER}(?:(?:/|in|out of)\s*([1-9]\d*)|(?:[-–~]|to)\s*{_NUMBER})?")
_BAR = re.compile("[|｜]")
_SPACED_BAR = re.compile(r"(?:^|\s)\|\s|｜")  # a bar without spaces is more likely part of |x|
_NUMBERING = re.compile(r"^\s*\d[.)]\s+")
_TABLE_HEADING = re.compile(r"\W*chance\W+type\b|[-:| ]*$", re.IGNORECASE)


def said(text: str) -> str:
    """A field's text on one line, or "" if it only says that there is nothing."""
    text = one_line(text)
    return "" if text.casefold().strip("()\"'.。-") in _NOTHING else text


def is_value(answer: str) -> bool:
    """A formula, or a quantity that could be held against a key. Other words may be a refusal, in any language."""
    if not _MATHEMATICS.search(answer):
        return False
    return not _WORD.search(answer) or (not final_answer(answer) and matches_key(answer, 0) is not None)


def read_chance(text: str) -> float | None:
    """A chance from 0 to 1, out of "35", "35%", "0.35", "7 in 20" or, at its high end, "20-35". Otherwise None."""
    if not (found := _CHANCE.match(text)):
        return None
    number, percent, whole, high, high_percent = found.groups()
    if high and float(high) > float(number):
        number, percent = high, high_percent
    is_share = float(number) <= 1 and "." in number and not percent
    chance = float(number) / (float(whole) if whole else 1 if is_share else 100)
    return chance if chance <= 1 else None


def read_doubts(text: str, taxonomy: Taxonomy) -> list[Doubt]:
    """The lines "chance | type | quote | reason". A table's heading, or a sentence that runs on, is passed over."""
    lines = (_NUMBERING.sub("", line).strip(" \t|") for line in text.splitlines())
    graded = [_BAR.split(line, maxsplit=2) for line in lines if _is_doubt(line)]
    if not graded:  # even a sound problem has its strongest objection graded
        raise ReplyError("the model did not grade any doubt")
    return [doubt for cells in graded if (doubt := _read_doubt(*cells, taxonomy=taxonomy))]


def _is_doubt(line: str) -> bool:
    cells = _BAR.split(line)
    in_columns = _SPACED_BAR.search(line) or len(cells) > 3 or any(read_chance(cell) is not None for cell in cells[:2])
    return len(cells) > 1 and bool(in_columns) and not _TABLE_HEADING.match(line)


def _read_doubt(first: str, second: str, rest: str = "", *, taxonomy: Taxonomy) -> Doubt | None:
    chance, name = read_chance(first), second
    if chance is None:
        chance, name = read_chance(second), first
    with suppress(InputError):  # an unknown type
        names = taxonomy.normalise(name.replace("/", ","))
        if chance is not None and names:
            *quote, reason = (_SPACED_BAR if _SPACED_BAR.search(rest) else _BAR).split(rest, maxsplit=1)
            return Doubt(chance, names[0], "".join(quote), said(reason))
        if chance is not None and 0 < chance < WORTH_A_LOOK:  # such as "1 | None | | It is fine."
            return None
    raise ReplyError(f"the model's doubt has no chance, or no known type: {first.strip()!r}, {second.strip()!r}")
