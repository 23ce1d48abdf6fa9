"""What a run would cost, from its real prompts and with no call."""

import math
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import dspy

from wellposed.lm import Usage, estimate
from wellposed.runs.threads import Item

REPLY_TOKENS = 150  # between a list of labels and a formalization
_SAMPLE = 1_000


def estimate_calls(
    lm: dspy.BaseLM | None, prompts: Iterable[Iterable[Mapping[str, Any]]], reply_tokens: int = REPLY_TOKENS
) -> Usage:
    """The likely cost of one call for each prompt."""
    return sum((estimate(lm, prompt, reply_tokens) for prompt in prompts), Usage())


def estimate_run(items: Iterable[Item], count: int, cost: Callable[[Item], Usage]) -> Usage:
    """The likely cost of `count` items, from up to a thousand spread evenly over them."""
    step = math.ceil(count / _SAMPLE) or 1
    sample = zip(range(0, count, step), islice(items, 0, None, step), strict=True)
    return sum((cost(item) * min(step, count - at) for at, item in sample), Usage())
