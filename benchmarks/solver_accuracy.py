"""The solver against published answers and labels, with every miss listed.

python benchmarks/solver_accuracy.py DATA [--formalizations FILE] [--umwp FILE]

DATA is a folder that holds draw_train.json and math23k_test.json, and for the options algebra222.csv, gsm8k_test.jsonl
and umwp.jsonl. Each FILE has a model's `formalization` on each line, with `dataset` and `row`, or with `umwp_id`.
"""

import argparse
import csv
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from wellposed.solver import Solution, Status, solve
from wellposed.solver.keys.matching import read_key

TOLERANCE = Fraction(1, 1000)


class Problem(NamedTuple):
    name: str
    text: str
    published: Sequence[Fraction]


def json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def key_value(text: object) -> Fraction:
    if (key := read_key(str(text))) is None:
        raise ValueError(f"cannot read the published answer {text!r}")
    return key.value


def draw_formalization(equations: str) -> str:
    names = sorted(set(re.findall("[a-z]+", equations)))
    statements = [*(f"var {name}" for name in names), *(f"eq {each}" for each in equations.split(";"))]
    return " ".join(f"[[{statement}]]" for statement in [*statements, f"answer {', '.join(names)}"])


def draw(data: Path) -> Iterator[Problem]:
    for row in json.loads((data / "draw_train.json").read_text("utf-8")):
        yield Problem(str(row["id"]), draw_formalization(row["equation"]), [Fraction(each) for each in row["ans"]])


def math23k(data: Path) -> Iterator[Problem]:
    for row in json.loads((data / "math23k_test.json").read_text("utf-8")):
        yield Problem(row["id"], f"[[var x]] [[eq {row['equation']} ]] [[answer x]]", [key_value(row["ans"])])


def formalized(data: Path, path: Path) -> Iterator[Problem]:
    with (data / "algebra222.csv").open(encoding="utf-8", newline="") as file:
        answers = {"algebra": [row["final_answer"] for row in csv.DictReader(file)]}
    answers["gsm8k"] = [row["answer"] for row in json_lines(data / "gsm8k_test.jsonl")]
    for row in json_lines(path):
        published = key_value(answers[row["dataset"]][row["row"]])
        yield Problem(f"{row['dataset']} {row['row']}", row["formalization"], [published])


def report_answers(title: str, problems: Sequence[Problem]) -> None:
    """A problem is right when it is solved, and each published value is near one of the solver's."""
    misses = []
    for name, text, published in problems:
        solution = solve(text)
        near = all(any(abs(value - wanted) <= TOLERANCE for value in solution.values) for wanted in published)
        if solution.status is not Status.SOLVED or not near:
            misses.append(f"  {name}: published {[float(each) for each in published]}; {solution}\n    {text}")
    print(f"{title}: {len(problems) - len(misses)} of {len(problems)} within {float(TOLERANCE)}", *misses, sep="\n")


def has_evidence(solution: Solution) -> bool:
    """Whether a verdict holds the data that its status promises, and a sentence that shows it."""
    shown = [
        *(variable.description or variable.name for variable in solution.missing[:1]),
        *(found.variable.description or found.variable.name for found in solution.violations[:1]),
        *solution.conflict[:1],
    ]
    differing = len({completion.value for completion in solution.completions}) == 2
    evidence = differing or len(solution.values) > 1 or solution.conflict or solution.violations
    return bool(evidence or not solution.has_goal) and all(words in solution.explanation for words in shown)


def report_flags(data: Path, path: Path, *, verbose: bool) -> None:
    """Any status but `solved` flags a problem, and a flawed problem is the positive class."""
    flawed = {row["id"]: not row["answerable"] for row in json_lines(data / "umwp.jsonl")}
    counts: Counter[tuple[bool, bool]] = Counter()
    explained = 0
    for row in json_lines(path):
        solution, gold = solve(row["formalization"]), flawed[row["umwp_id"]]
        flagged = solution.status is not Status.SOLVED
        counts[gold, flagged] += 1
        explained += flagged and has_evidence(solution)
        if gold != flagged or (verbose and flagged):
            print(f"  {row['umwp_id']} ({'flawed' if gold else 'sound'}): {solution}")
    hits, alarms, missed = counts[True, True], counts[False, True], counts[True, False]
    print(f"UMWP, {counts.total()} problems: F1 {2 * hits / (2 * hits + alarms + missed):.3f}", end=" ")
    print(f"({hits} found, {alarms} false alarms, {missed} missed); {explained} of {hits + alarms} flags have evidence")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--formalizations", type=Path, help="of ALGEBRA and GSM8K problems")
    parser.add_argument("--umwp", type=Path, help="formalizations of sound and flawed UMWP problems")
    parser.add_argument("--verbose", action="store_true", help="print the explanation of every flagged problem")
    args = parser.parse_args()
    report_answers("DRAW", list(draw(args.data)))
    report_answers("Math23K", list(math23k(args.data)))
    if args.formalizations:
        report_answers("ALGEBRA and GSM8K", list(formalized(args.data, args.formalizations)))
    if args.umwp:
        report_flags(args.data, args.umwp, verbose=args.verbose)


if __name__ == "__main__":
    main()
