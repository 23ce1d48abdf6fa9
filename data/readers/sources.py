"""Choosing the reader for a file, for standard input or for a Python object."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wellposed.data.readers.decoding import TextFile, text_file
from wellposed.data.readers.delimited import find_layout, read_delimited
from wellposed.data.readers.grids import unique_names
from wellposed.data.readers.json_files import read_json, unwrap
from wellposed.data.readers.plain_text import read_plain_text
from wellposed.data.readers.tables import Record, Spool, Table, keyed_table, replayable
from wellposed.errors import InputError, import_extra
from wellposed.files import StrPath

Source = StrPath | Iterable[Any]
"""A path, "-" for standard input, an open file, an iterable of problems, a DataFrame or a Hugging Face dataset."""

_JSON_START = re.compile(r'\s*(\[\s*[{"\]]|\{\s*["}])')
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}


@dataclass(frozen=True)
class Options:
    """The user's answers to what a source may leave unclear."""

    column: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def read_table(source: Source, options: Options) -> Table:
    if isinstance(source, str) and source == "-":
        return _read_stream(sys.stdin, "standard input", options)
    if isinstance(source, str | os.PathLike):
        try:
            return _read_path(Path(source).expanduser(), options)
        except OSError as error:
            raise InputError(f"cannot read {os.fspath(source)!r:.200}: {error.strerror or error}") from error
    if isinstance(source, io.IOBase):
        path = Path(name if isinstance(name := getattr(source, "name", None), str) else "stream")
        return replace(_read_stream(source, path.name, options), path=path.resolve() if path.is_file() else None)
    return replace(_read_object(source, options.column), keeps_empty=True)


def _read_path(path: Path, options: Options) -> Table:
    if not path.is_file():  # a pipe, or else the system says what is wrong
        with path.open("rb") as stream:
            return _read_stream(stream, path.name, options)
    opened = _version(path)
    table = _read_file(path, path.name, options)

    def records() -> Iterator[Record]:
        check_unchanged()
        yield from table.records()
        check_unchanged()

    def check_unchanged() -> None:
        if _version(path) != opened:
            raise InputError(f"{path.name}: the file changed while it was being read; run again")

    return replace(table, records=records, path=path.resolve())


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _read_stream(stream: Any, name: str, options: Options) -> Table:
    spool = Spool()
    if stream is sys.stdin and hasattr(stream, "buffer"):
        spool.copy(stream.buffer)
    elif isinstance(stream, io.TextIOBase):  # already decoded, by whoever opened it
        with spool.path.open("w", encoding="utf-8", newline="") as file:
            file.writelines(stream)
        options = replace(options, encoding="utf-8")
    else:
        spool.copy(stream)
    table = _read_file(spool.path, name, options)
    return replace(table, records=lambda _alive=spool: table.records())  # type: ignore[misc]


def _read_file(path: Path, name: str, options: Options) -> Table:
    """Binary formats are known by their first bytes, whatever the file is called."""
    with path.open("rb") as file:
        head = file.read(8)
    if head.startswith(b"\x1f\x8b"):
        return _read_gzip(path, name, options)
    if head.startswith(b"PK\x03\x04"):
        from wellposed.data.readers.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(path, name, options.column, options.sheet)
    if options.sheet is not None:
        raise InputError(f"{name}: --sheet was given, but this is not an XLSX workbook")
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if head.startswith(b"PAR1") or suffix == ".parquet":
        return _read_parquet(path, name, options.column)
    for start, kind in _UNSUPPORTED.items():
        if head.startswith(start):
            raise InputError(f"{name}: this is {kind}; save the problems as XLSX, CSV or plain text")
    if suffix == ".xlsx":
        raise InputError(f"{name}: not an XLSX workbook; if it is text, rename it to .csv or .txt")
    return _read_text(text_file(path, name, options.encoding), suffix, options.column)


def _read_gzip(path: Path, name: str, options: Options) -> Table:
    try:
        with gzip.open(path) as stream:
            return _read_stream(stream, name, options)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name}: the compressed file is damaged ({error})") from error


def _read_text(file: TextFile, suffix: str, column: str | None) -> Table:
    head = file.read(1 << 16)
    if not head.strip() and len(head) < 1 << 16:
        raise InputError(f"{file.name}: there are no problems in it")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(head):
        return read_json(file, column)
    if suffix in (".csv", ".tsv", ".tab") or column is not None or _has_header(file):
        return read_delimited(file, column)
    if suffix in (".html", ".htm", ".xml", ".yaml", ".yml", ".xls"):
        raise InputError(f"{file.name}: {suffix} files are not read; save the problems as XLSX, CSV or JSON")
    return read_plain_text(file, column)


def _has_header(file: TextFile) -> bool:
    """A problem may hold the word "question" between commas, so a header must come first or be unmistakable."""
    found = find_layout(file, None)
    if found is None:
        return False
    header = found[0]
    return all(len(name) <= 40 for name in header.names) and (header.titles == 0 or header.rank[0] > 1)


def _read_parquet(path: Path, name: str, column: str | None) -> Table:
    arrow, parquet = import_extra("pyarrow", "parquet"), import_extra("pyarrow.parquet", "parquet")

    def rows() -> Iterator[Sequence[Any]]:
        """The column names, then the rows."""
        try:
            with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                yield file.schema_arrow.names
                for batch in file.iter_batches(batch_size=1024, use_threads=False):
                    yield from zip(*(cells.to_pylist() for cells in batch.columns), strict=True)
        except (arrow.ArrowException, OSError) as error:
            raise InputError(f"{name}: not a readable Parquet file ({str(error).splitlines()[0]})") from error

    names = unique_names(next(rows()), column, name)

    def records() -> Iterator[Record]:
        for number, cells in enumerate(rows()):
            if number:
                yield f"row {number}", dict(zip(names, cells, strict=True))

    return Table(name, names, records)


def _read_object(source: Any, column: str | None) -> Table:
    if hasattr(source, "itertuples"):
        return _read_frame(source, column)
    if hasattr(source, "iter_rows"):  # Polars
        return keyed_table("DataFrame", lambda: _numbered(source.iter_rows(named=True)), column)
    if isinstance(source, Mapping):
        if any(hasattr(split, "features") for split in source.values()):
            raise InputError(f"the dataset has the splits {', '.join(map(repr, source))}; pass one of them")
        items = unwrap(source, column, "problems") or [("index 0", source)]
        return keyed_table("problems", lambda: iter(items), column)
    if hasattr(source, "with_inputs"):  # iterating over one dspy.Example would give its keys
        source = [source]
    if isinstance(source, bytes) or not (isinstance(source, Iterable) or hasattr(source, "__getitem__")):
        raise InputError(f"cannot read problems from {type(source).__name__}; pass a path, a list or a DataFrame")
    if hasattr(source, "features"):
        return keyed_table("dataset", replayable(_numbered(_with_class_names(source))), column)
    if isinstance(source, Sequence):
        return keyed_table("problems", lambda: _numbered(source), column)
    return keyed_table("problems", replayable(_numbered(source)), column)


def _numbered(items: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"index {index}", item) for index, item in enumerate(items))


def _read_frame(frame: Any, column: str | None) -> Table:
    if any(frame.index.names):  # a named index is one of the user's columns
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
    names = unique_names([str(name) for name in frame.columns], column, "DataFrame")

    def records() -> Iterator[Record]:
        for label, *cells in frame.itertuples(name=None):
            yield f"index {label}", dict(zip(names, cells, strict=True))

    return Table("DataFrame", names, records)


def _with_class_names(dataset: Any) -> Iterator[dict[str, Any]]:
    """A Hugging Face dataset stores each ClassLabel as a number, and -1 for none."""
    features = {key: getattr(feature, "feature", feature) for key, feature in (dataset.features or {}).items()}
    classes = {key: feature.names for key, feature in features.items() if hasattr(feature, "int2str")}
    for row in dataset.with_format(None):
        yield row | {key: _class_name(row[key], names) for key, names in classes.items()}


def _class_name(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_class_name(item, names) for item in value]
    return None if value is None or value < 0 else names[value]
