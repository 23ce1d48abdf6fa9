"""Statuses and values past the linear path. A row is `variables | statements | goal | status | values`."""

import pytest
import sympy

from wellposed.solver import matches_key, solve

TABLE = """
# polynomials
x, y | x^2 + y^2 = 25; x^2 - y^2 = 7 | x | multiple | -4; 4
x, y | x^2 + y^2 = 0 | x | solved | 0
x, y | x^2 + y^2 = 25 | x^2 + y^2 | solved | 25
x, y | x^2 + y^2 = 25 | x | underdetermined |
x, y | x^2 + y^2 <= 1; x >= 1 | y | solved | 0
x, y | x^2 + y^2 = 1; x + y = sqrt(2) | x | solved | sqrt(2)/2
x, y, z: amount | x y = 12; y z = 20; x z = 15 | x y z | solved | 60
x | x^3 - 3x + 1 = 0 | x^3 - 3x | solved | -1
x, y | x y = 0 | x | underdetermined |
x, y | x y = 0; y > 0 | x | solved | 0
r: amount | 1000(1 + r/12)^360 = 5000 | r | solved | 12*5**(1/360) - 12
# roots and constants
x | sqrt(x + 5) + sqrt(x) = 5 | x | solved | 4
x | x^(1/3) = -2 | x | solved | -8
x | x^(2/3) = 4 | x | multiple | -8; 8
x | x = sqrt(-4) * sqrt(-9) | x | inconsistent |
x | x = -4; sqrt(x)^2 = x | x | inconsistent |
x | x = sqrt(3 + 2sqrt(2)) - sqrt(2) | x | solved | 1
x | x = 1 / (sqrt(3 + 2sqrt(2)) - sqrt(2) - 1) | x | inconsistent |
x | x = floor(sqrt(10^80 - 1)) | x | solved | 10**40 - 1
x | x = sqrt(2); x = 1.4142135623730950488016887242096980785696718753769 | x | inconsistent |
r: amount | pi r^2 = 49 pi | r | solved | 7
r, a: amount | a = pi r^2 | a | underdetermined |
n: count | n pi >= 100; (n - 1) pi < 100 | n | solved | 32
l, d: amount | d = sqrt(l^2 + 9) | d | underdetermined |
# exponentials
n: count | 1000 * 1.05^n >= 2000; 1000 * 1.05^(n - 1) < 2000 | n | solved | 15
n: count | 2^n < 10 | n | multiple | 0; 1; 2; 3
n: count | 0.5^n > 0.2 | n | multiple | 0; 1; 2
n: count | 2^n = 5 | n | implausible |
n, a: count | a = 2^n | a | underdetermined |
x | 4^x - 3 * 2^x + 2 = 0 | x | multiple | 0; 1
x | 2^(x^2) = 16 | x | multiple | -2; 2
x | 2^x >= 8; x <= 3 | x | solved | 3
t | 2^t = 5 | 4^t | solved | 25
t | 80 * 0.5^(t/3) = 10 | t | solved | 9
x | 1^x = 2 | x | inconsistent |
x: count | 2^x + x = 11 | x | solved | 3
x | 2^x = x^2 | x | limit |
t | 500 exp(0.04t) = 1000 | t | solved | 25*log(2)
t | 500 e^(2t) = 500 e^6 | t | solved | 3
t | exp(t) = -1 | t | inconsistent |
t, y | y = exp(t) | y | underdetermined |
n: count | exp(n) < 10 | n | multiple | 0; 1; 2
n: count | (-2)^n = -8 | n | solved | 3
n: count | (-2)^n = -16 | n | inconsistent |
n: integer | (-1/2)^n = 4 | n | solved | -2
x | (-8)^x = -2 | x | solved | 1/3
n: count | n >= 0 | (-1)^n | multiple | -1; 1
n: count | (-1)^n = 1 | n | underdetermined |
n: count | 0^n = 0; n < 3 | n | multiple | 1; 2
n: count | 0^n = 2 | n | inconsistent |
n: count | 3(-2)^(n - 1) = -96 | n | solved | 6
# logarithms
x | log(x, 2) = 5 | x | solved | 32
x | log(81, x) = 4 | x | solved | 3
x | ln(x) = 2 | x | solved | exp(2)
x | lg(x) + lg(x - 3) = 1 | x | solved | 5
x | log2(x + 1) - log2(x - 1) = 1 | x | solved | 3
x | x = ln(0) | x | inconsistent |
x, y | y = ln(x) | y | underdetermined |
n: count | log2(n) < 2 | n | multiple | 1; 2; 3
x | x = ceil(log(2) / log(1.05)) | x | solved | 15
# angles
x | sin(x) = 1/2; 0 < x < pi | x | multiple | pi/6; 5*pi/6
x | cos(x°) = 1/2; 0 < x < 180 | x | solved | 60
x | tan(x°) = 1; 0 < x < 90 | x | solved | 45
x | tan(x) = 3/4; 0 < x < pi/2 | x | solved | atan(3/4)
x | sin(x) = 3/5; 0 < x < pi/2 | cos(x) | solved | 4/5
x | sin(x) = 1/2 | x | underdetermined |
x | sin(x) = 2 | x | inconsistent |
x | x = tan(90°) | x | inconsistent |
x | x = asin(2) | x | inconsistent |
x | asin(x) = pi/6 | x | solved | 1/2
x | acos(x) = 4 | x | inconsistent |
h, a | a = 60; tan(a°) = h / 10 | h | solved | 10*sqrt(3)
h, a | h = 10 sin(a) | h | underdetermined |
h, d | h = d tan(35°) | h | underdetermined |
# counting and rounding
n: count | n! = 720 | n | solved | 6
n: count | n! = 100 | n | inconsistent |
n: count | n! < 7 | n | multiple | 0; 1; 2; 3
n: count | binomial(n, 2) = 45 | n | solved | 10
n: count | perm(n, 2) = 56 | n | solved | 8
k: count | binomial(6, k) = 15 | k | multiple | 2; 4
x | x = 2.5! | x | inconsistent |
x | x = 1000000! | x | limit |
n: count | round(n / 4) = 2 | n | multiple | 6; 7; 8; 9
x | round(x) = 3 | x | underdetermined |
# ratios
a, b, c | a:b:c = 2:3:5; a + b + c = 50 | c | solved | 25
x | x + 1 : 4 = 9 : 12 | x | solved | 2
a, b | a:b = 5:12; b = 24 | a | solved | 10
a, b | a:b = 2:3 | a:b | solved | 2/3
a, b | a:b = 2:3 | a | underdetermined |
# pieces
h: amount | 15 min(h, 40) + 22.5 max(h - 40, 0) = 780 | h | solved | 48
x | abs(x - 1) + abs(x - 2) + abs(x - 3) + abs(x - 4) + abs(x - 5) = 20 | x | multiple | -1; 7
x | abs(x) = x | x | underdetermined |
x | x != 0 | abs(x) / x | multiple | -1; 1
x | 0 < x < 3 | floor(x) | multiple | 0; 1; 2
x | x floor(x) = 10 | x | solved | 10/3
x | mod(x, 3) = 1; 0 < x < 5 | x | multiple | 1; 4
c: amount | c > 0 | ceil(120 / c) | underdetermined |
x, y | x + y >= 3; x <= 1; y <= 2 | x | solved | 1
# whole numbers
a, b: count | a^2 - b^2 = 45 | a | multiple | 7; 9; 23
a, b: count | 1/a + 1/b = 1/4; a <= b | a | multiple | 5; 6; 8
a, b, c: count | a + b + c = 100; 5a + 3b + c/3 = 100 | a | multiple | 0; 4; 8; 12
a, b, c: count | a b c = 36; a + b + c = 13; a <= b < c | c | solved | 9
a, b: count | gcd(a, b) = 6; lcm(a, b) = 72; a < b | a | multiple | 6; 18
n: count | lcm(n, 12) = 60 | n | multiple | 5; 10; 15; 20; 30; 60
n: count | 2 < n < 4 | lcm(n/2, 2) | solved | 6
n: count | gcd(n, 12) = 5 | n | inconsistent |
n: count | mod(100, n) = 2 | n | multiple | 7; 14; 49; 98
n: count | mod(n, 5) = 3; mod(n, 7) = 2 | n | underdetermined |
n: count | n > 3 | mod(n, 3) | multiple | 0; 1; 2
n: count | n > 3 | 1 / n | underdetermined |
n: count | n < 1000000 | n | multiple |
n: count, p: amount | n p = 120 | n | underdetermined |
n: count, p, q: amount | n (p + q) = 95 | n | underdetermined |
n: count, p: amount | n p = 120; p > 35 | n | multiple | 1; 2; 3
n: count | 2 < n < 3 | n | implausible |
a, b: count | 2a + 2b = 7 | a | implausible |
a, b: amount | a + b = -1 | a | implausible |
# letters
a, b: given, x | a x = b | x | solved | b/a
a, b: given, t: amount | t/a + t/b = 1 | t | solved | a*b/(a + b)
a, b: given, x: amount | x^2 = a^2 + b^2 | x | solved | sqrt(a**2 + b**2)
a: given, x: amount | x^2 = a^2 | x | solved | Abs(a)
a: given, x | x^2 = a | x | multiple | -sqrt(a); sqrt(a)
a: given, n: count | n = ceil(a / 5) | n | solved | ceiling(a/5)
p, r: given, t | p * 2^(t / r) = 8p | t | solved | 3*r
a: given, x | asin(x) = a | x | solved | sin(a)
a: given, t | 2^t = a | t | solved | log(a)/log(2)
a, b: given, x | a + b = 10; x = 2a + 2b | x | solved | 20
a: given, x | x = a; x = a + 1 | x | inconsistent |
a: given, x: amount | x = -a^2 - 1 | x | implausible |
a: given, x, y | x = (a - 1) y | x | underdetermined |
a: given, n: count | 5n >= a; 5(n - 1) < a | n | limit |
"""


@pytest.mark.parametrize("row", [row for row in TABLE.splitlines() if "|" in row])
def test_verdict(row):
    variables, statements, goal, status, values = (cell.strip() for cell in row.split("|"))
    equations = "".join(f"[[eq {statement}]]" for statement in statements.split(";"))
    solution = solve(f"[[var {variables}]] {equations} [[answer {goal}]]")
    assert solution.status == status, solution
    assert list(solution.values) == [sympy.sympify(value) for value in values.split(";") if value]


def test_a_root_with_no_formula_is_exact():
    solution = solve("[[var r: amount]] [[eq 10000 = 500(1 - (1 + r)^-24) / r]] [[answer r]]")
    [rate] = solution.values
    assert rate.has(sympy.CRootOf)
    estimate = rate.evalf(60)
    assert abs(500 * (1 - (1 + estimate) ** -24) / estimate - 10000) < 1e-45
    assert solution.answer.startswith("≈0.01513")


def test_an_assumption_about_letters_is_stated():
    solution = solve("[[var a: given]] [[var x: amount]] [[eq x(x + a) = 2a^2]] [[answer x]]")
    assert solution.answer == "a"
    assert "taken to be positive" in solution.explanation


def test_a_goal_is_not_called_open_because_a_letter_could_be_zero():
    assert solve("[[var p: given]] [[var t]] [[eq p(2^t + t) = 12p]] [[answer t]]").status == "limit"


def test_two_answers_are_shown_even_when_they_cannot_be_counted():
    solution = solve("[[var n: count]] [[answer n!]]")
    assert solution.status == "limit"
    assert len({completion.value for completion in solution.completions}) == 2


@pytest.mark.parametrize(
    ("text", "answer", "key"),
    [
        ("[[eq x^2 = 5x - 6]] [[answer all x]]", "{2, 3}", "x = 3 or x = 2"),
        ("[[eq 2x = 4]] [[answer all x]]", "{2}", "2"),
        ("[[eq x^2 = -1]] [[answer all x]]", "{}", "no real solutions"),
        ("[[var n: count]] [[eq 2n = 3]] [[answer all n]]", "{}", r"\emptyset"),
        ("[[var n: integer]] [[eq n^2 < 2]] [[answer all n]]", "{-1, 0, 1}", r"0, \pm 1"),
        ("[[eq x^2 + y^2 = 25]] [[eq x + y = 7]] [[answer all x, y]]", "{(3, 4), (4, 3)}", "(4, 3), (3, 4)"),
        ("[[var x, y: count]] [[eq 2x + 3y = 8]] [[answer all x, y]]", "{(1, 2), (4, 0)}", "(1, 2) and (4, 0)"),
    ],
)
def test_all_solutions_are_one_answer(text, answer, key):
    solution = solve(text)
    assert (solution.status, solution.answer) == ("solved", answer)
    assert matches_key(solution.value, key) is True


def test_endless_solutions_are_no_fault_where_all_are_asked_for():
    solution = solve("[[eq x > 2]] [[answer all x]]")
    assert (solution.status, solution.completions) == ("limit", ())


@pytest.mark.parametrize(
    ("kind", "expression", "short"),
    [
        ("count", "4 - 19 + 30", "4 - 19"),
        ("amount", "had - 3 - 2 + 30", "had - 3 - 2"),
        ("amount", "(had - 19) * 2 + 50", "had - 19"),
        ("count", "4 + 30 - 19", None),
        ("count", "50 + (4 - 19)", None),
        ("amount", "(4 - 19)^2 + abs(4 - 19 + 1)", None),
        ("number", "4 - 19 + 30", None),
    ],
)
def test_a_story_in_order_cannot_use_more_than_there_is(kind, expression, short):
    text = f"[[var had: count]] [[eq had = 4]] [[var left: {kind}]] [[eq left = {expression}]] [[answer had]]"
    assert [found.variable.name for found in solve(text, in_order=True).violations] == [short] * bool(short)
    assert solve(text).status == "solved"
