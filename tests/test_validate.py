import pytest
from labs import Lab, summary

from tooltrial.model.experiment import Validation
from tooltrial.model.question import Question
from tooltrial.router import validate

BANK = [Question(id=f"q{n}", question="?", sealed=n < 3) for n in range(30)]
PLANNED = validate.schedule(Validation(id=1, base="base", commit="merged"), BANK)


def judged(base=lambda n: "right", merged=lambda n: "right", **options):
    def draw(slot):
        grade = (base if slot.commit == "base" else merged)(int(slot.question[1:]))
        return summary(grade=grade, question=slot.question)

    return validate.judge(validate.run(PLANNED, Lab(draw, **options)))


def wrong_on(*numbers):
    return lambda n: "wrong" if n in numbers else "right"


def test_every_attempt_is_fresh_and_a_small_bank_is_repeated():
    slots = [slot for pair in PLANNED.pairs for slot in (pair.control, pair.candidate)]
    assert len({slot.key for slot in slots}) == len({slot.seed for slot in slots}) == 120
    assert len(validate.schedule(PLANNED, BANK[:7]).pairs) == 63
    assert len(validate.schedule(PLANNED, BANK[:7], repeats=1).pairs) == 7


def test_sealed_questions_are_reported_apart():
    found = judged(base=wrong_on(0, 10, 11), merged=wrong_on(12))
    assert found.ready
    assert (found.open.pairs, found.open.right_before, found.open.right_after) == (54, 50, 52)
    assert (found.sealed.pairs, found.sealed.right_before, found.sealed.right_after) == (6, 4, 6)


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"merged": wrong_on(10, 11, 12)}, "Answers got worse: 60 of 60 right on the base, 54"),
        ({"base": wrong_on(*range(3, 13)), "merged": wrong_on(*range(13, 27))}, "Answers got worse:"),
        ({"base": wrong_on(10, 11, 12), "merged": wrong_on(0, 1, 2)}, "worse on the sealed"),
        ({"merged": lambda n: "ungraded"}, "ungraded in 60 of 60"),
        ({"base": lambda n: "wrong", "merged": lambda n: "wrong"}, "No answer was right"),
        ({"budget": 119}, "stopped after 59 of 60"),
    ],
)
def test_what_blocks_a_merge(options, reason):
    found = judged(**options)
    assert not found.ready and reason in found.reason


def test_a_validation_with_no_pairs_is_not_ready():
    assert not validate.judge(Validation(base="base", commit="merged")).ready


def test_a_stopped_validation_goes_on_without_paying_twice():
    lab = Lab(budget=31)
    part = validate.run(PLANNED, lab)
    lab.budget = 120
    assert validate.run(part, lab) == validate.run(PLANNED, Lab())
    assert sum(map(len, lab.rounds)) == 120
