"""hf:// addresses, through the Hub's own libraries, on a loopback server that answers as the Hub does."""

import gzip
import hashlib
import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants

from wellposed import InputError
from wellposed.data import open_bank

datasets = pytest.importorskip("datasets")


def parquet(*questions):
    pq.write_table(pa.table({"question": questions}), file := io.BytesIO())
    return file.getvalue()


CARD = b"""---
configs:
- {config_name: easy, data_files: [{split: train, path: "a/one-*"}, {split: test, path: a/two.parquet}]}
- {config_name: hard, data_files: b/all.parquet}
---"""
REPOS = {
    "folders": {
        "main/train-00000-of-00002.parquet": parquet("A?", "B?"),
        "main/train-00001-of-00002.parquet": parquet("C?"),
        "main/test-00000-of-00001.parquet": parquet("D?"),
        "extra/part-00000.parquet": parquet("E?"),
        "extra/part-00001.parquet": parquet("F?"),
    },
    "lines": {
        "train_0.jsonl": b'{"question": "A?"}',
        "train_1.jsonl": b'{"question": "B?"}\n',
        "sums_test.jsonl": b'{"question": "C?"}\n',
    },
    "card": {
        "README.md": CARD,
        "a/one-x.parquet": parquet("A?"),
        "a/one-y.parquet": parquet("B?"),
        "a/two.parquet": parquet("C?"),
        "b/all.parquet": parquet("D?"),
    },
    "lines@refs/convert/parquet": {
        "default/train/0000.parquet": parquet("E?"),
        "default/test/0000.parquet": parquet("F?"),
    },
}
COMMITS = {hashlib.sha1(name.encode()).hexdigest(): name for name in REPOS}
ROUTE = re.compile(r"(?:/api)?/datasets/us/(\w+)(?:/([\w-]+)/([^/]+))?/?(.*)")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        repo, verb, revision, inside = (unquote(part or "") for part in ROUTE.fullmatch(url.path).groups())
        name = COMMITS.get(revision, repo if revision in ("", "main") else f"{repo}@{revision}")
        files, commit = REPOS.get(name), hashlib.sha1(name.encode()).hexdigest()
        if files is None or verb == "resolve":
            body = files and files.get(inside)
        elif verb in ("tree", "paths-info"):
            entries = {file.rpartition("/")[0]: "directory" for file in files if "/" in file}
            entries |= {file.partition("/")[0]: "directory" for file in files} | dict.fromkeys(files, "file")
            if verb == "paths-info":
                asked = unquote(self.rfile.read(int(self.headers["Content-Length"])).decode())
                paths = [path for path in entries if re.search(rf'[="]{re.escape(path)}(&|"|$)', asked)]
            elif "recursive=true" in url.query.lower():
                paths = [path for path in entries if path.startswith(f"{inside}/".lstrip("/"))]
            else:
                paths = [path for path in entries if path.rpartition("/")[0] == inside]
            listed = [{"type": entries[path], "path": path, "size": 1, "oid": "0"} for path in paths]
            body = json.dumps(listed).encode() if listed or verb != "tree" else None
        else:
            body = json.dumps({"id": f"us/{repo}", "sha": commit}).encode()
        self.send_response(200 if body else 404)
        if not body:
            self.send_header("X-Error-Code", "EntryNotFound" if files else "RepoNotFound")
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if body and self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def _hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{hub.server_port}"
        settings = {
            constants: {
                "ENDPOINT": url,
                "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
                "HF_HUB_CACHE": str(tmp_path / "hub"),
                "HF_HUB_OFFLINE": False,
                "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
                "HF_HUB_DISABLE_TELEMETRY": True,
            },
            datasets.config: {
                "HF_ENDPOINT": url,
                "HUB_DATASETS_URL": url + "/datasets/{repo_id}/resolve/{revision}/{path}",
                "HF_DATASETS_CACHE": tmp_path / "datasets",
                "HF_HUB_OFFLINE": False,
                "HF_UPDATE_DOWNLOAD_COUNTS": False,  # these two would call other hosts
                "USE_PARQUET_EXPORT": False,
            },
        }
        for module, values in settings.items():
            for name, value in values.items():
                monkeypatch.setattr(module, name, value)
        monkeypatch.setenv("WELLPOSED_CACHE", str(tmp_path / "cache"))
        yield
        hub.shutdown()


def letters(address):
    return "".join(row.question[0] for row in open_bank(f"hf://datasets/us/{address}"))


@pytest.mark.parametrize(
    ("address", "questions"),
    [
        ("folders/main/test-00000-of-00001.parquet", "D"),
        ("folders@main/main/train*", "ABC"),
        ("folders/main/train", "ABC"),
        ("folders/extra", "EF"),
        ("lines/train", "AB"),
        ("lines/test", "C"),
        ("lines@refs/convert/parquet/default/test", "F"),
        ("card/easy/train", "AB"),
        ("card/hard", "D"),
    ],
)
def test_a_file_or_the_shards_of_a_split(address, questions):
    assert letters(address) == questions


def test_what_was_read_once_is_read_offline(monkeypatch, caplog):
    online = [letters("card/easy/train"), letters("card/b/all.parquet")]
    for module in (constants, datasets.config):
        monkeypatch.setattr(module, "HF_HUB_OFFLINE", True)
    assert [letters("card/easy/train"), letters("card/b/all.parquet")] == online == ["AB", "D"]
    assert "as it was last downloaded" in caplog.text
    with pytest.raises(InputError, match="cannot read"):
        letters("card/easy/test")


def test_the_shards_are_copied_as_one_file(tmp_path):
    open_bank("hf://us/folders/main/train").write_copy(tmp_path / "kept.parquet", keep={0, 2})
    assert pq.read_table(tmp_path / "kept.parquet").to_pydict() == {"question": ["A?", "C?"]}


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("folders/main", "several splits; .* 'train', 'test'"),
        ("lines/dev", "it has no 'dev'; its splits are 'train', 'test'"),
        ("card/train", "put one of 'easy', 'hard'"),
        ("lines/dev.jsonl", "cannot read .* Not Found"),
        ("other", "cannot read .* doesn't exist"),
    ],
)
def test_what_is_not_there_is_named(address, message):
    with pytest.raises(InputError, match=message):
        letters(address)


def test_shards_of_text_may_be_compressed_and_lack_their_last_line_end(tmp_path, monkeypatch):
    (first := tmp_path / "0").write_bytes(gzip.compress(b'{"question": "Why?"}'))
    (second := tmp_path / "1").write_bytes(b'{"question": "How?"}')
    monkeypatch.setattr("wellposed.data.readers.sources.download", lambda _: ("a/b/*.jsonl", [first, second]))
    assert [row.question for row in open_bank("hf://datasets/a/b")] == ["Why?", "How?"]
