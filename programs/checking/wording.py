"""What the words of a problem allow an equation to say: which numbers they give, and which they only bound."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from wellposed.solver.notation.numerals import Numeral, located_numerals, numerals_in
from wellposed.solver.notation.principles import usual_forms
from wellposed.solver.units import is_unit


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})s?\b", re.IGNORECASE)


_COMMON_KNOWLEDGE = {
    _any_of("second|minute|hour|day|daily|week|weekly|month|monthly|year|yearly|annual"): (60, 24, 7, 30, 12, 52, 365),
    _any_of("weekday|weekend|nickel|dime|quarter|cent|penny|pennie"): (5, 2, 10, 25, 100),
    _any_of("dozen|inch|inche|foot|feet|yard"): (12, 3, 36),
    _any_of("ounce|pint|quart|gallon|mile"): (16, 8, 4, 2, 5280),
    _any_of(r"\w*(?:met(?:er|re)|gram|lit(?:er|re))|km|cm|kg|ml|percent|percentage"): (10, 100, 1000),
    _any_of("leg|wheel|pair|couple|both|side|square"): (2, 3, 4, 6, 8),
    _any_of("angle|triangle"): (90, 180, 360),
}
_VAGUE = _any_of(
    "(?<!how )(?<!as )(?:many|much)|some|several|few|lot|numerous|multiple(?! of)|plenty|unknown|certain"
    "|(?:dozen|hundred|thousand)s of"
)
_NEXT_WORDS = re.compile(r"(?: \w+){0,2}")
_SIGNED = _any_of(
    "temperature|degree|integer|numbers|a number|the number(?! of)|equation|sum|product|elevation|sea level|balance"
    "|profit|loss|net|change in|coordinate|score|point"
)
_EXTREME = _any_of("minimum|maximum|(?<!at )(?:least|most)|fewest|greatest|smallest|largest|need|must")
_ASKING = re.compile(
    r"[?？求几]|多少|\b(?:how|what|which|find|calculate|compute|determine|solve|evaluate|simplify|give|tell|express)\b",
    re.I,
)
_COUNTED = re.compile(r"\bhow many (?:\w+ ){0,3}?(\w+s)\b", re.IGNORECASE)
_SENTENCE = re.compile(r".+?(?:[.!?](?!\d)|[。！？]|$)", re.DOTALL)

_BOUNDS = {"more than": ">", "greater than": ">", "over": ">", "at least": ">=", "no less than": ">="}
_BOUNDS |= {"less than": "<", "fewer than": "<", "at most": "<=", "up to": "<=", "no more than": "<="}
_BEFORE = re.compile(rf"\b({'|'.join(_BOUNDS)}) +\$? ?$", re.IGNORECASE)
_AFTER = re.compile(r" or (more|less|fewer)\b", re.IGNORECASE)
_RANGE = re.compile(r" +(?:to|or) +\$?|~")
_NO_RANGE = re.compile(r"\b(?:from|ratio|odds)\b[^.]*$", re.IGNORECASE)


class Bound(NamedTuple):
    """Words such as "more than 8", the values that they name, and what they say, such as `> 8`."""

    words: str
    values: tuple[Fraction, ...]
    limits: tuple[str, ...]


class Wording:
    """The cues are English. In another language a number is simply stated or not."""

    def __init__(self, question: str) -> None:
        self.question = question
        self._asking = "".join(sentence for sentence in _SENTENCE.findall(question) if _ASKING.search(sentence))
        self.asks = bool(self._asking)
        self.signed = bool(_SIGNED.search(question) or "=" in question)
        self._located = list(located_numerals(question))
        self._numerals = [numeral for _, numeral in self._located]
        forms = (usual_forms(numeral, question[start + len(numeral.text) :]) for start, numeral in self._located)
        self._given = {Fraction(0), Fraction(1)}.union(*forms)
        if any(numeral.percent for numeral in self._numerals):
            self._given.add(Fraction(100))
        for cue, numbers in _COMMON_KNOWLEDGE.items():
            if cue.search(question):
                scales = {Fraction(1), Fraction(1, 100), *(each.value for each in self._numerals)}  # 4 feet: 48 inches
                self._given |= {number * scale for number in numbers for scale in scales}
        # Where the least or the most is asked for, a bound is the value to use.
        self._bounds = [] if _EXTREME.search(self._asking) else list(self._find_bounds())

    def gives(self, value: Fraction) -> bool:
        parts = {Fraction(part) for numeral in self._numerals for part in numeral.value.as_integer_ratio()}
        return value in self._given or value in parts

    def bound_on(self, value: Fraction) -> Bound | None:
        """The bound that `value` comes from, unless the problem also states it elsewhere."""
        repeated = sum(numeral.value == value for numeral in self._numerals) > 1
        return None if repeated else next((bound for bound in self._bounds if value in bound.values), None)

    def words_for(self, name: str) -> str:
        """The longest stretch of the problem that is made of the words in a variable's name."""
        word = rf"(?:{'|'.join(part.removesuffix('s') for part in name.split('_') if len(part) > 1)})(?:'?s)?"
        return max(re.findall(rf"\b{word}(?: {word})*\b", self.question, re.IGNORECASE), key=len, default="").strip()

    def inexact_words(self) -> list[str]:
        """Each phrase that speaks of a quantity without giving it, such as "several red pens" or "more than 8"."""
        vague = re.finditer(_VAGUE.pattern + _NEXT_WORDS.pattern, self.question, re.IGNORECASE)
        unnumbered = (found[0] for found in vague if not any(numerals_in(_VAGUE.sub("", found[0]))))
        return [*unnumbered, *(bound.words for bound in self._bounds)]

    @property
    def counts_whole_things(self) -> bool:
        """Whether it asks how many there are of a thing that is no unit, and that the story never splits."""
        asked = _COUNTED.search(self._asking)
        if not asked or is_unit(asked[1]) or self.signed:
            return False
        of_it = re.compile(rf"(?! of the)(?: \w+){{0,2}} {asked[1][:-1]}", re.IGNORECASE)  # not a share of them
        stated = [each for at, each in self._located if of_it.match(self.question, at + len(each.text))]
        return bool(stated) and all(each.value.denominator == 1 for each in stated)

    def negative_amounts(self) -> list[tuple[str, Fraction]]:
        return [] if self.signed else [(each.text, each.value) for each in self._numerals if each.value < 0]

    def _find_bounds(self) -> Iterator[Bound]:
        text, end = self.question, 0
        previous: tuple[Numeral, int] | None = None
        for start, numeral in self._located:
            between, end = text[end:start], start + len(numeral.text)
            if before := _BEFORE.search(between):
                # "3 years more than 8" is a sum, and "over 3 days" a span.
                is_sum = previous and len(between[: before.start()].split()) <= 1
                is_span = before[1].lower() == "over" and re.match(r" (hour|day|week|month|year)", text[end:])
                if not (is_sum or is_span):
                    limit = f"{_BOUNDS[before[1].lower()]} {numeral.value}"
                    yield Bound(before[0] + numeral.text, (numeral.value,), (limit,))
            elif after := _AFTER.match(text, end):
                limit = f"{'>=' if after[1].lower() == 'more' else '<='} {numeral.value}"
                yield Bound(numeral.text + after[0], (numeral.value,), (limit,))
            elif previous and _RANGE.fullmatch(between) and not _NO_RANGE.search(text[: previous[1]]):
                low, high = previous[0].value, numeral.value
                if low < high:
                    yield Bound(text[previous[1] : end], (low, high), (f">= {low}", f"<= {high}"))
            previous = (numeral, start)
