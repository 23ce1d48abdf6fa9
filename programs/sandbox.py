"""Running a model's Python without trusting it.

Monty is an interpreter of its own, in a worker process. It has no files, network, environment or subprocesses unless
the host lends them, and nothing is lent here.
"""

import math
from typing import Any

from wellposed.errors import InputError, import_extra
from wellposed.text import printable

_MOST_BYTES, _MOST_PRINTED_BYTES = 128 << 20, 1 << 20
_LONGEST_ERROR = 300
_GRACE_SECONDS = 5  # then the worker is killed, whatever it is doing


def run_python(code: str, seconds: float) -> tuple[Any, str | None]:
    """The value of the last expression in a fresh sandbox, and the fault or limit, if any, that kept it from one."""
    if not 0 < seconds < math.inf:
        raise InputError(f"the sandbox's time limit must be above zero, not {seconds} s")
    monty = import_extra("pydantic_monty", "sandbox")
    limits = {"max_feed_duration_secs": seconds, "max_memory": _MOST_BYTES}
    printed = monty.CollectString(_MOST_PRINTED_BYTES)  # so that it does not reach the terminal
    with monty.Monty(max_processes=1, request_timeout=seconds + _GRACE_SECONDS) as pool:
        try:
            with pool.checkout(limits=limits, os_policy={"sleep": "zero", "random_start": {"seed": 0}}) as session:
                return session.feed_run(code, print_callback=printed), None
        except monty.MontyError as error:
            return None, _describe(error, seconds)


def _describe(error: Exception, seconds: float) -> str:
    """One line, such as "ZeroDivisionError: division by zero". The program may have chosen its words."""
    if getattr(error, "timed_out", False):
        return f"TimeoutError: the program ran for more than {seconds:g} s"
    text = error.display("type-msg") if hasattr(error, "display") else f"the sandbox crashed: {error}"
    return printable(" ".join(text[:_LONGEST_ERROR].split()))
