"""Read a whole formalization: find its brackets, parse each, and note breaches of the principles on the way."""

import re
from collections.abc import Collection
from typing import NamedTuple, cast, get_args

from wellposed.solver.limits import MAX_LENGTH, MAX_STATEMENT, Deadline, Undecided
from wellposed.solver.notation.descriptions import describe
from wellposed.solver.notation.parser import Parser
from wellposed.solver.notation.syntax import NON_NEGATIVE, Formalization, Kind, NotationError, Relation, Variable
from wellposed.solver.notation.tokens import NAME, Lexer, fold, plain_name

_KINDS = get_args(Kind)
_BRACKET = re.compile(r"\[\[\s*+(var|eq|answer)\b((?>(?:[^\[\]]++|\[(?>(?:[^\[\]]++|\[[^\[\]]*+\])*)\])*))\]\]", re.I)
# A damaged bracket must not pass as prose: the equation in it might be the one that contradicts the rest.
_DAMAGED = re.compile(r"\[\[|\]\]|\[\s*+(?:var|eq|answer)\s", re.I)
_ALL = re.compile(r"\s+all\s+(?=\w)")
_IMAGINARY_UNIT = re.compile(r"\[\[eq [ij] ?(?:(?:\^ ?2|²|\* ?[ij]) ?= ?-1|= ?sqrt\(-1\)) ?\]\]")
_CONSTANTS = ("i", "I", "e", "E", "oo", "inf", "infinity")
_ASIDE = re.compile(r"\w+ \(([^\W\d]{3,})\)")
_DECLARATION = re.compile(rf"\s*+\\?({NAME})\s*+(?::\s*+(\w*+)\s*+)?(,|$)")


class _Bracket(NamedTuple):
    keyword: str
    start: int
    end: int
    before: str  # the prose since the last bracket


def read(text: str, deadline: Deadline, *, in_order: bool = False) -> Formalization:
    """Parse a text, or raise `NotationError` or `Undecided`. For `in_order`, see `solve`."""
    if len(text) > MAX_LENGTH:
        raise Undecided(f"the text is longer than {MAX_LENGTH:,} characters")
    folded = fold(text)
    brackets, ending = _brackets(text, folded)
    notes: list[str] = []
    variables, declared_at = _declare(folded, brackets, ending, notes)
    statements = [bracket for bracket in brackets if bracket.keyword != "var"]
    lexer = Lexer(folded, declared_at, [(bracket.start, bracket.end) for bracket in statements])
    if imaginary := _IMAGINARY_UNIT.search(folded):
        raise NotationError("the solver knows no complex numbers", imaginary.start())
    if lexer.has_degrees and lexer.mixes_degrees_with_radians():
        advice = "turn radians into degrees, as in atan(x) * 180/pi"
        raise NotationError(f"degrees meet radians here; {advice}", statements[0].start)
    relations: list[Relation] = []
    goals: list[str] = []
    asks_for_all = False
    for keyword, start, end, _ in statements:
        if end - start > MAX_STATEMENT:
            raise Undecided(f"a statement is longer than {MAX_STATEMENT:,} characters")
        deadline.check()
        if keyword == "answer" and "all" not in declared_at and (word := _ALL.match(folded, start, end)):
            start, asks_for_all = word.end(), True
        parser = Parser(lexer, start, end, in_order=in_order)
        if keyword == "eq":
            stated = parser.relations()
            alone = [side for each in stated for side in (each.left, each.right) if isinstance(side, str)]
            if parser.remainders and any(name in variables and variables[name].kind in NON_NEGATIVE for name in alone):
                variables |= {each.text: Variable(each.text, "amount", "what is left") for each in parser.remainders}
                relations += parser.remainders
            relations += stated
        else:
            for goal in _goals(parser, variables if declared_at else (), start):
                goals.append(goal.right if isinstance(goal.right, str) else goal.text)
                if not isinstance(goal.right, str) and goal.text not in variables:
                    variables[goal.text] = Variable(goal.text)
                    relations.append(goal)
        notes += parser.notes
        for name in parser.names:
            if name not in variables:
                variables[name] = Variable(name)
                notes.append(_undeclared(name, declared_at))
            elif declared_at.get(name, 0) > start:
                notes.append(f"{name} is used before it is declared.")
    if goals and brackets[-1].keyword != "answer":
        notes.append("The goal is not the last statement.")
    constants = tuple(name for name in _CONSTANTS if name in variables and name not in declared_at)
    return Formalization(
        variables, tuple(relations), tuple(dict.fromkeys(goals)), tuple(dict.fromkeys(notes)), asks_for_all, constants
    )


def _goals(parser: Parser, declared: Collection[str], start: int) -> list[Relation]:
    """A bracket's goals. A unit must not pass for a factor or a goal, as in `cost (dollars)` or `cost, dollars`."""
    goals = parser.goals()
    for place, goal in enumerate(goals):
        aside = len(goal.names) == 3 and _ASIDE.fullmatch(goal.text)
        words = (aside[1],) if aside else goal.names[1:] if place else ()
        if words and declared and not any(word in declared for word in words):
            raise NotationError(f"`{words[0]}` is not declared; keep units outside the brackets", start)
    return goals


def _brackets(text: str, folded: str) -> tuple[list[_Bracket], str]:
    """The brackets, and the prose after the last."""
    brackets = []
    position = 0
    while found := _DAMAGED.search(folded, position):
        match = _BRACKET.match(folded, found.start())
        if not match:
            raise NotationError(_damage(folded[found.start() :]), found.start())
        brackets.append(_Bracket(match[1].lower(), *match.span(2), text[position : match.start()]))
        position = match.end()
    return brackets, text[position:]


def _damage(rest: str) -> str:
    if rest.startswith("]]"):
        return "this `]]` closes nothing"
    if not rest.startswith("[["):
        return "a statement opens with two brackets, `[[`"
    if "]]" in rest and not re.match(r"\[\[\s*(?:var|eq|answer)\b", rest, re.I):
        return "a bracket starts with `var`, `eq` or `answer`"
    return "this `[[` is not closed by `]]`"


def _declare(
    text: str, brackets: list[_Bracket], ending: str, notes: list[str]
) -> tuple[dict[str, Variable], dict[str, int]]:
    """The declared variables, and the offset at which each is first declared."""
    variables: dict[str, Variable] = {}
    declared_at: dict[str, int] = {}
    for index, bracket in enumerate(brackets):
        if bracket.keyword != "var":
            continue
        after = brackets[index + 1].before if index + 1 < len(brackets) else ending
        declared = _declarations(text, bracket)
        for name, kind in declared:
            if first := variables.get(name):
                if "number" not in (kind, first.kind) and kind != first.kind:
                    raise NotationError(f"{name} is declared as both {first.kind} and {kind}", bracket.start)
                variables[name] = first if kind == "number" else first._replace(kind=kind)
                notes.append(f"{name} is declared more than once.")
            else:
                description = describe(name, bracket.before, after) if len(declared) == 1 else ""
                variables[name], declared_at[name] = Variable(name, kind, description), bracket.start
    return variables, declared_at


def _declarations(text: str, bracket: _Bracket) -> list[tuple[str, Kind]]:
    """The names of `[[var a: count]]` or `[[var a, b: count]]`. A kind covers the bare names before it."""
    declared: list[tuple[str, Kind]] = []
    names = []
    position = bracket.start
    while match := _DECLARATION.match(text, position, bracket.end):
        names.append(plain_name(match[1]))
        if match[2] is not None or not match[3]:
            kind = "number" if match[2] is None else match[2].lower()
            if kind not in _KINDS:
                raise NotationError(f"`{kind}` is not a kind; the kinds are {', '.join(_KINDS)}", match.start(2))
            declared += [(name, cast(Kind, kind)) for name in names]
            names = []
        if not match[3]:
            return declared
        position = match.end()
    raise NotationError("a declaration is [[var NAME]] or [[var NAME: KIND]], with a name of one word", position)


def _undeclared(name: str, declared: dict[str, int]) -> str:
    if len(name) > 1 and all(letter in declared for letter in name):
        return f"{name} is not declared, and is read as one variable; a product is written {'*'.join(name)}."
    return f"{name} is used but never declared."
