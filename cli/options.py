"""Options that several commands share. The package loads its folders on first use, so none of this imports DSPy."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import wellposed
from wellposed.hints import EXAMPLE_MODEL

FLAGGED, UNJUDGED = 1, 3  # exit codes


def number(kind: type[float], allowed: Callable[[float], bool], wanted: str) -> Callable[[str], float]:
    """An argparse type for a finite number."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if (value := kind(text)) < math.inf and allowed(value):
                return value
        raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")

    return parse


count = number(int, lambda value: value > 0, "a whole number above zero")
positive = number(float, lambda value: value > 0, "a number above zero")
_not_negative = number(float, lambda value: value >= 0, "a number of zero or more")


def _price(text: str) -> tuple[float, ...]:
    if len(parts := text.split(",")) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not two prices, such as 0.5,2")
    return tuple(_not_negative(part.strip().removeprefix("$")) for part in parts)


def add_reading_options(add: Callable[..., Any]) -> None:
    add("--column", metavar="NAME", help="of the question, if unusual: a name, a.dotted.path, or A+B")
    add("--answer-column", metavar="NAME", help="of the answer key: a name or a dotted path")
    add("--encoding", metavar="NAME", help="such as big5, if it cannot be detected")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")


def add_checker_options(group: Any, *, keys_only: bool = False) -> None:
    """The settings of a checker. One that is not given is None, and stays as the program has it."""
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    switch = {"action": "store_true", "default": None}
    either("--rounded-keys", **switch, help="accept 18 for 17.6 where the question asks for no rounding")
    if not keys_only:
        either("--strict-keys", **switch, help="refuse even 3.33 for 10/3")
        add("--max-risk", type=float, metavar="X", help="with soundness: flag a problem whose risk, 0 to 1, is above X")
        add("--votes", type=int, metavar="N", help="with soundness: ask N times, at N times the cost")
        add("--prove", **switch, help="send every problem to the solver, doubted or not")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--lm", metavar="NAME", help=f"such as {EXAMPLE_MODEL} (default: the embedded model, on the CPU)")
    add("--api-base", metavar="URL", help="an OpenAI-compatible server, such as Ollama or vLLM")
    add("--timeout", type=positive, default=120.0, metavar="SECONDS", help="for one call (default: 120)")
    add("--temperature", type=_not_negative, metavar="X", help="default: 0, or the server's own for a thinking model")
    add("--reply-tokens", type=count, metavar="N", help="the longest reply, thinking included")
    add("--price", type=_price, metavar="IN,OUT", help="of --lm, in dollars per million prompt and reply tokens")
    add("--concurrency", type=count, default=8, metavar="N", help="calls at once (default: 8)")
    add("--no-cache", action="store_true", help="ask again, even for a prompt that was answered before")


def keywords(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Options that are passed on under their own names. One that the command does not have is left out."""
    return {name: value for name, value in vars(args).items() if name in names}


def reading_from(args: argparse.Namespace) -> dict[str, Any]:
    """The reading options, as `open_bank` takes them."""
    return keywords(args, "column", "answer_column", "encoding", "sheet")


def connect_from(args: argparse.Namespace, **overrides: Any) -> Any:
    """The model that the options name. `overrides` are arguments of `connect`."""
    settings = {"model": args.lm, "api_base": args.api_base, "timeout": args.timeout, "cache": not args.no_cache}
    chosen = {"temperature": args.temperature, "max_tokens": args.reply_tokens}
    if overrides.get("model", args.lm) == args.lm:
        chosen["price"] = args.price
    settings |= {name: value for name, value in chosen.items() if value is not None}
    return wellposed.lm.connect(**settings | overrides)


def budget_from(args: argparse.Namespace) -> "wellposed.lm.Budget":
    return wellposed.lm.Budget(calls=args.max_calls, tokens=args.max_tokens, dollars=args.max_dollars)
