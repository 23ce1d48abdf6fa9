"""The checker beside its own classifier, and its witnesses and fixes on ambiguous problems.

    python benchmarks/checker_quality.py mathclean OUT --lm openai/gpt-4o
    python benchmarks/checker_quality.py twins OUT --lm openai/gpt-4o

OUT keeps each problem's result, so a second run pays only for what is missing. Work on prompts with --dev alone.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from wellposed.cli.options import add_model_options, connect_from
from wellposed.data import load_benchmark, read_problems, sample_problems
from wellposed.evaluation import Table, intervals, paired_test, score, trivial_scores
from wellposed.evaluation.tables import figure, span
from wellposed.files import write_text
from wellposed.lm import metered, model_name, run_each
from wellposed.programs import Checker, Classifier, Corrector
from wellposed.solver.keys.matching import matches_key, read_key

Result = dict[str, Any]
FLAWED = "Flawed"
_KEPT = ("classifier_types", "findings", "worth_a_look", "answer", "notes", "formalization")


def checked(checker: Checker, row: dspy.Example) -> tuple[dspy.Prediction, Result]:
    with metered() as meter:
        check = checker(question=row.question)
    return check, {name: check[name] for name in _KEPT} | {"calls": meter.usage.calls + meter.usage.cached_calls}


def collect(judge: Callable[[dspy.Example], Result], rows: list[dspy.Example], args: argparse.Namespace) -> Result:
    """Each row's result by id. A row that the model failed on has none."""
    known = {}
    for path in args.folder.glob(f"{args.name}.*.json"):
        known |= json.loads(path.read_text(encoding="utf-8"))
    missing = [row for row in rows if row.id not in known]
    for outcome in run_each(judge, missing, concurrency=args.concurrency, ordered=False):
        if outcome.value:
            known[outcome.item.id] = to_jsonable_python(outcome.value)
            write_text(args.folder / f"{args.name}.{args.half or 'all'}.json", json.dumps(known, ensure_ascii=False))
        else:
            print(f"unjudged: {outcome.item.id}: {outcome.error}")
    return known


def mathclean(args: argparse.Namespace) -> None:
    lines = args.exclude.read_text(encoding="utf-8").splitlines() if args.exclude else []
    excluded = {str(json.loads(line)["row"]) for line in lines}
    pool = [row for row in load_benchmark("mathclean") if row.id not in excluded]
    rows = sample_problems(pool, 80, keep_rare=True)
    if args.dev:
        rows = sample_problems([row for row in pool if row not in rows], 40, keep_rare=True)
    checker = Checker(Classifier("mathclean"))
    known = collect(lambda row: checked(checker, row)[1], rows, args)
    results = [known.get(row.id) for row in rows]

    gold = [[FLAWED] * bool(row.error_types) for row in rows]
    ours, alone = (
        [result and [FLAWED] * bool(result[field]) for result in results] for field in ("findings", "classifier_types")
    )
    table = [("flag everything", *_cells(trivial_scores(gold, [FLAWED]), None))]
    for name, predicted in (("classifier alone", alone), ("checker", ours)):
        table.append((name, *_cells(score(gold, predicted, [FLAWED]), intervals(gold, predicted, [FLAWED]))))
    title = f"MathClean, {len(rows)} problems, answered by {model_name()}. 95% intervals."
    print(Table(title=title, header=("", "Precision", "Recall", "F1", "Unjudged"), rows=tuple(table)))
    if test := paired_test(gold, ours, alone, [FLAWED], metric="flawed_f1"):
        print(f"F1, checker minus classifier: {test.difference:+.3f} ({span(test.interval)}), p = {test.p_value:.2f}")
    judged = [result for result in results if result]
    findings = [finding for result in judged for finding in result["findings"]]
    print(f"Findings: {len(findings)}; with evidence: {sum(bool(found['evidence']) for found in findings)}", end="")
    print(f"; with a quote: {sum(bool(found['quote']) for found in findings)}")
    _print_calls(judged)


def _cells(scores: Any, bounds: Any) -> list[str]:
    cells = [
        figure(getattr(scores.flawed, name, None), 3)
        + (f" ({span(getattr(bounds, f'flawed_{name}'))})" if bounds else "")
        for name in ("precision", "recall", "f1")
    ]
    return [*cells, str(scores.unjudged)]


def twins(args: argparse.Namespace) -> None:
    rows = read_problems(Path(__file__).parent / "data" / f"ambiguous_twins{'_dev' * args.dev}.jsonl")
    if args.half:
        rows = [row for row in rows if (row.pair + row.ambiguous) % 2 == args.half - 1]
    corrector = Corrector()

    def judge(row: dspy.Example) -> Result:
        """The check never sees the key. The fix does, and so picks one reading."""
        check, result = checked(corrector.checker, row)
        fixes = corrector(question=row.question, answer=row.answer, check=check).fixes if row.ambiguous else []
        return result | {"fixes": fixes}

    known = collect(judge, rows, args)
    ambiguous = [(row, known[row.id]) for row in rows if row.ambiguous and row.id in known]
    clear = [known[row.id] for row in rows if not row.ambiguous and row.id in known]
    fixes = [fix for _, result in ambiguous for fix in result["fixes"]]
    print(f"{len(ambiguous)} ambiguous problems and {len(clear)} twins judged of {len(rows)}, by {model_name()}.")
    print(f"Ambiguous, flagged by the classifier alone: {sum(bool(r['classifier_types']) for _, r in ambiguous)}")
    print(f"Ambiguous, flagged: {sum(bool(result['findings']) for _, result in ambiguous)}")
    print(f"Ambiguous, with a witness: {sum(bool(_witnesses(result)) for _, result in ambiguous)}")
    print(f"  whose values include two of the planted ones: {sum(_planted(*pair) >= 2 for pair in ambiguous)}")
    print(f"Twins flagged: {sum(bool(result['findings']) for result in clear)}")
    print(f"Fixes: {len(fixes)}; verified: {sum(fix['verified'] for fix in fixes)}")
    _print_calls([*clear, *(result for _, result in ambiguous)])


def _witnesses(result: Result) -> list[str]:
    """The values of the readings that a finding shows to differ."""
    pieces = [finding["evidence"] for finding in result["findings"] if finding["evidence"]]
    return [witness["value"] for piece in pieces if piece["kind"] == "readings" for witness in piece["witnesses"]]


def _planted(row: dspy.Example, result: Result) -> int:
    values = [key.value for text in _witnesses(result) if (key := read_key(text.partition(" (")[0]))]
    return sum(any(matches_key(value, reading["answer"]) for value in values) for reading in row.readings)


def _print_calls(results: list[Result]) -> None:
    if calls := [result["calls"] for result in results if not result["findings"]]:
        print(f"Calls for a problem found sound: {sum(calls) / len(calls):.2f} on average, {max(calls)} at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["mathclean", "twins"])
    parser.add_argument("folder", type=Path, metavar="OUT")
    parser.add_argument("--dev", action="store_true", help="use problems outside the test set")
    parser.add_argument("--exclude", type=Path, metavar="FILE", help="JSON Lines whose `row`s of MathClean to skip")
    parser.add_argument("--half", type=int, choices=[1, 2], help="one of each pair, for a model that remembers prompts")
    add_model_options(parser)
    args = parser.parse_args()
    args.name = args.benchmark + "-dev" * args.dev
    args.folder.mkdir(parents=True, exist_ok=True)
    dspy.configure(lm=connect_from(args))
    (mathclean if args.benchmark == "mathclean" else twins)(args)


if __name__ == "__main__":
    main()
