"""The principle that needs the question: a formalization uses every number that the question states."""

from collections.abc import Iterator
from fractions import Fraction

from wellposed.solver.limits import MAX_QUESTION
from wellposed.solver.notation.numerals import numerals_in
from wellposed.solver.notation.syntax import Call, Formalization, Number, Tree


def unused_numbers(question: str, formalization: Formalization) -> list[str]:
    """A note for each number of the question that no statement holds in any usual form."""
    if len(question) > MAX_QUESTION:
        return [f"The question is longer than {MAX_QUESTION:,} characters, so its numbers were not checked."]
    used = {number for relation in formalization.relations for number in _numbers(relation.left, relation.right)}
    notes = []
    for text, value, percent in numerals_in(question):
        size = abs(value)
        forms = {size, size / 100}  # cents and percentages are often written as decimals
        if percent:
            forms |= {1 + size / 100, 1 - size / 100}
        elif 0 < size < 1:
            forms |= {1 / size, 1 - size, 1 + size, size * 100}
        in_parts = size.denominator > 1 and {size.numerator, size.denominator} <= used
        # "One" and 一 are mostly articles or pronouns, and a factor of 1 goes unwritten.
        if size != 1 and not in_parts and used.isdisjoint(forms):
            notes.append(f'The question\'s number "{text.strip()}" is not used.')
    return list(dict.fromkeys(notes))


def _numbers(*trees: Tree) -> Iterator[Number]:
    for tree in trees:
        if isinstance(tree, Call):
            yield from _numbers(*tree.args)
        elif isinstance(tree, int | Fraction):
            yield tree
