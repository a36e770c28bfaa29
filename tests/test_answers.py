import pytest

from tooltrial.evaluator.answers import answer_in, matches


@pytest.mark.parametrize(
    ("final", "answer"),
    [
        ("There are 25: 24 and 1.\nANSWER: 25", "25"),
        ("**Answer:** 7\n", "7"),
        ("ANSWER: 1\nNo, wait.\n**ANSWER: 2**", "2"),
        ("The answer is 25.", None),
        ("ANSWER:", None),
    ],
)
def test_only_the_last_answer_line_counts(final, answer):
    assert answer_in(final) == answer


@pytest.mark.parametrize(
    ("answer", "expected", "right"),
    [
        ("1,153", "1153", True),
        ("1153 racks.", "1,153", True),
        ("25 (24 and 1)", "25", True),
        ("2.50", "2.5", True),
        ("25 or 30", "25", False),
        ("not 25", "25", False),
        ("3 million", "3", False),
        ("-3", "3", False),
        ("11,53", "1153", False),
        ("10", "010", False),
        ("010", "010", True),
        ("No.", "no", True),
        ("Reykjavi\u0301k", "reykjavík", True),
        ("not open", "open", False),
        ("[b, 'A']", ("a", "b"), True),
        ("a, b, c", ("a", "b"), False),
        ("none", (), True),
    ],
)
def test_matches(answer, expected, right):
    assert matches(answer, expected) is right


def test_tolerance_is_inclusive_and_exact():
    assert matches("0.4", "0.3", 0.1)
    assert not matches("0.41", "0.3", 0.1)
