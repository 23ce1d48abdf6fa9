"""The text of the HTML in which Moodle keeps a question."""

import re
from html import escape
from html.parser import HTMLParser

# A power or a fraction must not lose its shape, and a picture must not vanish.
_OPENS = {"sup": "^(", "sub": "_(", "br": "\n", "li": "\n", "img": "[image]"}
_CLOSES = {"sup": ")", "sub": ")", "td": " | ", "th": " | "} | dict.fromkeys(("p", "div", "tr", "ul", "ol"), "\n")


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.parts.append(_OPENS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self.parts.append(_CLOSES.get(tag, ""))

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # not in a script or a style sheet
            self.parts.append(re.sub(r"\s+", " ", data))


def html_to_text(html: str) -> str:
    parser = _Text()
    parser.feed(html)
    parser.close()
    text = re.sub(r"\^\((st|nd|rd|th)\)", r"\1", "".join(parser.parts))
    lines = re.sub(r"([\^_])\((\w+)\)", r"\1\2", text).split("\n")
    return "\n".join(filter(None, (line.strip().removesuffix(" |") for line in lines)))


def text_to_html(text: str) -> str:
    return escape(text, quote=False).replace("\n", "<br>")
