"""One spelling for texts that differ only in ways that cannot change their meaning."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache


@cache
def _symbols() -> dict[str, str]:
    """The character that each LaTeX command stands for."""
    from pylatexenc.latex2text import get_default_latex_context_db

    written = {spec.macroname: spec.simplify_repl for spec in get_default_latex_context_db().iter_macro_specs()}
    known = {name: text for name, text in written.items() if isinstance(text, str) and len(text) == 1}
    return known | {"ne": "≠", "lt": "<", "gt": ">", "degree": "°", "triangle": "△", "sqrt": "√", "\\": "\\\\"}


_CHARACTERS = str.maketrans("。’‘“”−–⩽⩾⋅", ".''\"\"--≤≥·", "\u200b\ufeff\xad")  # the last three are invisible
_CHARACTERS |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_SCRIPTS = re.compile("[⁰¹²³⁴-⁹⁻ⁿ]+|[₀-₉]+")
_NUMBERING = re.compile(
    r"^[\s*#]*(?:(?i:q|question|problem|exercise|example|aufgabe)\s*+#?[\d.]*[ *]*(?:[.:)](?!\d)|\r?\n)\**"
    r"|第\d+题[.:、]?|\d{1,4}[.)]\s|(?:[(\[]?\d{1,4}[.)、\]]|(?<=#)\d{1,4})\s*"
    r"(?=[A-Z][a-zA-Z]|[AI] [a-zA-Z]{2}|[\u3400-\u9fff]))"  # no factor, as in "(3) x"
)
_ARGUMENT = r"\s*(?:\{([^{}]*)\}|(\\[a-zA-Z]+|\w))"
_LATEX: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"(?<!\\)\$\$?((?:\\.|[^$\\])+)\$\$?(?! ?\d)", r" \1 "),  # in "$5 and $6" they are dollars
    (r"(?<!\\)\\(?:[()\[\]!]|(?:left|right|[bB]igg?[lr]?|displaystyle|limits|q?quad)(?![a-zA-Z]))", " "),
    (r"\\(?:text(?:rm|bf|it)?|mathrm|operatorname|mbox)\s*\{([^{}]*)\}", r" \1 "),
    (r"\\[dtc](frac|binom)", r"\\\1"),
    (r"\^\s*(?:\\circ|\{\s*\\circ\s*\})", "°"),
    (r"\^\s*(?:\\prime|\{\s*\\prime\s*\})", "'"),
    (rf"(\\frac|\\binom){_ARGUMENT}{_ARGUMENT}", r"\1{\2\3}{\4\5}"),
    (r"(\^|_|\\sqrt|√)\s*(\d+|\\[a-zA-Z]+|[a-zA-Z])", r"\1{\2}"),
    (r"\\([a-zA-Z]+|.)", lambda command: _symbols().get(command[1], f" {command[1]} ")),
]
_CAPITALIZED = re.compile(
    r"(?<![^\W\d_])[^\W\d_a-z][^\W\d_]+|(?:^|(?<=[.?!:]\s))A(?= [a-zA-Z]{2})|\bI(?= [a-z]{2}|'[a-z])"
)
_SPACE = re.compile(r"\s(?!\d)|(?<![\d.,])\s|(?<=\D[.,])\s|(?<=,)\s(?!\d{3})")  # all but those that part two numbers


def respelled(text: str) -> str:
    """The text without a problem's number, and with LaTeX and full-width characters written in one way."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _SCRIPTS.sub(_script, text))
    text = _NUMBERING.sub("", text.translate(_CHARACTERS))
    if re.search(r"[$\\^_√]|\{,", text):
        text = re.sub(r"\{,\}|,\\!\s*|(?<=\d)\\,(?=\d{3})", ",", text)
        for pattern, replacement in _LATEX:
            text = re.sub(pattern, replacement, text)
    return text.translate(_CHARACTERS)


def essence(text: str) -> str:
    """The `respelled` text without its spacing, the capitals of its prose and its last stop. Every sign stays."""
    text = "\n".join(" ".join(words) for line in respelled(text).splitlines() if (words := line.split()))
    shouted = text.isupper() and re.search(r"[A-Z]{2}\s[A-Z]{3}", text)
    text = _SPACE.sub("", text.lower() if shouted else _CAPITALIZED.sub(_as_prose, text))
    return text[:-1] if text.endswith((".", "?")) else text


def _as_prose(word: re.Match[str]) -> str:
    """The capitals of "X", "AB", "MBit" and "5 Mm" say something, so they stay."""
    text = word[0]
    is_unit = len(text) == 2 and word.string[max(0, word.start() - 2) : word.start()].strip().isdigit()
    return text.lower() if (text.istitle() and not is_unit) or (text.isupper() and len(text) > 3) else text


def _script(raised: re.Match[str]) -> str:
    return ("_{%s}" if "₀" <= raised[0][0] <= "₉" else "^{%s}") % unicodedata.normalize("NFKC", raised[0])
