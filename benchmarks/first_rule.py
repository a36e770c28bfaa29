"""The rule of the first release, for one candidate, to set beside today's.

It ran pairs in rounds that waited for their slowest attempt, looked for futility before harm, and judged
effort by the sign of the difference in calls. It validated on the whole bank, repeated to 60 pairs.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence

from simulated_world import Clock

from tooltrial.model.experiment import Design, Experiment, Pair, Site, Slot
from tooltrial.router import signs
from tooltrial.router.evidence import Wealth, pairs_needed, sign_test


def run(experiment: Experiment, design: Design, lab: Clock) -> Experiment:
    """The experiment with its pairs. Its design is of format 0001, so `judge` gives that verdict."""
    design = design.model_copy(update={"measure": None, "by_benefit": False, "benefit_cap": 0})
    pairs, scores = list[Pair](), list[int]()
    better = worse = wrong = Wealth()
    decided = False
    while not decided and len(pairs) < design.cap and not _futile(design, scores, better):
        count = min(max(lab.concurrency // 2, 1), design.cap - len(pairs))
        count = min(count, max(pairs_needed(scores, design.alpha, most=count) + 1, design.least - len(pairs)))
        questions = [site.question for site in _sites(design, pairs, count)]
        for pair in _round(lab, questions, experiment.candidate.commit, len(pairs)):
            result = pair.before, pair.after
            pairs.append(pair)
            scores.append(signs.score(design, *result))
            better = better.after(scores[-1])
            worse, wrong = worse.after(-signs.plain(design, *result)), wrong.after(-signs.by_answer(*result))
            decided |= better.evidence() >= 1 / design.alpha and len(pairs) >= design.least
            decided |= max(worse.evidence(), wrong.evidence()) >= 2 / design.alpha
    return experiment.model_copy(update={"design": design, "pairs": tuple(pairs)})


def ready(lab: Clock, bank: Sequence[str], sealed: Sequence[str], commit: str) -> bool:
    pairs = _round(lab, [*bank] * math.ceil(60 / len(bank)), commit, 0)
    whole = [signs.by_answer(pair.before, pair.after) for pair in pairs]
    hidden = [sign for sign, pair in zip(whole, pairs, strict=True) if pair.control.question in sealed]
    return min(sign_test(whole), sign_test(hidden)) > 0.05 and sum(whole) / len(whole) >= -0.12


def _futile(design: Design, scores: list[int], better: Wealth) -> bool:
    if len(scores) < max(design.least, 1):
        return False
    hope = 1 if design.extended else (scores.count(1) + 5) / (len(scores) + 5)
    at_best = better.after(1, math.floor(hope * (design.cap - len(scores))))
    return at_best.evidence() < 1 / design.alpha or (not design.extended and better.evidence() < 0.1)


def _sites(design: Design, pairs: Sequence[Pair], count: int) -> list[Site]:
    if design.route != "routed":
        order = random.Random(design.seed).sample(design.sites, len(design.sites))
        return [order[index % len(order)] for index in range(len(pairs), len(pairs) + count)]
    visits, room = Counter(pair.control.question for pair in pairs), Counter[str]()
    for pair in pairs:
        room[pair.control.question] += signs.room(design, pair.before)
    rates = {s: (s.failures + room[s.question]) / (s.attempts + visits[s.question]) for s in design.sites}
    chosen = []
    for _ in range(count):
        chosen.append(max(rates, key=lambda site: rates[site] / math.sqrt(1 + visits[site.question])))
        visits[chosen[-1].question] += 1
    return chosen


def _round(lab: Clock, questions: Sequence[str], commit: str, first: int) -> list[Pair]:
    slots = [
        [Slot(key=f"{index}/{side}", commit=side, question=question, seed=0) for side in ("base", commit)]
        for index, question in enumerate(questions, first)
    ]
    lab.start([slot for both in slots for slot in both])
    made = {}
    while ended := lab.wait():
        made |= ended
    return [
        Pair(index=index, control=control, candidate=tried, before=made[control.key], after=made[tried.key])
        for index, (control, tried) in enumerate(slots, first)
    ]
