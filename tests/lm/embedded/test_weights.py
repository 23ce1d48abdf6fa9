"""Which weights the default resolves to, with the hub and the converter replaced."""

from collections import namedtuple

import pytest

from wellposed import ModelAccessError
from wellposed.lm.embedded import convert, weights
from wellposed.lm.embedded.weights import DEFAULT_MODEL, DEFAULT_SOURCE, SMALL_MODEL, find_weights

GGUF_REPO = DEFAULT_MODEL.split(":")[0]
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


def test_the_default_is_the_hubs_gguf(hub):
    hub.served = {GGUF_REPO, DEFAULT_SOURCE}
    assert find_weights(None).name == DEFAULT_MODEL
    assert hub.asked == {GGUF_REPO}


def test_where_that_is_refused_the_same_model_is_converted_once(hub, caplog):
    hub.served = {DEFAULT_SOURCE, SMALL_MODEL}
    found = find_weights(None)
    assert (found.name, found.path.read_text()) == (DEFAULT_SOURCE, "Q4_0")
    assert "converted" in caplog.text
    hub.served = set()
    assert find_weights(None) == find_weights(DEFAULT_SOURCE) == found


def test_the_small_model_never_stands_in(hub):
    hub.served = {SMALL_MODEL}
    find_weights(SMALL_MODEL)
    with pytest.raises(ModelAccessError, match=r"cannot get .* --lm embedded/PATH\.gguf"):
        find_weights(None)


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
        find_weights(None)
    assert not hub.asked


def test_the_earlier_default_is_found_by_name(hub):
    name = "Qwen/Qwen2.5-1.5B-Instruct-GGUF:qwen2.5-1.5b-instruct-q4_k_m.gguf"
    hub.served = {name.split(":")[0]}
    assert find_weights(name).name == name
