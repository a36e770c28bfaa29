"""When the evidence is enough: where an experiment stands after each pair."""

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import BenefitStop, Design
from tooltrial.router import benefit, signs
from tooltrial.router.benefit import BenefitTest, Gain
from tooltrial.router.evidence import Wealth
from tooltrial.router.signs import Result

Stop = Literal["passed", "harm", "futility", "cap", "unfinished"]

FUTILE = 0.1
"""Evidence so low that more pairs are a poor use of money."""
SUSPECT = 3
"""Evidence of harm at which no more attempts are advised."""
HOPE = 5
"""Futility supposes that the pairs left go as well as those so far would with this many more wins."""


class PairScore(NamedTuple):
    """What one pair adds to the tests."""

    sign: int = 0
    """On the target. Only an earned win counts."""
    plain: int = 0
    """The same, with both sides treated alike."""
    gain: Gain = Gain()


def outcome(design: Design, before: Summary, after: Summary) -> PairScore:
    gain = benefit.gain(before, after)
    return PairScore(signs.score(design, before, after), signs.plain(design, before, after), gain)


def best_outcome(design: Design, before: Summary | None, after: Summary | None) -> PairScore:
    """The most that an unfinished pair could still bring."""
    if after and not signs.sound(after):
        return PairScore()
    sign = int(before is None or signs.room(design, before) > 0)
    return PairScore(sign, sign, Gain(answer=1, size=1, steady=1))


class Standing(NamedTuple):
    """The test of the target and the test of the benefit, after the pairs that count."""

    design: Design
    benefit: BenefitTest
    better: Wealth = Wealth()
    worse: Wealth = Wealth()
    wins: int = 0
    stop: Stop = "unfinished"
    """Of the target's test."""
    judged: int = 0
    """The pairs that count for the target. Later ones count for the benefit alone."""
    pairs: int = 0
    over: bool = False
    """No more pairs are wanted."""

    def after(self, outcome: PairScore) -> "Standing":
        """The first pair that ends the experiment does so for good."""
        if self.over:
            return self
        new = self._replace(benefit=self.benefit.after(outcome.gain), pairs=self.pairs + 1)
        if self.stop == "unfinished":
            better, worse = self.better.after(outcome.sign), self.worse.after(-outcome.plain)
            new = new._replace(better=better, worse=worse, wins=self.wins + (outcome.sign > 0))
            new = new._replace(stop=new._stop(), judged=new.pairs)
        pursued = new.pairs < self.design.benefit_cap and new.benefit_stop == "unfinished"
        return new._replace(over=new.stop == "harm" or (new.stop != "unfinished" and not pursued))

    @property
    def evidence(self) -> float:
        """That the target went away."""
        return self.benefit.evidence() if self.design.by_benefit else self.better.evidence()

    @property
    def harm(self) -> float:
        """The evidence that the target or the answers got worse."""
        if self.design.by_benefit:
            return self.benefit.harm()
        return max(self.worse.evidence(), self.benefit.answers_worse.evidence())

    @property
    def benefit_stop(self) -> BenefitStop:
        design, test = self.design, self.benefit
        cap, harm = design.cap if design.by_benefit else benefit_cap(design), test.harm()
        if harm >= 1 / design.alpha:
            return "harmed"
        if test.shown(design.alpha):
            return "shown"
        suspect = self._on_pace(harm, cap)
        if not suspect and test.ruled_out(design.alpha):
            return "ruled-out"
        if self.pairs >= cap:
            return "cap"
        hope = 1 if design.extended else max((test.total + HOPE) / (self.pairs + HOPE), 0)
        lost = not design.extended and test.sizes.evidence() < FUTILE and test.more_right <= 0
        hopeless = test.evidence(hope, cap - self.pairs) < 1 / design.alpha
        return "futility" if not suspect and (lost or hopeless) else "unfinished"

    def _stop(self) -> Stop:
        design, harm = self.design, self.harm
        if harm >= 2 / design.alpha:
            return "harm"
        passes = self.benefit.shown(design.alpha) if design.by_benefit else self.evidence >= 1 / design.alpha
        if passes and self.pairs >= design.least:
            return "passed"
        if self.pairs >= design.cap:
            return "cap"
        goes_on = self.pairs < design.least or self._on_pace(harm, design.cap) or not self._futile()
        return "unfinished" if goes_on else "futility"

    def _on_pace(self, harm: float, cap: int) -> bool:
        """At its pace so far, the evidence of harm would decide by the cap. That comes before futility."""
        return math.pow(2 / self.design.alpha, min(self.pairs / cap, 1)) < harm

    def _futile(self) -> bool:
        """The evidence is too low, or even a hopeful run of wins would not pass before the cap."""
        design = self.design
        if design.by_benefit:
            return self.benefit_stop in ("ruled-out", "futility")
        hope = 1 if design.extended else (self.wins + HOPE) / (self.pairs + HOPE)
        at_best = self.better.after(1, math.floor(hope * (design.cap - self.pairs)))
        return at_best.evidence() < 1 / design.alpha or (not design.extended and self.evidence < FUTILE)


def benefit_cap(design: Design) -> int:
    """The most pairs for the benefit, if it is pursued. It needs more than the target does."""
    return max(design.benefit_cap or 2 * design.cap, design.cap)


def standings(design: Design, results: Iterable[Result]) -> list[Standing]:
    """Before the first pair, and after each pair that counts."""
    found = [Standing(design, benefit.start(design))]
    for result in results:
        if (new := found[-1].after(outcome(design, *result))) is found[-1]:
            break
        found.append(new)
    return found
