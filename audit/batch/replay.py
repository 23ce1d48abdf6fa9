"""Running a program on the replies that batches have brought so far.

A program's later prompts depend on its earlier replies, and a batch answers hours later. So the program runs from
the start in each round, up to its first prompt without a reply, and that prompt goes into the next batch. Stored
replies enter where the network would be, so requests and their reading are those of an ordinary run.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from types import SimpleNamespace
from typing import Any

import dspy
from dspy import lm15

from wellposed.audit.batch.store import NOT_RUN, BatchStore
from wellposed.audit.row import Judgement, Problem
from wellposed.audit.task import Task
from wellposed.errors import InputError
from wellposed.lm import connect
from wellposed.lm.adapters import name_in_force
from wellposed.lm.identity import digest
from wellposed.lm.internals import CLIENT_KEYS, LM15Engine
from wellposed.lm.remote import RemoteEngine
from wellposed.programs.base import all_predictors

Body = dict[str, Any]


class _Unanswered(BaseException):
    """Holds a request. Not an Exception, so that no handler in a program or in DSPy takes it for a failed call."""


def key_of(body: Body) -> str:
    """A request's id. Equal requests share one, and are paid for once."""
    return digest(body)[:32]


def openai_engine(lm: dspy.BaseLM) -> RemoteEngine:
    engine = lm.engine
    if isinstance(engine, str):  # a plain dspy.LM
        engine = connect(lm.model, api_base=lm.kwargs.get("api_base"), api_key=lm.kwargs.get("api_key")).engine
    if not isinstance(engine, RemoteEngine) or engine.provider not in ("openai-chat", "vllm"):
        raise InputError(f"the Batch API needs a model at OpenAI or at a server that copies it, not {lm.model}")
    return engine


class _StoredEngine(RemoteEngine):
    def __init__(self, engine: RemoteEngine, store: BatchStore) -> None:
        super().__init__(**{field.name: getattr(engine, field.name) for field in fields(engine)})
        self.max_retry_wait = 0
        self.needs = replace(self.needs, marks_prefix=False)  # a request is known by its plain messages
        self._store = store
        transport = SimpleNamespace(stream=self._answer)
        config = replace(self._config, transport=transport)
        self._client = LM15Engine(config, model_type="auto")

    @contextmanager
    def _answer(self, request: Any) -> Iterator[Any]:
        body = json.loads(request.body)
        if (reply := self._store.reply(key := key_of(body))) is None:
            raise _Unanswered(body)
        dspy.settings.wellposed_replayed.append(key)
        if reply.status == NOT_RUN:
            raise lm15.ProviderError(json.loads(reply.body)["error"]["message"])
        yield SimpleNamespace(status=reply.status, reason="", headers=[], http_version="", read=reply.body.encode)


class Replay:
    """Gives a problem's verdict, or the requests that must be answered first."""

    def __init__(self, task: Task, engine: RemoteEngine, store: BatchStore) -> None:
        self._lm = dspy.LM(task.lm.model, "chat", cache=False, num_retries=1, engine=_StoredEngine(engine, store))
        self._lm.kwargs = {name: value for name, value in task.lm.kwargs.items() if name not in CLIENT_KEYS}
        self._store = store
        program = task.program.deepcopy()
        predictors = all_predictors(program).values()
        for predictor in predictors:
            predictor.lm = None
        with dspy.context(lm=self._lm):
            self._task = type(task)(task.command, program)
        adapters = {name_in_force(getattr(each, "adapter", None)) for each in predictors}
        self._only_messages_differ = adapters <= {"xml", "chat"} and len({digest(p.config) for p in predictors}) == 1

    def __call__(self, problem: Problem) -> Judgement | list[Body]:
        replayed: list[str] = []
        verdict = None
        try:
            # A replayed call is not a new one, so no meter of the caller's may count it.
            with dspy.context(lm=self._lm, wellposed_meters=(), wellposed_replayed=replayed):
                verdict = self._task(problem)
        except _Unanswered as unanswered:
            replayed.clear()
            return self._with_siblings(unanswered.args[0], problem)
        finally:
            if replayed and (verdict is None or verdict.status == "unjudged"):
                self._store.mark_failed(replayed[-1])
        return verdict

    def _with_siblings(self, body: Body, problem: Problem) -> list[Body]:
        """Prompts that are sent whatever the replies go out together, which saves a round for each."""
        if self._only_messages_differ and body["messages"] in (prompts := self._task.opening_prompts(problem)):
            return [body | {"messages": prompt} for prompt in prompts]
        return [body]
