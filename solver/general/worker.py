"""The worker process: it reads pickled formalizations from its parent, and writes verdicts, then None, for each."""

import os
import pickle
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress

import psutil

from wellposed.solver import verdicts
from wellposed.solver.general.procedure import decide
from wellposed.solver.limits import MAX_MEMORY, MAX_SECONDS, Undecided
from wellposed.solver.notation.syntax import Formalization
from wellposed.solver.solution import Solution, Status


def serve() -> None:
    """Answer until the parent closes the pipe, or dies."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    sys.set_int_max_str_digits(0)
    _cap_memory()

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    with suppress(EOFError, BrokenPipeError):
        send(os.getpid())
        while True:
            problem = pickle.load(sys.stdin.buffer)
            _die_after(2 * MAX_SECONDS)
            for solution in attempt(problem):
                send(solution)
            _die_after(0)
            send(None)


def attempt(problem: Formalization) -> Iterator[Solution]:
    """As `decide`, with a failure as a verdict unless something has been proved already."""
    proved = False
    try:
        for solution in decide(problem):
            proved = solution.status is not Status.LIMIT or bool(solution.completions)
            yield solution
        return
    except Undecided as error:
        reason = str(error)
    except MemoryError:
        reason = f"solving takes more than {MAX_MEMORY >> 20} MB"
    except Exception as error:  # SymPy and z3 have many ways to give up
        reason = f"the solver failed on these equations ({type(error).__name__})"
    if not proved:
        yield verdicts.limit(reason)


def _cap_memory() -> None:
    """The parent watches memory too, but one allocation can outrun it. macOS may refuse this limit."""
    if sys.platform != "win32":
        import resource

        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            cap = psutil.Process().memory_info().vms + MAX_MEMORY
            resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def _die_after(seconds: float) -> None:
    """Have the kernel end this process, in case the parent is killed before it can."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
