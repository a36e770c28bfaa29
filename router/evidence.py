"""Statistics on a sequence of signs: 1 for a win, -1 for a loss, 0 for a tie.

The evidence is the wealth of a gambler who starts with 1 and stakes a fixed share of it on a win in each
pair. If wins are no likelier than losses, it ever reaches 1 / alpha with a chance of at most alpha (Ville's
inequality), however the questions were chosen and whenever one stops.
"""

import functools
import math
from collections.abc import Iterable, Sequence

from tooltrial.model.experiment import Effect

BETS = {0.25: 0.1, 0.5: 0.3, 0.75: 0.35, 0.95: 0.25}
"""Each stake, with its part of the starting wealth. Bold ones end early; timid ones find a modest fix."""
MANY = 500
"""Pairs beyond which nobody would go on."""
_LARGEST_LOG = 700.0


@functools.lru_cache(maxsize=1 << 16)
def evidence(wins: float, losses: float, ties: float = 0, size: float = 0) -> float:
    """The evidence that the share of wins exceeds that of losses by more than `size`."""
    total = 0.0
    for stake, part in BETS.items():
        gain = wins * math.log1p(stake) + losses * math.log1p(-stake)
        fair = (wins + losses + ties) * math.log1p(stake * size)
        total += part * math.exp(min(gain - fair, _LARGEST_LOG))
    return total


def path(signs: Iterable[int]) -> list[float]:
    """The evidence after each pair."""
    wins = losses = 0
    values = []
    for sign in signs:
        wins += sign > 0
        losses += sign < 0
        values.append(evidence(wins, losses))
    return values


def pairs_needed(
    signs: Sequence[int], alpha: float, win: float = 1, lose: float = 0, most: int = MANY
) -> int:
    """The further pairs until the test passes, if these shares of them win and lose. At most `most`."""
    wins, losses = signs.count(1), signs.count(-1)
    enough = (n for n in range(1, most) if evidence(wins + n * win, losses + n * lose) >= 1 / alpha)
    return next(enough, most)


def effect(signs: Sequence[int], alpha: float) -> Effect:
    """The mean sign, with bounds that each fail with a chance of at most alpha at any time."""
    if not signs:
        return Effect(level=1 - 2 * alpha)
    wins, losses, ties = signs.count(1), signs.count(-1), signs.count(0)
    return Effect(
        wins=wins,
        losses=losses,
        size=(wins - losses) / len(signs),
        low=_lower_bound(wins, losses, ties, alpha),
        high=-_lower_bound(losses, wins, ties, alpha),
        level=1 - 2 * alpha,
    )


@functools.lru_cache(maxsize=1 << 12)
def _lower_bound(wins: int, losses: int, ties: int, alpha: float) -> float:
    """The largest size that the evidence rules out."""
    low, high = -1.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if evidence(wins, losses, ties, middle) >= 1 / alpha else (low, middle)
    return low


def sign_test(signs: Sequence[int]) -> float:
    """The chance of at least this many losses, if each decided pair were the toss of a coin."""
    losses = signs.count(-1)
    decided = losses + signs.count(1)
    return sum(math.comb(decided, k) for k in range(losses, decided + 1)) / (1 << decided)
