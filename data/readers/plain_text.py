"""Reading plain text: a problem on each line, or in each paragraph."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice

from wellposed.data.readers.contents import Changes, Contents, keyed_contents
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError

_ASKS = ("?", "？")
_ENDS = (*_ASKS, ".", "!", "。", "．", "！", '"', "”", ")", "）")
_MAX_PARAGRAPH_LINES = 30


def read_plain_text(file: TextFile) -> Contents:
    by_paragraph = _has_paragraphs(file)

    def parts() -> Iterator[tuple[str, str, str]]:
        for number, text in file.paragraphs() if by_paragraph else file.lines():
            if text.strip():
                yield f"line {number}", "\n".join(map(str.strip, text.strip().splitlines())), text

    def rewrite(_: str, changes: Changes) -> str:
        return ("\n" if by_paragraph else " ").join(filter(str.strip, changes["question",].splitlines()))

    notes = ["each paragraph was read as one problem"] if by_paragraph else []
    copy = partial(file.copy, parts, rewrite)
    return keyed_contents(file.name, parts, None, copy=copy, suffixes=[".txt"], notes=notes)


def _has_paragraphs(file: TextFile) -> bool:
    """Whether empty lines separate problems that take several lines each."""
    blocks, paragraph, listing, asks_early = 0, 0, 0, False
    for filled, run in groupby(file.lines(), key=lambda line: bool(line[1].strip())):
        if not filled:
            continue
        numbers, lines = zip(*islice(run, _MAX_PARAGRAPH_LINES), strict=True)
        *inner, last = map(str.strip, lines)
        blocks, asks_early = blocks + 1, any(line.endswith(_ASKS) for line in inner)
        runs_over = last.endswith(_ENDS) and not all(line.endswith(_ENDS) for line in inner)
        if len(lines) == _MAX_PARAGRAPH_LINES or (asks_early and last.endswith(_ASKS)):
            listing = listing or numbers[0]
        elif inner and (runs_over or last.endswith(_ASKS)):  # a wrapped sentence, or lines that lead up to one question
            paragraph = paragraph or numbers[0]
    doubt = f"{file.name}, line {paragraph}: this looks like one problem on several lines, but"
    if paragraph and listing:
        raise InputError(
            f"{doubt} line {listing} starts a list of problems; put each on one line, or an empty line after each"
        )
    if paragraph and blocks == 1 and not asks_early:
        raise InputError(f"{doubt} could be a list; join its lines, or put an empty line between two problems")
    return blocks > 1 and paragraph > 0
