"""Telling the user what a layout takes, and what it leaves that may matter."""

import re
from collections.abc import Iterator

from wellposed.data.layouts import chats, choices
from wellposed.data.layouts.fields import Field, Fields
from wellposed.data.layouts.keys import Keys
from wellposed.data.layouts.questions import Questions
from wellposed.data.readers.cells import as_text, is_number
from wellposed.data.readers.columns import KNOWN, NAMES, fold, listed

_HINTS = {kind: re.compile(pattern) for kind, pattern in KNOWN["hints"].items()}
_FACTS = re.compile(r"[^\W\d] \W?\d[\d.,]* \w.*\.|\d[\u3400-\u9fff].*。")


def describe(fields: Fields, questions: Questions, keys: Keys) -> str:
    """Which columns became the question and the key."""

    def source(key: Field) -> str:
        if key.chat:
            return f"the final answer of the reply in {key.name!r}"
        return "the final answer in " * (fields.texts(key.text) != fields.texts(key.key)) + repr(key.name)

    parts = [
        "the user's turn in " * (part == questions.main and part.chat) + repr(part.name) for part in questions.parts
    ]
    if questions.shown_options:
        parts.append(f"the options in {listed([option.name for option in questions.options])}")
    key = f"the key is {', or else '.join(map(source, keys.sources))}" if keys.sources else "there is no key"
    replies = f"; the responses are {listed([held.name for held in keys.responses])}" if keys.responses else ""
    return f"the question is {' + '.join(parts)}; {key}{replies}"


def doubts(fields: Fields, questions: Questions, keys: Keys) -> Iterator[str]:
    """Fields that look like a key or a part of the question and are not used, and what else may be misread."""
    used = [*questions.parts, *questions.shown_options, *keys.sources, *keys.responses]
    used += fields.named([*fields.known.get("ignore", []), *NAMES["id"], *NAMES["correction"]])
    unused = [field for field in fields if not field.is_in(used) and not _HINTS["neither"].search(fold(field.name))]
    unused = list(filter(fields.values, unused))
    if others := [field.name for field in unused if field not in questions.options and _is_key(field, fields, keys)]:
        yield f"not used, though it looks like a key: {listed(others)}; choose one with --answer-column"
    if parts := [field.name for field in unused if field.name not in others and _is_part(field, fields, questions)]:
        yield f"not used, though it looks like part of the question: {listed(parts)}; join with --column A+B"
    if keys.index_unclear:
        yield choices.UNCLEAR_INDEX
    if keys.decimal_comma:
        yield "the keys have decimal commas, so 1,250 is read as 1.25, and 1.250 as 1250"
    if questions.main.chat and any(map(chats.asks_again, fields.values(questions.main))):
        yield "some chats hold several questions: the first is read, or the last if it has no reply"
    for key in keys.sources[-1:]:
        if unmarked := sum(map(bool, fields.texts(lambda row: None if keys.read(row) else keys.sources[-1].text(row)))):
            yield f"in {unmarked:,} of the first {len(fields.rows):,} rows {key.name!r} marks no final answer"


def _is_key(field: Field, fields: Fields, keys: Keys) -> bool:
    """One that only repeats the key is no loss."""
    hinted = _HINTS["key"].search(field.last_step) or field.last_step in NAMES["key"] + NAMES["vague_key"]
    if (field.worked and keys.sources) or not (field.worked or hinted):
        return False
    texts = fields.texts(field.text)
    if field.last_step in NAMES["error_types"]:
        return not keys.sources and not set(texts) <= {"0", "1", ""} and all(map(is_number, filter(None, texts)))
    pairs = zip(fields.texts(field.key), fields.texts(keys.read), strict=True)
    return any(texts) and (not keys.sources or any(other and other != own for other, own in pairs))


def _is_part(field: Field, fields: Fields, questions: Questions) -> bool:
    name = field.last_step
    hinted = _HINTS["question"].search(name) or fold(str(field.address[0])) in NAMES["options"]
    if (_HINTS["key"].search(name) or name in NAMES["solution"]) and field not in questions.options:
        return False
    if not (hinted or name in NAMES["vague"] + NAMES["context"] or field in questions.options):
        # Under any name, sentences with numbers may be the passage of a question that has none.
        cells = (row for row in fields.rows if _FACTS.search(str(field.of(row))[:1000]))
        return any(not re.search(r"\d", str([part.of(row) for part in questions.parts])) for row in cells)
    texts = fields.texts(lambda row: chats.said(field.of(row), "asks") or as_text(field.of(row)))
    return any(text not in question for text, question in zip(texts, fields.texts(questions.read), strict=True))
