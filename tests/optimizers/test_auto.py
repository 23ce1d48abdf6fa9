import json
import re

import dspy
import pytest
from desk_script import QUEUES, ROWS, Route, answer, guide, message, outputs, routed
from scripted import xml

import wellposed
from wellposed import ErrorType, Taxonomy
from wellposed.lm import Budget
from wellposed.optimizers import PRO, CompileHistory, Preset
from wellposed.programs import Classifier

WHOLE = 3 * len(ROWS) + 4  # three candidates; a guide for each fold, and one from all the rows


@pytest.fixture(autouse=True)
def scripted(lm, server):
    server.reply = answer


def compile_(rows=ROWS, student=None, *, preset="auto", options=None, **splits):
    optimizer = PRO(preset=preset, progress=False, **options or {})
    return optimizer.compile(student or dspy.Predict(Route), trainset=rows, **splits)


def sent(server, field):
    return [request["messages"] for request in server.requests if field in outputs(request["messages"])]


def scores(history):
    return {candidate.name: candidate.scores.macro_f1 for candidate in history.candidates}


def test_every_candidate_is_scored_on_unseen_rows_and_the_winner_gets_them_all(server, tmp_path):
    compiled = compile_()
    history = compiled.compile_history

    for *before, last in sent(server, "queue"):
        assert re.search(r"ticket \w+", last["content"])[0] not in str(before)
    assert scores(history)["zero-shot"] < scores(history)["pasted labels"] < scores(history)["guide"] == 1
    assert (history.kept, history.stop_reason, history.usage.calls) == ("guide", "ahead", WHOLE)
    assert all(name in history.summary() for name in ("zero-shot", "pasted labels", "guide"))
    assert all(row.subject in compiled.signature.instructions for row in ROWS)
    assert "Private." not in compiled.signature.instructions
    assert PRO(preset="auto").estimate(dspy.Predict(Route), trainset=ROWS).least.calls == WHOLE
    history.save(tmp_path / "history.json")
    assert CompileHistory.load(tmp_path / "history.json") == history


def test_a_folds_writer_sees_the_mistakes_and_not_the_rows_held_out(server):
    compile_()
    shown = [messages[-1]["content"] for messages in sent(server, "rules")]
    assert [sum(row.subject in text for text in shown[:3]) for row in ROWS] == [2] * len(ROWS)
    assert '"about a glitch"} -> tech\n   the labeller, unaided: none' in shown[3]


@pytest.mark.parametrize(
    ("harmful", "kept"), [(["Guide for"], "pasted labels"), (["Guide for", "ticket"], "zero-shot")]
)
def test_a_prompt_that_does_harm_is_not_kept(server, harmful, kept):
    def reply(messages):
        harmed = "queue" in outputs(messages) and any(text in str(messages[:-1]) for text in harmful)
        return xml(queue="money") if harmed else answer(messages)

    server.reply = reply
    compiled = compile_()
    history = compiled.compile_history

    assert (history.kept, history.stop_reason, len(history.rounds)) == (kept, "stalled", 2)
    assert compiled.signature.instructions == Route.instructions
    assert len(compiled.demos) == (len(ROWS) if kept == "pasted labels" else 0)


def test_a_guide_that_is_behind_is_written_again_from_its_mistakes(server):
    def reply(messages):
        if "rules" in outputs(messages) and "earlier guide" not in messages[-1]["content"]:
            return guide({"tech": "Nonsense."})
        return xml(queue="none") if "Nonsense." in messages[0]["content"] else answer(messages)

    server.reply = reply
    history = compile_().compile_history
    assert (history.kept, history.best.number, history.stop_reason) == ("guide", 1, "ahead")
    capped = compile_(options={"budget": Budget(calls=WHOLE + 5)}).compile_history
    assert (capped.kept, capped.stop_reason) == ("pasted labels", "budget")


def test_when_no_guide_can_be_written_the_examples_stand_alone(server):
    server.reply = lambda messages: "no idea" if "rules" in outputs(messages) else answer(messages)
    compiled = compile_()
    assert {revision.outcome for revision in compiled.compile_history.best.revisions.values()} == {"failed"}
    assert compiled(subject="new", body="a freeze").queue == "tech"


def test_when_only_the_last_guide_fails_that_of_a_fold_is_kept(server):
    server.reply = lambda messages: "" if f"{len(ROWS)} rows" in messages[-1]["content"] else answer(messages)
    assert "topics: invoice" in compile_().signature.instructions


def test_a_slip_is_listed_and_left_out_but_a_convention_is_not(server):
    slip = message("refund", 9, "tech")

    def reply(messages):
        if "rules" not in outputs(messages):
            return answer(messages)
        named = re.findall(r"^(\d+)\. .*(?:re9|fr0)", messages[-1]["content"], re.MULTILINE)  # fr0 is learnt from fr1
        return guide({"tech": "topics: glitch"}, [{"row": number, "reason": "Odd."} for number in named])

    server.reply = reply
    compiled = compile_([*ROWS, slip])
    (doubt,) = compiled.compile_history.doubts

    assert (doubt.place, doubt.labels, doubt.suggested) == (f"trainset row {len(ROWS) + 1}", ("tech",), ("money",))
    assert doubt.place in compiled.compile_history.summary()
    assert "re9" not in compiled.signature.instructions
    assert "fr0" in compiled.signature.instructions


def test_past_the_budget_the_rows_that_teach_most_are_kept():
    rows = [*ROWS, *(message("crash", number) for number in range(10, 70))]
    compiled = compile_(rows, preset=Preset(folds=3, prompt_tokens=300, max_scored=18), keep_right=[rows[-1]])
    plain, *others = (candidate.prompt_tokens for candidate in compiled.compile_history.candidates)
    examples = compiled.signature.instructions.partition("Rows that the team labelled")[2]

    assert compiled.compile_history.best.scores.judged == 18
    assert all(plain < size <= plain + 300 for size in others)
    assert rows[-1].subject in examples
    assert sum(topic in examples for topic in QUEUES) >= 5
    assert examples.count("crash") <= 2


def test_a_valset_picks_the_winner_and_is_in_no_guide(server):
    history = compile_(valset=[message("glitch", 77), message("refund", 77)]).compile_history
    assert [candidate.scores.judged for candidate in history.candidates] == [2, 2, 2]
    assert "77" not in str(sent(server, "rules"))
    assert (history.best.f1_text("none"), history.best.f1_text("tech"), history.untested) == ("-", "1.00", ["none"])


def test_repeated_rows_and_a_label_without_rows_get_a_notice(caplog):
    rows = [row for row in ROWS if row.queue != "none"]
    assert compile_([*rows, rows[0]]).compile_history.best.scores.judged == len(rows)
    assert "repeats trainset row 1" in caplog.text
    assert "No row has the label none" in caplog.text


def test_it_resumes_from_a_checkpoint(server, tmp_path):
    with pytest.raises(wellposed.BudgetExceeded):
        compile_(options={"checkpoint": tmp_path / "c.json", "budget": Budget(calls=30)})
    compile_(options={"checkpoint": tmp_path / "c.json"})
    assert len(server.requests) == WHOLE


@pytest.mark.parametrize("binary", [False, True])
def test_a_classifier_of_another_subject_is_not_told_of_errors(server, tmp_path, binary):
    types = (ErrorType(name="tech", definition="It is broken."), ErrorType(name="money"))
    student = Classifier(Taxonomy(name="desk", subject="ticket", types=types), binary=binary)
    rows = [dspy.Example(question=f"{r.subject} {r.body}", error_types={r.queue} - {"none"}) for r in ROWS]

    def reply(messages):
        if "applies" in outputs(messages):
            return xml(applies=f"## {routed(messages)}" in messages[0]["content"])
        return answer(messages, lambda queue: {"types": [] if queue == "none" else [queue]})

    server.reply = reply
    compiled = compile_(rows, student)

    assert not re.search("error|math", json.dumps(server.requests), re.IGNORECASE)
    assert scores(compiled.compile_history)["zero-shot"] < scores(compiled.compile_history)["pasted labels"]
    assert compiled.definitions["tech"].text == "It is broken.\ntopics: freeze glitch"
    wellposed.export(compiled, tmp_path / "exported.json")
    compiled.save(tmp_path / "saved.json")
    student.load(tmp_path / "saved.json")
    for program in (student, wellposed.load(tmp_path / "exported.json")):
        assert program.opening_prompts("?") == compiled.opening_prompts("?")
        assert program(question="a glitch").error_types == ["tech"]
