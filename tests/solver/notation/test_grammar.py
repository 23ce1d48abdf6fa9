"""The grammar that holds a small model allows what the parser reads, and the prompt teaches it."""

import re

import pytest
import regex

from wellposed.signatures.solving import NOTATION
from wellposed.solver.limits import Deadline
from wellposed.solver.notation.grammar import notation_grammar
from wellposed.solver.notation.reading import read
from wellposed.solver.notation.vocabulary import FUNCTIONS

GRAMMAR = notation_grammar(most_steps=3)


def allowed(text):
    """GBNF is nearly a regular expression with named subroutines."""

    def piece(found):
        if found[1] is not None:
            return f"(?:{re.escape(found[1].encode().decode('unicode_escape'))})"
        return f"(?&{found[3]})" if found[3] else found[2] or ""

    rules = [line.split(" ::= ") for line in GRAMMAR.splitlines() if line]
    pieces = re.compile(r'"([^"]*)"|(\[(?:\\.|[^\]])*\])|([a-z]+)| ')
    defined = "".join(f"(?P<{name}>{pieces.sub(piece, body)})" for name, body in rules)
    return bool(regex.fullmatch(f"(?(DEFINE){defined})(?&formalization)", text))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_is_allowed_read_and_taught(name):
    least, most = FUNCTIONS[name]
    for count in {least, min(most, 2)}:
        text = f"[[var x]][[answer {name}({', '.join('x' * count)})]]"
        assert allowed(text) and read(text, Deadline()).goals
    assert re.search(rf"\b{name}\b", NOTATION.replace("n!", "factorial"))


def test_no_other_function_is_allowed():
    lines = [line for line in GRAMMAR.splitlines() if line.startswith(("function ", "pairwise "))]
    assert set(re.findall('"(.+?)"', " ".join(lines))) == set(FUNCTIONS)
    assert not allowed("[[var x]][[answer mean(x, x)]]")


@pytest.mark.parametrize("statements", ["[[eq a:b = 2:3]][[answer a, b]]", "[[eq a = 5! * sin(30°)]][[answer a:2]]"])
def test_ratios_degrees_factorials_and_several_goals(statements):
    assert allowed(statements) and read(statements, Deadline()).goals
