"""Reading and copying Parquet files. Several are read as one when they are the shards of a split."""

import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, product
from pathlib import Path
from typing import Any, BinaryIO

from wellposed.data.readers.cells import class_names, with_class_names
from wellposed.data.readers.columns import unique_names
from wellposed.data.readers.contents import Changes, Contents, Plan, Record, changed
from wellposed.data.readers.limits import check_inflation
from wellposed.errors import InputError, import_extra

pa, pq = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")

_READ_ROWS = 16  # few, as a file's size says little about what its rows become
_WRITE_ROWS = 1024


class ParquetTable:
    def __init__(self, paths: Sequence[Path], name: str, column: str | None) -> None:
        self._paths, self._name = paths, name
        with self._opened(paths[0]) as file:
            self._schema = file.schema_arrow
            self._int96 = [leaf.path for leaf in file.schema if leaf.physical_type == "INT96"]
        self.names = unique_names(self._schema.names, column, name)
        self._classes: dict[str, list[str]] = {}
        with suppress(LookupError, TypeError, ValueError):
            self._classes = class_names(json.loads(self._schema.metadata[b"huggingface"])["info"]["features"])
        self.contents = Contents(name, self.names, self.records, self.copy, [".parquet"], self.check)

    def records(self) -> Iterator[Record]:
        size, total = sum(path.stat().st_size for path in self._paths), 0
        for count, (places, batch) in enumerate(self._batches(_READ_ROWS)):
            total += batch.get_total_buffer_size()
            # A text that all rows share, such as a system prompt, is stored once, so many rows may come to more.
            check_inflation(self._name, size, total if count * _READ_ROWS < _WRITE_ROWS else total // 10)
            for place, *cells in zip(places, *map(_values, batch.columns), strict=True):
                yield place, with_class_names(dict(zip(self.names, cells, strict=True)), self._classes)

    def copy(self, out: BinaryIO, plan: Plan) -> None:
        with self._writer(out) as writer:
            for places, batch in self._batches(_WRITE_ROWS):
                rows = ((place, batch.slice(at, 1)) for at, place in enumerate(places))  # not every type has a filter
                if kept := [row for _, row in plan.apply(rows, self._edited)]:
                    writer.write_table(pa.Table.from_batches(kept).combine_chunks())

    def check(self, drops_rows: bool) -> None:
        """Refuse a file whose types, or whose times in Spark's old INT96 form, would not come back from a copy."""
        rows = pa.Table.from_batches([batch for _, batch in islice(self._batches(1), 2)], self._schema)
        pairs = zip(self._schema, self._written_and_read(rows).schema, strict=True)
        lost = [field.name for field, again in pairs if field.type != again.type]
        for path, leaf in product(self._paths, self._int96):
            with self._opened(path) as file, self._opened(path, "ns") as finer:
                times, exact = file.read([leaf]), finer.read([leaf])
                if times.cast(exact.schema, safe=False) != exact or self._written_and_read(times) != times:
                    lost.append(leaf)
        if lost:
            raise InputError(f"{self._name}: a copy would change the column {lost[0]!r}; store it as text")

    @contextmanager
    def _opened(self, source: Any, unit: str = "us") -> Iterator[Any]:
        """In nanoseconds, the default `unit` for INT96, a year past 2262 would wrap around."""
        try:
            file = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit=unit)
            with file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self._name}: not a readable Parquet file ({str(error).splitlines()[0]})") from error

    def _batches(self, size: int) -> Iterator[tuple[list[str], Any]]:
        count = 0
        for path in self._paths:
            with self._opened(path) as file:
                if file.schema_arrow != self._schema:
                    raise InputError(f"{self._name}: the files differ in their columns; name one of them")
                for batch in file.iter_batches(size, use_threads=False):
                    yield [f"row {count + number}" for number in range(1, len(batch) + 1)], batch
                    count += len(batch)

    def _writer(self, target: Any, schema: Any = None) -> Any:
        return pq.ParquetWriter(target, schema or self._schema, use_deprecated_int96_timestamps=bool(self._int96))

    def _written_and_read(self, rows: Any) -> Any:
        try:
            with self._writer(buffer := io.BytesIO(), rows.schema) as writer:
                writer.write_table(rows.combine_chunks())
        except pa.ArrowException as error:
            raise InputError(f"{self._name}: pyarrow cannot write a copy ({str(error).splitlines()[0]})") from error
        with self._opened(buffer) as file:
            return file.read()

    def _edited(self, row: Any, changes: Changes) -> Any:
        """Only a cell that changes passes through Python's types."""
        for address, value in changes.items():
            field = self._schema.field(at := self.names.index(title := address[0]))
            with suppress(pa.ArrowException, ValueError, OverflowError):
                stored = self._classes[title].index(str(value)) if title in self._classes else value
                cell = changed({title: row[at][0].as_py()}, {address: stored})[title]
                if (new := pa.array([cell], field.type))[0].as_py() == cell:
                    row = row.set_column(at, field, new)
                    continue
            raise InputError(f"{title!r} is of type {field.type}, and cannot hold the change")
        return row


def _values(cells: Any) -> list[Any]:
    """Python has no year 10000, no nanoseconds without pandas, and no two fields of one name. Such times are text."""
    with suppress(ValueError, OverflowError):
        return list(cells.to_pylist())
    if pa.types.is_struct(cells.type):
        names = unique_names([field.name for field in cells.type], None, "a struct")
        return [dict(zip(names, row, strict=True)) for row in zip(*map(_values, cells.flatten()), strict=True)]
    if pa.types.is_nested(cells.type):
        return [_values(cell.values) if cell.is_valid else None for cell in cells]
    return list(cells.cast(pa.string()).to_pylist())
