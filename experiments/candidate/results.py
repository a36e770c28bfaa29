"""Stored results, put together for the user. Nothing here spends, or imports Prefect."""

from tooltrial.experiments.lab import Lab
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Verdict
from tooltrial.model.results import Comparison, Detail, ExperimentRecord, Validated
from tooltrial.router.verdict import judge


def record(lab: Lab, id_: int) -> ExperimentRecord:
    if found := lab.store.experiments.get(id_):
        return found
    raise TooltrialError(f"There is no experiment {id_}. `tooltrial status` lists them.")


def conclude(lab: Lab, record: ExperimentRecord) -> Verdict:
    """Judge an experiment by its attempts as they are graded now, and store the verdict."""
    verdict = _judged(record)
    lab.store.experiments.conclude(record.experiment.id, verdict, lab.evaluator)
    return verdict


def comparison(lab: Lab, record: ExperimentRecord, run: int | None = None) -> Comparison:
    """An experiment with its last verdict. `attempts_spent` counts those of `run`, or all."""
    store, experiment = lab.store.experiments, record.experiment
    verdict = store.verdict(experiment.id) or _judged(record)
    entries = store.entries(experiment.pairs).values()
    costs = [entry.summary.cost for entry in entries if entry.evaluator]
    original = store.verdict(record.replicates) if record.replicates else None
    design = experiment.design
    return Comparison(
        **dict(verdict),
        **experiment.candidate.model_dump(exclude={"changes_stdout"}),
        id=experiment.id,
        base=experiment.base,
        method=design.method if design else None,
        route=design.route if design else None,
        cap=design.cap if design else None,
        plan=design.reason if design else "",
        replay=experiment.replay,
        program=lab.config.tool.line(()),
        carried_to=lab.base if lab.is_carried(record) else None,
        setting=record.setting.model_copy(
            update={"sandboxed": record.setting.sandboxed and all(e.sandboxed for e in entries)}
        ),
        attempts=len(entries),
        attempts_spent=sum(run in (None, entry.run_id) for entry in entries),
        cost=None if None in costs else sum(filter(None, costs)),
        replicates=record.replicates,
        original=original,
        agrees=original.verdict == verdict.verdict if original else None,
        other_agents=_other_agents(lab, record),
        warnings=record.warnings,
    )


def detail(lab: Lab, id_: int) -> Detail:
    found = record(lab, id_)
    experiment = found.experiment
    diff = lab.repository.diff(experiment.base, experiment.candidate.commit)
    return Detail(**dict(comparison(lab, found)), schedule=experiment.pairs, diff=diff)


def _other_agents(lab: Lab, record: ExperimentRecord) -> dict[str, str]:
    candidate = record.experiment.candidate
    verdicts = lab.store.experiments.by_agent(candidate.commit, candidate.target)
    return {agent: outcome for agent, outcome in verdicts.items() if agent != record.setting.agent}


def comparisons(lab: Lab) -> list[Comparison]:
    return [comparison(lab, record) for record in lab.store.experiments.all()]


def last_validation(lab: Lab) -> Validated | None:
    """The newest one from a run in which the exam stayed as it was."""
    invalid = {run.id for run in lab.store.runs.all() if run.status == "invalid"}
    notes = [note for note in lab.store.notes.of(Validated) if note.run not in invalid]
    return notes[-1].value if notes else None


def _judged(record: ExperimentRecord) -> Verdict:
    verdict = judge(record.experiment)
    return verdict.model_copy(update={"reason": record.no_headroom}) if record.no_headroom else verdict
