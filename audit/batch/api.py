"""OpenAI's Batch API, through the `openai` package, with failures as one line that holds no key."""

import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import IO, Final, TypeVar

import dspy
import openai
from openai.types import Batch

from wellposed.audit.batch.store import HttpReply, not_run
from wellposed.errors import ModelAccessError, OutageError, WellposedError
from wellposed.lm.failures import excerpt
from wellposed.lm.remote import RemoteEngine
from wellposed.redaction import hide_keys, hide_known_keys

T = TypeVar("T")

ENDPOINT: Final = "/v1/chat/completions"
QUEUE_FULL = "token_limit_exceeded"
_RECENT_BATCHES = 2_000  # as many as an account may make in an hour


class QueueFull(WellposedError):
    """The account may not have this many tokens waiting in batches."""


class Gone(ModelAccessError):
    """The server has no such file, batch or route."""


class BatchApi:
    """A temporary fault raises OutageError, and any other ModelAccessError."""

    def __init__(self, lm: dspy.BaseLM, engine: RemoteEngine) -> None:
        if not (key := engine.api_key or os.environ.get("OPENAI_API_KEY")):
            raise ModelAccessError(f"{lm.model}: the model is not set up: set OPENAI_API_KEY")
        self._lm, self._key = lm, key
        self.client = openai.OpenAI(api_key=key, base_url=engine.api_base, timeout=engine.timeout)

    def upload(self, requests: IO[bytes]) -> str:
        return self._call(lambda: self.client.files.create(file=("wellposed.jsonl", requests), purpose="batch").id)

    def create(self, file: str) -> str:
        """Never retried: the server may have made the batch although its answer was lost."""
        batches = self.client.with_options(max_retries=0).batches
        return self._call(lambda: batches.create(input_file_id=file, endpoint=ENDPOINT, completion_window="24h").id)

    def find(self, file: str) -> str | None:
        """The batch that was made from this file, if any was."""
        recent = self._call(lambda: list(islice(self.client.batches.list(limit=100), _RECENT_BATCHES)))
        return next((batch.id for batch in recent if batch.input_file_id == file), None)

    def retrieve(self, batch: str) -> Batch:
        try:
            return self._call(lambda: self.client.batches.retrieve(batch))
        except Gone:
            raise Gone(f"this account has no {batch}: use the key that sent it, or give it up with --restart") from None

    def replies(self, batch: Batch) -> Iterator[tuple[str, HttpReply]]:
        """Download a finished batch, then give each request's id and reply."""
        files = []
        for file in filter(None, (batch.output_file_id, batch.error_file_id)):
            with suppress(Gone):  # results are kept for a month
                files.append(io.BytesIO(self._call(partial(self.client.files.content, file)).content))
        return filter(None, map(self._reply, chain(*files)))

    def delete(self, *files: str | None) -> None:
        """Leave no copy of the user's problems in the account's storage."""
        for file in filter(None, files):
            with suppress(openai.OpenAIError):
                self.client.files.delete(file)

    def describe(self, text: str) -> str:
        return excerpt(hide_keys(text, [self._key]), self._lm)

    def _reply(self, line: bytes) -> tuple[str, HttpReply] | None:
        """A line that cannot be read counts as missing, so its request is sent again."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            if not (response := entry.get("response")):
                return str(entry["custom_id"]), not_run(self.describe(entry["error"]["message"]))
            status, body = int(response["status_code"]), json.dumps(response["body"])
            hide = hide_known_keys if status == 200 else hide_keys
            return str(entry["custom_id"]), HttpReply(status, hide(body, [self._key]))
        return None

    def _call(self, request: Callable[[], T]) -> T:
        kind: type[WellposedError]
        try:
            return request()
        except openai.APIStatusError as error:
            kind, cause = _diagnose(error)
            said = error.body.get("message") if isinstance(error.body, dict) else None
            cause = f"{cause} (HTTP {error.status_code}): {self.describe(str(said or error.message))}"
        except openai.APIError as error:
            kind, cause = OutageError, f"no whole reply arrived: {self.describe(error.message)}"
        raise kind(f"{self._lm.model}: {cause}")  # outside the handler, so that an error with the key is not chained


def _diagnose(error: openai.APIStatusError) -> tuple[type[WellposedError], str]:
    if error.code == QUEUE_FULL:
        return QueueFull, "the account's batch queue is full"
    if error.status_code in (401, 403):
        return ModelAccessError, "the server refused the API key"
    if error.status_code in (404, 405):
        return Gone, "the server has no Batch API"
    if HttpReply(error.status_code, "").is_temporary and "insufficient_quota" not in (error.code, error.type):
        return OutageError, "the Batch API failed"
    return ModelAccessError, "the Batch API refused the request"
