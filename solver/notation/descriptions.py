"""Find, in the prose around a `[[var ...]]`, the words that say what the variable stands for."""

import re

_REACH = 200  # characters of prose on either side
_LONGEST = 90
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)[.!?;](?:\s|$)|[。！？；\n]")
_VERB = r"(?:(?:be|is|are|denotes?|represents?|stands? for|equals?|as)\b|[:=：—–-]|为|是|表示)"
_LEAD = re.compile(r"(?:(?:and|so|then|also|now|next|first|finally),? (?=let\b)|and\b|\d+[.)] )?\s*", re.IGNORECASE)
_LET = re.compile(r"^(?:(?:let|define|call|suppose|we have)\b|假设|设|令)\s*", re.IGNORECASE)
_NAMED = re.compile(rf"\$?(\w+?)\$?\s*{_VERB}\s*(.*)")
_FOLLOWS = re.compile(rf"\s*(?:{_VERB}\s*(.+)|[(（]([^()（）]+)[)）])")
_TRAILING_VERB = re.compile(r"(?: (?:be|is|are|as)|为|是)$")
_PUNCTUATION = " \t\r,:*-#>`$，：、"


def describe(name: str, before: str, after: str) -> str:
    """The description in `Let x be the cost [[var x]]`, `Cost [[var x]]` or `Let [[var x]] be the cost`."""
    if not before.strip() and not after.strip():
        return ""
    words = _preceding(name, _SENTENCE_END.split(before[-_REACH:].rstrip(" "))[-1])
    following = _SENTENCE_END.split(after[:_REACH], maxsplit=1)[0]
    if not words and (match := _FOLLOWS.match(following)):
        words = re.split(r",? and(?: let)?\s*$|, so\b|[，]", match[1] or match[2])[0]
    elif words.endswith((" has", " had", " have")) and (noun := re.match(r" ([^\W\d]+)", following)):
        words = f"{noun[1]} that {words}"  # Pia has [[var p]] stamps
    elif not words and before.rstrip().endswith((".", "。")):
        sentence = _SENTENCE_END.split(before[-_REACH:].rstrip()[:-1])[-1]
        words = _preceding(name, sentence) if _LET.match(sentence.strip()) else ""  # Let x be the cost. [[var x]]
    words = " ".join(words.strip(_PUNCTUATION).split())
    if len(words) > _LONGEST:
        words = words[:_LONGEST].rsplit(" ", 1)[0] + "…"
    return words if words != name and words.isprintable() else ""


def _preceding(name: str, clause: str) -> str:
    clause = _LET.sub("", _LEAD.sub("", clause.strip(_PUNCTUATION), count=1), count=1) if clause.strip() else ""
    if (match := _NAMED.match(clause)) and match[1] == name:
        return match[2]
    clause = _TRAILING_VERB.sub("", clause.removesuffix(f" {name}"))
    return "" if clause == name else clause
