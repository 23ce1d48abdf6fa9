"""Which numbers of a question count as unused."""

import pytest

from wellposed.solver import solve


@pytest.mark.parametrize(
    ("question", "expression"),
    [
        ("The 49ers scored 7 in the 3rd quarter of the 1990s final.", "7"),
        ("From 8:00 to 10:30 am, or until 5 pm or six o'clock, she packs 7 boxes.", "7"),
        ("She waits half an hour, and in the second half buys half a dozen.", "30 + 6"),
        ("It takes two and a half hours.", "2.5"),
        ("A country has 313.125 million people.", "313.125"),
        ("A country has 313.125 million people.", "313125000"),
        ("She buys 3 dozen eggs and 5k beads.", "3 * 12 + 5000"),
        ("On March 14, 2019, Grade 5 in Room 12 bought 7 A4 pads at a 7-Eleven.", "7"),
        ("3. The sum of two numbers is a three-digit number, 700. Give it to 2 decimal places.", "700"),
        ("三年级加工7个零件，形状是平行四边形和三角形。", "7"),
        ("四川的五（2）班十分认真，星期三8点30分坐6路车，两人带了7本书。", "7"),
        ("2008年5月12日，一件7元的衣服打八折，另有3万元。", "7 * 0.8 + 3"),
        ("一件7元的衣服打七五折。", "7 * 0.75"),
    ],
)
def test_names_dates_and_other_forms_get_no_note(question, expression):
    assert solve(f"[[answer {expression}]]", question=question).notes == ()


@pytest.mark.parametrize(
    ("question", "unused"),
    [
        ("The 49ers scored 7 and then 14.", "14"),
        ("At 8:00 she runs 7km and walks 5km.", "5"),
        ("It costs $2000. She has 7.", "2000"),
        ("Of 7 towns, one has 2.5 million people.", "2.5 million"),
        ("三年级有7人，又来了五人。", "五"),
        ("有7个零件，用去三分之二。", "三分之二"),
    ],
)
def test_a_quantity_does(question, unused):
    assert solve("[[answer 7]]", question=question).notes == (f'The question\'s number "{unused}" is not used.',)
