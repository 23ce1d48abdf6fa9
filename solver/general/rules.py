"""The rules that split a case: they solve one condition, or take a function of an unknown apart.

Each gives options that together say exactly what was said before, or None if it does not apply.
"""

from collections.abc import Sequence

import sympy
from sympy import Expr

from wellposed.solver.general import functions as fn
from wellposed.solver.general import reals
from wellposed.solver.general.cases import Case
from wellposed.solver.general.conditions import Condition, Option
from wellposed.solver.linear.arithmetic import Undefined

_LARGEST = 10**15  # a constant that is quick to factor


def isolate(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """`3x + rest = 0`: solve for the first unknown that stands alone with a constant factor."""
    for unknown in unknowns:
        rest, factor, core = _peel(condition.expr, unknown)
        if core == unknown and not factor.free_symbols and reals.sign(factor):
            return [Option({unknown: -rest / factor})]
    return None


def divide_out(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """`a x + b = 0`: either x is -b/a, or both a and b are zero."""
    numerator = _numerator_of(condition.expr)
    for unknown in unknowns:
        if len(coefficients := _coefficients(numerator, unknown)) == 2:
            a, b = coefficients
            both_zero = Option({}, [Condition(a, "="), Condition(b, "=")])
            return [Option({unknown: -b / a}, [Condition(a, "!=")]), both_zero]
    return None


def invert(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """`a f(x) + b = 0`, for a power, an exponential or an angle: either f(x) is -b/a, or both a and b are zero."""
    expression = sympy.expand_mul(condition.expr) if condition.expr.has(fn.Asin, fn.Atan) else condition.expr
    rest, factor, core = _peel(expression, *unknowns)
    try:
        ways = _inverses(core, -rest / factor, unknowns) if factor.free_symbols or reals.sign(factor) else []
    except Undefined:  # an even root of a negative number
        ways = []
    if ways is None:
        return None
    both_zero = Option({}, [Condition(factor, "="), Condition(rest, "=")])
    return [*(Option({}, [Condition(factor, "!="), *way]) for way in ways), both_zero]


def _inverses(call: Expr, value: Expr, unknowns: Sequence[Expr]) -> list[list[Condition]] | None:
    """The conditions of each way for a call to have this value. A power such as (1 + r)^360 is not multiplied out."""
    if isinstance(call, fn.Asin | fn.Atan):
        gap, room = call.args[0] - (fn.Sin if isinstance(call, fn.Asin) else fn.Tan)(value), sympy.pi**2 / 4 - value**2
        return [[Condition(room, ">=" if isinstance(call, fn.Asin) else ">"), Condition(gap, "=")]]
    if _is_exponential(call, unknowns) and reals.sign(call.base - 1):
        return [[Condition(value, ">"), Condition(call.exp - sympy.log(value) / sympy.log(call.base), "=")]]
    if not (call.is_Pow or isinstance(call, fn.Power)) or not call.args[1].is_Rational or call.args[1] < 0:
        return None
    base, exponent = call.args
    needs = [Condition(value, ">=")] * (exponent.p % 2 == 0 or exponent.q % 2 == 0)
    root = fn.Power(value, 1 / exponent)
    roots = [root, -root] if exponent.p % 2 == 0 and root != 0 else [root]
    return [[*needs, Condition(base - root, "=")] for root in roots]


def undo_logarithm(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """Compare `a log(x)` with b, for constants a and b. A guard keeps x positive."""
    rest, factor, core = _peel(condition.expr, *unknowns)
    if not isinstance(core, fn.Log) or rest.free_symbols or factor.free_symbols or not (side := reals.sign(factor)):
        return None
    return [Option({}, [Condition(side * (core.args[0] - reals.tidy(sympy.exp(-rest / factor))), condition.op)])]


def find_roots(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """A polynomial in one unknown."""
    unknown, *others = unknowns
    if others or len(coefficients := _coefficients(_numerator_of(condition.expr), unknown)) < 2:
        return None
    if all(coefficient.is_Rational for coefficient in coefficients):
        return [Option({unknown: root}) for root in reals.real_roots(sympy.Poly(coefficients, unknown))]
    if len(coefficients) != 3:
        return None
    if any(coefficient.free_symbols for coefficient in coefficients) and (options := factorize(condition, unknowns)):
        return options
    a, b, c = coefficients
    completed_square = Condition((2 * a * unknown + b) ** 2 - sympy.expand(b**2 - 4 * a * c), "=")
    linear = Option({}, [Condition(a, "="), Condition(b * unknown + c, "=")])
    return [linear, Option({}, [Condition(a, "!="), completed_square])]


def factorize(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """A product is zero when one of its factors is."""
    numerator = _numerator_of(condition.expr)
    if not numerator.has(*unknowns):  # they cancel
        return [Option({}, [Condition(numerator, "=")])]
    if not numerator.is_polynomial(*unknowns) or numerator.has(fn.RealFunction):
        return None
    factors = [factor.as_base_exp() for factor in sympy.Mul.make_args(sympy.factor(numerator)) if factor.free_symbols]
    if sum(count for _, count in factors if count.is_Integer) < 2:
        return None
    return [Option({}, [Condition(base if count.is_Integer else base**count, "=")]) for base, count in factors]


def take_logarithms(condition: Condition, unknowns: Sequence[Expr]) -> list[Option] | None:
    """Compare `a b^x` with `c d^y` by their logarithms, or solve a polynomial in `b^x`. Also for inequalities."""
    bases = [part.base for part in condition.expr.atoms(sympy.Pow, sympy.exp) if _is_exponential(part, unknowns)]
    if not bases or not (size := fn.Abs(reals.logarithm(min(bases, key=str)))):
        return None

    def logarithm(value: Expr) -> Expr:
        """To one of the bases at hand, which mostly leaves a rational number."""
        return sympy.cancel(reals.logarithm(value) / size)

    terms: dict[Expr, Expr] = {}  # the factor of each power of that base, by its exponent
    for term in sympy.Add.make_args(sympy.expand(condition.expr)):
        factor, rest = term.as_independent(*unknowns, as_Add=False)
        powers = [] if rest == 1 else sympy.Mul.make_args(rest)
        if factor.free_symbols or not all(_is_exponential(power, unknowns) for power in powers):
            return None
        exponent = sympy.expand(sympy.Add(*(power.exp * logarithm(power.base) for power in powers)))
        terms[exponent] = terms.get(exponent, sympy.S.Zero) + factor
    terms = {exponent: factor for exponent, factor in terms.items() if reals.sign(factor)}
    if len({reals.sign(factor) for factor in terms.values()}) < 2:
        return [Option({}, [Condition(sympy.Add(*terms.values()), condition.op)])]  # the sign never changes
    if len(terms) == 2:
        (low, minus), (high, plus) = sorted(terms.items(), key=lambda term: reals.sign(term[1]))
        return [Option({}, [Condition(high - low + logarithm(reals.tidy(-plus / minus)), condition.op)])]
    unit = next(exponent for exponent in terms if exponent != 0)
    degrees = [sympy.cancel(exponent / unit) for exponent in terms]
    if condition.op != "=" or not all(value.is_Rational for value in (*degrees, *terms.values())):
        return None
    scale, power = sympy.ilcm(*(degree.q for degree in degrees)), sympy.Dummy()
    monomials = [power ** ((degree - min(degrees)) * scale) for degree in degrees]
    polynomial = sympy.Poly(sum(map(sympy.Mul, terms.values(), monomials)), power)
    roots = [root for root in reals.real_roots(polynomial) if reals.sign(root) > 0]
    return [Option({}, [Condition(unit / scale - logarithm(root), "=")]) for root in roots]


def eliminate_jointly(equalities: Sequence[Condition], letters: set[Expr]) -> list[Option] | None:
    """Where polynomial equations have finitely many solutions, a Gröbner basis adds one in a single unknown."""
    sides = [sympy.together(each.expr).as_numer_denom()[0] for each in equalities]
    symbols = sorted(set().union(*(side.free_symbols for side in sides)), key=str)
    polynomials = [side for side in sides if _is_integral(side)]
    if not 2 <= len(symbols) <= len(polynomials) or letters.intersection(symbols):
        return None
    basis = sympy.groebner(polynomials, *symbols, order="grevlex", domain=sympy.QQ)
    if basis.exprs == [1]:
        return []
    if not basis.is_zero_dimensional:
        return None
    return [Option({}, [Condition(side, "=") for side in basis.fglm("lex").exprs])]


def by_divisors(condition: Condition, whole: set[Expr]) -> list[Option] | None:
    """Try each divisor of a constant, which z3 is slow to do. The condition must be kept beside these options."""
    if condition.op not in ("=", "whole") or not condition.expr.free_symbols <= whole:
        return None
    found = _quotient(condition.expr) if condition.op == "whole" else _product(condition.expr)
    if found is None or not 0 < abs(found[1]) <= _LARGEST:
        return None
    factor, constant = found
    signed = (side * divisor for side in (1, -1) for divisor in sympy.divisors(constant))
    return [Option({}, [Condition(factor - divisor, "=")]) for divisor in signed]


def _quotient(expression: Expr) -> tuple[Expr, Expr] | None:
    """If p(n) / (a n + b) is whole, then a n + b divides the resultant of the two."""
    above, below = sympy.together(expression).as_numer_denom()
    if len(expression.free_symbols) > 1 or not (_is_integral(above) and _is_integral(below)):
        return None
    [unknown] = expression.free_symbols
    return (below, sympy.resultant(above, below, unknown)) if sympy.degree(below, unknown) == 1 else None


def _product(expression: Expr) -> tuple[Expr, Expr] | None:
    """If (a - b)(a + b) = 45, then a - b divides 45."""
    constant, rest = _numerator_of(expression).as_coeff_Add()
    if not _is_integral(constant + rest) or not rest.free_symbols:
        return None
    factors = [factor for factor, _ in sympy.factor_list(rest)[1]]
    linear = [factor for factor in factors if sympy.total_degree(factor) == 1]
    return (linear[0], constant) if linear and len(factors) > 1 else None


def unfold(call: Expr, case: Case) -> list[Option] | None:
    """Replace a call by its smooth pieces, or by a new unknown with conditions."""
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


def _is_integral(expression: Expr) -> bool:
    polynomial = expression.as_poly(sympy.Dummy(), *expression.free_symbols)  # a constant needs a symbol too
    return polynomial is not None and polynomial.domain.is_ZZ


def _peel(expression: Expr, *unknowns: Expr) -> tuple[Expr, Expr, Expr]:
    """Write the expression as `rest + factor * core`, with the unknowns in the core alone."""
    rest, term = expression.as_independent(*unknowns, as_Add=True)
    return (rest, *term.as_independent(*unknowns, as_Add=False))


def _numerator_of(expression: Expr) -> Expr:
    """Guards keep every denominator from zero."""
    return sympy.expand(sympy.together(expression).as_numer_denom()[0])


def _coefficients(expanded: Expr, unknown: Expr) -> list[Expr]:
    """Highest power first. Empty if the expression is not a polynomial in the unknown."""
    polynomial = expanded.as_poly(unknown, domain=sympy.EXRAW, expand=False)
    return [] if polynomial is None else polynomial.all_coeffs()


def _is_exponential(part: Expr, unknowns: Sequence[Expr]) -> bool:
    return bool((part.is_Pow or isinstance(part, sympy.exp)) and not part.base.free_symbols and part.exp.has(*unknowns))
