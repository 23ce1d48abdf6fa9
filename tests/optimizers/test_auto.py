import json
import re
from statistics import fmean
from typing import Literal

import dspy
import pytest
from desk_script import QUEUES, ROWS, Route, answer, guide, message, outputs, routed
from scripted import xml
from ticket_script import field

import wellposed
from wellposed import ErrorType, Taxonomy
from wellposed.lm import Budget, Predictor
from wellposed.optimizers import PRO, CompileHistory, Preset, auto, pro, write_report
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
    assert (history.kept, history.stop_reason, history.usage.calls) == ("guide", "converged", WHOLE)
    assert all(name in history.summary() for name in ("zero-shot", "pasted labels", "guide"))
    assert all(row.subject in compiled.signature.instructions for row in ROWS)
    assert "Private." not in compiled.signature.instructions
    assert list(history.prompt) == Predictor(compiled.signature).messages(subject="{{subject}}", body="{{body}}")
    assert f"quotes {len(ROWS)} of the training rows" in history.summary()
    assert PRO().estimate(dspy.Predict(Route), trainset=ROWS).least.calls == WHOLE
    history.save(tmp_path / "history.json")
    assert CompileHistory.load(tmp_path / "history.json") == history


def test_a_folds_writer_sees_the_mistakes_and_not_the_rows_held_out(server):
    compile_()
    shown = [messages[-1]["content"] for messages in sent(server, "rules")]
    assert [sum(row.subject in text for text in shown) for row in ROWS] == [3] * len(ROWS)  # of four
    assert sum('"about a glitch"} -> tech\n   the labeller, unaided: none' in text for text in shown) == 3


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

    assert history.kept == kept
    assert fmean(compiled.provenance["scores"].values()) == pytest.approx(scores(history)[kept])
    assert compiled.signature.instructions == Route.instructions
    assert len(compiled.demos) == (len(ROWS) if kept == "pasted labels" else 0)


def learner(messages):
    """Follows only the rules. The first guide knows too few topics, and a reflector adds those that were missed."""
    asked, last = outputs(messages), messages[-1]["content"]
    if "rules" in asked:  # like any writer, it may repeat what it reads
        return guide({"tech": "topics: crash. " + " ".join(re.findall(r"ticket \w+", last)), "money": "topics: refund"})
    if "definition" in asked:
        old = re.search(rf"## {field(messages, 'type_name')}\n?(.*)", field(messages, "guide") + "\n## none")[1]
        missed = field(messages, "results").partition("Missed")[2].partition("\n\n")[0]
        read = re.findall(r"ticket \w+", last)
        return xml(analysis="", definition=" ".join(["topics:", *(t for t in QUEUES if t in old + missed), *read]))
    if "examples" in asked:
        return xml(analysis="", examples=[{"number": 1, "note": ""}])
    rules = " ".join(re.findall(r"topics:.*", messages[0]["content"]))
    return xml(queue=next((queue for topic, queue in QUEUES.items() if topic in last and topic in rules), "none"))


def test_later_rounds_reflect_on_unseen_mistakes_and_no_score_has_seen_its_rows(server):
    server.reply = learner
    compiled = compile_()
    history = compiled.compile_history
    revised = history.rounds[1].revisions["money"]

    assert (history.kept, history.best.number, revised.outcome) == ("guide", 1, "revised")
    assert history.rounds[0].scores.macro_f1 < history.rounds[1].scores.macro_f1
    assert ["invoice" in mistake.question for mistake in revised.mistakes] == [True] * 3
    assert "topics: refund invoice" in compiled.signature.instructions
    assert sent(server, "examples")
    for *before, last in sent(server, "queue"):
        assert re.search(r"ticket \w+", last["content"])[0] not in str(before)
    capped = compile_(options={"budget": Budget(calls=WHOLE + 5)}).compile_history
    assert (len(capped.rounds), capped.stop_reason) == (1, "budget")


def test_a_label_freezes_by_rouge(server):
    def reply(messages):
        if "definition" in outputs(messages):
            return xml(analysis="", definition=f"Look again, {len(server.requests)}.")
        return xml(queue="none") if "queue" in outputs(messages) else answer(messages)

    server.reply = reply
    frozen, changing = (compile_(options={"threshold": cut}).compile_history for cut in (0, 1))
    assert (frozen.stop_reason, len(frozen.rounds)) == ("converged", 3)  # `none` has no text to compare at first
    assert frozen.rounds[2].revisions["tech"].outcome == "frozen"
    assert changing.stop_reason == "cost"
    assert frozen.usage.calls < changing.usage.calls <= PRO().estimate(dspy.Predict(Route), trainset=ROWS).most.calls


@pytest.mark.parametrize(("misses", "kept"), [(1, "zero-shot"), (3, "guide")])
def test_a_lead_within_noise_goes_to_the_shorter_prompt(server, misses, kept):
    rows = [message(topic, number) for topic in ("crash", "refund", "hello") for number in range(4)]
    rows += [message("freeze", number) for number in range(misses)]
    history = compile_(rows).compile_history
    assert scores(history)["zero-shot"] < scores(history)["guide"]
    assert (history.kept, "may be chance" in history.why) == (kept, kept == "zero-shot")


def many(count):
    topics = list(QUEUES)
    return [message(topics[number % len(topics)], f"{number}x") for number in range(count)]


def copies_the_nearest(messages):
    if "queue" in outputs(messages) and "<similar_rows>" in messages[-1]["content"]:
        assert field(messages, "subject") not in field(messages, "similar_rows") + messages[0]["content"]
        return xml(queue=field(messages, "similar_rows").splitlines()[0].rpartition(" -> ")[2])
    return answer(messages)


def test_the_guide_stays_beside_nearest_examples_where_it_helps(server):
    def reply(messages):
        unguided = "<similar_rows>" in messages[-1]["content"] and "Guide for" not in messages[0]["content"]
        return xml(queue="none") if unguided else copies_the_nearest(messages)

    server.reply = reply
    compiled = compile_(many(150), preset=Preset(folds=3, max_scored=24))
    assert compiled.compile_history.kept == "guide with nearest examples"
    assert "Guide for" in compiled.signature.instructions
    assert len(compiled.nearest.rows) == 150


def test_with_many_rows_each_input_is_shown_its_nearest_and_no_guide_that_adds_nothing(server, tmp_path):
    server.reply = copies_the_nearest
    compiled = compile_(many(150), preset=Preset(folds=3, max_scored=24))
    history = compiled.compile_history

    assert list(scores(history)) == ["zero-shot", "pasted labels", "nearest examples", "guide with nearest examples"]
    assert (history.kept, history.quoted, history.usage.calls) == ("nearest examples", 150, 4 * 24 + 4)
    assert compiled.signature.instructions == Route.instructions
    assert "{{similar_rows}}" in history.prompt[-1]["content"]
    assert "Kept the labelled rows nearest to each input, with no guide," in history.summary()
    write_report(history, tmp_path / "report.html")
    assert "with no guide (kept)" in (page := (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "This guide was not kept" in page
    compiled.save(tmp_path / "saved.json")
    wellposed.export(compiled, tmp_path / "exported.json")
    (restored := dspy.Predict(Route)).load(tmp_path / "saved.json")
    for program in (compiled, restored, wellposed.load(tmp_path / "exported.json", into=dspy.Predict(Route))):
        assert program(subject="new", body="about a glitch").queue == "tech"
    assert server.requests[-1] == server.requests[-2] == server.requests[-3]
    assert compile_(ROWS, compiled).nearest is None


def test_the_cost_stops_growing_with_the_rows():
    few, more = (PRO(1).estimate(dspy.Predict(Route), trainset=many(count)).most for count in (700, 2100))
    assert few.calls == more.calls
    assert more.tokens < 1.05 * few.tokens


def test_sixty_rows_never_take_more_than_400_calls():
    names = [f"label{number}" for number in range(21)]
    student = dspy.Predict(Route.with_updated_fields("queue", type_=Literal[tuple(names)]))
    rows = [row.copy(queue=names[number % 21]) for number, row in enumerate(many(60))]
    assert PRO().estimate(student, trainset=rows).most.calls <= 400


def test_with_no_model_that_can_reflect_only_unwritten_prompts_are_compared(server, monkeypatch, caplog):
    monkeypatch.setattr(pro, "is_embedded", lambda lm: True)
    monkeypatch.setattr(auto, "is_embedded", lambda lm: True)
    monkeypatch.setattr(pro, "ready_embedded", lambda *arguments, dry: None)
    history = compile_().compile_history
    assert (list(scores(history)), history.kept) == (["zero-shot", "pasted labels"], "pasted labels")
    assert all("queue" in outputs(request["messages"]) for request in server.requests)
    assert history.stop_reason == "no_reflector"
    assert "only prompts that need no writing" in caplog.text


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
    (row,) = compiled.compile_history.doubts

    assert (row.place, row.labels, row.suggested) == (
        f"trainset row {len(ROWS) + 1}",
        ("tech",),
        ("money",),
    )
    assert row.place in compiled.compile_history.summary()
    assert "re9" not in compiled.signature.instructions
    assert "fr0" in compiled.signature.instructions


def test_nearest_examples_keep_to_the_budget():
    history = compile_(many(80), preset=Preset(folds=3, prompt_tokens=300, max_scored=9)).compile_history
    plain, *others = (candidate.prompt_tokens for candidate in history.candidates)
    assert [plain < size <= plain + 300 for size in others] == [True] * 3


def test_past_the_budget_the_rows_that_teach_most_are_kept(server):
    too_long = message("hello", 9).copy(body="hello " * 100)  # to be a nearest example, so the examples are fixed
    rows = [*ROWS, too_long, *(message("crash", number) for number in range(10, 70))]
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
