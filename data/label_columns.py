"""Labelled rows of any table: some columns of input, and one that holds a label or a list of them."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from wellposed.data.bank import open_bank
from wellposed.data.problems import labelled_rows
from wellposed.data.readers.cells import as_json, unpacked
from wellposed.data.readers.columns import fold, no_question_column
from wellposed.data.readers.sources import Source
from wellposed.errors import InputError
from wellposed.versioned import read_saved

_SEPARATORS = re.compile(r"[;,、；，|\n]")
_SEVERAL = "if a row may have none or several, use --labels"

Record = tuple[str, dict[str, Any]]
"""A row's place, and its cells by column."""


def read_labelled(
    sources: Iterable[Source], inputs: Sequence[str], label: str, *, multiple: bool, **reading: Any
) -> list[Record]:
    """Rows whose inputs are text, and whose label is a name or, if `multiple`, a list of names.

    Unlike an error type, any word is a label here, "none" and "sound" included.
    """
    records = []
    for source in sources:
        bank = open_bank(source, column=inputs[0], **reading)
        spellings = {fold(name): name for name in bank.columns} | {name: name for name in bank.columns}
        found = {name: spellings.get(name) or spellings.get(fold(name), "") for name in [*inputs[1:], label]}
        if missing := [name for name in found if not found[name]]:
            raise no_question_column(bank.name, bank.columns, missing[0])
        for row in labelled_rows(bank, questions_needed=False):
            cells = {name: as_json(row.cells.get(column)) for name, column in found.items()}
            texts = {inputs[0]: row.question} | {name: _text(cells[name]) for name in inputs[1:]}
            if not any(texts.values()):
                raise InputError(f"{row.place}: every input ({', '.join(inputs)}) is empty")
            names = _names(cells[label], split=multiple)
            if not multiple and len(names) != 1:
                held = f"holds {len(names)} labels" if names else "is empty"
                raise InputError(f"{row.place}: {label!r} {held}; {_SEVERAL}")
            records.append((row.place, texts | {label: names if multiple else names[0]}))
    if not multiple:
        _refuse_joined(records, label)
    return records


def label_names(records: Iterable[Record], label: str) -> list[str]:
    """The labels in use, in alphabetical order. Of spellings that differ in case, the first is the name."""
    names: dict[str, str] = {}
    for _, cells in records:
        for name in [cells[label]] if isinstance(cells[label], str) else cells[label]:
            names.setdefault(name.casefold(), name)
    return [names[key] for key in sorted(names)]


def read_label_set(given: str) -> list[str]:
    """The labels in a file of one a line, or in a list such as "now, soon, later"."""
    is_file = os.path.isfile(given)  # noqa: PTH113  (Path fails on a long list)
    return list(dict.fromkeys(_names(read_saved(given).splitlines() if is_file else given, split=True)))


def _refuse_joined(records: Sequence[Record], label: str) -> None:
    """A name may hold a comma, but not if its parts are labels too."""
    names = {cells[label] for _, cells in records}
    for place, cells in records:
        if len(parts := _names(cells[label], split=True)) > 1 and names.issuperset(parts):
            raise InputError(f"{place}: {label!r} holds {len(parts)} labels; {_SEVERAL}")


def _text(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()  # as spreadsheets and pandas store whole numbers
    return "" if value is None else str(int(value) if whole else value).strip()


def _names(cell: Any, *, split: bool) -> list[str]:
    items = unpacked(cell)
    parts = items if isinstance(items, list) else _SEPARATORS.split(_text(cell)) if split else [cell]
    return [text for part in parts if (text := _text(part))]
