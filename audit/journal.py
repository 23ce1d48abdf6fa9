"""Saved verdicts, in the folder .wellposed beside the output, from which a run resumes.

There is a journal for each input name, command, program and model, so that no run overwrites another's work.
A small claim beside them says which journal each output file is made from.
"""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from wellposed.audit.batch import store as batch_store
from wellposed.audit.database import FORMAT_VERSION, Database
from wellposed.audit.row import Judgement
from wellposed.audit.task import Problem, Task
from wellposed.errors import InputError
from wellposed.files import write_text
from wellposed.lm import model_name
from wellposed.lm.identity import digest
from wellposed.values import Value
from wellposed.versioned import dump_versioned, parse_versioned, read_saved

logger = logging.getLogger(__name__)

FOLDER = ".wellposed"
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS verdicts (key BLOB NOT NULL UNIQUE, verdict TEXT NOT NULL);
{batch_store.SCHEMA}
"""


class Claim(Value):
    """What an output file is made with."""

    fingerprints: dict[str, str]
    model: str
    journal: str = Field(pattern=r"^[^/\\]+\.journal$")


class Journal:
    """The verdicts that one task has reached. It is locked against other runs until `close`."""

    def __init__(self, path: Path, claim: Claim, outputs: Sequence[Path]) -> None:
        self.path = path
        self._claim = claim
        self._unclaimed = list(outputs)
        path.parent.mkdir(exist_ok=True)
        self._db = Database(_SCHEMA, path)
        self.batches = batch_store.BatchStore(self._db)

    def has_verdicts(self) -> bool:
        return self._db.value("SELECT 1 FROM verdicts LIMIT 1") is not None

    def find(self, problem: Problem) -> Judgement | None:
        saved = self._db.value("SELECT verdict FROM verdicts WHERE key = ?", problem.key)
        return Judgement.model_validate(json.loads(saved)) if saved else None

    def save(self, problem: Problem, verdict: Judgement) -> None:
        """Keep a verdict for good. An unjudged problem is not kept, so the next run tries it again."""
        if verdict.status != "unjudged":
            text = json.dumps(verdict.model_dump(exclude_defaults=True))
            self._db.run("INSERT OR IGNORE INTO verdicts VALUES (?, ?)", problem.key, text)
            self.claim_outputs()

    def claim_outputs(self) -> None:
        """Done only once something is paid for, so that a run with a mistyped model name binds nobody."""
        while self._unclaimed:
            path = _claim_path(self._unclaimed.pop())
            path.parent.mkdir(exist_ok=True)
            write_text(path, dump_versioned(self._claim, FORMAT_VERSION))

    def is_restarting(self) -> bool:
        """Whether a restart was cut short. The same command then resumes it, and does not start over again."""
        return self._fact("restarting") == "yes"

    def begin(self, input_fingerprint: str, *, clear: bool) -> None:
        with self._db.transaction():
            if clear:
                self._db.run("DELETE FROM verdicts")
                self.batches.clear()
                self._note("restarting", "yes")
            if self.has_verdicts() and self._fact("input") != input_fingerprint:
                logger.warning("The input has changed since the last run: unchanged problems keep their results.")
            self._note("input", input_fingerprint)

    def finish(self, *, complete: bool) -> None:
        if complete:
            self._note("restarting", "no")
        if self.has_verdicts():
            self.claim_outputs()

    def close(self) -> None:
        self._db.close()

    def _fact(self, name: str) -> object:
        return self._db.value("SELECT value FROM facts WHERE name = ?", name)

    def _note(self, name: str, value: str) -> None:
        self._db.run("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, value)


def locate(outputs: Sequence[Path], task: Task, name: str, *, restart: bool) -> tuple[Path, Claim]:
    """Where this run's journal is or will be. An output made in another way is not taken over by accident."""
    fingerprints = task.fingerprints()
    stem = re.sub(r"[^\w.-]+", "_", Path(name).name)[-48:]
    claim = Claim(
        fingerprints=fingerprints,
        model=model_name(task.lm),
        journal=f"{stem}.{task.command}.{digest(fingerprints)[:12]}.journal",
    )
    earlier = {output: found for output in outputs if (found := read_claim(output))}
    candidates = [(output, found) for output, found in earlier.items() if found.fingerprints == fingerprints]
    for output, found in [*candidates, *((output, claim) for output in outputs)]:
        if (path := _claim_path(output).with_name(found.journal)).exists():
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
