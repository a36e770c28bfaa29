"""What a run would do, worked out for free. `--dry-run` prints it, and the flows follow it."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean

from tooltrial.agents import ask
from tooltrial.agents import base as agents
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import validation
from tooltrial.model.config import Agent
from tooltrial.model.experiment import Estimate, Pair, Slot
from tooltrial.model.results import DryRun, ExperimentRecord, Outlay
from tooltrial.model.spending import FREE, CostRange
from tooltrial.model.transcript import Usage
from tooltrial.router import plan, signs, validate
from tooltrial.router.loop import seed_of
from tooltrial.router.standing import standings
from tooltrial.router.verdict import judge

ATTEMPT, CONVERSATION = (3, 12), (5, 30)
"""The fewest and the most replies that we assume, until some are stored."""
OPENING, STEP, OUTPUT = 5000, 1000, 300
"""The tokens that we assume: of the first request, that each step adds to it, and of a reply."""


def attempt_cost(lab: Lab) -> CostRange | None:
    """Of one attempt, on average. None if the price is unknown."""
    if lab.agent.kind == "simulated":
        return CostRange(low=0, high=0, basis="the simulated agent, which is free")
    return _cost(lab.agent, lab.store.runs.attempt_costs(lab.agent_name), "attempt", ATTEMPT)


def attempts_cost(lab: Lab, expected: int, most: int) -> CostRange | None:
    """Of some attempts, with the investigator's conversations about their calls."""
    if not most:
        return FREE
    costs = [(attempt_cost(lab), expected, most)]
    if lab.investigates:
        costs.append((conversation_cost(lab, "investigator"), math.ceil(expected / 16), math.ceil(most / 4)))
    return total(cost and cost.times(least, largest) for cost, least, largest in costs)


def total(costs: Iterable[CostRange | None]) -> CostRange | None:
    """None if any part is unknown."""
    parts = list(costs)
    return None if None in parts else sum(filter(None, parts), FREE)


def conversation_cost(lab: Lab, role: str, agent: Agent | None = None) -> CostRange | None:
    """Of one conversation of the study's model, or of `agent`, in a role. None if the price is unknown."""
    if (agent := agent or ask.assistant(lab.config)) is None:
        return None
    stored = lab.store.runs.conversation_costs(role, agent.model)
    return _cost(agent, stored, f"{role}'s conversation", CONVERSATION)


def _cost(agent: Agent, stored: Sequence[float], what: str, replies: tuple[int, int]) -> CostRange | None:
    """From the mean of the cheaper half of those stored to that of the dearer half, or else by the price."""
    if len(stored) > 1:
        costs, half = sorted(stored), len(stored) // 2
        basis = f"the cheaper and the dearer half of {len(stored)} stored {what}s"
        return CostRange(low=fmean(costs[:half]), high=fmean(costs[-half:]), basis=basis)
    if (price := agents.price(agent)) is None:
        return (
            CostRange(low=stored[0] / 2, high=stored[0] * 2, basis=f"one stored {what}") if stored else None
        )
    usages = (
        Usage(input_tokens=n * OPENING + n * (n - 1) // 2 * STEP, output_tokens=n * OUTPUT) for n in replies
    )
    low, high = (min(price.of(usage), agent.max_cost or math.inf) for usage in usages)
    basis = f"the model's price, and a guess of {replies[0]} to {replies[1]} replies for each {what}"
    return CostRange(low=low, high=high, basis=basis)


def baseline_slots(lab: Lab, repeats: int, seed: int) -> list[Slot]:
    """A key holds the fingerprint, so a stored attempt serves for as long as nothing has changed."""
    carried = lab.carried_attempts()
    return [
        Slot(
            key=carried.get(key := f"baseline/{lab.fingerprint(lab.base, question)}/{repeat:04}") or key,
            commit=lab.base,
            question=question.id,
            seed=seed_of("baseline", seed, question.id, repeat),
        )
        for repeat in range(repeats)
        for question in lab.bank
    ]


def slots_outlay(lab: Lab, what: str, slots: Sequence[Slot]) -> Outlay:
    """For a fixed set of attempts."""
    missing = len(slots) - len(lab.store.attempts.by_key(slot.key for slot in slots))
    like = [
        entry.summary for entry in lab.store.attempts.entries("baseline") if entry.agent == lab.agent_name
    ]
    one = plan.price(1, like, 2)
    price = one.model_copy(
        update={
            "pairs": missing // 2,
            "attempts": missing,
            "cost": None if one.cost is None else missing * one.cost / 2,
            "seconds": missing * one.seconds / lab.config.run.concurrency,
        }
    )
    return Outlay(
        what=what,
        plan=f"{len(slots)} attempts, of which {len(slots) - missing} are stored.",
        questions=tuple(dict.fromkeys(slot.question for slot in slots)),
        estimate=Estimate(expected=price, largest=price) if missing else None,
        cost=attempts_cost(lab, missing, missing),
    )


def experiment_outlay(lab: Lab, record: ExperimentRecord) -> Outlay:
    experiment = record.experiment
    what, design, verdict = experiment.candidate.branch, experiment.design, judge(experiment)
    last = standings(design, signs.finished(experiment.pairs))[-1] if design else None
    if design is None or last is None or last.over or verdict.stop in ("gate", "replay"):
        return Outlay(what=what, plan=record.no_headroom or f"{verdict.verdict}: {verdict.reason}")
    like = [entry.summary for entry in lab.baseline_entries()]
    concurrency = lab.config.run.concurrency
    estimate = plan.estimate(design, like, concurrency)
    if last.pairs:
        left = max(design.cap, design.benefit_cap) - last.pairs
        more = verdict.more.pairs if verdict.more else max(estimate.expected.pairs - last.pairs, 4)
        expected, largest = (plan.price(n, like, concurrency) for n in (min(more, left), left))
        estimate = Estimate(expected=expected, largest=largest)
    questions = tuple(dict.fromkeys(site.question for site in design.sites))
    cost = total([attempts_cost(lab, estimate.expected.attempts, estimate.largest.attempts), _review(lab)])
    return Outlay(
        what=what, plan=design.reason, questions=questions, method=design.method, estimate=estimate, cost=cost
    )


def _review(lab: Lab) -> CostRange | None:
    """A review that is stored is not paid for again."""
    if lab.agent.kind == "simulated" or not ask.assistant(lab.config):
        return FREE
    cost = conversation_cost(lab, "reviewer")
    return cost and cost.times(0, 2)


def validation_outlays(lab: Lab, prepared: validation.Prepared) -> list[Outlay]:
    """For the merge, and for each branch that is left out of it."""
    planned, refusal = prepared
    what = ", ".join(planned.merged)
    left_out = [
        Outlay(what=branch, plan=f"Left out. {reason}") for branch, reason in planned.left_out.items()
    ]
    if refusal:
        return [Outlay(what=what, plan=refusal), *left_out]

    def outlay(pairs: Sequence[Pair]) -> Outlay:
        both = (slot for pair in (*planned.pairs, *pairs) for slot in (pair.control, pair.candidate))
        return slots_outlay(lab, what, list(both))

    found = outlay([validate.pair(planned, index) for index in validate.missing(planned)])
    if found.estimate and (most := outlay(validation.largest(planned)).estimate):
        asked = f"It asks {len(planned.bank) - len(planned.unreached)} of {len(planned.bank)} questions"
        words = f"{asked}: {found.plan} Lost pairs add to that."
        estimate = Estimate(expected=found.estimate.expected, largest=most.largest)
        cost = total(
            [attempts_cost(lab, estimate.expected.attempts, estimate.largest.attempts), _review(lab)]
        )
        found = found.model_copy(update={"plan": words, "estimate": estimate, "cost": cost})
    return [found, *left_out]


def dry_run(parts: Sequence[Outlay]) -> DryRun:
    estimates = [part.estimate for part in parts if part.estimate]
    costs = [estimate.expected.cost for estimate in estimates]
    seconds = sum(estimate.expected.seconds for estimate in estimates)
    whole = total(part.cost for part in parts)
    middle = whole and (whole.low + whole.high) / 2
    return DryRun(
        parts=tuple(parts),
        attempts=sum(estimate.expected.attempts for estimate in estimates),
        most_attempts=sum(estimate.largest.attempts for estimate in estimates),
        cost=middle if None in costs or not costs else sum(filter(None, costs)),
        cost_range=whole,
        seconds=seconds or (None if estimates or middle != 0 else 0),
    )
