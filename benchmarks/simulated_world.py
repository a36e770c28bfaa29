"""A made-up agent and bank, with failure rates like those in the paper's baseline.

Each of 30 questions has its own rate of each failure, drawn from a gamma distribution, and an attempt's
counts are Poisson. The shapes and scales are moment fits to the two repeats of the baseline in Kini, "What
Makes a Command-Line Interface Agent-Friendly?" (nilenso, 2026), as are its $0.26 and five minutes an attempt.
Tokens grow with the calls, and vary by a fifth besides.
"""

import heapq
import math
import random
from collections import deque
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
    times: float = 1
    """It multiplies the rate of the failure by this."""
    only: frozenset[str] | None = None
    """The questions on which it acts, if not all."""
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


class Clock:
    """The router's AttemptMaker, in simulated time. An attempt takes from 1 to 10, evenly on a log scale."""

    def __init__(self, rng: random.Random, concurrency: int) -> None:
        self.rng, self.concurrency = rng, concurrency
        self.time, self.spent, self.tokens = 0.0, 0, 0
        self._waiting: deque[Slot] = deque()
        self._running: list[tuple[float, str, Summary]] = []

    def attempt(self, commit: str, question: str, time: int = 0, fork: bool = False, id: int = 0) -> Summary:
        raise NotImplementedError

    def save(self, experiments: Sequence[Experiment]) -> None:
        """Nothing is resumed here, so nothing needs storing."""

    def idle(self) -> bool:
        return len(self._waiting) + len(self._running) < self.concurrency

    def affordable(self) -> int:
        return 10**6

    def start(self, slots: Sequence[Slot]) -> None:
        self._waiting += slots

    def wait(self) -> dict[str, Summary]:
        while self._waiting and len(self._running) < self.concurrency:
            slot = self._waiting.popleft()
            self.spent += 1
            made = self.attempt(slot.commit, slot.question, self.spent, fork=bool(slot.situation))
            self.tokens += made.tokens
            heapq.heappush(self._running, (self.time + 10 ** self.rng.random(), slot.key, made))
        if not self._running:
            return {}
        self.time, key, made = heapq.heappop(self._running)
        return {key: made}


class Lab(Clock):
    """One bank and its attempts."""

    def __init__(self, rng: random.Random, world: World, edits: dict[str, Edit], concurrency: int) -> None:
        super().__init__(rng, concurrency)
        self.world, self.edits = world, {"base": PLACEBO, **edits}
        self.rates = {
            question: [rng.gammavariate(*GAMMA[label]) for label in (world.label, "c-unknown", "A")]
            for question in QUESTIONS
        }

    def attempt(self, commit: str, question: str, time: int = 0, fork: bool = False, id: int = 0) -> Summary:
        world, edit, chance = self.world, self.edits[commit], self.rng.random
        if edit.only is not None and question not in edit.only:
            edit = PLACEBO
        rate, unknown_rate, error_rate = self.rates[question]
        met = 1 if fork else self._poisson(rate * edit.times * world.drift**time)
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
            tokens=round(4000 * (2 + sum(labels.values())) * self.rng.lognormvariate(0, 0.2)),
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


# Calls, tokens, and whether it met the trap. They are a strong model's attempts on botmap's Malta questions.
MALTA = {
    "base": [
        *[(7, 15158, 1), (5, 11151, 1), (4, 10447, 1), (7, 15399, 1), (6, 14446, 1), (6, 14497, 1)],
        *[(5, 11167, 1), (6, 14420, 1), (5, 14412, 1), (5, 10653, 1), (6, 14380, 1), (4, 10486, 0)],
        *[(4, 10513, 1), (5, 11179, 1), (3, 10388, 0), (6, 15293, 1), (8, 15905, 1), (7, 14584, 1)],
        *[(5, 11213, 1), (5, 10489, 1)],
    ],
    "root-fix": [
        *[(5, 11217, 0), (4, 10541, 0), (5, 15055, 0), (4, 10477, 0), (4, 11082, 0), (5, 11270, 0)],
        *[(4, 10449, 0), (5, 10710, 0)],
    ],
}


class MaltaLab(Clock):
    """An agent that is always right. Each attempt is one of MALTA's, drawn at random, with 2% more noise.

    Three of the 16 questions hold the trap. The commit `label` removes the trap alone. `fifth` also saves a
    fifth of the tokens and calls of the attempts that met it, and `root-fix` draws from that fix's own
    attempts. `quit`, `guess` and `hang` cut two attempts in five short, and one guess in ten is right.
    """

    BANK, TRAPPED, LABEL = QUESTIONS[:16], QUESTIONS[:3], "c-wrong-entity"

    def attempt(self, commit: str, question: str, time: int = 0, fork: bool = False, id: int = 0) -> Summary:
        rng, trapped = self.rng, question in self.TRAPPED
        calls, tokens, met = rng.choice(MALTA["root-fix" if commit == "root-fix" and trapped else "base"])
        met *= trapped
        cut_short = commit in ("quit", "guess", "hang") and rng.random() < 0.4
        share = rng.random() if cut_short else 0.8 if commit == "fifth" and met else 1
        return Summary(
            id=id,
            question=question,
            complete=not (cut_short and commit == "hang"),
            grade="right" if not cut_short or (commit == "guess" and rng.random() < 0.1) else "wrong",
            calls=int(calls * share + rng.random()),
            labels={self.LABEL: met} if commit in ("base", "placebo") else {},
            tokens=round(tokens * share * rng.lognormvariate(0, 0.02)),
        )


class SteadyLab(Clock):
    """An agent whose cost varies by 1.5%, as that of forks does. Any commit but the base saves 6%."""

    def attempt(self, commit: str, question: str, time: int = 0, fork: bool = False, id: int = 0) -> Summary:
        base = commit == "base"
        tokens = round(10_000 * (1 if base else 0.94) * self.rng.lognormvariate(0, 0.015))
        labels = {MaltaLab.LABEL: int(base)}
        return Summary(id=id, question=question, grade="right", calls=4, labels=labels, tokens=tokens)
