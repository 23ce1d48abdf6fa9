"""What Moodle's two formats share: a question's text, which may be HTML, and the key that its answers make."""

import re
from collections.abc import Sequence
from html import escape
from html.parser import HTMLParser
from typing import Any, NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from wellposed.data.readers.cells import picture_name
from wellposed.errors import InputError

WHOLE_KINDS = ("numerical", "shortanswer", "multichoice", "truefalse", "essay")
"""The kinds of question whose text is a whole problem. Others hold variables, gaps, their own key, or half a task."""

# A power or a fraction must not lose its shape.
_OPENS = {"sup": "^(", "sub": "_(", "br": "\n", "li": "\n"}
_CLOSES = {"sup": ")", "sub": ")", "td": " | ", "th": " | "} | dict.fromkeys(("p", "div", "tr", "ul", "ol"), "\n")
_HTML = re.compile(r"</\w+>|<(br|img)\b[^<]*>|&#?\w+;")
_MORE_THAN_LINES = re.compile(r"<(?!/?(p|br)\b)[a-z]", re.IGNORECASE)
_PICTURE = re.compile(r"<img\b[^<>]*>|<svg\b.*", re.IGNORECASE | re.DOTALL)
_TOLERANCE = re.compile(r"\s*\(tolerance [^()]*\)$")


class Answer(NamedTuple):
    text: str
    credit: float
    tolerance: str = ""
    feedback: str = ""


class Answers(NamedTuple):
    """A question's answers. Unless it takes a `single` one, all with credit are right. The key has the first unit."""

    kind: str
    given: Sequence[Answer] = ()
    single: bool = True
    units: Sequence[str] = ()
    feedback: str = ""

    @property
    def right(self) -> list[int]:
        least = max((answer.credit for answer in self.given), default=0) if self.single else 0
        return [at for at, answer in enumerate(self.given) if answer.credit > 0 and answer.credit >= least]

    @property
    def key(self) -> str | None:
        right = [self.given[at] for at in self.right]
        if not right or not self.single:
            return "; ".join(answer.text for answer in right) or None
        tolerance = [f"(tolerance {right[0].tolerance})"] if right[0].tolerance.strip("0. ") else []
        return " ".join([right[0].text, *self.units[:1], *tolerance])

    def change(self, key: str) -> tuple[int, int | str]:
        """The right answer's position, and its new text, or the position of the option that takes over its credit."""
        if len(self.right) != 1 or not self.single:
            raise InputError("the question has no single right answer to change")
        old, texts = self.given[at := self.right[0]], [answer.text for answer in self.given]
        if re.search(rf"(?<![\w.]){re.escape(old.text)}(?!\.?\w)", f"{old.feedback} {self.feedback}"):
            raise InputError("the question's feedback gives the old key")
        if self.kind in ("multichoice", "truefalse"):
            if key not in texts or old.feedback or self.given[texts.index(key)].feedback:
                raise InputError("the new key is none of the options, or their feedback would no longer fit")
            return at, texts.index(key)
        typed = _TOLERANCE.sub("", key)
        text = typed.removesuffix("".join(self.units[:1])).strip()
        if self.kind == "numerical" and (not re.fullmatch(r"-?\d*\.?\d+", text) or (self.units[1:] and text == typed)):
            raise InputError(f"the new key is not a decimal number{''.join(f' with {u!r}' for u in self.units[:1])}")
        if text in texts:
            raise InputError("another of the question's answers has the new key")
        return at, text


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        picture = f"[image: {alt}]" if (alt := dict(attrs).get("alt")) else "[image]"
        self.parts.append(picture if tag == "img" else _OPENS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self.parts.append(_CLOSES.get(tag, ""))

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # not in a script or a style sheet
            self.parts.append(re.sub(r"\s+", " ", data))


def plain(source: str, form: str) -> str:
    """The text that a student reads. `form` is Moodle's name for the format of its `source`."""
    if not _is_html(source, form):
        return source.replace("\xa0", " ").strip()
    parser = _Text()
    parser.feed(source)
    parser.close()
    text = re.sub(r"\^\((st|nd|rd|th)\)", r"\1", "".join(parser.parts))
    lines = re.sub(r"([\^_])\((\w+)\)", r"\1\2", text).split("\n")
    return "\n".join(filter(None, (line.strip().removesuffix(" |") for line in lines)))


def cells_of(name: str, source: str, form: str, answers: Answers, whole: str, files: str = "") -> dict[str, Any]:
    """A question's record. `media` stands for the pictures in its `whole` source, options too, and for its `files`."""
    options = [answer.text for answer in answers.given] if answers.kind == "multichoice" else None
    cells = {"id": name, "question": plain(source, form), "options": options, "answer": answers.key}
    pictures = "".join(_PICTURE.findall(whole)) + files
    return cells | ({"media": picture_name(pictures.encode())} if pictures else {})


def reworded(source: str, form: str, text: str) -> str:
    """The source of a new text. In HTML only the words that differ are replaced, so pictures and tables stay."""
    if not _is_html(source, form):
        return text
    old, new = (re.findall(r"\w+|\W", each) for each in (plain(source, form), text))
    start = max(Prefix.similarity(old, new) - 1, 0)  # one more, so that added words have a place to go
    end = Postfix.similarity(old[start + 1 :], new[start + 1 :])
    for skip in (0, 1):
        was, now = (_as_html("".join(words[start + skip : len(words) - end])) for words in (old, new))
        for found in re.finditer(re.escape(was), source) if was else ():
            if plain(candidate := source[: found.start()] + now + source[found.end() :], form) == text:
                return candidate
    if _MORE_THAN_LINES.search(source):
        raise InputError("the new wording crosses a picture, a table or styled words, which would be lost")
    return _as_html(text)


def _is_html(source: str, form: str) -> bool:
    """Moodle's own format, the default, is text in which HTML is allowed."""
    return form == "html" or (form.startswith("moodle") and bool(_HTML.search(source)))


def _as_html(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br>")
