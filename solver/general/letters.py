"""Problems posed in letters: a variable of kind `given` is known to the reader, so an answer may contain it."""

from collections.abc import Sequence
from itertools import starmap

import sympy
from sympy import Expr

from wellposed.solver.general import reals
from wellposed.solver.general.cases import Region
from wellposed.solver.general.conditions import Condition, Option
from wellposed.solver.general.functions import in_sympy
from wellposed.solver.general.regions import System


def typical(system: System, regions: Sequence[Region]) -> list[Region]:
    """The regions that ask least of the letters: `a x = b` gives b/a, whatever happens when a is 0."""

    def demands(region: Region) -> tuple[int, bool]:
        on_letters = [each for each in region.case.conditions if each.expr.free_symbols <= system.letters]
        pinned = sum(region.case.values[letter.name] != letter for letter in system.letters)
        inside = [Condition(expr, ">") for expr, op in on_letters if op == ">="]
        return pinned + sum(op == "=" for _, op in on_letters), region.case.search().rules_out(*inside)

    asked = [demands(region) for region in regions] if len(regions) > 1 else [(0, False)]
    return [region for region, demand in zip(regions, asked, strict=True) if demand == min(asked)]


def for_positive_letters(system: System, regions: Sequence[Region]) -> list[Region]:
    """The regions that positive letters allow, or all if they allow none. A word problem's letters are mostly sizes."""

    def allowed(region: Region) -> bool:
        free = [symbol for symbol in region.case.symbols if symbol in system.letters]
        return not region.case.search().rules_out(*(Condition(letter, ">") for letter in free))

    return (len(regions) > 1 and list(filter(allowed, regions))) or list(regions)


def formula(system: System, region: Region, name: str) -> Expr | None:
    """A variable's value in a region, if that holds letters and nothing else."""
    value = region.case.values[name]
    if not value.free_symbols & system.letters:
        return None
    symbols = (value := cancelled(value)).free_symbols
    return plain(value) if symbols and symbols <= system.letters else None


def cancelled(expression: Expr) -> Expr:
    """The expression in lowest terms if that frees it of a symbol, or makes it shorter."""
    if not expression.free_symbols or reals.has_high_power(expression):
        return expression
    return min(expression, sympy.cancel(expression), key=lambda form: (len(form.free_symbols), sympy.count_ops(form)))


def plain(expression: Expr) -> Expr:
    """A formula in SymPy's own functions and plain symbols."""
    expression = cancelled(in_sympy(expression))
    return expression.xreplace({symbol: sympy.Symbol(symbol.name) for symbol in expression.free_symbols})


def linked(system: System, region: Region, name: str) -> set[Expr]:
    """The letters that a variable depends on, directly or through conditions."""
    if not system.letters:
        return set()
    symbols = set(cancelled(region.case.values[name]).free_symbols)
    for _ in region.case.conditions:
        symbols.update(*(expr.free_symbols for expr, _ in region.case.conditions if expr.free_symbols & symbols))
    return symbols & system.letters


def fixed(system: System, region: Region) -> Region:
    """The region with a number for each letter. A goal is open only if it varies while the letters stay put."""
    free = [symbol for symbol in region.case.symbols if symbol in system.letters]
    if not free:
        return region
    search, at_primes = region.case.search(), region.case.search()
    at_primes.require(*(Condition(letter - sympy.prime(index), "=") for index, letter in enumerate(free, start=4)))
    # Other letters will do only if these are proved not to: p (2^t + t) = 12p leaves t open where p is 0.
    point = at_primes.find() or next(filter(None, starmap(search.suggest, region.case.preferences())), region.point)
    case = region.case.taking(Option({letter: point[letter] for letter in free}))
    return Region(case, {symbol: point[symbol] for symbol in case.symbols})
