"""What the Batch API allows and charges."""

from dataclasses import dataclass

from wellposed.lm import Usage

DISCOUNT = 0.5


@dataclass(frozen=True)
class Terms:
    """The limits of one batch default to those that OpenAI states."""

    max_requests: int = 50_000
    max_bytes: int = 200_000_000
    poll_seconds: float = 30

    def estimate(self, usage: Usage) -> Usage:
        return usage.model_copy(update={"dollars": usage.dollars and usage.dollars * DISCOUNT})
