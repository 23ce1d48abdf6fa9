"""Rows that share a question, and differ only in a key or a worked solution, pay once for the calls they share."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count, islice

from wellposed.audit.row import Judgement, Problem
from wellposed.lm import reply_cache

_WINDOW = 512  # rows. Those further apart share replies through the reply cache alone.


def sharing_replies(judge: Callable[[Problem], Judgement]) -> Callable[[Problem], Judgement]:
    """`judge` for many threads: rows of one question take turns, and each finds the replies of those before it."""
    lookup = threading.Lock()

    @lru_cache(2 * _WINDOW)
    def of_question(question: str) -> tuple[threading.Lock, reply_cache.Replies]:
        return threading.Lock(), {}

    def judge_in_turn(problem: Problem) -> Judgement:
        with lookup:
            turn, replies = of_question(problem.question)
        with turn, reply_cache.sharing(replies):
            return judge(problem)

    return judge_in_turn


def spread(problems: Iterable[Problem]) -> Iterator[Problem]:
    """Move rows of one question apart, or every thread would wait on the same call."""
    problems = iter(problems)
    while window := list(islice(problems, _WINDOW)):
        turns: defaultdict[str, Iterator[int]] = defaultdict(count)  # 0 for a question's first row, 1 for its second
        yield from sorted(window, key=lambda problem: next(turns[problem.question]))
