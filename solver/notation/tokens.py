"""Split the inside of a bracket into tokens, folding Unicode and LaTeX spellings into plain ones."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from wellposed.solver.limits import MAX_DIGITS, MAX_WRITTEN_DIGITS, Undecided
from wellposed.solver.notation.syntax import SPELLINGS, NotationError, Number

# Kind, text, offset. The kind is "number", "name", "fraction" (½), "raised" (²), "end", or the operator itself.
Token: TypeAlias = tuple[str, str, int]

VULGAR = "¼-¾⅐-⅞"
_RAISED = "⁰¹²³⁴-⁹"
_LETTER = rf"[^\W\d_{VULGAR}{_RAISED}₀-₉ⁿ]"
_TAIL = rf"(?:_\{{\w+\}}|[^\W{VULGAR}{_RAISED}ⁿ]|['\u0300-\u036f\u0900-\u0963\u0e31-\u0e4e])"
NAME = rf"{_LETTER}(?>{_TAIL}*)"
LOG_TO_A_BASE = re.compile(r"log_([0-9]{1,9})")
DEGREES = re.compile(r"°|\^\\circ|\^\{\\circ\}")

_TOKEN = re.compile(
    rf"""(?>(?:[\s$£¥€¢-¥₠-⃀°](?<!¢)|(?<=[0-9])又|\^\\circ|\^\{{\\circ\}}|\\[$,;:!\ ()]|\\(?=[{{}}])
       |\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle|boxed)(?![a-zA-Z]))*)
    (?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+))
      |(?P<name>{NAME})
      |(?P<operator>\*\*|[<>!=]=|<>|[-+*/^=<>≤≥≠%!:,|√∛⌊⌋⌈⌉])
      |(?P<open>[(\[{{])|(?P<close>[)\]}}])
      |\\(?:text|mathrm|mathit|operatorname)\{{\s*(?P<wrapped>{NAME})\s*\}}
      |(?P<short>\\[dt]?frac\ ?[0-9][1-9])
      |\\(?P<command>log_(?:[0-9]|\{{[0-9]+\}})|[a-zA-Z]+|%)
      |(?P<fraction>[{VULGAR}])
      |(?P<raised>[⁺⁻]?[{_RAISED}]+)
      |(?P<other>.)
      |$)""",
    re.VERBOSE | re.DOTALL,
)
_GROUPED = re.compile(
    r"(?:[1-9][0-9]{0,2}(?:(?:,|\{,\}|\\,|[\u2009\u202f])[0-9]{3}){1,400}|[1-9][0-9]?(?:,[0-9]{2}){1,12},[0-9]{3})"
    r"(?![0-9])(?:\.[0-9]*)?"
)
_RADIANS = re.compile(r"\b(?:a|arc)(?:sin|cos|tan)\s*\(|(?:pi|π) ?/ ?[0-9]+ ?[-+=] ?[0-9.]+°|° ?[-+=] ?[0-9*]*(?:pi|π)")
_TO_DEGREES = re.compile(r"180°?\W{0,4}(?:pi|π)|(?:pi|π)\W{0,4}180")
_STANDING_ALONE = re.compile(rf"(?<![\w.\\]){NAME}(?!\s*\()")
_E_AS_VARIABLE = re.compile(r"(?<![^\W\d])(?<!ln\()(?<!log\()e(?!\w|\s*(?:\^|\*\*))")  # not `e^0.2` or `ln(e)`
_EXPONENT = re.compile(r"[eE][-+]?[0-9]+")
_OPERATORS = {"**": "^", "==": "=", "<>": "!=", "≤": "<=", "≥": ">=", "≠": "!="}
LATEX_SYMBOLS = {
    **dict.fromkeys(("le", "leq", "leqslant"), "≤"),
    **dict.fromkeys(("ge", "geq", "geqslant"), "≥"),
    **dict.fromkeys(("vert", "lvert", "rvert"), "|"),
    **{"cdot": "*", "div": "/", "lt": "<", "gt": ">", "ne": "≠"},
    **{"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉"},
}
_COMMANDS = {name: _OPERATORS.get(symbol, symbol) for name, symbol in LATEX_SYMBOLS.items()}
_COMMANDS |= {"times": "*", "ast": "*", "neq": "!=", "%": "%", "sqrt": "√"}
_COMMANDS |= {style + name: name for name in ("frac", "binom") for style in ("", "d", "t")}
_LOOKALIKES = {"-": "−–‐‑‒﹣", "*": "×·⋅∙∗✕✖⨯•", "/": "÷∕⁄", "≤": "⩽≦", "≥": "⩾≧", "'": "′’", " ": "\u200b\u2060\ufeff"}
_FOLD = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)}  # Arabic, Devanagari
    | {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0x1D400, 0x1D800)}  # 𝑥
    | {"￥": "¥", "￡": "£", "ℎ": "h", "µ": "μ", "【": "[", "】": "]", "∶": ":"}
    | {odd: plain for plain, odds in _LOOKALIKES.items() for odd in odds}
)


def fold(text: str) -> str:
    """Replace look-alike characters one for one, so that offsets stay true."""
    return text if text.isascii() else text.translate(_FOLD)


def plain_name(name: str) -> str:
    """`x_{1}` and `x_1` are one name."""
    return name.replace("{", "").replace("}", "")


def read_number(text: str) -> Number:
    """The exact value of a number token."""
    if len(text) > MAX_WRITTEN_DIGITS:
        raise Undecided(f"a number is written with more than {MAX_WRITTEN_DIGITS:,} digits")
    if text.isdigit():
        return int(text)
    if abs(int(text.partition("e")[2] or 0)) > MAX_DIGITS // 10:
        raise Undecided(f"a number is written with an exponent beyond {MAX_DIGITS // 10:,}")
    above, below = Decimal(text).as_integer_ratio()
    return above if below == 1 else Fraction(above, below)


class Lexer:
    """Tokenizes the brackets of one folded text. The declared names decide between `2e-3` and `2*e - 3`."""

    def __init__(self, text: str, declared: Collection[str], spans: Collection[tuple[int, int]]) -> None:
        self.text, self.declared = text, declared
        self._statements = ";".join(text[start:end] for start, end in spans)
        self.variables = {*declared, *_STANDING_ALONE.findall(self._statements)}  # or used as only a variable can be
        self.has_degrees = bool(DEGREES.search(self._statements))
        self.e_is_eulers = "e" not in declared and not _E_AS_VARIABLE.search(self._statements)

    def mixes_degrees_with_radians(self) -> bool:
        """Whether an angle in degrees may meet one in radians unconverted, as `a = atan(1)` does in `90° - a`."""
        text = DEGREES.sub("°", self._statements)
        outside_calls = re.sub(r"(?<!a)(?<!arc)(?:sin|cos|tan|cot|sec|csc)\s*\([-0-9. ]+°\)", "", text)
        return "°" in outside_calls and bool(_RADIANS.search(text)) and not _TO_DEGREES.search(text)

    def tokens(self, position: int, end: int) -> list[Token]:
        tokens: list[Token] = []
        in_call = [False]  # for each open bracket, whether a comma there separates arguments
        while (match := _TOKEN.match(self.text, position, end)) and (kind := match.lastgroup):
            text, start, position = match[kind], match.start(kind), match.end()
            if kind == "number":
                text, position = self._long_number(start, position, end, in_call[-1])
            elif kind == "open":
                in_call.append(bool(tokens) and tokens[-1][0] == "name" and tokens[-1][1].lower() in SPELLINGS)
            elif kind == "close":
                in_call = in_call[:-1] or [False]
            tokens += self._plain(kind, text, start)
        return [*tokens, ("end", "", end)]

    def _long_number(self, start: int, stop: int, end: int, in_call: bool) -> tuple[str, int]:
        """A number with its digit groups and its exponent, if what follows it is one of those."""
        digits = self.text[start:stop]
        if not (in_call and self.text[stop] == ",") and (grouped := _GROUPED.match(self.text, start, end)):
            digits, stop = re.sub(r"[^0-9.]", "", grouped[0]), grouped.end()
        if exponent := _EXPONENT.match(self.text, stop, end):
            name = re.compile(NAME).match(self.text, stop, end)
            if not (name and name[0] in self.variables):
                return digits + exponent[0].lower(), exponent.end()
        return digits, stop

    def _plain(self, kind: str, text: str, start: int) -> list[Token]:
        """What a match of `_TOKEN` is to the parser."""
        if kind in ("operator", "open", "close"):
            return [(_OPERATORS.get(text, text), text, start)]
        if kind in ("number", "fraction", "raised"):
            return [(kind, unicodedata.normalize("NFKC", text).replace("−", "-").replace("⁄", "/"), start)]
        name = plain_name(text)
        if kind == "name":
            pieces = [name] if name in self.declared else re.findall("π|[^π]+", name)  # 2πr
            if any(not re.match(_LETTER, piece) for piece in pieces):
                raise NotationError(f"`{text}` is not declared", start)
            return [("name", piece, start) for piece in pieces]
        if kind == "short":
            return [("fraction", f"{text[-2]}/{text[-1]}", start)]
        if kind == "command" and text in _COMMANDS:
            return [(_COMMANDS[text], f"\\{text}", start - 1)]
        if kind == "other":
            raise NotationError(f"{text!r} has no meaning in an equation", start)
        if name in self.declared or name in SPELLINGS or name == "pi" or LOG_TO_A_BASE.fullmatch(name):
            return [("name", name, start)]
        if kind == "wrapped":
            advice = "keep words and units outside the brackets"
            raise NotationError(f"`{text}` is not a declared variable; {advice}", start)
        raise NotationError(f"the LaTeX command \\{text} is not supported", start - 1)
