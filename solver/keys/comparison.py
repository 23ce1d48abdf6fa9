"""Compare a value with a key in plain text: a number, a formula, a list, a ratio or an interval."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import sympy
from sympy.core.logic import fuzzy_and, fuzzy_or

from wellposed.solver.keys import shapes
from wellposed.solver.keys.asked import FLOAT_NOISE, Asked
from wellposed.solver.keys.expressions import Value, as_fraction, evaluate
from wellposed.solver.keys.quantities import Key, Quantity, read_quantity, split_scale
from wellposed.solver.units import conversion_factor, is_unit, measure_different_things, neighbouring_factors

_SCHOOL_PI = (sympy.Rational(314, 100), sympy.Rational(22, 7))
_SEVERAL = (tuple, list, sympy.Tuple, sympy.FiniteSet)
_EQUALS = re.compile("(?<![<>!])=|(?=≈)")
# These can be computed, but may be a range, a date, a list or a choice.
_PERHAPS_NO_EXPRESSION = re.compile(r"e|[0-9.]+ ?- ?[0-9.]+(?:-[0-9]+)?|[0-9]+/[0-9]+/[0-9]+|.*[0-9],[0-9].*")
# "And" and "or" in which None is a verdict that is not known.
_all: Callable[[Iterable[bool | None]], bool | None] = fuzzy_and
_any: Callable[[Iterable[bool | None]], bool | None] = fuzzy_or


def unanimous(verdicts: Iterable[bool | None]) -> bool | None:
    """The verdict of those that reach one, if they all reach the same."""
    found = set(verdicts) - {None}
    return found.pop() if len(found) == 1 else None


@dataclass(frozen=True)
class Comparison:
    """What a comparison knows: the `unit` of the value, the question, and the form of answer that is `asked` for."""

    unit: str
    question: str
    asked: Asked

    def whole(self, value: Any, text: str) -> bool | None:
        """Compare a value with a key, each of any shape. A `FiniteSet` is all the solutions that there are."""
        values = tuple(value) if isinstance(value, _SEVERAL) else (value,)
        is_set = isinstance(value, sympy.FiniteSet)
        if not text or not 0 < len(values) <= shapes.MOST_VALUES:
            return None
        listing = shapes.listing(text, len(values))
        bare = shapes.unlabelled(text) or text
        if shapes.EMPTY_SET.fullmatch(bare):
            return value is sympy.EmptySet if isinstance(value, sympy.Set) else None
        if value is sympy.EmptySet:
            return False if listing or self.one(0, bare) is not None else None
        if isinstance(values[0], sympy.Set):
            return self._intervals(values[0], shapes.spans(text)) if len(values) == 1 else None
        if isinstance(values[0], _SEVERAL):  # points, or the rows of a matrix
            if not (listing and all(item[0] in "([{" for item in listing.items)):
                listing = shapes.Listing([text], "list")
            return self._listing(values, listing, is_set)
        terms = shapes.ratio(bare)
        if times := shapes.clock(bare):  # a value may count from any moment, so a time never disagrees
            return tuple(map(as_fraction, values)) in times or self._ratio(values, terms) or None
        if (spans := shapes.spans(text)) and not (len(values) > 1 and bare[0] in "([" and listing):
            return None if is_set else self._ends(values, spans)
        if len(values) == 1 and (verdict := self.one(values[0], bare)) is not None:
            return verdict
        if listing:
            return self._listing(values, listing, is_set)
        if terms:
            verdict = self._ratio(values, terms)
            return verdict or None if " to " in bare else verdict  # "3 to 4" may be a range
        # One number is at best a part of the answer, which is too little where all solutions are asked for.
        verdicts = {self.one(each, bare) for each in values} if len(values) > 1 and read_quantity(bare) else {None}
        return False if verdicts == {False} or (is_set and None not in verdicts) else None

    def one(self, value: Value, text: str) -> bool | None:
        """Compare with one quantity or expression, which may be stated twice: `1/2 = 0.5`, or `1/2 (50%)`."""
        if isinstance(value, _SEVERAL):
            return self.whole(value, text)
        sides = [side for side in shapes.split(text, _EQUALS) if side]
        if len(sides) > 1:
            if any(re.search(r"(?<![a-zA-Z])[a-z](?![a-zA-Z])", side) for side in sides[:-1]):
                return None  # an equation, such as 2x + y = 6
            verdicts = [self.one(value, side) for side in sides]
            if verdicts[-1] or (sides[-1][0] == "≈" and verdicts[-2]):
                return True
            return None if any(verdicts) else verdicts[-1]
        if isinstance(value, sympy.Expr) and value.free_symbols:
            return self._formula(value, text)
        if as_fraction(value) is None:
            return None
        if quantity := read_quantity(text):
            return self._number(value, quantity)
        if (aside := re.fullmatch(r"(.+?) \((?:or )?[^()]+\)", text)) and (quantity := read_quantity(aside[1])):
            return self._number(value, quantity) or self._expression(value, text) or None
        return self._expression(value, text)

    def _number(self, value: Value, quantity: Quantity) -> bool | None:
        exact, key = as_fraction(value), quantity.fair[0]
        assert exact is not None
        if not self.unit and is_unit(key.unit) and is_unit(unit := split_scale(self.asked.unit)[1]):
            # The value is likely in the unit that is asked for, but that is too unsure to fault a key by.
            unnamed = replace(self, asked=replace(self.asked, unit=""))._number(value, quantity)
            return replace(self, unit=unit)._number(value, quantity) or (False if unnamed is False else None)
        if is_unit(self.unit) and key.unit and not is_unit(key.unit):  # 2斤, for a value in kg
            return None
        if (clash := measure_different_things(split_scale(self.unit)[1], key.unit)) is not False:
            return False if clash else None
        numbers = [exact, *(number for form in self._other_forms(value, key) if (number := as_fraction(form)))]
        verdicts = {
            self.asked.fits(number, factor, reading)
            for number in numbers
            for reading in quantity.fair
            for factor in self._factors(exact, reading)
        }
        if True in verdicts:
            return True
        return None if None in verdicts or self._in_doubt(exact, quantity) else False

    def _other_forms(self, value: Value, key: Key) -> list[sympy.Expr]:
        """The value with pi as schools take it, and as an angle in degrees."""
        if not isinstance(value, sympy.Expr) or not value.has(sympy.pi, sympy.asin, sympy.acos, sympy.atan):
            return []
        forms = [] if self.asked.rounding == "never" else [value.subs(sympy.pi, pi) for pi in _SCHOOL_PI]
        return [*forms, value * 180 / sympy.pi] if key.unit.startswith(("°", "deg", "度")) else forms

    def _factors(self, exact: Fraction, key: Key) -> set[Fraction]:
        """What the value may be multiplied by to give the number that the key writes."""
        (scale, unit), (asked_scale, asked_unit) = split_scale(self.unit), split_scale(self.asked.unit)
        one, hundred = Fraction(1), Fraction(100)
        if key.unit == "%":  # 25 may be a number of percent, but 1/4 is a share
            return {hundred, one} if unit == "%" or abs(exact) >= 1 else {hundred}
        if unit == "%":
            return {one, 1 / hundred, 1 / hundred / key.scale}
        if asked_unit == "%" and not key.unit and key.scale == 1 and abs(exact) < 10:
            return {one, hundred}
        # Asked "how many million km?", either side may leave out either word.
        mine = {scale, asked_scale} if scale == 1 else {scale}
        theirs = {key.scale, asked_scale, scale} if key.scale == 1 else {key.scale}
        conversions = {conversion_factor(unit, target) or one for target in (key.unit, key.unit or asked_unit)}
        return {above * factor / below for above in mine for factor in conversions for below in theirs}

    def _in_doubt(self, exact: Fraction, quantity: Quantity) -> bool:
        """Whether a key that does not fit might, if it were understood better."""
        key, context = quantity.fair[0], f"{self.unit} {self.question}".casefold()
        if not all(re.search(rf"(?<![a-z]){re.escape(word)}(?![a-z])", context) for word in key.unknown):
            return True
        factors = []
        if conversion_factor(split_scale(self.unit)[1], key.unit) is None:  # the value may be in minutes, for hours
            factors += [factor / key.scale for factor in neighbouring_factors(key.unit)]
        asks_for_a_rate = self.asked.unit == "%" or re.search(r"\brate\b[^.]*\?|[^概]率", context)
        if key.unit == "%" and (asks_for_a_rate or re.search("%|per ?cent", context)):
            factors.append(Fraction(1))
        elif asks_for_a_rate and not key.unit:
            factors += [Fraction(100), Fraction(1, 100)]
        readings = [*((factor, key) for factor in factors), *((1 / other.scale, other) for other in quantity.remote)]
        return any(self.asked.fits(exact, factor, reading) is not False for factor, reading in readings)

    def _expression(self, value: Value, text: str) -> bool | None:
        """An expression of numbers, and perhaps a unit after it."""
        text = text.lstrip("≈$€£¥ ")
        for cut in [len(text), *(found.start() for found in re.finditer(r"(?<=[0-9)π]) ?[^\W\dπ]|(?<=pi) |°$", text))]:
            after = read_quantity(f"1 {text[cut:].strip()}".strip())
            if after is None or not (meanings := evaluate(text[:cut], {})):
                continue
            if (verdict := _any(self._constant(value, meaning, after.fair[0]) for meaning in meanings)) is False:
                angle_in_doubt = re.search("sin|cos|tan", text) and not re.search("[°π]", text)
                return None if angle_in_doubt or _PERHAPS_NO_EXPRESSION.fullmatch(text[:cut]) else False
            return verdict
        return None

    def _constant(self, value: Value, meaning: sympy.Expr, words: Key) -> bool | None:
        if (number := as_fraction(meaning)) is None:
            return None
        remote = [] if meaning.is_Rational else [Key(round(number, places)) for places in range(1, 7)]
        if meaning.has(sympy.pi):  # the value may be in degrees, or take pi as 3.14
            others = [meaning * 180 / sympy.pi, *(meaning.subs(sympy.pi, pi) for pi in _SCHOOL_PI)]
            remote += [Key(other) for other in map(as_fraction, others) if other is not None]
        key = replace(words, number=number * words.number, step=Fraction(0))
        return self._number(value, Quantity((key,), tuple(remote)))

    def _formula(self, value: sympy.Expr, text: str) -> bool | None:
        """Two formulas are the same if they are at a few points."""
        symbols = sorted(value.free_symbols, key=str)
        if not any(symbol.name in text for symbol in symbols):
            return None
        if (unit := re.fullmatch(r"(.+\)) ?([^()]+)|(.+?) ?([\u4e00-\u9fff]+)", text)) and is_unit(unit[2] or unit[4]):
            text = text if unit[2] in map(str, symbols) else unit[1] or unit[3]  # (3a + 5) km
        verdicts = []
        for first in (Fraction(17, 7), Fraction(5), Fraction(12)):
            point = {symbol.name: first + (3 * place) ** 2 for place, symbol in enumerate(reversed(symbols))}
            mine = as_fraction(value.evalf(30, subs={symbol: sympy.Rational(point[symbol.name]) for symbol in symbols}))
            theirs = [number for number in map(as_fraction, evaluate(text, point)) if number is not None]
            if mine is not None and theirs:
                verdicts.append(any(abs(mine - number) <= FLOAT_NOISE * (abs(number) + 1) for number in theirs))
        verdict = unanimous(verdicts) if len(verdicts) > 1 else None
        # With the imaginary unit, only a + bi has one form: 2i is also (1 + i)^2.
        in_doubt = "i" in map(str, symbols) and any(
            re.search(r"i.*i|\^|\*\*|/.*i\)", form) for form in (text, str(value))
        )
        # A family of solutions has many forms too: kπ + π/4 is also kπ - 3π/4, and 2k + 1 is also 2k - 1.
        counters = "kmn" if re.search("π|pi|°", f"{text} {value}") else "k"
        in_doubt |= any(symbol.name in counters for symbol in symbols)
        return verdict or None if in_doubt else verdict

    def _listing(self, values: tuple[Value, ...], listing: shapes.Listing, is_set: bool) -> bool | None:
        items, kind = listing
        if len(items) > shapes.MOST_VALUES:
            return None
        table = [[self.one(value, item) for item in items] for value in values]
        covered = _all([*map(_any, table), *map(_any, zip(*table, strict=True))])
        if is_set or (kind == "set" and len(values) not in (1, len(items))):
            return covered if kind in ("list", "set") else None
        if len(values) == 1:  # it agrees with `1/2 or 0.5`, but `3 or 4` may answer another question
            return table[0][0] if len(items) == 1 else _all(table[0]) or None
        if len(values) != len(items):
            return None
        in_order = _all(row[place] for place, row in enumerate(table))
        if in_order or kind == "point":
            return in_order
        unused = list(range(len(items)))
        for row in table:
            if (place := next((place for place in unused if row[place]), None)) is None:
                return False if covered is False else None
            unused.remove(place)
        return None if kind == "named" else True

    def _ratio(self, values: tuple[Value, ...], terms: list[str]) -> bool | None:
        sizes = [as_fraction(found[0]) if (found := evaluate(term, {})) else None for term in terms]
        numbers = [as_fraction(value) for value in (values if len(values) > 1 else (*values, 1))]
        known = [(number, size) for number, size in zip(numbers, sizes, strict=False) if number is not None and size]
        if not len(known) == len(numbers) == len(sizes):
            return None
        first, *others = (number / size for number, size in known)
        return all(abs(other - first) <= FLOAT_NOISE * abs(first) for other in others) and bool(first)

    def _ends(self, values: tuple[Value, ...], spans: list[shapes.Span]) -> bool | None:
        """Numbers stand for an interval if they are its ends. One number does only for `at least` or `at most`."""
        ends = [end for span in spans for end in span[:2] if isinstance(end, str)]
        if len(ends) != len(values):
            return None
        verdict = _all(self.one(value, end) for value, end in zip(values, ends, strict=True))
        return verdict if len(values) > 1 else (verdict and not (spans[0].low_open and spans[0].high_open)) or None

    def _intervals(self, value: sympy.Set, spans: list[shapes.Span]) -> bool | None:
        parts = value.args if isinstance(value, sympy.Union) else (value,)
        if not spans or not all(isinstance(part, sympy.Interval) for part in parts):
            return None

        def same(part: sympy.Interval, span: shapes.Span) -> bool | None:
            pairs = ((part.start, span.low), (part.end, span.high))
            ends = [
                self.one(end, text) if text and end.is_finite else not (text or end.is_finite) for end, text in pairs
            ]
            return _all([*ends, (part.left_open, part.right_open) == (span.low_open, span.high_open)])

        verdict = _all(_any(same(part, span) for span in spans) for part in parts)
        return verdict if len(parts) == len(spans) else None
