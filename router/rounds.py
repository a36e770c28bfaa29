"""Rounds of pairs: which attempts are made next, until each experiment has its verdict."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Protocol

from tooltrial.model.attempt import Summary
from tooltrial.model.base import digest
from tooltrial.model.experiment import Design, Experiment, Pair, Site, Situation, Slot
from tooltrial.router import signs
from tooltrial.router.evidence import pairs_needed
from tooltrial.router.verdict import standing


class AttemptMaker(Protocol):
    """Where attempts are made, all with one agent."""

    @property
    def concurrency(self) -> int: ...

    def save(self, experiments: Sequence[Experiment]) -> None:
        """Store their pairs, all or none. Called before a round's attempts, and after."""

    def run(self, slots: Sequence[Slot]) -> Sequence[Summary]:
        """A summary for each slot. Start them in this order; a stored key costs nothing. May raise."""

    def affordable(self) -> int:
        """The new attempts that the budget still allows."""


def run(experiments: Sequence[Experiment], maker: AttemptMaker) -> list[Experiment]:
    """Run stored experiments until each has a verdict or the budget ends. Returns them in the same order."""
    current = {experiment.id: experiment for experiment in experiments}
    if len(current) < len(experiments):
        raise ValueError("Each experiment needs an id of its own.")
    while True:
        batch = [e for e in current.values() if any(not (p.before and p.after) for p in e.pairs)]
        if not batch:
            if not (batch := _schedule(current.values(), maker)):
                return list(current.values())
            maker.save(batch)
        made = attempt([pair for experiment in batch for pair in experiment.pairs], maker)
        batch = [e.model_copy(update={"pairs": filled(e.pairs, made)}) for e in batch]
        maker.save(batch)
        current |= {experiment.id: experiment for experiment in batch}


def attempt(pairs: Iterable[Pair], maker: AttemptMaker) -> dict[str, Summary]:
    """Make the attempts that these pairs lack, by key. Their seeds put them in a random order."""
    waiting = [pair for pair in pairs if not (pair.before and pair.after)]
    slots = {slot.key: slot for pair in waiting for slot in (pair.control, pair.candidate)}
    order = sorted(slots.values(), key=lambda slot: slot.seed)
    return {slot.key: summary for slot, summary in zip(order, maker.run(order), strict=True)}


def filled(pairs: Iterable[Pair], made: dict[str, Summary]) -> tuple[Pair, ...]:
    """The pairs, with the attempts that they lacked."""
    return tuple(
        pair
        if pair.before and pair.after
        else pair.model_copy(update={"before": made[pair.control.key], "after": made[pair.candidate.key]})
        for pair in pairs
    )


def seed_of(*position: object) -> int:
    """A seed that fits a signed 32-bit integer."""
    return int(digest(*position), 16) >> 33


def _schedule(experiments: Iterable[Experiment], maker: AttemptMaker) -> list[Experiment]:
    """The experiments that go on, each with this round's pairs added."""
    wanted = [(e, e.design, sites) for e in experiments if e.design and (sites := _wanted(e, e.design))]
    wanted.sort(key=lambda entry: (entry[0].candidate.commit, entry[1].target, entry[1].replica))
    added: dict[int, list[Pair]] = {experiment.id: [] for experiment, _, _ in wanted}
    controls: dict[object, Slot] = {}
    keys: set[str] = set()
    affordable = maker.affordable()
    for turn in range(max((len(sites) for _, _, sites in wanted), default=0)):
        if turn and len(keys) + len(keys) / turn > maker.concurrency:
            break
        for experiment, design, sites in wanted:
            if not len(added[experiment.id]) == turn < len(sites):
                continue
            site, index = sites[turn], len(experiment.pairs) + turn
            control, candidate = (_slot(experiment, design, site, index, side) for side in (0, 1))
            place = (site.question, site.situation)
            # Counting its earlier visits keeps an experiment from getting one control twice.
            visit = sum((s.question, s.situation) == place for s in sites[:turn])
            kind = control.key if design.replica else (experiment.base, place, visit)
            control = controls.get(kind, control)
            if len(keys | {control.key, candidate.key}) <= affordable:
                controls[kind] = control
                keys |= {control.key, candidate.key}
                added[experiment.id].append(Pair(index=index, control=control, candidate=candidate))
    return [e.model_copy(update={"pairs": (*e.pairs, *added[e.id])}) for e, _, _ in wanted if added[e.id]]


def _wanted(experiment: Experiment, design: Design) -> list[Site]:
    """The sites of the next pairs: at most one more than the fewest that could pass the test."""
    if experiment.refusal or (experiment.replay and experiment.replay.rejection):
        return []
    stop, results, scores = standing(design, signs.finished(experiment.pairs))
    if stop != "unfinished":
        return []
    done = len(scores)
    count = min(max(pairs_needed(scores, design.alpha) + 1, design.least - done), design.cap - done)
    if design.route != "routed":
        order = random.Random(seed_of(design.seed, design.replica)).sample(design.sites, len(design.sites))
        return [order[index % len(order)] for index in range(done, done + count)]
    seen: Counter[tuple[str, Situation | None]] = Counter()
    room: Counter[tuple[str, Situation | None]] = Counter()
    for pair, (control, _) in zip(experiment.pairs, results, strict=True):
        seen[pair.control.question, pair.control.situation] += 1
        room[pair.control.question, pair.control.situation] += signs.room(design, control)
    return _promising(design, [(seen[place], room[place]) for place in _places(design)], count)


def _places(design: Design) -> list[tuple[str, Situation | None]]:
    return [(site.question, site.situation) for site in design.sites]


def _promising(design: Design, history: list[tuple[int, int]], count: int) -> list[Site]:
    """Favour the sites where controls keep failing, less so with each visit, so that no one site decides."""
    visits = [seen for seen, _ in history]
    rates = [
        ((site.wrong + 1 if site.situation else site.failures) + room) / (site.attempts + seen)
        for site, (seen, room) in zip(design.sites, history, strict=True)
    ]
    chosen = []
    for _ in range(count):
        best = max(range(len(rates)), key=lambda i: rates[i] / math.sqrt(1 + visits[i]))
        visits[best] += 1
        chosen.append(design.sites[best])
    return chosen


def _slot(experiment: Experiment, design: Design, site: Site, index: int, side: int) -> Slot:
    commits = experiment.base, experiment.candidate.commit
    return Slot(
        key=f"experiment-{experiment.id}/{index}/{('control', 'candidate')[side]}",
        commit=commits[side],
        question=site.question,
        situation=site.situation,
        seed=seed_of(design.seed, design.replica, design.target, *commits, index, side),
    )
