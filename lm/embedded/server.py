"""The queue in front of llama.cpp, which answers several calls at once."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from dspy import lm15

from wellposed.lm.embedded.prefixes import Prefixes
from wellposed.lm.embedded.process import SLOTS, TICK_SECONDS, Process
from wellposed.lm.jobs import Job, stop_if_cancelled

CHAT = "/v1/chat/completions"


class Server:
    """Gives each call a slot when one is free. The weights load for the first call, and again after a crash."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.process: Process | None = None
        self._prefixes = Prefixes(path)
        self._slots = SLOTS
        self._failure: Exception | None = None  # of the last load that failed
        self._busy: set[int] = set()
        self._change = threading.Condition()

    def submit(self, route: str, body: dict[str, Any], timeout: float | None = None) -> Job[Any]:
        """`timeout` counts only the call's own share of the model's time. Cancelling the job frees the processor."""
        return Job(partial(self._answer, route, body, timeout))

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def _answer(self, route: str, body: dict[str, Any], timeout: float | None) -> Any:
        spent = 0.0

        def tick() -> None:
            nonlocal spent
            stop_if_cancelled()
            spent += TICK_SECONDS / len(self._busy)
            if timeout and spent > timeout:
                raise lm15.TimeoutError(f"the embedded model did not answer within {timeout:g} s")

        with self._slot() as (process, slot):
            if route == CHAT:
                prompt = _tokens(process, body)
                if process.slots > 1 and len(prompt) + body["max_tokens"] > process.context:
                    self._slots = 1  # for good, since each change loads the weights again
                elif len(prompt) < process.context:
                    self._prefixes.load(process, slot, _shared_start(process, body, prompt), stop_if_cancelled)
            if process.slots == self._slots:
                return process.request(route, body | {"id_slot": slot}, tick)
        return self._answer(route, body, timeout)

    @contextmanager
    def _slot(self) -> Iterator[tuple[Process, int]]:
        """A free slot. llama.cpp is started, or started again with other slots, only while none is busy.

        If it fails, so do the calls that were waiting: after a Ctrl-C, starting it for them would hold up the exit.
        """
        earlier_failure = self._failure
        with self._change:
            awaited = self.process if self._is_ready() else None
            self._change.wait_for(lambda: not self._busy or (self._is_ready() and len(self._busy) < self._slots))
            stop_if_cancelled()
            if awaited and awaited.slots == self._slots and not awaited.running:
                raise lm15.TransportError("the embedded model was interrupted, or ran out of memory")
            if self._failure and self._failure is not earlier_failure:
                raise self._failure
            if not self._is_ready():
                self.stop()
                try:
                    self.process = Process(self.path, self._prefixes.folder, self._slots)
                except lm15.LM15Error as error:
                    self._failure = error
                    raise
            assert self.process
            process, slot = self.process, min(set(range(SLOTS)) - self._busy)
            self._busy.add(slot)
        try:
            yield process, slot
        finally:
            with self._change:
                self._busy.remove(slot)
                self._change.notify_all()

    def _is_ready(self) -> bool:
        return bool(self.process and self.process.running and self.process.slots == self._slots)


def _tokens(process: Process, chat: dict[str, Any]) -> list[int]:
    text = process.request("/apply-template", {name: chat[name] for name in ("messages", "chat_template_kwargs")})
    return list(process.request("/tokenize", {"content": text["prompt"], "add_special": True})["tokens"])


def _shared_start(process: Process, chat: dict[str, Any], prompt: list[int]) -> list[int]:
    """The tokens that do not depend on the last message."""
    *earlier, last = chat["messages"]
    other = _tokens(process, chat | {"messages": [*earlier, last | {"content": "\N{SECTION SIGN}"}]})
    return prompt[: next((at for at, (a, b) in enumerate(zip(prompt, other, strict=False)) if a != b), 0)]


_servers: dict[tuple[int, Path], Server] = {}


def server_for(path: Path) -> Server:
    """The one server of these weights in this process. A fork cannot share its parent's slots, so it gets its own."""
    key = (os.getpid(), path)
    return _servers.get(key) or _servers.setdefault(key, Server(path))
