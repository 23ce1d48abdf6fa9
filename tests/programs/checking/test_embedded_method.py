"""The check on a small model: its two routes and their rules, on scripted replies."""

import pytest
from scripted import in_turn, xml

from wellposed.errors import CouldNotTell
from wellposed.programs import Checker, TwoRouteSolver
from wellposed.programs.checking.grounding import ground

BOXES = "A box holds 12 crayons. How many crayons are in 7 boxes?"
TIMES = "each = 12\nboxes = 7\nanswer = each * boxes"
PLUS = TIMES.replace("*", "+")
FORGETS = "each = 12\nanswer = each * boxes"
MELONS = "Sam buys 4 melons and pays with a $20 bill. How much change does he get?"
CHANGE = "melon_price = {}\nanswer = 20 - 4 * melon_price"


@pytest.fixture
def script(lm, server, monkeypatch):
    """Sets the model's equations, try by try, and its answers in words."""
    for module in ("checking.checker", "two_routes"):
        monkeypatch.setattr(f"wellposed.programs.{module}.is_embedded", lambda lm: True)

    def set_replies(tries, words, third):
        equations = in_turn(*(xml(facts=facts) for facts in tries))

        def reply(messages):
            if "<facts>" in messages[0]["content"]:
                return equations(messages)
            return xml(reasoning="So.", answer=third if "<hint>" in messages[-1]["content"] else words)

        server.reply = reply

    return set_replies


@pytest.fixture
def check(script):
    def run(question, *tries, key=None, words="84", third="1", responses=(), **settings):
        script(tries, words, third)
        return Checker(**settings)(question=question, answer=key, responses=responses)

    return run


@pytest.fixture
def solve(script):
    def run(question, *tries, words="84", third="1"):
        script(tries, words, third)
        result = TwoRouteSolver()(question=question)
        assert result.value == (result.answer and int(result.answer))
        return result.answer, result.confirmed

    return run


def test_a_sound_problem_takes_one_call_for_each_route(check, server):
    result = check(BOXES, TIMES, key="84")
    assert (result.status, result.answer, result.key_status, len(server.requests)) == ("sound", "84", "agrees", 2)
    assert result.key_checked_by == ["solver", "model"]


def test_no_prompt_shows_the_key(check, server):
    check(BOXES, FORGETS, PLUS, key="4321", third="84")
    assert len(server.requests) == 4
    assert "4321" not in str(server.requests)


def test_one_route_alone_confirms_no_key(check, server):
    with pytest.raises(CouldNotTell, match="no two attempts agree"):
        check(BOXES, PLUS, key="19", third="N/A")
    scattered = check(BOXES, PLUS, key="19")
    assert (scattered.error_types, scattered.key_status) == (["Ambiguous"], "unchecked")
    assert "19 or 84" in server.requests[-1]["messages"][-1]["content"]
    outvoted = check(BOXES, PLUS, key="19", third="84")
    assert (outvoted.error_types, outvoted.key_status, outvoted.answer) == (["AnswerKey"], "disagrees", "84")


def test_the_risk_ranks_rows_by_how_the_routes_fell(check):
    results = [
        check(BOXES, TIMES, key="84"),
        check(BOXES, FORGETS, TIMES, key="84"),
        check(BOXES, PLUS, key="84", third="84"),
        check(BOXES, PLUS, key="96"),
        check(BOXES, PLUS, key="19", third="84"),
        check(BOXES, PLUS, key="96", third="84"),
        check(BOXES, TIMES, key="96"),
    ]
    risks = [result.risk for result in results]
    assert risks == sorted(set(risks))
    assert [result.key_status for result in results] == [*["agrees"] * 3, "unchecked", *["disagrees"] * 3]


def test_the_small_model_does_not_overrule_responses_that_reach_the_key(check):
    with pytest.raises(CouldNotTell, match="the responses reach the key"):
        check(BOXES, PLUS, key="84", words="19", responses=["The answer is 84."])


def test_a_slip_is_mended_with_the_solvers_message(check, lm):
    result = check(BOXES, FORGETS, TIMES)
    assert (result.status, result.answer) == ("sound", "84")
    retry = str(lm.history[-1]["messages"][-1])
    assert "no value for: boxes" in retry
    assert '"7" is not used' in retry.replace("\\", "")


def test_a_slip_that_comes_back_accuses_no_problem_whose_key_is_reached(check):
    assert check(BOXES, FORGETS, key="84", third="84").key_checked_by == ["model"]


@pytest.mark.parametrize("second", ["?", "3"], ids=["left open", "made up"])
def test_a_gap_that_comes_back_is_proved(check, second):
    (finding,) = check(MELONS, CHANGE.format("?"), CHANGE.format(second)).findings
    assert (finding.error_type, finding.quote) == ("MissingFact", "melons")
    assert len({witness.value for witness in finding.evidence.witnesses}) == 2


def test_an_answer_of_zero_is_tried_again_and_stands_if_it_comes_back(check):
    circular = CHANGE.format("20 / 4")
    assert check(MELONS, circular, CHANGE.format("?")).error_types == ["MissingFact"]
    assert check(MELONS, circular, words="0").answer == "0"


def test_the_cut_decides_whether_a_flaw_flags(check):
    result = check(MELONS, CHANGE.format("?"), max_risk=0.95)
    assert (result.status, len(result.worth_a_look)) == ("sound", 1)


def test_two_different_flaws_prove_nothing(check):
    with pytest.raises(CouldNotTell, match="do not agree on a flaw"):
        check(BOXES, FORGETS, f"{TIMES}\nboxes = 12")


def test_words_that_give_no_number_cannot_be_passed_over(check):
    story = "Al has 9 pens. He loses some pens. How many pens has he now?"
    skips = "pens = 9\nanswer = pens"
    (finding,) = check(story, skips, f"lost = ?\n{skips} - lost").findings
    assert (finding.error_type, finding.quote) == ("MissingFact", "some pens")
    assert check("Al has 9 pens and some caps. How many pens has he now?", skips, words="9").answer == "9"
    with pytest.raises(CouldNotTell, match='no place for "some pens"'):
        check(story, skips, f"{skips} - 1")


def test_a_story_that_asks_nothing(check):
    assert check("一盒有12支笔，7盒有多少支．", "answer = 12 * 7").status == "sound"  # it asks, with no question mark
    assert check("A box holds 12 crayons.", "each = 12").error_types == ["NoQuestion"]
    with pytest.raises(CouldNotTell, match="ask nothing"):
        check("A box holds 12 crayons.", "answer = 12", words="12")


@pytest.mark.parametrize(
    ("story", "facts", "key"),
    [
        ("Al has 4 pens, loses 19 and buys 30.", "answer = 4 - 19 + 30", "15"),
        ("Al has 4 caps, wears 19 of them, and has 6 pens.", "spare = 4 - 19\nanswer = 6", "6"),
        ("Al has 10 pens, and a quarter are red.", "answer = 10 / 4", "2.5"),
        ("Al has 10 pens, a quarter red, the rest blue.", "red = 10 / 4\nblue = 10 - red\nanswer = red + blue", "10"),
    ],
    ids=["on the way", "in a spare fact", "a fractional count", "a fraction on the way"],
)
def test_an_impossible_story_is_found_although_its_arithmetic_reaches_the_key(check, server, story, facts, key):
    result = check(f"{story} How many pens has he?", facts, key=key, words=key)
    assert (result.error_types, len(server.requests)) == (["Impossible"], 2)


@pytest.mark.parametrize(
    "question",
    [
        "A job takes 10 hours, and 4 people share it. How many hours does each work?",
        "Al eats 1/2 pizza, 2 pizzas and 10 nuts. How many pizzas does he eat?",
    ],
)
def test_what_can_be_split_may_come_out_as_a_fraction(question):
    assert ground("answer = 10 / 4", question).solution.answer == "2.5"


def test_solve_says_whether_both_routes_reached_the_answer(solve):
    assert solve(BOXES, TIMES) == ("84", True)
    assert solve(BOXES, TIMES, words="48", third="84") == ("84", False)
    assert solve(BOXES, PLUS, third="84") == solve(BOXES, PLUS) == solve(BOXES, FORGETS, third="84") == ("84", False)
    assert solve(BOXES, TIMES, words="N/A", third="N/A") == ("84", False)


def test_equations_that_miss_are_tried_again_without_the_answer_in_words(solve, server):
    assert solve(BOXES, PLUS, TIMES) == ("84", True)
    assert "gave 19" in str(server.requests[-1]) and "84" not in server.requests[-1]["messages"][-1]["content"]
    assert solve(BOXES, TIMES, PLUS, words="48", third="84") == ("84", False)


def test_the_model_is_shown_large_numbers_without_commas(solve, server):
    assert solve("Al has 15,000 pens, twice over. How many?", "answer = 2 * 15000", words="30000") == ("30000", True)
    assert "15000 pens" in server.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("faulty", [f"{TIMES}\nboxes = 12", "answer = 7 - 12"], ids=["contradiction", "impossible"])
def test_solve_gives_no_answer_where_a_fault_comes_back(solve, faulty):
    assert solve(BOXES, faulty, third="84") == (None, False)
    assert solve(BOXES, faulty, TIMES) == ("84", True)


def test_solve_makes_up_no_answer_where_a_fact_is_missing(solve):
    assert solve(MELONS, CHANGE.format("?"), words="0", third="0") == (None, False)
    assert solve(MELONS, "answer = 20 - 4 * price", words="0", third="12") == (None, False)


@pytest.mark.parametrize(
    ("story", "facts", "status"),
    [
        ("Al has more than 8 pens.", "pens = 8", "underdetermined"),
        ("Al has 8 or more pens.", "pens = 8", "underdetermined"),
        ("Al has 8 to 10 pens.", "pens = 10", "underdetermined"),
        ("Al has several pens and 3 caps.", "pens = 5", "underdetermined"),
        ("Al has 3 more than 8 pens.", "pens = 8 + 3", "solved"),
        ("Al has 3 dozen pens.", "pens = 3 * 12", "solved"),
        ("Al has 5 dozen pens.", "pens = 60", "solved"),
        ("Al has 3 boxes of pens.", "pens = 3 * 12", "underdetermined"),
        ("Al has 9 pens and loses 2.", "pens = 9\npens = pens - 2", "solved"),
        ("Al has -9 pens.", "pens = 9", "implausible"),
        ("Al has 2 pens and loses 9.", "pens = 2 - 9", "implausible"),
        ("Al has 9 pens, and he has 8.", "pens = 9\npens = 8", "inconsistent"),
    ],
)
def test_an_equation_says_no_more_than_the_words(story, facts, status):
    grounded = ground(f"{facts}\nanswer = pens", f"{story} How many pens has he?")
    assert grounded.solution.status == status


def test_a_temperature_may_be_negative():
    facts = "start = -4\nanswer = start - 3"
    assert ground(facts, "It is -4 degrees, and falls by 3. What is it now?").solution.answer == "-7"


def test_equations_that_quote_the_problem_first_are_read_too():
    """The prompt in a format 1 export asks for them."""
    assert ground('"12 crayons": each = 12\n"How many": answer = 7 * each', BOXES).solution.answer == "84"
