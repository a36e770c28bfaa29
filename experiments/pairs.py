"""Running the pairs of prepared experiments, each to its verdict."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from tooltrial.experiments import results
from tooltrial.experiments.run import Run
from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Experiment, Slot
from tooltrial.model.results import Comparison, ExperimentRecord, Progress
from tooltrial.router import rounds

Publish = Callable[[Experiment, Comparison], None]
"""Shows a verdict somewhere other than in the results."""


class BudgetSpent(Exception):
    """The budget ended within a round. Its pairs stay scheduled, and run first when the test goes on."""


class RunAttempts:
    """What the router needs from a run."""

    def __init__(self, run: Run, purpose: str, progress: Progress) -> None:
        self._run, self._purpose, self._progress = run, purpose, progress
        self.concurrency = run.lab.config.run.concurrency
        self.affordable = run.affordable
        self.save = run.lab.store.experiments.schedule

    def run(self, slots: Sequence[Slot]) -> list[Summary]:
        made = self._run.attempts(slots, self._purpose, self._progress)
        self._progress = self._progress.model_copy(update={"done": self._progress.done + len(made)})
        if len(made) < len(slots):
            raise BudgetSpent
        return [made[slot.key] for slot in slots]


def conduct(run: Run, records: Sequence[ExperimentRecord], publish: Publish) -> list[Comparison]:
    """Store prepared experiments, and run their pairs together until each has its verdict."""
    ids = [_store(run, record) for record in records]
    experiments = [results.record(run.lab, id_).experiment for id_ in dict.fromkeys(ids)]
    progress = Progress(
        title=f"Pairs: {', '.join(experiment.candidate.branch for experiment in experiments)}",
        done=sum(2 for experiment in experiments for pair in experiment.pairs if pair.after),
        total=sum(2 * experiment.design.cap for experiment in experiments if experiment.design),
    )
    try:
        with suppress(BudgetSpent):
            rounds.run(experiments, RunAttempts(run, "pair", progress))
    finally:
        for experiment in experiments:
            results.conclude(run.lab, results.record(run.lab, experiment.id))
    found = []
    for id_ in ids:
        record = results.record(run.lab, id_)
        found.append(results.comparison(run.lab, record, run.id).model_copy(update={"link": run.link}))
        publish(record.experiment, found[-1])
    return found


def _store(run: Run, record: ExperimentRecord) -> int:
    """A resumed run, or two branches with the same files, find the experiment that is already there."""
    store, experiment = run.lab.store.experiments, record.experiment
    if not experiment.id:
        for old in store.like(record.identity):
            same = old.run_id == run.id and old.experiment.candidate == experiment.candidate
            if (old.experiment.design and experiment.design) or (same and not experiment.design):
                return old.experiment.id
        record = record.model_copy(update={"run_id": run.id})
        for commit in (experiment.base, experiment.candidate.commit):
            run.lab.repository.keep(commit)
    return store.save(record).experiment.id
