"""Make the files that label_tasks.py reads, from the public ones.

    python benchmarks/label_files.py POLYAI MATHWELL DATA

POLYAI is a clone of github.com/PolyAI-LDN/task-specific-datasets at 57ec275, and MATHWELL one of
github.com/bryanchrist/MATHWELL at 246a2a6. data/label_rows.json says which rows are taken, and in what order.
"""

import csv
import hashlib
import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROWS = Path(__file__).parent / "data" / "label_rows.json"


def hotel_key(row: dict[str, Any]) -> str:
    text = " ".join([*row["question"].split(), *sorted(row["error_types"])])
    return hashlib.sha256(text.encode()).hexdigest()[:7]


def hotels(nlupp: Path, keys: list[str], intents: list[str]) -> list[dict[str, Any]]:
    rows = [
        {"question": row["text"], "error_types": [name for name in row.get("intents", []) if name in intents]}
        for fold in (nlupp / "hotels").glob("fold*.json")
        for row in json.loads(fold.read_bytes())
    ]
    by_key = {hotel_key(row): row for row in rows}
    return [by_key[key] for key in keys]


def mathwell(annotations: Path, places: list[int]) -> Iterator[dict[str, Any]]:
    with annotations.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in (rows[place] for place in places):
        solvable, accurate = (float(row[name] or 0) for name in ("solvability", "accuracy"))
        verdict = "flawed" if not solvable else "sound" if accurate else "wrong_key"
        yield {"question": row["question"], "answer": row["answer"], "verdict": verdict}


def write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> None:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def main(polyai: Path, well: Path, data: Path) -> None:
    chosen, nlupp = json.loads(ROWS.read_bytes()), polyai / "nlupp" / "data"
    described = json.loads((nlupp / "ontology.json").read_bytes())["intents"]
    types = [{"name": name, "definition": described[name]["description"]} for name in chosen["intents"]]
    taxonomy = {"format_version": 1, "name": "hotels", "subject": "message to a hotel", "types": types}
    data.mkdir(parents=True, exist_ok=True)
    shutil.copy(polyai / "banking_data" / "test.csv", data / "banking77.csv")
    write_lines(data / "hotels.taxonomy.json", [taxonomy])
    write_lines(data / "hotels.jsonl", hotels(nlupp, chosen["hotels"].split(), chosen["intents"]))
    write_lines(data / "mathwell.jsonl", mathwell(well / "data" / "annotations.csv", chosen["mathwell"]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
