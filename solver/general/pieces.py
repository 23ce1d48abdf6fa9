"""Take a function of an unknown apart: into its smooth pieces, or into a new unknown with conditions."""

import sympy
from sympy import Expr

from wellposed.solver.general import functions as fn
from wellposed.solver.general import reals
from wellposed.solver.general.cases import Case
from wellposed.solver.general.conditions import Condition
from wellposed.solver.general.equations import Option, divide_out


def unfold(call: Expr, case: Case) -> list[Option] | None:
    """Options that replace the call, or None."""
    args = call.args
    if isinstance(call, fn.Abs | fn.Min | fn.Max):
        side = -1 if isinstance(call, fn.Min) else 1
        rivals = (args[0], -args[0]) if isinstance(call, fn.Abs) else args
        options = []
        for place, best in enumerate(rivals):  # a tie goes to the first
            wins = [Condition(side * (best - rival), ">" if at < place else ">=") for at, rival in enumerate(rivals)]
            options.append(Option({call: best}, wins))
        return options
    if isinstance(call, fn.Floor | fn.Ceil):
        whole = case.add_unknown(call)
        excess = args[0] - whole if isinstance(call, fn.Floor) else whole - args[0]
        return [Option({call: whole}, [Condition(whole, "whole"), Condition(excess, ">="), Condition(1 - excess, ">")])]
    if isinstance(call, fn.Lcm):
        product = args[0] * args[1]
        return [
            Option({call: fn.Abs(product) / fn.Gcd(*args)}, [Condition(product, "!=")]),
            Option({call: sympy.S.Zero}, [Condition(product, "=")]),
        ]
    if isinstance(call, fn.Gcd):
        return _common_divisors(call, case)
    if isinstance(call, fn.Log):
        exponent = case.add_unknown(call)
        return [Option({call: exponent}, [Condition(sympy.exp(exponent) - args[0], "=")])]
    if isinstance(call, fn.Sin | fn.Cos | fn.Tan):
        start, turning = sympy.expand(args[0]).as_independent(*call.free_symbols, as_Add=True)
        if case.is_whole(turning / sympy.pi / (1 if isinstance(call, fn.Tan) else 2)):
            return [Option({call: call.func(start)})]
        return _angles(call, case.add_unknown(call), case.add_unknown(call))
    if not isinstance(call, fn.Power):
        return None
    base, exponent = args
    if not exponent.is_Rational:
        stays = base.free_symbols or (base == -1 and not case.is_whole(exponent))
        return None if stays else _powers_of_a_constant(call)
    root = case.add_unknown(call)
    conditions = [Condition(root**exponent.q - base, "="), *[Condition(root, ">=")] * (exponent.q % 2 == 0)]
    return [Option({call: root**exponent.p}, conditions)]


def count_instead(whole: Expr, unknowns: list[Expr], case: Case) -> list[Option] | None:
    """Where 120/p is whole for a real p, let that whole number k be the unknown, and p be 120/k."""
    curved = [each for each in unknowns if each not in case.whole and whole.diff(each).free_symbols]
    count = case.add_unknown(whole)
    options = divide_out(Condition(whole - count, "="), curved)
    return options and [Option(replace, [*needs, Condition(count, "whole")]) for replace, needs in options]


def _angles(call: Expr, value: Expr, turns: Expr) -> list[Option]:
    """The angles whose sine, cosine or tangent is `value`."""
    [angle] = call.args
    needs = [Condition(turns, "whole")]
    if isinstance(call, fn.Tan):
        gaps = [angle - fn.Atan(value) - sympy.pi * turns]
    else:
        angle += (sympy.pi / 2 if isinstance(call, fn.Cos) else 0) - 2 * sympy.pi * turns
        gaps = [angle - fn.Asin(value), angle - sympy.pi + fn.Asin(value)]
        needs += [Condition(1 - value, ">="), Condition(1 + value, ">=")]
    return [Option({call: value}, [*needs, Condition(gap, "=")]) for gap in gaps]


def _powers_of_a_constant(call: Expr) -> list[Option]:
    """An unknown power of zero or of a negative number."""
    base, exponent = call.args
    one = sympy.S.One
    if not reals.sign(base):
        return [Option({call: one}, [Condition(exponent, "=")]), Option({call: 0 * one}, [Condition(exponent, ">")])]
    if base == -1:
        return [Option({call: (-one) ** odd}, [Condition((exponent + odd) / 2, "whole")]) for odd in (0, 1)]
    size = fn.Power(-base, exponent)
    return [Option({call: side * size}, [Condition(fn.Power(-1, exponent) - side, "=")]) for side in (1, -1)]


def _common_divisors(call: Expr, case: Case) -> list[Option]:
    a, b = sorted(call.args, key=lambda arg: not arg.free_symbols)
    if b == 0 or a == b:
        return [Option({call: fn.Abs(a)})]
    scale = sympy.ilcm(*(arg.as_content_primitive()[0].q for arg in (a, b)))
    if not (whole := case.is_whole(a) and case.is_whole(b)) and scale > 1:
        return [Option({call: fn.Gcd(a * scale, b * scale) / scale})]
    if whole and b.is_Integer:
        options = []
        for divisor in sympy.divisors(b.p):
            quotient = a / divisor
            larger = [quotient / prime for prime in sympy.primefactors(b.p // divisor)]
            conditions = [Condition(quotient, "whole"), *(Condition(part - fn.Floor(part), ">") for part in larger)]
            options.append(Option({call: sympy.Integer(divisor)}, conditions))
        return options
    divisor, m, n = (case.add_unknown(call) for _ in range(3))
    conditions = [Condition(unknown, "whole") for unknown in ((divisor, m, n) if whole else (m, n))]
    conditions += [Condition(a - divisor * m, "="), Condition(b - divisor * n, "=")]
    return [
        Option({call: divisor}, [*conditions, Condition(divisor, ">"), Condition(fn.Coprime(m, n), ">")]),
        Option({call: sympy.S.Zero}, [Condition(a, "="), Condition(b, "=")]),
    ]
