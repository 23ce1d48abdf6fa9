"""The queue in front of llama.cpp, which gives each call a slot that has already read the start of its prompt."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dspy import lm15

from wellposed.files import cache_folder
from wellposed.lm.embedded.process import SLOTS, TICK_SECONDS, Process
from wellposed.lm.identity import digest
from wellposed.lm.jobs import Job, stop_if_cancelled

CHAT = "/v1/chat/completions"

_FEWEST_TOKENS, _MOST_BYTES = 64, 2**30  # of a prefix that is worth saving, and of all saved ones


class Server:
    """Gives each call a slot when one is free. The weights load for the first call, and again after a crash."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.process: Process | None = None
        self._prefixes = _Prefixes(path)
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
                    self._prefixes.load(process, slot, _shared_start(process, body, prompt))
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


class _Prefixes:
    """The start that many prompts share is read once, and its state is kept on disk for every slot and later run.

    A state that is damaged or cannot be written costs time, and changes no reply.
    """

    def __init__(self, weights: Path) -> None:
        self.folder = cache_folder() / "prefixes"
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = weights.stat()
        self._owner = [str(weights), status.st_size, status.st_mtime_ns, version("xllamacpp")]
        self._held: dict[int, tuple[Process, str]] = {}
        self._reading = threading.Lock()  # the other slots wait for the state instead of reading it too

    def load(self, process: Process, slot: int, tokens: list[int]) -> None:
        """Leave `slot` as if it had just read `tokens`."""
        name = digest([self._owner, process.slots, tokens])
        if self._held.pop(slot, None) != (process, name) and len(tokens) >= _FEWEST_TOKENS:
            with self._reading:
                try:
                    process.request(f"/slots/{slot}?action=restore", {"filename": name}, stop_if_cancelled)
                    os.utime(self.folder / name)
                except (lm15.ProviderError, OSError):
                    body = {"prompt": tokens, "n_predict": 0, "id_slot": slot}
                    process.request("/completion", body, stop_if_cancelled)
                    self._save(process, slot, name)
        self._held[slot] = (process, name)

    def _save(self, process: Process, slot: int, name: str) -> None:
        """Under another name until it is whole, since another run may be reading. The least recently used go."""
        with suppress(lm15.ProviderError, OSError):
            process.request(f"/slots/{slot}?action=save", {"filename": (scratch := f"{name}.{os.getpid()}")})
            (self.folder / scratch).replace(self.folder / name)
        with suppress(OSError):
            size = 0
            for file in sorted(self.folder.iterdir(), key=lambda file: -file.stat().st_mtime):
                if (size := size + file.stat().st_size) > _MOST_BYTES and file.name != name:
                    file.unlink()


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
