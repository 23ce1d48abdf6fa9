"""Evaluations of the same problems, side by side: scores beside their trivial baseline, tests and cost."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wellposed.errors import InputError
from wellposed.evaluation.figures import DetectionFigures, Evaluation, Rate, SolvingFigures, compare
from wellposed.evaluation.plots import Plot
from wellposed.evaluation.risk_tables import risk_tables
from wellposed.evaluation.scores import Scores, columns_of
from wellposed.evaluation.tables import MISSING, Table, figure, percent, span
from wellposed.evaluation.uncertainty import rate_interval
from wellposed.files import StrPath, replacing, write_text
from wellposed.lm.usage import format_dollars
from wellposed.text import starts_like_formula

FORMAT_VERSION = 1
FORMATS = (".md", ".csv", ".json")


@dataclass(frozen=True)
class EvalReport:
    """Tables, the evaluations behind them, and figures by name."""

    tables: list[Table]
    results: list[Evaluation]
    plots: dict[str, Plot] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.tables))

    def _repr_markdown_(self) -> str:
        return str(self)


def report(results: Sequence[Evaluation]) -> list[Table]:
    """The tables for one or more evaluations. Each later one is tested against the first."""
    detections = [result for result in results if isinstance(result, DetectionFigures)]
    solvings = [result for result in results if isinstance(result, SolvingFigures)]
    if bool(detections) == bool(solvings):
        raise InputError("a report needs classifiers or solvers, and cannot mix them")
    tests = [_comparisons(results)] if len(results) > 1 else []  # first, since it refuses unlike problems
    if solvings:
        return [_rates(solvings), *tests, _cost(results)]
    overall = _accuracy if detections[0].single_label else _flawed
    scores = [_f1(detections), _precision_recall(detections), overall(detections), *risk_tables(results)]
    return [*scores, *tests, _cost(results)]


def write_tables(tables: Sequence[Table], path: StrPath, results: Sequence[Evaluation] = ()) -> None:
    """Write Markdown, CSV or JSON, by the extension. JSON also holds the unrounded figures of `results`."""
    suffix = check_format(path)
    if suffix == ".md":
        write_text(path, "\n\n".join(map(str, tables)) + "\n")
    elif suffix == ".json":
        content = {
            "format_version": FORMAT_VERSION,
            "results": [result.model_dump(mode="json") for result in results],
            "tables": [table.model_dump(mode="json") for table in tables],
        }
        write_text(path, json.dumps(content, ensure_ascii=False, indent=2) + "\n")
    else:
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
            for table in tables:
                rows = [[table.title], table.header, *table.rows, *([note] for note in table.notes), []]
                csv.writer(file).writerows(map(_inert, row) for row in rows)


def check_format(path: StrPath) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise InputError(f"cannot write tables to {path}: name a {', '.join(FORMATS)} file")
    return suffix


def mean_and_deviation(rate: Rate) -> str:
    return percent(rate.mean) + ("" if rate.deviation is None else f" ± {percent(rate.deviation, 2)}")


def answered_by(results: Sequence[Evaluation]) -> list[str]:
    notes = [f"Answered by {', '.join(dict.fromkeys(result.model for result in results))}."]
    if any(result.smoke_test for result in results):
        notes.append("The smoke-test model answered: these figures show that the code runs, and nothing more.")
    return notes


def _inert(cell: str) -> str:
    """A spreadsheet would run a labeller's text that starts like a formula."""
    is_figure = not cell.strip("+-0123456789. to")
    return f"'{cell}" if starts_like_formula(cell) and not is_figure else cell


def _baselines(results: Sequence[DetectionFigures]) -> list[tuple[str, Scores]]:
    """One row, unless the programs left different problems unjudged."""
    name = "baseline: the commonest label" if results[0].single_label else "baseline: mark every column"
    if all(result.baseline == results[0].baseline for result in results):
        return [(name, results[0].baseline)]
    return [(f"{name}, on the rows of {result.name}", result.baseline) for result in results]


def _f1(results: Sequence[DetectionFigures]) -> Table:
    columns = columns_of(results[0].label_set)

    def cells(scores: Scores) -> list[str]:
        return [figure(scores.per_type[name].f1) if scores.judged else MISSING for name in columns]

    rows = []
    for result in results:
        interval = span(result.intervals.macro_f1 if result.intervals else None)
        rows.append((result.name, figure(result.scores.macro_f1), interval, *cells(result.scores), _unjudged(result)))
    rows += [(name, figure(scores.macro_f1), "", *cells(scores), "") for name, scores in _baselines(results)]
    support = {name: sum(name in (labels or columns[-1:]) for labels in results[0].gold) for name in columns}
    notes = [
        f"Overall is the mean of the {len(columns)} columns. Unjudged rows are left out of the scores.",
        f"Gold labels: {', '.join(f'{name} {count}' for name, count in support.items())}.",
    ]
    if absent := [name for name, count in support.items() if not count]:
        notes.append(f"No problem here has {' or '.join(absent)}; such a column scores 0, and lowers Overall.")
    return Table(
        title=f"F1 on {_size(results[0])}",
        header=("Method", "Overall", "95% interval", *columns, "Unjudged"),
        rows=tuple(rows),
        notes=(*notes, *answered_by(results)),
    )


def _precision_recall(results: Sequence[DetectionFigures]) -> Table:
    columns = columns_of(results[0].label_set)

    def cells(scores: Scores) -> list[str]:
        found = [scores.per_type.get(name) for name in columns]
        return [f"{column.precision:.2f} / {column.recall:.2f}" if column else MISSING for column in found]

    rows = [(result.name, *cells(result.scores), _unjudged(result)) for result in results]
    rows += [(name, *cells(scores), "") for name, scores in _baselines(results)]
    return Table(title="Precision / recall", header=("Method", *columns, "Unjudged"), rows=tuple(rows))


def _flawed(results: Sequence[DetectionFigures]) -> Table:
    def row(name: str, scores: Scores, result: DetectionFigures | None = None) -> tuple[str, ...]:
        cells = []
        for measure in ("precision", "recall", "f1"):
            interval = span(getattr(result.intervals, f"flawed_{measure}", None)) if result else ""
            cells += [figure(getattr(scores.flawed, measure, None)), interval]
        return (name, *cells, _unjudged(result) if result else "")

    return Table(
        title="Flawed or sound, with flawed as the positive class",
        header=("Method", "Precision", "95% interval", "Recall", "95% interval", "F1", "95% interval", "Unjudged"),
        rows=(*(row(r.name, r.scores, r) for r in results), *(row(*baseline) for baseline in _baselines(results))),
    )


def _accuracy(results: Sequence[DetectionFigures]) -> Table:
    def right(scores: Scores) -> str:
        found = sum(column.recall * column.support for column in scores.per_type.values())
        return figure(found / scores.judged if scores.judged else None)

    rows = []
    for result in results:
        pairs = zip(result.gold, result.predicted, strict=True)
        interval = rate_interval([None if said is None else said == gold for gold, said in pairs], groups=result.groups)
        rows.append((result.name, right(result.scores), span(interval), _unjudged(result)))
    rows += [(name, right(scores), "", "") for name, scores in _baselines(results)]
    return Table(title="Accuracy", header=("Method", "Accuracy", "95% interval", "Unjudged"), rows=tuple(rows))


def _rates(results: Sequence[SolvingFigures]) -> Table:
    rows = [
        (
            result.name,
            *(
                cell
                for rate in (result.rounded, result.strict)
                for cell in (mean_and_deviation(rate), span(rate.interval, as_percent=True))
            ),
            str(result.unanswered),
            str(result.unjudged),
        )
        for result in results
    ]
    baseline = percent(results[0].baseline)
    runs = len(results[0].strict.runs)
    return Table(
        title=f"Solve rate (%) on {_size(results[0])}, {runs} run{'s' if runs > 1 else ''}",
        header=("Method", "Rounded", "95% interval", "Strict", "95% interval", "Unanswered", "Unjudged"),
        rows=(*rows, ("baseline: the commonest answer", baseline, "", baseline, "", "", "")),
        notes=(
            "Rounded accepts a value that rounds to the published answer. ± is the deviation over the runs.",
            "An unanswered attempt is a miss. An unjudged one, whose call failed, is left out.",
            *answered_by(results),
        ),
    )


def _comparisons(results: Sequence[Evaluation]) -> Table:
    first, *others = results
    rows = []
    for other in others:
        test = compare(other, first)
        cells = (f"{test.difference:+.4f}", span(test.interval), figure(test.p_value), str(test.paired)) if test else ()
        rows.append((other.name, *(cells or [MISSING] * 4)))
    return Table(
        title=f"{'Overall F1' if isinstance(first, DetectionFigures) else 'Rounded solve rate'} against {first.name}",
        header=("Method", "Difference", "95% interval", "p", "Problems"),
        rows=tuple(rows),
        notes=("A paired permutation test on the problems that both judged, not corrected for the number of tests.",),
    )


def _cost(results: Sequence[Evaluation]) -> Table:
    rows = tuple(
        (
            result.name,
            f"{result.usage.calls:,}",
            f"{result.usage.cached_calls:,}",
            f"{'about ' if result.usage.estimated_calls else ''}{result.usage.tokens:,}",
            "unknown" if result.usage.dollars is None else format_dollars(result.usage.dollars),
        )
        for result in results
    )
    failures = [
        f"{result.name}: {sum(result.errors.values())} failed; most often, {next(iter(result.errors))}"
        for result in results
        if result.errors
    ]
    header = ("Method", "Calls", "From the cache", "Tokens", "Cost")
    return Table(title="What the predictions cost", header=header, rows=rows, notes=tuple(failures))


def _unjudged(result: DetectionFigures) -> str:
    return str(result.scores.unjudged)


def _size(result: Evaluation) -> str:
    skipped = f" ({result.skipped:,} more had nothing to score against)" if result.skipped else ""
    return f"{len(result.questions):,} problems{skipped}"
