"""Keeping API keys out of what is shown or saved. Servers echo them, in errors and even in replies."""

import os
import re
from collections.abc import Iterable

HIDDEN = "[hidden]"

_SHORTEST_KEY = 6  # shorter ones are placeholders, and hiding them would garble the text
_LONGEST_WORD = 15
_KEY_VARIABLE = re.compile(r"_API_KEY$|^AWS_BEARER_TOKEN")
_KEY_SHAPED = re.compile(r"\bsk-[\w*-]{6,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s@]+(?=@)")


def hide_keys(text: str, keys: Iterable[object] = ()) -> str:
    """An error's text without these keys, those in the environment, and whatever looks like one."""
    for key in _known(keys):
        text = text.replace(key, HIDDEN)
    return _KEY_SHAPED.sub(HIDDEN, text)


def hide_known_keys(text: str, keys: Iterable[object] = ()) -> str:
    """The same for a reply, where nothing is guessed, and a stand-in such as "ollama" or "123456" may be the answer."""
    for key in _known(keys):
        if len(key) > _LONGEST_WORD or not (key.isalpha() or key.isdigit()):
            text = text.replace(key, HIDDEN)
    return text


def _known(keys: Iterable[object]) -> list[str]:
    found = [*keys, *(os.environ[name].strip() for name in os.environ if _KEY_VARIABLE.search(name))]
    return sorted((key for key in found if isinstance(key, str) and len(key) >= _SHORTEST_KEY), key=len, reverse=True)
