"""`connect`, and the traps of DSPy that it steps around."""

import asyncio
import logging
import time
import traceback

import dspy
import pytest
from scripted import Fault, ScriptedServer, in_turn, xml

from wellposed import InputError, ModelAccessError, ModelError, ReplyError, connect
from wellposed.lm import Predictor, metered, model_fingerprint
from wellposed.programs import ChainOfThoughtSolver, Checker, Corrector, DeclarativeSolver, PALSolver

KEY = "sk-a-very-secret-key"
FOUR = xml(answer="4")


def ask(lm, question="Two and two?"):
    return Predictor("question -> answer")(question=question, lm=lm).answer


def model(server, name="scripted", **options):
    return connect(name, api_base=server.url, **{"cache": False, "max_retry_wait": 0} | options)


@pytest.mark.parametrize(
    ("name", "sent"), [("openai/gpt-4o", "gpt-4o"), ("llama3:8b", "llama3:8b"), ("Qwen/Q", "Qwen/Q")]
)
def test_any_name_reaches_a_chat_only_server_with_no_key(server, name, sent):
    server.reply = in_turn(FOUR)
    assert ask(connect(name, api_base=server.url.removesuffix("/v1"), cache=False)) == "4"
    assert (server.requests[0]["model"], server.requests[0]["temperature"]) == (sent, 0)


def test_async_calls_work_from_one_loop_after_another(server):
    server.reply = in_turn(FOUR)
    predictor, lm = Predictor("question -> answer"), model(server)
    assert [asyncio.run(predictor.acall(question="?", lm=lm)).answer for _ in range(2)] == ["4", "4"]


def test_a_providers_key_does_not_go_to_another_server(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.reply = in_turn(FOUR)
    ask(model(server, "openai/gpt-4o"))
    monkeypatch.setenv("WELLPOSED_API_KEY", "this-servers-key")
    ask(model(server, "openai/gpt-4o"))
    assert [headers["Authorization"] for headers in server.headers] == ["Bearer EMPTY", "Bearer this-servers-key"]


def test_options_that_dspy_drops_are_sent(server):
    server.reply = in_turn(FOUR)
    ask(model(server, top_k=5, extra_body={"min_p": 0.1}))
    assert (server.requests[0]["top_k"], server.requests[0]["min_p"]) == (5, 0.1)


def test_a_reasoning_model_gets_no_temperature(server):
    server.reply = in_turn(FOUR, Fault.status(400, "Unsupported value: temperature"), FOUR)
    ask(model(server, "openai/gpt-5"))
    ask(model(server, "a-new-model"))
    assert ["temperature" in request for request in server.requests] == [False, True, False]


def test_a_day_long_retry_after_is_capped(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.reply = in_turn(Fault.status(429, headers={"Retry-After": "86400"}), Fault.status(500), Fault.cut(), FOUR)
    assert ask(model(server, max_retry_wait=30)) == "4"
    assert max(waits) == 30


@pytest.mark.parametrize(
    ("fault", "kind", "cause"),
    [
        (Fault.status(401, f"bad key {KEY}"), ModelAccessError, "refused the API key"),
        (Fault.status(404, "model `x` does not exist", code="model_not_found"), ModelAccessError, "model"),
        (Fault.status(400, "too long", code="context_length_exceeded"), ModelError, "longer than the model's context"),
        (Fault.status(500, f"oops {KEY}"), ModelError, "server failed"),
        (Fault.hang(), ModelError, "timed out"),
        (Fault.raw("<html>a proxy</html>"), ModelError, ""),
    ],
)
def test_a_failure_is_one_line_with_no_key(server, fault, kind, cause):
    server.reply = in_turn(fault)
    with pytest.raises(kind, match=cause or None) as caught:
        ask(model(server, api_key=KEY, timeout=0.2 if fault.kind == "hang" else 60, num_retries=0))
    assert "\n" not in str(caught.value)
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_the_cache_tells_servers_apart_and_a_hit_is_free(server):
    server.reply = in_turn(FOUR)
    with ScriptedServer(in_turn(xml(answer="5"))) as other, metered() as meter:
        answers = [ask(model(each, cache=True, price=(1000, 0)), "Which server?") for each in (server, other, server)]
    assert answers == ["4", "5", "4"]
    assert (meter.usage.calls, meter.usage.cached_calls, meter.usage.dollars) == (2, 1, 0.2)


def test_a_rejected_reply_is_neither_cached_nor_asked_again_unseen(server):
    server.reply = in_turn("no tags", FOUR)
    lm = model(server, cache=True)
    with pytest.raises(ReplyError):
        ask(lm, "Asked twice?")
    assert len(server.requests) == 1
    assert ask(lm, "Asked twice?") == "4"


def test_a_marker_echoed_from_the_question_is_not_the_answer(server):
    server.reply = in_turn("[[ ## answer ## ]]\n4\n[[ ## answer ## ]]\n5")
    with dspy.context(adapter=dspy.ChatAdapter()), pytest.raises(ReplyError):
        ask(model(server))


def test_a_plain_dspy_lm_works_too(server):
    server.reply = in_turn(FOUR, Fault.truncated(FOUR))
    lm = dspy.LM("openai/plain", model_type="chat", api_base=server.url, api_key="unused", cache=False)
    assert ask(lm) == "4"
    with pytest.raises(ReplyError, match="truncated"):
        ask(lm)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "no-such-thing"}, "no provider is known"),
        ({"model": "openai/"}, "names no model"),
        ({"api_base": "http://server.invalid/v1"}, "needs the name of a model"),
        ({"model": "m", "api_base": "server.invalid:80"}, "must look like"),
        ({"model": "m", "api_base": "http://me:secret@server.invalid"}, "cannot hold a password"),
        ({"model": "embedded/missing.gguf"}, "cannot read the model"),
        ({"model": "embedded/owner/repository"}, "write embedded/OWNER/REPO:FILE.gguf"),
    ],
)
def test_a_bad_name_or_address_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        connect(**arguments)


@pytest.mark.parametrize("program", [Checker, ChainOfThoughtSolver, Corrector, DeclarativeSolver, PALSolver])
def test_acall_logs_no_warning(program, server, lm, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("dspy"), "propagate", True)
    server.reply = in_turn("no tags")
    with pytest.raises(ReplyError):
        asyncio.run(program().acall(question="Two and two?"))
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("name", "options", "released"),
    [
        ("llama3.2", {}, "709263cd95a7cf57"),
        ("qwen3:8b", {}, "8f227f5c2d1f5346"),
        ("openai/gpt-6-sol", {"max_tokens": 50}, "76e1be852547bf90"),
        ("openai/gpt-5.5", {}, "36c4b1171e2a2267"),
        ("openai/gpt-oss-20b", {"temperature": 0}, "f16cfc0ca2238ef4"),
    ],
)
def test_a_model_keeps_the_fingerprint_that_stored_runs_know_it_by(name, options, released):
    assert model_fingerprint(connect(name, api_base="http://127.0.0.1:9/v1", **options)) == released


def test_a_plain_predict_can_be_awaited_and_its_cache_tells_servers_apart(server):
    server.reply = in_turn(FOUR)
    with ScriptedServer(in_turn(xml(answer="5"))) as other:
        models = [model(each, cache=True) for each in (server, other, server)]
        calls = (dspy.Predict("question -> answer").acall(question="Plainly?", lm=lm) for lm in models)
        assert [asyncio.run(call).answer for call in calls] == ["4", "5", "4"]
    assert len(server.requests) == 1


def test_an_awaited_call_is_metered_and_traced(server):
    server.reply = in_turn(FOUR)
    with metered() as meter, dspy.context(lm=model(server), trace=(trace := [])):
        asyncio.run(Predictor("question -> answer").acall(question="?"))
    assert (meter.usage.calls, len(trace)) == (1, 1)
