"""Which pairs start next, until each experiment has its verdict.

A round is one more pair for each experiment. The next starts as soon as a slot is free and it is needed,
without waiting for the last to end.
"""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence

from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Design, Experiment, Pair, Site, Situation, Slot
from tooltrial.router import signs
from tooltrial.router.loop import AttemptMaker, filled, make_pairs, seed_of
from tooltrial.router.standing import PairScore, best_outcome, outcome, standings

Start = tuple[str, Situation | None]
"""Where a pair starts: a question, and the situation if it is a fork."""


def run(experiments: Sequence[Experiment], maker: AttemptMaker) -> list[Experiment]:
    """Run stored experiments until each has a verdict or the budget ends. Returns them in the same order."""
    if len({experiment.id for experiment in experiments}) < len(experiments):
        raise ValueError("Each experiment needs an id of its own.")
    made: dict[str, Summary] = {}
    tests = [_Test(e, e.design, made) for e in experiments if e.design and not _stopped(e)]
    tests.sort(key=lambda test: (test.experiment.candidate.commit, test.design.target, test.design.replica))

    def more() -> list[Pair]:
        for test in tests:
            test.count_finished()
        if added := _next_round(tests, maker):
            maker.save([test.so_far() for test in added])
        return [test.pairs[-1] for test in added]

    make_pairs([pair for test in tests if not test.standing.over for pair in test.pairs], more, maker, made)
    for test in tests:
        test.count_finished()
    done = {test.experiment.id: test.so_far() for test in tests}
    return [done.get(experiment.id, experiment) for experiment in experiments]


def _stopped(experiment: Experiment) -> bool:
    return bool(experiment.refusal or (experiment.replay and experiment.replay.rejection))


class _Test:
    """An experiment that is under way."""

    def __init__(self, experiment: Experiment, design: Design, made: Mapping[str, Summary]) -> None:
        self.experiment, self.design, self._made = experiment, design, made
        self.pairs = list(experiment.pairs)
        self.starts = {_start(site) for site in design.sites}
        results = signs.finished(self.pairs)
        self.standing, self._counted = standings(design, results)[-1], len(results)

    def so_far(self) -> Experiment:
        return self.experiment.model_copy(update={"pairs": tuple(self.pairs)})

    def count_finished(self) -> None:
        """Pairs count in the order scheduled, so that quick attempts cannot jump the queue."""
        self.pairs[self._counted :] = [filled(pair, self._made) for pair in self.pairs[self._counted :]]
        for result in signs.finished(self.pairs[self._counted :]):
            self.standing = self.standing.after(outcome(self.design, *result))
            self._counted += 1

    def needs_pair(self) -> bool:
        """The test would go on if the pairs under way were all won, and also if they were all tied."""
        won = tied = self.standing
        for pair in self.pairs[self._counted :]:
            if pair.before and pair.after:
                best = tie = outcome(self.design, pair.before, pair.after)
            else:
                sides = self._made.get(pair.control.key), self._made.get(pair.candidate.key)
                best, tie = best_outcome(self.design, *sides), PairScore()
            won, tied = won.after(best), tied.after(tie)
        return not (won.over or tied.over)

    def next_site(self, concurrency: int) -> Site | None:
        """None while a control that the choice rests on is under way.

        The latest pairs' controls are left out, so that the order in which attempts end changes nothing.
        With one and a half pairs left out for each slot, it seldom has to wait.
        """
        design, index = self.design, len(self.pairs)
        if design.route != "routed":
            order = random.Random(seed_of(design.seed, design.replica))
            return order.sample(design.sites, len(design.sites))[index % len(design.sites)]
        seen, room = Counter[Start](), Counter[Start]()
        for pair in self.pairs[: max(index + 1 - 3 * concurrency // 2, 0)]:
            if (control := pair.before or self._made.get(pair.control.key)) is None:
                return None
            seen[_start(pair.control)] += 1
            room[_start(pair.control)] += signs.room(design, control)
        visits = Counter(_start(pair.control) for pair in self.pairs)

        def promise(site: Site) -> float:
            """Favour the sites where controls keep failing, less with each visit, so no one decides."""
            start = _start(site)
            failures = site.wrong + 1 if site.situation else site.failures
            return (failures + room[start]) / (site.attempts + seen[start]) / math.sqrt(1 + visits[start])

        return max(design.sites, key=promise)

    def slot(self, site: Site, side: str, commit: str, *salt: str) -> Slot:
        design, index = self.design, len(self.pairs)
        position = design.seed, design.replica, design.target, site.question, index, side
        return Slot(
            key=f"experiment-{self.experiment.id}/{index}/{side}",
            commit=commit,
            question=site.question,
            situation=site.situation,
            seed=seed_of(*position, commit, *salt),
        )


def _next_round(tests: Sequence[_Test], maker: AttemptMaker) -> list[_Test]:
    """Add a pair to each test that can take one, and return those. Tests that share a site keep in step."""
    going = [test for test in tests if not test.standing.over]
    sites = {test: test.next_site(maker.concurrency) if test.needs_pair() else None for test in going}
    held = {start for test in going if sites[test] is None for start in test.starts}
    ready = [(test, site) for test, site in sites.items() if site and held.isdisjoint(test.starts)]
    commits = [test.experiment.candidate.commit for test in tests]
    affordable = maker.affordable() if ready else 0
    controls: dict[object, Slot] = {}
    added = []
    for test, site in ready:
        experiment = test.experiment
        sharers = experiment.id if test.design.replica else (experiment.base, _start(site))
        if affordable < (attempts := 1 if sharers in controls else 2):
            continue
        affordable -= attempts
        control = controls.setdefault(sharers, test.slot(site, "control", experiment.base, *commits))
        candidate = test.slot(site, "candidate", experiment.candidate.commit)
        test.pairs.append(Pair(index=len(test.pairs), control=control, candidate=candidate))
        added.append(test)
    return added


def _start(where: Site | Slot) -> Start:
    return where.question, where.situation
