import random
from collections import Counter

import pytest

from tooltrial.router.evidence import Wealth, effect, pairs_needed, path, sign_test


def evidence(wins, losses):
    return Wealth().after(1, wins).after(-1, losses).evidence()


@pytest.mark.parametrize("alpha", [0.05, 0.01])
def test_a_fair_coin_seldom_passes_however_long_one_waits(alpha):
    alive, passed = {0: 1.0}, 0.0
    for tosses in range(1, 301):
        after = Counter()
        for wins, chance in alive.items():
            after[wins] += chance / 2
            after[wins + 1] += chance / 2
        alive = {wins: chance for wins, chance in after.items() if evidence(wins, tosses - wins) < 1 / alpha}
        passed = 1 - sum(alive.values())
    assert alpha / 2 < passed < alpha


def test_ties_leave_the_evidence_alone():
    assert path([0, 1, 0, -1]) == pytest.approx([1, 1.675, 1.675, 0.496250])


def test_six_straight_wins_pass():
    assert (pairs_needed([], 0.05), pairs_needed([1, 0, 1], 0.05), pairs_needed([], 0.01)) == (6, 4, 9)


@pytest.mark.parametrize("win, lose", [(0.3, 0.3), (0.7, 0.05), (0.1, 0.6)])
def test_the_bounds_hold_at_every_pair_at_once(win, lose):
    rng, low, high = random.Random(0), 0, 0
    for _ in range(400):
        signs = rng.choices([1, -1, 0], [win, lose, 1 - win - lose], k=25)
        effects = [effect(signs[:n], 0.05) for n in range(1, 26)]
        low += any(e.low > win - lose for e in effects)
        high += any(e.high < win - lose for e in effects)
    assert max(low, high) <= 0.05 * 400


def test_the_bounds_agree_with_the_test_and_narrow():
    assert effect([1] * 5, 0.05).low < 0 < effect([1] * 6, 0.05).low
    wide = effect([1, -1, 0] * 200, 0.05)
    assert -0.15 < wide.low < wide.size == 0 < wide.high < 0.15


def test_very_long_runs_stay_finite():
    assert effect([1] * 5000, 0.05).low > 0.99
    assert sign_test([1, -1] * 1000) == pytest.approx(0.509, abs=0.001)


def test_the_sign_test_is_exact():
    assert (sign_test([]), sign_test([-1] * 5 + [0]), sign_test([-1] * 7 + [1])) == (1, 1 / 32, 9 / 256)
