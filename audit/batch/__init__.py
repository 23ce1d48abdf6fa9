"""Running a bank through OpenAI's Batch API. Start reading at `rounds.py`."""

from dataclasses import dataclass

from wellposed.lm import Usage


@dataclass(frozen=True)
class Batch:
    """Half the price, and up to a day for each round. The limits of one batch default to those that OpenAI states."""

    max_requests: int = 50_000
    max_bytes: int = 200_000_000
    poll_seconds: float = 30


def at_half_price(usage: Usage) -> Usage:
    return usage.model_copy(update={"dollars": usage.dollars and usage.dollars / 2})
