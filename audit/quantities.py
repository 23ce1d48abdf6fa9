"""The solver's exact values as a teacher reads them: `350/9 ≈ 38.89`, `9π ≈ 28.27`, `1 email`."""

import math
import re
from contextlib import suppress
from fractions import Fraction

from wellposed.solver.limits import Deadline, Undecided
from wellposed.solver.notation.reading import read
from wellposed.solver.notation.syntax import NotationError, Operation, Tree

# Not inside an equation that is quoted or a longer expression, and not where the solver gave a decimal itself.
_FRACTION = re.compile(
    r"`[^`]*`|(?<![\w.,/^*(-])(?<![-+\d] )(-?\d{1,60})/([1-9]\d{0,59})(?![\w/^*]|[.,]\d| \(about| ≈| [-+] )", re.ASCII
)
_IRREGULAR = {
    **{"feet": "foot", "people": "person", "children": "child", "men": "man", "women": "woman", "teeth": "tooth"},
    **{"mice": "mouse", "leaves": "leaf", "loaves": "loaf", "shelves": "shelf", "halves": "half", "buses": "bus"},
    **{f"{noun}s": noun for noun in ("brownie", "calorie", "cookie", "movie", "pie", "smoothie", "tie")},
}
_ENDING = re.compile(r"(?P<y>ies)$|(?:(?<=[cs]h|ss)|(?<=x)|(?<=ato))es$|(?<=\w{2}[^siu])s$")


def readable(text: str, unit: str = "") -> str:
    """A value or a sentence of the solver's, with a decimal beside each fraction and one `unit` in the singular."""
    if unit:
        text = re.sub(rf"(?<![\w.,/])1 {re.escape(unit)}(?!\w)", lambda _: f"1 {_singular(unit)}", text)
    value = text.removesuffix(unit).rstrip()
    if "sqrt" in value or "pi" in value:
        with suppress(NotationError, Undecided, ArithmeticError, ValueError):
            (relation,) = read(f"[[eq x = {value}]]", Deadline()).relations
            spelled = re.sub(r"\*?\bsqrt(?:\((\d+)\))?", lambda root: f"√{root[1] or ''}", value)
            return f"{re.sub(r'[*]?pi', 'π', spelled)} ≈ {_decimal(_estimate(relation.right))}{text[len(value) :]}"
    return _FRACTION.sub(lambda m: f"{m[0]} ≈ {_decimal(int(m[1]) / int(m[2]))}" if m[1] else m[0], text)


def _decimal(number: float) -> str:
    return f"{number:.2f}" if abs(number) >= 1 else f"{number:.3g}"


def _estimate(tree: Tree) -> float:
    match tree:
        case int() | Fraction():
            return float(tree)
        case Operation("pi", ()):
            return math.pi
        case Operation("add", terms):
            return sum(map(_estimate, terms))
        case Operation("mul", factors):
            return math.prod(map(_estimate, factors))
        case Operation("neg", (operand,)):
            return -_estimate(operand)
        case Operation("inv", (operand,)):
            return 1 / _estimate(operand)
        case Operation("pow", (base, exponent)):
            return math.pow(_estimate(base), _estimate(exponent))
    raise ValueError("not a plain number")


def _singular(unit: str) -> str:
    """Of the noun that is counted: `square feet`, `miles per hour`, `boxes of pens`."""
    head, *rest = re.split(r"( per | of | an? |/)", unit, maxsplit=1)
    modifier, space, noun = head.rpartition(" ")
    noun = _IRREGULAR.get(noun) or _ENDING.sub(lambda ending: "y" if ending["y"] else "", noun)
    return "".join([modifier, space, noun, *rest])
