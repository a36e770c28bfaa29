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
    def __init__(self, draw=draw, concurrency=4, budget=10**6, lives=10**6):
        self.draw, self.concurrency, self.budget, self.lives = draw, concurrency, budget, lives
        self.attempts, self.stored, self.rounds = {}, {}, []

    def step(self):
        self.lives -= 1
        if self.lives < 0:
            raise Killed

    def save(self, experiments):
        self.step()
        self.stored |= {e.id: Experiment.model_validate_json(e.model_dump_json()) for e in experiments}

    def run(self, slots):
        self.rounds.append(list(slots))
        for slot in slots:
            if slot.key not in self.attempts:
                self.step()
                self.attempts[slot.key] = self.draw(slot)
        return [self.attempts[slot.key] for slot in slots]

    def affordable(self):
        return self.budget - len(self.attempts)
