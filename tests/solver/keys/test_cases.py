"""Keys of every kind, each with values that agree, disagree and stay unchecked."""

import json
from pathlib import Path

import pytest
import sympy

from wellposed.solver import matches_key


def lines(name):
    return Path(__file__).with_name(name).read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", [json.loads(line) for line in lines("reported.jsonl")], ids=lambda case: case["id"])
def test_reported(case):
    value = sympy.sympify(case["value"])
    assert matches_key(tuple(value) if isinstance(value, list) else value, case["key"]) is case["agrees"]


@pytest.mark.parametrize("row", [row for row in lines("cases.txt") if not row.startswith("# ")])
def test_kind(row):
    key, *columns = (cell.strip() for cell in row.split("|"))
    wanted = {
        value.strip(): verdict
        for column, verdict in zip(columns, (True, False, None), strict=True)
        for value in column.split(";")
        if value
    }
    key = key.replace("\\n", "\n")
    assert {value: matches_key(sympy.sympify(value, rational=True), key) for value in wanted} == wanted
