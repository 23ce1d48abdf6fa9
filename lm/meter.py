"""Counting what calls cost, and refusing the one that could pass a cap."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dspy
from dspy.lm15 import Request, Response

from wellposed.errors import BudgetExceeded, InputError
from wellposed.lm.internals import response_text
from wellposed.lm.pricing import count_tokens, estimate, price_of, texts_of
from wellposed.lm.usage import Budget, Usage

_SETTING = "wellposed_meters"  # a DSPy setting, because DSPy carries those into its own threads
_FIRST_REPLY_TOKENS = 256  # allowed for a reply until a longer one has been seen
_LOCK = threading.Lock()  # one for all meters, so that nested ones admit a call together or not at all


class Meter:
    """What has been spent inside a `metered` block."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.usage = Usage()
        self._in_flight = Usage()
        self._longest_reply = _FIRST_REPLY_TOKENS

    def add(self, usage: Usage) -> None:
        """Count what was spent elsewhere, such as in an earlier run."""
        with _LOCK:
            self.usage += usage

    def check_priced(self, lm: dspy.BaseLM) -> None:
        if self.budget.dollars is not None and price_of(lm) is None:
            raise InputError(f"the price of {lm.model} is unknown, so dollars cannot be capped: cap calls or tokens")


@contextmanager
def metered(budget: Budget | None = None) -> Iterator[Meter]:
    """Count the calls made in the block, worker threads included, and hold them to `budget`. Blocks may nest."""
    meter = Meter(budget or Budget())
    if isinstance(dspy.settings.lm, dspy.BaseLM):
        meter.check_priced(dspy.settings.lm)
    with dspy.context(**{_SETTING: (*_meters(), meter)}):
        yield meter


def count_cached_call() -> None:
    for meter in _meters():
        meter.add(Usage(cached_calls=1))


def charged(lm: dspy.BaseLM, request: Request, **options: Any) -> Response:
    """Call the model. The call's likely cost is reserved first, and its real one is booked afterwards."""
    meters, response = _meters(), None
    needs = getattr(lm.engine, "needs", None)  # they may lift the request's cap
    longest = needs.max_tokens(request) if needs else request.config.max_tokens
    reserved = _estimate(lm, request, longest or max((meter._longest_reply for meter in meters), default=0))
    with _LOCK:
        for meter in meters:
            meter.check_priced(lm)
            if cap := meter.budget.passed_by(meter.usage + meter._in_flight + reserved):
                raise BudgetExceeded(f"the next call could pass the cap of {cap}")
        for meter in meters:
            meter._in_flight += reserved
    try:
        return (response := lm(request, **options))
    finally:
        spent = _cost(lm, request, response) if response else Usage(calls=1, dollars=0.0 if price_of(lm) else None)
        with _LOCK:
            for meter in meters:
                meter._in_flight -= reserved
                meter._longest_reply = max(meter._longest_reply, spent.completion_tokens)
                meter.usage += spent


def _cost(lm: dspy.BaseLM, request: Request, response: Response) -> Usage:
    reported, price = response.usage, price_of(lm)
    if not reported.input_tokens:  # some servers report nothing, and a token cap must still hold
        return _estimate(lm, request, count_tokens(response_text(response) or ""))
    prompt, completion = reported.input_tokens, reported.output_tokens or 0
    read, written = reported.cache_read_tokens or 0, reported.cache_write_tokens or 0
    dollars = price.of(prompt, completion, read, written) if price else None
    return Usage(calls=1, prompt_tokens=prompt, completion_tokens=completion, dollars=dollars)


def _estimate(lm: dspy.BaseLM, request: Request, completion_tokens: int) -> Usage:
    return estimate(lm, [{"content": text} for text in texts_of(request) if text], completion_tokens)


def _meters() -> tuple[Meter, ...]:
    return tuple(dspy.settings.get(_SETTING, ()))
