"""Saved verdicts, in the folder .wellposed beside the output, from which a run resumes.

There is a journal for each input name, command, program and model, so that no run overwrites another's work.
A small claim beside them says which journal each output file is made from.
"""

import logging
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from pydantic import Field

from wellposed.audit.batch import store as batch_store
from wellposed.audit.row import Judgement
from wellposed.audit.task import Problem, Task
from wellposed.errors import InputError
from wellposed.files import write_text
from wellposed.lm import model_name
from wellposed.lm.identity import digest
from wellposed.runs import Store
from wellposed.runs.database import FORMAT_VERSION
from wellposed.values import Value
from wellposed.versioned import dump_versioned, parse_versioned, read_saved

logger = logging.getLogger(__name__)

FOLDER = ".wellposed"


class Claim(Value):
    """What an output file is made with."""

    fingerprints: dict[str, str]
    model: str
    journal: str = Field(pattern=r"^[^/\\]+\.journal$")


class Journal(Store[Judgement]):
    """The verdicts that one task has reached. It is locked against other runs until `close`."""

    def __init__(self, path: Path, claim: Claim, outputs: Sequence[Path]) -> None:
        path.parent.mkdir(exist_ok=True)
        super().__init__(Judgement, path, batch_store.SCHEMA)
        self._claim = claim
        self._unclaimed = list(outputs)
        self.batches = batch_store.BatchStore(self.db)

    def record(self, problem: Problem, verdict: Judgement) -> None:
        judged = verdict.status != "unjudged"
        self.save(problem.key, verdict if judged else None)
        if judged:
            self.claim_outputs()

    def clear(self) -> None:
        super().clear()
        self.batches.clear()

    def claim_outputs(self) -> None:
        """Done only once something is paid for, so that a run with a mistyped model name binds nobody."""
        while self._unclaimed:
            path = _claim_path(self._unclaimed.pop())
            path.parent.mkdir(exist_ok=True)
            write_text(path, dump_versioned(self._claim, FORMAT_VERSION))

    def note_input(self, fingerprint: str) -> None:
        if not self.is_empty() and self.fact("input") != fingerprint:
            logger.warning("The input has changed since the last run: unchanged problems keep their results.")
        self.note("input", fingerprint)


def locate(outputs: Sequence[Path], task: Task, name: str, *, restart: bool) -> tuple[Path, Claim]:
    """Where this run's journal is or will be. An output made in another way is not taken over by accident."""
    stem = re.sub(r"[^\w.-]+", "_", Path(name).name)[-48:]
    known_as = [task.fingerprints(), task.released_fingerprints()]
    claim, released = (
        Claim(
            fingerprints=each, model=model_name(task.lm), journal=f"{stem}.{task.command}.{digest(each)[:12]}.journal"
        )
        for each in known_as
    )
    if restart:  # what it judges anew is not the work of the earlier prompts
        known_as, released = known_as[:1], claim
    earlier = {output: found for output in outputs if (found := read_claim(output))}
    candidates = [(output, found) for output, found in earlier.items() if found.fingerprints in known_as]
    for output, found in [*candidates, *product(outputs, [claim, released])]:
        if (path := _claim_path(output).with_name(found.journal)).exists():
            if found.fingerprints != claim.fingerprints:
                logger.warning("This run was begun with an earlier release's prompts. --restart judges every row anew.")
            return path, found
    for output, found in earlier.items():
        if not restart and _claim_path(output).with_name(found.journal).exists():
            raise InputError(
                f"{output} was begun with {_difference(found, claim)}: name another output, "
                "or go on with --restart (restart=True), which keeps the earlier results too"
            )
    return _claim_path(outputs[0]).with_name(claim.journal), claim


def _claim_path(output: Path) -> Path:
    return output.parent / FOLDER / f"{output.name}.json"


def read_claim(output: Path) -> Claim | None:
    if not (path := _claim_path(output)).exists():
        return None
    return parse_versioned(read_saved(path), Claim, FORMAT_VERSION, name=str(path), what="the record of a run")


def _difference(earlier: Claim, now: Claim) -> str:
    changed = {name for name, value in now.fingerprints.items() if earlier.fingerprints.get(name) != value}
    if "command" in changed:
        return f"another command ({earlier.fingerprints.get('command')})"
    if "model" not in changed:
        return "another program or taxonomy"
    return f"another model ({earlier.model})" if earlier.model != now.model else "another server or model settings"
