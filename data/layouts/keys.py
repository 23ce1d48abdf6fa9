"""A bank's keys: finding the fields that hold them, reading one from a record, and putting a new one in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from wellposed.answers import answer_spans
from wellposed.data.layouts import chats, choices
from wellposed.data.layouts.fields import Field, Fields
from wellposed.data.layouts.questions import Questions
from wellposed.data.readers.cells import as_json, is_number, unpacked
from wellposed.data.readers.columns import NAMES, listed
from wellposed.data.readers.contents import Cells, Changes
from wellposed.errors import InputError

# 7,5 shows that a column's comma is decimal, unless the column also has 7.5, 1,250,000, a list or LaTeX.
_DECIMAL_COMMA = re.compile(r"[^\d(\[]*(0,\d+|\d[\d.]*,(\d\d?|\d{4,}))\D*")
_NO_DECIMAL_COMMA = re.compile(r"\.(\d\d?|\d{4,})(?!\d)|(?<![\d.])0\.\d|,\d+[,.]\d|, |\\")
_WITH_DECIMAL_COMMA = re.compile(r"([^\d(\[]*)([1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,(\d+))?(\D*)")  # 7,5 or 1.250
_LIKE_A_KEY = re.compile(r"\d|\\|^\(?[A-J]\)?$")
_IDENTIFIER = re.compile(r"[A-Za-z]{2,}[-_/]?\d[\w-]*|[0-9a-f-]{16,}")
_NUMBER = re.compile(r"-?\d+(?:[.,/]\d+)*")


class Keys:
    """The first of the `sources` that has a key for a row gives it. `responses` hold models' replies, which test it.

    Keys that name an option by its number count from `first_index`. If `index_unclear`, that might be 0 or 1, and no
    row can be judged. With a `decimal_comma`, they write one and a half as 1,5.
    """

    def __init__(self, fields: Fields, questions: Questions, column: str | None, responses: str | None) -> None:
        chosen = None if column is None else fields.chosen(column)
        if chosen and chosen.address in fields.objects:
            inner = [field.name for field in fields if field.is_in([chosen])]
            raise InputError(f"{fields.source}: {chosen.name!r} holds an object; name one of {listed(inner)}")
        self._questions, self._trim = questions, fields.known.get("trim")
        self.responses = _responses(fields, responses, chosen)
        self._possible = [key for key in _possible(fields, questions) if not key.is_in(self.responses)]
        self.sources = [chosen] if chosen else _needed(fields, self._possible)
        self._examples = {key: next(iter(fields.values(key)), None) for key in self.sources + self._possible}
        texts = fields.texts(self.sources[0].key) if self.sources else []
        self.decimal_comma = any(map(_DECIMAL_COMMA.fullmatch, texts)) and not any(map(_NO_DECIMAL_COMMA.search, texts))
        self.first_index, self.index_unclear = self._numbering(fields)

    def read(self, cells: Cells, question: str = "") -> str | None:
        """The key as a value: for a multiple-choice question, the text of the right option."""
        key = next(filter(None, (source.key(cells) for source in self.sources)), "")
        key = self._named_options(key, cells, question) or key
        if self.decimal_comma and (found := _WITH_DECIMAL_COMMA.fullmatch(key)):
            key = found[1] + found[2].replace(".", "") + f".{found[3] or ''}".rstrip("0").rstrip(".") + found[4]
        return (re.sub(self._trim, "", key) if self._trim else key) or None

    def responses_of(self, cells: Cells) -> tuple[str, ...]:
        """A reply from which the key itself was taken could only agree with it, so it is left out."""
        replies = [reply for held in self.responses for reply in chats.responses_in(unpacked(held.of(cells)))]
        source = next((source for source in self.sources if replies and source.key(cells)), None)
        solution = source.text(cells) if source and source.worked else None
        return tuple(reply for reply in replies if reply != solution)

    def changes(self, cells: Cells, key: str, editable: Sequence[Field]) -> Changes:
        """Put a new key in, in the form of the old one, and also where an `editable` field repeats that."""
        plain = [source for source in self.sources if not source.worked]
        source = next(iter([source for source in self.sources if source.key(cells)] + plain), None)
        if source is None:
            raise InputError("the row has no place for a key; add a column named 'answer'")
        old, options = source.key(cells), self._questions.options_of(cells)
        named = self._named_options(old, cells, question := self._questions.read(cells))
        value = key = key.replace(".", ",") if self.decimal_comma and is_number(key) else key
        if options or named:
            options = options or choices.options_within(question)
            found = [options.index(key)] if key in options else choices.positions(key, None)
            if len(found) != 1 or found[0] >= len(options):
                raise InputError(f"the new key {key!r} is none of the row's options")
            value = options[found[0]]
            key = choices.naming(found[0], old, self.first_index) if named else value
        new_for = {_bare(named or old): value, _bare(old): key}
        changes = {source.address: self._rekeyed(source, cells, key)}
        for other in (field for field in self._possible if field != source and field in editable):
            if (held := _bare(other.key(cells))) in map(_bare, (key, value)):
                continue
            if held and held in new_for:
                changes[other.address] = self._rekeyed(other, cells, new_for[held])
            elif held or _bare(old) in map(_bare, _NUMBER.findall(other.text(cells))):
                raise InputError(f"{other.name!r} would contradict the new key")
        return changes

    def _numbering(self, fields: Fields) -> tuple[int | None, bool]:
        options = self._questions.options
        numbered = len(options) > 1 and re.search(r"[01]$", options[0].name)  # as "option 1" is
        known = int(numbered[0]) if numbered else fields.known.get("first_index")
        with suppress(InputError):  # a broken cell is reported later, with its place
            keyed = [(key.of(row), row) for key in self.sources[:1] for row in fields.rows if key.key(row)]
            return choices.find_first_index([(cell, self._questions.options_of(row)) for cell, row in keyed], known)
        return None, False

    def _named_options(self, key: str, cells: Cells, question: str) -> str | None:
        """The text of the options that the key names, if it does not give a text itself."""
        if not (found := choices.positions(key, self.first_index)):
            return None
        options = self._questions.options_of(cells) or ([] if key[0].isdigit() else choices.options_within(question))
        if (key in options and self.first_index is None) or not all(0 <= at < len(options) for at in found):
            return None
        return "; ".join(options[at] for at in found)

    def _rekeyed(self, source: Field, cells: Cells, key: str) -> Any:
        """A solution takes a new final answer only if its working does not lead to another number."""
        cell = source.of(cells)
        text = cell if isinstance(cell, str) and not source.chat else source.text(cells)
        if spans := answer_spans(text):
            working = text[: min(spans)[0]]
            if any(_bare(number) != _bare(key) for number in _NUMBER.findall(working)[-1:]):
                raise InputError(f"the working in {source.name!r} would contradict the new key")
            key = working + key + text[max(spans)[1] :]
        return chats.with_said(cell, "replies", key) if source.chat else _typed(key, self._examples[source])


def _responses(fields: Fields, named: str | None, key: Field | None) -> list[Field]:
    """The columns that the user names, or the first with a usual name that is no count and not the chosen key."""
    if named is None:
        usual = [field for field in fields.named(NAMES["responses"], objects=True) if not (key and key.is_in([field]))]
        return [field for field in usual if not all(is_number(str(cell)) for cell in fields.values(field))][:1]
    chosen = fields.joined(named)
    if key and key in chosen:
        raise InputError(f"{fields.source}: {key.name!r} cannot be both the key and the responses that test it")
    return chosen


def _possible(fields: Fields, questions: Questions) -> list[Field]:
    """Every field that could hold a key, the likeliest first."""

    def anywhere(kind: str) -> list[Field]:
        return fields.named(NAMES[kind]) + fields.nested(NAMES[kind])

    vague = fields.named(NAMES["vague_key"]) + (fields.named(NAMES["choice"]) if questions.options else [])
    keys = fields.named(NAMES["answer"]) + anywhere("key") + anywhere("answer")
    keys += [field for field in vague if _holds_keys(fields, field, questions)]
    keys += anywhere("solution") + [field for field in fields if field.chat]
    return [key for key in keys if key.chat or key not in questions.parts]


def _needed(fields: Fields, possible: list[Field]) -> list[Field]:
    """Of the fields that could hold a key, those that the first rows need."""
    if "answer" in fields.known:
        return fields.named(fields.known["answer"])[:1]
    keys, lacking = [], set(range(len(fields.rows)))
    for key in possible:
        given = {at for at, text in enumerate(fields.texts(key.key)) if text} if lacking else set()
        if given & lacking:
            keys.append(key)
        lacking -= given
    return keys or [key for key in possible[:1] if key in fields.named(NAMES["answer"])]  # for a later row


def _holds_keys(fields: Fields, field: Field, questions: Questions) -> bool:
    """A name such as `correct`, `key` or `result` may also head flags, ids or verdicts."""
    texts = list(filter(None, fields.texts(field.key)))
    if any(isinstance(as_json(value), bool) for value in fields.values(field)):
        return False
    if questions.options:
        given = set(fields.texts(lambda row: field.key(row) * (field.key(row) in questions.options_of(row))))
        fitting = [text for text in texts if text in given or choices.positions(text, 0)]
    elif len(texts) > 1 and set(texts) <= {"0", "1", "0.0", "1.0"}:
        return False
    else:
        fitting = [text for text in texts if _LIKE_A_KEY.search(text) and not _IDENTIFIER.fullmatch(text)]
    return bool(texts) and 2 * len(fitting) >= len(texts)


def _bare(key: str) -> str:
    """Enough to see that two columns hold one key, as `$1,200` and `1200.0` do."""
    return re.sub(r"[$,\s]|\.0+$", "", key)


def _typed(key: str, example: Any) -> Any:
    """A column of numbers or of lists stays one."""
    if isinstance(example, list):
        return [_typed(part, example[0]) for part in key.split("; ")]
    if example is None or isinstance(example, str) or not is_number(key):
        return key
    return float(key) if isinstance(example, float) else Decimal(key) if "." in key else int(key)
