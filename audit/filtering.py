"""Sorting a training set into the rows to keep and the rows to drop, each written in the set's own format."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from wellposed.answers import is_placeholder
from wellposed.audit.commands import Audit
from wellposed.audit.results import Results
from wellposed.audit.row import Command, Judgement, Problem
from wellposed.data import Bank, Row, Source, open_bank
from wellposed.data.overlaps import find_overlaps
from wellposed.data.repeats import find_look_alikes, find_repeats
from wellposed.errors import InputError
from wellposed.files import StrPath
from wellposed.findings import Finding
from wellposed.lm import model_name
from wellposed.programs.choosing import checker_in, with_settings
from wellposed.runs import check_outputs

logger = logging.getLogger(__name__)

Ask = Literal["all", "disputed", "none"]
Tests = StrPath | Bank | Sequence[StrPath | Bank]

REPEAT, OVERLAP, UNCONFIRMED_KEY = "Repeat", "Overlap", "UnconfirmedKey"
"""The types of the rows that a filter drops by its own rules."""


class Filtered(Results):
    """The results of a filter. Sound rows were kept, or the unjudged ones if no model was `asked`."""

    asked, tests_keys = True, False

    @property
    def kept(self) -> list[int]:
        """The positions of the kept rows, as `Dataset.select` and `DataFrame.iloc` take them."""
        return [at for at, row in enumerate(self) if row.status == ("sound" if self.asked else "unjudged")]

    @property
    def failures(self) -> int:
        return super().failures if self.asked else 0

    def _outcomes(self) -> Iterator[str]:
        unchecked = self.by_type[UNCONFIRMED_KEY]
        yield f"{self.counts['sound']:,} kept" if self.asked else f"{self.counts['unjudged']:,} kept unjudged"
        yield f"{self.counts['flagged'] - unchecked:,} dropped"
        if unchecked:
            yield f"{unchecked:,} not kept for lack of a checked key"
        if self.failures:
            yield f"{self.failures:,} unjudged and not kept"

    def record(self, problem: Problem, verdict: Judgement) -> None:
        """A sound problem is not enough: a key that the check could not test may be wrong."""
        unchecked = verdict.key_status != "agrees" and not is_placeholder(problem.answer)
        if self.tests_keys and verdict.status == "sound" and unchecked:
            verdict = _dropped(UNCONFIRMED_KEY, "The key could not be checked.", verdict)
        super().record(problem, verdict)


@dataclass(eq=False, repr=False, kw_only=True)
class Filter(Audit):
    """A filter over a bank, ready to `estimate` or to `run`. Making one finds the repeats and overlaps, with no call.

    Args:
        keep: Where to write the kept rows. With it, `drop` or an `output`, a run that is cut short can resume.
        drop: Where to write all the others, the unjudged too.
        against: Test sets, each a path or a `Bank`. A row that holds one of their problems is dropped.
        ask: Which rows the model reads: "all", those "disputed" by their own responses, or "none".
        near_repeats: Also drop a row that looks like a kept one and has its key.
        require_key: Also drop the rows that have no key.
        max_risk: The highest risk that a kept row may have.
        program: In place of the `soundness` check.
        output: The reasons, as `check` writes them. See `Audit` for this and the other options.
    """

    command: Command = field(default="check", init=False)
    keep: StrPath | None = None
    drop: StrPath | None = None
    against: Tests = ()
    ask: Ask = "all"
    near_repeats: bool = False
    require_key: bool = False
    max_risk: float | None = None

    def __post_init__(self) -> None:
        if self.ask not in get_args(Ask):
            raise InputError(f"ask must be all, disputed or none, not {self.ask!r}")
        self._asks = self.ask != "none"
        if not self._asks and (self.require_key or self.max_risk is not None):
            raise InputError("--require-key and --max-risk need a model's verdict, and --ask none asks for none")
        disputed = self.ask if self.ask == "disputed" else None
        self.program = with_settings(self.program, max_risk=self.max_risk, ask=disputed)
        super().__post_init__()
        self._streams = not self.near_repeats  # whether a look-alike is dropped is known only once its twin is judged
        against = [self.against] if isinstance(self.against, str | os.PathLike | Bank) else self.against
        tests = list(map(self._open_test, against))
        self._keep, self._drop = (Path(path).expanduser() if path else None for path in (self.keep, self.drop))
        self._inputs += [test.path for test in tests if test.path]
        copies = [path for path in (self._keep, self._drop) if path]
        check_outputs([*copies, *self._outputs], self._inputs)
        self._claimed = [*copies, *self._outputs] if self._asks else []
        for path in copies:
            self._bank.check_copy(path)
        if self.require_key and all(is_placeholder(row.answer) for row in self._bank):
            raise InputError(f"{self._bank.name}: no row has a key to require; name its column with --answer-column")
        for test in tests:
            logger.warning(f"Against {test.summary}.")
        self._overlaps, self._repeats = dict(find_overlaps(self._bank, tests)), dict(find_repeats(self._bank))
        if free := len(self._overlaps.keys() | self._repeats):
            logger.warning(f"Repeats and overlaps, which are dropped with no call: {free:,}")

    def run(self) -> Filtered:
        """Judge what is left, and write the kept rows, the dropped rows and the outputs."""
        results = super().run()
        assert isinstance(results, Filtered)
        return results

    def _open_test(self, source: StrPath | Bank) -> Bank:
        """A test set may have the bank's own unusual column, or a known layout."""
        if self._bank.column and not isinstance(source, Bank):
            with suppress(InputError):
                return open_bank(source, column=self._bank.column)
        return open_bank(source)

    def _new_results(self) -> Filtered:
        model = model_name(self._task.lm) if self._asks else "no model"
        results = Filtered("check", self._bank.name, model=model, taxonomy=self._task.taxonomy)
        checker = checker_in(self._task.program)
        results.asked, results.tests_keys = self._asks, self.require_key or bool(checker and checker.tests_keys)
        return results

    def _settled(self, row: Row) -> Judgement | None:
        if place := self._overlaps.get(row.index):
            return _dropped(OVERLAP, f"It holds the test problem of {place}.")
        if place := self._repeats.get(row.index):
            return _dropped(REPEAT, f"It repeats {place}.")
        if self.require_key and is_placeholder(row.answer) and not row.refusal:
            return _dropped(UNCONFIRMED_KEY, "The row has no key.")
        return super()._settled(row) if self._asks else Judgement.unjudged("no model was asked")

    def _write(self, results: Results) -> None:
        assert isinstance(results, Filtered)
        kept = set(results.kept)
        if self.near_repeats:
            for index, place in find_look_alikes(row for row in self._bank if row.index in kept):
                results.revise(index, _dropped(REPEAT, f"It nearly repeats {place}.", results[index]))
                kept.remove(index)
        super()._write(results)
        if self._keep and results.unfinished and _count_rows(self._keep) > len(kept):
            results.left_alone += [path for path in (self._keep, self._drop) if path]
            return
        for path, rows in ((self._keep, kept), (self._drop, set(range(len(results))) - kept)):
            if path:
                self._bank.write_copy(path, keep=rows, keep_skipped=path == self._keep)


def _count_rows(path: Path) -> int:
    with suppress(InputError):  # it is missing, empty or no bank
        return open_bank(path).validate()
    return 0


def _dropped(error_type: str, reason: str, checked: Judgement | None = None) -> Judgement:
    """Its severity is `style`, because nothing says that the problem itself is unsound."""
    finding = Finding(error_type=error_type, reason=reason, severity="style")
    flagged = {"status": "flagged", "error_types": [error_type], "findings": [finding], "reason": ""}
    return (checked or Judgement(status="flagged")).model_copy(update=flagged)


def filter(source: Source | Bank, **options: Any) -> Filtered:
    """Keep the rows that are sound and no repeats, untouched and in the input's own format. See `Filter`."""
    return Filter(source, **options).run()
