"""The plain part of the notation as a grammar (GBNF). Left free, a small model writes prose and no statement at all."""

EXPRESSIONS = r"""
relation ::= "=" | "<" | "<=" | ">" | ">=" | "!="
sum ::= term (" "? [-+*/^] " "? term){0,24}
term ::= "-"? (figure ("%" | name)? | name | function? "(" sum ")" | pairwise "(" sum ", " sum ")")
figure ::= [0-9]{1,15} ("." [0-9]{1,15})?
name ::= [a-zA-Z] [a-zA-Z0-9_]{0,30}
function ::= "sqrt" | "abs" | "floor" | "ceil"
pairwise ::= "min" | "max" | "mod" | "gcd" | "lcm"
"""

_STATEMENTS = r"""
step ::= ("[[var " name (": " kind)? "]]" | "[[eq " sum (" " relation " " sum)+ "]]") ("." "\n"? | "\n")? prose
goal ::= "[[answer " sum "]]" "."?
prose ::= [^\[\]{}<=.\n]{0,100}
kind ::= "count" | "amount" | "integer" | "number" | "given"
"""


def notation_grammar(*, most_steps: int, goal_needed: bool = True) -> str:
    """Rules for `formalization`. After `most_steps` statements, a model that repeats itself must name its goal."""
    goals = "goal" if goal_needed else "goal{0,4}"
    return f"formalization ::= prose step{{1,{most_steps}}} {goals}{_STATEMENTS}{EXPRESSIONS}"
