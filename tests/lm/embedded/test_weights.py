"""Which weights the default resolves to, with the hub and the converter replaced."""

from collections import namedtuple

import pytest

from wellposed import InputError, ModelAccessError, connect
from wellposed.lm import fetch_weights
from wellposed.lm.embedded import convert, machine, weights
from wellposed.lm.embedded.weights import DEFAULT_GGUF, DEFAULT_SOURCE, SMALL_MODEL, find_weights

GGUF_REPO = DEFAULT_GGUF.split(":")[0]
Room = namedtuple("Room", "total free")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """`served` holds the repositories that answer, and `asked` those that were downloaded from."""

    class Hub:
        served, asked = set(), set()
        memory = disk = 100e9

    def download(repo, file):
        assert repo in Hub.served
        Hub.asked.add(repo)
        return tmp_path / file

    monkeypatch.setenv("WELLPOSED_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(weights.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(weights, "_cached", lambda repo, file: None)
    monkeypatch.setattr(weights, "_is_served", lambda repo, file: repo in Hub.served)
    monkeypatch.setattr(weights, "_download", download)
    monkeypatch.setattr(weights.psutil, "virtual_memory", lambda: Room(Hub.memory, 0))
    monkeypatch.setattr(weights.shutil, "disk_usage", lambda folder: Room(0, Hub.disk))
    monkeypatch.setattr(convert, "convert", lambda folder, target, quantization: target.write_text(quantization))
    return Hub


def test_the_default_is_the_hubs_gguf_and_is_fetched_only_when_needed(hub, tmp_path):
    hub.served = {GGUF_REPO, DEFAULT_SOURCE}
    lm = connect()
    assert lm.engine.tokens_per_second > 0
    assert not hub.asked and not any(tmp_path.iterdir())
    fetch_weights(lm)
    assert hub.asked == {GGUF_REPO}


def test_the_default_can_be_asked_for_by_name():
    assert connect("embedded").model == connect().model
    assert connect("embedded").engine.named and not connect().engine.named


def test_where_that_is_refused_the_same_model_is_converted_once(hub, caplog):
    hub.served = {DEFAULT_SOURCE, SMALL_MODEL}
    found = find_weights(None).path
    assert found.read_text() == "Q4_0"
    assert "converted" in caplog.text
    hub.served = set()
    assert find_weights(None).path == find_weights(DEFAULT_SOURCE).path == found


def test_the_small_model_never_stands_in(hub):
    hub.served = {SMALL_MODEL}
    assert find_weights(SMALL_MODEL).path.exists()
    with pytest.raises(ModelAccessError, match=r"cannot get .* --lm embedded/PATH\.gguf"):
        fetch_weights(connect())


def test_a_machine_that_cannot_run_it_is_refused_by_name_before_the_download(hub, monkeypatch):
    def missing(name):
        raise OSError(name)

    hub.served = {GGUF_REPO}
    monkeypatch.setattr(machine.sys, "platform", "linux")
    monkeypatch.setattr(machine.ctypes, "CDLL", missing)
    with pytest.raises(ModelAccessError, match="libgomp"):
        fetch_weights(connect())
    monkeypatch.setattr(machine.platform, "machine", lambda: "AMD64")
    monkeypatch.setattr(machine, "_has_avx2", lambda: False)
    with pytest.raises(ModelAccessError, match="AVX2"):
        fetch_weights(connect())
    assert not hub.asked


def test_threads_keep_to_the_quota_unless_they_are_set(monkeypatch):
    from joblib.externals.loky.backend import context

    monkeypatch.delenv(machine.THREADS, raising=False)
    monkeypatch.setattr(context, "_cpu_count_cgroup", lambda cores: 1)
    assert machine.threads() == 1
    monkeypatch.setenv(machine.THREADS, "3")
    assert machine.threads() == 3
    monkeypatch.setenv(machine.THREADS, "0")
    with pytest.raises(InputError, match=machine.THREADS):
        machine.threads()


@pytest.mark.parametrize(
    ("served", "short", "message"),
    [
        (GGUF_REPO, {"disk": 1e9}, "2.0 GB of disk"),
        (DEFAULT_SOURCE, {"disk": 7e9}, "8.2 GB of disk"),
        (DEFAULT_SOURCE, {"memory": 2e9}, "4 GB of memory"),
    ],
)
def test_a_lack_of_room_is_found_before_the_download(hub, served, short, message):
    hub.served = {served}
    for name, size in short.items():
        setattr(hub, name, size)
    with pytest.raises(ModelAccessError, match=message):
        fetch_weights(connect())
    assert not hub.asked


def test_any_gguf_of_the_hub_is_found_by_name(hub):
    name = "Qwen/Qwen2.5-1.5B-Instruct-GGUF:qwen2.5-1.5b-instruct-q4_k_m.gguf"
    hub.served = {name.split(":")[0]}
    assert find_weights(name).path.name == name.split(":")[1]


def test_every_shard_is_fetched_and_the_first_is_the_model(hub, monkeypatch):
    fetched = []
    monkeypatch.setattr(weights, "_download", lambda repo, file: fetched.append(file) or file)
    assert find_weights("owner/big:q4-00001-of-00002.gguf").path == "q4-00001-of-00002.gguf"
    assert fetched == ["q4-00001-of-00002.gguf", "q4-00002-of-00002.gguf"]


def test_a_name_that_the_hub_cannot_have_is_one_line():
    with pytest.raises(ModelAccessError, match=r"^cannot get a/b/c \(Repo id must.*--api-base URL$"):
        fetch_weights(connect("embedded/a/b/c:model.gguf"))
