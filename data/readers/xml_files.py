"""Reading and copying XML: Moodle's quizzes, and banks with an element for each problem, such as ASDiv."""

from collections.abc import Iterator
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, ElementTree, ParseError, SubElement, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from wellposed.data.readers.cells import is_number
from wellposed.data.readers.columns import no_question_column, role_of
from wellposed.data.readers.contents import Changes, Contents, Plan, keyed_contents
from wellposed.data.readers.limits import MAX_LINE_CHARS, MAX_NESTING, TOO_DEEP, TOO_LONG, check_xml_size
from wellposed.data.readers.moodle import WHOLE_KINDS, Answer, Answers, cells_of, plain, reworded
from wellposed.data.readers.text_files import TextFile
from wellposed.errors import InputError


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

    def placed(tree: Element) -> dict[str, Element]:
        asked = (item for item in tree.iter("question") if item.get("type") != "category")
        return {f"item {count}": item for count, item in enumerate(asked if moodle else _problems(tree, column), 1)}

    def copy(out: BinaryIO, plan: Plan) -> None:
        every = placed(tree := _parse(file))
        gone = set(every.values()) - {item for _, item in plan.apply(every.items(), _edit_moodle if moodle else _edit)}
        for parent in list(tree.iter()):
            parent[:] = [child for child in parent if child not in gone]
        ElementTree(tree).write(out, encoding="UTF-8", xml_declaration=True)

    if not (found := placed(root)):
        raise no_question_column(file.name, list(dict.fromkeys(map(_name, root.iter()))), column)
    skipped = {at: kind for at, item in found.items() if moodle and (kind := item.get("type", "")) not in WHOLE_KINDS}
    items = {at: _moodle_cells(item) if moodle else _cells(item) for at, item in found.items() if at not in skipped}
    return keyed_contents(file.name, items.items, column, skipped=skipped, copy=copy, suffixes=[".xml"])


def _parse(file: TextFile) -> Element:
    parser, begun = DefusedXMLParser(target=_Builder(insert_comments=True, insert_pis=True)), False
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


def _edit(item: Element, changes: Changes) -> Element:
    for (name, *_), value in changes.items():
        if name in item.attrib:
            item.set(name, str(value))
        else:
            holders = [element for element in (*item, item) if _name(element) == name] or [SubElement(item, name)]
            if len(holders[0]):
                raise InputError(f"<{name}> holds other elements, which would be lost")
            holders[0].text = str(value)
    return item


def _source(holder: Element | None, default_format: str = "html") -> tuple[str, str]:
    """A text of Moodle's as it is stored, and its format."""
    if holder is None:
        return "", default_format
    return holder.findtext("text") or holder.text or "", holder.get("format", default_format)


def _moodle_answers(item: Element) -> Answers:
    kind, given = item.get("type", ""), []
    for answer in item.findall("answer") if kind != "essay" else ():
        text = plain(*_source(answer, "html" if kind == "multichoice" else "plain"))
        credit = float(fraction) if is_number(fraction := answer.get("fraction", "").strip()) else 0
        tolerance = answer.findtext("tolerance", "").strip()
        given.append(Answer(text, credit, tolerance, plain(*_source(answer.find("feedback")))))
    single = item.findtext("single", "true").strip() not in ("false", "0")
    units = [name for unit in item.findall("units/unit") if (name := unit.findtext("unit_name", "").strip())]
    return Answers(kind, given, single, units, plain(*_source(item.find("generalfeedback"))))


def _moodle_cells(item: Element) -> dict[str, Any]:
    name = item.findtext("idnumber") or plain(*_source(item.find("name"), "plain"))
    files = "".join(file.text or "" for file in item.iter("file"))
    cells = cells_of(name, *_source(item.find("questiontext")), _moodle_answers(item), _text(item), files)
    return {"type": item.get("type")} | cells


def _edit_moodle(item: Element, changes: Changes) -> Element:
    if ("question",) in changes and (holder := item.find("questiontext")) is not None:
        _edit(holder, {("text",): reworded(*_source(holder), changes["question",])})
    if ("answer",) in changes:
        (at, new), answers = _moodle_answers(item).change(str(changes["answer",])), item.findall("answer")
        if isinstance(new, str):
            _edit(answers[at], {("text",): new})
        else:
            credits = [answers[one].get("fraction", "0") for one in (new, at)]
            answers[at].attrib["fraction"], answers[new].attrib["fraction"] = credits
    return item
