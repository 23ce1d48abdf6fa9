import json
import re
import subprocess
import sys
from pathlib import Path

import dspy
import pytest
from scripted import xml

import wellposed
from wellposed import Case, Definition, ProgramFileError
from wellposed.programs import Checker, Classifier, Corrector, DeclarativeSolver, shipped_classifier, to_json

DOCS = Path(__file__).parents[2] / "docs"
QUESTION = "一根绳子长12米，剪去{1/4} <b>，还剩多长？"


def compiled(strategy="direct"):
    unit = Definition(text="没有说明单位。", examples=(Case(question="多长？", correction="多少米？"),))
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


def test_the_docs_run_an_export_with_the_plain_openai_client(lm, server, tmp_path, monkeypatch):
    code = next(c for c in re.findall(r"```python\n(.*?)```", (DOCS / "export.md").read_text(), re.S) if "OpenAI" in c)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    wellposed.export(compiled(), "detector.json")
    exec(code, snippet := {})

    for labels in (["Unit", "Rel"], []):
        server.reply = lambda messages, labels=labels: xml(error_types=labels)
        assert snippet["classify"](QUESTION) == compiled()(question=QUESTION).error_types == labels
        plain, ours = server.requests[-2:]
        assert plain["messages"] == ours["messages"]
    server.reply = lambda messages: "I cannot say."
    with pytest.raises(ValueError, match="unjudged"):
        snippet["classify"](QUESTION)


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
    assert restored.examine.lm is lm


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
        (lambda saved: saved | {"definitions": {}}, "definition of INTPN is missing"),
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
