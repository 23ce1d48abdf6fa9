"""The back end that sends its calls through OpenAI's Batch API."""

from contextlib import closing
from dataclasses import dataclass

import dspy

from wellposed.audit.batch.terms import Terms
from wellposed.audit.job import Job
from wellposed.errors import InputError
from wellposed.lm.pricing import price_of


@dataclass(frozen=True)
class Batch(Terms):
    """Half the price, and up to a day for each round. The limits of one batch default to those that OpenAI states."""

    def run(self, job: Job) -> None:
        from wellposed.audit.batch.api import BatchApi  # openai is slow to import
        from wellposed.audit.batch.replay import Replay, openai_engine
        from wellposed.audit.batch.rounds import Rounds

        lm = job.task.lm
        if job.journal is None:
            raise InputError("the Batch API needs an output file: its state is kept beside it")
        if job.budget.dollars is not None and price_of(lm) is None:
            raise InputError(f"the price of {lm.model} is unknown, so dollars cannot be capped: cap calls or tokens")
        job.task.require_one_model("the Batch API")
        engine = openai_engine(lm)
        replay = Replay(job.task, engine, job.journal.batches)
        # A replayed call is not a new one, so no meter of the caller's may count it.
        with closing(BatchApi(lm, engine)) as api, dspy.context(lm=replay.lm, wellposed_meters=()):
            Rounds(self, job, job.journal, api, replay).run()
