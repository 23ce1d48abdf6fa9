"""What the parser reads, what it refuses, and where it says the fault is."""

import pytest

from wellposed.solver import solve


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("1,234,567.5", "1234567.5"),
        ("₹1,00,000", "100000"),
        (r"\$1{,}200 + 1\,000", "2200"),
        ("１，２００", "1200"),
        ("max(1,200)", "200"),
        ("max((1,200), 300)", "1200"),
        ("-$5 + $-3", "-8"),
        (r"20\% + (10 + 10)％", "0.4"),
        ("2² + 10⁻²", "4.01"),
        ("√16 + 9 + ∛27", "16"),
        (r"\sqrt[3]{-27}", "-3"),
        (r"\boxed{\dfrac{1}{4} + \frac12}", "0.75"),
        (r"-2\frac{1}{2} + 1 1/2 + 2½", "1.5"),
        (r"\left\{1 + 2\right\} \cdot [1 + 1]", "6"),
        ("||-3| - 5| + ⌊7/2⌋", "5"),
        ("2π", "2*pi"),
        ("2.5×10^3 + 1e3", "3500"),
        ("1/2(4)", "2"),
        ("mod(-7, 3)", "2"),
        ("lcm(1.5, 2)", "6"),
    ],
)
def test_reads(expression, answer):
    assert solve(f"[[answer {expression} ]]").answer == answer


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("3,5", "comma"),
        ("12 500", "operator is missing"),
        ("1.2.3", "operator is missing"),
        ("max(1,000, 2)", "drop the grouping comma"),
        ("sqrt(1,600)", "one argument"),
        ("7 % 3", "means percent"),
        ("50% of 80", "is a word"),
        ("c / 2r", "part of the divisor"),
        ("√2x", "how far the root reaches"),
        ("round(2.5)", "neither a known function"),
        ("0x10", "base ten"),
        ("5!", "no meaning"),
        (r"5\ \text{km}", "keep words and units outside"),
        (r"2\frac32", "operator is missing"),
        ("(1 + 2", "expected `)`"),
    ],
)
def test_refuses_what_it_could_misread(expression, reason):
    solution = solve(f"[[var x, y]] [[eq x = 1]] [[eq y = {expression}]] [[answer y]]")
    assert solution.status == "invalid" and reason in solution.explanation


def test_a_doubtful_reading_is_noted():
    solution = solve("[[answer 6/2(1 + 2)]]")
    assert (solution.answer, solution.notes) == ("9", ("`6/2` before a factor is read as (6/2) times that factor.",))


@pytest.mark.parametrize(
    "text",
    [
        "[[eq x = 1]] [eq x = 2]] [[answer x]]",
        "[[eq x = 1]] [[eq x = 2] [[answer x]]",
        "[[eq x = 1]] [[equation x = 2]] [[answer x]]",
        "[[var x: real]] [[answer x]]",
        "[[var x: count]] [[var x: given]] [[answer x]]",
        "[[var min]] [[eq min = 2]] [[answer min(3,400)]]",
        None,
    ],
)
def test_a_damaged_statement_is_never_skipped(text):
    solution = solve(text)
    assert solution.status == "invalid" and solution.has_goal


def test_an_error_gives_its_line_and_column():
    assert solve("[[var x]]\n[[eq x = 2 + * 3]]").explanation.startswith("Line 2, column 14: expected a number")


def test_a_text_with_no_goal_says_so():
    assert not solve("[[var x]] [[eq x = 2]]").has_goal
