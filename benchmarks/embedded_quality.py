"""What the embedded default gets right, on public problems that played no part in its prompts or rules.

python benchmarks/embedded_quality.py keyed SOURCES   the check on 80 keyed rows, beside "the chain of thought misses"
python benchmarks/embedded_quality.py umwp            the check on 60 UMWP problems with no key, half of them flawed
python benchmarks/embedded_quality.py chinese         the check on 30 Math23K problems, half with a key made wrong
python benchmarks/embedded_quality.py solve           two routes, a chain of thought and a vote of three: 100 problems
python benchmarks/embedded_quality.py paper           the solving paper's main rows on 30 ALGEBRA problems

soundness_rows.py names the files in SOURCES. Replies are cached, so a run that is cut short resumes. A time leaves out
what was replayed: add the chain of thought's to those of the vote and the two routes, which reuse its replies.
"""

import argparse
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import dspy
from soundness_rows import Row, load_rows

from wellposed import connect
from wellposed.data import load_benchmark
from wellposed.evaluation import intervals, paired_rate_test, paired_test, rate_interval, score
from wellposed.lm import metered
from wellposed.programs import ChainOfThoughtSolver, Checker, DeclarativeSolver, PALSolver, TwoRouteSolver
from wellposed.runs import run_each
from wellposed.solver import matches_key

Item = TypeVar("Item")

CUES = re.compile(
    r"\b(some|several|(?<!how )many|few|unknown|certain|dozens|hundreds|at (least|most)|or (more|less))\b"
    r"|\b(more|less|fewer) than \$?\d|(?<![\w)])-\$?\d",
    re.IGNORECASE,
)


def shuffled(problems: Sequence[Item]) -> list[Item]:
    generator = random.Random(0)
    return sorted(problems, key=lambda _: generator.random())


def in_turn(flawed: Sequence[Item], sound: Sequence[Item], each: int) -> list[Item]:
    return [row for pair in zip(flawed[:each], sound[:each], strict=True) for row in pair]


def keyed_rows(sources: Path) -> list[Row]:
    """The first rows of each kind were scored under other prompts, so these are the next."""
    rows = []
    for name, each in (("mathwell", 28), ("gsm8k", 12)):
        flawed, sound = ([row for row in load_rows(name, sources) if row.flawed is kind] for kind in (True, False))
        rows += in_turn(flawed[each:], sound[each:], each)
    return shuffled(rows)


def umwp_rows() -> list[Row]:
    """Prompts and rules were developed on the families with an even number."""
    unseen = [problem for problem in load_benchmark("umwp") if int(problem.group) % 2]
    flawed = shuffled([problem for problem in unseen if problem.error_types])[:30]
    taken = {problem.group for problem in flawed}
    sound = shuffled([p for p in unseen[::-1] if not p.error_types and p.group not in taken])
    return [Row(p.id, "umwp", p.question, None, bool(p.error_types)) for p in in_turn(flawed, sound, 30)]


def chinese_rows() -> list[Row]:
    """Every other problem gets a key that is a tenth too large."""
    whole = [p for p in shuffled(load_benchmark("math23k")) if not p.error_types and p.answer.isdecimal()][:30]
    keys = [int(p.answer) + at % 2 * max(1, int(p.answer) // 10) for at, p in enumerate(whole)]
    return [Row(p.id, "math23k", p.question, str(keys[at]), bool(at % 2)) for at, p in enumerate(whole)]


def solving_rows() -> list[Row]:
    """The ALGEBRA problems before the 160th, and GSM8K's labelled sample, were used in development."""
    used = json.loads((Path(__file__).parent / "data" / "soundness_rows.json").read_bytes())["gsm8k"]
    gsm8k = [problem for at, problem in enumerate(load_benchmark("gsm8k")) if at not in used]
    problems = in_turn(shuffled(load_benchmark("algebra"))[:159:-1], shuffled(gsm8k)[::-1], 50)
    return [Row(p.id, ("algebra", "gsm8k")[at % 2], p.question, p.answer, False) for at, p in enumerate(problems)]


def run(name: str, work: Callable[[Row], Any], rows: Sequence[Row]) -> list[Any]:
    """Each row's result, or None where it failed."""
    start = time.monotonic()
    with metered() as meter:
        results = [outcome.value for outcome in run_each(work, rows, concurrency=8)]
    print(f"{name}: {(time.monotonic() - start) / len(rows):.1f} s a problem; {meter.usage}", flush=True)
    return results


def is_right(answer: str | None, row: Row) -> bool:
    return answer is not None and bool(matches_key(answer, row.key or "", question=row.question, rounded=True))


def check(rows: Sequence[Row]) -> None:
    """An unjudged row counts as not flagged."""
    checker, reasoner = Checker(), ChainOfThoughtSolver()
    results = run("check", lambda row: checker(question=row.question, answer=row.key), rows)
    flags = {"check": [bool(result and result.findings) for result in results]}
    if rows[0].key:
        replies = run("chain of thought", lambda row: reasoner(question=row.question).answer, rows)
        flags["the chain of thought misses the key"] = [not is_right(*pair) for pair in zip(replies, rows, strict=True)]
    else:
        flags["a list of words"] = [bool(CUES.search(row.question)) for row in rows]
    flags["flag everything"] = [True] * len(rows)
    gold = [["Flawed"] * row.flawed for row in rows]
    marks = {name: [["Flawed"] * flag for flag in each] for name, each in flags.items()}
    for name, each in marks.items():
        bounds = intervals(gold, each, ["Flawed"]).per_type["Flawed"]
        hits = Counter(row.flawed for row, flag in zip(rows, each, strict=True) if flag)
        print(f"{name}: F1 {score(gold, each, ['Flawed']).flawed.f1:.3f} ({bounds.low:.2f} to {bounds.high:.2f}),")
        print(f"  {hits[True]} flawed and {hits[False]} sound rows flagged")
    print(paired_test(gold, *list(marks.values())[:2], ["Flawed"], metric="flawed_f1"))
    verdicts = ((r.risk, r.key_status, *r.error_types) if r else ("unjudged",) for r in results)
    for verdict, count in sorted(Counter(zip(verdicts, (row.flawed for row in rows), strict=True)).items(), key=str):
        print(f"  {count} {'flawed' if verdict[1] else 'sound'}: {verdict[0]}")


def vote(row: Row) -> str:
    """The greedy chain of thought and two sampled ones. The last is needed only if the others differ."""
    reason = ChainOfThoughtSolver().reason
    first = reason(question=row.question).answer
    second = reason(question=row.question, config={"temperature": 0.7, "seed": 1}).answer
    if first == second or matches_key(first, second):
        return str(first)
    third = reason(question=row.question, config={"temperature": 0.7, "seed": 2}).answer
    return str(second if second == third or matches_key(second, third) else first)


def solve(rows: Sequence[Row], rivals: dict[str, Callable[[Row], str | None]], solver: dspy.Module) -> None:
    answers = {name: run(name, rival, rows) for name, rival in rivals.items()}
    results = run(type(solver).__name__, lambda row: solver(question=row.question), rows)
    ours = [is_right(result and result.answer, row) for result, row in zip(results, rows, strict=True)]
    confirmed = [hit for hit, result in zip(ours, results, strict=True) if result and result.get("confirmed")]
    print(f"  {sum(ours)} of {len(rows)} right ({rate_interval(ours)})")
    answered = sum(bool(result and result.answer) for result in results)
    print(f"  {answered} answered and {len(confirmed)} confirmed, of which {sum(confirmed)} are right")
    print(f"  {Counter(row.source for row, hit in zip(rows, ours, strict=True) if hit)}")
    for name, given in answers.items():
        hits = [is_right(*pair) for pair in zip(given, rows, strict=True)]
        print(f"{name}: {sum(hits)} right; {Counter(row.source for row, hit in zip(rows, hits, strict=True) if hit)}")
        print(f"  {paired_rate_test(ours, hits)}", flush=True)


def answer_of(program: dspy.Module) -> Callable[[Row], str | None]:
    return lambda row: program(question=row.question).answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=["keyed", "umwp", "chinese", "solve", "paper"])
    parser.add_argument("sources", nargs="?", type=Path)
    parser.add_argument("--lm", default="embedded", help="another model, such as embedded/PATH.gguf")
    parser.add_argument("--limit", type=int)
    args = parser.parse_args()
    dspy.configure(lm=connect(args.lm, timeout=600))
    rivals = {"chain of thought": answer_of(ChainOfThoughtSolver())}
    if args.task == "solve":
        solve(solving_rows()[: args.limit], rivals | {"a vote of three": vote}, TwoRouteSolver())
    elif args.task == "paper":
        rivals |= {"PAL": answer_of(PALSolver()), "without SymPy": answer_of(DeclarativeSolver(use_solver=False))}
        problems = shuffled(load_benchmark("algebra"))[100:130][: args.limit]
        solve([Row(p.id, "algebra", p.question, p.answer, False) for p in problems], rivals, DeclarativeSolver())
    else:
        rows = {"keyed": lambda: keyed_rows(args.sources), "umwp": umwp_rows, "chinese": chinese_rows}[args.task]()
        check(rows[: args.limit])


if __name__ == "__main__":
    main()
