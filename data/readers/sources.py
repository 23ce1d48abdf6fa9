"""Choosing the reader for a file, for standard input or for a Python object."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from wellposed.data.readers.contents import Contents, Record, Spool
from wellposed.data.readers.delimited import has_columns, read_delimited
from wellposed.data.readers.gift import is_gift, read_gift
from wellposed.data.readers.hub import download, is_on_hub
from wellposed.data.readers.json_files import read_json
from wellposed.data.readers.limits import MAX_GZIP_LAYERS, check_inflation
from wellposed.data.readers.objects import read_object
from wellposed.data.readers.plain_text import read_plain_text
from wellposed.data.readers.text_files import TextFile
from wellposed.data.readers.xml_files import read_xml
from wellposed.errors import InputError
from wellposed.files import StrPath

Source = StrPath | Iterable[Any]
"""A path, "-" for standard input, an hf:// address, an open file, an iterable, a DataFrame or a dataset."""

_GZIP = b"\x1f\x8b"
_UNSUPPORTED = {b"\xd0\xcf\x11\xe0": "an old or password-protected Office file", b"{\\rt": "rich text"}
_UNSUPPORTED |= {b"%PDF": "a PDF", b"\xff\xff\xff\xff": "an Arrow stream"}
_JSON_START = re.compile(r'\s*(\[\s*[{"\]]|\[\s*\[\s*\{|\{\s*["}])')
_XML_START = re.compile(r"\s*<(\?xml|quiz>)")


def read_source(source: Source, column: str | None, encoding: str | None, sheet: str | None) -> Contents:
    """The other arguments are the user's answers to what a source may leave unclear."""
    if not isinstance(source, str | os.PathLike | io.IOBase):
        return read_object(source, column)
    if isinstance(source, io.TextIOBase):  # already decoded, by whoever opened it
        encoding = "utf-8"
    try:
        name, paths, own = _on_disk(source, spool := Spool())
        version = _version(paths[0])
        if len(paths) > 1 and suffix_of(name) != ".parquet":  # shards of text, whose last lines may have no end
            plain = [spool.store(chunk for path in paths for chunk in chain(_inflated(path, name), [b"\n"]))]
        else:
            plain = [spool.store(_inflated(path, name)) if _head(path).startswith(_GZIP) else path for path in paths]
        contents = _read_files(plain, name, column, encoding, sheet)
    except OSError as error:
        raise InputError(f"cannot read {str(source)!r:.200}: {error.strerror or error}") from error

    def records() -> Iterator[Record]:
        if _version(paths[0]) == version:
            yield from contents.records()
        if _version(paths[0]) != version:
            raise InputError(f"{name}: the file changed while it was being read; run again")

    return replace(contents, records=records, spool=spool, path=own.resolve() if own and own.is_file() else None)


def suffix_of(name: str) -> str:
    """The extension that names a file's format, which may stand before `.gz`."""
    return Path(re.sub(r"(\.gz)+$", "", name.lower())).suffix


def _on_disk(source: StrPath | io.IOBase, spool: Spool) -> tuple[str, list[Path], Path | None]:
    """A name for messages, files that can be read again, and the user's own path. Several files are shards."""
    if isinstance(source, io.IOBase):
        path = Path(name if isinstance(name := getattr(source, "name", None), str) else "stream")
        return path.name, [spool.store(_chunks(source))], path
    if source == "-":
        return "standard input", [spool.store(_chunks(getattr(sys.stdin, "buffer", sys.stdin)))], None
    if isinstance(source, str) and is_on_hub(source):
        return *download(source), None
    with (path := Path(source).expanduser()).open("rb") as file:
        return path.name, [path if path.is_file() else spool.store(_chunks(file))], path  # or else it is a pipe


def _version(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _chunks(stream: Any) -> Iterator[bytes]:
    while chunk := stream.read(1 << 20):
        yield chunk.encode() if isinstance(chunk, str) else chunk


def _inflated(path: Path, name: str) -> Iterator[bytes]:
    with path.open("rb") as packed:
        stream, layers = cast(Any, packed), 0
        try:
            while stream.peek(2).startswith(_GZIP):
                if layers == MAX_GZIP_LAYERS:
                    raise InputError(f"{name}: it is compressed more than {layers} times over, which is the limit")
                stream, layers = gzip.open(stream), layers + 1  # noqa: SIM115  (closing `packed` frees all)
            for chunk in _chunks(stream):
                check_inflation(name, packed.tell(), stream.tell())
                yield chunk
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{name}: the compressed file is damaged ({error})") from error


def _read_files(paths: list[Path], name: str, column: str | None, encoding: str | None, sheet: str | None) -> Contents:
    """Binary formats are known by their first bytes, whatever the file is called."""
    head, suffix = _head(paths[0]), suffix_of(name)
    if head == b"PK\x03\x04":
        from wellposed.data.readers.workbooks import read_workbook  # openpyxl is slow to import

        return read_workbook(paths[0], name, column, sheet)
    if sheet is not None:
        raise InputError(f"{name}: --sheet was given, but this is not an XLSX workbook")
    if head == b"PAR1" or suffix == ".parquet":
        from wellposed.data.readers.parquet import ParquetTable  # it needs an extra

        return ParquetTable(paths, name, column).contents
    if head in _UNSUPPORTED:
        raise InputError(f"{name}: this is {_UNSUPPORTED[head]}; save the problems as XLSX, CSV or plain text")
    contents = _read_text(text := TextFile(paths[0], name, encoding), suffix, column)
    suffixes = list(filter(None, dict.fromkeys([suffix, *contents.suffixes])))
    return replace(contents, notes=text.notes + contents.notes, suffixes=suffixes)


def _read_text(file: TextFile, suffix: str, column: str | None) -> Contents:
    head = "".join(islice((piece for _, piece in file.pieces(4096) if piece.strip()), 50))
    if not head:
        raise InputError(f"{file.name}: there are no problems in it")
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(head):
        return read_json(file, suffix, column)
    if suffix == ".xml" or _XML_START.match(head):
        return read_xml(file, column)
    if suffix in (".csv", ".tsv", ".tab"):
        return read_delimited(file, column)
    if suffix == ".gift" or is_gift(file):
        return read_gift(file)
    if column is not None or has_columns(file):
        return read_delimited(file, column)
    if suffix in (".html", ".htm", ".yaml", ".yml", ".xls", ".xlsx"):
        raise InputError(f"{file.name}: it holds no table that can be read; save it again as XLSX, CSV or JSON")
    return read_plain_text(file)
