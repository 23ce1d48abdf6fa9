"""Reading and copying Moodle's GIFT format: a question in each paragraph, with its answers in braces."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from wellposed.data.readers.contents import Changes, Contents, Plan, Record, keyed_contents
from wellposed.data.readers.moodle import WHOLE_KINDS, Answer, Answers, cells_of, plain, reworded
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError

_COMMENTS = re.compile(r"^[ \t]*(//|\$CATEGORY:).*\n?", re.MULTILINE)
_QUESTION = re.compile(
    r"\s*(?>(?:::(?P<title>(?:\\.|[^\\])*?)::)?)\s*(?>(?:\[(?P<format>html|moodle|plain|markdown)\])?)"
    r"(?P<before>(?>(?:\\.|[^\\{])*))\{(?P<answers>(?>(?:\\.|[^\\}])*))\}(?P<after>.*)",
    re.DOTALL,
)
_ANSWER = re.compile(
    r"(?!\s*\Z)\s*(?P<weight>(?P<mark>[=~]?)\s*(?:%(?P<credit>-?\d+(?:\.\d+)?)%)?)\s*"
    r"(?:\[(?P<format>html|moodle|plain|markdown)\])?(?P<text>(?:\\.|[^\\=~#])*)#?(?P<feedback>(?:\\.|[^\\=~])*)",
    re.DOTALL,
)
_GAP = "_____"
_TRUTH = {"T": "true", "TRUE": "true", "F": "false", "FALSE": "false"}
_MARKED = re.compile(r"(?<![\\^_])\{\s*([#=~]|(T|F|TRUE|FALSE)\s*[#}])|\A\s*::.*::")


def is_gift(file: TextFile) -> bool:
    top = [text for _, typed in islice(file.paragraphs(), 20) if (text := _COMMENTS.sub("", typed).strip())]
    return 2 * sum(bool(_MARKED.search(text)) for text in top) > len(top)


def read_gift(file: TextFile) -> Contents:
    skipped: dict[str, str] = {}  # complete after the first pass, which finds the columns

    def records() -> Iterator[Record]:
        for number, typed in file.paragraphs():
            found = _QUESTION.fullmatch(text := _COMMENTS.sub("", typed).strip())
            if re.search(r"(?<!\\)\{", found["after"] if found else text):
                raise InputError(
                    f"{file.name}, line {number}: expected one pair of braces, around the answers; "
                    r"put an empty line between two questions, and write any other brace as \{"
                )
            if found and (answers := _answers(found)[0]).kind in WHOLE_KINDS:
                title, form = _unescaped(found["title"] or "").strip(), found["format"] or "moodle"
                yield f"line {number}", cells_of(title, _source(found), form, answers, _unescaped(text))
            elif text:
                skipped[f"line {number}"] = "matching" if found else "description"

    def copy(out: BinaryIO, plan: Plan) -> None:
        def parts() -> Iterator[tuple[str, None, str]]:
            for number, typed in file.paragraphs():
                if (place := f"line {number}") in plan.gone:  # a category also holds for the questions after this one
                    categories = [line for line in typed.splitlines() if line.startswith("$CATEGORY:")]
                    yield "", None, "".join(f"{line}\n\n" for line in categories)
                yield place, None, typed

        file.copy(parts, _rewrite, out, plan)

    return keyed_contents(file.name, records, None, skipped=skipped, copy=copy, suffixes=[".gift", ".txt"])


def _unescaped(text: str) -> str:
    return re.sub(r"\\([~=#{}:\\n])", lambda match: match[1].replace("n", "\n"), text)


def _escaped(text: str) -> str:
    return re.sub(r"[~=#{}:\\]", r"\\\g<0>", text).replace("\n", r"\n")


def _source(found: re.Match[str]) -> str:
    """Where the answers stand inside the sentence, Moodle shows a gap."""
    return _unescaped(found["before"] + (_GAP + found["after"] if found["after"].strip() else "")).strip()


def _answers(found: re.Match[str]) -> tuple[Answers, list[re.Match[str]]]:
    """The answers, and where each stands in the braces. The kinds are told apart in Moodle's own order."""
    text, *general = re.split(r"(?<!\\)####", found["answers"])
    signs = re.sub(r"\\.", "", text).strip()
    if truth := _TRUTH.get(signs.partition("#")[0].strip().upper()):
        feedback = signs.partition("#")[2]
        return Answers("truefalse", [Answer(word, word == truth, "", feedback) for word in ("true", "false")]), []
    kind = "numerical" if signs[:1] == "#" else "multichoice" if "~" in signs else "shortanswer"
    if kind == "shortanswer" and "=" in signs and "->" in signs:
        return Answers("matching"), []
    matches = list(_ANSWER.finditer(text, text.index("#") + 1 if kind == "numerical" else 0))
    given = []
    for match in matches:
        said = plain(_unescaped(match["text"]), match["format"] or found["format"] or "moodle")
        said, _, tolerance = said.partition(":") if kind == "numerical" else (said, "", "")
        credit = float(match["credit"] or 100 * (match["mark"] != "~"))
        is_range = kind == "numerical" and ".." in said  # which has no one value to test
        given.append(Answer(said.strip(), 0 if is_range else credit, tolerance.strip(), match["feedback"].strip()))
    return Answers(kind, given, kind != "multichoice" or "=" in signs, feedback="".join(general)), matches


def _rewrite(typed: str, changes: Changes) -> str:
    found = _QUESTION.fullmatch(text := _COMMENTS.sub("", typed).strip())
    assert found is not None
    before, braced, after = found["before"], found["answers"], found["after"]
    if ("question",) in changes:
        source = _escaped(reworded(_source(found), found["format"] or "moodle", changes["question",]))
        before, gap, after = source.partition(_GAP) if after.strip() else (source, "", "")
        before += "" if gap else found["before"][len(found["before"].rstrip()) :]
    if ("answer",) in changes:
        braced = _rekeyed(found, str(changes["answer",]))
    comments = "".join(match[0] for match in _COMMENTS.finditer(typed))
    return f"{comments}{text[: found.start('before')]}{before}{{{braced}}}{after}"


def _rekeyed(found: re.Match[str], key: str) -> str:
    """What stands in the braces, with one answer's text replaced or two answers' weights exchanged."""
    (answers, matches), braced = _answers(found), found["answers"]
    at, new = answers.change(key)
    if answers.kind == "truefalse":
        return re.sub(r"\w+", key.upper(), braced, count=1)
    if isinstance(new, int):
        edits = [(matches[one].span("weight"), matches[other]["weight"]) for one, other in ((at, new), (new, at))]
    else:
        old = (matches[at]["text"].partition(":")[0] if answers.kind == "numerical" else matches[at]["text"]).rstrip()
        edits = [((start := matches[at].start("text"), start + len(old)), _escaped(new))]
    for (start, end), text in sorted(edits, reverse=True):
        braced = braced[:start] + text + braced[end:]
    return braced
