"""Finding a benchmark's file in `WELLPOSED_DATA` or the cache, or downloading it there."""

import os
from dataclasses import dataclass
from pathlib import Path

from wellposed.errors import InputError
from wellposed.files import cache_folder

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    sha256: str


def fetch(remote: RemoteFile) -> Path:
    """The path of a copy with the right checksum. When `WELLPOSED_DATA` is set, nothing is downloaded."""
    import pooch  # slow to import

    if folder := os.environ.get("WELLPOSED_DATA"):
        path = Path(folder).expanduser() / remote.name
        if not path.is_file():
            raise InputError(f"WELLPOSED_DATA has no {remote.name}; save {remote.url} as {path}")
        if pooch.file_hash(str(path)) != remote.sha256:
            raise InputError(f"{path} is not the published file (its checksum differs); replace it with {remote.url}")
        return path
    path = cache_folder() / "benchmarks" / remote.name
    try:
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        pooch.retrieve(remote.url, remote.sha256, remote.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "what arrived has the wrong checksum"
        raise InputError(
            f"cannot download {remote.name} ({cause}); save {remote.url} as {path}, "
            f"or as {remote.name} in a folder that WELLPOSED_DATA names"
        ) from error
    return path
