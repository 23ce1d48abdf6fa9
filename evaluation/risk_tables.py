"""The tables for programs that give each row a risk."""

from collections.abc import Sequence

from wellposed.evaluation.figures import DetectionFigures, Evaluation
from wellposed.evaluation.ranking import Ranking, choose_cut
from wellposed.evaluation.tables import MISSING, Table, figure, span
from wellposed.evaluation.uncertainty import intervals

NO_RISK = "only a program that gives each row a risk, such as that of --taxonomy soundness, has a cut and a curve"
_ADVICE = "Give the cut to check or filter. It was chosen on these problems, so expect a little less on others."


def rankings(results: Sequence[Evaluation]) -> list[tuple[DetectionFigures, Ranking]]:
    return [(result, result.ranking) for result in results if isinstance(result, DetectionFigures) and result.ranking]


def risk_tables(results: Sequence[Evaluation]) -> list[Table]:
    """Average precision and calibration. There are no tables if no program gives a risk."""
    if not (ranked := rankings(results)):
        return []
    rows = [
        (
            result.name,
            figure(each.average_precision),
            span(each.interval),
            figure(each.brier),
            figure(each.calibration_error),
            str(each.rows),
        )
        for result, each in ranked
    ]
    share, count = ranked[0][1].share_flawed, str(ranked[0][1].rows)
    rows.append(("baseline: one risk for all", figure(share or None), "", figure(share * (1 - share)), "", count))
    ranking = Table(
        title="Risk",
        header=("Method", "Average precision", "95% interval", "Brier score", "Calibration error", "Problems"),
        rows=tuple(rows),
        notes=("Higher is better for average precision, and lower for the other two.",),
    )
    calibration = Table(
        title="Calibration",
        header=("Method", "Risk", "Problems", "Mean risk", "Share flawed"),
        rows=tuple(
            (result.name, f"{b.low:.1f} to {b.high:.1f}", str(b.rows), figure(b.risk, 2), figure(b.flawed, 2))
            for result, each in ranked
            for b in each.bands
        ),
    )
    return [ranking, calibration]


def cut_table(results: Sequence[Evaluation], *, precision: float | None, recall: float | None) -> Table:
    """Each program's cut for a wanted precision, recall or both."""
    rows: list[tuple[str, ...]] = []
    notes = []
    for result, ranking in rankings(results):
        if cut := choose_cut(ranking, precision=precision, recall=recall):
            flags = [None if risk is None else ["flawed"] * (risk > cut.max_risk) for risk in result.risks]
            bounds = intervals([["flawed"] * bool(row) for row in result.gold], flags, ["flawed"], groups=result.groups)
            precise = figure(cut.precision), span(bounds.flawed_precision if bounds else None)
            found = figure(cut.recall), span(bounds.flawed_recall if bounds else None)
            notes.append(_ADVICE)
            rows.append((result.name, str(cut.max_risk), *precise, *found, str(cut.flagged)))
        else:
            rows.append((result.name, "none", *[MISSING] * 5))
            notes.append(f"{result.name}: no cut reaches that. {_limits(ranking)}")
    wishes = (f"{name} {wanted:g}" for name, wanted in (("precision", precision), ("recall", recall)) if wanted)
    return Table(
        title=f"The cut for at least {' and '.join(wishes)}",
        header=("Method", "--max-risk", "Precision", "95% interval", "Recall", "95% interval", "Flagged"),
        rows=tuple(rows),
        notes=tuple(dict.fromkeys(notes)) if rows else ("No judged row has a risk, so there is no cut.",),
    )


def _limits(ranking: Ranking) -> str:
    if not (best := choose_cut(ranking)):
        return "No flawed problem has a risk above 0."
    return (
        f"The highest precision is {max(cut.precision for cut in ranking.cuts):.2f}, the highest recall "
        f"{ranking.cuts[-1].recall:.2f}, and the best F1 {best.f1:.2f}, at {best.max_risk}."
    )
