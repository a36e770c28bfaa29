"""Whether the agent does better: a right answer first, then what it cost. No label is used."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Design, Measure, Saving
from tooltrial.router import signs
from tooltrial.router.evidence import Wealth, lower_bound, wealth
from tooltrial.router.signs import Result

FULL_WIN = math.log(1.25)
"""Saving a fifth of the cost counts as much as a pair can. A smaller saving counts in proportion."""
WORTHWHILE = 0.2
"""The least mean score worth paying to show: a saving of about 4%, or one more right answer in five."""
MEASURES: tuple[Measure, ...] = get_args(Measure)

Unit = Literal["tokens", "dollars", "seconds", "steps", "calls"]
_AMOUNTS: dict[Unit, Callable[[Summary], float]] = {
    "tokens": lambda attempt: attempt.tokens,
    "steps": lambda attempt: attempt.steps,
    "calls": lambda attempt: attempt.calls,
    "dollars": lambda attempt: attempt.cost or 0,
    "seconds": lambda attempt: attempt.seconds,
}


def measure(attempts: Sequence[Summary]) -> Measure:
    """The best measure of cost that the agent reports. Calls come last: one step may chain many."""
    return next((name for name in MEASURES if all(map(_AMOUNTS[name], attempts))), "calls")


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


def gain(before: Summary, after: Summary) -> Gain:
    """A wrong answer scores no more than any right one would have, so giving up early never pays."""
    answer, sound = signs.by_answer(before, after), signs.sound(after)
    amount = _AMOUNTS[measure((before, after))]
    old, new = amount(before), amount(after)
    if not (signs.right(before) and signs.right(after) and old and new):
        return Gain(answer, answer, 0, sound)
    return Gain(0, _score(math.log(old / new)), old - new if sound else min(old - new, 0), sound)


def _score(log_ratio: float) -> float:
    return max(-1.0, min(1.0, log_ratio / FULL_WIN))


class BenefitTest(NamedTuple):
    """Two bets that the agent does better, one on sizes and one on answers alone, and the two against."""

    on_answers: float
    """The part of the starting wealth that is bet on answers alone, which no cost can then outweigh."""
    sizes: Wealth = Wealth()
    answers: Wealth = Wealth()
    sizes_worse: Wealth = Wealth()
    answers_worse: Wealth = Wealth()
    more_right: int = 0
    """Right answers of the candidate, less those of the control."""
    saved: float = 0
    total: float = 0
    """Of the scores."""

    def after(self, gain: Gain) -> "BenefitTest":
        size, answer = (gain.size, gain.answer) if gain.sound else (min(gain.size, 0), min(gain.answer, 0))
        return BenefitTest(
            self.on_answers,
            self.sizes.after(size),
            self.answers.after(answer),
            self.sizes_worse.after(-gain.size),
            self.answers_worse.after(-gain.answer),
            self.more_right + answer,
            self.saved + gain.saved,
            self.total + size,
        )

    def evidence(self, score: float = 0, times: float = 0) -> float:
        """Now, or after more pairs with this score."""
        sizes, answers = (bet.after(score, times).evidence() for bet in (self.sizes, self.answers))
        return (1 - self.on_answers) * sizes + self.on_answers * answers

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


def in_words(saving: Saving) -> str:
    """A sentence on a saving in tokens, steps or calls."""
    form = ",.0f" if saving.unit == "tokens" else ".1f"
    before, after = f"{saving.before:{form}}", f"{saving.after:{form}}"
    change = f"{abs(saving.share):.0%} {'fewer' if saving.saved >= 0 else 'more'}"
    sentence = (
        f"A right answer took {before} {saving.unit} on the base, and {after} with the change ({change})"
    )
    if saving.low is None or saving.high is None:
        return f"{sentence}."
    return f"{sentence}; a typical task saves between {saving.low:z{form}} and {saving.high:z{form}}."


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
        return wealth([_score(ratio - taken) for ratio in ratios]).evidence()

    return lower_bound(evidence, alpha, min(ratios) - FULL_WIN, max(ratios))
