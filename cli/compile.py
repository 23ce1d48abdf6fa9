"""`wellposed compile`: a labelled file in, an exported classifier out."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wellposed.cli.options import (
    STARTERS,
    add_budget_options,
    add_model_options,
    add_reading_options,
    budget_from,
    connect_from,
    read_from,
)
from wellposed.errors import InputError

if TYPE_CHECKING:
    from wellposed.optimizers import PRO
    from wellposed.programs import Classifier


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "compile",
        help="learn a classifier's prompt from labelled problems, and export it",
        description="Compile a classifier with PRO. After an interruption, the same command resumes.",
    )
    parser.add_argument("trainset", metavar="FILE", help="labelled problems; or starter-en, starter-zh")
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("program.json"), metavar="FILE", help="default: program.json"
    )
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write an HTML report")
    parser.add_argument("--json", action="store_true", help="print each round as a line of JSON")
    data = parser.add_argument_group("data")
    data.add_argument("--demoset", metavar="FILE", help="the first examples (default: three a type from the trainset)")
    data.add_argument("--valset", metavar="FILE", help="rows that pick the best round")
    add_reading_options(data)
    student = parser.add_argument_group("classifier")
    start = student.add_mutually_exclusive_group()
    start.add_argument(
        "--taxonomy",
        metavar="NAME",
        help="matherror (default), umwp, mathclean, a JSON or YAML file, or 'infer' to take the file's own labels",
    )
    start.add_argument("--program", metavar="FILE", help="go on from an exported classifier")
    student.add_argument("--strategy", choices=["direct", "cot", "analyse", "solve", "correct"], help="default: direct")
    student.add_argument("--binary", action="store_true", help="ask one question per type")
    pro = parser.add_argument_group("PRO")
    pro.add_argument("--preset", choices=["paper", "improved"], default="paper", help="default: paper")
    pro.add_argument(
        "--definitions", choices=["generated", "supplied"], help="the first ones (default: generated, unless --program)"
    )
    pro.add_argument("--max-rounds", type=int, default=10, metavar="N", help="default: 10")
    pro.add_argument("--threshold", type=float, default=0.9, metavar="X", help="ROUGE-1 that freezes (default: 0.9)")
    pro.add_argument("--reflection-lm", metavar="NAME", help="a stronger model to write and revise definitions")
    pro.add_argument("--reflection-api-base", metavar="URL", help="its server (default: its provider's own)")
    pro.add_argument("--checkpoint", type=Path, metavar="FILE", help="default: beside the output, until it is written")
    add_model_options(parser)
    add_budget_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    import dspy

    from wellposed.optimizers import write_report
    from wellposed.programs import export
    from wellposed.programs.base import find_modules
    from wellposed.programs.labels import label_field
    from wellposed.runs import check_outputs

    checkpoint = args.checkpoint or args.output.with_suffix(".checkpoint.json")
    inputs = [args.trainset, args.demoset, args.valset, args.taxonomy, args.program]
    check_outputs([args.output, args.report, checkpoint], inputs)
    splits = {name: _read(source, args) for name in ("trainset", "demoset", "valset") if (source := vars(args)[name])}
    student = _student(args, [row for rows in splits.values() for row in rows])
    optimizer = _optimizer(args, checkpoint)
    with dspy.context(lm=connect_from(args)):
        if args.dry_run:
            print(optimizer.estimate(student, **splits))
            return 0
        compiled = optimizer.compile(student, **splits)
    history = compiled.compile_history
    find_modules(compiled, dspy.Module)[label_field(compiled, "error_types").path].provenance["trainset"] = Path(
        args.trainset
    ).name
    export(compiled, args.output)
    if args.report:
        write_report(history, args.report)
    if history.stop_reason == "budget":
        print(f"To go on from {checkpoint}, run it again with a higher cap.", file=sys.stderr)
    elif not args.checkpoint:
        checkpoint.unlink()
    if args.json:
        for round_ in history.rounds:
            print(json.dumps(round_.model_dump(mode="json"), ensure_ascii=False))
    else:
        print(f"Wrote {args.output}. Use it with: wellposed check --program {args.output} FILE")
    return 0


def _read(source: str, args: argparse.Namespace) -> list[Any]:
    from wellposed.data import load_starter

    if source in STARTERS and not Path(source).exists():
        return load_starter(STARTERS[source]).train
    return read_from(source, args)


def _student(args: argparse.Namespace, rows: list[Any]) -> "Classifier":
    from wellposed.programs import Classifier, load
    from wellposed.taxonomy import Taxonomy

    if args.program:
        if args.strategy or args.binary:
            raise InputError("--program brings its own strategy, so --strategy and --binary do not go with it")
        student: Classifier = load(args.program)
        return student
    taxonomy = args.taxonomy or "matherror"
    if taxonomy == "infer":
        taxonomy = Taxonomy.from_labels(row.get("error_types") or [] for row in rows)
    return Classifier(taxonomy, args.strategy or "direct", binary=args.binary)


def _optimizer(args: argparse.Namespace, checkpoint: Path) -> "PRO":
    from wellposed.optimizers import PRO

    reflection_lm = None
    if args.reflection_lm or args.reflection_api_base:
        reflection_lm = connect_from(args, model=args.reflection_lm or args.lm, api_base=args.reflection_api_base)
    return PRO(
        args.max_rounds,
        args.threshold,
        preset=args.preset,
        definitions=args.definitions or ("supplied" if args.program else "generated"),
        reflection_lm=reflection_lm,
        budget=budget_from(args),
        checkpoint=checkpoint,
        concurrency=args.concurrency,
    )
