"""What counts as a repeat, and what does not."""

import random

import pytest

from wellposed.data import open_bank
from wellposed.data.repeats import find_repeats

STORY = "Mia has 1,200 red beads. She gives 35 beads to her friend Tom. How many beads does Mia have left?"
CHINESE = "小明有24颗玻璃球，送给同学9颗，还剩多少颗？"


def repeats(rows, *against):
    return dict(find_repeats(open_bank(rows), [open_bank(other) for other in against]))


@pytest.mark.parametrize(
    ("first", "second", "exact"),
    [
        (STORY, STORY, True),
        (STORY, STORY.upper().replace(" ", "  ").replace("1,200", "1200").rstrip("?"), True),
        (STORY, f"Question 12: {STORY}", True),
        (STORY, f"7. {STORY}", True),
        (CHINESE, CHINESE.replace("24", "２４").replace("，", ", "), True),
        ("What is 2.50 × six?", "what is 2.5*6", True),
        (STORY, STORY.replace("Mia", "Zoe"), False),
        (STORY, STORY.replace("friend", "freind") + " Show your work.", False),
        (STORY, "She gives 35 beads to her friend Tom. Mia has 1,200 red beads. How many beads are left?", False),
        (CHINESE, CHINESE.replace("小明", "小红"), False),
    ],
)
def test_repeats(first, second, exact):
    assert repeats([first, second]) == {1: ("problems, index 0", False, exact)}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (STORY, STORY.replace("35", "36")),
        (STORY, STORY.replace("35", "3.5")),
        (STORY, STORY.replace("35", "1,200").replace("1,200", "35", 1)),
        (STORY.replace("35", "three"), STORY.replace("35", "forty")),
        (STORY.replace("35", "half the"), STORY.replace("35", "all the")),
        (f"{STORY[:63] * 3} How many are left?", f"{STORY[:63] * 3} Who is richer now?"),
        (CHINESE.replace("9", "三"), CHINESE.replace("9", "四")),
        ("Find the value of x if it is known that x + 4 = 9.", "Find the value of x if it is known that x - 4 = 9."),
        ("Bo has 4 more pens than Ann, who has 9. How many?", "Bo has 4 fewer pens than Ann, who has 9. How many?"),
        ("A tram has 3 cars with 40 seats each. How many seats?", "Cut 3 cm off a rope of 40 cm. What is left?"),
        ({"question": STORY, "answer": "1165"}, {"question": STORY.replace("gives", "takes"), "answer": "1235"}),
    ],
)
def test_other_problems(first, second):
    assert repeats([first, second]) == {}


def test_a_test_set_is_matched_without_the_instruction_that_every_row_has():
    order = "Solve the following problem step by step. Put the answer on a line of its own, and end the reply there."
    train = [f"{order}\n\n{text}" for text in ("Add 3 to 40.", STORY, "Take 3 from 40.")]
    assert repeats(train, [CHINESE, STORY]) == {1: ("problems, index 1", True, True)}


def test_repeats_are_found_among_many_problems_with_the_same_numbers():
    generator = random.Random(0)
    texts = [" ".join("".join(generator.choices("bcdfgkm", k=5)) for _ in range(30)) + " 7?" for _ in range(300)]
    copies = [texts[0], texts[200], texts[299].replace(texts[299][:5], "other")]
    found = repeats(texts + copies)
    assert {index: repeat.place[-3:] for index, repeat in found.items()} == {300: "x 0", 301: "200", 302: "299"}
