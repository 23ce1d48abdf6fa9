import json
from itertools import count
from typing import Literal

import desk_script
import dspy
import numpy as np
import pytest
from scripted import Fault, xml
from ticket_script import DEMOS, ROWS, TAXONOMY, answer, field

import wellposed
from wellposed import InputError, ModelError, ProgramFileError, Taxonomy
from wellposed.evaluation import (
    Protocol,
    Table,
    compare,
    confusion,
    evaluate,
    flipped_rows,
    plot_confusion,
    plot_rounds,
    report,
    rescore,
    write_tables,
    wrong_rows,
)
from wellposed.experiments import Experiments
from wellposed.optimizers import PRO
from wellposed.programs import Classifier, DeclarativeSolver
from wellposed.solver import Solution, Status

PERFECT = {"Bug": "keywords: crash freeze glitch"}
SUMS = [
    dspy.Example(question=question, answer=key).with_inputs("question")
    for question, key in [("2 + 2", "4"), ("100 / 53", "1.9"), ("1 + 1", "3"), ("1 / 0", "4"), ("5 + 5", "ten or so")]
]


def calculate(messages):
    return xml(formalization=f"[[answer {field(messages, 'question')}]]")


def test_a_classifier_is_scored_beside_its_baseline_with_failures_counted(lm, server):
    server.reply = lambda messages: "?" if field(messages, "question") == "thank you" else answer(messages)
    result = evaluate(Classifier(TAXONOMY), ROWS)

    assert (result.scores.judged, result.scores.unjudged, result.usage.calls) == (5, 1, 6)
    assert result.scores.macro_f1 == pytest.approx((0.5 + 1 + 0.5) / 3)
    assert result.baseline.macro_f1 == pytest.approx((6 / 8 + 2 / 6 + 2 / 6) / 3)
    assert result.intervals.macro_f1.low < result.scores.macro_f1 < result.intervals.macro_f1.high
    for shown in ("0.6667", "mark every label", "Answered by scripted", "1 failed"):
        assert shown in str(result)


def test_stored_predictions_are_scored_again_with_no_call(lm, server, tmp_path):
    server.reply = answer
    first = evaluate(Classifier(TAXONOMY), ROWS, store=tmp_path)
    assert evaluate(Classifier(TAXONOMY), ROWS, store=tmp_path) == first

    relabelled = [row.copy(error_types=["Bug"] * ("crash" in row.question)) for row in ROWS]
    assert rescore(first.file, relabelled).scores.per_type["Bug"].f1 == 1
    assert len(server.requests) == len(ROWS)

    better = evaluate(Classifier(TAXONOMY, definitions=PERFECT), ROWS, store=tmp_path)
    assert compare(better, first).difference == pytest.approx(1 - first.scores.macro_f1)


def test_only_failed_calls_and_cut_lines_are_asked_again(lm, server, tmp_path):
    server.reply = lambda messages: Fault.status(500) if "refund" in field(messages, "question") else answer(messages)
    path = tmp_path / evaluate(Classifier(TAXONOMY), ROWS, store=tmp_path, concurrency=1).file
    path.write_bytes(path.read_bytes()[:-9])
    server.reply, server.requests = answer, []
    assert evaluate(Classifier(TAXONOMY), ROWS, store=tmp_path).scores.unjudged == 0
    assert {field(request["messages"], "question") for request in server.requests} == {"refund me", "hello there"}

    path.write_text(path.read_text().replace('{"question"', "{oops", 1))
    with pytest.raises(ProgramFileError, match="line 2 is damaged"):
        rescore(path, ROWS)


def test_a_solvers_useless_reply_stays_a_miss(lm, server, tmp_path):
    server.reply = lambda messages: "I would rather not."
    first = evaluate(DeclarativeSolver(), SUMS[:1], store=tmp_path)
    server.reply = calculate
    assert evaluate(DeclarativeSolver(), SUMS[:1], store=tmp_path) == first
    assert (first.unanswered, first.usage.calls) == (3, 3)


def test_a_dead_server_stops_the_run(lm, server):
    server.reply = lambda messages: Fault.status(500)
    with pytest.raises(ModelError, match="20 failed calls in a row"):
        evaluate(Classifier(TAXONOMY), [ROWS[0].copy(question=f"crash {n}") for n in range(200)])


def test_a_solver_gets_three_uncached_runs_as_in_the_paper(server):
    server.reply = calculate
    with dspy.context(lm=wellposed.connect("scripted", api_base=server.url, temperature=0.7)):
        result = evaluate(DeclarativeSolver(), SUMS)

    assert [(sent["temperature"], sent["max_tokens"]) for sent in server.requests] == [(0, 600)] * 12
    assert (result.strict.mean, result.rounded.mean, result.rounded.deviation) == (0.25, 0.5, 0)
    assert (result.skipped, result.unanswered, result.baseline) == (1, 3, 0.5)


def test_the_deviation_is_over_runs(lm, server):
    turns = count()
    server.reply = lambda messages: xml(formalization=f"[[answer {4 + next(turns) % 2}]]")
    rate = evaluate(DeclarativeSolver(), SUMS[:1], protocol=Protocol(runs=2)).strict
    assert (rate.mean, rate.deviation) == (0.5, 0.5)


def test_bad_labels_cost_no_call_and_leaked_examples_get_a_warning(lm, server, caplog):
    server.reply = answer
    with pytest.raises(InputError, match="unknown label 'Spam'"):
        evaluate(Classifier(TAXONOMY), [ROWS[0].copy(error_types=["Spam"])])
    assert not server.requests

    evaluate(PRO(0, preset="paper", progress=False).compile(Classifier(TAXONOMY), trainset=ROWS, demoset=DEMOS), DEMOS)
    assert "shows 4 of these problems as examples" in caplog.text


def test_a_label_that_training_never_saw_is_a_miss(lm, server, caplog):
    server.reply = lambda messages: xml(error_types=["Bug"])
    rows = [ROWS[0].copy(error_types=["bug"]), ROWS[1].copy(error_types=["Spam"])]
    scores = evaluate(Classifier(Taxonomy.from_labels([["Bug"]])), rows).scores
    assert {name: column.recall for name, column in scores.per_type.items()} == {"Bug": 1, "Spam": 0, "None": 0}
    assert "count as misses: Spam" in caplog.text


def test_earlier_predictions_are_kept_only_on_request_and_apart(lm, server, tmp_path):
    server.reply = answer
    evaluate(Classifier(TAXONOMY), ROWS[:4], store=tmp_path)
    changed = Classifier(TAXONOMY, definitions=PERFECT)
    mixed = evaluate(changed, ROWS, store=tmp_path, keep_earlier=True)
    assert len(server.requests) == len(ROWS) and mixed.scores.macro_f1 < 1
    assert evaluate(changed, ROWS, store=tmp_path, keep_earlier=True) == mixed
    assert evaluate(changed, ROWS, store=tmp_path).scores.macro_f1 == 1


def test_tables_are_written_by_extension(lm, server, tmp_path):
    server.reply = answer
    results = [evaluate(Classifier(TAXONOMY, definitions=d), ROWS, name=n) for n, d in [("=old", {}), ("new", PERFECT)]]
    for name in ("t.md", "t.csv", "t.json"):
        write_tables(report(results), tmp_path / name, results)

    assert "against =old" in (tmp_path / "t.md").read_text(encoding="utf-8")
    assert "\n'=old,0.7222" in (tmp_path / "t.csv").read_text(encoding="utf-8")
    stored = json.loads((tmp_path / "t.json").read_bytes())["results"][1]
    assert stored["scores"]["macro_f1"] == 1 and stored == results[1].model_dump(mode="json")


def test_confusion_counts_each_false_label_against_each_gold_one():
    counts = confusion([["A", "B"], ["A"], [], ["B"]], [["A", "C"], [], ["C"], None], "ABC").counts
    found = {(gold, guess): n for gold, row in counts.items() for guess, n in row.items() if n}
    assert found == {("A", "A"): 1, ("A", "C"): 1, ("B", "C"): 1, ("A", "None"): 1, ("None", "C"): 1}


def test_plots_hold_the_figures_and_show_in_a_notebook(lm, server, tmp_path):
    server.reply = answer
    history = (
        PRO(preset="paper", progress=False).compile(Classifier(TAXONOMY), trainset=ROWS, demoset=DEMOS).compile_history
    )
    rounds = plot_rounds(history)
    assert list(rounds.figure.axes[1].lines[0].get_ydata()) == [each.scores.macro_f1 for each in history.rounds]
    assert rounds._repr_png_().startswith(b"\x89PNG")
    solvers = history.model_copy(update={"rounds": [history.rounds[0].model_copy(update={"solved": 0.125})]})
    assert list(plot_rounds(solvers).figure.axes[1].lines[0].get_ydata()) == [0.125]

    matrix = plot_confusion(confusion([["$^$"], []], [["$^$"], ["$^$"]], ["$^$"]))
    assert [text.get_text() for text in matrix.figure.axes[0].texts] == ["1", "0", "1", "0"]
    matrix.save(tmp_path / "matrix.svg")
    assert "<svg" in (tmp_path / "matrix.svg").read_text(encoding="utf-8")


def test_wrong_and_flipped_rows_are_listed(lm, server):
    server.reply = answer
    old = evaluate(Classifier(TAXONOMY), ROWS, name="old")
    new = evaluate(Classifier(TAXONOMY, definitions={"Bug": "keywords: crash freeze hello"}), ROWS, name="new")
    assert wrong_rows(new).rows == (("3", "Bug", "None", "a glitch on screen"), ("6", "None", "Bug", "hello there"))
    assert [row[:2] for row in flipped_rows(old, new).rows] == [("6", "broken"), ("2", "fixed")]

    server.reply = calculate
    solved = evaluate(DeclarativeSolver(), SUMS, protocol=Protocol(runs=1))
    assert wrong_rows(solved).rows == (("3", "3", "2", "1 + 1"), ("4", "4", "no answer", "1 / 0"))


def test_a_listed_question_stays_text_in_markdown():
    table = Table(title="", header=("Problem",), rows=((r"<img src=x> [a](b) x < 5 \| y",),))
    assert r"| \<img src=x> [a]\(b) x < 5 \\\| y |" in str(table)


def test_a_users_signature_is_scored_on_its_own_inputs_and_label(lm, server):
    server.reply = lambda messages: xml(queue=desk_script.routed(messages))
    result = evaluate(dspy.Predict(desk_script.Route), desk_script.ROWS)
    assert result.scores.macro_f1 == pytest.approx((6 / 10 + 6 / 9 + 6 / 13) / 3)
    assert result.intervals.macro_f1.low < result.scores.macro_f1 < result.intervals.macro_f1.high
    assert result.baseline.per_type["tech"].recall == 1


def test_an_interrupted_solver_is_unjudged_and_not_a_miss(lm, server, tmp_path, monkeypatch):
    server.reply = calculate
    with monkeypatch.context() as patch:
        starved = Solution(Status.LIMIT, "Starved.", interrupted=True)
        patch.setattr("wellposed.programs.formalizer.solve", lambda *_, **__: starved)
        assert evaluate(DeclarativeSolver(), SUMS[:1], store=tmp_path).unjudged == 3
    assert evaluate(DeclarativeSolver(), SUMS[:1], store=tmp_path).strict.mean == 1


class Guesser(dspy.Module):
    """A user's solver, which also writes a label that the problems do not hold."""

    def __init__(self, value):
        self.value = value
        self.rate = dspy.Predict(
            dspy.Signature("question -> work").append("level", dspy.OutputField(), Literal["easy"])
        )

    def forward(self, question):
        return dspy.Prediction(value=self.value)


@pytest.mark.parametrize(
    ("value", "mean"), [(4, 1), ("8/2", 1), (np.int64(4), 1), (np.float32(4), 1), ("1/0", 0), (None, 0), ("9e2000", 0)]
)
def test_a_users_solver_may_return_any_kind_of_number(lm, value, mean):
    assert evaluate(Guesser(value), [SUMS[0].copy(work="Add them.")]).strict.mean == mean


def test_benchmarks_that_share_a_file_both_keep_their_failures(lm, server, tmp_path, monkeypatch):
    monkeypatch.setattr("wellposed.experiments.papers.SOLVING", {"declarative": DeclarativeSolver})
    server.reply = lambda messages: Fault.status(500) if field(messages, "question") == "2 + 2" else calculate(messages)
    first, _ = Experiments(tmp_path).solving({"one": SUMS[:2], "two": SUMS[2:3]}, Protocol(runs=1)).results
    assert first.errors and rescore(first.file, SUMS[:2]).errors == first.errors
