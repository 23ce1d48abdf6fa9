"""From a model's name to a GGUF file on this machine. Nothing is downloaded until the file is needed."""

import hashlib
import logging
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import huggingface_hub as hub
import psutil
from filelock import FileLock
from huggingface_hub import constants

from wellposed.errors import InputError, ModelAccessError
from wellposed.files import cache_folder, replacing
from wellposed.lm.embedded.machine import require_runtime
from wellposed.lm.identity import SMALL_MODEL

DEFAULT_MODEL = "SmolLM3-3B"
DEFAULT_GGUF = "ggml-org/SmolLM3-3B-GGUF:SmolLM3-Q4_K_M.gguf"
DEFAULT_SOURCE = "HuggingFaceTB/SmolLM3-3B"  # the same model as its publisher gives it

_GB = 10**9
_DEFAULT_SIZE, _DEFAULT_MEMORY = 2 * _GB, 4 * _GB
_ELSEWHERE = "name a GGUF file with --lm embedded/PATH.gguf, or a server with --lm NAME --api-base URL"
_SHARD = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_PROBE_SECONDS = 10

logger = logging.getLogger("wellposed")


@dataclass(frozen=True)
class Weights:
    """`name` tells a model from every other. `origin` is a user's own GGUF, or a function that fetches one."""

    name: str
    origin: Path | Callable[[], Path]
    size: float = _DEFAULT_SIZE  # in bytes; a hub's file is taken to be as large as the default

    @cached_property
    def path(self) -> Path:
        """The GGUF file, which is downloaded now if need be. No other model ever stands in."""
        require_runtime()
        return self.origin if isinstance(self.origin, Path) else self.origin()


@dataclass(frozen=True)
class _Source:
    """A publisher's safetensors, and the GGUF that is made from them. The sizes are in bytes."""

    repo: str
    files: tuple[str, ...]
    quantization: str
    download: float
    converted: float

    @property
    def target(self) -> Path:
        return cache_folder() / "models" / f"{self.repo.partition('/')[2]}-{self.quantization}.gguf"


_SETTINGS = ("config.json", "tokenizer_config.json", "tokenizer.json")
_SHARDS = ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
_LARGE = _Source(DEFAULT_SOURCE, (*_SETTINGS, "chat_template.jinja", *_SHARDS), "Q4_0", 6.2 * _GB, _DEFAULT_SIZE)
_SMALL = _Source(SMALL_MODEL, (*_SETTINGS, "model.safetensors"), "Q8_0", 0.8 * _GB, 0.4 * _GB)
_CONVERTIBLE = {source.repo.casefold(): source for source in (_LARGE, _SMALL)}


def find_weights(name: str | None) -> Weights:
    """The weights of `repo:file`, of a local GGUF, of a model that can be converted, or else the default."""
    if not name or name == DEFAULT_MODEL:
        return Weights(DEFAULT_MODEL, _default)
    if source := _CONVERTIBLE.get(name.casefold()):
        return Weights(source.repo, partial(_converted, source), source.converted)
    if not name.lower().endswith(".gguf"):
        raise InputError(f"{name} names no .gguf file: write embedded/OWNER/REPO:FILE.gguf or embedded/PATH.gguf")
    repo, _, file = name.partition(":")
    return Weights(name, partial(_from_hub, repo, file)) if file and "/" in repo else _local(Path(name).expanduser())


def _default() -> Path:
    repo, file = DEFAULT_GGUF.split(":")
    if _cached(repo, file):
        return _from_hub(repo, file)
    if _LARGE.target.exists():
        return _LARGE.target
    if (memory := psutil.virtual_memory().total) < _DEFAULT_MEMORY:
        raise ModelAccessError(
            f"the embedded model needs {_DEFAULT_MEMORY / _GB:.0f} GB of memory, and this machine has"
            f" {memory / _GB:.1f}: {_ELSEWHERE}"
        )
    if _is_served(repo, file):
        _require_disk({Path(constants.HF_HUB_CACHE): _DEFAULT_SIZE})
        return _from_hub(repo, file)
    if not (_cached(_LARGE.repo, _LARGE.files[-1]) or _is_served(_LARGE.repo, _LARGE.files[0])):
        raise ModelAccessError(f"cannot get {repo} or {_LARGE.repo} from huggingface.co: go online, {_ELSEWHERE}")
    logger.warning(
        "%s is not available, so the same model is converted from %s, once (a download of %.0f GB).",
        *(repo, _LARGE.repo, _LARGE.download / _GB),
    )
    return _converted(_LARGE)


def _require_disk(needs: dict[Path, float]) -> None:
    """Folders on one disk share its free space."""
    disks: dict[int, float] = {}
    for folder, size in needs.items():
        folder.mkdir(parents=True, exist_ok=True)
        disks[disk] = needed = disks.get(disk := folder.stat().st_dev, 0) + size
        if (free := shutil.disk_usage(folder).free) < needed:
            raise ModelAccessError(
                f"the model needs {needed / _GB:.1f} GB of disk, and {folder} has {free / _GB:.1f}:"
                " free some, or point HF_HOME and WELLPOSED_CACHE at another disk"
            )


def _local(path: Path) -> Weights:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error
    # Replies are cached by name, and a file may be replaced or share its name with another.
    stamp = hashlib.sha256(f"{path.resolve()!r} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
    return Weights(f"{path.name}@{stamp[:8]}", path.absolute(), status.st_size)


def _from_hub(repo: str, file: str) -> Path:
    """A large model comes in numbered shards, and llama.cpp is started on the first."""
    if not (shard := _SHARD.search(file)):
        return _download(repo, file)
    names = [_SHARD.sub(f"-{number:05}-of-{shard[1]}.gguf", file) for number in range(1, int(shard[1]) + 1)]
    first, *_ = [_download(repo, name) for name in names]
    return first


def _converted(source: _Source) -> Path:
    if source.target.exists():
        return source.target
    from wellposed.lm.embedded.convert import convert

    download = 0 if _cached(source.repo, source.files[-1]) else source.download
    _require_disk({Path(constants.HF_HUB_CACHE): download} | {source.target.parent: source.converted})
    paths = [_download(source.repo, file) for file in source.files]
    with FileLock(source.target.with_suffix(".lock")):
        if not source.target.exists():  # or another process held the lock
            with replacing(source.target) as scratch:
                convert(paths[-1].parent, scratch, source.quantization)
    return source.target


def _download(repo: str, file: str) -> Path:
    """The hub's client shows progress, locks out other processes, and renames a file only once it is whole."""
    try:
        return _cached(repo, file) or Path(hub.hf_hub_download(repo, file))
    except Exception as error:  # of the hub, of the disk, or of whichever HTTP library the client uses
        reason = str(error.__cause__ or error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelAccessError(f"cannot get {repo} ({reason}): try again, {_ELSEWHERE}") from error


def _cached(repo: str, file: str) -> Path | None:
    found = hub.try_to_load_from_cache(repo, file)
    return Path(found) if isinstance(found, str) else None


def _is_served(repo: str, file: str) -> bool:
    """Ask once, where a download would keep retrying."""
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(repo, file), timeout=_PROBE_SECONDS)
    except Exception:  # a refusal, offline mode, or no network
        return False
    return True
