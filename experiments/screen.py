"""The free rungs of an experiment: the gate, the replay, and the design of its pairs."""

from tooltrial.candidates import gate
from tooltrial.candidates.repository import Conflict
from tooltrial.evaluator import forks, labels
from tooltrial.experiments import replays
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.preflight import fails_to_start
from tooltrial.model.attempt import Attempt
from tooltrial.model.base import digest
from tooltrial.model.candidate import Candidate
from tooltrial.model.errors import BuildError, TooltrialError
from tooltrial.model.experiment import Design, Experiment, Refusal, Situation
from tooltrial.model.results import Choices, ExperimentRecord
from tooltrial.router import plan, signs


def check_target(lab: Lab, target: str) -> None:
    known = dict.fromkeys(
        (*plan.TARGETS, *(n for n in labels.known_labels(lab.config) if n.startswith("c-")))
    )
    if target not in known:
        raise TooltrialError(f"{target!r} cannot be a target. Choose from: {', '.join(known)}.")


def prepare(lab: Lab, candidate: Candidate, choices: Choices, seed: int, family: int = 1) -> ExperimentRecord:
    """The experiment on a candidate: a stored one to continue, or a new one, gated, replayed and designed.

    Nothing is stored, and no agent runs.
    """
    check_target(lab, candidate.target)
    candidate, refusal = _as_merged(lab, candidate)
    refusal = refusal or gate.check_diff(lab.repository, lab.exam, lab.base, candidate.commit)
    referenced = lab.store.attempts.referenced(lab.exam.bank)
    record = ExperimentRecord(
        experiment=Experiment(candidate=candidate, base=lab.base),
        identity=digest(
            lab.content(lab.base), lab.content(candidate.commit), candidate.target, lab.conditions
        ),
        setting=lab.setting(candidate.commit),
        base_content=lab.content(lab.base),
        warnings=tuple(gate.leaks(lab.repository, lab.exam, lab.base, candidate.commit, referenced)),
    )
    if refusal:
        return amended(record, refusal=refusal)
    if begun := [old for old in lab.store.experiments.like(record.identity) if old.experiment.design]:
        return _continued(lab, begun[0], choices)
    baseline = lab.baseline()
    if refusal := check_build(lab, candidate.commit):
        return amended(record, refusal=refusal)
    replayed = replays.of_commit(
        lab, candidate.commit, candidate.target, candidate.changes_stdout, choices.run_anyway
    )
    record = amended(record, replay=replayed).model_copy(
        update={"warnings": record.warnings + replayed.warnings}
    )
    if replayed.rejection:
        return record
    options = plan.Options(
        **choices.model_dump(include={"questions", "bank", "method"}),
        cap=choices.max_pairs or lab.config.run.max_pairs,
        seed=seed,
        family=family,
    )
    try:
        situations = _situations(lab, lab.store.attempts.load([s.id for s in baseline]), candidate.target)
        return amended(record, design=plan.plan(baseline, candidate.target, situations, replayed, options))
    except plan.NoHeadroom as error:
        return record.model_copy(update={"no_headroom": str(error)})


def replication(lab: Lab, original: ExperimentRecord, seed: int, run: int = 0) -> ExperimentRecord:
    """A new experiment of the same design, with this lab's agent. It shares no attempt with any other."""
    experiment = original.experiment
    if experiment.design is None:
        raise TooltrialError(f"Experiment {experiment.id} had no pairs, so there is nothing to replicate.")
    for site in experiment.design.sites:
        if lab.question(site.question).sealed:
            raise TooltrialError(f"Question {site.question} is sealed now. Use `tooltrial compare` instead.")
    first = original.replicates or experiment.id
    earlier = [record for record in lab.store.experiments.all() if record.replicates == first]
    if begun := [record for record in earlier if record.run_id == run]:
        return begun[0]
    design = plan.replicate(experiment.design, len(earlier) + 1, seed)
    fresh = {"identity": digest("replication", first, design.replica), "replicates": first}
    record = original.model_copy(update=fresh | {"setting": lab.setting(experiment.candidate.commit)})
    return amended(record, id=0, design=design, pairs=())


def amended(record: ExperimentRecord, **fields: object) -> ExperimentRecord:
    return record.model_copy(update={"experiment": record.experiment.model_copy(update=fields)})


def check_build(lab: Lab, commit: str) -> Refusal | None:
    """The tool builds, starts and passes its own tests."""
    try:
        with lab.bench(commit) as bench:
            if complaint := fails_to_start(bench):
                return Refusal(verdict="rejected", reason=f"It does not start: {complaint}")
            return gate.check_tests(lab.config, bench.build)
    except BuildError as error:
        return Refusal(verdict="rejected", reason=f"It does not build: {error}")


def _as_merged(lab: Lab, candidate: Candidate) -> tuple[Candidate, Refusal | None]:
    """A branch that the base has left behind is tried as it would be after the merge."""
    if lab.repository.contains(lab.base, candidate.commit):
        return candidate, None
    try:
        merged = lab.repository.merge(lab.base, candidate.commit, f"Merge {candidate.branch}")
    except Conflict as conflict:
        reason = f"It cannot be merged into {lab.config.tool.base}: {conflict}. Rebase it."
        return candidate, Refusal(verdict="rejected", reason=reason)
    return candidate.model_copy(update={"commit": merged}), None


def _continued(lab: Lab, record: ExperimentRecord, choices: Choices) -> ExperimentRecord:
    """A second design would be a second chance to pass by luck, so only the cap may change."""
    experiment = record.experiment
    assert experiment.design
    lab.current(
        [entry for entry in lab.store.experiments.entries(experiment.pairs).values() if entry.evaluator]
    )
    if _differs(experiment.design, choices):
        raise TooltrialError(
            f"Experiment {experiment.id} already tests these files for {experiment.design.target}, by "
            f"{experiment.design.route} {experiment.design.method}, and its design is fixed. Leave out "
            "--questions, --with-bank and --method to continue it, or run "
            f"`tooltrial replicate {experiment.id}`."
        )
    return amended(record, design=plan.extend(experiment.design, choices.max_pairs or 0))


def _differs(design: Design, choices: Choices) -> bool:
    subset = {site.question for site in design.sites} if design.route == "subset" else None
    return (
        choices.method not in (None, design.method)
        or (choices.bank and design.route != "bank")
        or (bool(choices.questions) and set(choices.questions) != subset)
    )


def _situations(lab: Lab, baseline: list[Attempt], target: str) -> list[Situation]:
    """The target's calls from which a fork can start."""
    return [
        Situation(attempt=attempt.id, question=attempt.question, call=index)
        for attempt in baseline
        for index, call in enumerate(attempt.calls)
        if signs.is_target(call.label.name, target)
        if all(earlier.label.name != "E" for earlier in attempt.calls[:index])
        if forks.fork(lab.config, attempt, index)
    ]
