"""A lab with a store in memory, whose attempts are drawn from their slots' seeds."""

import random

from tooltrial.model.attempt import Summary
from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Design, Experiment, Pair, Site, Slot

TARGET = "c-truncated"


class Killed(Exception):
    pass


def summary(failures=0, grade="right", question="q0", labels=None, **fields):
    labels = {TARGET: failures, **(labels or {})}
    return Summary(question=question, grade=grade, labels=labels, **{"calls": 5, **fields})


def design(**fields):
    sites = tuple(Site(question=f"q{n}", attempts=2, failing=2, failures=4) for n in range(3))
    return Design(**{"target": TARGET, "sites": sites, "recurrence": 0.8, **fields})


def experiment(commit="fix", results=(), id=1, **fields):
    pairs = tuple(
        Pair(
            index=n,
            control=Slot(key=f"b{n}", commit="base", question="q0", seed=0),
            candidate=Slot(key=f"a{n}", commit=commit, question="q0", seed=1),
            before=before,
            after=after,
        )
        for n, (before, after) in enumerate(results)
    )
    candidate = Candidate(branch=commit, commit=commit, target=TARGET)
    return Experiment(id=id, candidate=candidate, base="base", design=design(**fields), pairs=pairs)


def draw(slot):
    """Commits named fix* seldom fail; all others are alike."""
    rng = random.Random(slot.seed)
    rate = 0.02 if slot.commit.startswith("fix") else 0.6
    grade = "right" if rng.random() < 0.85 else "wrong"
    return summary(sum(rng.random() < rate for _ in range(3)), grade, slot.question)


class Lab:
    """An AttemptMaker with a clock of its own. `timing` seeds how long attempts take, from 1 to 10."""

    def __init__(self, draw=draw, concurrency=4, budget=10**6, lives=10**6, timing=0):
        self.draw, self.concurrency, self.budget, self.lives = draw, concurrency, budget, lives
        self.attempts, self.stored, self.rounds = {}, {}, []
        self.rng, self.clock, self.busiest = random.Random(timing), 0, 0
        self.waiting, self.running, self.ended = [], [], {}

    def step(self):
        self.lives -= 1
        if self.lives < 0:
            self.waiting, self.running, self.ended = [], [], {}
            raise Killed

    def save(self, experiments):
        self.step()
        self.stored |= {e.id: Experiment.model_validate_json(e.model_dump_json()) for e in experiments}

    def idle(self):
        return not self.ended and len(self.waiting + self.running) < self.concurrency

    def affordable(self):
        return self.budget - len(self.attempts) - len(self.waiting + self.running)

    def start(self, slots):
        self.rounds.append(list(slots))
        self.ended |= {slot.key: self.attempts[slot.key] for slot in slots if slot.key in self.attempts}
        self.waiting += [slot for slot in slots if slot.key not in self.attempts]

    def wait(self):
        while self.waiting and len(self.running) < self.concurrency:
            self.running.append((self.clock + 10 ** self.rng.random(), self.waiting.pop(0)))
        self.busiest = max(self.busiest, len(self.running))
        if self.running and not self.ended:
            self.step()
            self.running.sort(key=lambda entry: entry[0])
            self.clock, slot = self.running.pop(0)
            assert slot.key not in self.attempts, "paid for twice"
            self.ended[slot.key] = self.attempts[slot.key] = self.draw(slot)
        ended, self.ended = self.ended, {}
        return ended
