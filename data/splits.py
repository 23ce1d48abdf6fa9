"""Seeded splits and samples of labelled problems, and the starter sets that come already split."""

import random
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wellposed.data.problems import Example, place_of, read_problems
from wellposed.data.taxonomy_files import load_taxonomy
from wellposed.errors import InputError
from wellposed.taxonomy import NONE, Taxonomy
from wellposed.text import words

DEMOS_PER_TYPE = 3
REFLECTIONS_PER_TYPE = 2
REFLECTION_SIZE = 30
STARTERS = {"starter": "en", "starter-en": "en", "starter-zh": "zh"}  # by their names on the command line


@dataclass(frozen=True)
class Splits:
    """The paper's demonstration set D, its reflection set D', and the problems kept for testing."""

    demo: list[Example]
    reflection: list[Example]
    test: list[Example]

    @property
    def train(self) -> list[Example]:
        return self.demo + self.reflection


def load_starter(language: str = "en") -> Splits:
    """The small `matherror` set that ships with the package, in "en" or "zh". A model wrote and labelled it."""
    if language not in ("en", "zh"):
        raise InputError(f"there is no starter set in {language!r}; choose en or zh")
    taxonomy, folder = load_taxonomy("matherror"), Path(__file__).parent / "starter"
    files = (folder / f"{language}_{split}.jsonl" for split in ("demo", "reflection", "test"))
    return Splits(*(read_problems(file, taxonomy=taxonomy) for file in files))


def split_problems(problems: Iterable[Example], taxonomy: Taxonomy, *, seed: int = 0) -> Splits:
    """The paper's split: 3 problems per type to demonstrate, 30 to reflect on (2 per type, the rest sound), then test.

    Twins (rows with one `group`) and repeated questions never straddle splits. A twin or repeat of a training problem
    is left out altogether, so that the sizes hold and nothing leaks into the test set.
    """
    rows = list(problems)
    labels, families = [_labels(row, taxonomy) for row in rows], _families(rows)
    order, taken = _shuffled(len(rows), seed), set[int]()

    def draw(label: str, size: int, *, corrected_first: bool = False) -> list[int]:
        """Rows with this label, and at best with no other. Drawing one withdraws its whole family."""
        candidates = [at for at in order if label in labels[at]]
        candidates.sort(key=lambda at: (corrected_first and not rows[at].get("correction"), len(labels[at]) > 1))
        drawn: list[int] = []
        for at in candidates:
            if len(drawn) < size and at not in taken:
                taken.update(families[at])
                drawn.append(at)
        return drawn

    rarest_first = sorted(taxonomy.names, key=lambda name: sum(name in each for each in labels))
    demo, reflection = list[int](), list[int]()
    for name in rarest_first:  # both sets at once, so that a common type cannot use up a rare one's rows
        drawn, more = draw(name, DEMOS_PER_TYPE, corrected_first=True), draw(name, REFLECTIONS_PER_TYPE)
        if (found := len(drawn + more)) < (needed := DEMOS_PER_TYPE + REFLECTIONS_PER_TYPE):
            raise InputError(f"the split needs {needed} distinct problems of type {name}, and found {found}")
        demo += drawn
        reflection += more
    reflection += draw(NONE, max(REFLECTION_SIZE - len(reflection), REFLECTIONS_PER_TYPE))
    test = [at for at in order if at not in taken]
    return Splits(*([rows[index] for index in sorted(part)] for part in (demo, reflection, test)))


def _labels(problem: Example, taxonomy: Taxonomy | None = None) -> list[str]:
    """A problem's columns in a table of scores: its types, or None if it is sound."""
    labels = problem.get("error_types")
    if labels is None:
        raise InputError(f"{place_of(problem)}: there is no error_types column")
    try:
        return (taxonomy.normalise(labels) if taxonomy else list(labels)) or [NONE]
    except InputError as error:
        raise InputError(f"{place_of(problem)}: {error}") from None


def _shuffled(size: int, seed: int) -> list[int]:
    """Of a generator's methods only `random` is promised to repeat in every Python version."""
    generator = random.Random(seed)
    return sorted(range(size), key=lambda _: generator.random())


def _families(rows: Sequence[Example]) -> dict[int, set[int]]:
    """For each row, all those that a group, a question or a correction links to it."""
    families, first = {at: {at} for at in range(len(rows))}, dict[tuple[str, ...], int]()
    for at, row in enumerate(rows):
        texts = filter(None, (row.question, row.get("correction")))
        links = [("text", *words(unicodedata.normalize("NFKC", text))) for text in texts]
        links += [] if row.get("group") in (None, "") else [("group", str(row.group))]
        for link in links:
            smaller, larger = sorted((families[at], families[first.setdefault(link, at)]), key=len)
            if smaller is not larger:
                larger |= smaller
                families |= dict.fromkeys(smaller, larger)
    return families


def sample_problems(problems: Iterable[Example], size: int, *, seed: int = 0, keep_rare: bool = False) -> list[Example]:
    """A seeded sample, in the order given.

    With `keep_rare` about half is sound, and the types share the other half evenly; one too rare to fill its share is
    kept whole. Precision on such a sample is not the precision on the whole set.
    """
    if size < 0:
        raise InputError(f"cannot sample {size} problems")
    rows = list(problems)
    order = _shuffled(len(rows), seed)
    if keep_rare:
        order = _balanced(order, [_labels(row) for row in rows])
    return [rows[index] for index in sorted(order[:size])]


def _balanced(order: list[int], labels: list[list[str]]) -> list[int]:
    """Reorder so that flawed and sound rows alternate, and the types take turns, the rarest first."""
    counts = Counter(label for row in labels for label in row)
    seen: Counter[str] = Counter()
    turns = {}
    for index in order:
        rarest = min(labels[index], key=lambda label: (counts[label], label))
        turns[index] = (seen[rarest], counts[rarest])
        seen[rarest] += 1
    sound = [index for index in order if labels[index] == [NONE]]
    flawed = sorted((index for index in order if labels[index] != [NONE]), key=turns.__getitem__)
    ranks = {index: rank for part in (flawed, sound) for rank, index in enumerate(part)}
    return sorted(flawed + sound, key=ranks.__getitem__)
