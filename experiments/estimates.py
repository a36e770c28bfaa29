"""What a run would do, worked out for free. `--dry-run` prints it, and the flows follow it."""

from collections.abc import Sequence

from tooltrial.experiments.lab import Lab
from tooltrial.model.experiment import Estimate, Slot
from tooltrial.model.results import DryRun, ExperimentRecord, Outlay
from tooltrial.router import plan
from tooltrial.router.rounds import seed_of
from tooltrial.router.verdict import judge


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
    )


def experiment_outlay(lab: Lab, record: ExperimentRecord) -> Outlay:
    experiment = record.experiment
    what, design, verdict = experiment.candidate.branch, experiment.design, judge(experiment)
    if design is None or verdict.stop != "unfinished":
        return Outlay(what=what, plan=record.no_headroom or f"{verdict.verdict}: {verdict.reason}")
    like = [entry.summary for entry in lab.baseline_entries()]
    concurrency = lab.config.run.concurrency
    estimate = plan.estimate(design, like, concurrency)
    if verdict.pairs and verdict.more:
        left = design.cap - verdict.pairs
        expected, largest = (plan.price(n, like, concurrency) for n in (min(verdict.more.pairs, left), left))
        estimate = Estimate(expected=expected, largest=largest)
    questions = tuple(dict.fromkeys(site.question for site in design.sites))
    return Outlay(what=what, plan=design.reason, questions=questions, method=design.method, estimate=estimate)


def dry_run(parts: Sequence[Outlay]) -> DryRun:
    estimates = [part.estimate for part in parts if part.estimate]
    costs = [estimate.expected.cost for estimate in estimates]
    seconds = sum(estimate.expected.seconds for estimate in estimates)
    return DryRun(
        parts=tuple(parts),
        attempts=sum(estimate.expected.attempts for estimate in estimates),
        most_attempts=sum(estimate.largest.attempts for estimate in estimates),
        cost=None if None in costs else sum(filter(None, costs)),
        seconds=None if estimates and not seconds else seconds,
    )
