"""Accepted replies, kept in DSPy's cache, so that `dspy.configure_cache` and DSPY_CACHEDIR apply."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import dspy
from dspy.lm15 import Response

from wellposed.lm.internals import response_from_dict, response_to_dict

_FORMAT_VERSION = 1  # part of the key: another release's entries are misses
_THREADS = 3


def load(key: str) -> Response | None:
    with suppress(Exception):  # a damaged entry is a miss
        if record := _clerks(os.getpid()).submit(dspy.cache.get, _address(key)).result():
            return response_from_dict(record)
    return None


def save(key: str, response: Response) -> None:
    """Keep a reply on disk. The memory cache grows with every call, so it serves only where there is no disk."""
    _put(key, response_to_dict(response), in_memory=not dspy.cache.enable_disk_cache)


def forget(key: str) -> None:
    _put(key, None, in_memory=True)


def trim_memory() -> None:
    """Empty DSPy's memory cache, if the disk holds the same entries."""
    built = vars(dspy).get("cache")  # reading `dspy.cache` would create it
    if built and built.enable_disk_cache:
        built.reset_memory_cache()


def _put(key: str, record: object, in_memory: bool) -> None:
    with suppress(Exception):  # a full disk must not lose an answer that is paid for
        _clerks(os.getpid()).submit(dspy.cache.put, _address(key), record, enable_memory_cache=in_memory).result()


def _address(key: str) -> dict[str, object]:
    return {"wellposed_reply": key, "format_version": _FORMAT_VERSION}


@cache
def _clerks(process_id: int) -> ThreadPoolExecutor:
    """The threads that touch the cache. Each opens 32 files, so a wide run's own would pass the system's limit."""
    return ThreadPoolExecutor(_THREADS, thread_name_prefix="wellposed-cache")
