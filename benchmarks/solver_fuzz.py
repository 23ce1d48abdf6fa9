"""Fuzz the parser and the fast path with atheris (`pip install atheris`). Any exception is a bug.

python benchmarks/solver_fuzz.py CORPUS -max_total_time=300

CORPUS is a folder, which is seeded with the solver's test cases.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import atheris
import sympy  # noqa: F401  (imported first, so that it is not instrumented)

with atheris.instrument_imports(include=["wellposed"]):
    from wellposed.solver.limits import Deadline, Undecided
    from wellposed.solver.linear.decision import decide_quickly
    from wellposed.solver.linear.elimination import NeedsWorker
    from wellposed.solver.notation.principles import unused_numbers
    from wellposed.solver.notation.reading import read
    from wellposed.solver.notation.syntax import NotationError
    from wellposed.solver.solution import Solution

CASES = Path(__file__).parents[1] / "tests" / "solver" / "cases.jsonl"


def try_one(data: bytes) -> None:
    text = data.decode("utf-8", "ignore")
    with suppress(Undecided, NeedsWorker):
        try:
            problem = read(text, Deadline())
        except NotationError as error:
            assert 0 <= error.position <= len(text) and error.describe(text)
            return
        unused_numbers(text, problem)
        if problem.goals and isinstance(solution := decide_quickly(problem, Deadline()), Solution):
            json.dumps(solution.to_dict())


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for line in CASES.read_text("utf-8").splitlines():
        case = json.loads(line)
        (corpus / case["id"]).write_text(case["text"][:500], "utf-8")
    atheris.Setup([*sys.argv, "-timeout=10"], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
