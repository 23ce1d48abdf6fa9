"""Which problems can be scored, and what their labels say."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import dspy

from wellposed.data import load_taxonomy, place_of
from wellposed.data.readers.columns import fold
from wellposed.errors import InputError
from wellposed.evaluation.prediction_file import Origin, cell
from wellposed.evaluation.scores import Choices
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.solver.keys.matching import read_key
from wellposed.taxonomy import ErrorType, Taxonomy

FLAWED, WRONG_KEY = "flawed", "wrong_key"
_BUILT_IN = ("soundness", "matherror", "umwp", "mathclean")
_VERDICTS = Taxonomy(
    name="a verdict, unless it is sound,",
    types=(ErrorType(name=FLAWED, aliases=("unsound", "flagged")), ErrorType(name=WRONG_KEY, aliases=(ANSWER_KEY,))),
)


class Gold(NamedTuple):
    """The `problems` that can be scored, and each one's labels out of `types`. A solver's problems have no labels.

    With `verdicts`, the labels say only: sound, flawed, or a wrong key.
    """

    problems: list[dspy.Example]
    skipped: int
    labels: Sequence[tuple[str, ...]] = ()
    types: tuple[str, ...] = ()
    verdicts: bool = False


def gold_of(problems: Sequence[dspy.Example], origin: Origin, taxonomy: Taxonomy | None) -> Gold:
    """What the predictions of `origin` are scored against. If any label is a mere verdict, all are read as verdicts.

    A program that learnt its labels from rows may meet one that those rows lacked. That is a miss, and the label
    follows the program's own in `types`. Under a taxonomy with definitions, an unknown label is an error in the file.
    """
    rows = _scorable(problems, origin)
    skipped = len(problems) - len(rows)
    if origin.task == "solve":
        return Gold(rows, skipped)
    if field := origin.label_field:
        for value in (cell(row, field.name) for row in rows if field.shape != "flags"):
            for label in value if isinstance(value, list | tuple | set) else [value]:
                if not _accepts(field.read, label):
                    field = replace(field, values={**field.values, str(label): label})
        labels = [_read(row, field.read, cell(row, field.name)) for row in rows]
        return Gold(rows, skipped, labels, Choices(field.names) if field.shape == "one" else tuple(field.names))
    if taxonomy is None:  # a file of predictions holds only the types' names
        known = (each for each in map(load_taxonomy, _BUILT_IN) if tuple(each.names) == origin.error_types)
        taxonomy = next(known, None) or Taxonomy.from_labels([origin.error_types], name="the program")
    if not any(kind.definition for kind in taxonomy.types):
        strays = [row.error_types for row in rows if row.get("error_types") and not _fits(taxonomy, row.error_types)]
        names = Taxonomy.from_labels([taxonomy.names, *strays]).names
        taxonomy = with_types(taxonomy, [name for name in names if not _fits(taxonomy, name)])
    vocabularies = [_vocabulary(row, taxonomy) for row in rows]
    labels = [_read(row, each.normalise, written_labels(row)) for row, each in zip(rows, vocabularies, strict=True)]
    if _VERDICTS in vocabularies or any(row.get("error_types") is None for row in rows):
        return Gold(rows, skipped, list(map(as_verdict, labels)), (FLAWED, WRONG_KEY), verdicts=True)
    return Gold(rows, skipped, labels, tuple(taxonomy.names))


def written_labels(problem: dspy.Example) -> Any:
    """A problem's `error_types`, or else its `verdict`. None if it has neither."""
    if (labels := problem.get("error_types")) is not None:
        return labels
    return next((str(text or "").strip() for name, text in problem.items() if fold(name) == "verdict"), "") or None


def as_verdict(types: tuple[str, ...]) -> tuple[str, ...]:
    """A flawed problem has no right key, so its key is not what is wrong with it."""
    return types and ((WRONG_KEY,) if types in ((ANSWER_KEY,), (WRONG_KEY,)) else (FLAWED,))


def fitting_taxonomy(problems: Sequence[dspy.Example]) -> Taxonomy:
    """The built-in taxonomy that holds the problems' labels, or else the one that holds most. Soundness comes first."""
    written = list(filter(None, map(written_labels, problems)))
    return max(map(load_taxonomy, _BUILT_IN), key=lambda taxonomy: sum(_fits(taxonomy, each) for each in written))


def with_types(taxonomy: Taxonomy, names: Iterable[str]) -> Taxonomy:
    """The taxonomy with those of these types that it lacks."""
    added = (ErrorType(name=name) for name in names if name not in taxonomy.names)
    return Taxonomy(name=taxonomy.name, types=(*taxonomy.types, *added))


def _scorable(problems: Sequence[dspy.Example], origin: Origin) -> list[dspy.Example]:
    """The problems that have a gold label, or an answer that is one number."""
    first, kind = origin.inputs[0], object if origin.label else str
    for problem in problems:
        if not hasattr(problem, "get") or (text := cell(problem, first)) is None or not isinstance(text, kind):
            raise InputError(f"each problem must be a dspy.Example with a {first}, not {problem!r:.60}")
    if origin.task == "solve":
        lack = "an answer that is a number"
        usable = [problem for problem in problems if read_key(str(problem.get("answer", ""))) is not None]
    elif origin.label is None:
        lack = "error_types or a verdict"
        usable = [problem for problem in problems if written_labels(problem) is not None]
    else:
        lack = f"a label in `{origin.label}`"
        usable = [row for row in problems if origin.shape == "optional" or cell(row, origin.label) not in (None, "")]
    if not usable:
        raise InputError(f"no problem has {lack} to score against" if problems else "there are no problems")
    return usable


def _vocabulary(problem: dspy.Example, taxonomy: Taxonomy) -> Taxonomy:
    """What a problem's labels are written in: the taxonomy's types, or verdicts."""
    fitting = (each for each in (taxonomy, _VERDICTS) if _accepts(each.normalise, written_labels(problem)))
    return next(fitting, _VERDICTS if problem.get("error_types") is None else taxonomy)


def _fits(taxonomy: Taxonomy, labels: Any) -> bool:
    return _accepts(taxonomy.normalise, labels) or _accepts(_VERDICTS.normalise, labels)


def _accepts(read: Callable[[Any], object], labels: Any) -> bool:
    try:
        return read(labels) is not None
    except InputError:
        return False


def _read(problem: dspy.Example, read: Callable[[Any], Iterable[str]], labels: Any) -> tuple[str, ...]:
    try:
        return tuple(read(labels))
    except InputError as error:
        raise InputError(f"{place_of(problem)}: {error}") from None
