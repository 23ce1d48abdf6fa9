"""Holding a small model's equations to the problem's own words. No model is asked here.

A number that the words do not state exactly becomes an unknown, so the solver shows whether the answer rests on it.
"""

import re
from dataclasses import dataclass
from fractions import Fraction

from wellposed.programs.checking.evidence import Attempt
from wellposed.programs.checking.wording import Wording
from wellposed.signatures.grounding import LEFT_OPEN
from wellposed.solver import Status
from wellposed.solver.notation.grammar import EXPRESSIONS
from wellposed.solver.notation.principles import NOT_USED

GOAL = "answer"

_MOST_LINES = 14
_NAME = re.compile(r"(?<![A-Za-z_])[A-Za-z]\w*\b(?!\()", re.ASCII)
_NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?", re.ASCII)
_ASSIGNMENT = re.compile(r"(\w+) *= *(.*)")
_UPDATE = re.compile(r"(\w+) *= *\(?\1 *[-+*/]")
_TERM = re.compile(r"(?:^|[-+]) *([A-Za-z]\w*) *(?=[-+]|$)", re.ASCII)
_KIND = re.compile(r": (?:count|amount)\]\]")
_SMALL = 4  # in a formula, such a number mostly counts things that the problem lists


def facts_grammar(question: str) -> str:
    """Rules for `facts`. They end with the answer, unless the problem may ask for none."""
    last = f'quote? "{GOAL} = " sum' if Wording(question).asks else "fact"
    return f"""
facts ::= (fact "\\n"){{0,{_MOST_LINES}}} {last}
fact ::= quote? (name " = ?" | sum " " relation " " sum)
quote ::= ["] [^"<\\n]{{1,120}} ["] ": "{EXPRESSIONS}"""


@dataclass(frozen=True)
class Grounded(Attempt):
    """A formalization that says no more than the problem does, and what the solver made of it.

    Attributes:
        answer: The solved value. An impossible story has one too, if its arithmetic works.
        quotes: For each variable, the problem's words that speak of it, if any.
        why_unknown: Why a variable stands in for a number: the problem only bounds it, or does not state it.
        has_unknown: Whether some quantity was written as unknown, or stands in for a number.
    """

    answer: str | None
    quotes: dict[str, str]
    why_unknown: dict[str, str]
    has_unknown: bool

    @property
    def reminder(self) -> str:
        """What the model is told of the quantities that it left open. Empty if the answer depends on none."""
        names = ", ".join(variable.name for variable in self.solution.missing)
        unused = (note for note in self.solution.notes if note.endswith(NOT_USED))
        return " ".join([LEFT_OPEN.format(names), *unused]) if names else ""


def ground(facts: str, question: str) -> Grounded:
    """Turn the model's lines into the solver's notation, and solve that."""
    wording = Wording(question)
    writer = _Writer(wording)
    for line in facts.strip().splitlines():
        writer.add(line.rpartition('":')[2].strip())  # the prompt in a format 1 export quotes the problem first
    for text, value in wording.negative_amounts():
        if -value not in writer.negated:
            writer.state_impossible(text, value)
    formalization = "\n".join([*writer.lines, *([f"[[answer {GOAL}]]"] if GOAL in writer.quotes else [])])
    solution = Attempt.of(formalization, question, in_order=True).solution
    if solution.status is Status.SOLVED and wording.counts_whole_things:
        for name in writer.summands(GOAL):
            formalization = formalization.replace(f"[[var {name}: amount]]", f"[[var {name}: count]]")
        solution = Attempt.of(formalization, question, in_order=True).solution
    answer = solution.answer
    if solution.status is Status.IMPLAUSIBLE:
        answer = Attempt.of(_KIND.sub("]]", formalization)).solution.answer
    has_unknown = bool(writer.why_unknown) or "= ?" in facts
    return Grounded("", formalization, solution, answer, writer.quotes, writer.why_unknown, has_unknown)


class _Writer:
    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.lines: list[str] = []
        self.quotes: dict[str, str] = {}
        self.why_unknown: dict[str, str] = {}
        self.negated: set[Fraction] = set()
        self._latest: dict[str, str] = {}
        self._terms: dict[str, list[str]] = {}  # the variables that are added or subtracted to give each
        self._kind = "number" if wording.signed else "amount"

    def add(self, statement: str) -> None:
        statement = self._follow_updates(statement)
        for name in _NAME.findall(statement):
            if name not in self.quotes and name != "pi":
                self._declare(name, name.replace("_", " "), self.wording.words_for(name))
        if statement.endswith("?"):
            return
        assigned = _ASSIGNMENT.fullmatch(statement)
        if assigned:
            self._terms[assigned[1]] = _TERM.findall(assigned[2])
        alone = assigned[1] if assigned and _NUMBER.fullmatch(assigned[2].lstrip("-")) else None
        if alone and assigned and assigned[2].startswith("-"):
            self.negated.add(Fraction(assigned[2][1:]))
        exact = not re.search("[<>]", statement)
        held = _NUMBER.sub(lambda number: self._number(number[0], alone, exact), statement)
        if held != f"{alone} = {alone}":
            self.lines.append(f"[[eq {held}]]")

    def state_impossible(self, text: str, value: Fraction) -> None:
        """The model may drop a minus sign, or bury it in a formula."""
        name = self._fresh("stated", text)
        self.lines.append(f"[[eq {name} = {value}]]")

    def summands(self, total: str) -> list[str]:
        """`total`, and all that is added or subtracted on the way to it: they measure the same thing."""
        names = [total]
        for name in names:
            names += [term for term in self._terms.get(name, []) if term not in names]
        return names

    def _follow_updates(self, statement: str) -> str:
        """Models write `pens = pens - 3` as a program would. That is a new quantity, and no contradiction."""
        update = _UPDATE.match(statement)
        statement = _NAME.sub(lambda name: self._latest.get(name[0], name[0]), statement)
        if not update or update[1] == GOAL or update[1] not in self.quotes:
            return statement
        self._latest[update[1]] = name = f"{update[1]}_{len(self.quotes)}"
        return f"{name} ={statement.partition('=')[2]}"

    def _number(self, text: str, alone: str | None, exact: bool) -> str:
        """The number as it may stand: itself, or an unknown. `alone` is the variable that is set to just this."""
        value = Fraction(text)
        if exact and (bound := self.wording.bound_on(value)):
            name = alone or self._fresh("bounded", bound.words)
            self.quotes[name], self.why_unknown[name] = bound.words, f'"{bound.words}" gives a bound, and no value.'
            self.lines += [f"[[eq {name} {limit}]]" for limit in bound.limits]
            return name
        if self.wording.gives(value) or (not alone and value <= _SMALL and value.denominator == 1):
            return text
        name = alone or self._fresh("unstated", "")
        self.why_unknown[name] = f"The model took {text} for granted, which the problem does not say."
        return name

    def _declare(self, name: str, description: str, quote: str) -> None:
        self.quotes[name] = quote
        self.lines.append(f"{description} [[var {name}: {self._kind}]]")

    def _fresh(self, stem: str, quote: str) -> str:
        name = f"{stem}_{len(self.quotes)}"
        self._declare(name, quote, quote)
        return name
