"""The small model, really downloaded and run. Its answers mean nothing, so only their form is checked."""

import re

import dspy
import pytest
from dspy import lm15

from wellposed import InputError, ModelError, connect
from wellposed.experiments import perplexity
from wellposed.lm import is_smoke_test, metered
from wellposed.lm.embedded.server import CHAT, Server, server_for
from wellposed.lm.embedded.weights import SMALL_MODEL
from wellposed.programs import Classifier, DeclarativeSolver
from wellposed.programs.two_routes import Grounder

pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def small():
    return connect(f"embedded/{SMALL_MODEL}", cache=False, timeout=600)


@pytest.mark.parametrize("adapter", [None, dspy.JSONAdapter()], ids=["xml", "json"])
def test_replies_are_constrained_so_that_they_parse(small, adapter):
    classifier = Classifier("mathclean")
    with dspy.context(lm=small, adapter=adapter), metered() as meter:
        for question in ("Ann has some pens. How many?", "一根绳子有多长？"):
            assert set(classifier(question=question).error_types) <= set(classifier.taxonomy.names)
    assert (meter.usage.calls, meter.usage.dollars) == (2, 0)
    assert is_smoke_test(small)


def test_a_formalization_is_held_to_the_notation(small):
    with dspy.context(lm=small):
        solution = DeclarativeSolver()(question="Ann has 5 pens and buys 3 more. How many has she now?").solution
    assert solution.status != "invalid"


def test_grounded_equations_keep_their_grammar(small):
    question = 'Ann has 5 "red" pens <all hers> and buys 3. How many has she now?'
    with dspy.context(lm=small):
        facts = Grounder()(question=question).facts
    assert all(re.search("[=<>]", line) for line in facts.splitlines())
    assert "answer = " in facts.splitlines()[-1]


def test_calls_at_once_read_their_prefix_once_and_a_later_run_not_at_all(small, tmp_path, monkeypatch):
    monkeypatch.setenv("WELLPOSED_CACHE", str(tmp_path))
    system = {"role": "system", "content": "Count the pens. " * 20}

    def tokens_read():
        server = Server(small.engine.weights.path)
        chats = [[system, {"role": "user", "content": f"{count} pens"}] for count in range(4)]
        bodies = [{"messages": chat, "max_tokens": 2, "chat_template_kwargs": {}} for chat in chats]
        tickets = [server.submit(CHAT, body) for body in bodies]
        try:
            return max(ticket.wait()["timings"]["prompt_n"] for ticket in tickets)
        finally:
            server.stop()

    assert tokens_read() < 20
    (saved,) = (tmp_path / "prefixes").iterdir()
    written = saved.stat().st_ino
    assert tokens_read() < 20
    assert saved.stat().st_ino == written
    saved.write_bytes(b"damaged")
    assert tokens_read() < 20


def test_a_reply_that_takes_too_long_fails_alone(small):
    server = server_for(small.engine.weights.path)
    body = {"prompt": "1, 2, 3,", "ignore_eos": True}
    patient = server.submit("/completion", body | {"n_predict": 60})
    with pytest.raises(lm15.TimeoutError):
        server.submit("/completion", body | {"n_predict": 2000}, timeout=0.3).wait()
    assert patient.wait()["tokens_predicted"] == 60
    assert server.process.running


def test_a_prompt_past_the_context_is_a_failure(small):
    with dspy.context(lm=small), pytest.raises(ModelError, match="longer than the model's context"):
        Classifier()(question="1 " * 9000)


def test_perplexity_is_lower_for_natural_text(small):
    natural = perplexity("The capital of France is Paris.", small)
    assert 1 < natural < perplexity("Paris of is France capital The.", small)
    assert perplexity("小明有五个苹果", small) > 1  # its tokens end mid-character


def test_perplexity_needs_a_local_model(lm):
    with pytest.raises(InputError, match="needs a local model"):
        perplexity("Some text.")
