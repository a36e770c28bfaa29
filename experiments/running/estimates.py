"""What a run would do, worked out for free. `--dry-run` prints it, and the flows follow it."""

from collections.abc import Sequence

from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import validation
from tooltrial.model.experiment import Estimate, Pair, Slot
from tooltrial.model.results import DryRun, ExperimentRecord, Outlay
from tooltrial.router import plan, signs, validate
from tooltrial.router.rounds import seed_of
from tooltrial.router.standing import standings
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
    return Outlay(what=what, plan=design.reason, questions=questions, method=design.method, estimate=estimate)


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
        found = found.model_copy(update={"plan": words, "estimate": estimate})
    return [found, *left_out]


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
