"""Read a whole formalization: find its brackets, parse each, and note breaches of the principles on the way."""

import re
from collections.abc import Collection
from typing import cast, get_args

from wellposed.solver.limits import MAX_LENGTH, MAX_STATEMENT, Deadline, Undecided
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

# The prose around a declaration, which describes its variable.
_REACH = 200  # characters of prose on either side
_LONGEST = 90
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)[.!?;](?:\s|$)|[。！？；\n]")
_VERB = r"(?:(?:be|is|are|denotes?|represents?|stands? for|equals?|as)\b|[:=：—–-]|为|是|表示)"
_LEAD = re.compile(r"(?:(?:and|so|then|also|now|next|first|finally),? (?=let\b)|and\b|\d+[.)] )?\s*", re.IGNORECASE)
_LET = re.compile(r"^(?:(?:let|define|call|suppose|we have)\b|假设|设|令)\s*", re.IGNORECASE)
_NAMED = re.compile(rf"\$?(\w+?)\$?\s*{_VERB}\s*(.*)")
_FOLLOWS = re.compile(rf"\s*(?:{_VERB}\s*(.+)|[(（]([^()（）]+)[)）])")
_TRAILING_VERB = re.compile(r"(?: (?:be|is|are|as)|为|是)$")
_PUNCTUATION = " \t\r,:*-#>`$，：、"


def read(text: str, deadline: Deadline, *, in_order: bool = False) -> Formalization:
    """Parse a text, or raise `NotationError` or `Undecided`. For `in_order`, see `solve`."""
    if len(text) > MAX_LENGTH:
        raise Undecided(f"the text is longer than {MAX_LENGTH:,} characters")
    folded = fold(text)
    brackets = _brackets(folded)
    notes: list[str] = []
    variables, declared_at = _declare(text, brackets, notes)
    statements = [(keyword, *each.span(2)) for each in brackets if (keyword := each[1].lower()) != "var"]
    lexer = Lexer(folded, declared_at, [(start, end) for _, start, end in statements])
    if imaginary := _IMAGINARY_UNIT.search(folded):
        raise NotationError("the solver knows no complex numbers", imaginary.start())
    if lexer.has_degrees and lexer.mixes_degrees_with_radians():
        advice = "turn radians into degrees, as in atan(x) * 180/pi"
        raise NotationError(f"degrees meet radians here; {advice}", statements[0][1])
    relations: list[Relation] = []
    goals: list[str] = []
    asks_for_all = False
    for keyword, start, end in statements:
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
    if goals and brackets[-1][1].lower() != "answer":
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


def _brackets(text: str) -> list[re.Match[str]]:
    """Each bracket, with its keyword as group 1 and the rest of its inside as group 2."""
    brackets: list[re.Match[str]] = []
    while found := _DAMAGED.search(text, brackets[-1].end() if brackets else 0):
        if not (bracket := _BRACKET.match(text, found.start())):
            raise NotationError(_damage(text[found.start() :]), found.start())
        brackets.append(bracket)
    return brackets


def _damage(rest: str) -> str:
    if rest.startswith("]]"):
        return "this `]]` closes nothing"
    if not rest.startswith("[["):
        return "a statement opens with two brackets, `[[`"
    if "]]" in rest and not re.match(r"\[\[\s*(?:var|eq|answer)\b", rest, re.I):
        return "a bracket starts with `var`, `eq` or `answer`"
    return "this `[[` is not closed by `]]`"


def _declare(text: str, brackets: list[re.Match[str]], notes: list[str]) -> tuple[dict[str, Variable], dict[str, int]]:
    """The declared variables, and the offset at which each is first declared."""
    variables: dict[str, Variable] = {}
    declared_at: dict[str, int] = {}
    for previous, bracket, following in zip([None, *brackets], brackets, [*brackets[1:], None], strict=False):
        if bracket[1].lower() != "var":
            continue
        before = text[previous.end() if previous else 0 : bracket.start()]
        after = text[bracket.end() : following.start() if following else None]
        declared = _declarations(bracket)
        for name, kind in declared:
            if first := variables.get(name):
                if "number" not in (kind, first.kind) and kind != first.kind:
                    raise NotationError(f"{name} is declared as both {first.kind} and {kind}", bracket.start(2))
                variables[name] = first if kind == "number" else first._replace(kind=kind)
                notes.append(f"{name} is declared more than once.")
            else:
                description = _describe(name, before, after) if len(declared) == 1 else ""
                variables[name], declared_at[name] = Variable(name, kind, description), bracket.start(2)
    return variables, declared_at


def _declarations(bracket: re.Match[str]) -> list[tuple[str, Kind]]:
    """The names of `[[var a: count]]` or `[[var a, b: count]]`. A kind covers the bare names before it."""
    declared: list[tuple[str, Kind]] = []
    names = []
    position, end = bracket.span(2)
    while match := _DECLARATION.match(bracket.string, position, end):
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


def _describe(name: str, before: str, after: str) -> str:
    """The description in `Let x be the cost [[var x]]`, `Cost [[var x]]` or `Let [[var x]] be the cost`."""
    words = _preceding(name, _SENTENCE_END.split(before[-_REACH:].rstrip(" "))[-1])
    following = _SENTENCE_END.split(after[:_REACH], maxsplit=1)[0]
    if not words and (match := _FOLLOWS.match(following)):
        words = re.split(r",? and(?: let)?\s*$|, so\b|[，]", match[1] or match[2])[0]
    elif words.endswith((" has", " had", " have")) and (noun := re.match(r" ([^\W\d]+)", following)):
        words = f"{noun[1]} that {words}"  # Pia has [[var p]] stamps
    elif not words and before.rstrip().endswith((".", "。")):
        sentence = _SENTENCE_END.split(before[-_REACH:].rstrip()[:-1])[-1]
        words = _preceding(name, sentence) if _LET.match(sentence.strip()) else ""  # Let x be the cost. [[var x]]
    words = " ".join(words.strip(_PUNCTUATION).split())
    if len(words) > _LONGEST:
        words = words[:_LONGEST].rsplit(" ", 1)[0] + "…"
    return words if words != name and words.isprintable() else ""


def _preceding(name: str, clause: str) -> str:
    clause = _LET.sub("", _LEAD.sub("", clause.strip(_PUNCTUATION), count=1), count=1) if clause.strip() else ""
    if (match := _NAMED.match(clause)) and match[1] == name:
        return match[2]
    clause = _TRAILING_VERB.sub("", clause.removesuffix(f" {name}"))
    return "" if clause == name else clause
