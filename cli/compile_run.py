"""`wellposed compile`: labelled files in, an exported program out."""

import argparse
import json
import logging
import shlex
from pathlib import Path
from typing import Any

import dspy

from wellposed.cli.options import budget_from, connect_from, reading_from
from wellposed.data import load_taxonomy, open_bank, place_of, read_labels
from wellposed.data.readers.columns import fold
from wellposed.data.review import is_review
from wellposed.data.splits import STARTERS, load_starter
from wellposed.errors import InputError
from wellposed.optimizers import PRO, write_report
from wellposed.optimizers.presets import PRESETS
from wellposed.programs import Classifier, ColumnClassifier, DeclarativeSolver, Program, export, load
from wellposed.programs.base import find_modules
from wellposed.programs.columns import label_names, read_label_set, read_table
from wellposed.runs import check_outputs
from wellposed.taxonomy import Taxonomy
from wellposed.text import printable

logger = logging.getLogger(__name__)

Files = dict[str, list[str]]  # the paths of each split, such as the trainset
StudentAndSplits = tuple[Program, dict[str, Any]]


def run(args: argparse.Namespace) -> int:
    checkpoint = args.checkpoint or args.output.with_suffix(".checkpoint.json")
    others = {split: [path] for split in ("demoset", "valset", "keep_right") if (path := vars(args)[split])}
    files = {"trainset": args.trainset, **others}
    sources = [path for paths in files.values() for path in paths]
    check_outputs([args.output, args.report, checkpoint], [*sources, args.taxonomy, args.program])
    for_a_table = args.input or args.label or args.labels or args.label_set or args.instructions
    if args.program and (args.strategy or args.binary or for_a_table):
        raise InputError(
            "--program brings its own strategy, columns and instructions, so their flags do not go with it"
        )
    loaded = DeclarativeSolver() if args.program == "solver" else load(args.program) if args.program else None
    if isinstance(loaded, ColumnClassifier) or for_a_table or (loaded is None and _take_verdicts(args)):
        student, splits = _from_columns(args, files, loaded)
    else:
        student, splits = _from_problems(args, files, loaded)
    optimizer = _optimizer(args, checkpoint)
    with dspy.context(lm=connect_from(args)):
        if args.dry_run:
            print(optimizer.estimate(student, **splits))
            return 0
        compiled = optimizer.compile(student, **splits)
    history = compiled.compile_history
    for part in find_modules(compiled, dspy.Module).values():
        if "optimizer" in getattr(part, "provenance", {}):
            part.provenance["trainset"] = ", ".join(Path(path).name for path in args.trainset)
    export(compiled, args.output, like=sources)
    if args.report:
        write_report(history, args.report, like=sources)
    if history.stop_reason == "budget":
        logger.warning(f"To go on from {checkpoint}, run it again with a higher cap.")
    elif not args.checkpoint:
        checkpoint.unlink()
    if args.json:
        for round_ in history.rounds:
            print(json.dumps(round_.model_dump(mode="json"), ensure_ascii=False))
    else:
        commands = {ColumnClassifier: "run", DeclarativeSolver: "solve --program"}
        usage = f"wellposed {commands.get(type(compiled), 'check --program')} {shlex.quote(str(args.output))} FILE"
        print(printable(f"Wrote {args.output}. Use it with: {usage}"))
    return 0


def _take_verdicts(args: argparse.Namespace) -> bool:
    """Whether the first file has a `verdict` column in place of error types. If so, it becomes the table's label.

    A file with neither is refused, with the command that would work.
    """
    if (path := args.trainset[0]) in STARTERS or path == "-" or is_review(path):
        return False
    try:
        bank = open_bank(path, **reading_from(args))
    except InputError as error:
        if "--column" not in str(error):
            raise
        raise InputError(f"{error}. If its rows are no problems, use --input NAME and --label NAME") from None
    if "error_types" in bank.roles:
        return False
    inputs = [bank.roles[role] for role in ("question", "answer") if bank.roles.get(role) in bank.columns]
    if verdict := next((name for name in bank.columns if fold(name) == "verdict"), None):
        args.input, args.label = inputs, verdict
        return True
    others = [name for name in bank.columns if name not in bank.roles.values()] or ["COLUMN"]
    command = ["wellposed", "compile", *args.trainset]
    ways = [shlex.join([*command, "--input", (inputs or ["COLUMN"])[0], "--label", others[-1]])]
    ways += [shlex.join([*command, "--program", "solver"])] if "answer" in bank.roles else []
    raise InputError(
        f"{bank.name} has no column of error types, so name what to learn (it has {', '.join(bank.columns)}):\n  "
        + "\n  ".join(ways)
    )


def _from_problems(args: argparse.Namespace, files: Files, loaded: Program | None) -> StudentAndSplits:
    splits, reviewed_with = {}, {}
    for split, paths in files.items():
        starters = [path for path in paths if path in STARTERS and not Path(path).exists()]
        own, reviewed_with[split] = read_labels([path for path in paths if path not in starters], **reading_from(args))
        splits[split] = [row for name in starters for row in load_starter(STARTERS[name]).train] + own
    if loaded is not None:
        return loaded, splits
    if not (taxonomy := args.taxonomy or reviewed_with["trainset"]):
        taxonomy = load_taxonomy("matherror")
        for row in splits["trainset"]:
            try:
                taxonomy.normalise(row.get("error_types") or [])
            except InputError as error:
                others = "For other labels, add --taxonomy infer, or --input NAME and --label NAME"
                raise InputError(f"{place_of(row)}: {error}. {others}") from None
    elif taxonomy == "infer":
        taxonomy = Taxonomy.from_labels(row.get("error_types") or [] for rows in splits.values() for row in rows)
    return Classifier(taxonomy, args.strategy or "direct", binary=args.binary), splits


def _from_columns(args: argparse.Namespace, files: Files, loaded: ColumnClassifier | None) -> StudentAndSplits:
    if loaded is not None:
        inputs, label, multiple = loaded.inputs, loaded.label, loaded.multiple
    else:
        inputs, label, multiple = args.input or [args.column], args.label or args.labels, bool(args.labels)
    if not (all(inputs) and label):
        raise InputError("name the table's columns: --input for each that the model reads, and --label or --labels")
    if label in inputs:
        raise InputError(
            f"{label!r} is both an input and the label, so the model would read its own answer: give --input the "
            "column of text, and --label the column of labels"
        )
    if args.taxonomy not in (None, "infer") or args.binary or args.strategy not in (None, "direct", "cot"):
        raise InputError(
            "a table's labels come from its column: leave out --taxonomy, --binary and any --strategy but cot"
        )
    reading = {"multiple": multiple, "encoding": args.encoding, "sheet": args.sheet}
    splits = {split: read_table(paths, inputs, label, **reading) for split, paths in files.items()}
    names = label_names((row for rows in splits.values() for row in rows), label)
    if args.label_set:  # a row with a label outside it is then refused
        names = read_label_set(args.label_set)
    student = loaded or ColumnClassifier(
        inputs, label, names, multiple=multiple, reasoning=args.strategy == "cot", instructions=args.instructions
    )
    return student, splits


def _optimizer(args: argparse.Namespace, checkpoint: Path) -> PRO:
    if args.prompt_tokens and args.preset != "auto":
        raise InputError("--prompt-tokens goes with --preset auto")
    reflection_lm = None
    if args.reflection_lm or args.reflection_api_base:
        reflection_lm = connect_from(args, model=args.reflection_lm or args.lm, api_base=args.reflection_api_base)
    return PRO(
        args.max_rounds,
        args.threshold,
        preset=PRESETS[args.preset].model_copy(update={"prompt_tokens": args.prompt_tokens}),
        definitions=args.definitions or ("supplied" if args.program else "generated"),
        strict=False,
        reflection_lm=reflection_lm,
        budget=budget_from(args),
        checkpoint=checkpoint,
        concurrency=args.concurrency,
    )
