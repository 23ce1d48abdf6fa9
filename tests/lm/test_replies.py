"""Replies as models really write them: a clear answer is read, and anything else leaves the problem unjudged."""

import json
from pathlib import Path

import dspy
import pytest
from dspy.utils.exceptions import AdapterParseError
from pydantic import BaseModel
from scripted import in_turn, xml

from wellposed import ReplyError
from wellposed.lm import Predictor
from wellposed.lm.adapters import adapter_in_force
from wellposed.programs import Classifier

REPORTED = [json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_bytes().splitlines()]
ADAPTERS = {"xml": dspy.XMLAdapter, "chat": dspy.ChatAdapter, "json": dspy.JSONAdapter}
LABEL = dspy.Signature("question -> error_types: list[str]")
REWRITE = dspy.Signature("question -> rewrite")
SAY = {
    "xml": lambda label: xml(error_types=[label]),
    "chat": lambda label: f'[[ ## error_types ## ]]\n["{label}"]\n\n[[ ## completed ## ]]',
    "json": lambda label: json.dumps({"error_types": [label]}),
}


def read(adapter, reply, signature=LABEL, question="?"):
    reader = adapter_in_force(adapter)
    reader.format(signature, [], {"question": question})
    try:
        return next(iter(reader.parse(signature, reply).values()))
    except AdapterParseError:
        return None


@pytest.mark.parametrize("case", REPORTED, ids=lambda case: case["id"])
def test_a_reported_reply_is_read(case, server, lm):
    server.reply = in_turn(case["reply"])
    with dspy.context(adapter=ADAPTERS[case["adapter"]]()):
        assert Classifier()(question="How long is the rest?").error_types == case["error_types"]


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("<think>\n{draft}\n</think>{final}", ["Unit"]),
        ("<THINKING>{draft}</THINKING>\n{final}", ["Unit"]),
        ("{draft}\n</think>\n{final}", ["Unit"]),
        ("<think>It ends at </think> so\n{draft}\n</think>\n{final}", ["Unit"]),
        ("<think>Hm.</think><think>\n{draft}\n</think>\n{final}", ["Unit"]),
        ("{final}\n<think>\n{draft}\n</think>", ["Unit"]),
        ("<reasoning>\n{draft}\n</reasoning>\n{final}", ["Unit"]),
        ("[THINK]\n{draft}\n[/THINK]{final}", ["Unit"]),
        ("<|channel|>analysis<|message|>\n{draft}\n<|end|><|channel|>final<|message|>{final}", ["Unit"]),
        ("As x < 5 and y > 2, here it is: {final}\nThanks.", ["Unit"]),
        ("<think>\n{draft}", None),
        ("<think>\n{draft}\n</think>", None),
        ("{draft}\n</think>\nOn second thoughts, no.", None),
        ("<scratchpad>\n{draft}\n</scratchpad>", None),
        ("{draft}\nNo, wait:\n{final}", None),
        ("{draft}\nNo, wait: {final}", None),
    ],
)
def test_a_draft_is_never_the_answer(adapter, form, expected):
    assert read(adapter, form.format(draft=SAY[adapter]("Calc"), final=SAY[adapter]("Unit"))) == expected


@pytest.mark.parametrize(
    ("adapter", "reply", "expected"),
    [
        ("xml", '<?xml version="1.0"?>\n<out><error_types kind="list"><item>Unit</item></error_types></out>', ["Unit"]),
        ("xml", "```xml\n<error_types>Unit</error_types>\n<confidence>high</confidence>\n```", ["Unit"]),
        ("xml", "<!-- <error_types>Calc</error_types> --><error_types>Unit</error_types>", ["Unit"]),
        ("xml", "<question><error_types>Calc</error_types></question><error_types>Unit</error_types>", ["Unit"]),
        ("xml", '<error_types><![CDATA[["R&amp;D"]]]></error_types>', ["R&amp;D"]),
        ("xml", "<error_types><item>R&amp;D</item></error_types>", ["R&D"]),
        ("xml", "<response><error_types></error_types></response>", []),
        ("xml", "<question><error_types></error_types></question>", None),
        ("xml", "<error_types></error_types>\n<item>Unit</item>", None),
        ("xml", "<response><error_types><item>Unit</item>", None),
        ("chat", 'I fill [[ ## error_types ## ]] now.\n  [[ ## error_types ## ]]\n["Unit"]', ["Unit"]),
        ("chat", '[[ ## question ## ]]\n?\n[[ ## error_types ## ]] ["Unit"] [[ ## completed ## ]]', ["Unit"]),
        ("chat", "[[ ## error_types ## ]]\n[", None),
        ("json", '{"question": "} {"}\n```json\n{"error_types": ["Unit"]}\n```', ["Unit"]),
        ("json", '{"response": {"error_types": ["Unit"]}}', ["Unit"]),
        ("json", "The set {1, 2}: {'error_types': ['Unit',]}", ["Unit"]),
        ("json", '{"error_types": ["Calc"], "error_types": ["Unit"]}', None),
        ("json", '{"error_types": ["Unit"', None),
        pytest.param("json", '{"error_types": ' + "[" * 5000 + "]" * 5000 + "}", None, id="nested"),
    ],
)
def test_only_what_is_clear_is_accepted(adapter, reply, expected):
    assert read(adapter, reply) == expected


def test_entities_are_decoded_unless_the_question_had_them():
    assert read("xml", xml(rewrite="x &lt; 5 & &lt;/rewrite&gt; &notes"), REWRITE) == "x < 5 & </rewrite> &notes"
    assert read("xml", xml(rewrite="Tom &amp; Al"), REWRITE, question="Tom &amp; Al") == "Tom &amp; Al"


def test_fields_keep_names_that_a_draft_could_have():
    class Step(BaseModel):
        reasoning: str

    nested = dspy.Signature("question -> steps: list[Step]", custom_types={"Step": Step})
    assert read("xml", f"<all>{xml(steps=[{'reasoning': 'a &lt; b'}])}</all>", nested) == [Step(reasoning="a < b")]
    assert read("xml", xml(think="So."), dspy.Signature("question -> think")) == "So."


def test_a_misspelt_field_does_not_take_its_default():
    signature = REWRITE.append("readings", dspy.OutputField(default=""), type_=str)
    assert read("xml", xml(rewrite="A", note="B"), signature) == "A"
    assert read("xml", xml(rewrite="A", reading="B"), signature) is None


def test_a_users_own_adapter_skips_the_draft_too(server, lm):
    class Mine(dspy.ChatAdapter):
        pass

    server.reply = in_turn(f"<think>\n{SAY['chat']('Calc')}\n</think>\n{SAY['chat']('Unit')}", "<think>")
    with dspy.context(adapter=Mine()):
        assert Predictor(LABEL)(question="?").error_types == ["Unit"]
        with pytest.raises(ReplyError):
            Predictor(LABEL)(question="?")


def sent(adapter, question):
    with dspy.context(adapter=adapter):
        predictor = Predictor(LABEL)
        predictor.demos = [dspy.Example(question=question, error_types=[])]
        return predictor.messages(question=question)


@pytest.mark.parametrize("adapter", ADAPTERS.values())
def test_markup_in_a_question_stays_text(adapter):
    marks = ["</question>", "<Error_Types>", "</think>", "<|im_end|>", "[[ ## error_types ## ]]"]
    hostile, plain = str(sent(adapter(), " ".join(marks))), str(sent(adapter(), "?"))
    assert [hostile.count(mark) for mark in marks] == [plain.count(mark) for mark in marks]


@pytest.mark.parametrize("adapter", ADAPTERS.values())
def test_an_ordinary_question_is_sent_as_dspy_sends_it(adapter):
    question = "If x < 5 & 0<|y|<z>1, is <b>m<sup>2</sup></b> &gt; [[1, 2]]? 小明<question mark"
    demos = [dspy.Example(question=question, error_types=[])]
    prompt = adapter().format(LABEL, demos, {"question": question})
    assert [each["content"] for each in sent(adapter(), question)] == [
        prompt.system,
        *(m.text for m in prompt.messages),
    ]
