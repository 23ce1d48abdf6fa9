"""The commands and their options. Each command names the `module` that does its work."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from wellposed import __version__
from wellposed.cli.options import add_checker_options, add_model_options, add_reading_options, count, number, positive
from wellposed.text import printable

_BANK_COMMANDS = {
    "check": "find badly posed problems, with the evidence",
    "solve": "solve problems exactly, or say why they have no single answer",
    "fix": "check problems, and propose a rewrite for each flagged one",
    "filter": "keep the sound rows of a training set, without repeats, in its own format",
    "run": "apply an exported program to each row of a table",
}
_NOT_IN_EVERY_COMMAND = ("answer", "responses", "taxonomy", "retries", "review", "keep", "drop")
_share = number(float, lambda value: 0 < value <= 1, "a share above 0 and at most 1: write 90% as 0.9")
_EXPERIMENTS = (
    *("table3", "table4", "table5", "table6", "table7", "table8", "table18"),
    *("figure2", "figure3", "figure4", "solving"),
)
_EXAMPLES = """\
examples:
  wellposed eval labelled.csv --program old.json --program new.json
  wellposed eval verdicts.csv --min-precision 0.9 --risk-plot risk.png
  wellposed eval algebra --limit 50 --lm MODEL
  wellposed eval --paper table4 --lm MODEL
  wellposed eval --labellers first.csv second.csv --golden golden.csv"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="wellposed",
        description="Find badly posed math word problems, prove it, and solve the sound ones.",
        epilog="exit codes: 0 all sound, 1 some flagged, 2 bad call or input, 3 some unjudged, 70 a bug in wellposed",
    )
    parser.add_argument("--version", action="version", version=f"wellposed {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _BANK_COMMANDS.items():
        _add_bank_command(commands, name, summary)
    _add_compile(commands)
    _add_eval(commands)
    for command in commands.choices.values():
        add_model_options(command)
        add = command.add_argument_group("spending").add_argument
        add("--dry-run", action="store_true", help="check the input and estimate the cost, with no call")
        add("--max-calls", type=count, metavar="N", help="stop before passing this many calls")
        add("--max-tokens", type=count, metavar="N", help="stop before passing this many tokens")
        add("--max-dollars", type=positive, metavar="X", help="stop before passing this cost")
    return parser


def _add_bank_command(commands: Any, name: str, summary: str) -> None:
    parser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
    parser.set_defaults(module="bank_run", command=name, against=[], **dict.fromkeys(_NOT_IN_EVERY_COMMAND))
    _add_input_options(parser, name)
    if name == "filter":
        _add_filter_options(parser)
    _add_output_options(parser, name)
    if name != "run":
        _add_program_options(parser, name)
    either = parser.add_argument_group("large banks").add_mutually_exclusive_group().add_argument
    either("--batch", action="store_true", help="use OpenAI's Batch API: half the price, but slow")
    either("--ray", action="store_true", help="run on the Ray cluster at RAY_ADDRESS or on this machine")


def _add_input_options(parser: argparse.ArgumentParser, command: str) -> None:
    files = "a file, an hf:// data set, or - for standard input"
    if command == "run":
        parser.add_argument("program", type=Path, metavar="PROGRAM", help="a file that compile or export wrote")
    if command in ("filter", "run"):
        parser.add_argument("source", metavar="FILE", help=files)
    else:
        parser.add_argument("source", metavar="PROBLEM_OR_FILE", help=f"a problem's text, {files}")
    if command in ("check", "fix"):
        parser.add_argument("--answer", metavar="KEY", help="the answer key of a problem that is given as text")
    group = parser.add_argument_group("reading a file (CSV, TSV, XLSX, JSON, JSON Lines, Parquet, GIFT, XML or text)")
    add_reading_options(group.add_argument)
    if command != "solve":
        group.add_argument("--responses", metavar="NAME", help="of solutions that models gave, as evidence on the key")
    group.add_argument("--limit", type=count, metavar="N", help="take only the first N rows")


def _add_filter_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("filter").add_argument
    add("--keep", type=Path, required=True, metavar="FILE", help="write the kept rows, in the input's own format")
    add("--drop", type=Path, metavar="FILE", help="write all the other rows, the unjudged too")
    overlaps = "drop the rows that hold a problem of this test set; may be repeated"
    add("--against", action="append", metavar="FILE", help=overlaps)
    reads = "which rows the model reads: all (the default), those whose responses dispute the key, or none"
    add("--ask", choices=("all", "disputed", "none"), default="all", help=reads)
    add("--near-repeats", action="store_true", help="also drop a row that looks like a kept one and has its key")
    add("--require-key", action="store_true", help="also drop the rows that have no key")


def _add_output_options(parser: argparse.ArgumentParser, command: str) -> None:
    group = parser.add_argument_group("output")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    formats = f".jsonl, .json, .csv, .tsv, .xlsx{'' if command == 'run' else ' or .html'}"
    writes = f"write {formats}; may be repeated. The same command resumes a run that was cut short"
    add("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=writes)
    if command == "run":
        add("--least-sure-first", action="store_true", help="order the rows by rising confidence")
    else:
        shows = "also show this column in an .html report, which holds only what was checked; may be repeated"
        add("--report-column", dest="report_columns", action="append", default=[], metavar="NAME", help=shows)
    add("--json", action="store_true", help="print JSON Lines in place of readable text")
    either("--restart", action="store_true", help="judge every row anew")
    either("--keep-earlier", action="store_true", help="resume although the prompts or the model have changed")


def _add_program_options(parser: argparse.ArgumentParser, command: str) -> None:
    group = parser.add_argument_group("program")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    either("--program", type=Path, metavar="FILE", help="an exported program")
    if command == "solve":
        either("--retries", type=int, metavar="N", help="use equations alone, and try again up to N times")
    else:
        either("--taxonomy", metavar="NAME", help="soundness (the default), matherror, umwp, mathclean, or a file")
    if command == "fix":
        applies = "labels saved from a report: copy the bank to -o with their rewrites and keys, asking no model"
        either("--review", type=Path, action="append", metavar="FILE", help=applies)
    add_checker_options(group, keys_only=command == "solve")
    if command in ("check", "fix"):
        add("--ask", choices=("all", "disputed"), help="disputed: pass, unread, a row whose responses reach its key")
    if command in ("check", "filter"):
        opinion = "take the model's opinion, without the solver"
        add("--no-evidence", dest="evidence", action="store_false", default=None, help=opinion)


def _add_compile(commands: Any) -> None:
    parser = commands.add_parser(
        "compile",
        help="learn a prompt from labelled rows, or from problems with keys, and export it",
        description="Compile a classifier or a solver with PRO. After an interruption, the same command resumes.",
    )
    parser.set_defaults(module="compile_run")
    add = parser.add_argument
    add("trainset", nargs="+", metavar="FILE", help="labelled rows; or starter-en, starter-zh")
    add("-o", "--output", type=Path, default=Path("program.json"), metavar="FILE", help="default: program.json")
    add("--report", type=Path, metavar="FILE", help="also write an HTML report")
    add("--json", action="store_true", help="print each round as a line of JSON")
    add = parser.add_argument_group("data").add_argument
    add("--demoset", metavar="FILE", help="rows that must be among the first examples")
    add("--valset", metavar="FILE", help="rows that pick the winner")
    add("--keep-right", metavar="FILE", help="rows that the result must not get wrong")
    add_reading_options(add)
    group = parser.add_argument_group("program")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    taxonomies = "matherror (default), soundness, umwp, mathclean, a JSON or YAML file, or 'infer' (the file's labels)"
    either("--taxonomy", metavar="NAME", help=taxonomies)
    either("--program", metavar="NAME", help="solver, for the formalizer; or an export to go on from")
    add("--strategy", choices=["direct", "cot", "analyse", "solve", "correct"], help="default: direct")
    add("--binary", action="store_true", help="ask one question per type")
    group = parser.add_argument_group("any table, in place of problems and their error types")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add("--input", action="append", metavar="NAME", help="a column that the model reads; repeat it")
    either("--label", metavar="NAME", help="the column that holds each row's one label")
    either("--labels", metavar="NAME", help="the column that holds any number of labels")
    add("--label-set", metavar="A,B", help="all the labels, if some are in no row; or a file of them")
    add("--instructions", metavar="TEXT", default="", help="the task, in your words")
    add = parser.add_argument_group("PRO").add_argument
    auto = "auto (default) scores on unseen rows, and keeps a simpler prompt if it does as well"
    add("--preset", choices=["auto", "paper", "improved"], default="auto", help=auto)
    add("--prompt-tokens", type=count, metavar="N", help="the most that auto adds (default: about 100 rows)")
    add("--definitions", choices=["generated", "supplied"], help="paper's first ones (default: generated)")
    add("--max-rounds", type=int, default=10, metavar="N", help="default: 10")
    add("--threshold", type=float, default=0.9, metavar="X", help="ROUGE-1 that freezes (default: 0.9)")
    add("--reflection-lm", metavar="NAME", help="a stronger model to write and revise definitions")
    add("--reflection-api-base", metavar="URL", help="its server (default: its provider's own)")
    add("--checkpoint", type=Path, metavar="FILE", help="default: beside the output, until it is written")


def _add_eval(commands: Any) -> None:
    parser = commands.add_parser(
        "eval",
        help="score programs, rerun the papers' experiments, or compare labellers",
        description="Score programs on labelled problems. Predictions are stored, so scoring again costs no call.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(module="eval_run")
    names = "algebra, gsm8k, umwp, mathclean, math23k, starter-en, starter-zh"
    parser.add_argument("data", nargs="*", metavar="DATA", help=f"labelled files (the later wins); or {names}")
    what = "what to score (default: the check that DATA's labels call for, or the solver if it has none)"
    either = parser.add_argument_group(what).add_mutually_exclusive_group().add_argument
    either("--program", action="append", metavar="FILE", help="an exported program; repeat it to compare")
    either("--predictions", action="append", metavar="FILE", help="stored predictions; needs no model")
    either("--paper", choices=_EXPERIMENTS, metavar="NAME", help=f"one of {', '.join(_EXPERIMENTS)}")
    either("--labellers", nargs="+", metavar="FILE", help="a labelled file from each labeller")
    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", type=Path, metavar="FILE", help="also write the tables: .md, .csv or .json")
    add("--plot", type=Path, metavar="FILE", help="the confusion matrix, or the paper's figure")
    add("--show-rows", type=count, default=10, metavar="N", help="wrong or flipped rows to print (default: 10)")
    add("--store", type=Path, default=Path("wellposed-eval"), metavar="FOLDER", help="default: wellposed-eval")
    add("--keep-earlier", action="store_true", help="go on from the store although the prompts or model have changed")
    group = parser.add_argument_group("the soundness check")
    add = group.add_argument
    add("--min-precision", type=_share, metavar="X", help="choose the cut that finds most, this precisely")
    add("--min-recall", type=_share, metavar="X", help="choose the most precise cut that finds this much")
    add("--risk-plot", type=Path, metavar="FILE", help="the precision-recall and calibration curves")
    add_checker_options(group)
    add = parser.add_argument_group("data").add_argument
    add("--taxonomy", metavar="NAME", help="default: the built-in one that the labels fit")
    add("--limit", type=count, metavar="N", help="score a seeded sample")
    add("--keep-rare", action="store_true", help="let the types share half of that sample evenly")
    add("--seed", type=int, default=0, metavar="N", help="of the split and the sample (default: 0)")
    add("--corrections", metavar="FILE", help="id and correction, for a benchmark that has none")
    add_reading_options(add)
    add = parser.add_argument_group("runs").add_argument
    add("--runs", type=count, default=3, metavar="N", help="of a solver, uncached (default: 3)")
    add("--max-rounds", type=int, default=10, metavar="N", help="of PRO (default: 10)")
    add("--also-lm", action="append", default=[], metavar="NAME", help="one more model to compare")
    add("--local-lm", metavar="NAME", help="the embedded model that measures table 18's perplexity")
    add = parser.add_argument_group("labellers").add_argument
    add("--golden", metavar="FILE", help="the labels that each labeller is scored against")
    add("--stage-size", type=count, default=20, metavar="N", help="default: 20")
