"""Finding a text file's encoding, and refusing to guess when the bytes do not settle it."""

import codecs
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TextIO

from wellposed.errors import InputError

_CHUNK = 1 << 16
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_LEGACY = {"gb18030": "GB18030", "cp950": "Big5", "big5hkscs": "Big5", "cp1252": "Windows-1252"}

# Most Big5 is valid GB18030 and the reverse, so what tells them apart is whether the result reads like a problem.
_FREQUENT = frozenset(
    "，。？、：；（）．！％’‘“”×÷°—…"
    "的一是了有多少在不和比共每几幾个個这這人大小中上下到用来來分之二两兩三四五六七八九十百千万萬米厘公里克斤吨噸元角"
    "年月日天时時钟鐘长長宽寬高重数數学學生校班本书書买買卖賣还還剩余餘倍加减減乘除等于於求问問题題目答案甲乙车車行"
    "速度平均面积積方形圆圓原价價现現计計算要需可以如果第后後前出水果苹蘋只隻块塊张張条條工程完成全部相同地从從把他她"
)
_WESTERN_SIGNS = frozenset("‘’“”„–—…•€£¥¢°±×÷·¼½¾²³µ§©®™«»¿¡ºª‰\xa0")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True)
class TextFile:
    """A file that is known to decode from end to end."""

    path: Path
    name: str
    encoding: str
    notes: tuple[str, ...] = ()

    def open(self) -> TextIO:
        """The text after any byte order mark, with its line ends unchanged."""
        file = self.path.open(encoding=self.encoding, newline="")
        if file.read(1) != "\ufeff":
            file.seek(0)
        return file

    def read(self, size: int = -1) -> str:
        with self.open() as file:
            return file.read(size)


def text_file(path: Path, name: str, encoding: str | None = None) -> TextFile:
    """Settle the encoding with a pass over the whole file, so that no bad byte turns up during a run."""
    chosen = encoding or _declared(path)
    try:
        line = _first_bad_line(path, chosen or "utf-8")
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16, gb18030, big5 or cp1252") from None
    if line is None:
        return TextFile(path, name, chosen or "utf-8")
    if chosen or _mostly_utf8(sample := _sample(path)):
        raise _bad_bytes(name, line, chosen or "UTF-8")
    guess = _guess(sample)
    if guess is None:
        raise InputError(
            f"{name}, line {line}: the text is not UTF-8 and its encoding is unclear; "
            "save it as UTF-8, or give --encoding"
        )
    if (line := _first_bad_line(path, guess)) is not None:
        raise _bad_bytes(name, line, _LEGACY[guess])
    return TextFile(path, name, guess, (f"{name}: read as {_LEGACY[guess]}; if that is wrong, give --encoding",))


def _bad_bytes(name: str, line: int, encoding: str) -> InputError:
    return InputError(f"{name}, line {line}: some bytes are not {encoding} text; mend the line, or give --encoding")


def _declared(path: Path) -> str | None:
    """The encoding that a byte order mark gives, or that the zero bytes of unmarked UTF-16 betray."""
    with path.open("rb") as file:
        head = file.read(4096)
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    if head.count(0) <= max(1, len(head) // 100):
        return None

    def familiar(encoding: str) -> int:
        """Which side the zeros are on does not settle the order: 一 is 00 4E one way round, and N is the other."""
        return sum(char.isascii() or char in _FREQUENT for char in head.decode(encoding, "ignore"))

    return max(("utf-16-le", "utf-16-be"), key=familiar)


def _first_bad_line(path: Path, encoding: str) -> int | None:
    """The first line that does not decode, or that holds a NUL, which no text does."""
    line = 1
    with path.open(encoding=encoding, errors="wellposed.nul") as file:
        try:
            while chunk := file.read(_CHUNK):
                before, bad, _ = chunk.partition("\0")
                line += before.count("\n")
                if bad:
                    return line
        except UnicodeError:  # UTF-16 was asked for, and the file has no mark
            return line
    return None


codecs.register_error("wellposed.nul", lambda error: ("\0", getattr(error, "end", 0)))


def _sample(path: Path) -> bytes:
    """The first stretches of the file that are not plain ASCII."""
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < _CHUNK and (line := file.readline(_CHUNK)):
            if not line.isascii():
                sample += line
    return bytes(sample)


def _mostly_utf8(sample: bytes) -> bool:
    """Whether this is UTF-8 with some damage, which any other encoding would garble throughout."""
    text = sample.decode(errors="replace")
    bad = text.count("\ufffd")
    good = sum(map(len, _BEYOND_ASCII.findall(text))) - bad
    # Chinese in a legacy encoding forms valid UTF-8 by chance, but seldom a run of it that reads as text.
    readable = sum(
        len(run)
        for run in _BEYOND_ASCII.findall(text)
        if all(char in _WESTERN_SIGNS or char in _FREQUENT or "à" <= char <= "ÿ" for char in run)
    )
    return good >= 3 * bad or (readable > 0 and 2 * readable >= good and _scores(sample)[0][1] == "cp1252")


def _guess(sample: bytes) -> str | None:
    (best, encoding), *others = _scores(sample)
    rival = max(score for score, other in others if _LEGACY[other] != _LEGACY[encoding])
    return encoding if best >= 0.55 and best - rival >= 0.1 else None


def _scores(sample: bytes) -> list[tuple[float, str]]:
    """How much each legacy reading looks like text, from 0 to 1, best first."""
    scores = []
    for encoding in _LEGACY:
        text = sample.decode(encoding, errors="replace")
        weigh = _weigh_western if encoding == "cp1252" else _weigh_chinese
        runs = list(_BEYOND_ASCII.finditer(text))
        scores.append((sum(map(weigh, runs)) / max(1, sum(len(run[0]) for run in runs)), encoding))
    return sorted(scores, key=lambda score: -score[0])


def _weigh_western(run: re.Match[str]) -> float:
    """Accents and signs come in ones and twos, and a capital does not follow a small letter."""
    chars, before = run[0], run.string[run.start() - 1 : run.start()]
    if len(chars) > 3 or any(
        a.islower() and b.isupper() for a, b in zip(before + chars, chars, strict=False) if before
    ):
        return 0
    plausible = all(char in _WESTERN_SIGNS or (char.isalpha() and char not in "ŠšŽžŸÐðÞþƒˆ") for char in chars)
    return plausible * len(chars) * (0.9 if len(chars) == 1 else 0.7)


def _weigh_chinese(run: re.Match[str]) -> float:
    """A lone character amid ASCII is more likely a Western sign that swallowed the next letter."""
    everyday = 0.5 if len(run[0]) > 1 else 0.2
    return sum(1 if char in _FREQUENT else everyday * _is_everyday(char) for char in run[0])


@cache
def _is_everyday(char: str) -> bool:
    """Whether GB 2312 or Big5 lists the character in its first level, that of everyday use."""
    return (
        b"\xb0\xa1" <= char.encode("gb2312", "ignore") <= b"\xd7\xf9"
        or b"\xa4\x40" <= char.encode("big5", "ignore") <= b"\xc6\x7e"
    )
