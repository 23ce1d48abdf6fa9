"""Running a model's Python without trusting it.

Monty is an interpreter of its own, in a worker process. It has no files, network, environment or subprocesses unless
the host lends them, and nothing is lent here.
"""

import math
from dataclasses import dataclass
from typing import Any

from wellposed.errors import InputError, import_extra
from wellposed.text import printable

_MOST_BYTES, _MOST_PRINTED_BYTES = 128 << 20, 1 << 20
_LONGEST_ERROR = 300
_GRACE_SECONDS = 5  # then the worker is killed, whatever it is doing


@dataclass(frozen=True)
class Execution:
    """What a program came to: the value of its last expression, or the reason why there is none."""

    value: Any = None
    error: str | None = None


def run_python(code: str, seconds: float = 5.0) -> Execution:
    """Run `code` in a fresh sandbox. A fault of the program, or a limit that it hits, becomes `error`.

    To get a function's result, end with a call: `run_python(f"{program}\\nsolution()")`. Safe to call from threads.
    """
    if not 0 < seconds < math.inf:
        raise InputError(f"the sandbox's time limit must be above zero, not {seconds} s")
    monty = import_extra("pydantic_monty", "sandbox")
    limits = {"max_feed_duration_secs": seconds, "max_memory": _MOST_BYTES}
    printed = monty.CollectString(_MOST_PRINTED_BYTES)  # so that it does not reach the terminal
    with monty.Monty(max_processes=1, request_timeout=seconds + _GRACE_SECONDS) as pool:
        try:
            with pool.checkout(limits=limits, os_policy={"sleep": "zero", "random_start": {"seed": 0}}) as session:
                return Execution(session.feed_run(code, print_callback=printed))
        except monty.MontyError as error:
            return Execution(error=_describe(error, seconds))


def _describe(error: Exception, seconds: float) -> str:
    """One line, such as "ZeroDivisionError: division by zero". The program may have chosen its words."""
    if getattr(error, "timed_out", False):
        return f"TimeoutError: the program ran for more than {seconds:g} s"
    text = error.display("type-msg") if hasattr(error, "display") else f"the sandbox crashed: {error}"
    return printable(" ".join(text[:_LONGEST_ERROR].split()))
