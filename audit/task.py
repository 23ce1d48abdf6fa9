"""A command with its program: how one problem becomes one verdict."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, get_args

import dspy

from wellposed.answers import is_placeholder
from wellposed.audit.row import Command, Judgement, Problem
from wellposed.audit.sharing import sharing_replies, spread
from wellposed.errors import InputError
from wellposed.findings import KeyStatus
from wellposed.lm import Usage, current_lm, model_fingerprint
from wellposed.programs import Checker, Classifier, Corrector, Program, TwoRouteSolver, fingerprint
from wellposed.programs.base import Messages, all_predictors, find_modules
from wellposed.programs.checking.result import CheckResult
from wellposed.programs.checking.risk import divide
from wellposed.programs.choosing import checker_in, with_settings
from wellposed.programs.forecast import cost_of
from wellposed.programs.inputs import input_names, match_columns
from wellposed.runs import Run
from wellposed.solver import Status, matches_key
from wellposed.taxonomy import Taxonomy

Verdicts = Iterator[tuple[Problem, Judgement]]

_NO_VERDICT = (Status.INVALID, Status.LIMIT)
_KEY_STATUS: dict[bool | None, KeyStatus] = {True: "agrees", False: "disagrees", None: "unchecked"}


class Task(ABC):
    """What every command does with its program, which is one of ours or a module of the user's."""

    max_risk: float | None = None

    def __init__(self, command: Command, program: dspy.Module | None = None, *, rounded_keys: bool = False) -> None:
        if not isinstance(program, dspy.Module | None):
            kind = type(program).__name__
            raise InputError(f"program must be a dspy.Module, not {kind}; wellposed.load opens a file")
        self.command, self._rounded_keys = command, rounded_keys
        self.program: Any = self._fitted(program)
        self._inputs = input_names(self.program)

    @abstractmethod
    def _fitted(self, program: dspy.Module | None) -> dspy.Module:
        """The program that runs the command: the default, or the given one inside what it lacks."""

    @abstractmethod
    def __call__(self, problem: Problem) -> Judgement:
        """Judge one problem. A failed call raises ModelError."""

    @cached_property
    def lm(self) -> dspy.LM:
        """The model that the program's parts are set to, or else the configured one."""
        return current_lm(next((part.lm for part in all_predictors(self.program).values() if part.lm), None))

    @property
    def taxonomy(self) -> Taxonomy | None:
        return next((found.taxonomy for found in find_modules(self.program, Classifier).values()), None)

    def require_one_model(self, why: str) -> None:
        if "+" in self.fingerprints["model"]:
            raise InputError(f"{why} needs one model for the whole program, but its parts are set to several")

    # What the program is given

    def columns_for(self, columns: Iterable[str]) -> dict[str, str]:
        """The column that fills each input of a user's module, beside the question and the key."""
        if isinstance(self.program, Program):
            return {}
        return match_columns(self.program, columns, given=("question", "answer"))

    def _seen(self, problem: Problem) -> Problem:
        """The problem without what this program must not or cannot read."""
        return problem._replace(answer=None, responses=())

    def _arguments(self, problem: Problem) -> dict[str, Any]:
        """An empty cell leaves an input at its default."""
        seen = self._seen(problem)
        cells = {"answer": seen.answer, "responses": list(seen.responses) or None} | (seen.columns or {})
        taken = (name for name, needed in self._inputs.items() if needed or cells.get(name) not in (None, ""))
        return {name: cells.get(name) for name in taken} | {"question": seen.question}

    def opening_prompts(self, problem: Problem) -> list[Messages]:
        """The prompts that are sent whatever the replies. Those of a user's module are not known."""
        return self.program.opening_prompts(**self._arguments(problem)) if isinstance(self.program, Program) else []

    def cost(self, problem: Problem, *, doubted: bool = False) -> Usage:
        return cost_of(self.program, self.lm, self._arguments(problem), doubted=doubted)

    # Judging many, and resuming

    def judge_each(self, problems: Iterable[Problem], run: Run[Judgement]) -> Verdicts:
        """Judge problems concurrently, and give the verdicts as they arrive."""
        judge = sharing_replies(self) if isinstance(self.program, Program) else self
        for outcome in run.each(judge, spread(problems), key=self.key_of):
            yield outcome.item, outcome.value or Judgement.unjudged(outcome.error)

    def decide(self, problem: Problem, verdict: Judgement) -> Judgement:
        """Apply, to a new or a saved verdict, the settings that need no call. Those may therefore change for free."""
        return verdict

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """What saved verdicts depend on, beside the problems."""
        models = {model_fingerprint(p.lm or dspy.settings.lm) for p in all_predictors(self.program).values()}
        model = "+".join(sorted(models)) or model_fingerprint(self.lm)
        return {"command": self.command, "program": fingerprint(self.program), "model": model}

    def key_of(self, problem: Problem) -> bytes:
        """Saved verdicts go by what the program reads, so that they outlive an edit to other rows."""
        seen = self._seen(problem)
        content = [seen.question, seen.answer, *filter(None, [seen.columns, seen.responses])]
        return hashlib.sha256(json.dumps(content).encode()).digest()[:16]

    def resume(self, problem: Problem, run: Run[Judgement]) -> Judgement | None:
        """The saved verdict, if there is one. One that was reached without the row's responses serves too."""
        saved = run.find(self.key_of(problem)) or run.find(self.key_of(problem._replace(responses=())))
        return saved and self.decide(problem, saved)


class CheckTask(Task):
    """`check` and `fix`. A user's module takes `question`, and gives `error_types`."""

    def _fitted(self, program: Any) -> Any:
        if program is None or isinstance(program, Classifier):
            program = Checker(program)
        if self.command == "check" and isinstance(program, Corrector):
            program = program.checker
        if self.command == "fix" and isinstance(program, Checker):
            program = Corrector(program)
        if not checker_in(program) and (self.command == "fix" or isinstance(program, Program)):
            kind = type(program).__name__
            raise InputError(f"{self.command} needs a classifier or a checker as its program, not a {kind}")
        self.max_risk = getattr(checker_in(program), "max_risk", None)
        # A checker runs with a cut that flags nothing, and `decide` cuts, so that saved verdicts serve any cut.
        self._cut = self.max_risk if type(program) is Checker else None
        settings = {"max_risk": None if self._cut is None else 1, "rounded_keys": self._rounded_keys or None}
        return with_settings(program.deepcopy(), **settings) if any(settings.values()) else program

    def _seen(self, problem: Problem) -> Problem:
        return problem if checker_in(self.program) else problem._replace(responses=())

    def __call__(self, problem: Problem) -> Judgement:
        reply = self.program(**self._arguments(problem))
        error_types = _field(reply, "error_types")
        if not isinstance(error_types, list | tuple):
            raise InputError(f"the program's error_types must be a list of labels, not {error_types!r}")
        return Judgement(
            status=reply.get("status") or ("flagged" if error_types else "sound"),
            error_types=list(error_types),
            answer=(answer := _text(reply.get("answer"))),
            answer_unit=str(reply.get("unit") or "") if answer else "",
            caveats=reply.notes if isinstance(reply, CheckResult) else [],
            findings=list(reply.get("findings") or ()),
            worth_a_look=list(reply.get("worth_a_look") or ()),
            fixes=list(reply.get("fixes") or ()),
            # A user's module may have fields of these names that mean something else.
            risk=as_chance(reply.get("risk")),
            key_status=status if (status := reply.get("key_status")) in get_args(KeyStatus) else "absent",
            key_checked_by=reply.get("key_checked_by", []) if isinstance(reply, CheckResult) else [],
        )

    def decide(self, problem: Problem, verdict: Judgement) -> Judgement:
        if self._cut is None or verdict.risk is None or (verdict.risk > self._cut) == bool(verdict.findings):
            return verdict
        findings, minor = divide([*verdict.findings, *verdict.worth_a_look], verdict.risk, self._cut)
        error_types = list(dict.fromkeys(finding.error_type for finding in findings))
        changes = {"findings": findings, "worth_a_look": minor, "error_types": error_types}
        return verdict.model_copy(update=changes | {"status": "flagged" if findings else "sound"})


class SolveTask(Task):
    """`solve`. A user's module takes `question`, and gives `answer`. No solver sees the key."""

    def _fitted(self, program: dspy.Module | None) -> dspy.Module:
        if isinstance(program, Classifier | Checker | Corrector):
            raise InputError(f"solve needs a solver as its program, not a {type(program).__name__}")
        return program or TwoRouteSolver()

    def __call__(self, problem: Problem) -> Judgement:
        reply = self.program(**self._arguments(problem))
        answer, solution = _text(_field(reply, "answer")), reply.get("solution")
        details = {"formalization": reply.get("formalization")} | (solution.to_dict() if solution else {})
        if answer is not None:
            confirmed = said if isinstance(said := reply.get("confirmed"), bool) else None
            return Judgement(status="sound", answer=answer, solver=details, confirmed=confirmed)
        return Judgement(
            status="flagged" if solution and solution.status not in _NO_VERDICT else "unjudged",
            reason=solution.explanation if solution else "The model gave no answer that could be read.",
            solver=details,
        )

    def decide(self, problem: Problem, verdict: Judgement) -> Judgement:
        if verdict.answer is None or problem.answer is None or is_placeholder(problem.answer):
            return verdict
        same = matches_key(verdict.answer, problem.answer, question=problem.question, rounded=self._rounded_keys)
        return verdict.model_copy(update={"key_status": _KEY_STATUS[same]})


def as_chance(value: object) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value <= 1 else None


def _field(reply: Any, name: str) -> Any:
    if not isinstance(reply, dspy.Prediction) or name not in reply:
        raise InputError(f"the program must return a dspy.Prediction with `{name}`")
    return reply[name]


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
