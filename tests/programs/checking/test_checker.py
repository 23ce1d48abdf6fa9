"""The checker and the corrector, on scripted replies and the real solver."""

import json
import re
from pathlib import Path

import pytest
from scripted import Fault, xml

from wellposed import Finding, ModelError, load
from wellposed.programs import Checker, Classifier, Corrector
from wellposed.programs.checking.request import locate_quote
from wellposed.programs.choosing import choose_program

PRICE = "A coat costs $200. It is cut by 10%, then by 5%. What is the price now?"
ON_NEW = "[[var p: amount]] [[eq p = 200 * 90% * 95%]] [[answer p]]"
ON_ORIGINAL = "[[var p: amount]] [[eq p = 200 * (1 - 10% - 5%)]] [[answer p]]"
TWO_READINGS = {
    "unclear": "then by 5%",
    "reading": "on the new price",
    "formalization": ON_NEW,
    "other_readings": [{"reading": "on the original price", "formalization": ON_ORIGINAL}],
}
GAP = "Apples eaten [[var e: count]] Apples left [[var n: count]] [[eq n = 9 - e]] [[answer n]]"
FOUR = "[[var n: count]] [[eq n = 4]] [[answer n]]"


class Model:
    """Replies by question. `examined` may be a list, for a retry. Every claim holds unless `holds` is false."""

    def __init__(self):
        self.problems, self.rewrites, self.steps = {}, [], []

    def knows(self, question, examined, labels=(), holds=True, quote=""):
        examined = examined if isinstance(examined, list) else [examined]
        self.problems[question] = labels, examined, holds, quote
        return question

    def __call__(self, messages):
        system, user = messages[0]["content"], messages[-1]["content"]
        labels, examined, holds, quote = self.problems[re.search(r"<question>\n(.*)\n</question>", user)[1]]
        step = next(name for name in ("error_types", "verdicts", "rewrite", "asked") if f"<{name}>" in system)
        self.steps.append(step)
        if step == "error_types":
            return xml(error_types=labels)
        if step == "rewrite":
            return xml(rewrite=self.rewrites.pop(0))
        if step == "asked":
            reply = examined[-1 if "<rejected>" in user else 0]
            fields = {"formalization": reply} if isinstance(reply, str) else reply
            return xml(**{"asked": "how many"} | fields) if isinstance(fields, dict) else reply
        claims = re.findall(r"^(\d+)\. (?:Label|Evidence)", user, re.MULTILINE)
        return xml(verdicts=[{"claim": n, "reason": "Why.", "holds": holds, "quote": quote} for n in claims])


@pytest.fixture
def model(lm, server):
    server.reply = Model()
    return server.reply


def check(question, taxonomy="matherror", **inputs):
    return Checker(Classifier(taxonomy))(question=question, **inputs)


def fix(question, taxonomy="matherror", **inputs):
    return Corrector(Checker(Classifier(taxonomy)))(question=question, **inputs).fixes


def witnesses(finding):
    return [(witness.label, witness.value) for witness in finding.evidence.witnesses]


def test_a_sound_problem_is_solved_in_two_calls(model):
    result = check(model.knows("How many?", FOUR), answer="4 apples")
    assert (result.status, result.findings, result.worth_a_look, result.answer) == ("sound", [], [], "4")
    assert model.steps == ["error_types", "asked"]


@pytest.mark.parametrize(
    ("examined", "error_type", "kind"),
    [
        (GAP, "Missing", "missing_quantity"),
        ("[[var n]] [[eq n = 4]] [[eq n = 5]] [[answer n]]", "Contradiction", "conflict"),
        ("[[var n: count]] [[eq 2n = 5]] [[answer n]]", "Unrealistic", "impossible_value"),
        ("[[var n]] [[eq n^2 = 4]] [[answer n]]", "Expression", "several_answers"),
        ({"asked": "", "formalization": "[[var n]] [[eq n = 4]]"}, "Expression", "no_question"),
    ],
)
def test_confirmed_evidence_is_a_finding_of_the_type_that_it_supports(model, examined, error_type, kind):
    result = check(model.knows("Ann eats Some apples.", examined, quote="some  apples"), "mathclean")
    (finding,) = result.findings
    assert (finding.error_type, finding.evidence.kind, finding.quote) == (error_type, kind, "Some apples")
    assert (result.status, result.answer) == ("flagged", None)


def test_rejected_evidence_is_only_worth_a_look(model):
    result = check(model.knows("How many?", GAP, holds=False), "mathclean")
    assert (result.status, result.answer, len(model.steps)) == ("sound", None, 3)
    assert "Apples eaten".lower() in result.worth_a_look[0].evidence.summary.lower()


@pytest.mark.parametrize(("taxonomy", "label"), [("mathclean", "Missing"), ("matherror", "Rel")])
def test_a_label_that_the_model_sees_is_wrong_is_only_worth_a_look(model, taxonomy, label):
    overruled = check(model.knows("One?", FOUR, [label], holds=False), taxonomy)
    assert (overruled.status, [doubt.error_type for doubt in overruled.worth_a_look]) == ("sound", [label])
    assert check(model.knows("Two?", FOUR, [label]), taxonomy).error_types == [label]


@pytest.mark.parametrize(
    ("label", "examined", "severity"),
    [("Informal", FOUR, "style"), ("Informal", GAP, "unsound"), ("Unit", FOUR, "style"), ("INTPN", FOUR, "unsound")],
)
def test_a_fault_of_wording_is_style_until_the_solver_shows_more(model, label, examined, severity):
    assert [finding.severity for finding in check(model.knows("How many?", examined, [label])).findings] == [severity]


def test_a_finding_that_was_saved_without_a_severity_gets_one():
    proof = {"kind": "conflict", "summary": ""}
    saved = [{"error_type": "Informal"}, {"error_type": "Informal", "evidence": proof}, {"error_type": "Missing"}]
    assert [Finding.model_validate(each).severity for each in saved] == ["style", "unsound", "unsound"]


def test_an_answer_in_two_units_illustrates_its_label_and_is_no_second_claim(model, server):
    result = check(model.knows("How heavy?", {"formalization": FOUR, "unit": "kg", "unit_named": "no"}, ["Unit"]))
    assert [witnesses(finding) for finding in result.findings] == [[("kg", "4"), ("g", "4000")]]
    assert "Evidence of" not in server.requests[-1]["messages"][-1]["content"]


def test_a_problem_in_letters_is_sound(model):
    result = check(model.knows("What do k pens cost?", "[[var k: given]] [[var c]] [[eq c = 3k]] [[answer c]]"))
    assert (result.status, result.worth_a_look) == ("sound", [])
    assert "k" in result.answer


def test_readings_that_differ_are_a_witness(model):
    result = check(model.knows(PRICE, TWO_READINGS, quote="words that are not there"))
    (finding,) = result.findings
    assert (finding.error_type, finding.quote, result.answer) == ("INTPN", "then by 5%", None)
    assert finding.evidence.summary == "on the new price: 171; on the original price: 170"


def test_readings_alone_do_not_establish_a_type_about_wording(model):
    result = check(model.knows(PRICE, TWO_READINGS), "mathclean")
    assert (result.status, result.answer, witnesses(result.worth_a_look[0])[1][1]) == ("sound", None, "170")
    assert check(model.knows(PRICE, TWO_READINGS, ["Expression"]), "mathclean").findings[0].evidence.kind == "readings"


def test_readings_with_equal_answers_are_no_finding(model):
    same = TWO_READINGS | {"other_readings": [{"reading": "in turn", "formalization": "[[answer 180 - 9]]"}]}
    assert check(model.knows(PRICE, same)).status == "sound"


@pytest.mark.parametrize(("unit", "shown"), [("kg", [("kg", "4"), ("g", "4000")]), ("dollars", None), ("apples", None)])
def test_an_unnamed_unit_is_shown_two_ways_except_for_money_and_counts(model, unit, shown):
    result = check(model.knows("How long?", {"formalization": FOUR, "unit": unit, "unit_named": "no"}))
    assert [witnesses(finding) for finding in result.findings] == ([shown] if shown else [])


@pytest.mark.parametrize(("key", "wrong"), [("0.67", False), ("2/3", False), ("66.7%", False), ("0.75", True)])
def test_a_key_that_disagrees_is_reported(model, server, key, wrong):
    result = check(model.knows("What share?", "[[answer 2/3]]"), answer=key)
    assert result.error_types == ["AnswerKey"] * wrong
    assert key not in str(server.requests[:2])


@pytest.mark.parametrize(
    ("examined", "key", "holds", "status"),
    [
        (FOUR, None, True, "absent"),
        (FOUR, "4", True, "agrees"),
        (TWO_READINGS, "170", True, "agrees"),
        (FOUR, "5", True, "disagrees"),
        (FOUR, "5", False, "unchecked"),
        (FOUR, "see page 3", True, "unchecked"),
        (GAP, "4", False, "unchecked"),
    ],
)
def test_every_result_says_what_became_of_the_key(model, examined, key, holds, status):
    assert check(model.knows(PRICE, examined, holds=holds), answer=key).key_status == status


def test_a_rounded_key_agrees_only_if_that_is_allowed(model):
    question = model.knows("How far?", "[[answer 17.6]]")
    lenient = Checker(Classifier("umwp"), rounded_keys=True)(question=question, answer="18")
    strict = Checker(Classifier("umwp"), strict_keys=True)(question=question, answer="18")
    assert (lenient.key_status, strict.error_types) == ("agrees", ["AnswerKey"])
    assert "Rounded keys are not accepted" in strict.findings[0].evidence.summary


def test_a_checker_exported_by_the_first_release_still_runs_with_its_own_prompts(model, server):
    saved = Path(__file__).parents[2] / "formats" / "v1" / "corrector.json"
    checker = load(saved).checker
    result = checker(question=model.knows("How many?", FOUR), answer="5")
    assert (result.status, json.loads(result.to_json())["findings"][0]["severity"]) == ("flagged", "unsound")
    assert 'marked "settled"' in server.requests[-1]["messages"][0]["content"]


def test_a_key_that_cannot_be_read_is_said_to_be_unchecked(model):
    result = check(model.knows("How many?", FOUR), answer="see page 3")
    assert result.status == "sound"
    assert "not checked" in result.notes[0]


def test_an_invalid_formalization_is_retried_once_with_the_parsers_message(model, server):
    assert check(model.knows("One?", ["[[eq n = (4]] [[answer n]]", FOUR])).answer == "4"
    assert "Solver:" in server.requests[-1]["messages"][-1]["content"]

    result = check(model.knows("Two?", "[[eq n = (4]] [[answer n]]"))
    assert (result.status, result.answer, len(model.steps)) == ("sound", None, 6)
    assert "No solver evidence" in result.notes[0]


def test_evidence_that_comes_after_a_retry_is_weighed_too(model):
    result = check(model.knows("How many?", ["[[eq (]] [[answer n]]", GAP]))
    assert (result.status, len(result.findings), len(model.steps)) == ("flagged", 1, 4)


def test_a_failed_call_is_not_a_sound_problem(model, server):
    with pytest.raises(ModelError, match="truncated"):
        check(model.knows("One?", Fault.truncated("<asked>")))

    model.knows("Two?", GAP)
    server.reply = lambda messages: xml(verdicts=[]) if "<verdicts>" in messages[0]["content"] else model(messages)
    with pytest.raises(ModelError, match="one verdict for each claim"):
        check("Two?")


def test_the_papers_types_come_compiled_for_each_language():
    assert Checker().taxonomy.name == Corrector().checker.taxonomy.name == "soundness"
    checker = choose_program(None, "matherror")
    assert checker.classifier_for("一根绳子长12米，还剩多长？") is checker.chinese
    assert checker.classifier_for("How long is the rope?") is checker.english


@pytest.mark.parametrize(
    ("quote", "found"),
    [("“THEN by 5％”", "then by 5%"), ("cut by ... 5%", "cut by 10%, then by 5%"), ("by 7%", ""), ("", "")],
)
def test_a_quote_is_always_the_problems_own_words(quote, found):
    assert locate_quote(quote, PRICE) == found


def mended(model, basis, formalization, **more):
    model.rewrites.append(model.knows(PRICE.replace("5%.", f"5% of the {basis} price."), formalization, **more))


def test_with_no_key_each_reading_gets_a_fix(model):
    mended(model, "new", ON_NEW)
    mended(model, "original", ON_ORIGINAL)
    fixes = fix(model.knows(PRICE, TWO_READINGS))
    assert [(each.verified, each.answer, each.invented_numbers) for each in fixes] == [
        (True, "171", ()),
        (True, "170", ()),
    ]


def test_the_key_picks_the_reading(model):
    mended(model, "original", ON_ORIGINAL)
    (only,) = fix(model.knows(PRICE, TWO_READINGS), answer="$170")
    assert (only.verified, only.reading) == (True, "on the original price")


@pytest.mark.parametrize(
    ("formalization", "more", "reason"),
    [
        (ON_NEW, {}, "meant to be 170"),
        (ON_ORIGINAL, {"labels": ["Rel"]}, "flagged too"),
        (GAP, {"holds": False}, "not shown to have exactly one answer"),
    ],
)
def test_a_rewrite_that_fails_its_check_is_not_verified(model, formalization, more, reason):
    mended(model, "original", formalization, **more)
    (only,) = fix(model.knows(PRICE, TWO_READINGS), answer="170")
    assert not only.verified
    assert reason in only.reason


@pytest.mark.parametrize(
    ("rewrite", "reason"),
    [(PRICE, "changed nothing"), ("现价是多少元？", "another language"), ("Add 1 to 169.", "most of")],
)
def test_another_problem_is_no_fix(model, rewrite, reason):
    model.rewrites.append(rewrite)
    assert reason in fix(model.knows(PRICE, TWO_READINGS), answer="170")[0].reason


@pytest.mark.parametrize(("key", "verified"), [(None, True), ("4", True), ("6", False)])
def test_an_invented_number_is_marked_and_the_key_must_match(model, key, verified):
    model.rewrites.append(model.knows("Ann has 9 apples and eats 5. How many are left?", FOUR))
    (only,) = fix(model.knows("Ann has 9 apples and eats some. How many are left?", GAP), "mathclean", answer=key)
    assert (only.verified, only.invented_numbers) == (verified, ("5",))


def test_a_sound_problem_gets_no_fix(model):
    assert fix(model.knows("How many?", FOUR)) == []
