"""Run the general procedure in worker processes that can be killed. `serve` is the worker's end of the pipe.

They are plain subprocesses: `multiprocessing` would import the caller's main script again, or fork its threads.
"""

import atexit
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import sympy

from wellposed.files import cache_folder
from wellposed.solver import limits, verdicts
from wellposed.solver.limits import MAX_MEMORY, MAX_START, MAX_WAIT, MAX_WORKERS, TOO_SLOW, Interrupted, Undecided
from wellposed.solver.notation.syntax import Formalization
from wellposed.solver.verdicts import Solution, Status

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from wellposed.solver.general.pool import serve; serve()"
_POLL_SECONDS = 0.02


def _environment() -> dict[str, str]:
    environment = os.environ | {"PYTHONHASHSEED": "0"}  # SymPy's choices follow the order of sets
    if not Path(sympy.__spec__.cached or "").is_file():
        # Container images often hold no bytecode, and compiling SymPy at every start would take seconds.
        environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(cache_folder() / "bytecode")}
    return environment


class _Worker:
    def __init__(self) -> None:
        self._child: Any = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_environment(),
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        _running.add(self)
        threading.Thread(target=self._listen, name="wellposed-solver", daemon=True).start()
        try:  # on Windows the child may be only a launcher, so the worker says who it is
            self._process = psutil.Process(self._messages.get(timeout=MAX_START))
        except (queue.Empty, TypeError):  # no message came, or only that of its end
            self.kill()
            raise Interrupted("the solver's worker process could not start") from None

    def is_alive(self) -> bool:
        return self._child.poll() is None and self in _running  # `poll` cannot tell while another thread waits

    def decide(self, problem: Formalization, seconds: float) -> Iterator[Solution]:
        """Ever better verdicts. Raises `Undecided` if the worker gives up, passes a limit or ends."""
        reusable = False
        try:
            give_up, allowed = time.monotonic() + MAX_WAIT, sum(self._process.cpu_times()[:2]) + seconds
            self._child.stdin.write(pickle.dumps(problem))
            self._child.stdin.flush()
            while isinstance(message := self._receive(give_up, allowed), Solution):
                yield message
            reusable = self.is_alive() and self._process.memory_info().rss < MAX_MEMORY / 2
        finally:
            if not reusable:  # it may still be busy, or would leave the next problem too little memory
                self.kill()
        if message:
            raise message

    def kill(self) -> None:
        _running.discard(self)
        self._child.kill()  # a launcher takes its program with it
        self._child.wait()

    def _receive(self, give_up: float, allowed: float) -> Any:
        while True:
            with suppress(queue.Empty):
                return self._messages.get(timeout=_POLL_SECONDS)
            if sum(self._process.cpu_times()[:2]) > allowed:
                raise Undecided(TOO_SLOW)
            if self._process.memory_info().rss > MAX_MEMORY:
                raise Undecided(f"solving takes more than {MAX_MEMORY >> 20} MB")
            if time.monotonic() > give_up:
                raise Interrupted("the machine is so busy that the solver's worker process got too little time")

    def _listen(self) -> None:
        """Pipes cannot be read with a timeout on Windows, so a thread reads. Its last message is why they closed."""
        with suppress(Exception), self._child.stdin, self._child.stdout:  # a killed worker leaves half a message
            while True:
                self._messages.put(pickle.load(self._child.stdout))
        self.kill()  # in case it only garbled its output
        if (code := self._child.returncode) > 0 or -code in (signal.SIGABRT, signal.SIGSEGV):  # it would do so again
            self._messages.put(Undecided("the solver's worker process crashed"))
        else:
            self._messages.put(Interrupted("the solver's worker process was stopped"))


def decide_in_worker(problem: Formalization, seconds: float) -> Solution:
    """The best verdict that a worker reaches in so much processor time."""
    best, worker = verdicts.limit(TOO_SLOW), _idle.get()
    try:
        worker = worker if worker and worker.is_alive() else _Worker()
        for solution in worker.decide(problem, seconds):
            best = solution
        return best
    except Undecided as error:
        failure = error
    except (OSError, ValueError, psutil.Error) as error:  # a closed pipe raises ValueError
        failure = Interrupted(f"the solver's worker failed ({error})")
    finally:
        _idle.put(worker)
    if best.status is not Status.LIMIT:
        return best
    return replace(best, interrupted=isinstance(failure, Interrupted)) if best.completions else verdicts.limit(failure)


def stop_workers() -> None:
    """End the solver's worker processes now, not at exit. The next `solve` that needs one starts it again."""
    for worker in list(_running):
        worker.kill()


def serve() -> None:
    """Answer until the parent closes the pipe, or dies."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    sys.set_int_max_str_digits(0)
    with suppress(EOFError, BrokenPipeError):
        for message in _replies():
            replies.write(pickle.dumps(message))
            replies.flush()


def _replies() -> Iterator[object]:
    """Its process id. Then, for each problem, ever better verdicts, and None or the `Undecided` that ended them."""
    from wellposed.solver.general.procedure import decide  # only a worker loads z3

    _cap_memory()
    yield os.getpid()
    while True:
        problem = pickle.load(sys.stdin.buffer)
        if sys.platform != "win32":  # the kernel ends this process, in case the parent is killed before it can
            signal.setitimer(signal.ITIMER_PROF, 2 * limits.MAX_SECONDS)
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


def _start_afresh() -> None:
    global _idle, _running
    _idle, _running = queue.LifoQueue(), set()
    for _ in range(min(MAX_WORKERS, os.cpu_count() or 1)):
        _idle.put(None)


_idle: queue.LifoQueue[_Worker | None]  # None is a place for a worker that has not been needed yet
_running: set[_Worker]
_start_afresh()
atexit.register(stop_workers)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_afresh)  # a forked child must not share its parent's workers
