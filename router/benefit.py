"""Whether the agent does better: a right answer first, then what it cost. No label is used."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Design, Saving
from tooltrial.router import signs
from tooltrial.router.evidence import Wealth, lower_bound, wealth
from tooltrial.router.signs import Result

FULL_WIN = math.log(1.25)
"""Saving a fifth of the cost counts as much as a pair can. A smaller saving counts in proportion."""
STEADY_WIN = math.log(1.03)
"""The same for a second bet, which shows a small saving soon if it comes in nearly every pair."""
WORTHWHILE = 0.2
"""The least mean score worth paying to show: a saving of about 4%, or one more right answer in five."""

Unit = Literal["dollars", "tokens", "steps", "calls", "seconds"]
_AMOUNTS: dict[Unit, Callable[[Summary], float]] = {
    "dollars": lambda attempt: attempt.cost or 0,
    "tokens": lambda attempt: attempt.tokens,
    "steps": lambda attempt: attempt.steps,
    "calls": lambda attempt: attempt.calls,
    "seconds": lambda attempt: attempt.seconds,
}
_MEASURES: tuple[Unit, ...] = ("dollars", "tokens", "steps")
"""The first that both sides report is the cost, or else calls. Only a price weighs cached tokens rightly."""


class Gain(NamedTuple):
    """What one pair says of the benefit."""

    answer: int = 0
    """1 if only the candidate's answer is right, and -1 if only the control's."""
    size: float = 0
    """The answer's sign, or between two right answers the saving, from -1 to 1."""
    saved: float = 0
    """Between two right answers, in the measure's unit."""
    sound: bool = True
    """A candidate attempt that is not can lose or tie, never win."""
    steady: float = 0
    """As `size`, on the scale of STEADY_WIN."""


def gain(before: Summary, after: Summary) -> Gain:
    """A wrong answer scores no more than any right one would have, so giving up early never pays."""
    answer, sound = signs.by_answer(before, after), signs.sound(after)
    amount = _AMOUNTS[next((u for u in _MEASURES if _AMOUNTS[u](before) and _AMOUNTS[u](after)), "calls")]
    old, new = amount(before), amount(after)
    if not (signs.right(before) and signs.right(after) and old and new):
        return Gain(answer, answer, 0, sound, answer)
    ratio, saved = math.log(old / new), old - new if sound else min(old - new, 0)
    return Gain(0, _score(ratio, FULL_WIN), saved, sound, _score(ratio, STEADY_WIN))


def _score(log_ratio: float, full: float) -> float:
    return max(-1.0, min(1.0, log_ratio / full))


class BenefitTest(NamedTuple):
    """Three bets that the agent does better, on sizes, steadiness and answers alone, and two against."""

    on_answers: float
    """The part of the starting wealth that is bet on answers alone, which no cost can then outweigh."""
    sizes: Wealth = Wealth()
    steady: Wealth = Wealth()
    answers: Wealth = Wealth()
    sizes_worse: Wealth = Wealth()
    answers_worse: Wealth = Wealth()
    more_right: int = 0
    """Right answers of the candidate, less those of the control."""
    saved: float = 0
    total: float = 0
    """Of the scores."""

    def after(self, gain: Gain) -> "BenefitTest":
        size, steady, answer = (min(s, gain.sound) for s in (gain.size, gain.steady, gain.answer))
        return BenefitTest(
            self.on_answers,
            self.sizes.after(size),
            self.steady.after(steady),
            self.answers.after(answer),
            self.sizes_worse.after(-gain.size),
            self.answers_worse.after(-gain.answer),
            self.more_right + int(answer),
            self.saved + gain.saved,
            self.total + size,
        )

    def evidence(self, score: float = 0, times: float = 0) -> float:
        """Now, or after more pairs with this score."""
        sizes, steady, answers = (
            bet.after(score, times).evidence() for bet in (self.sizes, self.steady, self.answers)
        )
        return (1 - self.on_answers) * (sizes + steady) / 2 + self.on_answers * answers

    def shown(self, alpha: float) -> bool:
        """Many small savings must not hide a lost answer, or a few attempts that cost far more."""
        return (self.more_right, self.saved) > (0, 0) and self.evidence() >= 1 / alpha

    def harm(self) -> float:
        """The evidence that the agent does worse. A cost is no harm if it is slight, or buys answers."""
        costlier = self.sizes_worse.evidence(WORTHWHILE) if (self.more_right, self.saved) < (0, 0) else 0
        return max(self.answers_worse.evidence(), costlier)

    def ruled_out(self, alpha: float) -> bool:
        return all(bet.evidence(-WORTHWHILE) >= 1 / alpha for bet in (self.sizes_worse, self.answers_worse))


def start(design: Design) -> BenefitTest:
    """The more of its baseline answers were wrong, the more is bet on answers."""
    wrong = sum(site.wrong for site in design.sites) / max(sum(site.attempts for site in design.sites), 1)
    return BenefitTest(on_answers=min(max(2 * wrong, 0.1), 0.8))


def savings(results: Sequence[Result], alpha: float) -> tuple[Saving, ...]:
    """In each unit that the agent reports, over the pairs of two right answers. The one tested is first."""
    right = [result for result in results if all(map(signs.right, result))]
    found = []
    for unit, amount in _AMOUNTS.items():
        amounts = [(amount(before), amount(after)) for before, after in right]
        if reported := [pair for pair in amounts if all(pair)]:
            found.append(_saving(unit, reported, alpha))
    return tuple(found)


def in_words(results: Sequence[Result], found: Sequence[Saving]) -> str:
    """Sentences on the right answers of some pairs, and on the saving that was tested."""
    if not results:
        return ""
    right = [sum(map(signs.right, side)) for side in zip(*results, strict=True)]
    answers = f"Right answers went from {right[0]} to {right[1]} of {len(results)}."
    if not found:
        return answers
    saving = found[0]
    form = {"dollars": "${:z,.4f}", "tokens": "{:z,.0f} tokens"}.get(saving.unit, f"{{:z.1f}} {saving.unit}")
    before, after = form.format(saving.before), form.format(saving.after)
    change = f"{abs(saving.share):.0%} {'less' if saving.saved >= 0 else 'more'}"
    sentences = f"{answers} A right answer took {before} on the base, and {after} with the change ({change})"
    if saving.low is None or saving.high is None:
        return f"{sentences}."
    low, high = saving.low / saving.before, saving.high / saving.before
    return f"{sentences}; a typical task saves between {low:z.0%} and {high:z.0%}."


def _saving(unit: Unit, amounts: list[tuple[float, float]], alpha: float) -> Saving:
    before, after = (fmean(side) for side in zip(*amounts, strict=True))
    saving = Saving(
        unit=unit, pairs=len(amounts), before=before, after=after, saved=before - after, level=1 - 2 * alpha
    )
    if Wealth().after(1, len(amounts)).evidence() < 1 / alpha:
        return saving
    ratios = [math.log(old / new) for old, new in amounts]
    least, most = _least(ratios, alpha), -_least([-ratio for ratio in ratios], alpha)
    return saving.model_copy(
        update={"low": -before * math.expm1(-least), "high": -before * math.expm1(-most)}
    )


def _least(ratios: list[float], alpha: float) -> float:
    """The largest log ratio that could be taken off every pair, with the test still showing a saving."""

    def evidence(taken: float) -> float:
        bets = ([_score(ratio - taken, full) for ratio in ratios] for full in (FULL_WIN, STEADY_WIN))
        return fmean(wealth(scores).evidence() for scores in bets)

    return lower_bound(evidence, alpha, min(ratios) - FULL_WIN, max(ratios))
