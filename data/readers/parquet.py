"""Reading and copying Parquet files. Several are read as one when they are the shards of a split."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wellposed.data.readers.contents import Changes, Contents, Plan, Record, changed
from wellposed.data.readers.grids import unique_names
from wellposed.data.readers.limits import check_inflation
from wellposed.errors import InputError, import_extra

_BATCH_ROWS = 1024


def read_parquet(paths: Sequence[Path], name: str, column: str | None) -> Contents:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")

    @contextmanager
    def opened(path: Path) -> Iterator[Any]:
        try:
            with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file
        except (arrow.ArrowException, OSError) as error:
            raise InputError(f"{name}: not a readable Parquet file ({str(error).splitlines()[0]})") from error

    schemas = []
    for path in paths:
        with opened(path) as file:
            schemas.append(file.schema_arrow)
            inflated = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        check_inflation(name, path.stat().st_size, inflated)
        if schemas[-1] != schemas[0]:
            raise InputError(f"{name}: the files differ in their columns; name one of them")
    names = unique_names(schemas[0].names, column, name)

    def batches() -> Iterator[tuple[list[str], Any]]:
        count = 0
        for path in paths:
            with opened(path) as file:
                for batch in file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                    yield [f"row {count + number}" for number in range(1, len(batch) + 1)], batch
                    count += len(batch)

    def records() -> Iterator[Record]:
        for places, batch in batches():
            for place, *cells in zip(places, *(_values(arrow, cells) for cells in batch.columns), strict=True):
                yield place, dict(zip(names, cells, strict=True))

    def copy(target: Path, plan: Plan) -> None:
        with parquet.ParquetWriter(target, schemas[0]) as writer:
            for places, batch in batches():
                edits = {place: changes for place in places if (changes := plan.get(place, {})) is not None}
                if edits:
                    kept = batch.filter([place in edits for place in places])
                    writer.write_batch(_edited(arrow, kept, names, edits, name))

    return Contents(name, names, records, copy=copy, suffixes=(".parquet",))


def _values(arrow: Any, cells: Any) -> Any:
    try:
        return cells.to_pylist()
    except (ValueError, OverflowError):  # Python has no nanoseconds without pandas, and no year 10000
        return cells.cast(_times_as_text(arrow, cells.type)).to_pylist()


def _times_as_text(arrow: Any, kind: Any) -> Any:
    if arrow.types.is_temporal(kind):
        return arrow.string()
    if arrow.types.is_struct(kind):
        return arrow.struct([field.with_type(_times_as_text(arrow, field.type)) for field in kind])
    return arrow.large_list(_times_as_text(arrow, kind.value_type)) if hasattr(kind, "value_field") else kind


def _edited(arrow: Any, batch: Any, names: list[str], edits: dict[str, Changes], name: str) -> Any:
    """Only a column that changes passes through Python's types."""
    for title in {address[0] for changes in edits.values() for address in changes}:
        position = names.index(title)
        cells, field = batch.column(position).to_pylist(), batch.schema.field(position)
        for row, (place, changes) in enumerate(edits.items()):
            if own := {address: value for address, value in changes.items() if address[0] == title}:
                cells[row] = changed({title: cells[row]}, own)[title]
                try:
                    fits = arrow.scalar(cells[row], field.type).as_py() == cells[row]
                except (arrow.ArrowException, OverflowError):
                    fits = False
                if not fits:
                    raise InputError(f"{name}, {place}: {title!r} is of type {field.type}, and cannot hold the edit")
        batch = batch.set_column(position, field, arrow.array(cells, field.type))
    return batch
