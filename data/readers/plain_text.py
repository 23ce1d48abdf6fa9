"""Reading plain text: a problem on each line, or in each paragraph."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wellposed.data.readers.contents import Changes, Contents, Plan, Record
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError

_ASKS = ("?", "？")
_ENDS = (*_ASKS, ".", "!", "。", "．", "！", '"', "”", ")", "）")
_MAX_PARAGRAPH_LINES = 30


@dataclass
class _Block:
    """Lines with no empty one between them. A long list comes in several blocks, so memory stays flat."""

    start: int
    lines: list[str]
    typed: list[str]  # the same lines, with their spaces and ends

    def is_list(self) -> bool:
        asking = sum(line.endswith(_ASKS) for line in self.lines[:-1])
        return len(self.lines) >= _MAX_PARAGRAPH_LINES or (asking > 0 and self.lines[-1].endswith(_ASKS))

    def is_paragraph(self) -> bool:
        """Whether a sentence runs over a line's end, or the lines lead up to one question."""
        *inner, last = self.lines
        runs_over = last.endswith(_ENDS) and not all(line.endswith(_ENDS) for line in inner)
        return bool(inner) and not self.is_list() and (runs_over or last.endswith(_ASKS))


def read_plain_text(file: TextFile, column: str | None) -> Contents:
    name = column or "question"
    paragraphs = _has_paragraphs(file)

    def parts() -> Iterator[tuple[str, str]]:
        for block in _blocks(file):
            for line, text in enumerate(["".join(block.typed) + "\n"] if paragraphs else block.typed, block.start):
                yield f"line {line}", text

    def records() -> Iterator[Record]:
        for place, text in parts():
            yield place, {name: "\n".join(map(str.strip, text.strip().splitlines())) if paragraphs else text.strip()}

    def rewrite(_: str, changes: Changes) -> str:
        return ("\n" if paragraphs else " ").join(filter(str.strip, changes[name,].splitlines()))

    def copy(target: Path, plan: Plan) -> None:
        file.copy(target, plan, parts(), rewrite)

    notes = (f"{file.name}: each paragraph was read as one problem",) if paragraphs else ()
    return Contents(file.name, [name], records, notes, copy, (".txt",))


def _blocks(file: TextFile) -> Iterator[_Block]:
    block = _Block(0, [], [])
    for number, typed in file.lines():
        if line := typed.strip():
            block.start = block.start if block.lines else number
            block.lines.append(line)
            block.typed.append(typed)
        if not line or len(block.lines) == _MAX_PARAGRAPH_LINES:
            if block.lines:
                yield block
            block = _Block(0, [], [])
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
