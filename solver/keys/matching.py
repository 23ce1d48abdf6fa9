"""Whether a solved value, or a model's answer, agrees with an answer key.

A right key judged wrong is the worst outcome. So a key disagrees only if all of it is understood and none of its
readings fits. Every other failure to agree is None.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy

from wellposed.answers import box_spans, final_answer
from wellposed.solver.keys import shapes
from wellposed.solver.keys.asked import Rounding, read_asked
from wellposed.solver.keys.comparison import Comparison, unanimous
from wellposed.solver.keys.expressions import Value, evaluate
from wellposed.solver.keys.markup import plain
from wellposed.solver.keys.quantities import Key, read_quantity
from wellposed.solver.units import measure_different_things

_AFTER_BOX = re.compile(r"\}(?:\$|\\[)\]])*([^.,;\n。，]{1,20})")


def read_key(text: str | float) -> Key | None:
    """Read one number with its unit. None for anything else, such as a list, a clock time or an expression."""
    answer = shapes.unlabelled(plain(_answer_of(str(text))))
    quantity = None if shapes.clock(answer) else read_quantity(answer)
    return quantity.fair[0] if quantity else None


def matches_key(
    value: Value | Sequence[Value] | str,
    key_text: str | float,
    *,
    unit: str | None = None,
    strict: bool = False,
    question: str | None = None,
    rounded: bool = False,
) -> bool | None:
    """Whether a value is what an answer key says: True, False, or None if that cannot be told.

    A key that drops digits agrees only if the question asks for rounding or an estimate, or if the value is too long
    to write and the key is its rounding to one decimal or more, as 3.33 is of 10/3.

    Args:
        value: A number, a SymPy expression or set, or a tuple for a problem that asks for several values. It may also
            be text, which is read as a key is: a model's answer, or its whole reply.
        key_text: The key, in plain text, LaTeX or Markdown, alone or at the end of a worked solution. It is never run.
        unit: What the value is measured in, so that a key in another unit can be converted.
        strict: Refuse every rounded key, even 3.33 for 10/3.
        question: The problem. It gives the rounding and the unit that are asked for, the options that a letter
            chooses from, and the names of the things counted.
        rounded: Also accept a key that is rounded for no reason, such as 18 for 17.6.
    """
    key, question = str(key_text), question or ""
    rounding: Rounding = "never" if strict else "always" if rounded else "if needed"
    comparison = Comparison((unit or "").strip().casefold(), question, read_asked(question, rounding))

    def meanings(text: str) -> list[str]:
        return shapes.choice(plain(text), question) or [plain(text)]

    def against(text: str) -> bool | None:
        if not isinstance(value, str):
            return unanimous(comparison.whole(value, each) for each in meanings(text))
        answer = _answer_of(value)
        verdict = unanimous(_texts(comparison, mine, each) for mine in meanings(answer) for each in meanings(text))
        return _same_words(answer, text) if verdict is None else verdict

    if (verdict := against(_answer_of(key))) or not (spans := box_spans(key)):
        return verdict
    boxes = list(dict.fromkeys(key[start:end] for start, end in spans))
    after = _AFTER_BOX.match(key, spans[-1][1])  # \boxed{4} million
    if (len(boxes) > 1 and against("; ".join(boxes))) or (after and against(f"{boxes[-1]} {after[1]}")):
        return True
    return None if len(boxes) > 1 and any(map(against, boxes)) else verdict  # an earlier box may answer another part


def _answer_of(text: str) -> str:
    return final_answer(text) or text.rpartition("</think>")[2]


def _texts(comparison: Comparison, answer: str, key: str) -> bool | None:
    """Each text is read as a value in turn, and they differ only if both turns say so."""
    if shapes.name_other_things(answer, key):
        return None
    if forward := _as_value(comparison, answer, key):
        return True
    if (keyed := read_key(key)) and measure_different_things(comparison.asked.unit, keyed.unit):
        return forward  # a bare 5 is in the unit that is asked for, so it cannot take the key's
    backward = _as_value(replace(comparison, asked=replace(comparison.asked, rounds=False)), key, answer)
    if backward and (forward is None or not shapes.listing(answer, 0)):  # the answer may be the side that is rounded
        return True
    if forward is not False or backward is not False:
        return (answer == key != "") or None
    loosely = replace(comparison, asked=replace(comparison.asked, rounding="always"))  # both may be rounded
    if "." in answer and "." in key and (_as_value(loosely, answer, key) or _as_value(loosely, key, answer)):
        return None
    return False


def _same_words(answer: str, key: str) -> bool | None:
    """What can be told of texts that have no value, such as names, equations and the letters of options."""
    first, second = (re.sub(r"(?<![0-9])\s|\s(?![0-9])|\$", "", plain(text) or text) for text in (answer, key))
    if letters := re.fullmatch(r"\(?([A-H])\)? \(?([A-H])\)?", f"{first} {second}"):
        return letters[1] == letters[2]
    return (first == second != "") or (first.isalpha() and first.casefold() == second.casefold()) or None


def _as_value(comparison: Comparison, text: str, key: str) -> bool | None:
    if quantity := read_quantity(shapes.unlabelled(text)):
        mine = quantity.fair[0]
        if mine.unit == "%" and abs(mine.number) < 1:  # 25% may be 25, but 0.25% is not 1/4
            return comparison.whole(mine.value, key)
        return replace(comparison, unit=mine.unit or comparison.unit).whole(mine.number * mine.scale, key)
    both_pairs = all(re.fullmatch(r"\([^∞∪U]*\)", side) for side in (text, key))  # points, or else open intervals alike
    value = (_interval(text) if shapes.spans(key) and not both_pairs else None) or _value_of(text)
    return None if value is None else comparison.whole(value, key)


def _value_of(text: str) -> Any:
    """A text as a number, a formula, or a set or tuple of such. None if it is not understood."""
    if shapes.EMPTY_SET.fullmatch(bare := shapes.unlabelled(text)):
        return sympy.EmptySet
    if quantity := read_quantity(bare):
        return sympy.Rational(quantity.fair[0].value)
    listing = shapes.listing(text, 0)
    if parts := listing.items if listing else [] if shapes.clock(bare) else shapes.ratio(bare):
        values = [_value_of(part) for part in parts[: shapes.MOST_VALUES + 1]]
        return None if None in values else sympy.FiniteSet(*values) if text[0] == "{" else tuple(values)
    found = evaluate(bare)
    return found[0] if len(found) == 1 else None


def _interval(text: str) -> sympy.Set | None:
    parts = []
    for low, high, *are_open in shapes.spans(text):
        ends = (_value_of(low) if low else -sympy.oo, _value_of(high) if high else sympy.oo)
        if not all(isinstance(end, sympy.Expr) and end.is_comparable for end in ends):
            return None
        parts.append(sympy.Interval(*ends, *are_open))
    return sympy.Union(*parts)
