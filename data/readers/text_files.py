"""A text file as numbered lines, and a copy of it made piece by piece."""

import codecs
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any, BinaryIO

import chardet

from wellposed.data.readers.contents import Changes, Plan
from wellposed.data.readers.limits import MAX_LINE_CHARS, TOO_LONG
from wellposed.errors import InputError

_SAMPLE_BYTES = 1 << 23
# Among all that chardet knows, a short Western file is often taken for a DOS or KOI8 code page.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "cp1252"]
_MEND = "mend the line, or give --encoding"

_DATA_FENCE = re.compile(r"```\s*(csv|tsv|json|jsonl|ndjson|xml|gift)\s*", re.IGNORECASE)
_BARE_FENCE = re.compile(r"```\s*(te?xt|plaintext)?\s*")

Parts = Callable[[], Iterable[tuple[str, Any, str]]]
"""Gives the place of each part of a file, what it holds, and its text."""


class TextFile:
    """`notes` say what had to be decided in order to read it."""

    def __init__(self, path: Path, name: str, encoding: str | None = None) -> None:
        self.path, self.name, self.notes = path, name, list[str]()
        self._data_lines = range(sys.maxsize)
        try:
            self.encoding = codecs.lookup(encoding or self._guess_encoding()).name
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16, gb18030, big5 or cp1252") from None
        self._find_fence()

    def pieces(self, size: int) -> Iterator[tuple[int, str]]:
        """Each line's number and text, with its end unchanged. One longer than `size` comes in several pieces."""
        number = 1
        with self.path.open(encoding=self.encoding, newline="") as file:
            try:
                for piece in iter(partial(file.readline, size), ""):
                    if "\0" in piece:  # as in UTF-16 that is read as another encoding
                        raise InputError(f"{self.name}, line {number}: it holds a NUL character; {_MEND}")
                    if number in self._data_lines:
                        yield number, piece.removeprefix("\ufeff")  # files joined end to end keep their marks
                    number += piece.endswith(("\n", "\r"))
            except UnicodeDecodeError as error:
                raise self._bad_bytes(number + error.object[: error.start].count(b"\n"), self.encoding) from None
            except UnicodeError:  # UTF-16 was asked for, and the file has no mark
                raise self._bad_bytes(number, self.encoding) from None

    def lines(self) -> Iterator[tuple[int, str]]:
        for number, line in self.pieces(MAX_LINE_CHARS + 1):
            if len(line) > MAX_LINE_CHARS:
                raise InputError(f"{self.name}, line {number}: {TOO_LONG}")
            yield number, line

    def paragraphs(self) -> Iterator[tuple[int, str]]:
        """Each with the empty lines after it. A list with no empty line comes in parts, so that memory stays flat."""
        start, typed = 0, ""
        for empty, run in groupby(self.lines(), key=lambda line: not line[1].strip()):
            while lines := list(islice(run, 1000)):
                if typed and not empty:
                    yield start, typed
                    typed = ""
                start, typed = start if typed else lines[0][0], typed + "".join(text for _, text in lines)
        yield start, typed

    def copy(self, parts: Parts, rewrite: Callable[[str, Changes], str], out: BinaryIO, plan: Plan) -> None:
        """Write the `parts` of this file that the plan keeps."""

        def edit(text: str, changes: Changes) -> str:
            new = rewrite(body := text.rstrip("\r\n"), changes)
            try:
                new.encode(self.encoding)
            except UnicodeEncodeError as error:
                raise InputError(f"{self.encoding} has no {new[error.start]!r}; save the file as UTF-8") from None
            return new + text[len(body) :]

        kept = plan.apply(((place, text) for place, _, text in parts()), edit)
        out.writelines(codecs.iterencode((text for _, text in kept), self.encoding))

    def _guess_encoding(self) -> str:
        with self.path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES + 1)
        found = chardet.detect(
            sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
        )
        unknown = found["mime_type"] == "application/octet-stream"  # as a short text with one control character is
        if not (encoding := "utf-8" if unknown else found["encoding"]):
            raise InputError(f"{self.name}: this is {found['mime_type']}, not text; save it as CSV, or give --encoding")
        if encoding not in _UNICODE:
            # One damaged byte rules UTF-8 out for chardet, and its next guess would garble every intact character.
            text = sample.decode(errors="replace")
            if 0 < 2 * text.count("\ufffd") <= len(re.findall(r"[^\0-\x7f]", text)):
                raise self._bad_bytes(text.count("\n", 0, text.index("\ufffd")) + 1, "utf-8")
            self.notes.append(f"read as {encoding}; if that is wrong, give --encoding")
        return encoding.replace("ascii", "utf-8")  # a later line, or an edit, may need more

    def _find_fence(self) -> None:
        """Data that is copied from a chat stands in a Markdown fence, perhaps after a line or two of talk."""
        top = [(number, piece) for number, piece in islice(self.pieces(4096), 8) if piece.strip()][:3]
        for position, (start, line) in enumerate(top):
            if _DATA_FENCE.fullmatch(line) or (position == 0 and _BARE_FENCE.fullmatch(line)):
                ends = [number for number, piece in self.pieces(4096) if number > start and piece.startswith("```")]
                if len(ends) > 1:
                    raise InputError(f"{self.name}, line {ends[1]}: a second Markdown fence begins; keep only the data")
                self._data_lines = range(start + 1, min(ends, default=sys.maxsize))
                self.notes.append("only what is inside the Markdown fence was read")
                return
            if '"' in line:  # the fence would be inside a cell
                return

    def _bad_bytes(self, line: int, encoding: str) -> InputError:
        return InputError(f"{self.name}, line {line}: some bytes are not {encoding} text; {_MEND}")
