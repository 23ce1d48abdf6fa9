"""The value of a key such as `2√2` or `2a + 1`. The solver computes it, within its limits and in its workers."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

import sympy

from wellposed.solver.keys.markup import rewritten
from wellposed.solver.notation.syntax import SPELLINGS
from wellposed.solver.tool import solve

Value: TypeAlias = sympy.Basic | Fraction | Decimal | float | int

_LARGEST_EXPONENT = 10_000  # in bits, of an irrational value that is worth comparing
_IN_NOTATION = [
    (r"(?i)(?:the )?square root of |\broot |根号", "√"),
    (r" squared$", "^2"),
    (r" cubed$", "^3"),
    (r"(?<=[0-9] )x(?= [0-9])", "*"),
    (r"\blog _", "log_"),
    (r"\b((?:arc)?(?:sin|cos|tan)|cot|sec|csc|ln|lg|log(?:_[0-9]+)?|sqrt) ([0-9.]+°?|[a-zπ])(?=$| ?[-+)/])", r"\1(\2)"),
    (r"\[", "("),  # a key must not be able to close its statement
    (r"\]", ")"),
]


def as_fraction(value: Value) -> Fraction | None:
    """The value exactly, or to 30 digits if it is irrational. None unless it is a finite real number."""
    if isinstance(value, sympy.Rational):
        return Fraction(int(value.p), int(value.q))
    if isinstance(value, sympy.Basic):
        estimate = value.evalf(30) if value.is_number else None
        if not isinstance(estimate, sympy.Float) or abs(estimate._mpf_[2]) > _LARGEST_EXPONENT:
            return Fraction(0) if estimate == 0 else None
        return as_fraction(sympy.Rational(estimate))
    try:
        return Fraction(value if isinstance(value, int | Fraction) else str(value))
    except (ValueError, ZeroDivisionError):  # NaN, the infinities, and what is no number
        return None


def evaluate(text: str, letters: Mapping[str, Fraction | None] | None = None) -> list[sympy.Expr]:
    """The expression's value, given those of its letters. It has two if `log` names no base, and none if unread.

    Without `letters`, those of a formula such as `2ab + c` stay in the result.
    """
    text = rewritten(text, _IN_NOTATION)
    words = set(re.findall(r"[^\W\dπ][^\Wπ]*", text)) - SPELLINGS.keys()
    words = {word for word in words if not re.fullmatch("pi|log_[0-9]+", word)}
    if letters is None:
        products = (word for word in words - {"e"} if re.fullmatch("[a-zA-Zα-ω]{1,3}", word))  # a longer word is none
        letters = dict.fromkeys(sorted("".join(products)))
    for word in words - letters.keys():
        if not set(word) <= letters.keys() and word != "e":
            return []
        text = re.sub(rf"(?<![^\W\dπ]){word}(?![^\Wπ])", "exp(1)" if word == "e" else " ".join(word), text)
    given = "".join(
        f"[[var {name}: given]]" if value is None else f"[[var {name}]] [[eq {name} = {value}]]"
        for name, value in letters.items()
    )
    readings = dict.fromkeys((text, re.sub(r"\blog(?= ?\([^,]*$)", "lg", text)))
    values = [solve(f"{given} [[answer {reading} ]]").value for reading in readings]
    return [value for value in values if isinstance(value, sympy.Expr)]
