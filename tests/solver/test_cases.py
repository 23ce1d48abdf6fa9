"""Formalizations with their right status and values, by kind of fault."""

import json
from pathlib import Path

import pytest
import sympy

from wellposed.solver import solve

FILES = [Path(__file__).with_name(name) for name in ("cases.jsonl", "reported.jsonl")]
CASES = [json.loads(line) for path in FILES for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    solution = solve(case["text"])
    assert solution.status in (case["status"], case.get("or_status")), solution
    if solution.status == case["status"]:
        assert list(solution.values) == [sympy.sympify(value) for value in case["values"]]
    assert json.loads(json.dumps(solution.to_dict()))["explanation"]
