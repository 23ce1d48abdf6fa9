"""Which journal a run over a bank resumes from. Journals are kept in the folder .wellposed beside the output.

There is one for each input name, command, program and model, so that no run overwrites another's work. For each output
file, a small claim beside them says which journal it is made from.
"""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from wellposed.audit.task import Task
from wellposed.errors import InputError
from wellposed.files import replacing, write_text
from wellposed.lm import model_name
from wellposed.lm.identity import digest
from wellposed.runs.database import FORMAT_VERSION, Database
from wellposed.values import Value
from wellposed.versioned import dump_versioned, parse_versioned, read_saved

FOLDER = ".wellposed"


class Claim(Value):
    """What an output file is made with."""

    fingerprints: dict[str, str]
    model: str
    journal: str = Field(pattern=r"^[^/\\]+\.journal$")


def find_journal(
    outputs: Sequence[Path], task: Task, bank: str, *, restart: bool, keep_earlier: bool, dry: bool
) -> Path | None:
    """Where this run's journal is or will be. An output made in another way is not taken over by accident."""
    if not outputs:
        return None
    stem = re.sub(r"[^\w.-]+", "_", Path(bank).name)[-48:] + f".{task.command}"
    own, folders = f"{stem}.{digest(task.fingerprints)[:12]}.journal", [output.parent / FOLDER for output in outputs]
    begun = {
        path: (output, found)
        for output in outputs
        if (found := read_claim(_claim_path(output))) and (path := output.parent / FOLDER / found.journal).exists()
    }
    for path, (_, found) in begun.items():
        if found.fingerprints == task.fingerprints:
            return path
    existing = next((folder / own for folder in folders if (folder / own).exists()), None)
    if keep_earlier:
        earlier = [path for path, (_, found) in begun.items() if found.fingerprints.get("command") == task.command]
        if not (earlier or existing):  # a new output, made from the bank's latest run
            claimed = {found.journal for path in folders[0].glob("*.json") if (found := read_claim(path))}
            earlier = [path for path in folders[0].glob(f"{stem}.*") if path.name in claimed]
            earlier.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        if earlier:
            mixed = earlier[0].with_name(f"{stem}.{digest([own, earlier[0].name])[:12]}.journal")
            if not (dry or mixed.exists()):  # a copy, so that no other run takes the mixture for one program's work
                Database("", earlier[0]).close()  # refuses one in use, and folds in the log of one that was killed
                with replacing(mixed, like=earlier[:1]) as scratch:
                    shutil.copyfile(earlier[0], scratch)
            return mixed if mixed.exists() else earlier[0]
    if begun and not (existing or restart):
        output, found = next(iter(begun.values()))
        raise InputError(f"{output} was begun with {_difference(found, task)}")
    if not (dry or existing):
        folders[0].mkdir(exist_ok=True)
    return existing or folders[0] / own


def claim_outputs(outputs: Sequence[Path], task: Task, journal: Path | None) -> None:
    """Call this only once something is paid for, so that a run with a mistyped model name binds nobody."""
    for path in map(_claim_path, outputs):
        assert journal
        claim = Claim(fingerprints=task.fingerprints, model=model_name(task.lm), journal=journal.name)
        path.parent.mkdir(exist_ok=True)
        write_text(path, dump_versioned(claim, FORMAT_VERSION), like=[journal])


def read_claim(path: Path) -> Claim | None:
    if not path.exists():
        return None
    return parse_versioned(read_saved(path), Claim, FORMAT_VERSION, name=str(path), what="the record of a run")


def _claim_path(output: Path) -> Path:
    return output.parent / FOLDER / f"{output.name}.json"


def _difference(earlier: Claim, now: Task) -> str:
    """What has changed, and the ways to go on."""
    if (command := earlier.fingerprints.get("command")) != now.command:
        return f"another command ({command}): name another output, or add --restart"
    what = "another program, taxonomy or release's prompts"
    if earlier.model != model_name(now.lm):
        what = f"another model ({earlier.model})"
    elif earlier.fingerprints.get("model") != now.fingerprints["model"]:
        what = "another server or model settings"
    return (
        f"{what}: add --keep-earlier (keep_earlier=True) to keep its results and judge only the rest, "
        "or --restart (restart=True) to judge every row anew"
    )
