"""How large and how slow a formalization may be. Past a limit the status is `limit`."""

import math
import time

MAX_LENGTH = 200_000  # characters of text
MAX_STATEMENT = 20_000  # characters in one bracket
MAX_QUESTION = 20_000  # characters of a question whose numbers are checked
MAX_NESTING = 60  # brackets, calls and powers inside each other
MAX_WRITTEN_DIGITS = 1_000  # of a number in the text
MAX_DIGITS = 50_000  # of a computed numerator or denominator; 30 years of daily interest need 42,000
MAX_VALUES = 250  # answers that are listed
MAX_SECONDS = 1.0  # of processor time, so that a busy machine reaches the same verdict as an idle one
MAX_WAIT = 15.0  # seconds on the clock, for a worker that gets no processor time
MAX_START = 60.0  # seconds on the clock for a worker to start, which is not solving time
MAX_MEMORY = 512 * 2**20  # bytes held by a worker
MAX_WORKERS = 4

MAX_BITS = math.ceil(MAX_DIGITS * math.log2(10))

TOO_LARGE = f"a number has more than {MAX_DIGITS:,} digits"
TOO_SLOW = f"solving takes more than {MAX_SECONDS:g} s of processor time"


class Undecided(Exception):
    """No verdict can be proved. The message completes the sentence "No verdict: ..."."""


class Interrupted(Undecided):
    """The machine is at fault, not the formalization, so another try may succeed."""


class Deadline:
    """An allowance of processor time for the calling thread."""

    def __init__(self, seconds: float = MAX_SECONDS) -> None:
        self._end = time.thread_time() + seconds

    def check(self) -> float:
        """The seconds that are left. Raises `Undecided` if there are none."""
        if (left := self._end - time.thread_time()) < 0:
            raise Undecided(TOO_SLOW)
        return left
