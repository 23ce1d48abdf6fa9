"""The soundness check's first call: a model's doubts about a problem, each with a chance."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from wellposed.definitions import Definition
from wellposed.errors import InputError, ReplyError
from wellposed.lm import Predictor
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.programs.checking.quotes import locate_quote
from wellposed.programs.checking.replies import read_chance, said
from wellposed.programs.checking.risk import WORTH_A_LOOK, Doubt
from wellposed.signatures.checking import with_guide
from wellposed.signatures.soundness import NO_KEY, Screen, angle, screening_guide, with_inputs
from wellposed.taxonomy import Taxonomy
from wellposed.text import language

_BAR = re.compile("[|｜]")
_SPACED_BAR = re.compile(r"(?:^|\s)\|\s|｜")  # a bar without spaces is more likely part of |x|
_NUMBERING = re.compile(r"^\s*\d[.)]\s+")


class Screener(Predictor):
    """Refuses a reply whose doubts cannot be read, before it is cached: an unread doubt must not clear a problem."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        super().__init__(Screen)
        self.taxonomy = taxonomy

    def accept(self, outputs: dict[str, Any]) -> dict[str, Any]:
        read_doubts(outputs["doubts"], self.taxonomy)
        return outputs

    def inputs(
        self, question: str, key: str | None, definitions: Mapping[str, Definition], vote: int
    ) -> dict[str, Any]:
        signature: Any = with_guide(self.signature, screening_guide(definitions, language(question)))
        extra = angle(vote)
        return {"signature": with_inputs(signature, *extra), "question": question, "key": key or NO_KEY, **extra}

    def doubts(self, question: str, key: str | None, definitions: Mapping[str, Definition], vote: int) -> list[Doubt]:
        reply = self(**self.inputs(question, key, definitions, vote))
        return [
            replace(doubt, quote=locate_quote(doubt.quote, question))
            for doubt in read_doubts(reply.doubts, self.taxonomy)
            if key or doubt.error_type != ANSWER_KEY
        ]


def read_doubts(text: str, taxonomy: Taxonomy) -> list[Doubt]:
    """The lines "chance | type | quote | reason". A table's heading, or a sentence that runs on, is passed over."""
    lines = [_NUMBERING.sub("", line).strip(" \t|") for line in text.splitlines()]
    graded = [cells for line in lines if len(cells := _BAR.split(line, maxsplit=2)) > 1 and _has_number(cells[:2])]
    if not graded and said(text):
        raise ReplyError("the model's doubts have no chance beside them")
    return [doubt for cells in graded if (doubt := _read_doubt(*cells, taxonomy=taxonomy))]


def _has_number(cells: list[str]) -> bool:
    return any(read_chance(cell) is not None for cell in cells) or cells[0].strip().isdigit()


def _read_doubt(first: str, second: str, rest: str = "", *, taxonomy: Taxonomy) -> Doubt | None:
    chance, name = read_chance(first), second
    if chance is None:
        chance, name = read_chance(second), first
    names = []
    with suppress(InputError):
        names = taxonomy.normalise(name.replace("/", ","))
    if chance is not None and names:
        *quote, reason = (_SPACED_BAR if _SPACED_BAR.search(rest) else _BAR).split(rest, maxsplit=1)
        return Doubt(chance, names[0], "".join(quote), said(reason))
    if chance is not None and chance < WORTH_A_LOOK:  # such as "1 | None | | It is fine."
        return None
    raise ReplyError(f"the model's doubt has no chance, or no known type: {first.strip()!r}, {second.strip()!r}")
