"""How much a file may ask of a reader. Each limit is far above a real bank, and keeps a refusal quick and small."""

from wellposed.errors import InputError

MAX_LINE_CHARS = 16_000_000
"""For a line of text, a cell, or one value of a JSON document, which may itself be a single line of any length."""

MAX_COLUMNS = 10_000
MAX_NESTING = 100
MAX_GZIP_LAYERS = 3

MAX_INFLATION = 100
"""How many times its own size a compressed file may become, once it has passed `FREE_INFLATED_BYTES`."""

FREE_INFLATED_BYTES = 32_000_000

MAX_XML_BYTES = 1_000_000_000
"""For a workbook when inflated, and for an XML file. Much of either is held in memory."""

TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep, which is the limit"
TOO_LONG = f"it has more than {MAX_LINE_CHARS:,} characters, which is the limit"


def check_inflation(name: str, packed: int, inflated: int) -> None:
    if inflated > max(FREE_INFLATED_BYTES, MAX_INFLATION * packed):
        raise InputError(
            f"{name}: it inflates to more than {MAX_INFLATION} times its size, which is the limit; "
            "if you trust it, save it uncompressed"
        )


def check_xml_size(name: str, size: int) -> None:
    if size > MAX_XML_BYTES:
        raise InputError(f"{name}: it holds {size:,} bytes of XML, and the limit is {MAX_XML_BYTES:,}; save it as CSV")


def check_width(place: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{place}: there are more than {MAX_COLUMNS:,} columns, which is the limit")
