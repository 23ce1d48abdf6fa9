"""A bank of problems, read as a stream of rows from any source."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from wellposed.data.readers.cells import as_json, as_text, is_blank
from wellposed.data.readers.columns import assign_roles
from wellposed.data.readers.sources import Options, Source, read_table
from wellposed.data.readers.tables import Table
from wellposed.errors import InputError
from wellposed.taxonomy import Taxonomy, split_labels

MAX_QUESTION_CHARS = 20_000
"""A longer question is refused. The longest in the five benchmarks has under 2,000 characters."""

_PRINTED_LIST = re.compile(r"""\[(\s*("[^"]*"|'[^']*')\s*,?)+\s*\]""")  # as pandas writes a list to CSV
_ENCODER = json.JSONEncoder(ensure_ascii=False)


@dataclass(frozen=True, slots=True)
class Row:
    """One problem. `extra` holds every column but the id and the question, as the user wrote it.

    A row with a `refusal` cannot be judged, and the text says why.
    """

    index: int
    place: str
    id: str
    question: str
    error_types: list[str] | None = None
    correction: str | None = None
    answer: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    refusal: str | None = None


class Bank:
    """Rows that can be iterated any number of times. Make one with `open_bank`.

    `roles` maps each field of a row to the user's column that fills it, and `path` is the file, if there is one.
    `notes` say what the reader decided for itself, such as an encoding, and are meant to be shown.
    """

    def __init__(self, table: Table, column: str | None = None, taxonomy: Taxonomy | None = None) -> None:
        if not table.columns:
            raise InputError(f"{table.name}: there are no problems in it")
        self._table, self._taxonomy = table, taxonomy
        self.name, self.columns, self.notes, self.path = table.name, table.columns, table.notes, table.path
        self.roles = assign_roles(table.columns, column, table.name)
        self.question_column = self.roles["question"]
        self._extra_columns = [
            name for name in table.columns if name not in (self.roles.get("id"), self.question_column)
        ]

    def __iter__(self) -> Iterator[Row]:
        index = 0
        for where, cells in self._table.records():
            if self._table.keeps_empty or not all(map(is_blank, cells.values())):
                place = f"{self.name}, {where}"
                try:
                    row = self._row(index, place, cells)
                except InputError as error:
                    raise InputError(f"{place}: {error}") from None
                yield row
                index += 1

    def validate(self) -> int:
        """Read every row, so that a fault is an `InputError` now and not halfway through a run. Give their number."""
        return self._survey[0]

    @property
    def fingerprint(self) -> str:
        """A hash of the rows. Renaming the file, or saving it again unchanged, keeps it."""
        return self._survey[1]

    @cached_property
    def _survey(self) -> tuple[int, str]:
        count, digest = 0, hashlib.sha256()
        for row in self:
            fields = _ENCODER.encode([row.id, row.question, row.error_types, row.correction, row.answer, row.extra])
            try:
                digest.update(fields.encode())
            except UnicodeEncodeError as error:
                raise InputError(f"{row.place}: {fields[error.start]!a} is half of a character; mend it") from None
            count += 1
        if not count:
            raise InputError(f"{self.name}: there are no problems in it")
        return count, digest.hexdigest()

    def _row(self, index: int, place: str, cells: Mapping[str, Any]) -> Row:
        fields = {role: cells.get(name) for role, name in self.roles.items()}
        if not isinstance(fields["question"], str) and isinstance(as_json(fields["question"]), list | dict):
            raise InputError(f"{self.question_column!r} holds a list or an object, not text; see --column")
        question = as_text(fields["question"]).replace("\xa0", " ")  # as in text that is copied from a web page
        return Row(
            index=index,
            place=place,
            id=as_text(fields.get("id")) or str(index + 1),
            question=question,
            error_types=self._labels(fields["error_types"]) if "error_types" in fields else None,
            correction=as_text(fields.get("correction")) or None,
            answer=as_text(fields.get("answer")) or None,
            extra={name: as_json(cells.get(name)) for name in self._extra_columns},
            refusal=_refusal(question),
        )

    def _labels(self, cell: Any) -> list[str]:
        value = cell if isinstance(cell, str) else as_json(cell)
        parts = [as_text(part) for part in value] if isinstance(value, list) else [as_text(cell)]
        if len(parts) == 1 and _PRINTED_LIST.fullmatch(parts[0]):
            parts = [quoted[1:-1] for quoted in re.findall(r""""[^"]*"|'[^']*'""", parts[0])]
        if self._taxonomy is None:
            return list(dict.fromkeys(label for part in parts for label in split_labels(part)))
        return self._taxonomy.normalise(parts)


def _refusal(question: str) -> str | None:
    if not question:
        return "the row has no question text"
    if len(question) > MAX_QUESTION_CHARS:
        return f"the question has {len(question):,} characters, and the limit is {MAX_QUESTION_CHARS:,}"
    return None


def open_bank(
    source: Source | Bank,
    *,
    column: str | None = None,
    taxonomy: Taxonomy | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Bank:
    """Open a file, "-" for standard input, an iterable of problems, a DataFrame or a Hugging Face dataset.

    `column`, `encoding` and `sheet` are needed only when an `InputError` asks for them. With a `taxonomy`, labels
    get their canonical names and an unknown one is an error.
    """
    if not isinstance(source, Bank):
        return Bank(read_table(source, Options(column, encoding, sheet)), column, taxonomy)
    if column is None and taxonomy is None:
        return source
    return Bank(source._table, column or source.question_column, taxonomy or source._taxonomy)
