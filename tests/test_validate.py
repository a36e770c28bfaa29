import pytest
from labs import Lab, summary

from tooltrial.model.experiment import Validation
from tooltrial.model.fix import Fix
from tooltrial.model.question import Question
from tooltrial.model.replay import Change, Replay
from tooltrial.router import validate

BANK = [Question(id=f"q{n}", question="?", sealed=n < 3) for n in range(30)]


def planned(bank=BANK, skipped=(), repeats=None):
    return validate.plan(Validation(id=1, base="base", commit="merged"), bank, skipped, repeats)


def lab(base=lambda n, turn: "right", merged=lambda n, turn: "right", size=30, **options):
    def draw(slot):
        turn, place = divmod(int(slot.key.split("/")[1]), size)
        return summary(grade=(base if slot.commit == "base" else merged)(place, turn), question=slot.question)

    return Lab(draw, **options)


def judged(plan=None, **options):
    plan = plan or planned()
    return validate.judge(validate.run(plan, lab(size=len(plan.bank), **options)))


def wrong_on(*numbers, turns=range(99)):
    return lambda n, turn: "wrong" if n in numbers and turn in turns else "right"


def wrong_once(*numbers):
    return wrong_on(*numbers, turns=[0])


def test_every_attempt_is_fresh_and_a_small_bank_is_repeated():
    slots = [slot for pair in validate.run(planned(), lab()).pairs for slot in (pair.control, pair.candidate)]
    assert len({slot.key for slot in slots}) == len({slot.seed for slot in slots}) == 120
    assert (planned(BANK[:7]).repeats, len(validate.missing(planned(BANK[:7], repeats=1)))) == (9, 7)


def test_sealed_questions_are_reported_apart():
    found = judged(base=wrong_on(0, 10, 11), merged=wrong_once(12))
    assert found.ready
    assert (found.open.pairs, found.open.right_before, found.open.right_after) == (54, 50, 53)
    assert (found.sealed.pairs, found.sealed.right_before, found.sealed.right_after) == (6, 4, 6)


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"merged": wrong_once(*range(10, 16))}, "Answers got worse: 60 of 60 right on the base, 54"),
        ({"base": wrong_on(*range(3, 8)), "merged": wrong_once(*range(10, 28))}, "Answers got worse:"),
        (
            {"plan": planned(repeats=4), "base": wrong_on(10, 11), "merged": wrong_on(0, 1, 2, turns=[0, 1])},
            "worse on the sealed",
        ),
        ({"merged": lambda n, turn: "ungraded"}, "ungraded in 60 of 60"),
        ({"base": wrong_on(*range(30)), "merged": wrong_on(*range(30))}, "No answer was right"),
        ({"budget": 119}, "stopped after 59 of 60"),
    ],
)
def test_what_blocks_a_merge(options, reason):
    found = judged(**options)
    assert not found.ready and reason in found.reason


@pytest.mark.parametrize("repeats", [None, 1, 3])
@pytest.mark.parametrize("broken", [1, 17])
def test_a_broken_question_is_tried_again_named_and_blocks_whatever_the_gains(repeats, broken):
    found = judged(planned(repeats=repeats), base=wrong_on(*range(3, 15)), merged=wrong_on(broken))
    (record,) = found.regressed
    assert (record.question, record.sealed) == (f"q{broken}", broken < 3)
    assert (record.pairs, record.right_before, record.right_after) == (6, 6, 0)
    assert not found.ready and f"question q{broken} (6 of 6 right on the base, 0 with" in found.reason


def test_a_question_that_was_only_unlucky_is_cleared_by_another_try():
    found = judged(merged=wrong_on(17, turns=[0, 1]))
    assert (found.ready, found.open.pairs, found.regressed, found.doubted) == (True, 55, (), ())


def test_a_doubt_that_the_budget_leaves_open_is_named_and_blocks():
    found = judged(merged=wrong_on(17), budget=122)
    assert (found.ready, found.regressed, found.doubted[0].pairs) == (False, (), 3)
    assert "It may break question q17" in found.reason


def test_it_asks_only_the_questions_within_reach_and_the_sealed_ones():
    plan = planned(skipped={f"q{n}" for n in range(30)} - {f"q{n}" for n in range(20, 28)})
    found = judged(plan)
    assert (found.ready, found.open.pairs, found.sealed.pairs, len(found.unreached)) == (True, 16, 6, 19)
    assert "Not asked: 19 of 30 questions" in found.reason


def test_a_question_is_out_of_reach_only_if_all_its_attempts_ran_to_the_end_and_saw_no_change():
    baseline = [summary(id=n, question=f"q{n // 2}", complete=n != 5, calls=int(n != 6)) for n in range(10)]
    assert validate.unreached(baseline, Replay(reach=(1,))) == {"q1", "q4"}
    write = Change(attempt=0, question="", call=0, argv=("add",), parts=("state",), before="", after="")
    assert not validate.unreached(baseline, Replay(changes=(write,)))


@pytest.mark.parametrize("lost, pairs", [(0, 30), (1, 40), (2, 50), (3, 60)])
def test_it_stops_early_if_few_pairs_are_lost(lost, pairs):
    found = judged(planned(BANK[:10]), merged=wrong_once(*range(5, 5 + lost)))
    assert found.ready and found.open.pairs + found.sealed.pairs == pairs


@pytest.mark.parametrize("size, lost, pairs", [(10, 0, 10), (10, 1, 20), (3, 0, 9)])
def test_fixes_that_their_tests_have_proven_need_few_pairs(size, lost, pairs):
    fix = Fix(branch="fix", commit="merged", title="", traps=())
    merge = Validation(id=1, base="base", commit="merged", merged=("fix",), fixes=(fix,))
    found = judged(validate.plan(merge, BANK[:size]), merged=wrong_once(*range(5, 5 + lost)))
    assert found.ready and found.open.pairs + found.sealed.pairs == pairs


def test_the_same_pairs_give_the_benefit():
    assert judged(planned(BANK[:10]), base=wrong_on(*range(6))).benefit == "shown"
    assert judged(planned(BANK[:10])).benefit == "unproven"


def test_repeats_that_the_user_chose_are_all_made():
    assert judged(planned(BANK[:10], repeats=6)).sealed.pairs == 18


def test_fewer_repeats_do_not_hide_what_is_known():
    done = validate.run(planned(), lab(merged=wrong_on(*range(10, 16), turns=[1])))
    assert not validate.judge(validate.plan(done, BANK, repeats=1)).ready


def test_a_validation_with_no_pairs_is_not_ready():
    assert not validate.judge(Validation(base="base", commit="merged")).ready


def test_a_stopped_validation_goes_on_without_paying_twice():
    maker = lab(merged=wrong_on(17), budget=31)
    part = validate.run(planned(), maker)
    maker.budget = 1000
    assert validate.run(part, maker) == validate.run(planned(), lab(merged=wrong_on(17), timing=1))
    assert sum(map(len, maker.rounds)) == 128
