"""Figures: ROUGE and F1 by round, the multi-label confusion matrix, and the curves of a risk."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from wellposed.errors import InputError, import_extra
from wellposed.evaluation.detection import NO_RISK, rankings
from wellposed.evaluation.results import Evaluation
from wellposed.evaluation.scores import Confusion
from wellposed.files import StrPath, replacing
from wellposed.runs.outputs import check_format

FORMATS = (".png", ".svg", ".pdf")

_CHINESE_FONTS = ("PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "Noto Sans CJK JP")


@dataclass(frozen=True)
class Plot:
    """A Matplotlib `figure` that shows itself in a notebook. It is drawn without pyplot, so it needs no screen."""

    figure: Any

    def save(self, path: StrPath) -> None:
        suffix = check_format(path, FORMATS)
        with replacing(path) as scratch:
            self.figure.savefig(scratch, format=suffix[1:], dpi=150)

    def _repr_png_(self) -> bytes:
        self.figure.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()


def plot_rounds(histories: Any) -> Plot:
    """ROUGE-1 (the mean over the types) and macro-F1 by round, from a `compile_history` or a dict of them by name."""
    named = histories if isinstance(histories, Mapping) else {histories.model: histories}
    figure = _figure(10, 4)
    rouge_axes, f1_axes = figure.subplots(1, 2, sharex=True)
    for history in named.values():
        numbers = [round_.number for round_ in history.rounds]
        # A frozen type's text is the same as before.
        rouge = [fmean(1.0 if r is None else r for r in round_.rouge.values()) for round_ in history.rounds[1:]]
        rouge_axes.plot(numbers[1:], rouge, marker="o")
        scores = [round_.scores.macro_f1 if round_.solved is None else round_.solved for round_ in history.rounds]
        f1_axes.plot(numbers, scores, marker="o")
    for threshold in {history.threshold for history in named.values()}:
        rouge_axes.axhline(threshold, color="grey", linestyle=":")
    for axes, title in ((rouge_axes, "ROUGE-1 against the round before"), (f1_axes, "Macro-F1, or solve rate")):
        axes.set(title=title, xlabel="Round", ylim=(-0.02, 1.02))
        axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    for text in f1_axes.legend(f1_axes.lines, list(named), loc="lower right").get_texts():
        text.set(**_plain_text())
    return Plot(figure)


def plot_confusion(confusion: Confusion, title: str = "") -> Plot:
    """Counts of gold against predicted labels, each row shaded by its own shares."""
    names = list(confusion.counts)
    counts = [list(row.values()) for row in confusion.counts.values()]
    shares = [[count / (sum(row) or 1) for count in row] for row in counts]
    figure = _figure(3 + 0.6 * len(names), 2.5 + 0.6 * len(names))
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for y, row in enumerate(counts):
        for x, count in enumerate(row):
            axes.text(x, y, count, ha="center", va="center", color="white" if shares[y][x] > 0.6 else "black")
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", **_plain_text())
    axes.set_yticks(range(len(names)), names, **_plain_text())
    axes.set(xlabel="Predicted", ylabel="Gold")
    axes.set_title(f"{title}\n{confusion.judged} judged, {confusion.unjudged} unjudged".strip(), **_plain_text())
    return Plot(figure)


def plot_risk(*results: Evaluation) -> Plot:
    """Precision against recall at every cut, and each band's risk against its share of flawed rows."""
    if not (ranked := rankings(results)):
        raise InputError(NO_RISK)
    figure = _figure(10, 4.5)
    curve, calibration = figure.subplots(1, 2)
    names = []
    for result, ranking in ranked:
        points = [(cut.recall, cut.precision) for cut in ranking.cuts] or [(0, 0)]
        curve.step(*zip((0, points[0][1]), *points, strict=True), where="pre")
        calibration.plot(*zip(*((band.risk, band.flawed) for band in ranking.bands), strict=True), marker="o")
        names.append(f"{result.name}: average precision {ranking.average_precision or 0:.2f}")
    curve.axhline(ranked[0][1].share_flawed, color="grey", linestyle=":")
    calibration.axline((0, 0), slope=1, color="grey", linestyle=":")
    unit = {"xlim": (-0.02, 1.02), "ylim": (-0.02, 1.02)}
    curve.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", **unit)
    calibration.set(title="Calibration", xlabel="Mean risk", ylabel="Share flawed", **unit)
    for text in curve.legend(curve.lines, [*names, "one risk for all"], loc="lower left").get_texts():
        text.set(**_plain_text())
    return Plot(figure)


def _figure(width: float, height: float) -> Any:
    return import_extra("matplotlib.figure", "eval").Figure((width, height), layout="constrained")


def _plain_text() -> dict[str, Any]:
    """A user's label is not TeX, and may be Chinese."""
    installed = import_extra("matplotlib.font_manager", "eval").get_font_names()
    return {"parse_math": False, "fontfamily": ["sans-serif", *(name for name in _CHINESE_FONTS if name in installed)]}
