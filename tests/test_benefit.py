import random

import pytest
from labs import TARGET, Lab, design, experiment, summary

from tooltrial.model.experiment import Situation
from tooltrial.router import benefit, plan, rounds
from tooltrial.router.verdict import judge


def took(tokens, failures=0, **fields):
    return summary(failures, tokens=tokens, **fields)


def verdict(results, **fields):
    return judge(experiment(results=results, **{"benefit_cap": 60, **fields}))


def noisy(share):
    """The fix removes the target, and multiplies the tokens by `share`."""

    def draw(slot):
        tokens = 10_000 * random.Random(slot.seed).lognormvariate(0, 0.2)
        fixed = slot.commit != "base"
        return took(round(tokens * (share if fixed else 1)), int(not fixed), question=slot.question)

    return draw


def test_a_saving_is_reported_in_each_unit_with_bounds():
    before = took(10_000, 1, steps=3, cost=0.2, seconds=60)
    found = verdict([(before, took(7_000, steps=2, cost=0.15, seconds=60))] * 6)
    assert (found.verdict, found.benefit, found.benefit_stop) == ("confirmed", "shown", "shown")
    assert [saving.unit for saving in found.savings] == ["dollars", "tokens", "steps", "calls", "seconds"]
    dollars, tokens, *_, seconds = found.savings
    assert 0 < tokens.low < tokens.saved == 3000 < tokens.high
    assert dollars.saved == pytest.approx(0.05) and seconds.low < 0 < seconds.high
    assert "$0.2000 on the base, and $0.1500 with the change (25% less)" in found.benefit_reason
    assert verdict([(before, took(7_000))] * 5).savings[0].low is None


def test_fewer_tokens_are_no_benefit_if_they_cost_more():
    found = verdict([(took(10_000, 1, cost=0.10), took(7_000, cost=0.116))] * 30)
    assert (found.verdict, found.benefit) == ("confirmed", "harmed")


@pytest.mark.parametrize("seed", range(10))
def test_a_small_saving_in_every_pair_is_shown_within_eight(seed):
    rng = random.Random(seed)
    results = [(took(10_000, 1), took(round(10_000 * rng.uniform(0.92, 0.97)))) for _ in range(8)]
    assert verdict(results).benefit == "shown" and verdict(results).savings[0].low > 0
    assert verdict(results, by_benefit=True).verdict == "confirmed"


def test_fewer_calls_are_no_benefit_if_they_take_as_many_tokens():
    found = verdict([(took(10_000, 1, calls=9), took(10_000, calls=2))] * 40)
    assert (found.verdict, found.benefit, found.benefit_stop) == ("confirmed", "unproven", "ruled-out")


@pytest.mark.parametrize("fields, unit", [({"steps": 2}, "steps"), ({}, "calls")])
def test_an_agent_that_reports_no_tokens_is_measured_in_steps_or_calls(fields, unit):
    found = verdict([(summary(1, steps=4, calls=9), summary(**fields))] * 6)
    assert (found.benefit, found.savings[0].unit) == ("shown", unit)


def test_many_small_savings_hide_neither_a_lost_answer_nor_a_far_higher_cost():
    saves = (took(10_000, 1), took(7_000))
    for bad in (took(100, grade="wrong"), took(900_000)):
        assert verdict([(took(10_000, 1), bad), *[saves] * 20]).benefit == "unproven"


def test_right_answers_are_a_benefit_whatever_they_cost():
    rescued, costlier = (took(10_000, 1, grade="wrong"), took(20_000)), (took(10_000, 1), took(20_000))
    sites = tuple(site.model_copy(update={"wrong": 1}) for site in design().sites)
    assert verdict([rescued, costlier] * 10, sites=sites).benefit == "shown"


@pytest.mark.parametrize("tokens, outcome", [(10_100, "ruled-out"), (13_000, "harmed")])
def test_only_a_cost_that_matters_is_harm(tokens, outcome):
    assert verdict([(took(10_000, 1), took(tokens))] * 60).benefit_stop == outcome


def test_giving_up_never_scores_more_than_going_on():
    rng = random.Random(0)
    for _ in range(1000):
        control = took(rng.randrange(1, 99), grade=rng.choice(["right", "wrong"]))
        finished = took(rng.randrange(1, 99))
        quitter = took(1, grade="wrong", complete=rng.random() < 0.5)
        assert benefit.gain(control, quitter).size <= min(benefit.gain(control, finished).size, 0)
    assert verdict([(took(10_000, 1), took(10, calls=0))] * 30).benefit == "unproven"


@pytest.mark.parametrize("share", [1, 0.8])
def test_the_bounds_hold_at_every_pair_at_once(share):
    rng, too_high, too_low = random.Random(0), 0, 0
    for _ in range(100):
        amounts = [[round(10_000 * s * rng.lognormvariate(0, 0.3)) for s in (1, share)] for _ in range(24)]
        results = [(took(old, calls=0), took(new, calls=0)) for old, new in amounts]
        found = [benefit.savings(results[:pairs], 0.05)[0] for pairs in range(6, 25, 3)]
        too_high += any(saving.low / saving.before > 1 - share for saving in found)
        too_low += any(saving.high / saving.before < 1 - share for saving in found)
    assert max(too_high, too_low) <= 5


@pytest.mark.parametrize("seed", range(5))
def test_pursuing_the_benefit_keeps_the_verdict_and_stops_when_it_is_settled(seed):
    lab = Lab(noisy(0.8))
    (first,) = rounds.run([experiment(seed=seed)], lab)
    pursued = first.model_copy(update={"design": plan.pursue(first.design, [summary()])})
    found = judge(rounds.run([pursued], lab)[0])
    assert (found.verdict, found.pairs, found.evidence) == ("confirmed", 6, judge(first).evidence)
    assert found.benefit == "shown" and found.benefit_evidence[-1] >= found.threshold
    assert len(lab.attempts) == 2 * len(found.benefit_evidence)


def test_a_budget_leaves_the_benefit_open_and_says_how_to_go_on():
    found = judge(rounds.run([experiment(benefit_cap=60)], Lab(noisy(0.95), budget=16))[0])
    assert (found.verdict, found.benefit_stop) == ("confirmed", "unfinished")
    assert "--until benefit" in found.benefit_reason


def test_forks_of_an_agent_that_is_always_right_are_judged_by_what_they_cost():
    baseline = [took(9000, int(n == 0), id=n, question=f"q{n // 2}") for n in range(20)]
    situations = [Situation(attempt=0, question="q0", call=0)]
    planned = plan.plan(
        baseline, TARGET, situations, options=plan.Options(until="benefit", cap_is_default=True)
    )
    assert (planned.method, planned.cap) == ("forks", 60)
    for share, expected in ((0.7, "confirmed"), (1, "inconclusive"), (1.5, "rejected")):
        (done,) = rounds.run([experiment().model_copy(update={"design": planned})], Lab(noisy(share)))
        assert judge(done).verdict == expected
