import random
from collections import Counter

import pytest
from labs import Killed, Lab, experiment, summary

from tooltrial.model.experiment import Refusal, Site, Situation
from tooltrial.model.replay import Replay
from tooltrial.router import plan, rounds
from tooltrial.router.verdict import judge


def slots(done):
    return [slot for pair in done.pairs for slot in (pair.control, pair.candidate)]


def outcome(done):
    """All but the pairs that were under way when the test ended."""
    return judge(done.model_copy(update={"pairs": done.pairs[: judge(done).pairs]}))


def family(seed, ids=(1, 2, 3)):
    commits = ("fix", "placebo", "fix-too")
    return [experiment(commit, id=id, seed=seed) for commit, id in zip(commits, ids, strict=True)]


def test_a_fix_is_confirmed_and_a_placebo_is_not():
    fix, placebo, _ = rounds.run(family(0), Lab())
    assert (judge(fix).verdict, judge(placebo).verdict) == ("confirmed", "inconclusive")


@pytest.mark.parametrize("seed", range(30))
def test_a_killed_run_ends_as_an_unbroken_one_and_pays_nothing_twice(seed):
    rng = random.Random(seed)
    concurrency = rng.choice([1, 4, 9, 40])
    whole = Lab(concurrency=concurrency)
    expected = rounds.run(family(seed), whole)
    lab, done = Lab(concurrency=concurrency), None
    lab.save(family(seed))
    while done is None:
        lab.lives = rng.randrange(1, 12)
        try:
            done = rounds.run(list(lab.stored.values()), lab)
        except Killed:
            continue
    assert list(map(outcome, done)) == list(map(outcome, expected))


@pytest.mark.parametrize("seed", range(20))
def test_the_order_in_which_attempts_end_changes_no_verdict(seed):
    runs = [rounds.run(family(seed), Lab(timing=timing)) for timing in range(4)]
    assert all(list(map(outcome, run)) == list(map(outcome, runs[0])) for run in runs)


@pytest.mark.parametrize("concurrency", [1, 4, 8])
@pytest.mark.parametrize("extended", [False, True])
def test_a_candidate_that_triples_the_target_is_rejected(concurrency, extended):
    def draw(slot):
        return summary(1 if slot.commit == "base" else 3, question=slot.question)

    (done,) = rounds.run([experiment(extended=extended)], Lab(draw, concurrency))
    found = judge(done)
    assert (found.verdict, found.stop, found.pairs, found.more) == ("rejected", "harm", 7, None)


def test_a_run_that_is_cut_short_while_it_looks_harmful_advises_no_more_attempts():
    (done,) = rounds.run([experiment()], Lab(lambda slot: summary(int(slot.commit != "base")), budget=8))
    assert judge(done).reason.endswith("So far it looks harmful.")


@pytest.mark.parametrize("concurrency", [1, 3, 4])
def test_every_slot_is_used(concurrency):
    rounds.run([experiment()], lab := Lab(concurrency=concurrency))
    assert lab.busiest == concurrency


@pytest.mark.parametrize("seed", range(10))
def test_ids_and_order_do_not_steer_a_run(seed):
    first = rounds.run(family(seed), Lab())
    second = rounds.run(family(seed, ids=(90, 8, 7))[::-1], Lab())[::-1]
    for one, other in zip(first, second, strict=True):
        assert [(s.question, s.seed) for s in slots(one)] == [(s.question, s.seed) for s in slots(other)]


@pytest.mark.parametrize("concurrency", [1, 4, 12, 100])
@pytest.mark.parametrize("seed", range(5))
def test_controls_are_shared_within_a_round_and_never_within_an_experiment(seed, concurrency):
    lab = Lab(concurrency=concurrency)
    done = rounds.run(family(seed), lab)
    assert len(lab.attempts) < sum(len(slots(e)) for e in done)
    round_of = {slot.key: number for number, batch in enumerate(lab.rounds) for slot in batch}
    assert len(round_of) == sum(map(len, lab.rounds))
    for one in done:
        assert len({slot.key for slot in slots(one)}) == 2 * len(one.pairs)
        for pair in one.pairs:
            assert round_of[pair.control.key] == round_of[pair.candidate.key]
            assert pair.control.question == pair.candidate.question
            assert (pair.control.commit, pair.candidate.commit) == ("base", one.candidate.commit)


def test_controls_of_other_bases_or_situations_are_not_shared():
    def forks(id, call):
        site = Site(question="q0", situation=Situation(attempt=1, question="q0", call=call), attempts=1)
        return experiment(f"fix{id}", id=id, method="forks", sites=(site,))

    lab = Lab()
    done = rounds.run([forks(1, 0), forks(2, 1), forks(3, 0).model_copy(update={"base": "old"})], lab)
    assert len(lab.attempts) == sum(len(slots(e)) for e in done)


def test_a_replication_shares_neither_attempts_nor_seeds():
    original = experiment()
    copies = [
        original.model_copy(update={"id": 1 + n, "design": plan.replicate(original.design, n)})
        for n in (1, 2)
    ]
    every = [slot for done in rounds.run([original, *copies], Lab()) for slot in slots(done)]
    assert len({slot.key for slot in every}) == len({slot.seed for slot in every}) == len(every)


def test_either_side_may_go_first():
    firsts = Counter()
    for seed in range(200):
        rounds.run([experiment(seed=seed, cap=1)], lab := Lab())
        firsts[lab.rounds[0][0].commit] += 1
    assert 75 < firsts["base"] < 125


@pytest.mark.parametrize("budget", range(9))
def test_the_budget_is_kept_and_the_run_goes_on_later(budget):
    lab = Lab(budget=budget)
    done = rounds.run(family(1), lab)
    assert budget - 1 <= len(lab.attempts) <= budget
    assert judge(done[0]).stop == "unfinished"
    lab.budget = 1000
    assert judge(rounds.run(done, lab)[0]).verdict == "confirmed"


@pytest.mark.parametrize("seed", range(20))
def test_high_concurrency_is_used_and_no_pair_starts_after_the_one_that_passes(seed):
    lab = Lab(concurrency=64)
    (done,) = rounds.run([experiment(seed=seed)], lab)
    assert lab.busiest >= 12
    assert judge(done).uncounted == 0 or judge(done).stop == "futility"
    assert len(lab.attempts) == 2 * (judge(done).pairs + judge(done).uncounted)


@pytest.mark.parametrize("seed", range(20))
def test_running_again_is_free_and_extending_reopens_only_the_inconclusive(seed):
    lab = Lab()
    done = rounds.run(family(seed), lab)
    spent = len(lab.attempts)
    assert rounds.run(done, lab) == done and len(lab.attempts) == spent
    longer = rounds.run([e.model_copy(update={"design": plan.extend(e.design, 80)}) for e in done], lab)
    for old, new in zip(done, longer, strict=True):
        assert new.pairs[: len(old.pairs)] == old.pairs
        if judge(old).verdict == "inconclusive":
            assert len(old.pairs) < len(new.pairs) <= 80
        else:
            assert (judge(new).reason, judge(new).signs) == (judge(old).reason, judge(old).signs)


def test_pairs_go_where_the_control_keeps_failing():
    def draw(slot):
        return summary(3 * (slot.question == "q2"), question=slot.question)

    (done,) = rounds.run([experiment(extended=True)], Lab(draw))
    asked = Counter(pair.control.question for pair in done.pairs)
    assert asked["q2"] > 2 * (asked["q0"] + asked["q1"]) > 0


@pytest.mark.parametrize("size", [20, 60])
def test_the_whole_bank_is_gone_through_before_the_test_may_pass(size):
    bank = [summary(2, question=f"q{n}") for n in range(size)]
    design = plan.plan(bank, "c-truncated", options=plan.Options(bank=True, cap_is_default=True))
    (done,) = rounds.run([experiment().model_copy(update={"design": design})], Lab())
    assert sorted(pair.control.question for pair in done.pairs) == sorted(a.question for a in bank)
    assert judge(done).verdict == "confirmed"


def test_a_cap_that_the_user_chose_holds_and_part_of_the_bank_does_not_pass_for_all():
    bank = [summary(2, question=f"q{n}") for n in range(60)]
    design = plan.plan(bank, "c-truncated", options=plan.Options(bank=True, cap=30))
    assert "fewer than 60 pairs" in design.reason
    found = judge(rounds.run([experiment().model_copy(update={"design": design})], Lab())[0])
    assert (found.verdict, found.pairs, found.more.pairs) == ("inconclusive", 30, 30)


@pytest.mark.parametrize(
    "stopped", [{"refusal": Refusal(verdict="invalid", reason="exam")}, {"replay": Replay(rejection="same")}]
)
def test_a_stopped_candidate_costs_nothing(stopped):
    rounds.run([experiment().model_copy(update=stopped)], lab := Lab())
    assert not lab.attempts


def test_experiments_need_distinct_ids():
    with pytest.raises(ValueError, match="id of its own"):
        rounds.run([experiment(), experiment("other")], Lab())
