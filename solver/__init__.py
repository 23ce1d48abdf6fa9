"""The SymPy tool: from a formalization to an exact answer, or to the reason why there is none. It needs no model."""

from wellposed.solver.formatting import format_value
from wellposed.solver.general.pool import stop_workers
from wellposed.solver.keys import matches_key
from wellposed.solver.notation.numerals import Numeral, numbers_in, numerals_in
from wellposed.solver.notation.syntax import Variable
from wellposed.solver.tool import solve
from wellposed.solver.verdicts import Completion, Solution, Status, Violation

__all__ = [
    "Completion",
    "Numeral",
    "Solution",
    "Status",
    "Variable",
    "Violation",
    "format_value",
    "matches_key",
    "numbers_in",
    "numerals_in",
    "solve",
    "stop_workers",
]
