"""`wellposed eval`: from its options to tables."""

import argparse
import sys
from collections import Counter
from pathlib import Path

import dspy

from wellposed.cli.options import STARTERS, UNJUDGED, budget_from, connect_from, read_from
from wellposed.data import (
    BENCHMARKS,
    Splits,
    load_benchmark,
    load_starter,
    load_taxonomy,
    sample_problems,
    split_problems,
)
from wellposed.errors import InputError, import_extra
from wellposed.evaluation import plots, reporting
from wellposed.evaluation.evaluating import Protocol, Trial, rescore
from wellposed.evaluation.labellers import agreement
from wellposed.evaluation.scored import Detection, Evaluation, Solving
from wellposed.experiments.papers import Experiments, Outcome
from wellposed.lm import Usage, connect, metered, model_name
from wellposed.programs import Checker, Classifier, DeclarativeSolver, load
from wellposed.runs import Progress, check_outputs
from wellposed.taxonomy import Taxonomy
from wellposed.text import printable


def run(args: argparse.Namespace) -> int:
    _check(args)
    if args.labellers:
        return _show(_labellers(args), args)
    if args.predictions:
        problems = _test_problems(args.data, args)
        return _show(_side_by_side([rescore(path, problems, name=path) for path in args.predictions]), args)
    models = [connect_from(args), *(connect_from(args, model=name) for name in args.also_lm)]
    with dspy.context(lm=models[0]), metered(budget_from(args)), Progress(shown=True) as progress:
        outcome = (_paper if args.paper else _programs)(args, models, progress)
    if isinstance(outcome, Usage):
        print(f"Estimate: {outcome}")
        return 0
    print(f"The predictions are in {args.store}.", file=sys.stderr)
    return _show(outcome, args)


def _check(args: argparse.Namespace) -> None:
    """Before anything is paid for."""
    if not (args.data or args.paper or args.labellers):
        raise InputError("name a labelled file or a benchmark, or give --paper or --labellers")
    if args.golden and not args.labellers:
        raise InputError("--golden goes with --labellers")
    if args.output:
        reporting.check_format(args.output)
    if args.plot:
        plots.check_format(args.plot)
        import_extra("matplotlib", "eval")
    inputs = [args.data, args.golden, args.corrections, args.taxonomy]
    check_outputs([args.output, args.plot], [*inputs, *(args.program or args.predictions or args.labellers or ())])


def _show(outcome: Outcome, args: argparse.Namespace) -> int:
    print(printable(str(outcome)))
    if args.output:
        reporting.write_tables(outcome.tables, args.output, outcome.results)
    drawn = {args.store / f"{name}.png": plot for name, plot in outcome.plots.items()}
    if args.plot and outcome.plots:
        drawn[args.plot] = drawn.pop(next(iter(drawn)))
    elif args.plot and outcome.results and isinstance(last := outcome.results[-1], Detection):
        drawn[args.plot] = plots.plot_confusion(last.confusion, last.name)
    elif args.plot:
        print("Nothing was plotted: only a classifier has a confusion matrix.", file=sys.stderr)
    for path, plot in drawn.items():
        plot.save(path)
        print(f"Wrote {path}.", file=sys.stderr)
    return UNJUDGED if any(map(_unjudged, outcome.results)) else 0


def _unjudged(result: Evaluation) -> int:
    assert isinstance(result, Detection | Solving)
    return result.scores.unjudged if isinstance(result, Detection) else result.unjudged


def _side_by_side(results: list[Evaluation]) -> Outcome:
    return Outcome(reporting.report(results), results)


def _labellers(args: argparse.Namespace) -> Outcome:
    taxonomy = _taxonomy(None, args)
    if repeated := [name for name, count in Counter(args.labellers).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given twice")
    sheets = {name: read_from(name, args, taxonomy) for name in args.labellers}
    golden = read_from(args.golden, args, taxonomy) if args.golden else None
    return Outcome(agreement(sheets, taxonomy.names, golden=golden, stage_size=args.stage_size).tables(), [])


def _programs(args: argparse.Namespace, models: list[dspy.LM], progress: Progress) -> Outcome | Usage:
    problems = _test_problems(args.data, args)
    programs = {path: load(path) for path in args.program} if args.program else _default_program(problems, args)
    trials = {
        f"{model_name(lm)}: {name}" if args.also_lm else name: Trial(program, problems, lm=lm, protocol=_protocol(args))
        for lm in models
        for name, program in programs.items()
    }
    if len({(trial.header.task, trial.header.error_types) for trial in trials.values()}) > 1:
        raise InputError("programs can be compared only if they all solve, or all give the same labels")
    if args.dry_run:
        return sum((trial.estimate(None if args.no_cache else args.store) for trial in trials.values()), Usage())
    options = {"fresh": args.no_cache, "concurrency": args.concurrency, "progress": progress.step}
    return _side_by_side([trial.run(args.store, name=name, **options) for name, trial in trials.items()])


def _default_program(problems: list[dspy.Example], args: argparse.Namespace) -> dict[str, dspy.Module]:
    if all(problem.get("error_types") is None for problem in problems):
        return {"declarative": DeclarativeSolver()}
    taxonomy = _taxonomy(args.data, args)
    if taxonomy == load_taxonomy("matherror"):
        return {"shipped classifier": Checker(evidence=False)}
    return {"zero-shot": Classifier(taxonomy)}


def _paper(args: argparse.Namespace, models: list[dspy.LM], progress: Progress) -> Outcome | Usage:
    experiments = Experiments(args.store, models, args.concurrency, args.max_rounds, args.no_cache, progress.step)
    if args.paper == "solving":
        benchmarks = {name: _test_problems(name, args) for name in ([args.data] if args.data else ["gsm8k", "algebra"])}
        return (experiments.estimate_solving if args.dry_run else experiments.solving)(benchmarks, _protocol(args))
    source = args.data or "math23k"
    taxonomy = _taxonomy(source, args)
    whole = _splits(source, taxonomy, args)
    splits = Splits(whole.demo, whole.reflection, _sample(whole.test, args))
    if args.dry_run:
        return experiments.estimate_detection(args.paper, splits, taxonomy)
    local_lm = connect(args.local_lm) if args.paper == "table18" else None
    return experiments.detection(args.paper, splits, taxonomy, local_lm=local_lm)


def _protocol(args: argparse.Namespace) -> Protocol:
    return Protocol(runs=args.runs, max_tokens=args.reply_tokens)


def _is_benchmark(source: str | None) -> bool:
    return source is not None and source.lower() in BENCHMARKS and not Path(source).is_file()


def _is_starter(source: str) -> bool:
    return source in STARTERS and not Path(source).is_file()


def _taxonomy(source: str | None, args: argparse.Namespace) -> Taxonomy:
    own = BENCHMARKS[source.lower()].taxonomy if source and _is_benchmark(source) else None
    return load_taxonomy(args.taxonomy or own or "matherror")


def _problems(source: str, args: argparse.Namespace) -> list[dspy.Example]:
    if source.lower() == "math23k":
        print(f"math23k: {BENCHMARKS['math23k'].description}.", file=sys.stderr)
    return load_benchmark(source, corrections=args.corrections) if _is_benchmark(source) else read_from(source, args)


def _splits(source: str, taxonomy: Taxonomy, args: argparse.Namespace) -> Splits:
    if _is_starter(source):
        return load_starter(STARTERS[source])
    return split_problems(_problems(source, args), taxonomy, seed=args.seed)


def _test_problems(source: str, args: argparse.Namespace) -> list[dspy.Example]:
    """A file is scored whole. Of a labelled benchmark only the test split is, since programs learn from the rest."""
    if _is_starter(source) or (_is_benchmark(source) and BENCHMARKS[source.lower()].taxonomy):
        return _sample(_splits(source, _taxonomy(source, args), args).test, args)
    return _sample(_problems(source, args), args)


def _sample(problems: list[dspy.Example], args: argparse.Namespace) -> list[dspy.Example]:
    return sample_problems(problems, args.limit, seed=args.seed, keep_rare=args.keep_rare) if args.limit else problems
