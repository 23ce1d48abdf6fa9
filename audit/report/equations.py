"""A formalization as mathematics: MathML for the page to draw, with the model's descriptions beside it.

An element is a list of its tag and its children. A number, a name or an operator is a string.
"""

import re
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

from wellposed.solver import format_value
from wellposed.solver.limits import Deadline, Undecided
from wellposed.solver.notation.reading import read
from wellposed.solver.notation.syntax import Formalization, NotationError, Operation, Relation, Tree

Math: TypeAlias = str | list[Any]

_SIGNS = {"!=": "≠", "<=": "≤", ">=": "≥"}
_FENCES = {"abs": "||", "floor": "⌊⌋", "ceil": "⌈⌉"}
_HUNDREDTH = Fraction(1, 100)


def draw(text: str) -> dict[str, Any]:
    """`lines` of mathematics and words, and the `goals`. Text that the solver cannot read is given back as `unread`."""
    if (found := _read(text)) is None:
        return {"unread": text}
    lines = []
    described: set[str] = set()
    for relation in found.relations:
        if relation.left in found.goals and relation.left == relation.text:
            continue  # it only names a goal such as `a + b`
        fresh = [found.variables[name] for name in relation.names if name not in described]
        described.update(relation.names)
        lines.append([_relation(relation), [[each.name, each.description] for each in fresh if each.description]])
    return {"lines": lines, "goals": list(found.goals)}


def draw_inline(sentence: str) -> list[Math]:
    """The solver's sentence as words, and as mathematics where it quotes an equation in backticks."""
    pieces: list[Math] = []
    for place, part in enumerate(re.split(r"`([^`]+)`", sentence)):
        found = _read(f"[[eq {part}]]") if place % 2 else None
        if found and len(found.relations) == 1:
            pieces.append(_relation(found.relations[0]))
        elif part:
            pieces.append(f"“{part}”" if place % 2 else part)
    return pieces


def _read(text: str) -> Formalization | None:
    try:
        found = read(text, Deadline())
    except (NotationError, Undecided):
        return None
    return found if found.relations or found.goals else None


def _relation(relation: Relation) -> Math:
    return ["mrow", _math(relation.left), _SIGNS.get(relation.op, relation.op), _math(relation.right)]


def _math(tree: Tree) -> Math:
    match tree:
        case str():
            return tree
        case Operation("add", (first, *rest)):
            return ["mrow", _math(first), *(part for term in rest for part in _signed(term))]
        case Operation("neg", (operand,)):
            return ["mrow", "−", _term(operand)]
        case Operation("mul", (int() | Fraction() as number, Fraction() as scale)) if scale == _HUNDREDTH:
            return ["mrow", _math(number), "%"]
        case Operation("mul", factors):
            return _product(factors)
        case Operation("inv", (below,)):
            return ["mfrac", "1", _math(below)]
        case Operation("pow", (base, Operation("inv", (degree,)))):
            return ["msqrt", _math(base)] if degree == 2 else ["mroot", _math(base), _math(degree)]
        case Operation("pow", (base, exponent)):
            if exponent == Fraction(1, 2):
                return ["msqrt", _math(base)]
            return ["msup", _whole(base), _math(exponent)]
        case Operation("pi", ()):
            return "π"
        case Operation("exp", (exponent,)):
            return "e" if exponent == 1 else ["msup", "e", _math(exponent)]
        case Operation("factorial", (operand,)):
            return ["mrow", _whole(operand), "!"]
        case Operation(op, (operand,)) if op in _FENCES:
            return ["mrow", _FENCES[op][0], _math(operand), _FENCES[op][1]]
        case Operation(op, operands):
            listed = [part for operand in operands for part in (",", _math(operand))]
            return ["mrow", op, _bracketed(["mrow", *listed[1:]])]
    above, _, below = format_value(tree).partition("/")
    return ["mfrac", above, below] if below else above


def _signed(term: Tree) -> tuple[str, Math]:
    return ("−", _term(term.args[0])) if isinstance(term, Operation) and term.op == "neg" else ("+", _term(term))


def _product(factors: tuple[Tree, ...]) -> Math:
    """Factors in their written order. A divisor goes under the factor before it."""
    row = ["mrow", _term(factors[0])]
    for before, factor in pairwise(factors):
        match before, factor:
            case Operation("inv", _), Operation("inv", (below,)):
                row += ["÷", _whole(below)]
            case _, Operation("inv", (below,)):
                row[-1] = ["mfrac", _math(before), _math(below)]
            case int() | Fraction(), str() if len(factor) == 1:
                row.append(factor)
            case _:
                row += ["×", _term(factor)]
    return row


def _whole(tree: Tree) -> Math:
    """In brackets, unless it is one number or name."""
    return drawn if isinstance(drawn := _math(tree), str) else _bracketed(drawn)


def _term(tree: Tree) -> Math:
    return _bracketed(_math(tree)) if isinstance(tree, Operation) and tree.op in ("add", "neg") else _math(tree)


def _bracketed(inside: Math) -> Math:
    return ["mrow", "(", inside, ")"]
