"""Finding the problems of a test set inside the rows of a bank.

A text is cut into clauses, and a problem is found where a run of whole clauses spells it. So an instruction or options
around it do not hide it, and "What is 2 + 3?" is not found in "What is 2 + 3 + 4?".
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

from wellposed.data.bank import Bank
from wellposed.data.repeats import PICTURE, texts_of
from wellposed.data.spelling import respelled

_LONG = 40  # letters and signs. A shorter problem could well be a mere part of another

_FIRST_OPTION = r"(?<![\w)}])(?:\( ?[Aa] ?\)|A[).:、]|a ?\))"
_OPTIONS = re.compile(  # but not the towns in "He leaves A. He reaches B.", nor the parts of "(a) Find x. (b) Find y."
    r"(?:(?i:options|(?:answer )?choices):\s*)?"
    r"(?:\(A\)|(?<!\w )(?<!\w)A[).:、]|(?<=\?)\s*\(?a ?\))[^?]*\b[Bb] ?[).:、][^?]*$"
)
_INSTRUCTION = re.compile(r"[^\d?？]{20,}|[^\d?？]{7,}。")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")

# Marks for the edges of clauses. Only a stop is sure to be one.
_STOP, _COMMA, _CAPITAL, _WORD = "\0", "\1", "\2", "\3"
_EDGES = [
    (r"</?[a-zA-Z_]{2,}>|<\|[^|<>]+\|>|\[/?[A-Z]{3,}\]", rf"{_STOP}\g<0>{_STOP}"),  # the tags of a template
    (rf"{_FIRST_OPTION}|[(\[](?=\D{{12}})", rf"{_STOP}\g<0>"),
    (r"(?<=[^\W\d]{3})!", f"!{_STOP}"),  # and no factorial
    (r"[?\n\"`#«»„「」【】…⋯]|\*\*(?! ?[\d(])|\.(?!\d)|(?<=[^\W\d]{2})\.", _STOP),
    (r":(?! ?\d)|(?<![\d ]):|(?<=\d): ", _STOP),  # and no ratio
    (r",(?!\d)|(?<!\d),|;", _COMMA),
    (r"(?<![A-Za-z])(?=[A-Z][a-z])| (?=[\u3400-\u9fff])|(?=请)", _CAPITAL),
    (r" (?=[a-z]{2})", _WORD),  # a problem may end there, but not begin: "twenty five birds" is not "five birds"
]
# Looser than between repeats, because a test problem that is missed does more harm than a row that is lost.
_SPELLINGS = [
    (r"\}\s*\{", "}/{"),
    (r"(?<=\d),(?=\d{3}(?!\d))|\b(?:frac|math(?:bb|bf|cal))\b|\$", ""),
    (r"[{(]\s*(\w|[\d.]+)\s*[)}]", r" \1 "),
    (r"(?<=\d)(?![\d.])", "#"),  # or 1, 2 would run together as 12
    (r"[\s,:~]+", ""),
]
_SIGNS = str.maketrans("{}×·÷", "()**/")

# In the same sentence as a problem, these make it another one. They match `_clauses`, where # ends a number.
_PREMISE = re.compile(r"[=<>≤≥≡]|(?<![\d.])(?<!question)(?<!problem)(?<!exercise)[\d.]+#\W*$")  # "In base 7,"
_SEQUEL = re.compile(  # "times 4", but not "to 2 places"
    r"[=<>≤≥≡+*^]|#(?!\W*(?:decimal|significant|place|line|word|sentence|step))"
    r"|^\W*(?:times|plus|minus|divided|squared|cubed|factorial|sin|cos|tan|log|ln)"
)


def find_overlaps(bank: Bank, tests: Sequence[Bank]) -> Iterator[tuple[int, str]]:
    """The index of each row that holds a problem of `tests`, with that problem's place."""
    places = {_spelled(text): (place, text) for test in tests for text, place in _problems(test)}
    problems = sorted(filter(None, places))
    for row in bank if problems else ():
        for problem, rest in (found for path, text in texts_of(row) for found in _search(text, problems, not path)):
            place, text = places[problem]
            if not rest or (not text.endswith((".", "?")) and _ends_before(rest, problem)):
                yield row.index, place
                break


def _problems(test: Bank) -> Iterator[tuple[str, str]]:
    """Each problem as it is written, and without its options and the instruction that most of the set shares."""
    counts = Counter(sentence for row in test for sentence in set(_SENTENCE_END.split(row.question)))
    most = max(1, test.validate() / 2)
    instructions = [text for text, count in counts.items() if count > most and _INSTRUCTION.fullmatch(text)]
    for row in test:
        yield respelled(bare := row.question).strip(), row.place
        for instruction in instructions:
            bare = bare.replace(instruction, "")
        if not _needs_context(_spelled(stem := _OPTIONS.sub("", respelled(bare)).strip())):
            yield stem, row.place


def _search(text: str, problems: list[str], is_question: bool) -> Iterator[tuple[str, str]]:
    """Those of the sorted `problems` that a run of the text's clauses spells, each with the rest of its sentence."""
    shortest = 0 if is_question else _LONG // 2  # elsewhere, "What is 2 + 3?" is likelier a step of a solution
    if len(text) < shortest or (not is_question and PICTURE.fullmatch(text)):
        return
    parts = _clauses(respelled(text))
    for start in (at for at in range(1, len(parts), 2) if parts[at - 1].strip(_WORD)):
        run = ""
        for end in range(start, len(parts), 2):
            run += parts[end]
            at = bisect_left(problems, run)
            if not run or at == len(problems) or not problems[at].startswith(run):
                break
            found = problems[at] == run and len(run) >= shortest
            if found and (len(run) >= _LONG or _stands_alone(run, "".join(parts[:start]))):
                yield run, "" if _STOP in parts[end + 1] else "".join(parts[end + 1 :]).partition(_STOP)[0]


def _ends_before(rest: str, problem: str) -> bool:
    """Whether what follows a problem that has no stop of its own is a new sentence, or only an instruction."""
    return rest.startswith(_CAPITAL) or not (_needs_context(problem) or _SEQUEL.search(rest))


def _stands_alone(problem: str, before: str) -> bool:
    """Whether a short problem is one here too, and not the end of "If x = 3, what is 2x?" or of a story."""
    sentence = before.rpartition(_STOP)[2]
    if sentence.rstrip(_CAPITAL + _WORD).endswith(_COMMA) and _PREMISE.search(sentence):
        return False
    return not (_needs_context(problem) and re.search(r"[\d=]", before))


def _needs_context(problem: str) -> bool:
    """Such as "Which of these is prime?"."""
    return len(problem) < 2 * _LONG and not re.search(r"[\d=]", problem)


def _clauses(text: str) -> list[str]:
    """Edges and clauses in turn, from an edge to an edge. A clause has no spacing, case or punctuation."""
    for pattern, replacement in (*_EDGES, *_SPELLINGS):
        text = re.sub(pattern, replacement, text)
    return re.split("([\0-\3]+)", f"{_STOP}{text.casefold().translate(_SIGNS)}{_STOP}")[1:-1]


def _spelled(text: str) -> str:
    return "".join(_clauses(text)[1::2])
