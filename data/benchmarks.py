"""The public benchmarks that benchmarks.yaml lists: fetching each, and making problems of its rows."""

import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from wellposed.data.bank import open_bank
from wellposed.data.problems import Example, make_problem
from wellposed.data.readers.cells import as_text
from wellposed.data.readers.sources import read_source
from wellposed.data.taxonomy_files import load_taxonomy
from wellposed.errors import InputError
from wellposed.files import StrPath, cache_folder
from wellposed.taxonomy import split_labels

Fields = dict[str, Any]
Rows = Iterable[Mapping[str, Any]]

MATH23K_LABELS = Path(__file__).parent / "labels" / "math23k.csv"
"""Math23K ids with the labels of two passes, `first` and `second`, by one model."""

_UMWP_TYPES = {1: "Missing", 2: "Ambiguous", 3: "Unrealistic", 4: "Unrelated", 5: "NoQuestion"}


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Benchmark:
    """`taxonomy` names the built-in taxonomy of its labels; it is None where there are only answers."""

    name: str
    description: str
    credit: str
    licence: str
    taxonomy: str | None
    file: RemoteFile
    read: Callable[[Rows], Iterable[Fields]] = field(repr=False)
    language: str = "en"


def _algebra(rows: Rows) -> Iterator[Fields]:
    return ({"question": row["question"], "answer": row["final_answer"], "section": row["section"]} for row in rows)


def _gsm8k(rows: Rows) -> Iterator[Fields]:
    for row in rows:
        yield {"question": row["question"], "answer": row["answer"].rpartition("####")[2].strip().replace(",", "")}


def _umwp(rows: Rows) -> Iterator[Fields]:
    by_id = {row["id"]: row for row in rows}
    for row in by_id.values():
        if row["answerable"]:
            twin, fields = row, {"error_types": [], "answer": as_text(row["answer"])}
        else:
            twin = by_id[row["relevant_ids"][0]]
            fields = {"error_types": [_UMWP_TYPES[row["category"]]], "correction": twin["question"].strip()}
        yield {"id": str(row["id"]), "question": row["question"], **fields, "group": str(twin["id"])}


def _mathclean(rows: Rows) -> Iterator[Fields]:
    types = load_taxonomy("mathclean")  # its aliases are the set's own names
    for row in rows:
        labels = [] if row["type"] == "correct" else types.normalise(row["type"])
        yield {"question": row["output"], "error_types": labels}


def _math23k(rows: Rows) -> Iterator[Fields]:
    labels = csv.DictReader(MATH23K_LABELS.read_text("utf-8").splitlines())
    passes = {row["id"]: (split_labels(row["first"]), split_labels(row["second"])) for row in labels}
    gold = {key: first for key, (first, second) in passes.items() if set(first) == set(second)}
    for row in rows:
        if row["id"] in gold:
            # Math23K writes 19 3/4 as 19((3)/(4)), which would read as a product.
            answer = re.sub(r"\(\((\d+)\)/\((\d+)\)\)", r" \1/\2", row["ans"]).strip()
            yield {"id": row["id"], "question": row["original_text"], "error_types": gold[row["id"]], "answer": answer}


_READERS = {"algebra": _algebra, "gsm8k": _gsm8k, "umwp": _umwp, "mathclean": _mathclean, "math23k": _math23k}
BENCHMARKS = {
    name: Benchmark(name, file=RemoteFile(**facts.pop("file")), read=_READERS[name], **facts)
    for name, facts in yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()).items()
}


def load_benchmark(name: str, *, corrections: StrPath | None = None) -> list[Example]:
    """A benchmark's problems, in the published order, from `WELLPOSED_DATA` or a cached download.

    `corrections` is a file with the columns `id` and `correction`; they are attached to the flawed problems.
    """
    benchmark = BENCHMARKS.get(name.lower())
    if benchmark is None:
        raise InputError(f"unknown benchmark {name!r}; choose from {', '.join(BENCHMARKS)}")
    contents = read_source(_fetch(benchmark.file), column=None, encoding="utf-8", sheet=None)
    problems = benchmark.read(cells for _, cells in contents.records())
    rows = [{"id": str(at), **row, "question": row["question"].strip()} for at, row in enumerate(problems)]
    if corrections is not None:
        _attach(corrections, rows, benchmark.name)
    return [make_problem(row, f"{benchmark.name}, id {row['id']}") for row in rows]


def _fetch(remote: RemoteFile) -> Path:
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
        pooch.retrieve(remote.url, remote.sha256, remote.name, path.parent)
    except (OSError, ValueError) as error:
        cause = type(error).__name__ if isinstance(error, OSError) else "what arrived has the wrong checksum"
        raise InputError(
            f"cannot download {remote.name} ({cause}); save {remote.url} as {path}, "
            f"or as {remote.name} in a folder that WELLPOSED_DATA names"
        ) from error
    return path


def _attach(corrections: StrPath, rows: list[Fields], name: str) -> None:
    bank = open_bank(corrections, column="correction")
    if "id" not in bank.roles:
        raise InputError(f"{bank.name}: there is no id column")
    texts = {row.id: row.question for row in bank if row.question}
    corrected = [row for row in rows if row.get("error_types") and row["id"] in texts]
    if not corrected:
        raise InputError(f"{bank.name}: no correction has the id of a flawed problem in {name}")
    for row in corrected:
        row["correction"] = texts[row["id"]]
