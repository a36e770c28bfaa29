"""Finding the fix with which a stack goes wrong, by halving the stack."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from statistics import fmean

from tooltrial.experiments.running import scheduler
from tooltrial.experiments.running.run import Run
from tooltrial.model.experiment import Slot, Validation
from tooltrial.model.fix import Fix
from tooltrial.model.results import Progress
from tooltrial.router import signs
from tooltrial.router.loop import seed_of

TRIES = 3
"""The fewest attempts on a part of the stack."""


class _OutOfBudget(Exception):
    pass


def first(validation: Validation, fails: Callable[[str, Sequence[Fix]], bool]) -> Fix | None:
    """Of a merge that fails as a whole. `fails` gets a commit of it, and the fixes up to there.

    None if there is no fix to blame, or nothing would be left without it.
    """
    fixes = validation.fixes
    if not fixes or len(validation.merged) == 1:
        return None
    if len(validation.merged) > len(fixes) and fails(f"{fixes[0].commit}^", ()):
        return None
    return fixes[
        bisect_left(range(len(fixes) - 1), True, key=lambda n: fails(fixes[n].commit, fixes[: n + 1]))
    ]


def of_answers(run: Run, validation: Validation, questions: Sequence[str]) -> Fix | None:
    """A commit fails if its answers to the harmed questions are nearer the merge's than the base's."""
    lab = run.lab
    results = signs.finished(pair for pair in validation.pairs if pair.control.question in questions)
    between = fmean(signs.right(attempt) for result in results for attempt in result)

    def fails(ref: str, fixes: Sequence[Fix]) -> bool:
        commit = lab.repository.resolve(ref)
        slots = [
            Slot(
                key=(key := f"culprit/{lab.fingerprint(commit, lab.question(question))}/{turn}"),
                commit=commit,
                question=question,
                seed=seed_of(key),
            )
            for turn in range(math.ceil(TRIES / len(questions)))
            for question in questions
        ]
        made = scheduler.attempts(
            run, slots, "validation", Progress(title="Finding the harmful commit", total=len(slots))
        )
        if len(made) < len(slots):
            raise _OutOfBudget
        return fmean(map(signs.right, made.values())) < between

    try:
        return first(validation, fails)
    except _OutOfBudget:
        return None
