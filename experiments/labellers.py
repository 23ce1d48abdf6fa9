"""Quality control for a team that labels its own bank: agreement, a golden set, and what to discuss."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from wellposed.errors import InputError, import_extra
from wellposed.evaluation.scores import Labels, TypeScore, check_lengths, columns_of, marked_columns
from wellposed.evaluation.tables import MISSING, Printed, Table, tabulate
from wellposed.taxonomy import NONE
from wellposed.values import Value

GOLDEN = "golden"
OVERALL = "Overall"
_MEASURES = ("precision", "recall", "f1")

Row = Any  # a `dspy.Example` or a dict, with `question`, `error_types` and perhaps `id`


class Disagreement(Value):
    """A problem, and the labels that each labeller (and the golden set) gave it."""

    id: str
    question: str
    labels: dict[str, tuple[str, ...]]


class Agreement(Printed, Value):
    """`kappa` covers the `shared` problems that everyone labelled; `stages[labeller][stage]`, the golden set."""

    kappa: dict[str, float | None]
    shared: int
    problems: int
    stages: dict[str, dict[str, TypeScore | None]]
    disagreements: tuple[Disagreement, ...]

    def tables(self) -> list[Table]:
        tables = [_kappa_table(self)] if self.kappa else []
        return [*tables, *([_stage_table(self)] if self.stages else []), _disagreement_table(self)]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.tables()))


def fleiss_kappa(labellers: Sequence[Sequence[Labels]], error_types: Iterable[str]) -> dict[str, float | None]:
    """Fleiss' kappa of each column, from each labeller's label lists for the same problems.

    "Overall" takes each distinct set of labels as a category. Kappa is undefined, and None here, for a column that
    nobody used or that everybody always used.
    """
    if len(labellers) < 2:
        raise InputError("agreement needs at least two labellers")
    for labelled in labellers:
        check_lengths(labellers[0], labelled, "rows from another labeller")
    columns = columns_of(error_types)
    rows = [[marked_columns(labels, columns) for labels in row] for row in zip(*labellers, strict=True)]
    whole = _kappa([[";".join(sorted(marked)) for marked in row] for row in rows])
    return {OVERALL: whole} | {name: _kappa([[name in marked for marked in row] for row in rows]) for name in columns}


def _kappa(ratings: Sequence[Sequence[object]]) -> float | None:
    inter_rater = import_extra("statsmodels.stats.inter_rater", "eval")
    if len({rating for row in ratings for rating in row}) < 2:
        return None
    counts, _ = inter_rater.aggregate_raters(np.array(ratings))
    return float(inter_rater.fleiss_kappa(counts))


def agreement(
    labellers: Mapping[str, Iterable[Row]],
    error_types: Iterable[str],
    *,
    golden: Iterable[Row] | None = None,
    stage_size: int = 20,
) -> Agreement:
    """Compare labellers with each other and with a golden set.

    Rows are matched by their question, so files may differ in order and length. The golden set is cut, in its own
    order, into stages of `stage_size` problems.
    """
    if len(labellers) + (golden is not None) < 2:
        raise InputError("give two or more labellers, or one and a golden set")
    if stage_size < 1:
        raise InputError(f"stage_size must be at least 1, not {stage_size}")
    if golden is not None and GOLDEN in labellers:
        raise InputError(f"a labeller cannot be named {GOLDEN!r}")
    columns = columns_of(error_types)
    known: dict[str, Disagreement] = {}  # every problem by its text, whether or not its labels differ
    for name, rows in labellers.items():
        _enter(name, rows, columns, known)
    problems = list(known.values())
    key = [] if golden is None else _enter(GOLDEN, golden, columns, known)
    shared = [problem.labels for problem in problems if problem.labels.keys() >= labellers.keys()]
    if not (any(GOLDEN in problem.labels for problem in problems) if key else shared):
        raise InputError("the files have no question in common")
    ratings = [[labels[name] for labels in shared] for name in labellers]
    stages = {f"Stage {at // stage_size + 1}": key[at : at + stage_size] for at in range(0, len(key), stage_size)}
    stages[OVERALL] = key
    return Agreement(
        kappa=fleiss_kappa(ratings, columns) if len(labellers) > 1 else {},
        shared=len(shared),
        problems=len(problems),
        stages={name: {stage: _score(name, stages[stage]) for stage in stages} for name in labellers if key},
        disagreements=tuple(problem for problem in problems if len(set(problem.labels.values())) > 1),
    )


def _enter(name: str, rows: Iterable[Row], columns: list[str], known: dict[str, Disagreement]) -> list[Disagreement]:
    """Enter one labeller's rows among the `known` problems, and return those that they labelled, in their order."""
    own: dict[str, Disagreement] = {}
    for number, row in enumerate(rows, 1):
        if row.get("error_types") is None:
            continue
        marked = marked_columns(row["error_types"], columns)
        labels = tuple(column for column in columns[:-1] if column in marked)
        text, row_id = " ".join(row["question"].split()), str(row.get("id") or number)
        own[text] = known.setdefault(text, Disagreement(id=row_id, question=row["question"], labels={}))
        if own[text].labels.setdefault(name, labels) != labels:
            raise InputError(f"{name} labels one question in two ways, the second time as {row_id}: {text:.60}")
    if not own:
        raise InputError(f"{name} has no labelled rows: it needs an error_types column")
    return list(own.values())


def _score(name: str, stage: list[Disagreement]) -> TypeScore | None:
    """A stage is too small to hold every type, and an absent one must not cost a faultless labeller points."""
    pairs = [(each.labels[GOLDEN] or (NONE,), each.labels[name] or (NONE,)) for each in stage if name in each.labels]
    if not pairs:
        return None
    used = {label for truth, given in pairs for label in truth + given}
    found = [TypeScore.from_marks((label in truth, label in given) for truth, given in pairs) for label in used]
    return TypeScore(support=len(pairs), **{of: fmean(getattr(each, of) for each in found) for of in _MEASURES})


def _kappa_table(result: Agreement) -> Table:
    title = f"Fleiss' kappa, on the {result.shared} of {result.problems} problems that everyone labelled"
    note = f"Overall compares whole sets of labels. {MISSING} marks a column in which no label varies."
    return tabulate(title, list(result.kappa), [list(result.kappa.values())], note)


def _stage_table(result: Agreement) -> Table:
    rows = []
    for name, stages in result.stages.items():
        rows += [(name, each.title(), *(getattr(stage, each, None) for stage in stages.values())) for each in _MEASURES]
        rows.append((name, "Problems", *(stage.support if stage else 0 for stage in stages.values())))
    header = ("Labeller", "Measure", *next(iter(result.stages.values())))
    note = "Scores are means over the types, None included, that the labeller or the golden set used."
    return tabulate("Each labeller against the golden set", header, rows, note)


def _disagreement_table(result: Agreement) -> Table:
    names = list(dict.fromkeys(name for item in result.disagreements for name in item.labels))
    rows = [
        (item.id, *(";".join(item.labels.get(name, [MISSING])) or NONE for name in names), item.question)
        for item in result.disagreements
    ]
    return tabulate(f"Disagreements: {len(rows)}", ("id", *names, "question"), rows)
