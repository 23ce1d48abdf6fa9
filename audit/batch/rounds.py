"""The loop of a batch run: wait for the open batches, replay the problems left, send what they ask for."""

import json
import logging
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from openai.types import Batch as RemoteBatch

from wellposed.audit.batch import Batch, at_half_price
from wellposed.audit.batch.api import ENDPOINT, QUEUE_FULL, BatchApi, QueueFull
from wellposed.audit.batch.replay import Body, Replay, key_of, openai_engine
from wellposed.audit.batch.store import BatchStore, HttpReply, OpenBatch, not_run
from wellposed.audit.results import Results
from wellposed.audit.row import Judgement
from wellposed.audit.task import Task, Verdicts
from wellposed.errors import BudgetExceeded, InputError, ModelAccessError, OutageError
from wellposed.lm import Usage, estimate
from wellposed.lm.pricing import price_of
from wellposed.runs import Progress, Run, run_each

logger = logging.getLogger(__name__)

_FINISHED = ("completed", "failed", "expired", "cancelled")
_REPLY_TOKENS = 256  # allowed for a reply under a budget, when the model has no `max_tokens`
_MOST_REFUSALS = 50  # in a row, which takes about a day
_LONGEST_PAUSE = 64  # times `poll_seconds`
_GROWTH = 8  # a refusal costs minutes and a batch hours, so batches grow back faster than they shrink


@dataclass
class Rounds:
    """`on_paid` is called for each batch that is sent."""

    limits: Batch
    task: Task
    results: Results
    run: Run[Judgement]
    progress: Progress
    on_paid: Callable[[], None]

    def __post_init__(self) -> None:
        lm = self.task.lm
        if self.run.db.path is None:
            raise InputError("the Batch API needs an output file: its state is kept beside it")
        self.run.meter.check_priced(lm)
        self.task.require_one_model("the Batch API")
        engine, self.store = openai_engine(lm), BatchStore(self.run.db)
        self.api, self.replay = BatchApi(lm, engine), Replay(self.task, engine, self.store)
        self._room: int | None = None  # while the account's queue is full, a round is one batch of at most this size
        self._fitted = 1  # the size of the last batch that the full queue took
        self._refusals = 0  # in a row
        self._sent = self._alone = False  # whether this round has sent a batch, and whether it may send only one
        self._unsent: dict[str, None] = {}  # the keys in the file that is being filled

    def verdicts(self) -> Verdicts:
        self.store.forget_failures()
        with self.api.client, tempfile.TemporaryFile() as file:
            while True:
                self._wait()
                yield from self._send_round(file)
                if not self._sent:
                    return

    # Sending

    def _send_round(self, file: IO[bytes]) -> Verdicts:
        """Give the verdicts that can be reached, and send what the rest wait for."""
        self._sent, self._alone = False, self._room is not None
        self.progress.note = "preparing requests"
        cap, planned = None, self.run.usage
        for outcome in run_each(self.replay, self.results.pending(), concurrency=self.run.concurrency):
            if not isinstance(outcome.value, list):
                yield outcome.item, outcome.value or Judgement.unjudged(outcome.error)
            elif not (cap or self.results.stopped):
                asked = {key_of(body): body for body in outcome.value}
                due = {key: body for key, body in asked.items() if key not in self._unsent and self.store.is_due(key)}
                planned = sum(map(self._likely_cost, due.values()), planned)
                if not (cap := self.run.meter.budget.passed_by(planned)) and not self._add(due, file):
                    return
        self._submit(file)
        if cap and not self._sent:  # what was sent may cost less than was planned, and so leave room for more
            raise BudgetExceeded(f"the next call could pass the cap of {cap}")

    def _likely_cost(self, body: Body) -> Usage:
        longest = body.get("max_completion_tokens") or body.get("max_tokens") or _REPLY_TOKENS
        return at_half_price(estimate(self.task.lm, body["messages"], longest))

    def _add(self, requests: dict[str, Body], file: IO[bytes]) -> bool:
        """Write requests to the file, sending it whenever it is full. Say whether this round takes more."""
        most = self._room or self.limits.max_requests
        for key, body in requests.items():
            request = {"custom_id": key, "method": "POST", "url": ENDPOINT, "body": body}
            line = json.dumps(request, ensure_ascii=False).encode() + b"\n"
            if len(self._unsent) >= most or file.tell() + len(line) > self.limits.max_bytes:
                self._submit(file)
                if self._room and self._sent:
                    return False
            file.write(line)
            self._unsent[key] = None
        return True

    def _submit(self, file: IO[bytes]) -> None:
        """The upload is noted before the batch is made, so that a crash in between cannot pay for it twice."""
        if not self._unsent:
            return
        file.seek(0)
        batch = OpenBatch(self.api.upload(file), None, len(self._unsent))
        self.store.add(batch.file, list(self._unsent))
        self.on_paid()
        self._unsent.clear()
        self._sent = True
        file.seek(0)
        file.truncate()
        with suppress(OutageError):  # the wait finds out whether it was made
            self._create(batch)

    def _create(self, batch: OpenBatch) -> None:
        try:
            name = self.api.create(batch.file)
        except (QueueFull, ModelAccessError) as error:
            self._refused(batch, str(error), queue_full=isinstance(error, QueueFull))
        else:
            self.store.name(batch.file, name)
            logger.warning(f"Sent {name} with {batch.size:,} requests. You may stop now: the same command resumes.")

    def _refused(self, batch: OpenBatch, why: str, *, queue_full: bool) -> None:
        """The batch may be too large for the queue, or other jobs may fill that. So wait, and try a smaller one."""
        self.store.drop(batch.file)
        self.api.delete(batch.file)
        if not queue_full or self._refusals >= _MOST_REFUSALS:
            raise ModelAccessError(why)
        if self._room is None:  # it may be our own other batches that fill it
            logger.warning("The account's batch queue is full, so batches go one at a time until it has room.")
            self._room = batch.size
        elif self._alone:
            self._room = max(batch.size // 2, self._fitted if self._fitted < batch.size else 1)
            self._refusals += 1
            self.progress.note = "waiting for room in the account's batch queue"
            time.sleep(self.limits.poll_seconds * min(2 ** (self._refusals - 1), _LONGEST_PAUSE))

    # Waiting

    def _wait(self) -> None:
        while batches := self.store.open_batches():
            try:
                answered = sum(map(self._poll, batches))
                note = f"{answered:,} of {sum(batch.size for batch in batches):,} batched requests done"
            except OutageError as error:
                note = f"still trying: {error}"
            self.progress.note = note
            if self.store.open_batches():
                time.sleep(self.limits.poll_seconds)

    def _poll(self, batch: OpenBatch) -> int:
        """Move a batch on if it can be, and count its finished requests."""
        if batch.batch is None:
            if name := self.api.find(batch.file):
                self.store.name(batch.file, name)
            else:
                self._create(batch)
            return 0
        remote = self.api.retrieve(batch.batch)
        if remote.status == "failed" and not remote.output_file_id:
            faults = (remote.errors and remote.errors.data) or []
            said = self.api.describe(next((fault.message or "" for fault in faults), "no cause was given"))
            full = any(fault.code == QUEUE_FULL for fault in faults)
            self._refused(batch, f"{remote.id} was refused: {said}", queue_full=full)
        elif remote.status in _FINISHED:
            self._collect(batch, remote)
        return counts.completed + counts.failed if (counts := remote.request_counts) else 0

    def _collect(self, batch: OpenBatch, remote: RemoteBatch) -> None:
        missing = not_run(f"{remote.id} ended as {remote.status}, with no reply to this request")
        self.store.settle(batch.file, self._counted(self.api.replies(remote)), missing)
        self.api.delete(batch.file, remote.output_file_id, remote.error_file_id)
        if self._alone and self._room:
            grown = self._room * _GROWTH
            self._room = grown if grown < self.limits.max_requests else None
            self._fitted, self._refusals = batch.size, 0
        if remote.status == "cancelled":  # someone wants the spending to end
            self.results.stopped = f"the run stopped because {remote.id} was cancelled"

    def _counted(self, replies: Iterable[tuple[str, HttpReply]]) -> Iterator[tuple[str, HttpReply]]:
        price = price_of(self.task.lm)
        for key, reply in replies:
            if reply.status == 200:
                reported = (json.loads(reply.body) or {}).get("usage") or {}
                prompt, completion = reported.get("prompt_tokens") or 0, reported.get("completion_tokens") or 0
                dollars = price.of(prompt, completion) if price else None
                spent = Usage(calls=1, prompt_tokens=prompt, completion_tokens=completion, dollars=dollars)
                self.run.meter.add(at_half_price(spent))
            yield key, reply
