"""Experiments: candidates against the base, in rounds of pairs, to their verdicts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tooltrial.flows import results, screen, tracking
from tooltrial.flows.run import Run
from tooltrial.model.attempt import Summary
from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Experiment, Slot
from tooltrial.model.results import Choices, Comparison, Comparisons, ExperimentRecord, Progress
from tooltrial.router import rounds


class BudgetSpent(Exception):
    """The budget ended within a round. Its pairs stay scheduled, and run first when the test goes on."""


class Attempts:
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


def compare(run: Run, candidates: list[dict[str, Any]], choices: dict[str, Any]) -> Comparisons:
    records = []
    for candidate in (Candidate(**fields) for fields in candidates):
        run.report(Progress(title=f"Gate and replay: {candidate.branch}"))
        records.append(screen.prepare(run.lab, candidate, Choices(**choices), run.seed, len(candidates)))
    found = conduct(run, records)
    return Comparisons(experiments=tuple(found), attempts_spent=run.spend().attempts, link=run.link)


def replicate(run: Run, id: int) -> Comparison:
    return conduct(run, [screen.replication(run.lab, results.record(run.lab, id), run.seed, run.id)])[0]


def conduct(run: Run, records: Sequence[ExperimentRecord]) -> list[Comparison]:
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
            rounds.run(experiments, Attempts(run, "pair", progress))
    finally:
        for experiment in experiments:
            results.conclude(run.lab, results.record(run.lab, experiment.id))
    found = []
    for id_ in ids:
        record = results.record(run.lab, id_)
        found.append(results.comparison(run.lab, record, run.id).model_copy(update={"link": run.link}))
        _publish(record.experiment, found[-1])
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


def _publish(experiment: Experiment, result: Comparison) -> None:
    fields = {"branch", "target", "verdict", "benefit", "pairs", "before", "after", "reason"}
    about = f"Experiment {result.id} ({result.setting.kind} agent)"
    tracking.table(f"verdict-{result.id}", about, [result.model_dump(include=fields)])
    rows = [
        {
            "pair": pair.index + 1,
            "question": pair.control.question,
            "control": pair.before.grade,
            "candidate": pair.after.grade,
            "won by": ("neither", "candidate", "control")[sign],
            "evidence": round(evidence, 2),
        }
        for pair, sign, evidence in zip(experiment.pairs, result.signs, result.evidence, strict=False)
        if pair.before and pair.after
    ]
    tracking.table(f"pairs-{result.id}", about, rows)
