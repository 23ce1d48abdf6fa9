"""The principle that needs the question: a formalization uses every number that the question states.

A false note casts doubt on a sound problem, and a missed one costs little. So only a plain quantity gets a note.
"""

import re
from collections.abc import Iterator
from fractions import Fraction

from wellposed.solver.limits import MAX_QUESTION
from wellposed.solver.notation.numerals import Numeral, located_numerals
from wellposed.solver.notation.syntax import Formalization, Number, Operation, Tree
from wellposed.solver.notation.tokens import fold

NOT_USED = "is not used."

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]*(?:ary|ch|il|e|y|ust|ber))?\b"
_HAN = "[0-9零一二两三四五六七八九十]"
# Text in which a number names or dates a thing, and measures nothing.
_NO_QUANTITY = re.compile(
    rf"""\b[0-9]{{1,2}}:[0-5][0-9]\b(?::[0-5][0-9])? | \b\w+(?:\.[0-9]{{2}})?\ ?(?i:[ap]\.?m\b|o'clock)
    | {_HAN}{{1,3}}(?:点(?:{_HAN}{{1,3}}分)?|时(?:{_HAN}{{1,3}}分|[到至整出]))
    | {_MONTH}\.?\ [0-9]{{1,4}}(?:,\ [0-9]{{4}})? | \b[0-9]{{1,2}}\ {_MONTH} | \b[0-9]+/[0-9]+/[0-9]+
    | (?<![$£€¥.,])\b(?:1[5-9]|20)[0-9]{{2}}(?=[,.?]\ |[.?]?$) | \b(?i:in|since|year|until)\ (?:1[5-9]|20)[0-9]{{2}}
    | {_HAN}{{4}}年 | {_HAN}{{1,2}}月(?:{_HAN}{{1,3}}日)?
    | [A-Za-z](?:[0-9]+|-[0-9]+\b(?<=[A-Z]-[0-9][0-9])) | [A-Za-z]_\{{?[0-9]+ | [0-9]+-[A-Z][a-z]+
    | (?<![0-9.])[0-9]+(?!(?:[kcdm]?[mglL]|mL|ft|lbs?|oz|mph|mins?|hrs?|h|[xkK])\b|e[-+]?[0-9])'?[A-Za-z]+
    | (?:\#|No\.\ ?|\b(?i:grade|room|route|highway|class|chapter|level|problem|question|exercise|figure|table|day|week
                        |channel|apollo|gate|platform|team|store|option|plan|step|part|round)\ )[0-9]+
    | ^\s*[0-9]+(?:[.)]\s|、) | \([0-9]\) | (?:第|星期|周|初|高)[一二三四五六七八九十]+ | 第[0-9]+
    | {_HAN}+(?:\({_HAN}+\))?(?:年级|年[一二三四五六七八九]班|班|号|路|中队|车间|位数|位小数|边形|角[形板尺]|棱|面体)
    | \b(?i:the|these|those)\ (?:two|three|four)\b
    | \b\w+[-\ ](?:digit|dimensional|decimal\ places?|consecutive)\b | \b(?i:two|three|four)\ (?:numbers|integers)
    | \b(?i:(?:(?:an?|one)[-\ ])?(?:half(?:\ a\ dozen)?|quarter)|double[-\ ](?:decker|sided|room|bed|check)) | 一?半""",
    re.VERBOSE | re.MULTILINE,
)
# Chinese numerals are part of many words (零件, 四川, 十分), so they count only before a measure word.
_MEASURE = re.compile("[个只本米元天人名张支条块倍岁年次件辆棵箱袋克吨升页份台朵瓶成]|千[克米]|小时|分钟|厘米|公[斤里]")
_AND_A_HALF = re.compile(r" (?:\w+ )?and (?:a|one)[- ]half|个?半|\w{1,2}半")
_SCALES = (12, 10**2, 10**3, 10**4, 10**6, 10**8, 10**9)


def unused_numbers(question: str, formalization: Formalization) -> list[str]:
    """A note for each quantity of the question that no statement holds in any usual form."""
    if len(question) > MAX_QUESTION:
        return [f"The question is longer than {MAX_QUESTION:,} characters, so its numbers were not checked."]
    used = {number for relation in formalization.relations for number in _numbers(relation.left, relation.right)}
    folded = fold(question)
    labels = {place for match in _NO_QUANTITY.finditer(folded) for place in range(*match.span())}
    notes = []
    for start, numeral in located_numerals(question):
        size, end = abs(numeral.value), start + len(numeral.text)
        after = folded[end : end + 40]
        in_han = re.fullmatch("[零一二两三四五六七八九十百千万亿]+", numeral.text)
        pair = numeral.text == "两" and not after.startswith("倍")  # 两人 is "both of them"
        in_word = in_han and (pair or not size or not _MEASURE.match(after))
        in_parts = size.denominator > 1 and {size.numerator, size.denominator} <= used
        # "One" and 一 are mostly articles or pronouns, and a factor of 1 goes unwritten.
        excused = size == 1 or end - 1 in labels or in_word or in_parts
        if not excused and used.isdisjoint(usual_forms(numeral, after)):
            notes.append(f'The question\'s number "{numeral.text.strip()}" {NOT_USED}')
    return list(dict.fromkeys(notes))


def usual_forms(numeral: Numeral, after: str) -> set[Fraction]:
    size = abs(numeral.value)
    forms = {size, size / 100}  # cents and percentages are often written as decimals
    if numeral.percent:
        forms |= {1 + size / 100, 1 - size / 100}
    elif 0 < size < 1:
        forms |= {1 / size, 1 - size, 1 + size, size * 100}
    if numeral.text[-1].isalpha():  # 3.5 million may be counted in millions
        forms |= {size / scale for scale in _SCALES}
    if after.startswith(("折", "成")):
        forms |= {size / 10, size * 10, 1 - size / 10, 1 + size / 10}
    if after.startswith(("千", "百", "k", "K", "M")):
        forms |= {size * scale for scale in _SCALES}
    if _AND_A_HALF.match(after):
        forms.add(size + Fraction(1, 2))
    return forms


def _numbers(*trees: Tree) -> Iterator[Number]:
    for tree in trees:
        if isinstance(tree, Operation):
            yield from _numbers(*tree.args)
        elif isinstance(tree, int | Fraction):
            yield tree
