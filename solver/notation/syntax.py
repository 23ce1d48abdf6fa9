"""What a formalization is once it has been read: plain data, and the tree that each function of the notation makes."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

Kind = Literal["number", "integer", "amount", "count", "given"]
Comparison = Literal["=", "!=", "<", "<=", ">", ">="]

WHOLE: tuple[Kind, ...] = ("integer", "count")
NON_NEGATIVE: tuple[Kind, ...] = ("amount", "count")

Number: TypeAlias = int | Fraction
Tree: TypeAlias = "Number | str | Operation"  # a string is a variable's name


class Operation(NamedTuple):
    """One of add, mul, neg, inv, pow and pi, or a function that `apply` keeps, with its operands."""

    op: str
    args: tuple[Tree, ...]


class Variable(NamedTuple):
    """A quantity. `description` is the prose that introduced it, and may be empty."""

    name: str
    kind: Kind = "number"
    description: str = ""

    def __str__(self) -> str:
        return f'"{self.description}" ({self.name})' if self.description else self.name


class Relation(NamedTuple):
    """One comparison. A chain such as `a < b < c` makes several."""

    left: Tree
    op: Comparison
    right: Tree
    names: tuple[str, ...]
    text: str


@dataclass(frozen=True, slots=True)
class Formalization:
    """A goal such as `a + b` is a variable of that name, which one of the relations defines.

    `asks_for_all` is set by `[[answer all x]]`. `constants` are undeclared names, such as `i`, that may be meant as a
    number that the notation lacks.
    """

    variables: dict[str, Variable]
    relations: tuple[Relation, ...]
    goals: tuple[str, ...]
    notes: tuple[str, ...] = ()
    asks_for_all: bool = False
    constants: tuple[str, ...] = ()


class NotationError(Exception):
    """The text breaks the notation at offset `position`."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position

    def describe(self, text: str) -> str:
        line = text.count("\n", 0, self.position) + 1
        column = self.position - text.rfind("\n", 0, self.position)
        nearby = " ".join(text[max(0, self.position - 20) : self.position + 20].split())
        nearby = "".join(char if char.isprintable() else "?" for char in nearby)
        return f"Line {line}, column {column}: {self}" + (f", near `{nearby}`." if nearby else ".")


_MANY = 10**6
FUNCTIONS: dict[str, tuple[int, int]] = {
    **dict.fromkeys(("sqrt", "abs", "floor", "ceil", "factorial", "exp", "ln"), (1, 1)),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan"), (1, 1)),
    **dict.fromkeys(("round", "log"), (1, 2)),
    **dict.fromkeys(("mod", "binomial", "perm"), (2, 2)),
    **dict.fromkeys(("min", "max", "gcd", "lcm"), (2, _MANY)),
}
"""The least and the most arguments of each function that prompts and grammars teach."""

_SYNONYMS = {
    **dict.fromkeys(("binom", "comb", "choose", "ncr"), "binomial"),
    **{"ceiling": "ceil", "npr": "perm", "arcsin": "asin", "arccos": "acos", "arctan": "atan"},
}
_BASES = {"lg": 10, "log10": 10, "log2": 2}
_RECIPROCALS = {"cot": "tan", "sec": "cos", "csc": "sin"}

SPELLINGS = (
    FUNCTIONS
    | {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}
    | dict.fromkeys((*_BASES, *_RECIPROCALS, "cbrt"), (1, 1))
)
TAKE_ANGLES = frozenset({"sin", "cos", "tan", *_RECIPROCALS})
PI = Operation("pi", ())


def quotient(above: Tree, below: Tree) -> Tree:
    return Operation("mul", (above, Operation("inv", (below,))))


def apply(spelling: str, *args: Tree) -> Tree:
    """The tree of a call, in as few kinds of operation as will do."""
    match name := _SYNONYMS.get(spelling, spelling):
        case "sqrt" | "cbrt":
            return Operation("pow", (args[0], Fraction(1, 2 if name == "sqrt" else 3)))
        case "log" | "lg" | "log10" | "log2":
            logarithms = [Operation("ln", (arg,)) for arg in (args if name == "log" else (*args, _BASES[name]))]
            return quotient(*logarithms) if len(logarithms) == 2 else logarithms[0]
        case "round":
            return Operation(name, (*args, 0)[:2])
        case "cot":  # not 1/tan, which has no value at a right angle
            return apply("tan", Operation("add", (quotient(PI, 2), Operation("neg", args))))
        case "sec" | "csc":
            return Operation("inv", (apply(_RECIPROCALS[name], *args),))
    return Operation(name, args)
