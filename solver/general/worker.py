"""The worker process: it reads pickled formalizations from its parent.

For each it writes ever better verdicts, and then None, or the `Undecided` that stopped it.
"""

import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

import psutil

from wellposed.solver.general.procedure import decide
from wellposed.solver.limits import MAX_MEMORY, MAX_SECONDS, Undecided


def serve() -> None:
    """Answer until the parent closes the pipe, or dies."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    sys.set_int_max_str_digits(0)
    _cap_memory()
    with suppress(EOFError, BrokenPipeError):
        for message in _messages():
            replies.write(pickle.dumps(message))
            replies.flush()


def _messages() -> Iterator[object]:
    yield os.getpid()
    while True:
        problem = pickle.load(sys.stdin.buffer)
        if sys.platform != "win32":  # the kernel ends this process, in case the parent is killed before it can
            signal.setitimer(signal.ITIMER_PROF, 2 * MAX_SECONDS)
        try:
            yield from decide(problem)
            yield None
        except Undecided as error:
            yield error
        except MemoryError:
            yield Undecided(f"solving takes more than {MAX_MEMORY >> 20} MB")
        except Exception as error:  # SymPy and z3 have many ways to give up
            yield Undecided(f"the solver failed on these equations ({type(error).__name__})")


def _cap_memory() -> None:
    """The parent watches memory too, but one allocation can outrun it. macOS may refuse this limit."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            cap = psutil.Process().memory_info().vms + MAX_MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
