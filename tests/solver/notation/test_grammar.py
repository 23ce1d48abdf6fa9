"""The grammar that holds a small model allows what the parser reads, and the prompt teaches it."""

import re

import pytest
import regex

from wellposed.signatures.formalizer import NOTATION
from wellposed.solver.limits import Deadline
from wellposed.solver.notation.grammar import notation_grammar
from wellposed.solver.notation.reading import read
from wellposed.solver.notation.syntax import FUNCTIONS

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


def test_prose_may_hold_a_decimal_but_ends_at_a_full_stop():
    assert allowed("It costs 0.5 dollars [[var x]][[answer x]]")
    assert not allowed("It costs little. So [[var x]][[answer x]]")
    assert not allowed("It costs little.1 So [[var x]][[answer x]]")


@pytest.mark.parametrize(
    "side", ["12.5% * x", "x * 110%", "x * 1200%", "x * (100% - 20%)", "20% + 100%", "x / y * 100"]
)
def test_percentages(side):
    assert allowed(f"[[eq z = {side}]][[answer z]]")


def test_a_share_cannot_be_multiplied_by_100_percent():
    assert not allowed("[[eq z = x / y * 100%]][[answer z]]")


@pytest.mark.parametrize("statements", ["[[eq a:b = 2:3]][[answer a, b]]", "[[eq a = 5! * sin(30°)]][[answer a:2]]"])
def test_ratios_degrees_factorials_and_several_goals(statements):
    assert allowed(statements) and read(statements, Deadline()).goals
