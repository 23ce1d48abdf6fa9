"""The queue in front of llama.cpp, with a stand-in for its process."""

import asyncio
import subprocess
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue

import psutil
import pytest
from dspy import lm15

from wellposed import ModelError, connect
from wellposed.lm import Predictor
from wellposed.lm.embedded import server, weights
from wellposed.lm.embedded.process import SLOTS

PATIENCE = 60  # seconds


@pytest.fixture
def llama(monkeypatch, tmp_path):
    """It never answers until `go` is set. `begun` and `ended` get the slot of each call."""

    class Llama:
        path = tmp_path / "model.gguf"
        go, begun, ended, processes = threading.Event(), SimpleQueue(), SimpleQueue(), []
        context = 4096

        def __init__(self, path, prefixes, slots):
            self.slots, self.running = slots, True
            self.processes.append(self)

        def stop(self):
            self.running = False

        def request(self, route, body, tick=None):
            if route in ("/apply-template", "/tokenize"):
                return {"prompt": "", "tokens": [1]}
            self.begun.put(body["id_slot"])
            try:
                while not self.go.wait(0.01):
                    tick()
                    if not self.running:
                        raise lm15.TransportError("interrupted")
                return body
            finally:
                self.ended.put(body["id_slot"])

    Llama.path.touch()
    monkeypatch.setenv("WELLPOSED_CACHE", str(tmp_path))
    monkeypatch.setattr(server, "Process", Llama)
    monkeypatch.setattr(weights, "require_runtime", lambda: None)
    yield Llama
    Llama.go.set()


def test_each_call_has_a_slot_of_its_own_and_the_others_wait(llama):
    jobs = [server.server_for(llama.path).submit("/completion", {"number": number}) for number in range(3 * SLOTS)]
    assert {llama.begun.get(timeout=PATIENCE) for _ in range(SLOTS)} == set(range(SLOTS))
    assert llama.begun.empty()
    llama.go.set()
    assert [job.wait(PATIENCE)["number"] for job in jobs] == list(range(3 * SLOTS))
    assert len(llama.processes) == 1


def test_a_crash_fails_the_waiting_calls_and_only_a_new_one_loads_the_weights_again(llama, monkeypatch):
    queue, waiting = server.server_for(llama.path), threading.Event()
    wait = queue._change.wait
    monkeypatch.setattr(queue._change, "wait", lambda timeout: waiting.set() or wait(timeout))
    jobs = [queue.submit("/completion", {}) for _ in range(SLOTS + 1)]
    assert waiting.wait(PATIENCE)
    queue.stop()
    assert all(isinstance(job.exception(PATIENCE), lm15.TransportError) for job in jobs)
    assert len(llama.processes) == 1
    llama.go.set()
    queue.submit("/completion", {}).wait(PATIENCE)
    assert len(llama.processes) == 2


def test_a_load_that_is_interrupted_is_not_begun_again_for_the_waiting_calls(llama, monkeypatch):
    arrived, loads = threading.Semaphore(0), []

    class Watched(threading.Condition):
        def __enter__(self):
            arrived.release()
            return super().__enter__()

    def load(*arguments):
        loads.append(arguments)
        assert len(loads) > 1 or all(arrived.acquire(timeout=PATIENCE) for _ in range(3))
        raise lm15.ConfigurationError("interrupted")

    queue = server.server_for(llama.path)
    monkeypatch.setattr(queue, "_change", Watched())
    monkeypatch.setattr(server, "Process", load)
    jobs = [queue.submit("/completion", {}) for _ in range(3)]
    assert all(isinstance(job.exception(PATIENCE), lm15.ConfigurationError) for job in jobs)
    assert len(loads) == 1
    monkeypatch.setattr(server, "Process", llama)
    llama.go.set()
    queue.submit("/completion", {}).wait(PATIENCE)


def test_a_child_that_is_not_watching_its_stdin_still_ends_with_its_parent(tmp_path):
    (tmp_path / "child.py").write_text("import time; input(); print('http://127.0.0.1', flush=True); time.sleep(60)")
    parent = """
from wellposed.lm.embedded import process
process._SCRIPT = "child.py"
process.Process.request = lambda *_: {"default_generation_settings": {"n_ctx": 1}}
print(process.Process("model.gguf", ".", 1).child.pid)
"""
    pid = int(subprocess.check_output([sys.executable, "-c", parent], cwd=tmp_path))
    with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        psutil.Process(pid).wait(3)
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_call_that_is_too_long_for_a_slot_gets_the_whole_context(llama):
    llama.go.set()
    chat = {"messages": [{"content": "?"}], "chat_template_kwargs": {}, "max_tokens": 5000}
    server.server_for(llama.path).submit(server.CHAT, chat).wait(PATIENCE)
    assert [(process.slots, process.running) for process in llama.processes] == [(SLOTS, False), (1, True)]


def test_a_timeout_or_a_cancelled_task_frees_the_processor(llama):
    def ask(timeout):
        lm = connect(f"embedded/{llama.path}", cache=False, timeout=timeout)
        return Predictor("question -> answer").acall(question="?", lm=lm)

    async def cancel_once_begun():
        task = asyncio.create_task(ask(10**9))
        await asyncio.to_thread(llama.begun.get, timeout=PATIENCE)
        task.cancel()

    asyncio.run(cancel_once_begun())
    assert llama.ended.get(timeout=PATIENCE) == 0
    with pytest.raises(ModelError, match="timed out"):
        asyncio.run(ask(0.5))
