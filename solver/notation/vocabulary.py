"""The notation's functions: their names, their other spellings, and the tree that each stands for."""

from fractions import Fraction

from wellposed.solver.notation.syntax import Operation, Tree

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
