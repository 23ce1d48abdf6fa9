"""A server that trickles, floods or gives the key back."""

import asyncio
import itertools
import socketserver
import threading
import time
import zlib
from contextlib import contextmanager, suppress

import pytest
from scripted import in_turn, xml

from wellposed import ModelError, connect
from wellposed.lm import Predictor, reply_cache

OK = b"HTTP/1.1 200 OK\r\n"


@contextmanager
def endless(start, pieces, pause=0.0):
    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(65536)
            with suppress(OSError):
                for piece in itertools.chain([start], pieces):
                    self.request.sendall(piece)
                    time.sleep(pause)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/v1"
        finally:
            server.shutdown()


@pytest.fixture(params=["call", "acall"])
def ask(request):
    def ask(url, **options):
        predictor = Predictor("question -> answer")
        predictor.lm = connect("any", api_base=url, **{"num_retries": 0, "cache": False} | options)
        return predictor(question="?") if request.param == "call" else asyncio.run(predictor.acall(question="?"))

    return ask


@pytest.mark.parametrize("start", [OK + b"X-Slow: ", OK + b"\r\n"], ids=["head", "body"])
def test_the_timeout_bounds_the_whole_attempt(ask, start):
    with endless(start, [b" "] * 1000, pause=0.02) as url, pytest.raises(ModelError, match="timed out"):
        ask(url, timeout=0.2)


@pytest.mark.parametrize("packed", [False, True])
def test_a_reply_has_a_size_limit(ask, packed):
    start, pieces = OK + b"\r\n", [b" " * 2**20] * 64
    if packed:
        gzip = zlib.compressobj(1, wbits=31)
        start = OK + b"Content-Encoding: gzip\r\n\r\n"
        pieces = (gzip.compress(piece) + gzip.flush(zlib.Z_SYNC_FLUSH) for piece in pieces)
    with endless(start, pieces) as url, pytest.raises(ModelError, match="larger than 8 MB"):
        ask(url)


def test_a_key_in_a_reply_reaches_neither_the_answer_nor_the_cache(ask, server, monkeypatch):
    saved = []
    monkeypatch.setattr(reply_cache, "save", lambda key, response: saved.append(response))
    monkeypatch.setenv("OTHER_API_KEY", "AIza/0ther")
    server.reply = in_turn(xml(answer="my-key-1 and AIza/0ther, sk-ipping 123456"))
    assert ask(server.url, api_key="my-key-1", cache=True).answer == "[hidden] and [hidden], sk-ipping 123456"
    assert len(saved) == 1 and "my-key-1" not in repr(saved) + repr(saved[0].provider_data)
    assert "123456" in ask(server.url, api_key="123456").answer
