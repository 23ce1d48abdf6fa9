"""Running one function over many items, concurrently and in flat memory."""

import contextvars
import queue
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Generic, TypeVar

import dspy
from dspy.utils.exceptions import DSPyError

from wellposed.errors import InputError, ModelError
from wellposed.lm.failures import translate
from wellposed.lm.meter import metered
from wellposed.lm.pricing import price_of
from wellposed.lm.reply_cache import trim_memory
from wellposed.lm.usage import Usage

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_BETWEEN_TRIMS = 500


@dataclass(frozen=True)
class Outcome(Generic[Item, Result]):
    """What became of one item: a value, or why the model gave none, in words and as raised; and what it cost."""

    index: int
    item: Item
    value: Result | None = None
    error: str | None = None
    failure: ModelError | None = field(default=None, compare=False, repr=False)
    usage: Usage = field(default_factory=Usage, compare=False, repr=False)


def run_each(
    function: Callable[[Item], Result], items: Iterable[Item], *, concurrency: int = 8, ordered: bool = True
) -> Generator[Outcome[Item, Result], None, None]:
    """Call `function` on each item in threads, under the caller's `dspy.context` and meters.

    A failed model call becomes its outcome's `error`. Any other exception stops new work, and is raised after the
    outcomes of the calls already under way. With `ordered=False` outcomes come as they arrive.
    """
    if concurrency < 1:
        raise InputError(f"concurrency must be at least 1, not {concurrency}")
    if isinstance(dspy.settings.lm, dspy.BaseLM):
        price_of(dspy.settings.lm)  # or every thread would parse the price table at once, after its first call
    with dspy.context(disable_history=True, trace=None):
        context = contextvars.copy_context()
    jobs = enumerate(items)
    ended: queue.SimpleQueue[Outcome[Item, Result] | BaseException] = queue.SimpleQueue()

    def work(index: int, item: Item) -> None:
        try:
            ended.put(_attempt(function, index, item))
        except BaseException as error:
            ended.put(error)

    def outcomes() -> Generator[Outcome[Item, Result], None, None]:
        errors: list[BaseException] = []
        held: dict[int, Outcome[Item, Result]] = {}
        under_way = turn = 0
        while True:
            try:
                for job in islice(jobs, 0 if errors else concurrency - under_way):
                    # Not a ThreadPoolExecutor, which joins its threads at exit, where a hung call would block Ctrl-C.
                    call = partial(context.copy().run, work, *job)
                    threading.Thread(target=call, name="wellposed-call", daemon=True).start()
                    under_way += 1
            except Exception as error:  # the items read before a bad one still deserve their outcomes
                errors.append(error)
            while turn in held:
                yield held.pop(turn)
                turn += 1
            if not under_way:
                break
            with suppress(queue.Empty):  # a wait with no timeout ignores Ctrl-C on Windows
                outcome = ended.get(timeout=0.1)
                under_way -= 1
                if isinstance(outcome, BaseException):
                    errors.append(outcome)
                else:
                    held[outcome.index if ordered else turn] = outcome
        yield from (held[index] for index in sorted(held))  # those behind an item that stopped the run
        if errors:
            raise errors[0]

    return outcomes()


def _attempt(function: Callable[[Item], Result], index: int, item: Item) -> Outcome[Item, Result]:
    if (index + 1) % _ITEMS_BETWEEN_TRIMS == 0:
        trim_memory()
    with metered() as meter:
        try:
            return Outcome(index, item, function(item), usage=meter.usage)
        except (ModelError, DSPyError) as error:  # the second is from a plain dspy.Predict
            failure = error if isinstance(error, ModelError) else translate(error, dspy.settings.lm)
    if not isinstance(failure, ModelError):
        raise failure
    return Outcome(index, item, error=str(failure), failure=failure, usage=meter.usage)
