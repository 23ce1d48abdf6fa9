"""Reading plain text: a problem on each line, or in each paragraph."""

from collections.abc import Iterator
from dataclasses import dataclass

from wellposed.data.readers.decoding import TextFile
from wellposed.data.readers.tables import Record, Table
from wellposed.errors import InputError

_ASKS = ("?", "？")
_ENDS = (*_ASKS, ".", "!", "。", "．", "！", '"', "”", ")", "）")
_MAX_PARAGRAPH_LINES = 30


@dataclass
class _Block:
    """Lines with no empty one between them. A long list comes in several blocks, so memory stays flat."""

    start: int
    lines: list[str]

    def is_list(self) -> bool:
        asking = sum(line.endswith(_ASKS) for line in self.lines[:-1])
        return len(self.lines) >= _MAX_PARAGRAPH_LINES or (asking > 0 and self.lines[-1].endswith(_ASKS))

    def is_paragraph(self) -> bool:
        """Whether a sentence runs over a line's end, or the lines lead up to one question."""
        *inner, last = self.lines
        runs_over = last.endswith(_ENDS) and not all(line.endswith(_ENDS) for line in inner)
        return bool(inner) and not self.is_list() and (runs_over or last.endswith(_ASKS))


def read_plain_text(file: TextFile, column: str | None) -> Table:
    name = column or "question"
    paragraphs = _has_paragraphs(file)

    def records() -> Iterator[Record]:
        for block in _blocks(file):
            for line, text in enumerate(["\n".join(block.lines)] if paragraphs else block.lines, block.start):
                yield f"line {line}", {name: text}

    notes = (f"{file.name}: each paragraph was read as one problem",) if paragraphs else ()
    return Table(file.name, [name], records, file.notes + notes)


def _blocks(file: TextFile) -> Iterator[_Block]:
    block = _Block(1, [])
    with file.open() as text:
        for number, raw in enumerate(text, 1):
            if line := raw.strip():
                block.lines.append(line)
            if not line or len(block.lines) == _MAX_PARAGRAPH_LINES:
                if block.lines:
                    yield block
                block = _Block(number + 1, [])
    if block.lines:
        yield block


def _has_paragraphs(file: TextFile) -> bool:
    """Whether empty lines separate problems that take several lines each."""
    blocks, end, paragraph, listing = 0, 0, None, None
    for block in _blocks(file):
        if block.start > end:  # not the rest of a long list
            blocks += 1
            paragraph = paragraph or (block.start if block.is_paragraph() else None)
            listing = listing or (block.start if block.is_list() else None)
        end = block.start + len(block.lines)
    if paragraph and listing:
        raise InputError(
            f"{file.name}, line {paragraph}: this looks like one problem on several lines, but line {listing} "
            "starts a list of problems; put each problem on one line, or an empty line after each"
        )
    if paragraph and blocks == 1 and not any(line.endswith(_ASKS) for line in block.lines[:-1]):
        raise InputError(
            f"{file.name}, line {paragraph}: this looks like one problem on several lines, but could be a list; "
            "join the lines of a problem, or put an empty line between two problems"
        )
    return blocks > 1 and paragraph is not None
