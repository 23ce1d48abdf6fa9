"""The plain part of the notation as a grammar (GBNF). Left free, a small model writes prose and no statement at all."""

from wellposed.solver.notation.syntax import FUNCTIONS


def _taking(count: int) -> str:
    return " | ".join(f'"{name}"' for name, (least, most) in FUNCTIONS.items() if least <= count <= most)


# A small model writes `* 100%` to make a share a percentage, which multiplies by 1. So 100% is only a term of a sum.
EXPRESSIONS = rf"""
relation ::= "=" | "<" | "<=" | ">" | ">=" | "!="
sum ::= (term | "100%") (" "? ([-+*/^] " "? term | [-+] " "? "100%")){{0,24}}
term ::= "-"? (figure ([°!] | name)? | percent | (name | function? "(" sum ")") [°!]? | pairwise "(" sum ", " sum ")")
figure ::= [0-9]{{1,15}} decimals?
percent ::= ([0-9] [0-9]? | "10" [1-9] | "1" [1-9] [0-9] | [2-9] [0-9] [0-9] | [0-9]{{4,15}}) decimals? "%"
decimals ::= "." [0-9]{{1,15}}
name ::= [a-zA-Z] [a-zA-Z0-9_]{{0,30}}
function ::= {_taking(1)}
pairwise ::= {_taking(2)}
"""

_STATEMENTS = r"""
step ::= ("[[var " name (": " kind)? "]]" | "[[eq " side (" " relation " " side)+ "]]") ("." "\n"? | "\n")? prose
side ::= sum (":" sum){0,3}
goal ::= "[[answer " sum (":" sum | (", " sum){0,5}) "]]" "."?
prose ::= ([^\[\]{}<=.\n] | [0-9] "." [0-9]){0,140}
kind ::= "count" | "amount" | "integer" | "number" | "given"
"""


def notation_grammar(*, most_steps: int, goal_needed: bool = True) -> str:
    """Rules for `formalization`. After `most_steps` statements, a model that repeats itself must name its goal."""
    goals = "goal" if goal_needed else "goal{0,4}"
    return f"formalization ::= prose step{{1,{most_steps}}} {goals}{_STATEMENTS}{EXPRESSIONS}"
