"""A command with its program: how one problem becomes one verdict."""

import hashlib
import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, get_args

import dspy

from wellposed.audit.row import COLUMNS, Command, Judgement
from wellposed.errors import InputError
from wellposed.findings import KeyStatus
from wellposed.lm import Usage, current_lm, is_smoke_test, model_fingerprint
from wellposed.programs import Checker, Classifier, Corrector, DeclarativeSolver, Program, fingerprint
from wellposed.programs.base import Messages, all_predictors, find_modules
from wellposed.programs.checking.result import CheckResult
from wellposed.programs.choosing import checker_in
from wellposed.programs.inputs import input_names, match_columns
from wellposed.programs.released import released_fingerprint
from wellposed.runs import estimate_calls
from wellposed.solver import Status
from wellposed.taxonomy import Taxonomy

_NO_VERDICT = (Status.INVALID, Status.LIMIT)
_SMOKE_TEST = "The smoke-test model wrote the equations, so this proves nothing about the problem."


class Problem(NamedTuple):
    """What a program needs of a row, and the row's place in the bank. `columns` are for a user's own module."""

    position: int
    question: str
    answer: str | None = None
    columns: dict[str, Any] | None = None

    @property
    def key(self) -> bytes:
        """Saved verdicts go by content, so that they outlive an edit to other rows."""
        content = [self.question, self.answer, *([self.columns] if self.columns else [])]
        return hashlib.sha256(json.dumps(content).encode()).digest()[:16]


class Task:
    """`program` is one of ours, or a module of the user's that gives `error_types` (to solve: `answer`)."""

    def __init__(self, command: Command, program: dspy.Module | None = None) -> None:
        if command not in COLUMNS:
            raise InputError(f"unknown command {command!r}; choose from {', '.join(COLUMNS)}")
        self.command = command
        self.program = _fit(command, program)
        self._inputs = input_names(self.program)
        self._pinned = [p.lm for p in all_predictors(self.program).values() if p.lm is not None]
        self.lm = current_lm(self._pinned[0] if self._pinned else None)

    @property
    def taxonomy(self) -> Taxonomy | None:
        return next((found.taxonomy for found in find_modules(self.program, Classifier).values()), None)

    @property
    def max_risk(self) -> float | None:
        return getattr(checker_in(self.program), "max_risk", None)

    def fingerprints(self) -> dict[str, str]:
        """What the verdicts depend on, beside the problems."""
        models = {model_fingerprint(p.lm or dspy.settings.lm) for p in all_predictors(self.program).values()}
        model = "+".join(sorted(models)) or model_fingerprint(self.lm)
        return {"command": self.command, "program": fingerprint(self.program), "model": model}

    def released_fingerprints(self) -> dict[str, str]:
        return self.fingerprints() | {"program": released_fingerprint(self.program)}

    def columns_for(self, columns: Iterable[str]) -> dict[str, str]:
        """The column that fills each input of a user's module, beside the question and the key."""
        if isinstance(self.program, Program):
            return {}
        return match_columns(self.program, columns, given=("question", "answer"))

    def require_one_model(self, why: str) -> None:
        if "+" in self.fingerprints()["model"]:
            raise InputError(f"{why} needs one model for the whole program, but its parts are set to several")

    def estimate(self, problem: Problem) -> Usage:
        """The cost of the calls that every problem needs."""
        if isinstance(self.program, Program):
            return estimate_calls(self.lm, self.opening_prompts(problem))
        row = {"content": " ".join(map(str, self._arguments(problem).values()))}
        texts = [predictor.signature.instructions for predictor in all_predictors(self.program).values()]
        return estimate_calls(self.lm, [[{"content": text}, row] for text in texts])

    def opening_prompts(self, problem: Problem) -> list[Messages]:
        """The prompts that are sent whatever the replies. Those of a user's module are not known."""
        return self.program.opening_prompts(**self._arguments(problem)) if isinstance(self.program, Program) else []

    def _arguments(self, problem: Problem) -> dict[str, Any]:
        """An empty cell leaves an input at its default."""
        cells = {"answer": problem.answer} | (problem.columns or {})
        taken = (
            name for name in cells if name in self._inputs and (self._inputs[name] or cells[name] not in (None, ""))
        )
        return {"question": problem.question} | {name: cells[name] for name in taken}

    def __call__(self, problem: Problem) -> Judgement:
        """Judge one problem. A failed call raises ModelError."""
        reply = self.program(**self._arguments(problem))
        if self.command == "solve":
            return self._solved(reply)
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
            risk=risk if isinstance(risk := reply.get("risk"), int | float) and 0 <= risk <= 1 else None,
            key_status=status if (status := reply.get("key_status")) in get_args(KeyStatus) else "absent",
        )

    def _solved(self, reply: dspy.Prediction) -> Judgement:
        answer, solution = _text(_field(reply, "answer")), reply.get("solution")
        details = {"formalization": reply.get("formalization")} | (solution.to_dict() if solution else {})
        if answer is not None:
            return Judgement(status="sound", answer=answer, solver=details)
        reason = solution.explanation if solution else "The model gave no answer that could be read."
        return Judgement(
            status="flagged" if solution and solution.status not in _NO_VERDICT else "unjudged",
            reason=f"{reason} {_SMOKE_TEST}" if is_smoke_test(self.lm) else reason,
            solver=details,
        )


def _fit(command: Command, program: Any) -> Any:
    """The program that runs a command: the default, or the given one inside what it lacks."""
    defaults: dict[Command, Callable[[], Any]] = {"check": Checker, "solve": DeclarativeSolver, "fix": Corrector}
    if program is None:
        return defaults[command]()
    if not isinstance(program, dspy.Module):
        raise InputError(f"program must be a dspy.Module, not {type(program).__name__}; wellposed.load opens a file")
    if command != "solve" and isinstance(program, Classifier):
        program = Checker(program)
    if command == "check" and isinstance(program, Corrector):
        program = program.checker
    if command == "fix" and isinstance(program, Checker):
        program = Corrector(program)
    judges = isinstance(program, Classifier | Checker | Corrector)
    fits = {"check": judges or not isinstance(program, Program), "solve": not judges, "fix": judges}
    if not fits[command]:
        wanted = "a solver" if command == "solve" else "a classifier or a checker"
        raise InputError(f"{command} needs {wanted} as its program, not a {type(program).__name__}")
    return program


def _field(reply: Any, name: str) -> Any:
    if not isinstance(reply, dspy.Prediction) or name not in reply:
        raise InputError(f"the program must return a dspy.Prediction with `{name}`")
    return reply[name]


def _text(value: Any) -> str | None:
    return None if value is None else str(value)
