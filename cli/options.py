"""Options that several commands share. Nothing here imports DSPy until a model is wanted."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from wellposed.hints import EXAMPLE_MODEL

if TYPE_CHECKING:
    from wellposed.lm import Budget
    from wellposed.taxonomy import Taxonomy

FLAGGED, UNJUDGED = 1, 3  # exit codes
STARTERS = {"starter": "en", "starter-en": "en", "starter-zh": "zh"}

Number = TypeVar("Number", int, float)


def positive(kind: type[Number]) -> Callable[[str], Number]:
    """An argparse type for a number above zero."""

    def parse(text: str) -> Number:
        try:
            if 0 < (value := kind(text)) < math.inf:
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' if kind is int else ''}number above zero")

    return parse


def _not_negative(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (value := float(text)) < math.inf:
            return value
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of zero or more")


def _price(text: str) -> tuple[float, ...]:
    if len(parts := text.split(",")) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not two prices, such as 0.5,2")
    return tuple(_not_negative(part.strip().removeprefix("$")) for part in parts)


def add_reading_options(group: Any) -> None:
    group.add_argument("--column", metavar="NAME", help="of the question, if unusual: a name, a.dotted.path, or A+B")
    group.add_argument("--answer-column", metavar="NAME", help="of the answer key: a name or a dotted path")
    group.add_argument("--encoding", metavar="NAME", help="such as big5, if it cannot be detected")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--lm", metavar="NAME", help=f"such as {EXAMPLE_MODEL} (default: the embedded model, on the CPU)"
    )
    group.add_argument("--api-base", metavar="URL", help="an OpenAI-compatible server, such as Ollama or vLLM")
    group.add_argument(
        "--timeout", type=positive(float), default=120.0, metavar="SECONDS", help="for one call (default: 120)"
    )
    group.add_argument(
        "--temperature", type=_not_negative, metavar="X", help="default: 0, or the server's own for a thinking model"
    )
    group.add_argument("--reply-tokens", type=positive(int), metavar="N", help="the longest reply, thinking included")
    group.add_argument(
        "--price", type=_price, metavar="IN,OUT", help="of --lm, in dollars per million prompt and reply tokens"
    )
    group.add_argument("--concurrency", type=positive(int), default=8, metavar="N", help="calls at once (default: 8)")
    group.add_argument("--no-cache", action="store_true", help="ask again, even for a prompt that was answered before")


def add_budget_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("spending")
    group.add_argument("--dry-run", action="store_true", help="check the input and estimate the cost, with no call")
    group.add_argument("--max-calls", type=positive(int), metavar="N", help="stop before passing this many calls")
    group.add_argument("--max-tokens", type=positive(int), metavar="N", help="stop before passing this many tokens")
    group.add_argument("--max-dollars", type=positive(float), metavar="X", help="stop before passing this cost")


def connect_from(args: argparse.Namespace, **overrides: Any) -> Any:
    """The model that the options name. `overrides` are arguments of `connect`."""
    from wellposed.lm import connect

    settings = {"model": args.lm, "api_base": args.api_base, "timeout": args.timeout, "cache": not args.no_cache}
    chosen = {"temperature": args.temperature, "max_tokens": args.reply_tokens}
    if overrides.get("model", args.lm) == args.lm:
        chosen["price"] = args.price
    return connect(**settings | {name: value for name, value in chosen.items() if value is not None} | overrides)


def reading_from(args: argparse.Namespace) -> dict[str, Any]:
    """The reading options, as `open_bank` takes them."""
    return {name: getattr(args, name) for name in ("column", "answer_column", "encoding", "sheet")}


def read_from(path: str, args: argparse.Namespace, taxonomy: "Taxonomy | None" = None) -> list[Any]:
    from wellposed.data import read_problems

    return read_problems(path, taxonomy=taxonomy, **reading_from(args))


def budget_from(args: argparse.Namespace) -> "Budget":
    from wellposed.lm import Budget

    return Budget(calls=args.max_calls, tokens=args.max_tokens, dollars=args.max_dollars)
