import difflib
import enum
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Literal

import dspy
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import xml

import wellposed
from wellposed import Case, Definition, ProgramFileError
from wellposed.data import load_taxonomy
from wellposed.programs import (
    Checker,
    Classifier,
    ColumnClassifier,
    Corrector,
    DeclarativeSolver,
    from_json,
    shipped_classifier,
    to_json,
)
from wellposed.programs.calls import describe_calls
from wellposed.programs.schema import ProgramFile
from wellposed.programs.texts import unfold
from wellposed.signatures.guide import add_guide

DOCS = Path(__file__).parents[2] / "docs"
QUESTION = "一根绳子长12米，剪去{1/4} <b>，还剩多长？"


def compiled(strategy="direct"):
    unit = Definition(text="没有说明单位，或者单位不明确。", examples=(Case(question="多长？", correction="多少米？"),))
    return Classifier("matherror", strategy, definitions={"Unit": unit})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "program.json"


@pytest.mark.parametrize(
    ("adapter", "reply"),
    [
        (None, xml(reasoning="So.", error_types=["Unit"])),
        (dspy.ChatAdapter(), '[[ ## reasoning ## ]]\nSo.\n\n[[ ## error_types ## ]]\n["Unit"]'),
        (dspy.JSONAdapter(), '{"reasoning": "So.", "error_types": ["Unit"]}'),
    ],
    ids=["xml", "chat", "json"],
)
def test_a_new_process_sends_the_same_prompt_to_its_own_model(lm, server, path, adapter, reply):
    server.reply = lambda messages: reply
    with dspy.context(adapter=adapter):
        compiled("cot")(question=QUESTION)
        wellposed.export(compiled("cot"), path)
    script = f"""
import dspy, wellposed
dspy.configure(lm=wellposed.connect("another", api_base={server.url!r}, cache=False))
assert wellposed.load({str(path)!r})(question={QUESTION!a}).error_types == ["Unit"]
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    first, second = server.requests
    assert first["messages"] == second["messages"]
    assert second["model"] == "another"


class Level(enum.Enum):
    EASY = "e"
    HARD = "h"


def tagger(hint, module=dspy.Predict):
    return module(dspy.Signature({"text": (str, dspy.InputField()), "tag": (hint, dspy.OutputField())}, "Tag it."))


class Pipeline(dspy.Module):
    def __init__(self):
        super().__init__()
        self.classifier, self.predict = compiled(), tagger(Level)
        self.look = dspy.Predict("picture: dspy.Image -> caption")


def desk(rows=range(60), **labels):
    guide = "\n".join(f"Rule {n}: a charge that was made twice is money. " + "It goes on. " * 30 for n in range(20))
    program = ColumnClassifier(["subject", "body"], "queue", ["tech", "money"], instructions=guide)
    program.predict.demos = [
        dspy.Example(subject=f"ticket {n}.", body=f"Message {n} says so. " * 9, queue=labels.get(f"row{n}", "tech"))
        for n in rows
    ]
    return program


def changed_lines(old, new):
    return [line for line in difflib.ndiff(old.splitlines(), new.splitlines()) if line[0] in "+-"]


def test_each_text_stands_once_in_short_lines():
    text = to_json(desk())
    assert (text.count("Rule 7:"), text.count("ticket 7."), text.count("Message 7 says so")) == (1, 1, 9)
    classifier = compiled()
    classifier.labellers[0].signature = classifier.labellers[0].signature.with_instructions(
        add_guide(classifier.labellers[0].signature.instructions, "types", "Mind the units.", "", [])
    )
    for program, phrases in [
        (classifier, ["没有说明单位，或者单位不明确。", "Mind the units.", "Several may apply"]),
        (Classifier("umwp", binary=True), ["Decide whether the type below"]),
    ]:
        assert [to_json(program).count(phrase) for phrase in phrases] == [1] * len(phrases)
        assert to_json(from_json(to_json(program))) == to_json(program)
    assert max(len(line) for program in (desk(), Corrector()) for line in to_json(program).splitlines()) <= 125


def test_a_small_change_is_a_small_diff():
    before = to_json(desk())
    assert len(changed_lines(before, to_json(desk(row3="money", row40="money")))) == 8
    assert len(changed_lines(before, to_json(desk(range(1, 60))))) <= 40
    reworded = from_json(before.replace("Rule 7: a charge", "Rule 7: any charge, or a fee or a levy or a toll,"))
    assert "or a toll" in reworded.predict.signature.instructions
    assert len(changed_lines(before, to_json(reworded))) <= 3


@given(st.text(alphabet=' \n\r\t\u2028{}$"\\<>.a字。', max_size=300))
@settings(max_examples=40, deadline=None)
def test_any_text_is_sent_again_as_it_was(text):
    program = Classifier("umwp", definitions={load_taxonomy("umwp").names[0]: f"{text}{{{{question}}}}"})
    program.labellers[0].demos = [dspy.Example(question=text, error_types=[])]
    saved = json.loads(to_json(program))
    held = ProgramFile.model_validate(unfold({k: v for k, v in saved.items() if k != "format_version"}, saved))
    sent = program.only_prompt("{{question}}")
    assert [message.filled() for message in held.predictors["labellers[0]"].call.messages] == sent
    assert from_json(json.dumps(saved)).only_prompt("{{question}}") == sent


def test_the_published_schema_is_the_models_and_fits_every_kind():
    published = json.loads((DOCS / "export.schema.json").read_bytes())
    assert published == runpy.run_path(str(DOCS / "make_schema.py"))["json_schema"](), "run docs/make_schema.py"
    validator = jsonschema.Draft202012Validator(published)
    for program in (desk(range(2)), Corrector(), Classifier("umwp", binary=True), DeclarativeSolver(), Pipeline()):
        validator.validate(json.loads(to_json(program)))
    assert not validator.is_valid(json.loads(to_json(compiled()).replace('"$lines"', '"$line"')))


def test_every_predictor_of_a_checker_or_a_pipeline_has_its_call():
    calls = {name: state["call"] for name, state in json.loads(to_json(Pipeline()))["predictors"].items()}
    assert calls["predict"]["outputs"]["tag"]["labels"] == ["e", "h"]
    assert "Unit" in calls["classifier.labellers[0]"]["outputs"]["error_types"]["labels"]
    assert calls["look"]["messages"] is None
    assert all(state["call"]["messages"] for state in json.loads(to_json(Corrector()))["predictors"].values())


def test_a_checkers_messages_hold_the_guides_that_it_sends(caplog):
    for checker, name in [(Checker(prove=True), "screen"), (Checker(Classifier()), "weigh")]:
        corrector = Corrector(checker)
        calls = describe_calls(from_json(to_json(corrector)))
        sent = [prompt[0] for prompt in corrector.further_prompts("How many?")]
        assert calls[f"checker.method.{name}"].messages[0].filled() in sent
        assert calls["rewrite"].messages[0].filled() in sent
    assert not caplog.records


@pytest.mark.parametrize("module", [dspy.Predict, dspy.ChainOfThought])
def test_a_bare_predictor_opens_without_its_signature_unless_its_types_are_the_users(lm, server, module):
    server.reply = lambda messages: xml(**({"plan": "So."} if "<plan>" in messages[0]["content"] else {}), tag=["b"])
    program = tagger(list[Literal["a", "b"]], module)
    assert from_json(to_json(program))(text="?").toDict() == program(text="?").toDict()
    assert server.requests[0] == server.requests[1]
    for own in (tagger(Level, module), Pipeline()):
        with pytest.raises(ProgramFileError, match="into=YourModule"):
            from_json(to_json(own))
        assert to_json(from_json(to_json(own), into=own)) == to_json(own)


def test_a_signature_with_other_labels_is_refused():
    text = to_json(tagger(Literal["keep", "drop"]))
    for other in (Literal["sound", "flawed"], Literal["keep", "drop", "ask"], str):
        with pytest.raises(ProgramFileError, match="teaches the labels"):
            from_json(text, into=tagger(other))
    assert from_json(text, into=tagger(Literal["drop", "keep"]))


def test_messages_that_were_edited_alone_are_reported(caplog):
    from_json(to_json(desk(range(1))).replace("Your input fields are", "Inputs"))
    assert "out of step" in caplog.text


def test_a_plain_predictor_saves_with_a_connected_model_and_without_its_key(server, path):
    server.reply = lambda messages: xml(tag="a")
    program = tagger(str)
    program.set_lm(wellposed.connect("openai/m", api_base=server.url, api_key="sk-secret", cache=False, seed=3))
    program.save(path)
    assert "secret" not in path.read_text(encoding="utf-8")
    restored = tagger(str)
    restored.load(path, allow_unsafe_lm_state=True)
    assert restored(text="?", config={"api_key": "another"}).tag == program(text="?").tag == "a"
    assert server.requests[0] == server.requests[1]


@pytest.mark.parametrize(
    "build",
    [
        compiled,
        lambda: Classifier("umwp", "correct", binary=True),
        lambda: DeclarativeSolver(shots=8, principles=False),
        lambda: Checker(compiled()),
        Corrector,
    ],
)
def test_every_kind_survives_a_round_trip(path, build):
    wellposed.export(build(), path)
    loaded = wellposed.load(path)
    assert loaded.opening_prompts(QUESTION) == build().opening_prompts(QUESTION)
    assert to_json(loaded) == path.read_text(encoding="utf-8")


def test_dspy_save_load_and_deepcopy_keep_the_definitions(lm, path):
    program = Checker(compiled())
    program.classifier._compiled = True  # as DSPy's optimizers leave it
    program.save(path)
    restored = Checker(Classifier())
    restored.set_lm(lm)
    restored.load(path)
    assert restored.classifier.definitions == program.deepcopy().classifier.definitions == compiled().definitions
    assert restored.method.examine.lm is lm


def test_no_file_holds_a_key_or_an_address(path):
    program = compiled()
    program.set_lm(dspy.LM("openai/m", api_base="http://private.invalid/v1", api_key="sk-secret"))
    program.save(path)
    program.labellers[0].update_config(api_key="sk-secret", temperature=0.5)
    assert not re.search("secret|private", to_json(program) + path.read_text(encoding="utf-8"))
    assert "没有说明单位" in to_json(program)


def test_a_failed_export_leaves_the_old_file(path, monkeypatch):
    wellposed.export(compiled(), path)
    before = path.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        wellposed.export(Classifier(), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda saved: "", "empty"),
        (lambda saved: json.dumps(saved)[:200], "not valid JSON"),
        (lambda saved: [1], "no valid format_version"),
        (lambda saved: saved | {"format_version": 99}, "format_version 99, newer.*upgrade"),
        (lambda saved: saved | {"surprise": 1}, "surprise"),
        (lambda saved: saved | {"kind": "Oracle"}, "unknown kind of program 'Oracle'"),
        (lambda saved: saved | {"definitions": {}}, "is not a text, and leads to none"),
        (lambda saved: saved | {"definitions": {}, "predictors": {}}, "definition of INTPN is missing"),
        (lambda saved: saved | {"kind": {"$text": ["kind"]}}, "is not a text"),
        (lambda saved: saved | {"format_version": 1, "predictors": 3}, "shape of format 1"),
        (lambda saved: saved | {"options": {"strategy": "guess"}}, "unknown strategy"),
        (lambda saved: saved | {"predictors": {}}, "predictors"),
        (lambda saved: json.dumps(saved).replace('"config": {}', '"config": {"api_base": "x"}'), "api_base"),
    ],
)
def test_a_damaged_file_names_the_cause(path, damage, message):
    damaged = damage(json.loads(to_json(compiled())))
    path.write_text(damaged if isinstance(damaged, str) else json.dumps(damaged))
    with pytest.raises(ProgramFileError, match=rf"program\.json.*{message}"):
        wellposed.load(path)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_shipped_classifier_was_compiled_and_is_in_step(language, caplog):
    provenance = shipped_classifier(language).provenance
    assert (provenance["optimizer"], provenance["trainset"]) == ("PRO", f"starter-{language}")
    assert provenance["model"] and provenance["scores"]
    assert not caplog.records
