"""Rerunning the papers' experiments: compile each variant, evaluate it, and lay the results out as the paper does."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import dspy

from wellposed.data import Splits
from wellposed.errors import BudgetExceeded, InputError, import_extra
from wellposed.evaluation.detection import Detection
from wellposed.evaluation.evaluating import Evaluator, PredictionStore, Protocol, evaluators_of
from wellposed.evaluation.gold import written_labels
from wellposed.evaluation.plots import Plot, plot_confusion, plot_rounds
from wellposed.evaluation.results import Evaluation, answered_by, report
from wellposed.evaluation.solving import Solving
from wellposed.evaluation.tables import Printed, Table, figure, percent, tabulate
from wellposed.experiments.perplexity import perplexity
from wellposed.lm import Usage, current_lm, model_fingerprint, model_name
from wellposed.optimizers.fewshot import ExampleSource, FewShot
from wellposed.optimizers.paper import Source
from wellposed.optimizers.pro import PRO
from wellposed.programs import ChainOfThoughtSolver, Classifier, DeclarativeSolver, PALSolver, export
from wellposed.programs.forecast import ready_model
from wellposed.runs.progress import OnStep
from wellposed.signatures.classifier import Strategy, render_guide
from wellposed.taxonomy import Taxonomy

Benchmarks = Mapping[str, Sequence[dspy.Example]]


@dataclass(frozen=True)
class Variant:
    """One way to prompt a classifier. `format_example` adds a worked reply that gives the last type."""

    definitions: Source = "supplied"
    examples: ExampleSource = "supplied"
    strategy: Strategy = "direct"
    pro: bool = False
    binary: bool = False
    format_example: bool = False

    def __str__(self) -> str:
        parts = [
            "PRO" if self.pro else "zero-shot" if self.examples == "none" else "few-shot",
            f"{self.definitions} definitions",
            "generated examples" if self.examples == "generated" else "",
            self.strategy,
            "binary" if self.binary else "",
            "format example" if self.format_example else "",
        ]
        return ", ".join(filter(None, parts))


_BEST = Variant("generated", pro=True)
_STRATEGIES: tuple[Strategy, ...] = ("cot", "direct", "analyse", "solve", "correct")
_SOURCES: tuple[Source, ...] = ("supplied", "generated")

DETECTION: dict[str, tuple[Variant, ...]] = {
    # Each row has the strategy that the paper found best for it.
    "table3": (Variant(strategy="solve"), Variant("generated"), Variant(strategy="solve", pro=True), _BEST),
    "table4": tuple(Variant("generated", strategy=strategy, pro=True) for strategy in _STRATEGIES),
    "table5": (Variant(examples="none"), Variant(), Variant(strategy="cot")),
    "table6": (Variant(examples="none", binary=True), Variant(examples="none"), Variant("generated", "none")),
    "table7": tuple(Variant(definitions, examples) for definitions in _SOURCES for examples in _SOURCES),
    "table8": (Variant("generated", "generated"),),
    "table18": (Variant(), Variant("generated", "generated")),
    "figure2": (Variant(pro=True), _BEST),
    "figure3": (_BEST,),
    "figure4": (Variant("generated", pro=True, format_example=True),),
}

SOLVING = {
    "CoT, 8-shot": partial(ChainOfThoughtSolver, shots=8),
    "CoT, 3-shot": partial(ChainOfThoughtSolver, shots=3),
    "PAL, 8-shot": partial(PALSolver, shots=8),
    "PAL, 3-shot": partial(PALSolver, shots=3),
    "declarative, 8-shot + SymPy": partial(DeclarativeSolver, shots=8, principles=False),
    "declarative, 3-shot + SymPy": partial(DeclarativeSolver, principles=False),
    "declarative, 3-shot + principles + SymPy": partial(DeclarativeSolver),
    "declarative, 3-shot + principles": partial(DeclarativeSolver, use_solver=False),
    "one-step declarative, 3-shot + SymPy": partial(DeclarativeSolver, one_step=True),
}


@dataclass(frozen=True)
class EvalReport(Printed):
    """Tables, the evaluations behind them, and figures by name."""

    tables: list[Table]
    results: Sequence[Evaluation]
    plots: dict[str, Plot] = field(default_factory=dict)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.tables))


@dataclass
class Experiments:
    """The papers' experiments, on each of `models` (by default, the configured one).

    `store` is a folder for compiled programs and predictions. What it holds is not paid for again unless `fresh`, so
    an interrupted experiment resumes, and tables that share a row share its cost.
    """

    store: Path
    models: Sequence[dspy.BaseLM] = ()
    concurrency: int = 8
    max_rounds: int = 10
    fresh: bool = False
    progress: OnStep | None = None

    def __post_init__(self) -> None:
        self.store = Path(self.store)
        self.models = self.models or [current_lm()]
        self._predictions = PredictionStore(self.store, self.fresh, False, self.concurrency, self.progress)

    def detection(
        self, name: str, splits: Splits, taxonomy: Taxonomy, *, local_lm: dspy.LM | None = None
    ) -> EvalReport:
        """One table or figure of the PRO paper. Table 18 measures perplexity under `local_lm`."""
        variants = _variants(name, splits, taxonomy)
        questions = [row.question for row in splits.test] * len(variants)
        for lm in self.models:
            ready_model(Classifier(taxonomy), lm, questions, len(questions))
        if name == "table18":
            perplexity("This fails early, if it is going to.", local_lm)
        makers = {str(variant): partial(self._compile, variant, splits, taxonomy) for variant in variants}
        evaluators = evaluators_of(makers, self.models, splits.test)
        programs = {each.name: each.program for each in evaluators}
        results = self._predictions.evaluate(evaluators)
        for lm, variant in product(self.models, variants):
            stem = self._stem(variant, taxonomy, lm)
            if self.fresh and (checkpoint := Path(f"{stem}.fresh.checkpoint.json")).exists():
                checkpoint.replace(f"{stem}.checkpoint.json")
        tables = [_detection_table(results), *report(results), _compile_table(programs)]
        if name == "table18":
            tables.append(_perplexity_table(programs, local_lm))
        return EvalReport([table for table in tables if table.rows], results, _plots(name, programs, results))

    def solving(self, benchmarks: Benchmarks, protocol: Protocol | None = None) -> EvalReport:
        """Table 1 of the declarative paper, with a column for each benchmark."""
        results = self._predictions.evaluate(self._solvers(benchmarks, protocol))
        size = len(SOLVING) * len(self.models)
        columns = {name: results[at * size : (at + 1) * size] for at, name in enumerate(benchmarks)}
        tables = [_solving_table(columns)]
        for name, column in columns.items():
            tables += [table.model_copy(update={"title": f"{name}: {table.title}"}) for table in report(column)]
        return EvalReport(tables, results)

    def estimate_detection(self, name: str, splits: Splits, taxonomy: Taxonomy) -> Usage:
        """What `detection` would cost with an empty store and every round used. It makes no call."""
        total = Usage()
        rows: dict[str, Any] = {"trainset": splits.reflection, "demoset": splits.demo}
        for lm, variant in product(self.models, _variants(name, splits, taxonomy)):
            student = Classifier(taxonomy, variant.strategy, binary=variant.binary)
            rounds = self.max_rounds if variant.pro else 1  # writing prompts once costs less than a round
            with dspy.context(lm=lm):
                if variant.pro or "generated" in (variant.definitions, variant.examples):
                    total += PRO(rounds, preset="paper", definitions=variant.definitions).estimate(student, **rows).most
                stand_in = student if variant.examples == "none" else FewShot().compile(student, **rows)
                total += PredictionStore().estimate([Evaluator(stand_in, splits.test)])[1]
        return total

    def estimate_solving(self, benchmarks: Benchmarks, protocol: Protocol | None = None) -> Usage:
        """What `solving` would still cost. It makes no call."""
        return self._predictions.estimate(self._solvers(benchmarks, protocol))[1]

    def _solvers(self, benchmarks: Benchmarks, protocol: Protocol | None) -> list[Evaluator]:
        return [each for rows in benchmarks.values() for each in evaluators_of(SOLVING, self.models, rows, protocol)]

    def _stem(self, variant: Variant, taxonomy: Taxonomy, lm: dspy.BaseLM) -> Path:
        name = f"{re.sub(r'[^a-z]+', '-', str(variant).lower())}-{taxonomy.name}-{model_fingerprint(lm)[:8]}"
        return self.store / Path(name).name

    def _compile(self, variant: Variant, splits: Splits, taxonomy: Taxonomy) -> Classifier:
        self.store.mkdir(parents=True, exist_ok=True)
        stem = self._stem(variant, taxonomy, current_lm())
        # A fresh experiment has checkpoints of its own until it ends, so that it too can resume.
        checkpoint = Path(f"{stem}{'.fresh' if self.fresh else ''}.checkpoint.json")
        student = Classifier(taxonomy, variant.strategy, binary=variant.binary)
        if variant.format_example:
            shown = next(row for row in splits.demo if taxonomy.names[-1] in row.error_types)
            student.labellers[0].demos = [dspy.Example(question=shown.question, error_types=shown.error_types)]
        optimizer: PRO | FewShot
        if variant.pro:
            optimizer = PRO(self.max_rounds, preset="paper", definitions=variant.definitions, progress=False)
        else:
            optimizer = FewShot(definitions=variant.definitions, examples=variant.examples)
        optimizer.checkpoint, optimizer.concurrency = checkpoint, self.concurrency
        if self.progress:
            self.progress(f"compiling {variant}", 0, 1)
        compiled = optimizer.compile(student, trainset=splits.reflection, demoset=splits.demo)
        if compiled.provenance.get("stop_reason") == "budget":  # half a compile is not the paper's method
            raise BudgetExceeded(f"the cap was reached while compiling {variant}; run it again to go on")
        export(compiled, f"{stem}.json")
        return compiled


def _variants(name: str, splits: Splits, taxonomy: Taxonomy) -> tuple[Variant, ...]:
    """Whatever can fail without a call fails here."""
    if name not in DETECTION:
        raise InputError(f"unknown experiment {name!r}; choose from {', '.join(DETECTION)}")
    if not [taxonomy.normalise(written_labels(row) or ()) for row in splits.test]:
        raise InputError("the split leaves no problem to test on")
    import_extra("matplotlib" if name.startswith("figure") else "scipy", "eval")
    return DETECTION[name]


def _plots(name: str, programs: Mapping[str, Classifier], results: Sequence[Evaluation]) -> dict[str, Plot]:
    if name == "figure2":
        return {name: plot_rounds({label: program.compile_history for label, program in programs.items()})}
    return {
        name + (f"-{number}" if len(results) > 1 else ""): plot_confusion(result.confusion, result.model)
        for number, result in enumerate(results, 1)
        if isinstance(result, Detection) and name.startswith("figure")
    }


def _detection_table(results: Sequence[Evaluation]) -> Table:
    """The paper's layout and its Overall, in which a type that no problem has counts as 0."""
    judged = {each.name: each.scores.per_type for each in results if isinstance(each, Detection) and each.scores.judged}
    scores = {name: [column.f1 for column in columns.values()] for name, columns in judged.items()}
    header = ("Method", "Overall", *next(iter(judged.values()), ()))
    rows = [(name, fmean(row), *row) for name, row in scores.items()]
    return tabulate("F1 as in the paper, where Overall is the mean of every column", header, rows)


def _compile_table(programs: Mapping[str, Classifier]) -> Table:
    rows: list[tuple[object, ...]] = []
    for label, program in programs.items():
        if history := getattr(program, "compile_history", None):
            failed = sum(bool(revision.error) for round_ in history.rounds for revision in round_.revisions.values())
            rounds = f"round {history.best.number} of 0 to {history.rounds[-1].number}"
            rows.append((label, rounds, failed, history.usage))
        elif "failed" in program.provenance:
            rows.append((label, "", len(program.provenance["failed"])))
    note = "Where the model failed to write a text, the earlier or supplied one stands."
    return tabulate("Compiling", ("Method", "Kept", "Texts not written", "Cost"), rows, note)


def _perplexity_table(programs: Mapping[str, Classifier], lm: dspy.LM | None) -> Table:
    guides = {label: render_guide(program.taxonomy, program.definitions) for label, program in programs.items()}
    rows = [(label, figure(perplexity(guide, lm), 2)) for label, guide in guides.items()]
    title = f"Perplexity of the definitions and examples under {model_name(lm)}"
    return tabulate(title, ("Method", "Perplexity"), rows)


def _solving_table(results: Mapping[str, Sequence[Evaluation]]) -> Table:
    columns = [[result for result in column if isinstance(result, Solving)] for column in results.values()]

    def cell(result: Solving) -> str:
        return str(result.rounded) + (f" ({result.unjudged} unjudged)" if result.unjudged else "")

    rows = [(row[0].name, *map(cell, row)) for row in zip(*columns, strict=True)]
    rows.append(("baseline: the commonest answer", *(percent(column[0].baseline) for column in columns)))
    title = "Solve rate (%) at the published answer's rounding: mean ± deviation over the runs"
    return tabulate(title, ("Method", *results), rows, *answered_by(columns[0]))
