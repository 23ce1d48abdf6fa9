"""llama.cpp in a child process, and one request to it.

A child keeps llama.cpp's logs, signal handlers and crashes out of the user's process, and ends with its parent.
"""

import atexit
import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from typing import Any
from urllib.parse import urlsplit

from dspy import lm15

from wellposed.lm.embedded.machine import threads

CONTEXT_TOKENS = 16_384  # llama.cpp lowers it to what the model was trained on
SLOTS = 4  # sequences decoded at once: the CPU kernels multiply four rows in one pass over the weights
TICK_SECONDS = 0.2

_SCRIPT = Path(__file__).with_name("child.py")


class Process:
    """The loaded weights. `prefixes` is the folder in which the state of a slot can be saved.

    `context` is the number of tokens that each of the `slots` holds.
    """

    def __init__(self, weights: Path, prefixes: Path, slots: int) -> None:
        self.slots = slots
        self._key = secrets.token_urlsafe()
        settings = {
            "path": str(weights),
            "prefixes": f"{prefixes}{os.sep}",
            "context": CONTEXT_TOKENS,
            "slots": slots,
            "threads": threads(),
            "key": self._key,
        }
        with tempfile.TemporaryFile() as log:
            self.child = subprocess.Popen(
                [sys.executable, "-P", _SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0
            )
            atexit.register(self.child.kill)  # while it loads, or a fork holds its stdin, it cannot see us end
            assert self.child.stdin and self.child.stdout
            self.child.stdin.write(json.dumps(settings).encode() + b"\n")
            if not (address := self.child.stdout.readline()):
                self.stop()
                log.seek(0)
                raise lm15.ConfigurationError(f"llama.cpp cannot load {weights}: {_first_error(log.read())}")
        self._port = urlsplit(address.decode().strip()).port
        self.context: int = self.request("/props")["default_generation_settings"]["n_ctx"]

    @property
    def running(self) -> bool:
        return self.child.poll() is None

    def stop(self) -> None:
        self.child.kill()
        with suppress(OSError), self.child:  # closes its pipes and reaps it
            pass

    def request(self, route: str, body: dict[str, Any] | None = None, tick: Callable[[], None] = lambda: None) -> Any:
        """`tick` is called while the reply is awaited. If it raises, the line is hung up, and llama.cpp stops."""
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        try:
            # http.client never goes through the user's proxy.
            with closing(HTTPConnection("127.0.0.1", self._port)) as line, DefaultSelector() as selector:
                line.request("POST" if body else "GET", route, json.dumps(body) if body else None, headers)
                selector.register(line.sock, EVENT_READ)
                while not selector.select(TICK_SECONDS):
                    tick()
                response = line.getresponse()
                reply = json.loads(response.read())
        except lm15.TimeoutError:  # from `tick`. It is an OSError too, but llama.cpp is well, and has other calls
            raise
        except (OSError, HTTPException) as error:
            self.stop()
            raise lm15.TransportError("the embedded model was interrupted, or ran out of memory") from error
        if response.status != 200:
            raise _refusal(response.status, reply["error"])
        return reply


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
