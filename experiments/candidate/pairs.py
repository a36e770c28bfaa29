"""Running the pairs of prepared experiments, each to its verdict."""

from collections.abc import Callable, Iterable, Sequence

from tooltrial.experiments.candidate import results, screen
from tooltrial.experiments.running.run import Run
from tooltrial.experiments.running.scheduler import Scheduler
from tooltrial.model.experiment import Experiment
from tooltrial.model.results import Choices, Comparison, ExperimentRecord, Progress
from tooltrial.router import plan, rounds

Publish = Callable[[Experiment, Comparison], None]
"""Shows a verdict somewhere other than in the results."""


def conduct(run: Run, records: Sequence[ExperimentRecord], publish: Publish) -> list[Comparison]:
    """Store prepared experiments, and run their pairs together until each has its verdict."""
    ids = [_store(run, record) for record in records]
    experiments = [results.record(run.lab, id_).experiment for id_ in dict.fromkeys(ids)]
    progress = Progress(
        title=f"Pairs: {', '.join(experiment.candidate.branch for experiment in experiments)}",
        done=sum(2 for experiment in experiments for pair in experiment.pairs if pair.after),
        total=sum(2 * max(e.design.cap, e.design.benefit_cap) for e in experiments if e.design),
    )
    try:
        with Scheduler(run, "pair", progress) as scheduler:
            rounds.run(experiments, scheduler)
    finally:
        for experiment in experiments:
            results.conclude(run.lab, results.record(run.lab, experiment.id))
    found = []
    for id_ in ids:
        record = results.record(run.lab, id_)
        result = results.comparison(run.lab, record, run.id)
        reason = run.explained(result.reason) if result.stop == "unfinished" else result.reason
        found.append(result.model_copy(update={"link": run.link, "reason": reason}))
        publish(record.experiment, found[-1])
    return found


def with_forks(run: Run, found: Sequence[Comparison], choices: Choices, publish: Publish) -> list[Comparison]:
    """The same results, but where pairs seldom met the failure, that of the forks which then follow."""
    records = {r.id: screen.forks_after(run.lab, results.record(run.lab, r.id), choices) for r in found}
    following = {id_: record for id_, record in records.items() if record and run.affordable() >= 2}
    later = dict(
        zip(following, conduct(run, [*following.values()], publish) if following else (), strict=True)
    )
    return [
        new.model_copy(update={"attempts_spent": old.attempts_spent + new.attempts_spent})
        if (new := later.get(old.id))
        else old
        for old in found
    ]


def pursue(run: Run, found: Iterable[Comparison], publish: Publish) -> list[Comparison]:
    """Go on with those that are confirmed and whose benefit is open, as far as the budget goes."""
    records = []
    for result in found:
        record = results.record(run.lab, result.id)
        design = record.experiment.design
        if design and result.verdict == "confirmed" and result.benefit_stop == "unfinished":
            records.append(screen.amended(record, design=plan.pursue(design, run.lab.baseline())))
    return conduct(run, records, publish) if records and run.affordable() >= 2 else []


def _store(run: Run, record: ExperimentRecord) -> int:
    """A resumed run, or two branches with the same files, find the experiment that is already there."""
    store, experiment = run.lab.store.experiments, record.experiment
    if not experiment.id:
        for old in store.like(record.identity):
            same = old.run_id == run.id and old.experiment.candidate == experiment.candidate
            was, now = old.experiment.design, experiment.design
            if (was and now and was.method == now.method) or (same and not now):
                return old.experiment.id
        record = record.model_copy(update={"run_id": run.id})
        for commit in (experiment.base, experiment.candidate.commit):
            run.lab.repository.keep(commit)
    return store.save(record).experiment.id
