"""The public benchmarks: where each comes from, whom to credit, and how its rows become problems."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wellposed.data.bank import open_bank
from wellposed.data.downloads import RemoteFile, fetch
from wellposed.data.problems import make_problem
from wellposed.data.readers.cells import as_text
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.taxonomy import split_labels

if TYPE_CHECKING:
    import dspy

Fields = dict[str, Any]

MATH23K_LABELS = Path(__file__).parent / "labels" / "math23k.csv"
"""Math23K ids with the labels of two passes, `first` and `second`, by one model."""

_UMWP_TYPES = {1: "Missing", 2: "Ambiguous", 3: "Unrealistic", 4: "Unrelated", 5: "NoQuestion"}
_MATHCLEAN_TYPES = {
    "correct": [],
    "expression_error": ["Expression"],
    "lack_of_conditions": ["Missing"],
    "contradictions": ["Contradiction"],
    "unrealistic": ["Unrealistic"],
}


@dataclass(frozen=True)
class Benchmark:
    """`taxonomy` names the built-in taxonomy of its labels; it is None where there are only answers."""

    name: str
    description: str
    credit: str
    licence: str
    taxonomy: str | None
    file: RemoteFile
    read: Callable[[Path], Iterator[Fields]] = field(repr=False)
    language: str = "en"


def _csv_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _json_lines(path: Path) -> list[Fields]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _algebra(path: Path) -> Iterator[Fields]:
    for index, row in enumerate(_csv_rows(path)):
        yield {"id": str(index), "question": row["question"], "answer": row["final_answer"], "section": row["section"]}


def _gsm8k(path: Path) -> Iterator[Fields]:
    for index, row in enumerate(_json_lines(path)):
        answer = row["answer"].rpartition("####")[2].strip().replace(",", "")
        yield {"id": str(index), "question": row["question"], "answer": answer}


def _umwp(path: Path) -> Iterator[Fields]:
    rows = {row["id"]: row for row in _json_lines(path)}
    for row in rows.values():
        if row["answerable"]:
            twin, fields = row, {"error_types": [], "answer": as_text(row["answer"])}
        else:
            twin = rows[row["relevant_ids"][0]]
            fields = {"error_types": [_UMWP_TYPES[row["category"]]], "correction": twin["question"].strip()}
        yield {"id": str(row["id"]), "question": row["question"], **fields, "group": str(twin["id"])}


def _mathclean(path: Path) -> Iterator[Fields]:
    for index, row in enumerate(json.loads(path.read_bytes())):
        yield {"id": str(index), "question": row["output"], "error_types": list(_MATHCLEAN_TYPES[row["type"]])}


def _math23k(path: Path) -> Iterator[Fields]:
    passes = {row["id"]: (split_labels(row["first"]), split_labels(row["second"])) for row in _csv_rows(MATH23K_LABELS)}
    gold = {key: first for key, (first, second) in passes.items() if set(first) == set(second)}
    for row in json.loads(path.read_bytes()):
        if row["id"] in gold:
            # Math23K writes 19 3/4 as 19((3)/(4)), which would read as a product.
            answer = re.sub(r"\(\((\d+)\)/\((\d+)\)\)", r" \1/\2", row["ans"]).strip()
            yield {"id": row["id"], "question": row["original_text"], "error_types": gold[row["id"]], "answer": answer}


def _on_github(name: str, repository: str, commit: str, path: str, sha256: str) -> RemoteFile:
    return RemoteFile(name, f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256)


_ALL = [
    Benchmark(
        name="algebra",
        description="222 algebra problems with answers, some of them rounded",
        credit="He-Yueya et al. 2023",
        licence="CC BY-SA 4.0",
        taxonomy=None,
        file=_on_github(
            "algebra222.csv",
            "joyheyueya/declarative-math-word-problem",
            "7dc99c39f53e108103a84ff8c7ef5d4857ad34ff",
            "algebra222.csv",
            "9fa0171d2d427c5b3df1c3ba543317e32366ca5d2c0a843f55d40cec6b528a28",
        ),
        read=_algebra,
    ),
    Benchmark(
        name="gsm8k",
        description="the 1,319 test problems of GSM8K, with answers",
        credit="Cobbe et al. 2021",
        licence="MIT",
        taxonomy=None,
        file=_on_github(
            "gsm8k_test.jsonl",
            "openai/grade-school-math",
            "3101c7d5072418e28b9008a6636bde82a006892c",
            "grade_school_math/data/test.jsonl",
            "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
        ),
        read=_gsm8k,
    ),
    Benchmark(
        name="umwp",
        description="2,600 unanswerable problems and their sound twins",
        credit="Sun et al. 2024, labelled by their annotators",
        licence="CC BY-SA 4.0",
        taxonomy="umwp",
        file=_on_github(
            "umwp.jsonl",
            "Yuki-Asuuna/UMWP",
            "1b3ae0fae01a6c6f178361c716bbb4f7d7d54c3c",
            "data/StandardDataset.jsonl",
            "e8840e8383357238a08e9c5028e4758ceceb369e1db31c64678b0f851c9c9e73",
        ),
        read=_umwp,
    ),
    Benchmark(
        name="mathclean",
        description="the 1,600 simple questions of MathClean, half of them flawed; the labels are noisy",
        credit="MathClean, arXiv 2502.19058",
        licence="none stated",
        taxonomy="mathclean",
        file=_on_github(
            "mathclean_questions.json",
            "YuYingLi0/MathDebugger",
            "7ba1dc7f3ea24c24748e11b440a398b4a96b96e6",
            "check_correct_question/data/simple.json",
            "ff167f7b618ada98e1ef135499b94e24fc4646cba0c6a3d54a1e9ad317ae8178",
        ),
        read=_mathclean,
    ),
    Benchmark(
        name="math23k",
        description="1,459 Chinese problems, model-labelled as a stand-in for MathError; not the paper's set",
        credit="problems by Wang et al. 2017, as distributed by MWPToolkit",
        licence="MIT (MWPToolkit)",
        taxonomy="matherror",
        file=_on_github(
            "math23k_test.json",
            "LYH-YF/MWPToolkit",
            "0993beb336c286a0f974d58834e932cf65e32249",
            "dataset/math23k/testset.json",
            "cd3d98fc918e1d1adf420d67e679c295687f02f166aa4e0da70920236c492e0e",
        ),
        read=_math23k,
        language="zh",
    ),
]
BENCHMARKS = {benchmark.name: benchmark for benchmark in _ALL}


def load_benchmark(name: str, *, corrections: StrPath | None = None) -> list[dspy.Example]:
    """A benchmark's problems, in the published order, from `WELLPOSED_DATA` or a cached download.

    `corrections` is a file with the columns `id` and `correction`; they are attached to the flawed problems.
    """
    benchmark = BENCHMARKS.get(name.lower())
    if benchmark is None:
        raise InputError(f"unknown benchmark {name!r}; choose from {', '.join(BENCHMARKS)}")
    rows = [row | {"question": row["question"].strip()} for row in benchmark.read(fetch(benchmark.file))]
    if corrections is not None:
        _attach(corrections, rows, benchmark.name)
    return [make_problem(row, f"{benchmark.name}, id {row['id']}") for row in rows]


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
