"""Statistics on a sequence of scores, one for each pair: from 1 for a full win to -1 for a full loss.

The evidence is the wealth of a gambler who starts with 1 and stakes a fixed share of it on each score. If
the mean score is not above zero, it ever reaches 1 / alpha with a chance of at most alpha (Ville's
inequality), however the questions were chosen and whenever one stops.
"""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from tooltrial.model.experiment import Effect

BETS = {0.25: 0.1, 0.5: 0.3, 0.75: 0.35, 0.95: 0.25}
"""Each stake, with its part of the starting wealth. Bold ones end early; timid ones find a modest fix."""
MANY = 500
"""Pairs beyond which nobody would go on."""
_LARGEST_LOG = 700.0


class Wealth(NamedTuple):
    """The gambler's wealth after some pairs."""

    logs: tuple[float, ...] = tuple(map(math.log, BETS.values()))
    """Of the part that is bet at each stake."""
    pairs: float = 0

    def after(self, score: float, times: float = 1) -> "Wealth":
        if not score:
            return Wealth(self.logs, self.pairs + times)
        logs = [log + times * math.log1p(stake * score) for stake, log in zip(BETS, self.logs, strict=True)]
        return Wealth(tuple(logs), self.pairs + times)

    def evidence(self, size: float = 0) -> float:
        """That the mean score is above `size`."""
        logs = self.after(size, -self.pairs).logs if size else self.logs
        return sum(map(math.exp, logs)) if max(logs) < _LARGEST_LOG else math.inf


def wealth(scores: Sequence[float]) -> Wealth:
    logs = [math.log(part) + sum([math.log1p(stake * s) for s in scores]) for stake, part in BETS.items()]
    return Wealth(tuple(logs), len(scores))


def path(scores: Iterable[float]) -> list[float]:
    """The evidence after each pair."""
    return [each.evidence() for each in accumulate(scores, Wealth.after, initial=Wealth())][1:]


def pairs_needed(
    scores: Sequence[float], alpha: float, win: float = 1, lose: float = 0, most: int = MANY
) -> int:
    """The further pairs until the test passes, if these shares of them win and lose. At most `most`."""
    now = wealth(scores)
    enough = (n for n in range(1, most) if now.after(1, n * win).after(-1, n * lose).evidence() >= 1 / alpha)
    return next(enough, most)


def effect(scores: Sequence[float], alpha: float) -> Effect:
    """The mean score, with bounds that each fail with a chance of at most alpha at any time."""
    return _effect(tuple(sorted(scores)), alpha)


@functools.lru_cache(maxsize=1 << 12)
def _effect(scores: tuple[float, ...], alpha: float) -> Effect:
    if not scores:
        return Effect(level=1 - 2 * alpha)
    return Effect(
        wins=sum(score > 0 for score in scores),
        losses=sum(score < 0 for score in scores),
        size=sum(scores) / len(scores),
        low=lower_bound(wealth(scores).evidence, alpha),
        high=-lower_bound(wealth([-score for score in scores]).evidence, alpha),
        level=1 - 2 * alpha,
    )


def lower_bound(evidence: Callable[[float], float], alpha: float, low: float = -1, high: float = 1) -> float:
    """The largest size that is ruled out, given the evidence that the truth is above each size."""
    for _ in range(16):
        middle = (low + high) / 2
        low, high = (middle, high) if evidence(middle) >= 1 / alpha else (low, middle)
    return low


def sign_test(signs: Sequence[int]) -> float:
    """The chance of at least this many losses, if each decided pair were the toss of a coin."""
    losses = signs.count(-1)
    decided = losses + signs.count(1)
    return sum(math.comb(decided, k) for k in range(losses, decided + 1)) / (1 << decided)
