"""From a model's name to a GGUF file on this machine. What is already here is used without the network."""

import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError

from wellposed.errors import InputError, ModelAccessError
from wellposed.files import cache_folder, replacing

DEFAULT_MODEL = "Qwen/Qwen2.5-1.5B-Instruct-GGUF:qwen2.5-1.5b-instruct-q4_k_m.gguf"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

_SMALL_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")
_QUANTIZATIONS = ("q4_k_m", "q4_0", "q5_k_m", "q8_0")  # the best trade of speed and quality on a CPU first
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
_PROBE_SECONDS = 10

logger = logging.getLogger("wellposed")


@dataclass(frozen=True)
class Weights:
    """A GGUF file, and a name that tells it from every other."""

    name: str
    path: Path


def find_weights(name: str | None) -> Weights:
    """The weights of `repo`, `repo:file` or a local GGUF. Only the default (None) may fall back to another model."""
    if name is None:
        return _default()
    if name.casefold() == SMALL_MODEL.casefold():
        return _small()
    repo, _, file = name.partition(":")
    if name.lower().endswith(".gguf") and not (file and "/" in repo):
        return _local(Path(name).expanduser())
    return _from_hub(repo, file)


def _default() -> Weights:
    repo, file = DEFAULT_MODEL.split(":")
    if _cached(repo, file) or _is_served(repo, file):
        return _from_hub(repo, file)
    weights = _small()
    _announce_fallback(repo)
    return weights


@cache
def _announce_fallback(refused: str) -> None:
    logger.warning(
        "%s could not be downloaded, so %s answers instead. It is too small to judge problems: the results are a smoke"
        " test. Name a real model with --lm openai/gpt-4o, or --lm NAME --api-base URL.",
        refused,
        SMALL_MODEL,
    )


def _local(path: Path) -> Weights:
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error
    if magic != b"GGUF":
        raise InputError(f"{path} is not a GGUF file")
    # Replies are cached by name, and a file may be replaced or share its name with another.
    status = path.stat()
    stamp = hashlib.sha256(f"{path.resolve()!r} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
    return Weights(f"{path.name}@{stamp[:8]}", path.absolute())


def _from_hub(repo: str, file: str) -> Weights:
    with _hub_errors(repo):
        file = file or _pick(repo, _cached_files(repo) or hub.list_repo_files(repo))
        if not file.lower().endswith(".gguf"):
            raise InputError(f"{file} is not a .gguf file: name a model as OWNER/REPO or OWNER/REPO:FILE.gguf")
        paths = [_download(repo, shard) for shard in _shards(file)]
    return Weights(f"{repo}:{file}", paths[0])


def _small() -> Weights:
    target = cache_folder() / "models" / "SmolLM2-360M-Instruct-Q8_0.gguf"
    if not target.exists():
        with _hub_errors(SMALL_MODEL):
            paths = [_download(SMALL_MODEL, file) for file in _SMALL_FILES]
            _convert_once(paths[-1].parent, target)
    return Weights(SMALL_MODEL, target)


def _convert_once(folder: Path, target: Path) -> None:
    from wellposed.lm.embedded.convert import convert

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():  # another process held the lock
            return
        for leftover in target.parent.glob(f".{target.name}.*.part"):  # of a process that was killed
            leftover.unlink()
        with replacing(target) as scratch:
            convert(folder, scratch)


def _pick(repo: str, files: list[str]) -> str:
    models = sorted(file for file in files if _is_model(file))
    if not models:
        raise InputError(f"{repo} has no GGUF file: name a repository that has, such as {DEFAULT_MODEL.split(':')[0]}")
    preferred = [file for quantization in _QUANTIZATIONS for file in models if quantization in file.lower()]
    if not preferred and len(models) > 1:
        raise InputError(f"{repo} has several models: name one, such as {repo}:{models[0]}")
    return (preferred or models)[0]


def _is_model(file: str) -> bool:
    """Whether llama.cpp can be started on this file: not a later shard, nor a vision projector."""
    return file.endswith(".gguf") and "mmproj" not in file and file == _shards(file)[0]


def _shards(file: str) -> list[str]:
    if not (match := _SHARD.search(file)):
        return [file]
    return [f"{file[: match.start()]}-{number:05}-of-{match[2]}.gguf" for number in range(1, int(match[2]) + 1)]


def _download(repo: str, file: str) -> Path:
    """The hub's client shows progress, locks out other processes, and renames a file only once it is whole."""
    return _cached(repo, file) or Path(hub.hf_hub_download(repo, file))


def _cached(repo: str, file: str) -> Path | None:
    found = hub.try_to_load_from_cache(repo, file)
    return Path(found) if isinstance(found, str) else None


def _cached_files(repo: str) -> list[str]:
    try:
        folder = Path(hub.snapshot_download(repo, local_files_only=True, allow_patterns=[]))
    except LocalEntryNotFoundError:
        return []
    files = (path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf"))
    return [file for file in files if _is_model(file)]


def _is_served(repo: str, file: str) -> bool:
    """Ask once, where a download would keep retrying."""
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(repo, file), timeout=_PROBE_SECONDS)
    except Exception:  # a refusal, offline mode, or any error of whichever HTTP library the client uses
        return False
    return True


@contextmanager
def _hub_errors(repo: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except HFValidationError as error:
        raise InputError(f"{repo!r} is neither a .gguf file nor a Hugging Face repository (OWNER/REPO)") from error
    except Exception as error:
        cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) and error.__cause__ else error
        reason = str(cause).partition("\n")[0].rstrip(".") or type(cause).__name__
        raise ModelAccessError(
            f"cannot get {repo} ({reason}): try again, or name a local file with --lm embedded/PATH.gguf"
        ) from error
