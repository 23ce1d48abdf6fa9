"""From a key as it is stored, in a worked solution, LaTeX, Markdown or HTML, to its answer in plain text.

LaTeX is parsed by pylatexenc, which builds a tree of the markup and evaluates nothing.
"""

import html
import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

from wellposed.solver.notation.vocabulary import SPELLINGS

LONGEST = 300  # characters of an answer; the solution around it may have any length
_MOST_BOXES = 12

_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*\{")
_BOX_TAIL = re.compile(r"(?:\$|\\[)\]])*([^.,;\n。，]{1,20})")
_MARKERS = [
    re.compile(r"<answer>\s*([^<]+)</answer>", re.I),
    re.compile(r"####(?!#| *(?:step|final|answer|solution))\s*(.+)", re.I),
    re.compile(
        r"(?:\b(?:answers?|ans)\b[*_ ]{0,3}(?:(?:is|are)\b:?|[:：=\n])|答案?[:：]|答案[是为])"
        r"(?:\*\*(?=\s))?\s*(?=(.{1,400}))",
        re.I,
    ),
]

_BEFORE_LATEX = [
    (r"<sup>(.*?)</sup>", r"^(\1)"),
    (r"</?(?:b|i|u|p|em|strong|span|div|code)(?: [^<>]*)?>|<br ?/?>", " "),
    (r"""^["“'](.+)["”']$""", r"\1"),
    (r"```\w*\n|`", ""),
    (r"(?<![0-9a-zA-Z)])(\*{1,3}|_{1,2})(?=[^\s*])(.+?)(?<=\S)\1(?![0-9a-zA-Z(])", r"\2"),
    (r"^\s*(?:\*\*|#+ |> )|\*\*\s*$", ""),
    (r"(?m)^\s*[*•] ", ""),
    (r"\\\$", "＄"),  # the wide forms mean nothing to LaTeX, and are folded back later
    (r"\$\$?([^$]+)\$\$?(?!\.?[0-9])", r"\1"),
    (r"\$", "＄"),
    (r"\\?%", "％"),
    (r"\\[()\[\]]|\\(?:left|right)\.", " "),
    (r"\{,\}|,\\!\s*", ","),
    (r"\^\s*(?:\\circ|\{\s*\\circ\s*\})", "°"),
    (r"\\(?:overline|bar)\s*(?:\{([0-9]+)\}|([0-9]))", r"(\1\2)"),  # the period of a decimal
    (r"\\dot\s*\{?([0-9])\}?(?:([0-9]*)\\dot\s*\{?([0-9])\}?)?", r"(\1\2\3)"),
]
_AFTER_LATEX = [
    (r"(?=[¼-¾⅐-⅞])", " "),  # folding would run 1½ together as 11/2, and 5² as 52
    (r"(?<![⁰¹²³⁴-⁹⁻])(?=[⁰¹²³⁴-⁹⁻])", "^"),
    ("([0-9])\u0307(?:([0-9]*)([0-9])\u0307)?", r"(\1\2\3)"),
    ("(?:[0-9]\u0305)+", lambda found: f"({found[0][::2]})"),
    ("[\u200b\u2060\ufeff]", ""),
    ("[−–—]", "-"),
    ("[⁄∕]", "/"),
    ("∶", ":"),
    ("º", "°"),
]

_TEXT = ("text", "textrm", "textbf", "textit", "textnormal", "mathrm", "mathbf", "mathit", "mathsf", "mbox")
_WITH_ARGUMENTS = {
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac", "nicefrac"), "(({})/({}))"),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), " binomial({}, {})"),
    **dict.fromkeys((*_TEXT, "operatorname", "boldsymbol", "bm", "emph", "underline", "boxed", "num"), "{}"),
}
_SIZES = ("left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "displaystyle", "textstyle", "rm", "bf", "!")
_SYMBOLS = {
    **dict.fromkeys(_SIZES, ""),
    **dict.fromkeys((",", ";", ":", " ", "quad", "qquad"), " "),
    **dict.fromkeys(("le", "leq", "leqslant"), "≤"),
    **dict.fromkeys(("ge", "geq", "geqslant"), "≥"),
    **dict.fromkeys(("ldots", "dots", "cdots"), "..."),
    **dict.fromkeys(("vert", "lvert", "rvert"), "|"),
    **{name: f" {name} " for name in SPELLINGS},
    **{"times": "×", "cdot": "*", "div": "/", "pm": "±", "approx": "≈", "sim": "~", "lt": "<", "gt": ">"},
    **{"pi": "π", "infty": "∞", "cup": "∪", "in": "∈", "degree": "°", "textdegree": "°", "colon": ":", "\\": ";"},
    **{
        "{": "{",
        "}": "}",
        "langle": "(",
        "rangle": ")",
        "lbrace": "{",
        "rbrace": "}",
        "lfloor": "⌊",
        "rfloor": "⌋",
        "lceil": "⌈",
        "rceil": "⌉",
    },
    **{"pounds": "£", "euro": "€", "yen": "¥", "textdollar": "$", "alpha": "α", "beta": "β", "theta": "θ"},
}


class Conclusion(NamedTuple):
    """What a text gives as its answer: `final`, or one of `variants` of it. `earlier` ones were boxed on the way."""

    final: str
    variants: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()


class _UnknownMarkup(Exception):
    pass


def conclusion(text: str) -> Conclusion:
    """The answer of a worked solution, by its box or its marker, or else the whole text."""
    if boxes := _boxes(text):
        last, end = boxes[-1]
        contents = list(dict.fromkeys(content for content, _ in boxes))
        variants = ["; ".join(contents)] if len(contents) > 1 else []
        if tail := _BOX_TAIL.match(text, end):  # \boxed{4} million
            variants.append(f"{last} {tail[1]}")
        return Conclusion(last, tuple(variants), tuple(content for content in contents if content != last))
    for marker in _MARKERS:
        if found := marker.findall(text):
            return Conclusion(re.sub(r"(?<=[^.]{2})\. +[A-Z].*", "", found[-1]))
    return Conclusion(text)


def plain(text: str) -> str:
    """The text without its markup, a line break as `;`. Empty if it is too long, or has LaTeX that is not known."""
    if len(text := text.strip()) > LONGEST:
        return ""
    if text.count("\n- ") and text.startswith("- "):
        text = text[2:].replace("\n- ", "\n")
    text = _rewritten(html.unescape(text), _BEFORE_LATEX)
    if re.search(r"\\|[\^_]\{", text):
        text = _from_latex(text)
    text = _rewritten(unicodedata.normalize("NFKC", _rewritten(text, _AFTER_LATEX)), _AFTER_LATEX)
    text = " ".join(re.sub(r"\s*\n\s*", "; ", text.strip()).split())
    return re.sub(r"(?<!\.)[.。]$", "", text).strip()


def _rewritten(text: str, rules: list[Any]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _boxes(text: str) -> list[tuple[str, int]]:
    """The content of each box, and where it ends. One that is never closed is empty."""
    boxes = []
    for opening in list(_BOX.finditer(text))[-_MOST_BOXES:]:
        start, depth = opening.end(), 1
        for brace in re.compile(r"\\.|[{}]").finditer(text, start, start + LONGEST):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                boxes.append((text[start : brace.start()], brace.end()))
                break
        else:
            boxes.append(("", len(text)))
    return boxes


def _from_latex(text: str) -> str:
    from pylatexenc.latexwalker import LatexWalker, LatexWalkerError

    try:
        nodes, _, _ = LatexWalker(text, _context(), tolerant_parsing=False).get_latex_nodes()
        return _written(nodes)
    except (LatexWalkerError, _UnknownMarkup, RecursionError):
        return ""


def _written(nodes: list[Any]) -> str:
    from pylatexenc import latexwalker

    text = ""
    for node in nodes:
        if isinstance(node, latexwalker.LatexCharsNode):
            text += node.chars.replace("~", " ")
        elif isinstance(node, latexwalker.LatexMacroNode):
            text += _macro(node)
        elif not isinstance(node, latexwalker.LatexGroupNode):
            raise _UnknownMarkup
        elif "," in (inner := _written(node.nodelist)):  # a set whose braces were not escaped
            text += f"{{{inner}}}"
        elif text.endswith(("^", "_")):
            text += f"{inner} " if re.fullmatch(r"-?[0-9]+|\w", inner) else f"({inner})"
        else:
            text += f"({inner})" if re.search(r".[-+*/]", inner) else inner
    return text


def _macro(node: Any) -> str:
    if node.macroname in _WITH_ARGUMENTS or node.macroname == "sqrt":
        if node.nodeargd is None:
            raise _UnknownMarkup
        args = [arg and _written(getattr(arg, "nodelist", [arg])) for arg in node.nodeargd.argnlist]
        if node.macroname == "sqrt":
            return f"(({args[1]})^(1/({args[0]})))" if args[0] else f"√({args[1]})"
        return _WITH_ARGUMENTS[node.macroname].format(*args)
    if node.macroname not in _SYMBOLS:
        raise _UnknownMarkup
    return str(_SYMBOLS[node.macroname] + node.macro_post_space)


@cache
def _context() -> Any:
    from pylatexenc.macrospec import LatexContextDb, MacroSpec

    macros = [MacroSpec(name, "{" * form.count("{}")) for name, form in _WITH_ARGUMENTS.items()]
    context = LatexContextDb()
    context.add_context_category("keys", macros=[*macros, MacroSpec("sqrt", "[{")])
    context.set_unknown_macro_spec(MacroSpec(""))
    return context
