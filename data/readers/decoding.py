"""Finding a text file's encoding."""

from pathlib import Path

import chardet

_SAMPLE_BYTES = 1 << 23
# Among all that chardet knows, a short Western file is often taken for a DOS or KOI8 code page.
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_ENCODINGS = [*_UNICODE, "gb18030", "big5hkscs", "cp932", "cp949", "cp1251", "cp1252"]


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES + 1)
    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)
