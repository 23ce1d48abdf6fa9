"""The fields that a source offers, nested ones too, with what its first rows hold in them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from wellposed.answers import final_answer
from wellposed.data.layouts import chats
from wellposed.data.readers.cells import as_text, is_blank, is_number, printed_list
from wellposed.data.readers.columns import KNOWN, NAMES, fold, no_question_column
from wellposed.data.readers.contents import Address, Cells, Contents, value_at
from wellposed.errors import InputError

_SAMPLE_ROWS = 1000
_DEPTH = 3
_SHORT_REPLY = re.compile(r"(\S{1,60} ){0,2}\S{1,60}")


class Field(NamedTuple):
    """A column, or a place inside its cells. `name` is the dotted path, and `chat` whether it holds turns."""

    name: str
    address: Address
    chat: bool = False

    @property
    def last_step(self) -> str:
        return fold(str(self.address[-1]))

    @property
    def worked(self) -> bool:
        """Whether it holds a solution, which gives a key only where it marks one."""
        return self.chat or self.last_step in NAMES["solution"]

    def of(self, cells: Cells) -> Any:
        return value_at(cells, self.address)

    def text(self, cells: Cells) -> str:
        """Of a chat, this is the reply."""
        return as_text(chats.said(self.of(cells), "replies") if self.chat else self.of(cells))

    def key(self, cells: Cells) -> str:
        text = self.text(cells)
        if not text or is_number(text):
            return text
        if answer := final_answer(text):
            return answer
        if self.worked and not _SHORT_REPLY.fullmatch(text):
            return ""
        return "; ".join(printed_list(text)) or text

    def is_in(self, others: Sequence["Field"]) -> bool:
        """Whether it is one of them, or a place inside one."""
        return any(self.address[: len(other.address)] == other.address for other in others)


class Fields:
    """Iterates over the fields that are not themselves objects, the columns first.

    `known` is the entry under `sets` in known.yaml that they match, or the like for a table with no header.
    """

    def __init__(self, contents: Contents) -> None:
        self.source, self.columns = contents.name, contents.columns
        self.rows = [cells for _, cells in islice(contents.records(), _SAMPLE_ROWS)]
        inner = dict.fromkeys(address for cells in self.rows for address in _addresses(cells, ()))
        self.objects = {address[:-1] for address in inner}
        addresses = [*((name,) for name in self.columns), *(address for address in inner if len(address) > 1)]
        self._all = [self._field(".".join(map(str, address)), address) for address in addresses]
        self.known: Mapping[str, Any] = contents.guessed or next(filter(self._match, KNOWN["sets"]), {})

    def __iter__(self) -> Iterator[Field]:
        return (field for field in self._all if field.address not in self.objects)

    def named(self, names: Sequence[str], *, under: Address = (), objects: bool = False) -> list[Field]:
        """Those with one of these paths, from the top or from the object `under`, in the order of `names`."""
        order = {fold(name): position for position, name in reversed(list(enumerate(names)))}
        prefix = fold("".join(map(str, under)))
        found = [
            (order[name], field)
            for field in (self._all if objects else self)
            if (name := fold(field.name).removeprefix(prefix if field.address[: len(under)] == under else "")) in order
        ]
        return [field for _, field in sorted(found, key=lambda pair: pair[0])]

    def nested(self, names: Sequence[str]) -> list[Field]:
        """Those inside a cell whose last step is one of these folded names."""
        inner = [field for field in self if len(field.address) > 1]
        return [field for name in names for field in inner if field.last_step == name]

    def values(self, field: Field) -> list[Any]:
        """What the first rows hold, without the blanks."""
        return [value for cells in self.rows if not _is_empty(value := field.of(cells))]

    def texts(self, read: Callable[[Cells], str | None]) -> list[str]:
        """What `read` gives for each of the first rows."""
        texts = [""] * len(self.rows)
        for at, row in enumerate(self.rows):
            with suppress(InputError):  # a broken cell is reported later, with its place
                texts[at] = read(row) or ""
        return texts

    def joined(self, names: str) -> list[Field]:
        """The fields that the user names as `A+B`."""
        return [self.chosen(name) for name in ([names] if names in self.columns else names.split("+"))]

    def chosen(self, name: str) -> Field:
        """The field that the user names: a column, its number if it has no name, or a path such as `a.b.0`."""
        exact = [field for field in self._all if field.name == name]
        if found := exact or self.named([name, f"column {name}"], objects=True):
            return found[0]
        first, *steps = re.split(r"[.\[]", name.replace("]", ""))
        for column in self.named([first], objects=True)[:1]:
            field = self._field(name, (*column.address, *(int(s) if re.fullmatch(r"-?\d+", s) else s for s in steps)))
            if self.values(field):
                return field
        raise no_question_column(self.source, [field.name for field in self], name)

    def _field(self, name: str, address: Address) -> Field:
        return Field(name, address, any(map(chats.is_chat, self.values(Field(name, address))[:20])))

    def _match(self, known: Mapping[str, Any]) -> bool:
        """Whether these are a well-known set's columns, and no other column is plainly the question."""
        has = self.named(known["has"])
        return len(has) == len(known["has"]) and set(self.named(NAMES["question"])) <= set(has)


def _addresses(holder: Mapping[Any, Any], above: Address) -> Iterator[Address]:
    for key, value in islice(holder.items(), 200):  # an object with more keys is data, not a layout
        yield (address := (*above, key))
        if isinstance(value, dict) and len(address) < _DEPTH:
            yield from _addresses(value, address)


def _is_empty(value: Any) -> bool:
    missing = type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)
    return missing or is_blank(value) or (isinstance(value, list) and not value)
