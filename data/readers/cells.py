"""Turning whatever a cell holds into text, or into a value that JSON can carry."""

import ast
import base64
import datetime
import hashlib
import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

from wellposed.data.readers.limits import MAX_NESTING, TOO_DEEP
from wellposed.errors import InputError

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_QUOTED = re.compile(r""""(?>(?:[^"\\]|\\.)*)"|'(?>(?:[^'\\]|\\.)*)'""")
_PRINTED_LIST = re.compile(rf"\[(?>(\s*({_QUOTED.pattern})\s*,?)+)\s*\]")
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')  # a number format's literal text, colours and padding


@dataclass(frozen=True)
class Shown:
    """A spreadsheet's cell that shows 0.25 as "25%", say. One with a `fault` cannot be part of a problem."""

    value: float | str
    shown: str
    fault: str = ""


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def is_number(text: str) -> bool:
    """Whether text is a number as JSON would write it."""
    return bool(_NUMBER.fullmatch(text))


def printed_list(text: str) -> list[str]:
    """The items of a list of strings that was saved as text, as pandas saves one to CSV. Empty for other text."""
    quoted = _QUOTED.findall(text) if _PRINTED_LIST.fullmatch(text) else []
    return [re.sub(r"""\\(["'\\])""", r"\1", item[1:-1]) for item in quoted]


def unpacked(cell: Any) -> Any:
    """As `as_json`, but a list that a table holds as JSON, or as Python or NumPy prints it, is a list again."""
    if isinstance(cell, str) and (text := cell.strip()).startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if printed_list(text):  # NumPy prints no commas, without which Python would join the texts
                return list(map(ast.literal_eval, _QUOTED.findall(text)))
            if text.lstrip("[").startswith(("{'", "'")):
                return ast.literal_eval(text)
    return as_json(cell)


def as_json(value: Any, depth: int = 1) -> Any:
    """The value in JSON's types. Every kind of missing value becomes None. pandas and NumPy are not imported."""
    match value:
        case None | str() | bool() | int():
            return value
        case float() | Decimal():
            return None if math.isnan(value) else float(value) if math.isfinite(value) else str(value)
        case Shown():
            return value.value
        case Mapping() | list() | tuple() if depth >= MAX_NESTING:
            raise InputError(TOO_DEEP)
        case Mapping():
            return {str(key): as_json(item, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [as_json(item, depth + 1) for item in value]
        case set() | frozenset():
            return sorted(map(as_json, value), key=str)
        case bytes():
            with suppress(UnicodeDecodeError):
                return value.decode()
            return base64.b64encode(value).decode()
        case _ if type(value).__name__ in ("NAType", "NaTType"):
            return None
        case datetime.date() | datetime.time():
            return value.isoformat().removesuffix("T00:00:00")
        case _ if hasattr(value, "tolist"):
            return as_json(value.tolist())
        case _ if hasattr(value, "getpalette"):  # a picture of Pillow's, whose `str` would be its address in memory
            return picture_name(repr((value.mode, value.size, value.getpalette())).encode() + value.tobytes())
    return str(value)


def as_text(value: Any) -> str:
    """The value as the user saw it; empty when there is none."""
    match value:
        case str():
            return value.replace("\r\n", "\n").replace("\r", "\n").strip()
        case Shown() if value.fault:
            raise InputError(value.fault)
        case Shown():
            return value.shown
        case Decimal() if value.is_finite():
            return str(value) if abs(value.adjusted()) > 30 else f"{value:f}"
    match plain := as_json(value):
        case list():
            return "; ".join(filter(None, map(as_text, plain)))
        case float():
            return f"{Decimal(f'{plain:.15g}'):f}"  # a spreadsheet's precision: 0.1 + 0.2 shows as 0.3
    return "" if plain is None else str(plain).strip()


def formatted(value: float, number_format: str) -> str | None:
    """A number in a percent, fraction or fixed format, without its currency or grouping. None for other formats."""
    pattern = _DECORATION.sub("", number_format).partition(";")[0]
    if fraction := re.search(r"[?#]/(\d+|[?#]+)", pattern):
        return _fraction(value, fraction[1], mixed=bool(re.search(r"[#0] *[?]", pattern)))
    digits = re.search(r"(0+)(?:\.(0*)(#*))?", pattern)
    if digits is None or "E" in pattern.upper():
        return None
    percent, fixed, optional = "%" in pattern, len(digits[2] or ""), len(digits[3] or "")
    number = Decimal(f"{value:.15g}") * (100 if percent else 1)
    rounded = abs(number).quantize(Decimal(10) ** -(fixed + optional), ROUND_HALF_UP, Context(prec=400))
    whole, _, decimals = f"{rounded:f}".partition(".")
    text = f"{whole.zfill(len(digits[1]))}.{decimals.rstrip('0').ljust(fixed, '0')}".rstrip(".")
    return "-" * (number < 0) + text + "%" * percent


def _fraction(value: float, denominator: str, *, mixed: bool) -> str:
    if denominator.isdigit():
        size = Fraction(round(abs(value) * int(denominator)), int(denominator))
    else:
        size = Fraction(abs(value)).limit_denominator(10 ** len(denominator) - 1)
    whole, part = divmod(size, 1)
    return "-" * (value < 0) + (f"{whole} {part}" if mixed and whole and part else str(size))


def picture_name(content: bytes) -> str:
    """What stands for a picture in a row, so that rows with different pictures differ."""
    return f"image:{hashlib.sha256(content).hexdigest()[:16]}"


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Hugging Face stores a ClassLabel as a number. These are its names in each column, from the features as JSON."""
    inner = {key: kind[0] if isinstance(kind, list) else kind.get("feature", kind) for key, kind in features.items()}
    return {key: kind["names"] for key, kind in inner.items() if kind.get("_type") == "ClassLabel"}


def with_class_names(cells: dict[str, Any], classes: Mapping[str, list[str]]) -> dict[str, Any]:
    def named(cell: Any, names: list[str]) -> Any:  # -1 stands for no class
        if isinstance(cell, list):
            return [named(item, names) for item in cell]
        return names[cell] if isinstance(cell, int) and 0 <= cell < len(names) else None

    return cells | {key: named(cells[key], names) for key, names in classes.items() if key in cells}
