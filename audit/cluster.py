"""The back end that spreads a bank over a Ray cluster, with Ray Data."""

import json
import logging
import math
import os
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import dspy

from wellposed.audit.results import Results
from wellposed.audit.row import Judgement, Problem
from wellposed.audit.task import Task, Verdicts
from wellposed.errors import InputError, WellposedError, import_extra
from wellposed.lm import Budget, is_embedded
from wellposed.lm.failures import excerpt
from wellposed.programs import from_json, to_json
from wellposed.programs.schema import CUSTOM
from wellposed.runs import Run

_ROWS_PER_THREAD = 8  # in one Ray task: its verdicts are saved when it ends, and redone if its worker dies
_TASKS_AT_A_TIME = 512  # Ray Data holds its input in memory, so a large bank goes through in stretches


@dataclass(frozen=True)
class Ray:
    """Runs on the cluster that this process has joined, or else the one at RAY_ADDRESS or on this machine.

    Each worker makes `concurrency` calls at once. `workers` caps their number, which is otherwise one for each CPU.
    """

    workers: int | None = None

    def verdicts(self, task: Task, results: Results, run: Run[Judgement]) -> Verdicts:
        if run.meter.budget != Budget():
            raise InputError("a budget cannot be held across Ray's workers: see the cost with a dry run instead")
        if is_embedded(task.lm):
            raise InputError("Ray needs a model that every worker can reach, not the embedded one")
        task.require_one_model("Ray")
        ray, judge = _join_cluster(), _remote_judge(task, run.concurrency)
        workers = self.workers or max(1, int(ray.cluster_resources().get("CPU", 1)))
        size = min(run.concurrency * _ROWS_PER_THREAD, math.ceil(results.left / workers))
        pending = run.in_turn(results.pending(), task.key_of)
        shares = iter(lambda: list(islice(pending, size)), [])
        try:
            while stretch := [{"problems": json.dumps(share)} for share in islice(shares, _TASKS_AT_A_TIME)]:
                dataset = ray.data.from_items(stretch, override_num_blocks=len(stretch))
                dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
                judged = dataset.map(judge, compute=ray.data.TaskPoolStrategy(size=self.workers))
                for block in judged.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                    for delivery in block["delivery"].to_pylist():
                        verdicts, usage, failure = pickle.loads(delivery)  # made by our own tasks
                        run.meter.add(usage)
                        yield from verdicts
                        if failure:
                            raise failure
        except ray.exceptions.RayError as error:
            last_line = str(error).strip().rpartition("\n")[2]
            raise WellposedError(f"Ray could not run the work: {excerpt(last_line, task.lm)}") from None


def _join_cluster() -> Any:
    """A cluster is never started here: Ray's head opens ports and probes for a cloud, which the user should choose."""
    ray = import_extra("ray", "ray")
    import_extra("ray.data", "ray")
    if not ray.is_initialized():
        if "://" in os.environ.get("RAY_ADDRESS", ""):
            raise InputError(
                "RAY_ADDRESS must be the head's HOST:PORT, since Ray Data does not run through ray:// or http://:"
                " run this on a machine of the cluster, or send it there with `ray job submit`"
            )
        try:
            ray.init(address="auto", log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError):
            raise InputError(
                "no Ray cluster was found: start one with `ray start --head`, or set RAY_ADDRESS"
            ) from None
        logging.getLogger("ray.data").setLevel(logging.ERROR)
    return ray


def _remote_judge(task: Task, concurrency: int) -> Callable[[dict[str, str]], dict[str, bytes]]:
    """The function that travels to each worker, with the values that it names."""
    kind, command, exported = type(task), task.command, to_json(task.program)
    own_module = task.program if json.loads(exported)["kind"] == CUSTOM else None
    lm, adapter = task.lm.copy(), dspy.settings.adapter

    def judge(share: dict[str, str]) -> dict[str, bytes]:
        problems = [Problem(*fields) for fields in json.loads(share["problems"])]
        verdicts: list[tuple[Problem, Judgement]] = []
        failure = None
        with dspy.context(lm=lm, adapter=adapter), Run(Judgement, concurrency=concurrency) as run:
            try:
                verdicts.extend(kind(command, from_json(exported, into=own_module)).judge_each(problems, run))
            except WellposedError as error:  # raised through Ray, it would gain a traceback
                failure = error
        return {"delivery": pickle.dumps((verdicts, run.usage, failure))}

    return judge
