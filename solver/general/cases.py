"""A case is a part of a system's solutions: formulas for its variables, under conditions on what is still free."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.general.conditions import Condition, Option, Point, still_open
from wellposed.solver.general.search import Search


@dataclass(frozen=True)
class Case:
    """Each variable as a formula in the free symbols, and the conditions that those must still meet."""

    values: dict[str, Expr]
    conditions: tuple[Condition, ...]
    origins: dict[Expr, frozenset[Expr]] = field(default_factory=dict)  # the variables behind each added unknown

    @cached_property
    def symbols(self) -> list[Expr]:
        expressions = [*self.values.values(), *(condition.expr for condition in self.conditions)]
        return sorted(set().union(*(expression.free_symbols for expression in expressions)), key=str)

    @cached_property
    def whole(self) -> set[Expr]:
        return {expr for expr, op in self.conditions if op == "whole" and expr.is_Symbol}

    def search(self) -> Search:
        return Search(self.conditions, self.symbols)

    def preferences(self) -> list[list[Condition]]:
        """What makes a point a good example, best first: away from every boundary, positive and whole."""
        inside = [Condition(expr, ">") for expr, op in self.conditions if op == ">="]
        positive = [Condition(symbol, ">") for symbol in self.symbols]
        whole = [Condition(symbol, "whole") for symbol in self.symbols]
        return [inside + positive + whole, inside + positive, inside]

    def is_whole(self, expression: Expr) -> bool:
        """Whether the conditions plainly make an expression whole."""
        if expression.is_Integer or Condition(expression, "whole") in self.conditions:
            return True
        return bool(expression.is_Add or expression.is_Mul) and all(map(self.is_whole, expression.args))

    def sources(self, expression: Expr) -> frozenset[Expr]:
        """The symbols of the problem's own variables that an expression depends on."""
        return frozenset().union(*(self.origins.get(symbol, {symbol}) for symbol in expression.free_symbols))

    def add_unknown(self, part: Expr) -> Expr:
        """A new symbol to stand for a part of an expression. The cases of a system share their `origins`."""
        symbol = sympy.Symbol(f"#{len(self.origins):04}", real=True)  # no variable has such a name
        self.origins[symbol] = self.sources(part)
        return symbol

    def taking(self, option: Option, instead_of: Condition | None = None) -> "Case":
        """The case under an option. Raises `Undefined` if that is plainly impossible."""
        needs = still_open(option.conditions)
        point = {old: new if new.free_symbols else reals.tidy(new) for old, new in option.replace.items()}
        conditions = still_open([*needs, *(each.at(point) for each in self.conditions if each != instead_of)])
        return Case({name: value.xreplace(point) for name, value in self.values.items()}, conditions, self.origins)


class Region(NamedTuple):
    """A case, and a point of it that the original statements accept."""

    case: Case
    point: Point
