"""Reading and copying Moodle's GIFT format: a question in each paragraph, with its answers in braces."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple

from wellposed.data.readers.contents import Changes, Contents, Plan, Record
from wellposed.data.readers.markup import html_to_text, text_to_html
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError

_COMMENTS = re.compile(r"^[ \t]*(//|\$CATEGORY:).*\n?", re.MULTILINE)
_QUESTION = re.compile(
    r"\s*(?>(?:::(?P<title>(?:\\.|[^\\])*?)::)?)\s*(?>(?:\[(?P<format>html|moodle|plain|markdown)\])?)"
    r"(?P<before>(?>(?:\\.|[^\\{])*))\{(?P<answers>(?>(?:\\.|[^\\}])*))\}(?P<after>.*)",
    re.DOTALL,
)
_ANSWER = re.compile(r"(?P<mark>[=~])\s*(?:%(?P<credit>-?\d+(?:\.\d+)?)%)?(?P<text>(?:\\.|[^\\=~#])*)", re.DOTALL)
_TRUTH = {"T": "true", "TRUE": "true", "F": "false", "FALSE": "false"}
_MARKED = re.compile(r"(?<![\\^_])\{\s*([#=~]|(T|F|TRUE|FALSE)\s*[#}])|\A\s*::.*::")


class _Answers(NamedTuple):
    key: str | None
    options: list[str] | None = None


def is_gift(file: TextFile) -> bool:
    top = [text for _, typed in islice(_paragraphs(file), 20) if (text := _COMMENTS.sub("", typed).strip())]
    return 2 * sum(bool(_MARKED.search(text)) for text in top) > len(top)


def read_gift(file: TextFile) -> Contents:
    def questions() -> Iterator[tuple[str, re.Match[str] | None]]:
        for place, typed in _paragraphs(file):
            if text := _COMMENTS.sub("", typed).strip():
                found = _QUESTION.fullmatch(text)
                if re.search(r"(?<!\\)\{", found["after"] if found else text):
                    raise InputError(
                        f"{file.name}, {place}: expected one pair of braces, around the answers; "
                        r"put an empty line between two questions, and write any other brace as \{"
                    )
                yield place, found

    def records() -> Iterator[Record]:
        return ((place, _cells(found)) for place, found in questions() if found)

    def copy(target: Path, plan: Plan) -> None:
        def parts() -> Iterator[tuple[str, str]]:
            for place, typed in _paragraphs(file):
                if plan.get(place, {}) is None:  # a category also holds for the questions after this one
                    yield "", "".join(f"{line}\n\n" for line in typed.splitlines() if line.startswith("$CATEGORY:"))
                yield place, typed

        file.copy(target, plan, parts(), _rewrite)

    skipped = [place for place, found in questions() if not found]
    notes = [f"{file.name}: text with no answers in braces was skipped, first at {place}" for place in skipped[:1]]
    return Contents(file.name, ["id", "question", "options", "answer"], records, tuple(notes), copy, (".gift", ".txt"))


def _paragraphs(file: TextFile) -> Iterator[tuple[str, str]]:
    """Each with the empty lines after it. A list with no empty line comes in parts, so that memory stays flat."""
    start, typed = 0, ""
    for empty, run in groupby(file.lines(), key=lambda line: not line[1].strip()):
        while lines := list(islice(run, 1000)):
            if typed and not empty:
                yield f"line {start}", typed
                typed = ""
            start, typed = start if typed else lines[0][0], typed + "".join(text for _, text in lines)
    yield f"line {start}", typed


def _cells(found: re.Match[str]) -> dict[str, Any]:
    def plain(text: str) -> str:
        text = re.sub(r"\\([~=#{}:\\n])", lambda match: match[1].replace("n", "\n"), text).strip()
        return html_to_text(text) if found["format"] == "html" else text

    answers = _answers(found["answers"].strip())
    return {
        "id": plain(found["title"] or ""),
        "question": plain(f"{found['before']}_____{found['after']}" if found["after"].strip() else found["before"]),
        "options": answers.options and list(map(plain, answers.options)),
        "answer": answers.key and plain(answers.key),
    }


def _answers(text: str) -> _Answers:
    """An essay, a matching task and a range of numbers have no key."""
    if truth := _TRUTH.get(text.partition("#")[0].strip().upper()):
        return _Answers(truth)
    numeric = text.startswith("#")
    text = re.split(r"(?<!\\)####", text)[0].removeprefix("#").strip()  # what follows is feedback
    if not text or "->" in text:
        return _Answers(None)
    given = list(_ANSWER.finditer(text if text[0] in "=~" else f"={text}"))
    credits = [float(answer["credit"] or 100 * (answer["mark"] == "=")) for answer in given]
    right = [
        answer["text"].strip() for answer, credit in zip(given, credits, strict=True) if credit == max(credits) > 0
    ]
    if numeric:
        return _Answers(right[0].partition(":")[0] if right and ".." not in right[0] else None)
    if any(answer["mark"] == "~" for answer in given):
        return _Answers("; ".join(right[:1] if max(credits) == 100 else right), [answer["text"] for answer in given])
    return _Answers(right[0] if right else None)


def _rewrite(typed: str, changes: Changes) -> str:
    found = _QUESTION.fullmatch(text := _COMMENTS.sub("", typed).strip())
    assert found is not None

    def escaped(new: Any) -> str:
        new = text_to_html(str(new)) if found["format"] == "html" else str(new)
        return re.sub(r"[~=#{}:\\]", r"\\\g<0>", new).replace("\n", r"\n")

    before, answers, after = found["before"], found["answers"], found["after"]
    if ("question",) in changes:
        before, gap, after = escaped(changes["question",]).partition("_____")
        before += "" if gap else " "
    if (key := changes.get(("answer",))) is not None:
        if options := _cells(found)["options"]:
            marks = ("=" if option == key else "~" for option in options)
            answers = _ANSWER.sub(lambda answer: next(marks) + answer["text"], answers)
        else:
            numeric = answers.lstrip().startswith("#") and re.fullmatch(r"-?[\d.]+", str(key))
            answers = ("#" if numeric else "=") + escaped(key)
    comments = "".join(match[0] for match in _COMMENTS.finditer(typed))
    return f"{comments}{text[: found.start('before')]}{before}{{{answers}}}{after}"
