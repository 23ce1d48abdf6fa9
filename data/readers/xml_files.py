"""Reading and copying XML: Moodle's quizzes, and banks with an element for each problem, such as ASDiv."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from wellposed.data.readers.columns import no_question_column, role_of
from wellposed.data.readers.contents import Changes, Contents, Plan, keyed_contents
from wellposed.data.readers.limits import MAX_LINE_CHARS, MAX_NESTING, TOO_DEEP, TOO_LONG, check_xml_size
from wellposed.data.readers.markup import html_to_text, text_to_html
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError

_NOT_QUESTIONS = ("category", "description")
_WITH_KEY = ("numerical", "shortanswer", "multichoice", "truefalse")


class _Builder(TreeBuilder):
    """Counts what the limits are set on, as the parser goes."""

    depth = chars = 0

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.depth, self.chars = self.depth + 1, 0
        if self.depth > MAX_NESTING:
            raise ParseError(TOO_DEEP)
        return super().start(tag, attrs)

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(tag)

    def data(self, data: str, /) -> None:
        self.chars += len(data)
        if self.chars > MAX_LINE_CHARS:
            raise ParseError(TOO_LONG)
        super().data(data)


def read_xml(file: TextFile, column: str | None) -> Contents:
    check_xml_size(file.name, file.path.stat().st_size)
    root = _parse(file)
    moodle = root.tag == "quiz" and root.find("question/questiontext") is not None

    def problems(tree: Element) -> dict[str, Element]:
        asked = (item for item in tree.iter("question") if item.get("type") not in _NOT_QUESTIONS)
        return {f"item {count}": item for count, item in enumerate(asked if moodle else _problems(tree, column), 1)}

    items = [(place, _moodle_cells(item) if moodle else _cells(item)) for place, item in problems(root).items()]
    if not items:
        raise no_question_column(file.name, list(dict.fromkeys(map(_name, root.iter()))), column)

    def copy(target: Path, plan: Plan) -> None:
        tree = _parse(file)
        gone = set()
        for place, item in problems(tree).items():
            if (changes := plan.get(place, {})) is None:
                gone.add(item)
            else:
                (_edit_moodle if moodle else _edit)(item, changes)
        for parent in list(tree.iter()):
            parent[:] = [child for child in parent if child not in gone]
        ElementTree(tree).write(target, encoding="UTF-8", xml_declaration=True)

    return replace(keyed_contents(file.name, lambda: iter(items), column), copy=copy, suffixes=(".xml",))


def _parse(file: TextFile) -> Element:
    parser, begun = DefusedXMLParser(target=_Builder(insert_comments=True)), False
    try:
        for _, piece in file.pieces(1 << 20):
            parser.feed(piece if begun else piece.lstrip())  # nothing may stand before the declaration
            begun = begun or bool(piece.strip())
        root: Element = parser.close()
    except ParseError as error:
        raise InputError(f"{file.name}: not readable as XML: {error}") from None
    except DefusedXmlException:
        raise InputError(f"{file.name}: it declares XML entities, which are not read; write them out") from None
    return root


def _name(element: Element) -> str:
    """The tag without its namespace. A comment has none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def _text(element: Element) -> str:
    inner = (_text(child) * bool(_name(child)) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def _is_field(element: Element) -> bool:
    """Whether the element holds text of its own, or nothing at all."""
    return bool((element.text or "").strip()) or not any(map(_name, element))


def _problems(element: Element, column: str | None) -> Iterator[Element]:
    """The elements with a question in an attribute or in one child; or, in a bare list, the questions themselves."""
    asked = [child for child in element if role_of(_name(child), column) == "question" and _is_field(child)]
    bare = len(asked) > len(set(map(_name, asked)))
    if (asked and not bare) or any(role_of(name, column) == "question" for name in element.attrib):
        yield element
    elif bare:
        yield from asked
    else:
        for child in element:
            yield from _problems(child, column)


def _cells(item: Element) -> dict[str, Any]:
    cells: dict[str, Any] = dict(item.attrib)
    if (item.text or "").strip():
        return cells | {_name(item): _text(item).strip()}
    found: dict[str, list[Any]] = {}
    for child in filter(_name, item):
        value = _text(child).strip() if _is_field(child) else [_text(part).strip() for part in filter(_name, child)]
        found.setdefault(_name(child), []).append(value)
    return cells | {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _edit(item: Element, changes: Changes) -> None:
    for (name, *_), value in changes.items():
        if name in item.attrib:
            item.set(name, str(value))
        else:
            holders = [element for element in (*item, item) if _name(element) == name] or [SubElement(item, name)]
            holders[0].text, holders[0][:] = str(value), []


def _moodle_text(holder: Element | None, default_format: str) -> str:
    if holder is None:
        return ""
    text = holder.findtext("text") or holder.text or ""
    return (
        html_to_text(text) if holder.get("format", default_format) in ("html", "moodle_auto_format") else text.strip()
    )


def _credit(answer: Element) -> float:
    try:
        return float(answer.get("fraction", 0))
    except ValueError:
        return 0


def _moodle_cells(item: Element) -> dict[str, Any]:
    """Only some kinds of question have a key: that of a calculated one is a formula, and an essay has none."""
    kind = item.get("type")
    answers = item.findall("answer") if kind in _WITH_KEY else []
    texts = [_moodle_text(answer, "html" if kind == "multichoice" else "plain") for answer in answers]
    best = max(map(_credit, answers), default=0)
    right = [text for text, answer in zip(texts, answers, strict=True) if _credit(answer) == best > 0]
    return {
        "id": item.findtext("idnumber") or _moodle_text(item.find("name"), "plain"),
        "type": kind,
        "question": _moodle_text(item.find("questiontext"), "html"),
        "options": texts if kind == "multichoice" else None,
        "answer": "; ".join(right if kind == "multichoice" and best < 100 else right[:1]) or None,
    }


def _edit_moodle(item: Element, changes: Changes) -> None:
    if ("question",) in changes and (holder := item.find("questiontext")) is not None:
        holder.set("format", "html")
        _edit(holder, {("text",): text_to_html(changes["question",])})
    if ("answer",) in changes:
        key, answers = str(changes["answer",]), item.findall("answer")
        if item.get("type") in ("multichoice", "truefalse"):
            for answer in answers:
                answer.set("fraction", "100" if _moodle_text(answer, "html") == key else "0")
        else:
            _edit(
                max(answers, key=_credit) if answers else SubElement(item, "answer", fraction="100"), {("text",): key}
            )
