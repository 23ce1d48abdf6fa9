"""Work that its caller can stop waiting for: at a deadline, on Ctrl-C, or when an asyncio task is cancelled."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

import dspy

T = TypeVar("T")

_current: ContextVar[Future[Any]] = ContextVar("job")


class Job(Future[T]):
    """`work` on a daemon thread. A pool would allow only a few jobs at once, and a hung one would hold up the exit."""

    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__()
        if outer := _current.get(None):  # a job ends with the one that started it
            outer.add_done_callback(lambda _: self.cancel())
        threading.Thread(target=copy_context().run, args=(self._run, work), name="wellposed-job", daemon=True).start()

    def wait(self, timeout: float | None = None) -> T:
        try:
            return self.result(timeout)
        finally:
            self.cancel()

    def _run(self, work: Callable[[], T]) -> None:
        _current.set(self)
        with suppress(InvalidStateError):  # it was cancelled
            try:
                stop_if_cancelled()
                self.set_result(work())
            except BaseException as error:
                self.set_exception(error)


async def awaited(work: Callable[[], T]) -> T:
    with dspy.context(send_stream=None):  # only a thread of DSPy's own can send tokens to a stream
        return await asyncio.wrap_future(Job(work))


def stop_if_cancelled() -> None:
    """For a job's work to call now and then."""
    if _current.get().cancelled():
        raise CancelledError
