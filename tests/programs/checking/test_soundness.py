"""The soundness check, on scripted replies and the real solver."""

import asyncio
import json
import logging
import re
from pathlib import Path

import dspy
import pytest
from scripted import xml

import wellposed
from wellposed import InputError, ModelError, ReplyError, Taxonomy
from wellposed.cli import main
from wellposed.data import load_taxonomy
from wellposed.errors import BeyondDefaultModel
from wellposed.programs import Checker, Classifier, Corrector, fingerprint
from wellposed.programs.checking import evidence
from wellposed.programs.checking.replies import read_chance, read_doubts
from wellposed.programs.checking.risk import divide
from wellposed.programs.forecast import ready_embedded
from wellposed.signatures.formalizer import NOTATION
from wellposed.solver import Solution, Status

CUPS = "A cake needs 9 cups of flour. Mia has put in 12 cups. How many more cups has she put in than sugar's 4?"
OVERFULL = "Needed [[var n: count]] [[eq n = 9]] Put in [[var p: count]] [[eq p = 12]] [[eq p <= n]] [[answer p - 4]]"
QUIBBLE = "2 | MissingFact | | The pace may vary."
TWO_READINGS = {
    "formalization": "[[answer 171]]",
    "reading": "on the new price",
    "rival": "on the old price",
    "rival_form": "[[answer 170]]",
    "share": "20",
}


CONTEST = "Find all n for which 2^n - 1 is a multiple of 3."


class Model:
    """One reply for each step, named by a field of it. A list gives one for each time, and then repeats its last."""

    def __init__(self):
        self.steps, self.prompts = [], []
        self.replies = {"answer": "8", "doubts": QUIBBLE, "formalization": "[[answer 8]]", "chance": "90"}
        self.replies |= {"same": "unclear", "error_types": ()}

    def says(self, **replies):
        self.replies |= replies

    def doubts(self, doubts, **replies):
        """The blind call reaches 8 but has a doubt, and the screen then lists these."""
        self.says(answer={"answer": "8", "chance": "60"}, doubts=doubts, **replies)

    def __call__(self, messages):
        step = next(name for name in self.replies if f"<{name}>" in messages[0]["content"])
        reply = self.replies[step]
        if isinstance(reply, list):
            reply = reply[min(self.steps.count(step), len(reply) - 1)]
        self.steps.append(step)
        self.prompts.append(messages)
        beside = {"answer": {"work": "...", "chance": "2"}, "doubts": {"work": "..."}, "chance": {"reason": "Why."}}
        return xml(**beside.get(step, {}) | (reply if isinstance(reply, dict) else {step: reply}))


@pytest.fixture
def model(lm, server):
    server.reply = Model()
    return server.reply


def check(answer=None, question=CUPS, responses=(), **settings):
    return Checker(**settings)(question=question, answer=answer, responses=responses)


def key_of(result):
    return result.key_status, result.key_checked_by


def types(findings):
    return [finding.error_type for finding in findings]


@pytest.mark.parametrize(("key", "tested"), [(None, "absent"), ("proof", "absent"), ("8 cups", "agrees")])
def test_a_problem_with_little_doubt_whose_key_is_reached_costs_one_call(model, key, tested):
    result = check(key)
    assert (result.status, result.risk, result.worth_a_look, model.steps) == ("sound", 0.02, [], ["answer"])
    assert key_of(result) == (tested, ["model"] if tested == "agrees" else [])


def test_rows_that_share_a_question_send_the_same_prompts(model):
    model.doubts("40 | Ambiguous | more cups | It could be either.")
    for key in (None, "8", "917"):
        check(key)
    assert (len(model.prompts), len(set(map(str, model.prompts))), "917" in str(model.prompts)) == (9, 3, False)


def test_prove_sends_an_undoubted_problem_to_the_solver(model):
    assert (check(prove=True).answer, model.steps) == ("8", ["doubts", "formalization"])
    assert key_of(check("8", prove=True)) == ("agrees", ["solver"])


def test_the_solver_proves_an_impossible_story_from_what_it_implies(model):
    model.doubts("60 | Impossible | put in 12  cups | Only 9 are needed.", formalization=OVERFULL)
    result = check("8")
    (finding,) = result.findings
    assert (finding.error_type, finding.quote, finding.severity) == ("Impossible", "put in 12 cups", "unsound")
    assert (finding.evidence.kind, result.answer) == ("conflict", None)
    assert (result.risk > check("8", evidence=False).risk, "chance" in model.steps) == (True, False)


@pytest.mark.parametrize(("chance", "status"), [("90", "flagged"), ("5", "sound")])
def test_evidence_that_the_screen_did_not_foresee_is_confirmed_first(model, chance, status):
    model.says(chance=chance, formalization=OVERFULL)
    assert (check(prove=True).status, model.steps[-1]) == (status, "chance")


def test_a_clean_solution_does_not_clear_a_doubt(model):
    model.doubts("55 | Ambiguous | more cups | It could be either.")
    result = check("8")
    assert (result.error_types, result.risk) == (["Ambiguous"], check("8", evidence=False).risk)


def test_two_routes_that_agree_refute_a_key(model):
    result = check("9")
    assert (key_of(result), result.answer) == (("disagrees", ["solver", "model"]), "8")
    assert (result.findings[0].evidence.formalization, model.steps[-1]) == ("[[answer 8]]", "formalization")


def test_the_solver_clears_a_key_that_the_model_miscalculated(model):
    model.says(answer="7", doubts=f"80 | AnswerKey | | It is 7.\n{QUIBBLE}")
    assert (check("8").status, key_of(check("8"))) == ("sound", ("agrees", ["solver"]))


@pytest.mark.parametrize(("chance", "tested"), [("90", ("disagrees", ["solver"])), ("40", ("agrees", ["model"]))])
def test_the_solver_alone_refutes_a_key_only_if_it_is_confirmed(model, chance, tested):
    model.doubts("15 | MissingFact | | Hardly.", formalization="[[answer 9]]", chance=chance)
    result = check("8")
    assert (key_of(result), "AnswerKey" in result.error_types) == (tested, tested[0] == "disagrees")


@pytest.mark.parametrize(
    ("answers", "tested", "solutions"),
    [
        (["7", "7"], ("disagrees", ["model"]), 2),
        (["7", "8"], ("agrees", ["model"]), 2),
        (["7", "6", "14/2"], ("disagrees", ["model"]), 3),
        (["7", "6", "5"], ("unchecked", []), 3),
        (["7", "N/A", "N/A"], ("unchecked", []), 3),
    ],
)
def test_beyond_the_notation_the_model_solves_again_until_the_key_is_settled(model, answers, tested, solutions):
    model.says(answer=answers, formalization="")
    result = check("8")
    assert (key_of(result), model.steps.count("answer")) == (tested, solutions)
    assert len(set(map(str, model.prompts))) == len(model.prompts)
    assert (result.status == "flagged", bool(result.notes)) == (tested[0] == "disagrees", tested[0] == "unchecked")


@pytest.mark.parametrize(("same", "status"), [("Yes.", "agrees"), ("no", "disagrees"), ("I cannot say", "unchecked")])
def test_the_model_compares_answers_that_cannot_be_computed(model, same, status):
    model.says(answer="whenever n is even", same=same, formalization="")
    assert check("exactly the multiples of two", CONTEST).key_status == status
    assert {step for step, sent in zip(model.steps, model.prompts, strict=True) if "of two" in str(sent)} == {"same"}


def test_a_key_that_cannot_be_read_is_unchecked_and_not_solved_for_again(model):
    result = check("TODO")
    assert (key_of(result), model.steps.count("answer")) == (("unchecked", []), 1)
    assert "cannot be compared" in result.notes[0]


def test_a_problem_with_no_answer_is_not_solved_again_for_its_key(model):
    model.says(answer="N/A", doubts="90 | MissingFigure | | There is none.")
    model.says(formalization="")
    assert (check("8").key_status, model.steps) == ("unchecked", ["answer", "doubts", "formalization"])


def responses(*answers):
    return [f"<think>Maybe \\boxed{{1}}.</think> So the answer is \\boxed{{{answer}}}." for answer in answers]


def test_responses_are_a_second_route_at_no_cost(model):
    model.says(formalization="")
    assert key_of(check("9", responses=responses(8, 8, 8, "16/2", 9))) == ("disagrees", ["responses", "model"])
    assert model.steps.count("answer") == 1
    assert key_of(check("8", responses=responses(8))) == ("agrees", ["responses", "model"])


def test_responses_alone_never_refute_a_key(model):
    assert key_of(check("8", responses=responses(7, 7, 7))) == ("agrees", ["solver", "model"])


@pytest.mark.parametrize(
    ("key", "answers", "asked"),
    [("8", [8, 8], False), ("8", [8, 7], True), ("8", [], True), (None, [8, 8], True), ("TODO", [8, 8], True)],
)
def test_only_disputed_rows_are_paid_for(model, key, answers, asked):
    result = check(key, responses=responses(*answers), ask="disputed")
    assert bool(model.steps) == bool(Checker(ask="disputed").opening_prompts(CUPS, key, responses(*answers))) == asked
    if not asked:
        assert (key_of(result), result.risk, "not checked" in result.notes[0]) == (
            ("agrees", ["responses"]),
            None,
            True,
        )


def test_a_key_that_fits_the_other_reading_shows_an_ambiguity(model):
    model.says(answer="171", formalization=TWO_READINGS)
    assert check("170").risk > check("171", prove=True).risk > check("171").risk
    (finding,) = check("170").findings
    assert (finding.error_type, finding.evidence.summary) == (
        "Ambiguous",
        "on the new price: 171; on the old price: 170",
    )


@pytest.mark.parametrize(
    ("main", "rival", "is_rival"),
    [
        ("350/9", "round(350/9, 2)", False),
        ("38.89", "350/9", False),
        ("350/9", "38.88", False),
        ("9 * pi, 2", "28.27, 2", False),
        ("350/9", "39", True),
        ("350/9", "38.5", True),
        ("1/3", "3/10", True),
    ],
)
def test_a_mere_rounding_is_no_rival_reading(model, main, rival, is_rival):
    forms = {"formalization": f"[[answer {main}]]", "rival_form": f"[[answer {rival}]]", "share": "60"}
    model.says(formalization=TWO_READINGS | forms)
    assert check(question="Share $350 among nine friends.", prove=True).error_types == ["Ambiguous"] * is_rival


@pytest.mark.parametrize(
    ("taxonomy", "name"), [("soundness", "restate"), ("matherror", "examine"), ("matherror", "reexamine")]
)
def test_no_optimizer_can_rewrite_the_notation(taxonomy, name):
    formalizer = getattr(Checker(Classifier(taxonomy)).method, name)
    assert "[[" not in formalizer.signature.instructions
    formalizer.signature = formalizer.signature.with_instructions("Be thorough.")
    sent = formalizer.prompt_signature().instructions
    assert all(text in sent for text in ("Be thorough.", NOTATION, "[[answer all x]]"))


def test_the_cut_decides_between_a_finding_and_a_look(model):
    model.doubts("20 | BrokenText | sugar's 4 | It is garbled.")
    assert (types(check().worth_a_look), model.steps) == (["BrokenText"], ["answer", "doubts"])
    assert (check(max_risk=0.05).error_types, check(max_risk=1).status) == (["BrokenText"], "sound")


@pytest.mark.parametrize("doubts", [None, "60 | Leak | | Given.\n20 | Ambiguous | | Either.\n3 | Mismatch | | Odd."])
@pytest.mark.parametrize("cut", [0, 0.15, 0.5, 0.9])
def test_a_stored_result_can_be_cut_again(model, doubts, cut):
    if doubts:
        model.doubts(doubts)
    stored, fresh = check("8"), check("8", max_risk=cut)
    assert divide([*stored.findings, *stored.worth_a_look], stored.risk, cut) == (fresh.findings, fresh.worth_a_look)
    assert (stored.risk, stored.answer, fresh.status == "flagged") == (fresh.risk, fresh.answer, fresh.risk > cut)


def test_a_chance_may_be_a_fraction_or_a_range():
    chances = {"9/10": 0.9, "1 in 2": 0.5, "5-95": 0.95, "0.05 to 0.4": 0.4, "35 - 2 ways": 0.35, "3/2": None}
    assert {text: read_chance(text) for text in chances} == chances


def test_a_wrong_key_disagrees_whatever_the_cut(model):
    assert check("9", max_risk=1).key_status == "disagrees"


def test_a_rounded_key_agrees_only_if_that_is_allowed(model):
    model.says(answer="17.6", formalization="[[answer 17.6]]")
    assert (check("18", rounded_keys=True).key_status, check("18").key_status) == ("agrees", "disagrees")
    model.says(answer="10/3", formalization="[[answer 10/3]]")
    assert (check("3.33").key_status, check("3.33", strict_keys=True).key_status) == ("agrees", "disagrees")


@pytest.mark.parametrize(
    ("formalization", "key", "status"),
    [
        ("[[var x]] [[eq x^2 = 9]] [[answer x]]", "x = 3 or x = -3", "agrees"),
        ("[[var x]] [[eq x^2 = 9]] [[answer x]]", "3", "unchecked"),
        ("[[var x]] [[eq x^2 = 9]] [[answer all x]]", "-3, 3", "agrees"),
        ("[[answer 3, 9]]", "3, 9", "agrees"),
        ("[[answer 3]]", "B", "agrees"),
        ("[[answer 3]]", "A", "disagrees"),
    ],
)
def test_a_key_may_list_values_or_pick_an_option(model, formalization, key, status):
    model.says(formalization=formalization, answer="N/A")
    result = check(key, "What is x? (A) 2 (B) 3 (C) 4", prove=True)
    assert (result.key_status, result.status == "sound") == (status, status == "agrees")


def test_an_unreadable_formalization_is_sent_back_once(model):
    model.says(formalization=["[[eq (]] [[answer n]]", "[[answer 8]]"])
    assert (check("8", prove=True).key_status, "<rejected>" in model.prompts[-1][-1]["content"]) == ("agrees", True)


def test_votes_are_different_prompts_and_their_disagreement_is_evidence(model):
    model.says(formalization=["[[answer 8]]", "[[answer 8]]", "[[answer 9]]"], chance="10")
    result = check("8", votes=3, prove=True)
    assert len({str(prompt) for prompt in model.prompts[:6]}) == 6
    assert [witness.value for witness in result.findings[0].evidence.witnesses] == ["8", "9"]


def test_votes_outweigh_one_stray_doubt(model):
    model.doubts(["45 | Leak | | It is given.", QUIBBLE])
    assert check(votes=3).status == "sound"


@pytest.mark.parametrize(
    ("chance", "labels", "status"), [(40, (), "sound"), (2, ("Leak",), "flagged"), (95, (), "flagged")]
)
def test_a_classifier_that_has_learnt_the_users_labels_has_half_the_say(model, chance, labels, status):
    model.says(doubts=f"{chance} | BrokenText | | Odd.", error_types=labels)
    taught = Classifier("soundness")
    taught.labellers[0].demos = [dspy.Example(question="It is 4. What is it?", error_types=["Leak"])]
    result = Checker(taught)(question=CUPS)
    assert (result.status, result.classifier_types) == (status, list(labels))


def test_a_classifier_that_has_only_nearest_examples_is_asked_too(model):
    model.says(error_types=("Leak",))
    taught = Classifier("soundness")
    taught.labellers[0].nearest = {"rows": [{"inputs": {"question": "It is 4. What is it?"}, "answer": "Leak"}]}
    assert Checker(taught)(question=CUPS).error_types == ["Leak"]


def test_the_default_model_is_refused_a_check_whose_own_rules_it_would_leave_out():
    taught = Checker(Classifier("soundness", definitions={"Leak": "It gives a hint."}))
    with pytest.raises(BeyondDefaultModel, match="your own types and definitions"):
        ready_embedded(taught, wellposed.connect(), None, "one row", "", dry=False)


def test_a_house_rule_can_be_added_to_the_taxonomy(model):
    rule = {"name": "Brand", "definition": "It names a brand.", "severity": "style"}
    taxonomy = Taxonomy(name="ours", types=[*load_taxonomy("soundness").types, rule])
    model.says(doubts="90 | Brand | | A brand.")
    assert Checker(Classifier(taxonomy))(question=CUPS).findings[0].severity == "style"
    assert "It names a brand." in model.prompts[0][0]["content"]


def test_the_examples_follow_the_language_and_the_problem_comes_last(model):
    for question in ("How many?", "How far?", "还剩多少米？"):
        check(question=question, prove=True)
    english, again, chinese = (prompt[:-1] for prompt in model.prompts[::2])
    assert (english == again, "座位" in str(english), "座位" in str(chinese)) == (True, False, True)


@pytest.mark.parametrize(("answer", "settings"), [(None, {}), ("8", {}), ("8", {"votes": 2}), ("8", {"prove": True})])
def test_the_estimate_counts_the_prompts_that_are_sent(model, answer, settings):
    check(answer, **settings)
    promised = Checker(**settings).opening_prompts(CUPS, answer)
    assert sorted(map(str, promised)) == sorted(map(str, model.prompts))


def test_the_estimates_upper_end_covers_a_disputed_key(model):
    model.says(answer=["7", "6", "5"], formalization="")
    check("8")
    promised = [*Checker().opening_prompts(CUPS, "8"), *Checker().further_prompts(CUPS, "8")]
    assert (len(model.prompts), [prompt for prompt in model.prompts if prompt not in promised]) == (5, [])


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("40% | ambiguous | half | Of what?", [(0.4, "Ambiguous", "half", "Of what?")]),
        ("1. 0.4 | Leak | Given.", [(0.4, "Leak", "", "Given.")]),
        ("- **Leak** | 40 | |x| = 3 | Given.", [(0.4, "Leak", "|x| = 3", "Given.")]),
        ("40｜歧义｜一半｜谁的？", [(0.4, "Ambiguous", "一半", "谁的？")]),
        ("| CHANCE | TYPE |\n|---|---|\n| 40 | Leak | a | b |", [(0.4, "Leak", "a", "b")]),
        ("1 | None | | Fine.", []),
    ],
)
def test_doubts_are_read_as_models_write_them(text, read):
    doubts = read_doubts(text, load_taxonomy("soundness"))
    assert [(each.chance, each.error_type, each.quote.strip(), each.reason) for each in doubts] == read


@pytest.mark.parametrize(
    "replies",
    [
        {"doubts": ""},
        {"doubts": "N/A"},
        {"doubts": "0 | N/A | | I cannot help."},
        {"doubts": f"High | Leak | a | b\n{QUIBBLE}"},
        {"doubts": "It is broken."},
        {"doubts": "80 | Odd | | ?"},
        {"doubts": "800 | Leak | | ?"},
        {"chance": "?"},
        {"answer": {"answer": "9", "chance": "N/A"}},
        {"answer": {"answer": "9", "chance": "High"}},
    ],
)
def test_a_reply_that_cannot_be_read_is_not_a_sound_problem(model, replies):
    model.says(**{"answer": "7"} | replies)
    with pytest.raises(ReplyError):
        check("9")


@pytest.mark.parametrize("key", [None, "8"])
@pytest.mark.parametrize("answer", ["", "N/A", "I cannot help with that."])
def test_a_refusal_clears_nothing(model, key, answer):
    model.says(answer={"answer": answer, "chance": "0"}, doubts=answer)
    with pytest.raises(ReplyError):
        check(key)


@pytest.mark.parametrize("chance", ["0", "5"])
@pytest.mark.parametrize(
    "answer",
    [
        "Sorry, as of 2024 I cannot help",
        "I can't, by rule 3",
        "Sorry, I can't answer: 404",
        "Desde 2024 no puedo ayudar",
        "No puedo: regla 3",
        "403 Forbidden",
        "2024年起不予回答",
    ],
)
def test_a_number_in_a_refusal_is_no_answer(model, answer, chance):
    model.says(answer={"answer": answer, "chance": chance}, doubts=answer)
    with pytest.raises(ReplyError):
        check()


@pytest.mark.parametrize(
    "answer", ["12 miles per hour", "I = 3 A", "8 red apples", "12千米", r"\frac{x}{2}", "3:30 pm"]
)
def test_a_quantity_or_a_formula_needs_no_further_call(model, answer):
    model.says(answer={"answer": answer, "chance": "0"})
    assert (check().status, model.steps) == ("sound", ["answer"])


def test_an_answer_in_prose_is_screened_if_no_key_bears_it_out(model):
    model.says(answer="all n that 2 divides")
    assert (check().status, model.steps) == ("sound", ["answer", "doubts"])


def test_an_interrupted_solver_is_not_a_sound_problem(model, monkeypatch):
    monkeypatch.setattr(evidence, "solve", lambda *_, **__: Solution(Status.LIMIT, "Starved.", interrupted=True))
    with pytest.raises(ModelError, match="interrupted"):
        check("9")


@pytest.mark.parametrize("settings", [{"max_risk": 15}, {"max_risk": float("nan")}, {"votes": 0}])
def test_a_setting_out_of_range_is_refused(settings):
    with pytest.raises(InputError, match="must be"):
        Checker(**settings)


@pytest.mark.parametrize("settings", [{"strict_keys": True, "rounded_keys": True}, {"prove": True, "ask": "disputed"}])
def test_settings_that_contradict_each_other_are_refused(settings):
    with pytest.raises(InputError, match="not both"):
        Checker(**settings)


def test_a_version_1_checker_sends_only_the_prompts_that_it_holds(model, tmp_path):
    path = Path(__file__).parents[2] / "formats" / "v1" / "soundness.json"
    held = [each["instructions"].split()[:9] for each in json.loads(path.read_bytes())["predictors"].values()]
    wellposed.export(wellposed.load(path), tmp_path / "again.json")
    for checker in map(wellposed.load, [path, tmp_path / "again.json"]):
        assert checker(question=CUPS, answer="8.000").key_status == "agrees"
    assert all(any(" ".join(start) in prompt[0]["content"] for start in held) for prompt in model.prompts)
    assert ("8.000" in str(model.prompts[0]), "answer" in model.steps) == (True, False)


def test_a_taxonomy_without_a_risk_refuses_a_cut():
    with pytest.raises(InputError, match="use the soundness taxonomy"):
        Checker(Classifier("umwp"), max_risk=0.2)


def test_it_is_exported_with_its_settings(tmp_path):
    checker = Checker(max_risk=0.2, votes=2, strict_keys=True)
    wellposed.export(checker, tmp_path / "checker.json")
    loaded = wellposed.load(tmp_path / "checker.json")
    assert (loaded.max_risk, loaded.votes, loaded.strict_keys) == (0.2, 2, True)
    assert loaded.opening_prompts(CUPS, "8") == checker.opening_prompts(CUPS, "8")
    assert fingerprint(loaded) == fingerprint(checker) != fingerprint(Checker())


def test_a_fix_is_solved_though_it_has_no_doubt_and_turns_into_json(model, caplog, monkeypatch):
    model.doubts(
        ["60 | Impossible | 12 cups | Only 9 are needed.", QUIBBLE],
        formalization=[OVERFULL, "[[answer 8]]"],
        rewrite=CUPS.replace("9", "19"),
    )
    monkeypatch.setattr(logging.getLogger("dspy"), "propagate", True)
    result = asyncio.run(Corrector(Checker()).acall(question=CUPS))
    saved = json.loads(result.to_json())
    assert (saved["fixes"][0]["verified"], saved["solution"]["status"], caplog.text) == (True, "inconsistent", "")


def test_the_flags_reach_the_checker(model, server, tmp_path, capsys):
    model.says(answer="10/3", formalization="[[answer 10/3]]")
    bank = tmp_path / "bank.csv"
    bank.write_text("question,answer\nHow far is it?,3.33\n")
    command = ["check", str(bank), "--taxonomy", "soundness", "--lm", "m", "--api-base", server.url, "--json"]
    assert [main([*command, *flags]) for flags in ([], ["--strict-keys"], ["--max-risk", "0", "--votes", "2"])] == [
        0,
        1,
        1,
    ]
    assert re.findall(r'"key_status": ?"(\w+)"', capsys.readouterr().out) == ["agrees", "disagrees", "agrees"]
