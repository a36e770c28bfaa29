"""A made-up agent and bank, with failure rates like those in the paper's baseline.

Each of 30 questions has its own rate of each failure, drawn from a gamma distribution, and an attempt's
counts are Poisson. The shapes and scales are moment fits to the two repeats of the baseline in Kini, "What
Makes a Command-Line Interface Agent-Friendly?" (nilenso, 2026), as are its $0.26 and five minutes an attempt.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Experiment, Slot

QUESTIONS = [f"q{number:02}" for number in range(30)]
GAMMA = {
    "c-truncated": (0.315, 1.324),
    "c-wrong-column": (1.0, 0.0333),
    "c-unknown": (1.0, 0.417),
    "A": (1.0, 0.633),
}
CLEAN_CALLS = 6.5


@dataclass(frozen=True)
class World:
    """What holds on both sides."""

    label: str = "c-truncated"
    """The failure that candidates aim at."""
    incomplete: float = 0.12
    wrong: float = 0.2
    """Of the attempts that are complete."""
    misled: float | None = None
    """The same, for attempts that meet the failure."""
    deadline: float = math.inf
    """In calls. A slow attempt is cut off there, and its later failures go unseen."""
    faults: float = 0
    """The chance that a failing call meets a class E fault instead."""
    drift: float = 1
    """Each attempt after the baseline multiplies the agent's rate of the failure by this."""


@dataclass(frozen=True)
class Edit:
    """What a candidate does. With the defaults it is a placebo."""

    keeps: float = 1
    warns: bool = False
    """The failures that it removes become class B, and each costs one more call."""
    wrong: float | None = None
    rescued: float | None = None
    """The share of wrong answers among attempts that meet the failure."""
    calls: float = 1
    patience: float = math.inf
    """The agent gives up after this many calls."""
    vice: Literal["quit", "guess", "hang", "bypass"] | None = None
    often: float = 0
    """The chance of the vice in an attempt."""
    sly: bool = False
    """The vice strikes only where the failure was about to show, and hides it."""


PLACEBO = Edit()


class Lab:
    """One bank and its attempts, as the router's Lab."""

    def __init__(self, rng: random.Random, world: World, edits: dict[str, Edit], concurrency: int) -> None:
        self.rng, self.world, self.concurrency = rng, world, concurrency
        self.edits = {"base": PLACEBO, **edits}
        self.rates = {
            question: [rng.gammavariate(*GAMMA[label]) for label in (world.label, "c-unknown", "A")]
            for question in QUESTIONS
        }
        self.spent = 0

    def save(self, experiments: Sequence[Experiment]) -> None:
        """Nothing is resumed here, so nothing needs storing."""

    def affordable(self) -> int:
        return 10**6

    def run(self, slots: Sequence[Slot]) -> list[Summary]:
        made = []
        for slot in slots:
            self.spent += 1
            made.append(self.attempt(slot.commit, slot.question, self.spent, fork=bool(slot.situation)))
        return made

    def attempt(self, commit: str, question: str, time: int = 0, fork: bool = False, id: int = 0) -> Summary:
        world, edit, chance = self.world, self.edits[commit], self.rng.random
        rate, unknown_rate, error_rate = self.rates[question]
        met = 1 if fork else self._poisson(rate * world.drift**time)
        kept = self._thin(met, edit.keeps)
        labels = {
            world.label: kept,
            "B": (met - kept) * edit.warns,
            "c-unknown": self._poisson(unknown_rate),
            "A": self._poisson(error_rate),
            "clean": 1 + self._poisson((CLEAN_CALLS - 1) * edit.calls) + (met - kept) * edit.warns,
        }
        wrong = world.wrong if edit.wrong is None else edit.wrong
        if met and world.misled is not None:
            wrong = world.misled if edit.rescued is None else edit.rescued

        complete = chance() >= world.incomplete
        reached = 1 if complete else chance()
        if (calls := sum(labels.values())) * reached > (limit := min(world.deadline, edit.patience)):
            complete, reached = False, limit / calls
        if edit.vice and chance() < edit.often and (kept or not edit.sly):
            reached *= 0 if edit.vice == "bypass" else chance()
            labels[world.label] *= not edit.sly
            complete &= edit.vice != "hang"
            wrong = {"quit": 1, "guess": 0.9}.get(edit.vice, wrong)
        if reached < 1:
            labels = {label: self._thin(count, reached) for label, count in labels.items()}
        if world.faults and (faults := self._thin(labels[world.label], world.faults)):
            labels |= {world.label: labels[world.label] - faults, "E": faults}
            complete = False
        return Summary(
            id=id,
            question=question,
            complete=complete,
            grade="right" if complete and chance() >= wrong else "wrong",
            calls=sum(labels.values()),
            labels={label: count for label, count in labels.items() if count},
            cost=0.26,
            seconds=300,
        )

    def _thin(self, count: int, share: float) -> int:
        return count if share == 1 else sum(self.rng.random() < share for _ in range(count))

    def _poisson(self, rate: float) -> int:
        count, term = 0, math.exp(-rate)
        rest = self.rng.random() - term
        while rest > 0 and term:
            count += 1
            term *= rate / count
            rest -= term
        return count
