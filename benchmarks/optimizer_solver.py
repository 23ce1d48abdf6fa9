"""The formalizer, compiled by PRO, beside the stock one, BootstrapFewShot and bare equations, each in one call.

    python benchmarks/optimizer_solver.py ALGEBRA GSM8K OUT --reflection-lm NAME

ALGEBRA and GSM8K are the two sets' files, and each gives half of the problems. With no --lm, the embedded model is
the student. OUT keeps the checkpoint, the programs and every answer, so the same command goes on after a stop.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean

import dspy
import numpy as np
from optimizer_labels import RESAMPLES, lead_text

import wellposed
from wellposed.cli.options import add_model_options, connect_from
from wellposed.data import read_problems
from wellposed.files import write_text
from wellposed.lm import estimate, metered, model_name
from wellposed.optimizers import PRO, answer_metric
from wellposed.programs import DeclarativeSolver
from wellposed.programs.base import Messages
from wellposed.programs.two_routes import Grounder
from wellposed.runs import run_each

METHODS = ("pro", "stock", "bootstrap", "bare")


class BareEquations(dspy.Module):
    """The first try of the equations that `check` and `solve` ask of the embedded model. Nothing is compiled."""

    def __init__(self) -> None:
        super().__init__()
        self.ground = Grounder()

    def opening_prompts(self, question: str) -> list[Messages]:
        return [self.ground.messages(question=question)]

    def forward(self, question: str) -> dspy.Prediction:
        return dspy.Prediction(value=self.ground.equations(question).solution.value)


def compile_once(method: str, train: list[dspy.Example], args: argparse.Namespace) -> tuple[DeclarativeSolver, int]:
    """The program, and the calls that compiling it took."""
    path, solver = args.folder / f"{method}.json", DeclarativeSolver()
    if not path.exists():
        with metered() as meter:
            if method == "bootstrap":
                solver = dspy.BootstrapFewShot(answer_metric, max_labeled_demos=0).compile(solver, trainset=train)
        usage = meter.usage
        if method == "pro":
            reflection_lm = connect_from(args, model=args.reflection_lm, api_base=args.reflection_api_base)
            checkpoint = args.folder / "pro.checkpoint.json"
            options = {"reflection_lm": reflection_lm, "checkpoint": checkpoint, "concurrency": args.concurrency}
            solver = PRO(args.max_rounds, **options).compile(solver, trainset=train)
            solver.compile_history.save(args.folder / "pro.history.json")
            usage = solver.compile_history.usage
        solver.provenance = solver.provenance | {"calls": usage.calls + usage.cached_calls}
        wellposed.export(solver, path)
    solver = wellposed.load(path)
    return solver, solver.provenance["calls"]


def solved(solver: dspy.Module, test: list[dspy.Example], path: Path, concurrency: int) -> list[bool]:
    """Whether each key was reached. A failed call is a miss, which the next run tries again."""
    known = json.loads(path.read_bytes()) if path.exists() else {}
    missing = [row for row in test if row.question not in known]
    for outcome in run_each(lambda row: solver(question=row.question), missing, concurrency=concurrency):
        if outcome.value is not None:
            known[outcome.item.question] = bool(answer_metric(outcome.item, outcome.value))
            write_text(path, json.dumps(known))
    return [known.get(row.question, False) for row in test]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs=2, metavar="SET")
    parser.add_argument("folder", type=Path, metavar="OUT")
    parser.add_argument("--train", type=int, default=40, metavar="N", help="problems to learn from (default: 40)")
    parser.add_argument("--test", type=int, default=80, metavar="N", help="other problems to solve (default: 80)")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--max-rounds", type=int, default=2, metavar="N", help="default: 2")
    parser.add_argument("--reflection-lm", required=True, metavar="NAME")
    parser.add_argument("--reflection-api-base", metavar="URL")
    add_model_options(parser)
    parser.set_defaults(timeout=3600)
    args = parser.parse_args()

    train, test = [], []
    for path in args.sets:
        problems = read_problems(path)
        drawn = random.Random(24).sample(problems, (args.train + args.test) // 2)
        train += drawn[: args.train // 2]
        test += drawn[args.train // 2 :]
    args.folder.mkdir(parents=True, exist_ok=True)
    dspy.configure(lm=connect_from(args))
    draws = np.random.default_rng(0).multinomial(len(test), [1 / len(test)] * len(test), RESAMPLES)
    weights, rates = np.vstack([np.ones(len(test)), draws]) / len(test), {}
    print(f"| {model_name()} | Solved | {args.methods[0]} is ahead by | Calls to compile | Prompt tokens |")
    print("|---|---|---|---|---|")
    for method in args.methods:
        solver, calls = (BareEquations(), 0) if method == "bare" else compile_once(method, train, args)
        rates[method] = weights @ solved(solver, test, args.folder / f"{method}.answers.json", args.concurrency)
        size = fmean(estimate(None, solver.opening_prompts(row.question)[0], 0).prompt_tokens for row in test)
        lead = lead_text(rates, args.methods[0], method)
        print(f"| {method} | {rates[method][0]:.3f} | {lead} | {calls} | {size:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
