"""Finding the problems that repeat an earlier one, word for word or nearly.

Two problems are compared only if they have the same numbers, signs and deciding words, so the same story with other
numbers is no repeat. Most such groups are tiny. In a large one, MinHash picks the pairs that are worth comparing.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel
from rensa import RMinHash, RMinHashLSH

from wellposed.data.bank import Bank, Row

MIN_SIMILARITY = 0.8
"""The share of their words that two near repeats have in common."""

_MIN_ASKED_SIMILARITY = 0.5  # or else one long story ends in two questions
_SMALL_GROUP = 16
_PERMUTATIONS, _BANDS = 80, 20

_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
_SPELLINGS = {word: str(value) for value, word in enumerate(_NUMBER_WORDS.split())}
_SPELLINGS |= {"×": "*", "·": "*", "÷": "/", "−": "-", "⁄": "/", "percent": "%", "fewer": "less"}
_DECIDING_WORDS = """thirty forty fifty sixty seventy eighty ninety hundred thousand million billion dozen
    half twice double triple thrice quarter third fourth fifth sixth seventh eighth ninth tenth
    more less most least not sum difference product quotient plus minus times divided odd even
    largest smallest greatest maximum minimum mean median mode area perimeter volume radius diameter
    sin cos tan log ln sqrt frac pi π √ + - * / ^ = < > ≤ ≥ %
    零 一 二 两 兩 三 四 五 六 七 八 九 十 百 千 万 萬 亿 億 半 倍 多 少 加 减 減 乘 除"""
_DECIDING = frozenset(_DECIDING_WORDS.split())

_CJK = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"\d*\.?\d+|[{_CJK}]|[^\W\d_{_CJK}]+|[+*/^=<>≤≥%√×·÷−⁄]|-(?!\s*[^\W\d]{{2}})")  # no dashes
_NUMBERING = re.compile(r"^\W*(?:(?:q|question|problem|exercise)\s*#?\d*\s*[.:)]|\d{1,4}[.)、](?!\d))\s*")
_GROUPING = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


class Repeat(NamedTuple):
    """The `place` of the row that came first, in the bank itself or in one that it is checked `against`."""

    place: str
    against: bool
    exact: bool = False


class _Seen(NamedTuple):
    """Hashes stand for what is only tested for equality, to keep a large bank small."""

    source: Repeat
    sorted_words: str
    asked: str
    text: int
    order: int
    counted: int
    key: int | None


def find_repeats(bank: Bank, against: Sequence[Bank] = ()) -> Iterator[tuple[int, Repeat]]:
    """The index of each row that repeats an earlier one or one of `against`, with the row that it repeats."""
    index = _Index([text for source in (bank, *against) for text in _instructions(source)])
    for other in against:
        for row in _readable(other):
            index.add(row, against=True)
    for row in _readable(bank):
        if repeat := index.add(row, against=False):
            yield row.index, repeat


class _Index:
    def __init__(self, instructions: list[str]) -> None:
        self._instructions = instructions
        self._groups: dict[int, list[_Seen]] = {}
        self._overflow: list[_Seen] = []
        self._lsh = RMinHashLSH(MIN_SIMILARITY, _PERMUTATIONS, _BANDS)

    def add(self, row: Row, *, against: bool) -> Repeat | None:
        """What the row repeats; if nothing, it is remembered. So is every row of a test set that is not a copy."""
        words = self._words(row.question)
        deciding = [at for at, word in enumerate(words) if word in _DECIDING or word[-1].isdigit()]
        asking = [part for part in _SENTENCE_END.split(row.question) if part.endswith(("?", "？"))]
        new = _Seen(
            Repeat(row.place, against),
            " ".join(sorted(words)),
            " ".join(sorted(_tokens(asking[-1]))) if asking else "",
            text=hash(tuple(words)),
            order=hash(tuple(words[at] for at in deciding)),
            counted=hash(tuple(sorted(tuple(words[at : at + 2]) for at in deciding))),
            key=hash(tuple(word for word in _tokens(row.answer) if word[-1].isdigit())) if row.answer else None,
        )
        signature = hash(tuple(sorted(words[at] for at in deciding)))
        candidates = group = self._groups.setdefault(signature, [])
        if len(group) == _SMALL_GROUP:
            sketch = RMinHash(_PERMUTATIONS, 0)
            sketch.update([f"{signature} {first} {second}" for first, second in pairwise(["", *words, ""])])
            near = [self._overflow[number] for number in sorted(self._lsh.query(sketch))]
            candidates = [seen for seen in near if seen.text == new.text] + group + near[: 4 * _SMALL_GROUP]
        found = next((seen for seen in candidates if _repeats(new, seen)), None)
        if found is None or (against and found.text != new.text):
            if len(group) < _SMALL_GROUP:
                group.append(new)
            else:
                self._lsh.insert(len(self._overflow), sketch)
                self._overflow.append(new)
        return found and found.source._replace(exact=found.text == new.text)

    def _words(self, question: str) -> list[str]:
        text = whole = f" {' '.join(_tokens(question))} "
        for instruction in self._instructions:
            text = text.replace(f" {instruction} ", " ")
        return text.split() or whole.split() or [question]


def _repeats(new: _Seen, seen: _Seen) -> bool:
    """Numbers may come in another order only if each still counts the same thing. Other keys mean other problems."""
    if new.text == seen.text:
        return True
    if (new.order != seen.order and new.counted != seen.counted) or len({new.key, seen.key} - {None}) > 1:
        return False
    if new.asked and seen.asked and _shared(new.asked, seen.asked) < _MIN_ASKED_SIMILARITY:
        return False
    return _shared(new.sorted_words, seen.sorted_words) >= MIN_SIMILARITY


def _shared(first: str, second: str) -> float:
    return Indel.normalized_similarity(first.split(), second.split())


def _tokens(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text.replace("²", "^2").replace("³", "^3")).casefold()
    tokens = _TOKEN.findall(_GROUPING.sub("", _NUMBERING.sub("", plain)))
    return [token.rstrip("0").rstrip(".") or "0" if "." in token else _SPELLINGS.get(token, token) for token in tokens]


def _instructions(bank: Bank) -> list[str]:
    """Sentences such as "Think step by step.", which most rows share and a test set would lack."""
    top = [set(_SENTENCE_END.split(row.question)) for row in islice(bank, 200)]
    counts = Counter(sentence for sentences in top for sentence in sentences if not re.search(r"[\d?？]", sentence))
    shared = (_tokens(sentence) for sentence, count in counts.items() if count > max(1, len(top) / 2))
    return sorted(" ".join(words) for words in shared if len(words) >= 4)


def _readable(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if not row.refusal)
