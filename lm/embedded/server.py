"""llama.cpp in a child process, and the queue of requests in front of it.

A child keeps llama.cpp's logs, signal handlers and crashes out of the user's process, and ends with its parent.
"""

import atexit
import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from queue import SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from dspy import lm15

CONTEXT_TOKENS = 16_384  # llama.cpp lowers it to what the model was trained on

_SCRIPT = Path(__file__).with_name("child.py")


@dataclass
class Call:
    """One request. Its timeout starts when its turn comes."""

    route: str
    body: dict[str, Any]
    timeout: float | None = None
    reply: Future[Any] = field(default_factory=Future)
    line: socket.socket | None = None
    abandoned: bool = False

    def wait(self) -> Any:
        try:
            return self.reply.result()
        finally:
            self.abandon()

    def abandon(self) -> None:
        """Leave the queue, or hang up, on which llama.cpp stops generating. Harmless once answered."""
        self.abandoned = True
        if not self.reply.cancel() and self.line:
            with suppress(OSError):
                self.line.shutdown(socket.SHUT_RDWR)


class Server:
    """Answers calls in order of arrival. The weights load for the first call, and again after a crash or a Ctrl-C."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.process: subprocess.Popen[bytes] | None = None
        self.port: int | None = None
        self._key = secrets.token_urlsafe()
        self._calls: SimpleQueue[Call] = SimpleQueue()
        threading.Thread(target=self._serve, name="wellposed-embedded", daemon=True).start()

    def submit(self, route: str, body: dict[str, Any], timeout: float | None = None) -> Call:
        call = Call(route, body, timeout)
        self._calls.put(call)
        return call

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            with suppress(OSError), process:  # closes its pipes and reaps it
                pass

    def _serve(self) -> None:
        while True:
            call = self._calls.get()
            if not call.reply.set_running_or_notify_cancel():
                continue
            try:
                if not self.process or self.process.poll() is not None:
                    self._start()
                call.reply.set_result(self._post(call))
            except Exception as error:
                if not self.process:
                    self._fail_waiting(error)
                call.reply.set_exception(error)

    def _fail_waiting(self, error: Exception) -> None:
        """The child is gone. After a Ctrl-C, starting it again for the waiting calls would hold up the exit."""
        while not self._calls.empty():
            if (reply := self._calls.get().reply).set_running_or_notify_cancel():
                reply.set_exception(error)

    def _start(self) -> None:
        self.stop()
        settings = {"path": str(self.path), "context": CONTEXT_TOKENS, "threads": _threads(), "key": self._key}
        with tempfile.TemporaryFile() as log:
            self.process = child = subprocess.Popen(
                [sys.executable, "-P", _SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0
            )
            assert child.stdin and child.stdout
            child.stdin.write(json.dumps(settings).encode() + b"\n")
            if address := child.stdout.readline():
                self.port = urlsplit(address.decode().strip()).port
                return
            self.stop()
            log.seek(0)
            raise lm15.ConfigurationError(f"llama.cpp cannot load {self.path}: {_first_error(log.read())}")

    def _post(self, call: Call) -> Any:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=call.timeout)  # never through the user's proxy
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        try:
            connection.connect()
            call.line = connection.sock
            if call.abandoned:
                raise ConnectionAbortedError
            connection.request("POST", call.route, json.dumps(call.body), headers)
            response = connection.getresponse()
            reply = json.loads(response.read())
        except TimeoutError:
            raise lm15.TimeoutError(f"the embedded model did not answer within {call.timeout:g} s") from None
        except (OSError, HTTPException) as error:
            if not call.abandoned:
                self.stop()
            raise lm15.TransportError("the embedded model was interrupted, or ran out of memory") from error
        finally:
            connection.close()
        if response.status != 200:
            raise _refusal(response.status, reply["error"])
        return reply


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


def _threads() -> int:
    """Beyond four, half the processors: the rest tend to be hyperthreads or slow cores, which hold the others up."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, max(4, usable // 2), 16)


def _refusal(status: int, error: dict[str, Any]) -> lm15.ProviderError:
    if error.get("type") == "exceed_context_size_error":
        return lm15.ContextLengthError(
            f"the prompt has {error['n_prompt_tokens']} tokens, and the embedded model takes {error['n_ctx']}"
        )
    kind = lm15.ServerError if status >= 500 else lm15.InvalidRequestError
    return kind(error["message"].partition("\n")[0], status=status)


def _first_error(log: bytes) -> str:
    lines = log.decode(errors="replace").strip().splitlines() or ["it ended without a message (out of memory?)"]
    return next((line for line in lines if "error" in line.lower()), lines[-1]).strip()
