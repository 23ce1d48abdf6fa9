"""A label set, and the one place where a written label becomes its canonical name."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from wellposed.errors import InputError
from wellposed.findings import EvidenceKind, Severity, usual_severity
from wellposed.values import Value

NONE = "None"
"""The column of sound problems in scores. It is never a label: a sound problem has an empty list."""

_SEPARATORS = re.compile(r"[;,、；，\n]")


def _fold(label: str) -> str:
    """Drop what people and models vary: case, width, spacing, quotes and brackets."""
    return re.sub(r"[\s_\-.。:'\"`*()\[\]“”‘’]+", "", unicodedata.normalize("NFKC", label).casefold())


_NO_ERROR = frozenset(map(_fold, ["", NONE, "no error", "no errors", "sound", "无", "無", "无错误"]))


def split_labels(cell: str) -> list[str]:
    """The labels written in one cell, without the words that mean "no error"."""
    return [part.strip() for part in _SEPARATORS.split(cell) if _fold(part) not in _NO_ERROR]


class ErrorType(Value):
    """One label. `evidence` lists the kinds of proof that can support a finding of this type.

    `severity` is that of its findings, unless evidence shows that the problem has no single answer.
    """

    name: str = Field(min_length=1)
    title: str = ""
    definition: str = ""
    aliases: tuple[str, ...] = ()
    evidence: tuple[EvidenceKind, ...] = ()
    severity: Severity = Field(default_factory=lambda given: usual_severity(given.get("name", "")))

    @model_serializer(mode="wrap")
    def _drop_usual_severity(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Files that declare no severity keep their content, and so their fingerprints."""
        fields: dict[str, Any] = dump(self)
        if self.severity == usual_severity(self.name):
            fields.pop("severity", None)
        return fields


class Taxonomy(Value):
    """A set of labels. `subject` tells the model what kind of text it is labelling."""

    name: str
    types: tuple[ErrorType, ...] = Field(min_length=1)
    subject: str = "math word problem"

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        owners: dict[str, ErrorType] = {}
        for kind in self.types:
            if split_labels(kind.name) != [kind.name]:
                raise ValueError(f"{kind.name!r} cannot name a type: it means 'no error' or holds a separator")
            for spelling in filter(None, (kind.name, kind.title, *kind.aliases)):
                if (owner := owners.setdefault(_fold(spelling), kind)) is not kind:
                    raise ValueError(f"{spelling!r} names both {owner.name!r} and {kind.name!r}")
        return self

    @classmethod
    def from_labels(cls, labels: Iterable[Iterable[str]], *, name: str = "custom", subject: str = "text") -> Self:
        """Infer the types from each row's labels. The first spelling of a label is its name."""
        names: dict[str, str] = {}
        for row in labels:
            for label in split_labels(row if isinstance(row, str) else ";".join(row)):
                names.setdefault(_fold(label), label)
        if not names:
            raise InputError("cannot infer a taxonomy: no row has a label")
        return cls(name=name, subject=subject, types=tuple(ErrorType(name=label) for label in names.values()))

    @property
    def names(self) -> list[str]:
        return [kind.name for kind in self.types]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {
            _fold(spelling): kind.name
            for kind in self.types
            for spelling in (kind.name, kind.title, kind.name + kind.title, kind.title + kind.name, *kind.aliases)
            if spelling
        }

    def __getitem__(self, name: str) -> ErrorType:
        return {kind.name: kind for kind in self.types}[name]

    def normalise(self, labels: str | Iterable[str]) -> list[str]:
        """Canonical names in the taxonomy's order. An unknown label raises `InputError`."""
        found = set()
        for cell in [labels] if isinstance(labels, str) else labels:
            # A title may hold a comma, so try the whole cell before splitting it.
            for label in [cell] if _fold(cell) in self._spellings else split_labels(cell):
                if _fold(label) not in self._spellings:
                    raise InputError(f"unknown label {label!r}; {self.name} has {', '.join(self.names)}")
                found.add(self._spellings[_fold(label)])
        return [name for name in self.names if name in found]

    def supported_by(self, evidence: EvidenceKind) -> list[str]:
        """The types that this kind of evidence can support."""
        return [kind.name for kind in self.types if evidence in kind.evidence]
