"""`wellposed eval`: from its options to tables."""

import argparse
import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial

import dspy

from wellposed.cli.options import UNJUDGED, budget_from, connect_from, keywords, reading_from
from wellposed.data import load_taxonomy, read_problems
from wellposed.errors import InputError, import_extra
from wellposed.evaluation import plots, tables
from wellposed.evaluation.datasets import Dataset, as_checked
from wellposed.evaluation.detection import NO_RISK, Detection, cut_table, rankings
from wellposed.evaluation.evaluating import PredictionStore, Protocol, evaluators_of, rescore
from wellposed.evaluation.prediction_file import PredictionFile
from wellposed.evaluation.results import Evaluation, report, row_tables
from wellposed.experiments.labellers import agreement
from wellposed.experiments.papers import EvalReport, Experiments
from wellposed.lm import Usage, connect, metered
from wellposed.programs import load
from wellposed.programs.choosing import with_settings
from wellposed.runs import Progress, check_outputs
from wellposed.runs.outputs import check_format
from wellposed.text import printable

logger = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    _check(args)
    if args.labellers:
        return _show(_labellers(args), args)
    if args.predictions:
        problems = _dataset(args.data, args).problems_for(PredictionFile.load(args.predictions[0]).origin)
        taxonomy = load_taxonomy(args.taxonomy) if args.taxonomy else None
        results = [rescore(path, problems, name=path, taxonomy=taxonomy) for path in args.predictions]
        return _show(_side_by_side(results, args), args)
    models = [connect_from(args), *(connect_from(args, model=name) for name in args.also_lm)]
    with dspy.context(lm=models[0]), metered(budget_from(args)), Progress(shown=True) as progress:
        outcome = (_paper if args.paper else _programs)(args, models, progress)
    if not isinstance(outcome, EvalReport):
        print(f"Estimate: {outcome}")
        return 0
    logger.warning(f"The predictions are in {args.store}.")
    return _show(outcome, args)


def _check(args: argparse.Namespace) -> None:
    """Before anything is paid for."""
    if not (args.data or args.paper or args.labellers):
        raise InputError("name a labelled file or a benchmark, or give --paper or --labellers")
    if args.golden and not args.labellers:
        raise InputError("--golden goes with --labellers")
    if _needs_risk(args) and (args.paper or args.labellers):
        raise InputError(NO_RISK)
    if len(args.program or ()) > 1 or args.also_lm or args.paper:
        if args.keep_earlier:
            raise InputError("--keep-earlier goes on with one program on one model, so it cannot compare several")
        import_extra("scipy", "eval")
    if args.output:
        check_format(args.output, tables.FORMATS)
    for path in filter(None, (args.plot, args.risk_plot)):
        check_format(path, plots.FORMATS)
        import_extra("matplotlib", "eval")
    inputs = [*args.data, args.golden, args.corrections, args.taxonomy]
    inputs += args.program or args.predictions or args.labellers or ()
    check_outputs([args.output, args.plot, args.risk_plot], inputs)


def _needs_risk(args: argparse.Namespace) -> bool:
    return bool(args.min_precision or args.min_recall or args.risk_plot)


def _show(outcome: EvalReport, args: argparse.Namespace) -> int:
    listed = [] if args.paper else row_tables(outcome.results)
    print(printable("\n\n".join(map(str, [*outcome.tables, *(table.head(args.show_rows) for table in listed)]))))
    if args.output:
        inputs = [*args.data, *(args.labellers or ())]
        tables.write_tables([*outcome.tables, *listed], args.output, outcome.results, like=inputs)
    drawn = {args.store / f"{name}.png": plot for name, plot in outcome.plots.items()}
    if args.plot and outcome.plots:
        drawn[args.plot] = drawn.pop(next(iter(drawn)))
    elif args.plot and outcome.results and isinstance(last := outcome.results[-1], Detection):
        drawn[args.plot] = plots.plot_confusion(last.confusion, last.name)
    elif args.plot:
        logger.warning("Nothing was plotted: only a classifier has a confusion matrix.")
    if args.risk_plot and rankings(outcome.results):
        drawn[args.risk_plot] = plots.plot_risk(*outcome.results)
    elif args.risk_plot:
        logger.warning("No curve was plotted: no judged row has a risk.")
    for path, plot in drawn.items():
        plot.save(path)
        logger.warning(f"Wrote {path}.")
    return UNJUDGED if any(each.unjudged for each in outcome.results) else 0


def _side_by_side(results: Sequence[Evaluation], args: argparse.Namespace) -> EvalReport:
    wishes = {"precision": args.min_precision, "recall": args.min_recall}
    return EvalReport([*report(results), *([cut_table(results, **wishes)] if any(wishes.values()) else [])], results)


def _labellers(args: argparse.Namespace) -> EvalReport:
    taxonomy = load_taxonomy(args.taxonomy or "matherror")
    if repeated := [name for name, count in Counter(args.labellers).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given twice")
    sheets = {name: read_problems(name, taxonomy=taxonomy, **reading_from(args)) for name in args.labellers}
    golden = read_problems(args.golden, taxonomy=taxonomy, **reading_from(args)) if args.golden else None
    return EvalReport(agreement(sheets, taxonomy.names, golden=golden, stage_size=args.stage_size).tables(), [])


def _programs(args: argparse.Namespace, models: list[dspy.LM], progress: Progress) -> EvalReport | str:
    dataset = _dataset(args.data, args)
    chosen = {path: as_checked(load(path)) for path in args.program} if args.program else dataset.default_program()
    settings = keywords(args, "max_risk", "votes", "prove", "strict_keys", "rounded_keys")
    makers = {name: partial(with_settings, program, **settings) for name, program in chosen.items()}
    evaluators = evaluators_of(makers, models, dataset.problems_for(next(iter(chosen.values()))), _protocol(args))
    if _needs_risk(args) and not any(evaluator.gives_risk for evaluator in evaluators):
        raise InputError(NO_RISK)
    store = PredictionStore(args.store, args.no_cache, args.keep_earlier, args.concurrency, progress.step, args.data)
    if not args.dry_run:
        return _side_by_side(store.evaluate(evaluators), args)
    least, most = store.estimate(evaluators)
    return str(least) if least == most else f"{least} if no problem is doubted, and {most} if every one is"


def _paper(args: argparse.Namespace, models: list[dspy.LM], progress: Progress) -> EvalReport | Usage:
    experiments = Experiments(args.store, models, args.concurrency, args.max_rounds, args.no_cache, progress.step)
    if args.paper == "solving":
        benchmarks = {name: _dataset([name], args).test_problems() for name in args.data or ["gsm8k", "algebra"]}
        return (experiments.estimate_solving if args.dry_run else experiments.solving)(benchmarks, _protocol(args))
    dataset = _dataset(args.data or ["math23k"], args)
    if args.dry_run:
        return experiments.estimate_detection(args.paper, dataset.splits(), dataset.taxonomy)
    local_lm = connect(args.local_lm) if args.paper == "table18" else None
    return experiments.detection(args.paper, dataset.splits(), dataset.taxonomy, local_lm=local_lm)


def _protocol(args: argparse.Namespace) -> Protocol:
    return Protocol(args.runs, args.temperature or Protocol.temperature, args.reply_tokens or Protocol.max_tokens)


def _dataset(sources: Sequence[str], args: argparse.Namespace) -> Dataset:
    return Dataset(sources, args.taxonomy, args.limit, args.keep_rare, args.seed, args.corrections, reading_from(args))
