"""`evaluate`: run a program on labelled problems, keep what it says, and score it."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dspy

from wellposed.errors import InputError, ReplyError
from wellposed.evaluation.detection import Detection, score_labels
from wellposed.evaluation.gold import Gold, gold_of, with_types
from wellposed.evaluation.prediction_file import Failure, Origin, PredictionFile, Query, Record, cell, record_of
from wellposed.evaluation.solving import Solving, score_answers
from wellposed.files import StrPath
from wellposed.lm import Usage, current_lm, is_smoke_test, model_fingerprint, model_name
from wellposed.lm.identity import digest
from wellposed.lm.nearest import render_inputs
from wellposed.programs import Classifier, Program, fingerprint
from wellposed.programs.base import all_predictors, find_modules
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.programs.choosing import checker_in
from wellposed.programs.columns import ColumnClassifier, field_name
from wellposed.programs.forecast import cost_of, ready_model
from wellposed.programs.inputs import input_names
from wellposed.programs.labels import LabelField, label_field, label_fields
from wellposed.runs import Run, check_outputs, estimate_run
from wellposed.runs.progress import OnStep
from wellposed.signatures.classifier import cases_in, one_line
from wellposed.taxonomy import Taxonomy

logger = logging.getLogger("wellposed")


@dataclass(frozen=True)
class Protocol:
    """How a solver is run; the defaults are the paper's. None leaves the model's own setting. No run is cached."""

    runs: int = 3
    temperature: float | None = 0.0
    max_tokens: int | None = 600

    def __post_init__(self) -> None:
        if self.runs < 1:
            raise InputError(f"runs must be at least 1, not {self.runs}")


def evaluate(
    program: dspy.Module,
    problems: Iterable[dspy.Example],
    *,
    store: StrPath | None = None,
    name: str | None = None,
    taxonomy: Taxonomy | None = None,
    protocol: Protocol | None = None,
    concurrency: int = 8,
    target: str | None = None,
    keep_earlier: bool = False,
) -> Detection | Solving:
    """Score a classifier against each problem's labels, or a solver against its `answer`. Print the result.

    Args:
        store: A folder for the predictions. Those already in it are not asked for again, so an interrupted
            evaluation goes on where it stopped. They are keyed by the prompts and the model, not by your code.
        name: What tables call the program.
        taxonomy: The labels of a detector of your own that holds no `Classifier`. Without these, or an output of
            labels that the problems hold too, a program is a solver, and must return `value`.
        protocol: How a solver is run.
        target: The output to score, where several hold labels.
        keep_earlier: Go on from the store's latest predictions, although other prompts or another model made them.
    """
    evaluator = Evaluator(program, list(problems), name, protocol, taxonomy, target)
    return PredictionStore(store, keep_earlier=keep_earlier, concurrency=concurrency).evaluate([evaluator])[0]


def rescore(
    path: StrPath, problems: Iterable[dspy.Example], *, name: str | None = None, taxonomy: Taxonomy | None = None
) -> Detection | Solving:
    """Score a file of stored predictions, with no model. A problem that it lacks is unjudged.

    Give the `taxonomy` if it is your own, and the problems call its types by their titles or aliases.
    """
    predictions = PredictionFile.load(path)
    runs = max((record.run for record in predictions.records.values()), default=1)
    gold = gold_of(list(problems), predictions.origin, taxonomy)
    return _score(predictions, gold, name or predictions.origin.program, runs)


class Evaluator:
    """A program, the configured model and some problems, ready to run. Whatever can fail without a call fails here."""

    def __init__(
        self,
        program: dspy.Module,
        problems: Sequence[dspy.Example],
        name: str | None = None,
        protocol: Protocol | None = None,
        taxonomy: Taxonomy | None = None,
        target: str | None = None,
    ) -> None:
        self.name, protocol = name or _describe(program), protocol or Protocol()
        self.taxonomy = taxonomy or next((each.taxonomy for each in find_modules(program, Classifier).values()), None)
        self._field = _own_label(program, problems, target) if target or not self.taxonomy else None
        if self.taxonomy or self._field:
            self.program, self.runs = _bound(program), 1
        else:
            sampling = {"temperature": protocol.temperature, "max_tokens": protocol.max_tokens}
            self.program, self.runs = _bound(program, cache=False, **sampling), protocol.runs
        checker = checker_in(program)
        self.gives_risk = checker is not None and checker.max_risk is not None
        self._checks_keys = checker is not None and (checker.evidence or self.gives_risk)
        self.origin = self._origin(problems)
        self.lm = next(iter(all_predictors(self.program).values())).lm
        self.gold = gold_of(problems, self.origin, self.taxonomy)
        if self.gold.verdicts and self.taxonomy and self._checks_keys:
            self.taxonomy = with_types(self.taxonomy, [ANSWER_KEY])
            self.origin = self._origin(problems)
        self.key = self.origin.fingerprint  # evaluators that agree on it share their predictions
        queries = [(self.origin.query(row, run + 1), row) for run in range(self.runs) for row in self.gold.problems]
        self.queries = list({query.key: query for query, _ in queries}.values())
        self._rows = {query.key: row for query, row in queries}

    def answer(self, query: Query) -> Record:
        return record_of(query, self.program(**self._arguments(query)), self.origin, self.taxonomy)

    def cost(self, query: Query, *, doubted: bool = False) -> Usage:
        fields = {field_name(name): value for name, value in self._arguments(query).items()}
        return cost_of(self.program, self.lm, fields, doubted=doubted)

    def quoted(self) -> set[str]:
        """The problems that the prompts show with their labels: as worked turns, in definitions, or in a guide."""
        predictors = all_predictors(self.program).values()
        shown = {self.origin.text_of(dspy.Example(demo)) for predictor in predictors for demo in predictor.demos}
        for classifier in find_modules(self.program, Classifier).values():
            shown |= {case.question for definition in classifier.definitions.values() for case in definition.examples}
        guides = "\n".join(predictor.signature.instructions for predictor in predictors)
        shown |= cases_in(guides)
        inputs = self.origin.inputs if self._field else ["question"]
        return {
            text
            for row in self.gold.problems
            if not shown.isdisjoint([text := self.origin.text_of(row), one_line(text)])
            or all(render_inputs({name: str(cell(row, name))}) in guides for name in inputs)
        }

    def _arguments(self, query: Query) -> dict[str, Any]:
        row = self._rows[query.key]
        return {name: value for name in self.origin.inputs if (value := cell(row, name)) is not None}

    def _inputs(self, problems: Sequence[dspy.Example]) -> tuple[str, ...]:
        """A checker sees the key where the labels can fault one. A user's module gets what the rows mark as inputs."""
        if self._checks_keys and self.taxonomy and ANSWER_KEY in self.taxonomy.names:
            return ("question", "answer")
        if isinstance(self.program, ColumnClassifier):
            return tuple(self.program.inputs)
        if isinstance(self.program, Program):
            return ("question",)
        marked = {name for row in problems for name in getattr(row, "_input_keys", None) or ()}
        needed = [name for name, required in input_names(self.program).items() if required or name in marked]
        if self._field and (names := needed or list(input_names(self.program))):
            return tuple(names)
        return tuple(dict.fromkeys(["question", *needed]))

    def _origin(self, problems: Sequence[dspy.Example]) -> Origin:
        models = [predictor.lm for predictor in all_predictors(self.program).values()]
        if not models:
            raise InputError(f"{type(self.program).__name__} calls no model: give its labels to `score`")
        field, inputs = self._field, self._inputs(problems)
        types = field.names if field else self.taxonomy.names if self.taxonomy else []
        prompts = fingerprint(self.program), type(dspy.settings.adapter).__name__
        identity = [*prompts, types, *map(model_fingerprint, models), *inputs[1:], *([field.name] if field else [])]
        return Origin(
            task="detect" if types else "solve",
            program=_describe(self.program),
            model=" and ".join(dict.fromkeys(map(model_name, models))),
            smoke_test=any(map(is_smoke_test, models)),
            error_types=tuple(types),
            fingerprint=digest(identity)[:16],
            inputs=inputs,
            label=field.name if field else None,
            shape=field.shape if field else "several",
        )


def evaluators_of(
    makers: Mapping[str, Callable[[], dspy.Module]],
    models: Sequence[dspy.BaseLM],
    problems: Sequence[dspy.Example],
    protocol: Protocol | None = None,
) -> list[Evaluator]:
    """One for each program on each model. A program is made while its model is the configured one."""
    evaluators = []
    for lm in models:
        prefix = f"{model_name(lm)}: " if len(models) > 1 else ""
        with dspy.context(lm=lm):
            evaluators += [Evaluator(make(), problems, prefix + name, protocol) for name, make in makers.items()]
    asked = {(each.origin.label, each.origin.inputs) if each.origin.label else each.gold.types for each in evaluators}
    if len(asked) > 1:
        raise InputError("programs can be compared only if they all solve, or all give the same labels")
    return evaluators


@dataclass(frozen=True)
class PredictionStore:
    """A folder with a file of predictions for each program and model. What it holds is not asked for again.

    `fresh` asks again for all. The files are no more widely readable than `sources`, whose problems they quote.
    """

    folder: StrPath | None = None
    fresh: bool = False
    keep_earlier: bool = False
    concurrency: int = 8
    progress: OnStep | None = None
    sources: Sequence[StrPath] = ()

    def estimate(self, evaluators: Sequence[Evaluator]) -> tuple[Usage, Usage]:
        """The least and the most that the missing predictions should cost. It makes no call, and writes nothing."""
        least = most = Usage()
        for evaluator in evaluators:
            _, missing = self._prepare(evaluator, dry=True)
            least += estimate_run(missing, len(missing), evaluator.cost)
            most += estimate_run(missing, len(missing), partial(evaluator.cost, doubted=True))
        return least, most

    def evaluate(self, evaluators: Sequence[Evaluator]) -> list[Detection | Solving]:
        files = {each.key: self._prepare(each, dry=False)[0] for each in evaluators}
        with ExitStack() as stack:  # all end together, so that a `fresh` command which is cut short can go on
            runs = {key: stack.enter_context(self._begin(predictions)) for key, predictions in files.items()}
            for each in evaluators:
                self._ask(each, files[each.key], runs[each.key])
        return [_score(files[each.key], each.gold, each.name, each.runs, each.quoted()) for each in evaluators]

    def _prepare(self, evaluator: Evaluator, *, dry: bool) -> tuple[PredictionFile, list[Query]]:
        """What is stored and what is missing. Work beyond the default model is refused before any file is made."""
        predictions = PredictionFile.open(self.folder, evaluator.origin, keep_earlier=self.keep_earlier)
        with self._begin(predictions, dry=True) as run:
            missing = [query for query in evaluator.queries if run.find(query.key) is None]
        ready_model(evaluator.program, evaluator.lm, (query.question for query in missing), len(missing), dry=dry)
        return predictions, missing

    def _begin(self, predictions: PredictionFile, *, dry: bool = False) -> Run[Record]:
        if (path := predictions.path) and not dry:
            path.parent.mkdir(parents=True, exist_ok=True)
            check_outputs([path])
        run = Run.behind(
            path, Record, restart=self.fresh, dry=dry, concurrency=self.concurrency, progress=self.progress
        )
        run.read_in({key: each for key, each in predictions.records.items() if predictions.origin.is_final(each)})
        return run

    def _ask(self, evaluator: Evaluator, predictions: PredictionFile, run: Run[Record]) -> None:
        def answer(query: Query) -> Record:
            return run.once(query.key, lambda: evaluator.answer(query))

        missing = [query for query in evaluator.queries if run.find(query.key) is None]
        predictions.write(like=self.sources)
        try:
            for outcome in run.each(answer, missing, evaluator.name, key=lambda query: query.key):
                if outcome.failure:
                    failed: Failure = "reply" if isinstance(outcome.failure, ReplyError) else "call"
                    miss = Record(**dict(outcome.item), failed=failed, error=outcome.error or "", usage=outcome.usage)
                    predictions.records[miss.key] = miss
                    if predictions.origin.is_final(miss):
                        run.save(miss.key, miss)
        finally:
            predictions.records |= run.results()
            predictions.write(like=self.sources)


def _score(
    predictions: PredictionFile, gold: Gold, name: str, runs: int, quoted: Collection[str] = ()
) -> Detection | Solving:
    origin, rows = predictions.origin, gold.problems
    stored = [[predictions.records.get(origin.query(row, run + 1).key) for run in range(runs)] for row in rows]
    if not (found := [record for each in stored for record in each if record]):
        raise InputError(f"{predictions.path or origin.program} holds no prediction for these problems")
    judged = [[record if record and origin.is_final(record) else None for record in each] for each in stored]
    common: dict[str, Any] = {
        "name": name,
        "model": origin.model,
        "smoke_test": origin.smoke_test,
        "usage": sum((record.usage for record in found), Usage()),
        "skipped": gold.skipped,
        "unjudged": sum(each.count(None) for each in judged),
        "errors": dict(Counter(record.error for record in found if record.failed).most_common()),
        "file": predictions.path and str(predictions.path),
        "questions": map(origin.text_of, rows),
        "ids": [str(row.get("id", number)) for number, row in enumerate(rows, 1)],
        "groups": [None if row.get("group") is None else str(row["group"]) for row in rows],
    }
    if quoted:
        logger.warning(f"{name} shows {len(quoted)} of these problems as examples, so its score is too high")
    if origin.task == "solve":
        return score_answers([str(row["answer"]) for row in rows], judged, **common)
    if unseen := [] if gold.verdicts else gold.types[len(origin.error_types) :]:
        logger.warning(f"{name} does not know these labels, so their rows count as misses: {', '.join(unseen)}")
    return score_labels(gold, [first for first, *_ in judged], finds_flaws=not origin.label, quoted=quoted, **common)


def _own_label(program: dspy.Module, problems: Sequence[dspy.Example], target: str | None) -> LabelField | None:
    """The output of a user's signature that the problems hold labels for. None makes the program a solver."""
    if isinstance(program, ColumnClassifier):
        return replace(label_field(program), name=program.label)
    known = {name for problem in problems if isinstance(problem, dspy.Example) for name in problem}
    outputs = {name for predictor in all_predictors(program).values() for name in predictor.signature.output_fields}
    if "answer" in known:  # a solver may write other columns too, such as its reasoning
        outputs = {field.name for field in label_fields(program)} - {"answer"}
    if not target and (isinstance(program, Program) or known.isdisjoint(outputs)):
        return None
    field = label_field(program, target, known=known - {"answer"})
    return field.fitted(problem.get(field.name) for problem in problems)


def _bound(program: dspy.Module, **options: Any) -> dspy.Module:
    """A copy of the program whose every call goes to its own model, or the configured one, with these options."""
    copy = program.deepcopy()
    for predictor in all_predictors(copy).values():
        model = current_lm(predictor.lm)
        fixed = () if getattr(model.engine, "takes_temperature", True) else ("temperature",)
        changes = {name: value for name, value in options.items() if value is not None and name not in fixed}
        predictor.lm = model.copy(**changes) if changes else model
    return copy


def _describe(program: dspy.Module) -> str:
    options = program.options() if isinstance(program, Program) else {}
    shown = ", ".join(f"{name}={value}" for name, value in options.items() if isinstance(value, str | int | float))
    return f"{type(program).__name__}({shown})"
