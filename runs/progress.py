"""Progress on standard error: a bar on a terminal or in a notebook, and a line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from wellposed.text import printable

LOG_SECONDS = 30

OnStep = Callable[[str, int, int], None]
"""Told what is running, how many of its items are done, and how many there are."""


class Progress:
    """Draws from a thread of its own, so that the run never waits for the display.

    `shown` may be the console to show it on. `details` gives what to say after the count.
    """

    def __init__(self, *, shown: bool | Console, details: Callable[[], Iterable[str]] = tuple) -> None:
        self.note = ""  # what the run is waiting for, shown in place of the time left
        self._console = Console(stderr=True) if shown is True else shown or None
        self._details = details
        self._stage, self._done, self._total, self._done_at_start = "", 0, 0, 0
        self._started = self._stepped = time.monotonic()
        self._ended = threading.Event()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if (console := self._console) and (console.is_interactive or console.is_jupyter):
            # Rich would send the results to standard error too, were it left to redirect them.
            self._live = Live(console=console, get_renderable=self._bar, transient=True, redirect_stdout=False)
            self._live.start(refresh=True)
        elif console:
            threading.Thread(target=self._log, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        if self._live:
            self._live.stop()

    def __str__(self) -> str:
        count = f"{self._done:,}/{self._total:,}"
        return " · ".join(filter(None, [self._stage, count, *self._details(), self.note or self._time_left()]))

    def step(self, stage: str, done: int, total: int) -> None:
        self._stepped = time.monotonic()
        if (stage, total) != (self._stage, self._total) or done < self._done:
            self._started, self._done_at_start = self._stepped, done
        self._stage, self._done, self._total = stage, done, total

    def say(self, text: str) -> None:
        if self._console:
            self._console.print(Text(printable(text)), soft_wrap=True)

    def _time_left(self) -> str:
        now = time.monotonic()
        if now - self._stepped >= LOG_SECONDS:
            return f"waiting on the model for {timedelta(seconds=round(now - self._stepped))}"
        if not (finished := self._done - self._done_at_start):
            return ""
        return f"{timedelta(seconds=round((now - self._started) / finished * (self._total - self._done)))} left"

    def _bar(self) -> RenderableType:
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(self._total or None, self._done, width=24), Text(printable(str(self))))
        return line

    def _log(self) -> None:
        while not self._ended.wait(LOG_SECONDS):
            self.say(str(self))
