"""Finding the final answer in a worked solution."""

import re

Span = tuple[int, int]

# "#### 36" ends a solution, where a Markdown heading would begin one.
_HASHES = re.compile(r"####[ \t]*(\S[^\n]{0,200}?)\s*\Z")
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)(?:\s*\{|\s+([^\s${}]+))")
_BRACE = re.compile(r"\\.|[{}]")
_TAG = re.compile(r"<answer>\s*([^<\n]{1,200}?)\s*</answer>", re.IGNORECASE)
_PHRASE = re.compile(
    r"(?:\banswer(?: is\b|\**\s*[:：])|答案\s*[是为為:：]|答\s*[:：])(?!.{0,30}\banswer is\b)[\s:：*]*"
    r"([^\n]{1,200}?)\**\s*(?:[.。]\**(?:\s|$)|。|$)",
    re.IGNORECASE | re.MULTILINE,
)
_LAST_NUMBER = re.compile(r"\n[ \t]*(-?\d[\d,./]*)\s*\Z")


def final_answer(solution: str) -> list[Span]:
    """Where the solution marks its answer: nowhere, in one place, or in several if it boxes several values."""
    start = solution.rfind("</think>") + 1  # a draft's answer does not count
    if not start and "<think>" in solution:
        return []
    tail = max(start, len(solution) - 1000)
    if (hashes := _HASHES.search(solution, tail)) and not re.search(r"\\boxed|(?i:answer)", hashes[1]):
        return [hashes.span(1)]
    if boxes := _boxes(solution, start):
        return boxes
    for pattern in (_TAG, _PHRASE):
        if found := list(pattern.finditer(solution, start)):
            return [found[-1].span(1)]
    alone = _LAST_NUMBER.search(solution, tail)  # after prose, and not as the last of a list of values
    return [alone.span(1)] if alone and len(re.findall(r"[^\W\d]+", solution[tail:])) >= 5 else []


def _boxes(solution: str, start: int) -> list[Span]:
    """The different values that are boxed on the last line that boxes one."""
    boxes = list(_BOX.finditer(solution, start))[-20:]
    line = solution.rfind("\n", 0, boxes[-1].start()) if boxes else 0
    spans = (box.span(1) if box[1] else _braced(solution, box.end()) for box in boxes if box.start() > line)
    return list({solution[slice(*span)]: span for span in spans if span[0] < span[1]}.values())


def _braced(text: str, start: int) -> Span:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return start, brace.start()
    return start, start
