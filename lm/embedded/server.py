"""The queue in front of llama.cpp, which answers several calls at once."""

import atexit
import os
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from dspy import lm15

from wellposed.lm.embedded.prefixes import Prefixes
from wellposed.lm.embedded.process import SLOTS, TICK_SECONDS, Process

CHAT = "/v1/chat/completions"


@dataclass
class Ticket:
    """One request's place in the queue. Its timeout counts only its own share of the model's time."""

    route: str
    body: dict[str, Any]
    timeout: float | None = None
    reply: Future[Any] = field(default_factory=Future)
    abandoned: bool = False
    spent: float = 0.0

    def wait(self) -> Any:
        try:
            return self.reply.result()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Leave the queue, or hang up. Harmless once answered."""
        self.abandoned = True
        self.reply.cancel()

    def spend(self, seconds: float = 0.0) -> None:
        self.spent += seconds
        if self.abandoned:
            raise CancelledError
        if self.timeout and self.spent > self.timeout:
            raise lm15.TimeoutError(f"the embedded model did not answer within {self.timeout:g} s")


class Server:
    """Takes calls in order of arrival. The weights load for the first call, and again after a crash or a Ctrl-C."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.process: Process | None = None
        self._prefixes = Prefixes(path)
        self._tickets: SimpleQueue[Ticket] = SimpleQueue()
        self._slots = SLOTS
        self._busy: set[int] = set()
        self._change = threading.Condition()
        for _ in range(SLOTS):
            threading.Thread(target=self._serve, name="wellposed-embedded", daemon=True).start()

    def submit(self, route: str, body: dict[str, Any], timeout: float | None = None) -> Ticket:
        ticket = Ticket(route, body, timeout)
        self._tickets.put(ticket)
        return ticket

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def _serve(self) -> None:
        while True:
            ticket = self._tickets.get()
            if not ticket.reply.set_running_or_notify_cancel():
                continue
            try:
                ticket.reply.set_result(self._answer(ticket))
            except Exception as error:
                if not (self.process and self.process.running):
                    self._fail_waiting(error)
                ticket.reply.set_exception(error)

    def _fail_waiting(self, error: Exception) -> None:
        """The child is gone. After a Ctrl-C, starting it again for the waiting calls would hold up the exit."""
        try:
            while True:
                if (reply := self._tickets.get_nowait().reply).set_running_or_notify_cancel():
                    reply.set_exception(error)
        except Empty:
            return

    def _answer(self, ticket: Ticket) -> Any:
        with self._slot(ticket) as (process, slot):
            if ticket.route == CHAT:
                prompt = _tokens(process, ticket.body)
                if process.slots > 1 and len(prompt) + ticket.body["max_tokens"] > process.context:
                    self._slots = 1  # for good, since each change loads the weights again
                elif len(prompt) < process.context:
                    self._prefixes.load(process, slot, _shared_start(process, ticket.body, prompt), ticket.spend)
            if process.slots == self._slots:
                body = ticket.body | {"id_slot": slot}
                return process.request(ticket.route, body, lambda: ticket.spend(TICK_SECONDS / len(self._busy)))
        return self._answer(ticket)

    @contextmanager
    def _slot(self, ticket: Ticket) -> Iterator[tuple[Process, int]]:
        """A free slot. llama.cpp is started, or started again with other slots, only while none is busy."""
        with self._change:
            self._change.wait_for(lambda: not self._busy or (self._is_ready() and len(self._busy) < self._slots))
            ticket.spend()
            if not self._is_ready():
                self.stop()
                self.process = Process(self.path, self._prefixes.folder, self._slots)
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
_servers_lock = threading.Lock()


def server_for(path: Path) -> Server:
    """The one server of these weights in this process. A fork inherits no threads, so it gets its own."""
    key = (os.getpid(), path)
    with _servers_lock:
        if key not in _servers:
            _servers[key] = Server(path)
        return _servers[key]


@atexit.register
def _stop_servers() -> None:
    for (owner, _), server in _servers.items():
        if owner == os.getpid():
            server.stop()
