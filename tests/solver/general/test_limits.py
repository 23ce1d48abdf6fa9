"""Limits, and the worker processes that enforce them."""

import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from wellposed.solver import limits, solve, stop_workers
from wellposed.solver.general import pool

ENDLESS = "[[var a, b, c: count]] [[eq a^3 + b^3 = c^3]] [[eq a b > 0]] [[answer a]]"


def square_root(square):
    return f"[[var x: amount]] [[eq x^2 = {square}]] [[answer x]]"


def workers():
    running = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in running if "wellposed.solver.general.pool" in " ".join(child.cmdline())]


@pytest.fixture(autouse=True)
def no_workers():
    stop_workers()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" " * limits.MAX_LENGTH + "[[answer 1]]", "text is longer"),
        (f"[[answer {'1+' * limits.MAX_STATEMENT}1]]", "statement is longer"),
        (f"[[answer {'2^-' * 100}1]]", "nested"),
        (f"[[answer {'9' * 1001}]]", "written with more"),
        (f"[[answer 1{',111' * 4000}]]", "written with more"),
        ("[[answer 1e999999999]]", "exponent"),
        ("[[answer 10^50001]]", "50,000 digits"),
        ("[[eq x0 = 3]]" + "".join(f"[[eq x{i + 1} = x{i} x{i}]]" for i in range(99)) + "[[answer x99]]", "digits"),
    ],
    ids=range(8),
)
def test_sizes_are_refused_without_a_worker(text, reason):
    solution = solve(text)
    assert solution.status == "limit" and reason in solution.explanation
    assert not workers()


def test_real_problems_are_far_from_the_limits():
    assert solve("[[answer 1000(1 + 0.05/365)^(365 * 30)]]").answer == "≈4481.22868852"
    chain = "".join(f"[[eq x{i} = x{i + 1} + 1]]" for i in range(1000))
    assert solve(f"{chain} [[eq x1000 = 0]] [[answer x0]]").answer == "1000"
    assert not workers()
    assert solve(f"{chain} [[eq x0 + x1000 = 1002]] [[answer x0]]").answer == "1001"


def test_a_worker_that_runs_out_of_time_is_killed_and_replaced():
    solution = solve(ENDLESS)
    assert solution.status == "limit" and "processor time" in solution.explanation and not solution.interrupted
    assert not workers()
    assert solve(square_root(49)).answer == "7"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only the parent's watch applies")
def test_a_worker_cannot_allocate_past_its_cap():
    assert "512 MB" in solve("[[answer floor(pi^pi^pi^pi)]]").explanation


def test_the_parent_watches_memory(monkeypatch):
    monkeypatch.setattr(pool, "MAX_MEMORY", 2**20)
    assert "more than 1 MB" in solve(ENDLESS).explanation
    assert not workers()


def test_what_was_proved_in_time_stands():
    solution = solve("[[var a, b: count]] [[eq a^2 - 2b^2 = 1]] [[answer a]]")
    assert solution.status == "limit" and len(solution.completions) == 2


def test_threads_and_async_code_get_their_own_answers():
    texts = [ENDLESS, *(square_root(n * n) for n in range(20))]

    async def from_a_loop():
        return solve(square_root(9)), await asyncio.to_thread(solve, square_root(16))

    with ThreadPoolExecutor(8) as threads:
        assert [solution.answer for solution in threads.map(solve, texts)] == [None, *map(str, range(20))]
    assert [solution.answer for solution in asyncio.run(from_a_loop())] == ["3", "4"]
    assert 0 < len(workers()) <= limits.MAX_WORKERS


def test_a_worker_that_died_while_idle_is_replaced():
    solve(square_root(4))
    [worker] = workers()
    worker.kill()
    worker.wait()
    assert solve(square_root(25)).answer == "5"


def test_a_worker_that_cannot_start_is_no_answer(monkeypatch):
    monkeypatch.setattr(pool, "_BOOT", "raise SystemExit(1)")
    solution = solve(square_root(4))
    assert solution.status == "limit" and "could not start" in solution.explanation and solution.interrupted


def test_a_suspended_worker_is_told_apart_from_a_hard_problem(monkeypatch):
    solve(square_root(4))
    workers()[0].suspend()
    with monkeypatch.context() as patch:
        patch.setattr(pool, "MAX_WAIT", 0.1)
        solution = solve(square_root(25))
    assert solution.status == "limit" and solution.interrupted and solution.to_dict()["interrupted"]
    assert solve(square_root(25)).answer == "5"


def test_a_slow_start_is_not_solving_time(monkeypatch):
    monkeypatch.setattr(pool, "MAX_WAIT", 2)
    monkeypatch.setattr(pool, "_BOOT", f"import time; time.sleep(2); {pool._BOOT}")
    assert solve(square_root(4)).answer == "2"


@pytest.mark.parametrize("ending", ["", "os._exit(0)"], ids=["exit", "crash"])
def test_a_script_with_no_main_guard_runs_once_and_leaves_nothing(tmp_path, ending):
    (tmp_path / "script.py").write_text(
        "import os, psutil\nfrom wellposed.solver import solve\n"
        f"print(solve({square_root(81)!r}).answer, psutil.Process().children()[0].pid, flush=True)\n{ending}"
    )
    answer, pid = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True, timeout=60).split()
    assert answer == "9"
    for _ in range(600):
        try:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:  # ended, in a container with no reaper
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.05)
    pytest.fail("the worker outlived its parent")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_starts_its_own_worker():
    script = (
        f"import os\nfrom wellposed.solver import solve\nsolve({square_root(1)!r})\n"
        f"if os.fork(): os.wait()\nprint(solve({square_root(36)!r}).answer)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60).split() == ["6", "6"]
