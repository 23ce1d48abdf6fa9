"""The question and the reply in a list of chat turns, and the replies that a training set keeps as rollouts."""

import json
import re
from itertools import pairwise
from typing import Any, Literal

from wellposed.data.readers.cells import as_text, unpacked
from wellposed.data.readers.columns import KNOWN, fold
from wellposed.data.readers.contents import changed
from wellposed.errors import InputError

Side = Literal["asks", "replies"]

_CHAT = KNOWN["chat"]
_PROBLEM = re.compile(r"[\d=$]|\[image\]|.{40}|[^\x00-\u2fff]{10}", re.DOTALL)  # more than "Hi, can you help?"


def is_chat(cell: Any) -> bool:
    return any(_side(turn) and _text_field(turn) in turn for turn in _turns(cell))


def asks_again(cell: Any) -> bool:
    """Whether the user speaks again after a reply."""
    sides = [side for side in map(_side, _turns(cell)) if side]
    return ("replies", "asks") in pairwise(sides)


def said(cell: Any, side: Side) -> str:
    """The user's question, or the reply to it."""
    turns = _turns(cell)
    return "\n".join(_text_of(turns[at]) for at in _exchange(turns)[side]).strip()


def with_said(cell: Any, side: Side, text: str) -> Any:
    """The cell with new text for that side, which takes one turn if it had several. One that is no chat is replaced."""
    if not is_chat(cell):
        return text
    turns = _turns(cell) if isinstance(cell, str) else list(cell)
    if not (places := _exchange(turns)[side]):
        raise InputError("the chat has no turn to hold the new text")
    first, *rest = places
    name = _text_field(turns[first])
    turns[first] = changed(turns[first], {(name,): _with_text(turns[first].get(name), text)})
    turns = [turn for at, turn in enumerate(turns) if at not in rest]
    if not isinstance(cell, str):
        return turns
    return repr(turns) if cell.startswith("[{'") else json.dumps(turns, ensure_ascii=False)


def responses_in(value: Any) -> list[str]:
    """The text of each reply in a list of texts, turns, chats or objects, or in a mapping of model to reply."""
    if isinstance(value, list):
        if said(value, "asks"):
            return responses_in(said(value, "replies"))
        return [reply for item in value for reply in responses_in(item)]
    if isinstance(value, dict):
        if is_chat([value]):
            return responses_in(said([value], "replies"))
        if named := [name for name in KNOWN["response"] if name in value]:
            return responses_in(value[named[0]])
        return responses_in([item for item in value.values() if not isinstance(item, int | float)])
    return [text] if not isinstance(value, bool) and (text := as_text(value)) else []


def _turns(cell: Any) -> list[Any]:
    turns = unpacked(cell) if isinstance(cell, str) or hasattr(cell, "tolist") else cell
    return turns if isinstance(turns, list) else []


def _side(turn: Any) -> Side | None:
    if not isinstance(turn, dict):
        return None
    speaker = fold(str(next((turn[name] for name in _CHAT["speaker"] if turn.get(name)), "")))
    return "asks" if speaker in _CHAT["asks"] else "replies" if speaker in _CHAT["replies"] else None


def _exchange(turns: list[Any]) -> dict[Side, list[int]]:
    """The first exchange that is no greeting; but if the chat ends with a question, what went before was examples."""
    exchanges: list[dict[Side, list[int]]] = [{"asks": [], "replies": []}]
    for at, side in enumerate(map(_side, turns)):
        if side == "asks" and exchanges[-1]["replies"]:
            exchanges.append({"asks": [], "replies": []})
        if side:
            exchanges[-1][side].append(at)
    asked = [exchange for exchange in exchanges if exchange["asks"]] or exchanges
    if not asked[-1]["replies"]:
        return asked[-1]
    posed = (each for each in asked if any(_PROBLEM.search(_text_of(turns[at])) for at in each["asks"]))
    return next(posed, asked[0])


def _text_of(turn: dict[str, Any]) -> str:
    return _text(turn.get(_text_field(turn)))


def _text_field(turn: dict[str, Any]) -> str:
    return str(next((name for name in _CHAT["text"] if turn.get(name) is not None), _CHAT["text"][0]))


def _text(content: Any) -> str:
    """Content is text, or a list of parts of which some are text."""
    if isinstance(content, list):
        return "\n".join(filter(None, (_text(part) for part in content if not isinstance(part, list))))
    if isinstance(content, dict):
        return str(content.get("text") or "[image]" * ("image" in str(content.get("type"))))
    return "" if content is None else str(content)


def _with_text(content: Any, text: str) -> Any:
    if not isinstance(content, list):
        return text
    text = text.replace("[image]", "").strip()  # each picture keeps its own part, and its place
    if sum(isinstance(part, str) or bool(part.get("text")) for part in content) != 1:
        raise InputError("the turn does not hold its text in one part")
    return [text if isinstance(part, str) else {**part, "text": text} if part.get("text") else part for part in content]
