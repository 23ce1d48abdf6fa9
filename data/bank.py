"""A bank of problems, read as a stream of rows from any source."""

import gzip
import hashlib
import json
import os
from collections.abc import Container, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from wellposed.data.layouts.choices import UNCLEAR_INDEX
from wellposed.data.layouts.fields import Fields
from wellposed.data.layouts.keys import Keys
from wellposed.data.layouts.notices import describe, doubts
from wellposed.data.layouts.questions import Questions
from wellposed.data.readers.cells import as_json, as_text, is_blank, unpacked
from wellposed.data.readers.columns import NAMES, fold, listed
from wellposed.data.readers.contents import Cells, Changes, Contents, Plan, Record, changed
from wellposed.data.readers.sources import Source, read_source, suffix_of
from wellposed.errors import InputError
from wellposed.files import StrPath, replacing
from wellposed.taxonomy import Taxonomy, split_labels

MAX_QUESTION_CHARS = 20_000
"""A longer question is refused. The longest in the five benchmarks has under 2,000 characters."""


@dataclass(frozen=True, slots=True)
class Row:
    """One problem. `extra` holds every column but the id and the question, as the user wrote it.

    `responses` are the whole replies that models have already given to it, if the bank holds any.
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
    responses: tuple[str, ...] = ()
    cells: Cells = field(default_factory=dict, repr=False, compare=False)  # as the reader gave them


class Edit(NamedTuple):
    """A new question or key for one row of a copy. None leaves it as it is."""

    question: str | None = None
    answer: str | None = None


@dataclass(eq=False, repr=False)
class Bank:
    """Rows that can be iterated any number of times. Make one with `open_bank`.

    `roles` maps each field of a row to the user's column that fills it, and `path` is the file, if there is one.
    `column` is the user's own choice of the question, if one was made.
    `summary` says which columns became the question and the key. `notes` say what the reader decided for itself, such
    as an encoding, and what it left unused. Both are meant to be shown.
    """

    table: Contents
    column: str | None = None
    taxonomy: Taxonomy | None = None
    answer_column: str | None = None
    limit: int | None = None
    responses: str | None = None

    def __post_init__(self) -> None:
        self.name, self.columns, self.path = self.table.name, self.table.columns, self.table.path
        notes = list(self.table.notes)
        if skipped := self.table.skipped:
            which = f"at {', '.join(islice(skipped, 5))}, of type {listed(list(dict.fromkeys(skipped.values())))}"
            notes.append(f"questions that are no whole problems were skipped: {len(skipped):,}, {which}")
        if not self.columns:
            raise InputError("; ".join([f"{self.name}: there are no problems in it", *notes]))
        if self.limit is not None and self.limit < 1:
            raise InputError(f"limit must be at least 1, not {self.limit}")
        fields = Fields(self.table)
        self._questions = questions = Questions(fields, self.column)
        self._keys = keys = Keys(fields, questions, self.answer_column, self.responses)
        self.question_column, self.responses_columns = questions.main.name, [held.name for held in keys.responses]
        self.summary = f"{self.name}: {describe(fields, questions, keys)}"
        self.notes = tuple(f"{self.name}: {note}" for note in (*notes, *doubts(fields, questions, keys)))
        self.roles = self._roles(fields)
        # A chat holds more than the question, so it is passed on whole.
        taken = (self.roles.get("id"), None if questions.main.chat else self.question_column)
        self._extra_columns = [name for name in self.columns if name not in taken]
        # Responses, corrections and what a set calls original are records of the past, which an edit leaves alone.
        past = keys.responses + fields.named([*NAMES["correction"], *fields.known.get("ignore", [])], objects=True)
        self._editable = [one for one in fields if not one.is_in(past) and "original" not in fold(one.name)]

    def __iter__(self) -> Iterator[Row]:
        for index, (where, cells) in enumerate(self._records()):
            place = f"{self.name}, {where}"
            try:
                row = self._row(index, place, cells, self.table.unread.get(where))
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
            yield row

    def validate(self) -> int:
        """Read every row, so that a fault is an `InputError` now and not halfway through a run. Give their number."""
        return self._survey[0]

    @property
    def fingerprint(self) -> str:
        """A hash of the rows. Renaming the file, or saving it again unchanged, keeps it."""
        return self._survey[1]

    def check_copy(self, path: StrPath | None = None, *, drops_rows: bool = True) -> None:
        """Refuse a bank that a copy would damage, and a `path` that is the bank's own or names another format."""
        if path is not None:
            target, suffixes = Path(path).expanduser(), self.table.suffixes
            if self.path and target.exists() and target.samefile(self.path):
                raise InputError(f"{path} is the input, which is never overwritten: name another output file")
            if suffix_of(target.name) not in suffixes:
                raise InputError(f"{path}: a copy keeps the format of {self.name}, so end its name with {suffixes[-1]}")
        self.table.check(drops_rows)

    def unfit_edits(self, edits: Mapping[int, Edit]) -> dict[int, str]:
        """The rows, by index, whose edit would lose or contradict something in a copy, each with the cause."""
        self.check_copy(drops_rows=False)
        with Path(os.devnull).open("wb") as nowhere:
            return self._copy(nowhere, Plan(), edits)

    def write_copy(
        self,
        path: StrPath,
        *,
        keep: Container[int] | None = None,
        edits: Mapping[int, Edit] | None = None,
        keep_skipped: bool = True,
    ) -> None:
        """Write the bank again in its own format, with the same columns, types, nesting and order.

        `keep` and `edits` go by `Row.index`; without `keep` every row is kept. A name that ends in `.gz` is compressed.
        An unfit edit is an `InputError`, and nothing is written. Moodle's questions that are no rows stay if
        `keep_skipped`.
        """
        self.check_copy(path, drops_rows=keep is not None)
        plan = Plan(set(() if keep_skipped else self.table.skipped))
        if keep is not None:
            kept = {where for index, (where, _) in enumerate(self._records()) if index in keep}
            plan.gone.update(where for where, _ in self.table.records() if where not in kept)
            plan.gone.update(self.table.totals if plan.gone else ())
        with replacing(path := Path(path).expanduser(), like=[self.path]) as scratch, ExitStack() as stack:
            out: Any = stack.enter_context(scratch.open("wb"))
            if path.suffix.lower() == ".gz":
                out = stack.enter_context(gzip.GzipFile("", "wb", 6, out))
            for cause in self._copy(out, plan, edits or {}).values():
                raise InputError(cause)

    def _copy(self, out: BinaryIO, plan: Plan, edits: Mapping[int, Edit]) -> dict[int, str]:
        """Write a copy, and give the unfit edits. It is whole only if there are none."""
        indexes = {}
        for index, (where, cells) in enumerate(self._records() if edits else ()):
            if any(edits.get(index, ())) and where not in plan.gone:
                indexes[where], plan.changes[where] = index, partial(self._changes, cells, *edits[index])
        self.table.copy(out, plan)
        return {indexes[where]: f"{self.name}, {where}: {cause}" for where, cause in plan.refused.items()}

    def _changes(self, cells: Cells, question: str | None, key: str | None) -> Changes:
        """Raises `InputError` if the record cannot take the edit without contradicting itself."""
        changes = {} if question is None else self._questions.changes(cells, question, self._editable)
        if key is not None:  # a chat holds both, so the second edit builds on the first
            changes |= self._keys.changes(changed(cells, changes), key, self._editable)
        return changes

    def _records(self) -> Iterator[Record]:
        records = self.table.records()
        if not self.table.keeps_empty:
            records = (record for record in records if not all(map(is_blank, record[1].values())))
        return islice(records, self.limit)

    def _roles(self, fields: Fields) -> dict[str, str]:
        roles = {"question": self.question_column}
        if self._keys.sources:
            roles["answer"] = self._keys.sources[0].name
        for role in ("id", "error_types", "correction"):
            named = fields.named([*NAMES[role], *fields.known.get(role, [])], objects=True)
            if found := [one.name for one in named if one.name in self.columns and one.name not in roles.values()]:
                roles[role] = found[0]
        return roles

    @cached_property
    def _survey(self) -> tuple[int, str]:
        count, digest = 0, hashlib.sha256()
        for row in self:
            fields = [row.id, row.question, row.error_types, row.correction, row.answer, row.extra]
            try:
                digest.update(json.dumps(fields, ensure_ascii=False).encode())
            except UnicodeEncodeError as error:
                raise InputError(
                    f"{row.place}: {error.object[error.start]!a} is half of a character; mend it"
                ) from None
            count += 1
        if not count:
            raise InputError(f"{self.name}: there are no problems in it")
        return count, digest.hexdigest()

    def _row(self, index: int, place: str, cells: Cells, unread: str | None) -> Row:
        fields = {role: cells.get(name) for role, name in self.roles.items()}
        question = self._questions.read(cells)
        return Row(
            index=index,
            place=place,
            id=as_text(fields.get("id")) or str(index + 1),
            question=question,
            error_types=self._labels(fields["error_types"]) if "error_types" in fields else None,
            correction=as_text(fields.get("correction")) or None,
            answer=None if self._keys.index_unclear else self._keys.read(cells, question),
            extra={name: as_json(cells.get(name)) for name in self._extra_columns},
            refusal=UNCLEAR_INDEX if self._keys.index_unclear else unread or _refusal(question),
            responses=self._keys.responses_of(cells),
            cells=cells,
        )

    def _labels(self, cell: Any) -> list[str]:
        parts = [as_text(part) for part in value] if isinstance(value := unpacked(cell), list) else [as_text(cell)]
        if self.taxonomy is None:
            return list(dict.fromkeys(label for part in parts for label in split_labels(part)))
        return self.taxonomy.normalise(parts)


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
    answer_column: str | None = None,
    limit: int | None = None,
    responses: str | None = None,
) -> Bank:
    """Open a file, "-" for standard input, an hf:// address, an iterable of problems, a DataFrame or a dataset.

    `column` and `answer_column` name the question and the key where the layout is not a known one. Each may be a dotted
    path, and `column` may join several with "+". `encoding` and `sheet` are needed only when an `InputError` asks for
    them. With a `taxonomy`, labels get their canonical names and an unknown one is an error. `limit` keeps only the
    first rows. `responses` names the column of models' replies, or several joined by "+", if it has no usual name.
    """
    chosen: Any = (column, taxonomy, answer_column, limit, responses)
    if not isinstance(source, Bank):
        return Bank(read_source(source, column, encoding, sheet), *chosen)
    before = (source.column, source.taxonomy, source.answer_column, source.limit, source.responses)
    chosen = tuple(old if new is None else new for old, new in zip(before, chosen, strict=True))
    return source if chosen == before else Bank(source.table, *chosen)
