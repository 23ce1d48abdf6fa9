"""Finding the files of a data set on the Hugging Face Hub. Its library does the logging in, fetching and caching."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from wellposed.data.readers.columns import listed
from wellposed.errors import InputError

_ADDRESS = re.compile(r"hf://(?:datasets/)?(?P<repo>[^/@]+/[^/@]+)(?:@(?P<revision>[^/]+))?/?(?P<inside>.*)")
_DATA_FILE = re.compile(r"\.(parquet|jsonl|ndjson|json|csv|tsv|xlsx|xml)(\.gz)?$")
_SHARD = re.compile(r"[-_]\d+-of-\d+(-[0-9a-f]+)?|(?<=/)\d{4,}(?=\.)")
_METADATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def is_on_hub(source: str) -> bool:
    return source.startswith("hf://")


def download(address: str) -> tuple[str, list[Path]]:
    """A name for messages, and the local copies of one file, or of the shards of one split."""
    from huggingface_hub import HfApi  # slow to import

    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(f"{address}: write hf://datasets/OWNER/NAME, and then a file, a folder or a split if need be")
    hub, repo, inside = HfApi(), parts["repo"], parts["inside"]
    where: dict[str, Any] = {"repo_type": "dataset", "revision": parts["revision"] and unquote(parts["revision"])}
    try:
        whole = _DATA_FILE.search(inside) and not re.search(r"[*?\[]", inside)  # a cached file then needs no network
        files = [inside] if whole else _one_split(hub.list_repo_files(repo, **where), inside, address)
        return _SHARD.sub("", f"{repo}/{files[0]}"), [Path(str(hub.hf_hub_download(repo, f, **where))) for f in files]
    except InputError:
        raise
    except Exception as error:  # the library lets through whatever its HTTP client raises
        cause = " ".join(filter(str.strip, str(error).splitlines()[:3]))
        raise InputError(f"cannot read {address}: {cause or type(error).__name__}") from error


def _one_split(files: list[str], inside: str, address: str) -> list[str]:
    data = sorted(file for file in files if _DATA_FILE.search(file) and not file.endswith(_METADATA))
    patterns = [inside or "*", f"{inside.rstrip('/')}/*", f"{inside}[-_.]*", f"*/{inside}[-_./]*"]
    chosen = [file for file in data if any(fnmatchcase(file, pattern) for pattern in patterns)]
    splits = list(dict.fromkeys(_SHARD.sub("*", file) for file in chosen or data))
    if not data:
        raise InputError(f"{address}: the data set has no file in a format that is read")
    if not chosen or len(splits) > 1:
        cause = "it has several parts" if chosen else f"it has no {inside!r}"
        raise InputError(f"{address}: {cause}; after the data set's name, put one of {listed(splits)}")
    return chosen
