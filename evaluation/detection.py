"""A classifier's stored labels, scored against gold ones, and the tables of those scores."""

from collections.abc import Collection, Sequence
from itertools import compress
from statistics import mode
from typing import Any, Self

from pydantic import Field

from wellposed.evaluation.gold import Gold, as_verdict
from wellposed.evaluation.prediction_file import Record
from wellposed.evaluation.ranking import ConfidenceCut, Ranking, accuracy_by_confidence, choose_cut, rank
from wellposed.evaluation.results import Evaluation, Mark, answered_by
from wellposed.evaluation.scores import Choices, Confusion, Scores, confusion, score, trivial_scores
from wellposed.evaluation.tables import INTERVAL, Table, figure, tabulate
from wellposed.evaluation.uncertainty import Comparison, Intervals, intervals, mean_rate, paired_test, rate_interval
from wellposed.taxonomy import NONE

NO_RISK = "only a program that gives each row a risk, such as the soundness check, has a cut and a curve"


class Detection(Evaluation):
    """A classifier's scores, which print as tables.

    `baseline` marks every label of the same judged rows or, where a row has a `single_label`, gives the commonest.
    `ranking` is for a program that gives each row a risk, and `kept` for one that gives a confidence.
    """

    metric = "Macro-F1"

    error_types: tuple[str, ...]
    scores: Scores
    intervals: Intervals | None
    baseline: Scores
    confusion: Confusion
    ranking: Ranking | None
    kept: tuple[ConfidenceCut, ...]
    single_label: bool
    finds_flaws: bool = Field(repr=False, exclude=True)  # false for labels of any other subject
    quoted: frozenset[str] = Field(repr=False, exclude=True)  # the questions that the prompt shows as examples
    gold: tuple[tuple[str, ...], ...] = Field(repr=False, exclude=True)
    predicted: tuple[tuple[str, ...] | None, ...] = Field(repr=False, exclude=True)
    risks: tuple[float | None, ...] = Field(repr=False, exclude=True)

    @classmethod
    def _score_tables(cls, results: Sequence[Self]) -> list[Table]:
        overall = [_overall(results), *([_flawed(results)] if results[0].finds_flaws else [])]
        tables = [*overall, _by_label(results), _kept(results), *_risk_tables(results)]
        return [table for table in tables if table.rows]

    def _test_against(self, other: Self) -> Comparison | None:
        labels = dict.fromkeys(self.error_types + other.error_types)  # a later compile may have met more labels
        return paired_test(self.gold, self.predicted, other.predicted, labels, groups=self.groups)


def score_labels(gold: Gold, records: list[Record | None], **common: Any) -> Detection:
    """`records` holds each problem's prediction, or None. `common` are the fields of any `Detection`."""
    labels, types, single = gold.labels, gold.types, isinstance(gold.types, Choices)
    predicted = [record.error_types if record else None for record in records]
    if gold.verdicts:
        predicted = [said and as_verdict(said) for said in predicted]
    risks = [record.risk if record else None for record in records]
    marks = tuple(map(_mark, labels, predicted, risks))
    truths = list(compress(labels, marks))
    commonest = [mode(truths or labels)] * len(truths)
    right = [mark.credit for mark in marks if mark]
    return Detection(
        **common,
        marks=marks,
        error_types=types,
        single_label=single,
        scores=score(labels, predicted, types),
        intervals=intervals(labels, predicted, types, groups=common["groups"]),
        baseline=score(truths, commonest, types) if single else trivial_scores(truths, types),
        confusion=confusion(labels, predicted, types),
        ranking=rank(list(map(bool, labels)), risks, groups=common["groups"]),
        kept=accuracy_by_confidence(right, [record.confidence for record in compress(records, marks) if record]),
        gold=tuple(labels),
        predicted=tuple(predicted),
        risks=tuple(risks),
    )


def _mark(gold: tuple[str, ...], said: tuple[str, ...] | None, risk: float | None) -> Mark | None:
    expected, got = (", ".join(sorted(labels or ())) or NONE for labels in (gold, said))
    return None if said is None else Mark(expected, got, set(gold) == set(said), risk)


def _baselines(results: Sequence[Detection]) -> list[tuple[str, Scores]]:
    """One row, unless the programs left different problems unjudged."""
    name = "baseline: the commonest label" if results[0].single_label else "baseline: mark every label"
    if all(result.baseline.macro_f1 == results[0].baseline.macro_f1 for result in results):
        return [(name, results[0].baseline)]
    return [(f"{name}, on the rows of {result.name}", result.baseline) for result in results]


def _overall(results: Sequence[Detection]) -> Table:
    def cells(result: Detection, left_out: Collection[str] = ()) -> tuple[object, ...]:
        said = [None if text in left_out else row for text, row in zip(result.questions, result.predicted, strict=True)]
        hits = [None if row is None else set(row) == set(gold) for row, gold in zip(said, result.gold, strict=True)]
        bounds = intervals(result.gold, said, result.error_types, groups=result.groups)
        f1 = score(result.gold, said, result.error_types).macro_f1
        return f1, bounds and bounds.macro_f1, mean_rate(hits), rate_interval(hits, groups=result.groups)

    first, rows = results[0], []
    for result in results:
        rows.append((result.name, *cells(result), result.unjudged))
        if quoted := result.quoted:
            rows.append((f"the same, without the {len(quoted)} rows that it quotes", *cells(result, quoted)))
    for name, scores in _baselines(results):
        found = sum(column.recall * column.support for column in scores.per_type.values())
        rows.append((name, scores.macro_f1, "", found / scores.judged if first.single_label and scores.judged else ""))
    return tabulate(
        f"F1 on {first._size('problems' if first.finds_flaws else 'rows')}",
        ("Method", "Macro-F1", INTERVAL, "Accuracy", INTERVAL, "Unjudged"),
        rows,
        "Macro-F1 is the mean F1 of the labels that have rows, and accuracy the share of rows wholly right.",
        "Unjudged rows, which got no usable reply, are left out of the scores.",
        *answered_by(results),
    )


def _flawed(results: Sequence[Detection]) -> Table:
    def row(name: str, scores: Scores, bounds: Intervals | None = None) -> list[object]:
        cells: list[object] = [name]
        for measure in ("precision", "recall", "f1"):
            cells += [getattr(scores.flawed, measure, None), getattr(bounds, f"flawed_{measure}", None)]
        return cells

    rows = [*(row(r.name, r.scores, r.intervals) for r in results), *(row(*each) for each in _baselines(results))]
    header = ("Method", "Precision", INTERVAL, "Recall", INTERVAL, "F1", INTERVAL)
    return tabulate("Flawed or sound, with flawed as the positive class", header, rows)


def _by_label(results: Sequence[Detection]) -> Table:
    rows = []
    for label in dict.fromkeys(label for result in results for label in result.scores.per_type):
        for result in results:
            if column := result.scores.per_type.get(label):
                interval = result.intervals and result.intervals.per_type[label]
                cells = figure(column.precision, 2), figure(column.recall, 2), column.f1, interval
                rows.append((label, result.name, column.support, *(cells if column.support else [None] * 4)))
    return tabulate("Each label", ("Label", "Method", "Rows", "Precision", "Recall", "F1", INTERVAL), rows)


def _kept(results: Sequence[Detection]) -> Table:
    rows = []
    for result in results:
        shares = (1, 0.9, 0.75, 0.5, 0.25) if result.kept else ()
        for cut in dict.fromkeys(min(result.kept, key=lambda cut: abs(cut.share - share)) for share in shares):
            rows.append((result.name, f"{cut.min_confidence:g}", f"{cut.share:.0%}", cut.rows, cut.accuracy))
    header = ("Method", "Confidence at least", "Share kept", "Rows", "Accuracy")
    note = "The surest rows are kept. A row whose reply stated no confidence counts as 0."
    return tabulate("Accuracy against the share of rows kept", header, rows, note)


def rankings(results: Sequence[Evaluation]) -> list[tuple[Detection, Ranking]]:
    return [(result, result.ranking) for result in results if isinstance(result, Detection) and result.ranking]


def _risk_tables(results: Sequence[Detection]) -> list[Table]:
    if not (ranked := rankings(results)):
        return []
    rows: list[tuple[object, ...]] = []
    bands = []
    for result, each in ranked:
        rows.append((result.name, each.average_precision, each.interval, each.brier, each.calibration_error, each.rows))
        for band in each.bands:
            risks = f"{band.low:.1f} to {band.high:.1f}"
            bands.append((result.name, risks, band.rows, figure(band.risk, 2), figure(band.flawed, 2)))
    share, count = ranked[0][1].share_flawed, ranked[0][1].rows
    rows.append(("baseline: one risk for all", share or None, "", share * (1 - share), "", count))
    header = ("Method", "Average precision", INTERVAL, "Brier score", "Calibration error", "Problems")
    return [
        tabulate("Risk", header, rows, "Higher is better for average precision, and lower for the other two."),
        tabulate("Calibration", ("Method", "Risk", "Problems", "Mean risk", "Share flawed"), bands),
    ]


def cut_table(results: Sequence[Evaluation], *, precision: float | None, recall: float | None) -> Table:
    """Each program's cut for a wanted precision, recall or both."""
    rows: list[tuple[object, ...]] = []
    notes = ["Give a cut to check or filter. It was chosen on these problems, so expect a little less on others."]
    for result, ranking in rankings(results):
        if cut := choose_cut(ranking, precision=precision, recall=recall):
            flags = [None if risk is None else ["flawed"] * (risk > cut.max_risk) for risk in result.risks]
            bounds = intervals([["flawed"] * bool(row) for row in result.gold], flags, ["flawed"], groups=result.groups)
            cells = cut.precision, bounds and bounds.flawed_precision, cut.recall, bounds and bounds.flawed_recall
            rows.append((result.name, str(cut.max_risk), *cells, cut.flagged))
        else:
            rows.append((result.name, "none", *[None] * 5))
            notes.append(f"{result.name}: no cut reaches that. {_limits(ranking)}")
    wishes = (f"{name} {wanted:g}" for name, wanted in (("precision", precision), ("recall", recall)) if wanted)
    header = ("Method", "--max-risk", "Precision", INTERVAL, "Recall", INTERVAL, "Flagged")
    notes = notes if rows else ["No judged row has a risk, so there is no cut."]
    return tabulate(f"The cut for at least {' and '.join(wishes)}", header, rows, *notes)


def _limits(ranking: Ranking) -> str:
    if not (best := choose_cut(ranking)):
        return "No flawed problem has a risk above 0."
    return (
        f"The highest precision is {max(cut.precision for cut in ranking.cuts):.2f}, the highest recall "
        f"{ranking.cuts[-1].recall:.2f}, and the best F1 {best.f1:.2f}, at {best.max_risk}."
    )
