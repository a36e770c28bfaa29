"""How `improve` divides its budget."""

from collections.abc import Callable, Iterator

from tooltrial.experiments.improve.record import Improvement
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import branches_to_merge
from tooltrial.experiments.proposing import survey
from tooltrial.model.results import Choices, DryRun, Limits
from tooltrial.router import plan

SHARES = {"learn": 0.2, "draft": 0.2, "doctor": 0.05, "baseline": 0.35}
"""The most of the whole that each early step may take. What they leave goes to the arms and `validate`."""
KEPT = 0.5
"""The most of that which is kept back from the arms, for `validate`."""
PROPOSAL = 1.0
"""USD that a proposal is expected to cost."""


def allowance(work: Improvement, step: str = "") -> Limits | None:
    """What a step may spend. None if that is nothing."""
    order, spent = work.order, work.spent()
    usd = min(SHARES.get(step, 1) * order.budget, order.budget - spent.known_cost)
    attempts = None if order.max_attempts is None else order.max_attempts - spent.attempts
    if usd <= 0 or (attempts is not None and attempts < 1):
        return None
    return Limits(seed=order.seed, budget=usd, max_attempts=attempts)


def for_arms(work: Improvement, lab: Lab) -> Limits | None:
    """All that is left, less what a validation is expected to take."""
    if (left := allowance(work)) is None or left.budget is None:
        return None
    pairs = branches_to_merge.expected_pairs(len(lab.bank), len(lab.questions) - len(lab.bank))
    kept = plan.price(pairs, lab.baseline())
    usd = left.budget - min(kept.cost or 0, KEPT * left.budget)
    attempts = left.max_attempts and left.max_attempts - min(kept.attempts, int(KEPT * left.max_attempts))
    return Limits(seed=left.seed, budget=usd, max_attempts=attempts)


def candidates(lab: Lab, left: Limits, arms: int) -> int:
    """How many candidates each arm can take to a verdict. Few and finished beats many and unfinished."""
    target = next(iter(survey.survey(lab, lab.config.arms, left.seed).targets))
    for each in range(lab.config.arms.candidates or 3, 1, -1):
        price = survey.estimate(lab, target, each * arms, Choices()).expected
        if _affords(
            left, each * arms * price.attempts, each * arms * (price.cost + PROPOSAL) if price.cost else 0
        ):
            return each
    return 1


def repeats(left: Limits, planned: Callable[[int | None], DryRun]) -> int | None:
    """How often `validate` asks each question, if what is left does not pay for its usual plan."""
    usual = planned(None)
    if _affords(left, usual.attempts, usual.cost or 0):
        return None
    one_turn = planned(1)
    fitting = (n for n in range(2, 30) if _affords(left, n * one_turn.attempts, n * (one_turn.cost or 0)))
    return max(fitting, default=1)


def described(budget: float, steps: list[str]) -> Iterator[tuple[str, str]]:
    """Each step, with its part of the budget."""
    words = {
        "arms": "what is left, less what is kept to validate",
        "validate": f"up to {KEPT:.0%} of what the steps before the arms leave, and all that the arms leave",
    }
    for step in steps:
        yield step, f"at most ${SHARES[step] * budget:,.2f}" if step in SHARES else words.get(step, "free")


def _affords(left: Limits, attempts: int, usd: float) -> bool:
    return usd <= (left.budget or usd) and attempts <= (left.max_attempts or attempts)
