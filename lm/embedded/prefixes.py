"""The start that many prompts share is read once, and its state is kept on disk for every slot and every later run."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from dspy import lm15

from wellposed.files import cache_folder
from wellposed.lm.embedded.process import Process
from wellposed.lm.identity import digest

_FEWEST_TOKENS = 64
_MOST_BYTES = 2**30


class Prefixes:
    """A cache: a state that is damaged or cannot be written costs time, and changes no reply."""

    def __init__(self, weights: Path) -> None:
        self.folder = cache_folder() / "prefixes"
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = weights.stat()
        self._owner = [str(weights), status.st_size, status.st_mtime_ns, version("xllamacpp")]
        self._held: dict[int, tuple[Process, str]] = {}
        self._reading = threading.Lock()  # the other slots wait for the state instead of reading it too

    def load(self, process: Process, slot: int, tokens: list[int], tick: Callable[[], None]) -> None:
        """Leave `slot` as if it had just read `tokens`."""
        name = digest([self._owner, process.slots, tokens])
        if self._held.pop(slot, None) != (process, name) and len(tokens) >= _FEWEST_TOKENS:
            with self._reading:
                try:
                    process.request(f"/slots/{slot}?action=restore", {"filename": name}, tick)
                    os.utime(self.folder / name)
                except (lm15.ProviderError, OSError):
                    process.request("/completion", {"prompt": tokens, "n_predict": 0, "id_slot": slot}, tick)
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
