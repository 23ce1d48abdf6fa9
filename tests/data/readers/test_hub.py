"""hf:// addresses, through the Hub's own library, on a loopback server that answers as the Hub does."""

import hashlib
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants

from wellposed import InputError
from wellposed.data import open_bank


def parquet(*questions):
    pq.write_table(pa.table({"question": questions}), file := io.BytesIO())
    return file.getvalue()


FILES = {
    "README.md": b"A set of our own.",
    "main/train-00000-of-00002.parquet": parquet("A?", "B?"),
    "main/train-00001-of-00002.parquet": parquet("C?"),
    "main/test-00000-of-00001.parquet": parquet("D?"),
    "extra/part-0-of-2.jsonl": b'{"question": "E?"}',
    "extra/part-1-of-2.jsonl": b'{"question": "F?"}\n',
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path == "/api/datasets/us/sums/tree/main":
            body = json.dumps([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in FILES]).encode()
        else:
            body = FILES.get(path.removeprefix("/datasets/us/sums/resolve/").partition("/")[2])
        self.send_response(200 if body else 404)
        if not body:
            self.send_header("X-Error-Code", "EntryNotFound" if "us/sums" in path else "RepoNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if body and self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def _hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(constants, "ENDPOINT", url := f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield
        hub.shutdown()


@pytest.mark.parametrize(
    ("address", "questions"),
    [
        ("hf://datasets/us/sums/main/test-00000-of-00001.parquet", "D"),
        ("hf://datasets/us/sums@main/main/train*", "ABC"),
        ("hf://datasets/us/sums/train", "ABC"),
        ("hf://us/sums/extra", "EF"),
    ],
)
def test_a_file_or_the_shards_of_a_split(address, questions):
    assert "".join(row.question[0] for row in open_bank(address)) == questions


def test_the_shards_are_copied_as_one_file(tmp_path):
    open_bank("hf://datasets/us/sums/main/train").write_copy(tmp_path / "kept.parquet", keep={0, 2})
    assert pq.read_table(tmp_path / "kept.parquet").to_pydict() == {"question": ["A?", "C?"]}


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://datasets/us/sums/main", r"several parts; .* 'main/test\*\.parquet', 'main/train\*\.parquet'"),
        ("hf://datasets/us/sums/dev", "it has no 'dev'"),
        ("hf://datasets/us/sums/dev.jsonl", "cannot read .* Not Found"),
        ("hf://datasets/us/other", "cannot read .* Not Found"),
        ("hf://sums", "write hf://datasets/OWNER/NAME"),
    ],
)
def test_what_is_not_there_is_named(address, message):
    with pytest.raises(InputError, match=message):
        open_bank(address)
