"""What we rely on in DSPy beyond its public interface. A failure here names what a new DSPy has changed."""

import inspect

import dspy
import pytest
from dspy.lm15 import Message, RateLimitError, Request, Response, Usage
from dspy.utils.exceptions import LMRateLimitError

from wellposed.lm import internals

REQUEST = Request(model="openai/m", messages=(Message.user("Hello"),))
RESPONSE = Response(id="1", model="m", message=Message.assistant("Hi"), finish_reason="stop", usage=Usage())


@pytest.mark.parametrize(
    ("owner", "name", "parameters"),
    [
        (dspy.Predict, "_forward_preprocess", 1),
        (dspy.Predict, "_forward_postprocess", 3),
        (dspy.Predict, "_stream_context", 0),
        (dspy.XMLAdapter, "_call_preprocess", 4),
        (dspy.LM, "_warn_zero_temp_rollout", 2),
    ],
)
def test_a_private_method_that_we_call_or_replace_is_there(owner, name, parameters):
    inspect.signature(getattr(owner, name)).bind("self", *range(parameters))


def test_requests_and_replies_turn_into_the_data_that_the_cache_keeps():
    assert "Hello" in str(internals.request_to_dict(REQUEST)["messages"])
    assert internals.response_text(internals.response_from_dict(internals.response_to_dict(RESPONSE))) == "Hi"


def test_a_replayed_reply_enters_the_history():
    lm = dspy.LM("openai/m", "chat", temperature=0.5, api_key="unused")
    result = internals.CallResult((RESPONSE,), ["Hi"], cache_hit=True)
    internals.finalize(lm, internals.prepare(lm, REQUEST, {}), result)
    assert lm.history[-1]["outputs"] == ["Hi"]
    assert internals.generation_options(lm) == {"temperature": 0.5}
    assert {"api_key", "api_base"} <= internals.CLIENT_KEYS


def test_providers_and_models_are_known_without_the_network():
    assert internals.find_provider(internals.LITELLM_PROVIDER_PREFIXES["openai"]).id == "openai-chat"
    assert internals.is_openai_reasoning_model("o3")
    entry = internals.model_table_entry(internals.read_model_table(), "gpt-6-sol")
    assert {"input_cost_per_token", "cache_creation_input_token_cost", "supports_reasoning"} <= entry.keys()


def test_an_error_keeps_its_status_and_its_wait():
    error = internals.wrap_error(RateLimitError("slow down", status=429, retry_after=7), model="m")
    assert (type(error), error.status, error.retry_after) == (LMRateLimitError, 429, 7)


def test_a_prompt_turns_into_chat_messages_with_markers_that_we_can_find():
    prompt = dspy.ChatAdapter().format(dspy.Signature("question -> answer"), [], {"question": "?"})
    last = internals.prompt_to_openai_messages(prompt)[-1]
    assert (last["role"], internals.field_header_pattern.match(last["content"])[1]) == ("user", "question")
