"""A program, a model and some problems, made ready to run."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import dspy

from wellposed.errors import InputError, import_extra
from wellposed.evaluation.gold import gold_of, scorable
from wellposed.evaluation.prediction_file import Origin, Query, Record, cell
from wellposed.evaluation.records import record_of
from wellposed.files import StrPath
from wellposed.lm import Usage, current_lm, is_smoke_test, model_fingerprint, model_name
from wellposed.lm.identity import digest
from wellposed.programs import Classifier, Program, fingerprint
from wellposed.programs.base import all_predictors, find_modules
from wellposed.programs.checking.evidence import ANSWER_KEY
from wellposed.programs.choosing import checker_in
from wellposed.programs.columns import ColumnClassifier, field_name
from wellposed.programs.forecast import forecast
from wellposed.programs.inputs import input_names
from wellposed.programs.labels import LabelField, label_field
from wellposed.programs.released import released_fingerprint
from wellposed.runs import estimate_calls
from wellposed.taxonomy import ErrorType, Taxonomy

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


class Trial:
    """Whatever can fail without a call fails on construction. `queries` are what must be asked, each once."""

    def __init__(
        self,
        program: dspy.Module,
        problems: Iterable[dspy.Example],
        *,
        lm: dspy.BaseLM | None = None,
        taxonomy: Taxonomy | None = None,
        protocol: Protocol | None = None,
        target: str | None = None,
    ) -> None:
        import_extra("scipy.stats", "eval")
        protocol = protocol or Protocol()
        self.problems = list(problems)
        self.taxonomy = taxonomy or next((each.taxonomy for each in find_modules(program, Classifier).values()), None)
        self._field = _own_label(program, self.problems, target) if target or not self.taxonomy else None
        if self.taxonomy or self._field:
            self.program, self.runs = _bound(program, lm), 1
        else:
            sampling = {"temperature": protocol.temperature, "max_tokens": protocol.max_tokens}
            self.program, self.runs = _bound(program, lm, cache=False, **sampling), protocol.runs
        self.origin = self._origin(fingerprint(self.program))
        self._lm = next(iter(all_predictors(self.program).values())).lm
        rows = scorable(self.problems, self.origin)
        gold = gold_of(rows, self.origin, self.taxonomy) if self.origin.task == "detect" else None
        self.label_set = gold and (gold.types, self._field and self.origin.inputs)
        if gold and gold.verdicts and self.taxonomy and self._checks_keys():
            self.taxonomy = _with_answer_key(self.taxonomy)
            self.origin = self._origin(fingerprint(self.program))
        queries = [(self.origin.query(row, run + 1), row) for run in range(self.runs) for row in rows]
        self.queries = list({query.key: query for query, _ in queries}.values())
        self._rows = {query.key: row for query, row in queries}

    @property
    def gives_risk(self) -> bool:
        return getattr(checker_in(self.program), "max_risk", None) is not None

    def path_in(self, folder: StrPath) -> Path:
        """Where the predictions are or will be. Those that an earlier release began are carried on."""
        path = self.origin.path_in(folder)
        released = path if path.exists() else self._origin(released_fingerprint(self.program)).path_in(folder)
        return released if released.exists() else path

    def answer(self, query: Query) -> Record:
        return record_of(query, self.program(**self._arguments(query)), self.origin, self.taxonomy)

    def cost(self, query: Query) -> Usage:
        """The likely cost of the calls that every problem gets."""
        if not isinstance(self.program, Program):
            raise InputError(f"cannot estimate the cost of {self.origin.program}")
        if isinstance(self.program, ColumnClassifier):
            inputs = {field_name(column): text for column, text in self._arguments(query).items()}
            return estimate_calls(self._lm, [self.program.predict.messages(**inputs)])
        return estimate_calls(self._lm, self.program.opening_prompts(**self._arguments(query)))

    def forecast(self, queries: Sequence[Query]) -> None:
        for notice in forecast(self.program, self._lm, (query.question for query in queries), len(queries)):
            logger.warning(notice)

    def warn_of_leaks(self, name: str) -> None:
        demos = (demo for predictor in all_predictors(self.program).values() for demo in predictor.demos)
        shown = {self.origin.text_of(demo) for demo in map(dspy.Example, demos)}
        for classifier in find_modules(self.program, Classifier).values():
            shown |= {case.question for definition in classifier.definitions.values() for case in definition.examples}
        if leaked := shown.intersection(map(self.origin.text_of, self._rows.values())):
            logger.warning("%s shows %d of these problems as examples, so its score is too high", name, len(leaked))

    def _arguments(self, query: Query) -> dict[str, Any]:
        row = self._rows[query.key]
        return {name: value for name in self.origin.inputs if (value := cell(row, name)) is not None}

    def _checks_keys(self) -> bool:
        checker = checker_in(self.program)
        return checker is not None and (checker.evidence or self.gives_risk)

    def _inputs(self) -> tuple[str, ...]:
        """A checker sees the key where the labels can fault one. A user's module gets what the rows mark as inputs."""
        if self._checks_keys() and self.taxonomy and ANSWER_KEY in self.taxonomy.names:
            return ("question", "answer")
        if isinstance(self.program, ColumnClassifier):
            return tuple(self.program.inputs)
        if isinstance(self.program, Program):
            return ("question",)
        marked = {name for row in self.problems for name in getattr(row, "_input_keys", None) or ()}
        needed = [name for name, required in input_names(self.program).items() if required or name in marked]
        return tuple(needed if self._field and needed else dict.fromkeys(["question", *needed]))

    def _origin(self, prompts: str) -> Origin:
        models = [predictor.lm for predictor in all_predictors(self.program).values()]
        if not models:
            raise InputError(f"{type(self.program).__name__} calls no model: give its labels to `score`")
        field, inputs = self._field, self._inputs()
        types = field.names if field else self.taxonomy.names if self.taxonomy else []
        identity = [prompts, type(dspy.settings.adapter).__name__, types, *map(model_fingerprint, models), *inputs[1:]]
        return Origin(
            task="detect" if types else "solve",
            program=_describe(self.program),
            model=" and ".join(dict.fromkeys(map(model_name, models))),
            smoke_test=any(map(is_smoke_test, models)),
            error_types=tuple(types),
            fingerprint=digest([*identity, field.name] if field else identity)[:16],
            inputs=inputs,
            label=field.name if field else None,
            shape=field.shape if field else "several",
        )


def trials_of(
    programs: Mapping[str, dspy.Module],
    models: Sequence[dspy.BaseLM],
    problems: Sequence[dspy.Example],
    protocol: Protocol | None = None,
) -> dict[str, Trial]:
    """A trial of each program on each model, by the name that tables give it."""
    trials = {
        f"{model_name(lm)}: {name}" if len(models) > 1 else name: Trial(program, problems, lm=lm, protocol=protocol)
        for lm in models
        for name, program in programs.items()
    }
    if len({trial.label_set for trial in trials.values()}) > 1:
        raise InputError("programs can be compared only if they all solve, or all give the same labels")
    return trials


def _own_label(program: dspy.Module, problems: Sequence[dspy.Example], target: str | None) -> LabelField | None:
    """The output of a user's signature that the problems hold labels for. None makes the program a solver."""
    if isinstance(program, ColumnClassifier):
        return replace(label_field(program), name=program.label)
    known = {name for problem in problems if isinstance(problem, dspy.Example) for name in problem} - {"answer"}
    outputs = {name for predictor in all_predictors(program).values() for name in predictor.signature.output_fields}
    if not target and (isinstance(program, Program) or known.isdisjoint(outputs)):
        return None
    try:
        field = label_field(program, target, known=known)
    except InputError:
        if target or not any("answer" in problem for problem in problems):
            raise
        return None
    return field.fitted(problem.get(field.name) for problem in problems) if target or field.name in known else None


def _with_answer_key(taxonomy: Taxonomy) -> Taxonomy:
    if ANSWER_KEY in taxonomy.names:
        return taxonomy
    return Taxonomy(name=taxonomy.name, types=(*taxonomy.types, ErrorType(name=ANSWER_KEY)))


def _bound(program: dspy.Module, lm: dspy.BaseLM | None = None, **options: Any) -> dspy.Module:
    """A copy of the program whose every call goes to its model (`lm`, unless it has its own) with these options."""
    copy = program.deepcopy()
    for predictor in all_predictors(copy).values():
        model = current_lm(predictor.lm or lm)
        fixed = () if getattr(model.engine, "takes_temperature", True) else ("temperature",)
        changes = {name: value for name, value in options.items() if value is not None and name not in fixed}
        predictor.lm = model.copy(**changes) if changes else model
    return copy


def _describe(program: dspy.Module) -> str:
    options = program.options() if isinstance(program, Program) else {}
    shown = ", ".join(f"{name}={value}" for name, value in options.items() if isinstance(value, str | int | float))
    return f"{type(program).__name__}({shown})"
