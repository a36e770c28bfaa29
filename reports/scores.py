"""Recovery and the score, for the baseline and for each side of an experiment."""

import math
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tooltrial.evaluator.score import recovery, score
from tooltrial.model.attempt import Attempt, Summary
from tooltrial.model.results import Comparison
from tooltrial.model.score import Recovery
from tooltrial.reports.findings import Findings
from tooltrial.router import signs

BASELINE_CALLS, EXPERIMENT_CALLS = 10_000, 1_500
"""These need whole attempts, so past about this many calls they come from a random sample."""


@dataclass(frozen=True)
class Scored:
    recovery: Recovery
    score: float | None
    """The mean, out of 100. None if no answer was graded."""
    attempts: int
    """Those that were read."""


def of_baseline(findings: Findings) -> Scored:
    (attempts,) = _sample(findings, [(attempt,) for attempt in findings.baseline], BASELINE_CALLS)
    return _scored(findings, attempts, attempts)


def of_experiment(findings: Findings, result: Comparison) -> tuple[Scored, Scored]:
    """Both sides' tokens and time are set against the controls'."""
    counted = signs.finished(findings.pairs[result.id])[: result.pairs]
    controls, candidates = _sample(findings, counted, EXPERIMENT_CALLS)
    return _scored(findings, controls, controls), _scored(findings, candidates, controls)


def _sample(findings: Findings, groups: Sequence[Sequence[Summary]], most: int) -> list[list[Attempt]]:
    """A pair is kept or dropped whole."""
    calls = sum(attempt.calls for group in groups for attempt in group)
    kept = random.Random(0).sample(groups, math.ceil(len(groups) * most / max(calls, most)))
    return [findings.load([attempt.id for attempt in side]) for side in zip(*kept, strict=True)]


def _scored(findings: Findings, attempts: list[Attempt], usual: list[Attempt]) -> Scored:
    by_question: defaultdict[str, list[Attempt]] = defaultdict(list)
    for attempt in usual:
        by_question[attempt.question].append(attempt)
    scores = [score(attempt, by_question[attempt.question], findings.weights) for attempt in attempts]
    totals = [each.total for each in scores if each]
    return Scored(recovery(attempts), fmean(totals) if totals else None, len(attempts))
