"""Exact values in a reader's words."""

import pytest

from wellposed.audit.display import readable


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("350/9 dollars", "dollars", "350/9 ≈ 38.89 dollars"),
        ("a = -1/300, b = 10/3", "", "a = -1/300 ≈ -0.00333, b = 10/3 ≈ 3.33"),
        ("9*pi square cm", "square cm", "9π ≈ 28.27 square cm"),
        ("2*sqrt(3)/3", "", "2√3/3 ≈ 1.15"),
    ],
)
def test_a_value_gains_a_decimal(text, unit, expected):
    assert readable(text, unit) == expected


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        *((text, "") for text in ("2 1/2", "x + 1/3", "x/3 - 2/3", "`x = 1/3`", "10/3 (about 3.33333)", "2^(1/3)")),
        ("2.1 hours", "hours"),
        ("3 pizzas", "pizzas"),
    ],
)
def test_what_would_be_made_wrong_is_left_alone(text, unit):
    assert readable(text, unit) == text
