"""The outage rule, and the order in which a store gives work back."""

from typing import NamedTuple

import pytest

from wellposed import ModelError, ReplyError
from wellposed.errors import OutageError
from wellposed.lm import Usage
from wellposed.runs import Loop, Progress, Store


class Item(NamedTuple):
    key: str


def run(failure_of, count, concurrency=1):
    def work(number):
        if failure := failure_of(number):
            raise failure("the cause")
        return number

    taken = []
    Loop(concurrency).run(work, range(count), taken.append)
    return len(taken)


def test_an_outage_stops_the_run_and_is_named():
    with pytest.raises(OutageError, match=r"20 failed calls in a row \(the cause\)"):
        run(lambda number: number >= 50 and OutageError, 2_000)


@pytest.mark.parametrize(
    "failure_of",
    [
        lambda number: ReplyError,
        lambda number: ModelError,
        lambda number: number % 20 and OutageError,
        lambda number: number >= 180 and OutageError,
    ],
    ids=["useless replies", "refused prompts", "a reply now and then", "the last rows"],
)
def test_what_is_no_outage(failure_of):
    assert run(failure_of, 200) == 200


def test_slow_failures_stop_it_after_one_from_every_thread(monkeypatch):
    monkeypatch.setattr("wellposed.runs.loop.SILENT_SECONDS", 0)
    with pytest.raises(OutageError, match="after 4 failed calls"):
        run(lambda number: OutageError, 200, concurrency=4)


def test_what_failed_longest_ago_is_tried_first_after_the_untried():
    store = Store(Usage)
    for key in "aba":
        store.save(key, None)
    assert store.is_empty()
    assert [item.key for item in store.in_turn(map(Item, "abcd"))] == list("cdba")


def test_progress_says_when_it_is_only_waiting(monkeypatch):
    progress = Progress(shown=False, details=lambda: ["2 flagged"])
    progress.step("checking", 0, 1_000)
    progress.step("checking", 1_000, 1_000)
    assert str(progress) == "checking · 1,000/1,000 · 2 flagged · 0:00:00 left"
    monkeypatch.setattr("wellposed.runs.progress.LOG_SECONDS", 0)
    assert "waiting on the model for" in str(progress)
