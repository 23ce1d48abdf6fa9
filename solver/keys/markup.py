"""From a key as it is stored, in LaTeX, Markdown or HTML, to plain text.

LaTeX is parsed by pylatexenc, which builds a tree of the markup and evaluates nothing.
"""

import html
import re
import unicodedata
from typing import Any

from pylatexenc import latexwalker
from pylatexenc.macrospec import LatexContextDb, MacroSpec

from wellposed.solver.notation.syntax import SPELLINGS
from wellposed.solver.notation.tokens import LATEX_SYMBOLS

LONGEST = 300  # characters of an answer; the solution around it may have any length


def _matrix(found: re.Match[str]) -> str:
    """A vector as a point, and a matrix as a point of rows."""
    rows = [row.replace("&", ", ").strip() for row in found[1].split("\\\\") if row.strip()]
    return f"({', '.join(f'({row})' if '&' in found[1] and len(rows) > 1 else row for row in rows)})"


_BEFORE_LATEX = [
    (r"<sup>(.*?)</sup>", r"^(\1)"),
    (r"</?(?:b|i|u|p|em|strong|span|div|code)(?: [^<>]*)?>|<br ?/?>", " "),
    (r"""^["“'](.+)["”']$|^\[["']([^"']+)["']\]$""", r"\1\2"),
    (r"```\w*\n|`", ""),
    (r"(?<![0-9a-zA-Z)])(\*{1,3}|_{1,2})(?=[^\s*])(.+?)(?<=\S)\1(?![0-9a-zA-Z(])", r"\2"),
    (r"^\s*(?:\*\*|#+ |> )|\*\*\s*$", ""),
    (r"(?m)^\s*[*•] ", ""),
    (r"\\\$", "＄"),  # the wide forms mean nothing to LaTeX, and are folded back later
    (r"\$\$?([^$]+)\$\$?(?!\.?[0-9])", r"\1"),
    (r"\$", "＄"),
    (r"\\?%", "％"),
    (r"\\[()\[\]]|\\(?:left|right)\.", " "),
    (
        r"(?s)(?:\(|\[|\\left[(\[])?\s*\\begin\{(?:[pb]?matrix\}|array\}\{\w+\})(.*?)\\end\{\w+\}\s*(?:\\right)?[)\]]?",
        _matrix,
    ),
    (r"\{,\}|,\\!\s*", ","),
    (r"\^\s*(?:\\circ|\{\s*\\circ\s*\})", "°"),
    (r"\\(?:overline|bar)\s*(?:\{([0-9]+)\}|([0-9]))", r"(\1\2)"),  # the period of a decimal
    (r"\\dot\s*\{?([0-9])\}?(?:([0-9]*)\\dot\s*\{?([0-9])\}?)?", r"(\1\2\3)"),
]
_AFTER_LATEX = [
    (r"(?=[¼-¾⅐-⅞])", " "),  # folding would run 1½ together as 11/2, and 5² as 52
    (r"(?<![⁰¹²³⁴-⁹⁻])(?=[⁰¹²³⁴-⁹⁻])", "^"),
    (r"(?<![₀-₉])(?=[₀-₉])", "_"),
    ("([0-9])\u0307(?:([0-9]*)([0-9])\u0307)?", r"(\1\2\3)"),
    ("(?:[0-9]\u0305)+", lambda found: f"({found[0][::2]})"),
    ("[\u200b\u2060\ufeff]", ""),
    ("[−–—]", "-"),
    ("[⁄∕]", "/"),
    ("∶", ":"),
    ("º", "°"),
    ("∣", "|"),
    (r"(?:^|(?<=[∪=∈]))\s*\{\s*[a-z]\s*(?:∈\s*R\s*)?[|:]([^{}]+)\}", r"\1"),  # {x | x > 2} is its condition
]

_TEXT = ("text", "textrm", "textbf", "textit", "textnormal", "mathrm", "mathbf", "mathit", "mathsf", "mbox")
_SIZES = ("left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "middle", "rm", "bf", "!")
_COMMANDS = {  # what each is written as, with %s for an argument
    **dict.fromkeys(("frac", "dfrac", "tfrac", "cfrac", "nicefrac"), "((%s)/(%s))"),
    **dict.fromkeys(("binom", "dbinom", "tbinom"), " binomial(%s, %s)"),
    **dict.fromkeys((*_TEXT, "operatorname", "boldsymbol", "bm", "emph", "underline", "boxed", "num", "mathbb"), "%s"),
    **dict.fromkeys((*_SIZES, "displaystyle", "textstyle"), ""),
    **dict.fromkeys((",", ";", ":", " ", "quad", "qquad"), " "),
    **LATEX_SYMBOLS,
    **dict.fromkeys(("ldots", "dots", "cdots"), "..."),
    **{name: f" {name} " for name in SPELLINGS if name not in ("sqrt", "binom")},
    **{"times": "×", "pm": "±", "approx": "≈", "sim": "~", "mid": "|", "emptyset": "∅", "varnothing": "∅"},
    **{"pi": "π", "infty": "∞", "cup": "∪", "in": "∈", "degree": "°", "textdegree": "°", "colon": ":", "\\": ";"},
    **{"{": "{", "}": "}", "lbrace": "{", "rbrace": "}", "langle": "(", "rangle": ")"},
    **{"pounds": "£", "euro": "€", "yen": "¥", "textdollar": "$", "alpha": "α", "beta": "β", "theta": "θ"},
}
_MACROS = [MacroSpec(name, "{" * form.count("%s")) for name, form in _COMMANDS.items()]
_CONTEXT = LatexContextDb()
_CONTEXT.add_context_category("keys", macros=[*_MACROS, MacroSpec("sqrt", "[{")])


def plain(text: str) -> str:
    """The text without its markup, a line break as `;`. Empty if it is too long, or has LaTeX that is not known."""
    if len(text := text.strip()) > LONGEST:
        return ""
    if re.search(r"\\\\[a-z]", text) and "\\" not in text.replace("\\\\", ""):  # LaTeX in a JSON or Python string
        text = text.replace("\\\\", "\\")
    if text.count("\n- ") and text.startswith("- "):
        text = text[2:].replace("\n- ", "\n")
    text = rewritten(html.unescape(text), _BEFORE_LATEX)
    if re.search(r"\\|[\^_]\{", text):
        try:
            text = _written(latexwalker.LatexWalker(text, _CONTEXT, tolerant_parsing=False).get_latex_nodes()[0])
        except (latexwalker.LatexWalkerError, RecursionError):
            return ""
    text = rewritten(unicodedata.normalize("NFKC", rewritten(text, _AFTER_LATEX)), _AFTER_LATEX)
    text = " ".join(re.sub(r"\s*\n\s*", "; ", text.strip()).split())
    return re.sub(r"(?<!\.)[.。]$", "", text).strip()


def rewritten(text: str, rules: list[Any]) -> str:
    """Apply each pair of a pattern and its replacement in turn."""
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def _written(nodes: list[Any]) -> str:
    text = ""
    for node in nodes:
        if isinstance(node, latexwalker.LatexCharsNode):
            text += node.chars.replace("~", " ")
        elif isinstance(node, latexwalker.LatexMacroNode):
            text += _macro(node)
        elif not isinstance(node, latexwalker.LatexGroupNode):
            raise latexwalker.LatexWalkerError("an unknown environment")
        elif "," in (inner := _written(node.nodelist)):  # a set whose braces were not escaped
            text += f"{{{inner}}}"
        elif text.endswith(("^", "_")):
            text += f"{inner} " if re.fullmatch(r"-?[0-9]+|\w", inner) else f"({inner})"
        else:
            text += f"({inner})" if re.search(r".[-+*/]", inner) else inner
    return text


def _macro(node: Any) -> str:
    if node.macroname not in (*_COMMANDS, "sqrt") or node.nodeargd is None:
        raise latexwalker.LatexWalkerError("an unknown command")
    args = tuple(arg and _written(getattr(arg, "nodelist", [arg])) for arg in node.nodeargd.argnlist)
    if node.macroname == "sqrt":
        return f"(({args[1]})^(1/({args[0]})))" if args[0] else f"√({args[1]})"
    return _COMMANDS[node.macroname] % args + ("" if args else str(node.macro_post_space))
