"""The way of a candidate up to its first attempt: the gate, the replay, and the design of its pairs."""

from contextlib import suppress

from tooltrial.candidates import gate
from tooltrial.candidates.repository import Conflict
from tooltrial.evaluator import forks, labels
from tooltrial.experiments.candidate import checking, earlier_pairs
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running.lock import Report
from tooltrial.model.attempt import Attempt
from tooltrial.model.base import digest
from tooltrial.model.candidate import Candidate
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Design, Experiment, Situation
from tooltrial.model.results import Choices, ExperimentRecord
from tooltrial.router import plan, signs
from tooltrial.router.replay import nothing_to_test


def check_target(lab: Lab, target: str) -> None:
    known = dict.fromkeys(
        (*plan.TARGETS, *(n for n in labels.known_labels(lab.config) if n.startswith("c-")))
    )
    if target not in known:
        raise TooltrialError(f"{target!r} cannot be a target. Choose from: {', '.join(known)}.")


def prepare(
    lab: Lab,
    candidate: Candidate,
    choices: Choices,
    seed: int,
    family: int = 1,
    report: Report = lambda _: None,
    run: int | None = None,
) -> ExperimentRecord:
    """The experiment on a candidate: a stored one to continue, or a new one, gated, replayed and designed.

    Nothing is stored, and no agent runs. What a resumed `run` has itself designed stays as it is.
    """
    check_target(lab, candidate.target)
    branch = candidate.commit
    with suppress(Conflict):  # a branch that the base has left behind is tried as it would be after the merge
        candidate = candidate.model_copy(update={"commit": checking.merged(lab, branch)})
    record, by_model = _new_record(lab, candidate), candidate.arm is not None
    fair = not gate.check_diff(lab.repository, lab.exam, lab.base, candidate.commit, by_model=by_model)
    if fair and (begun := _begun(lab, record.identity)):
        record = _continued(lab, begun, Choices() if begun.run_id == run else choices)
        return forks_after(lab, record, choices) or record
    baseline = lab.baseline()
    checked = checking.check(
        lab,
        branch,
        purpose=candidate.hypothesis,
        by_model=by_model,
        review=checking.is_reviewed(lab) if choices.review is None else choices.review,
        changes_stdout=candidate.changes_stdout,
        report=report,
    )
    record = amended(record, refusal=checked.refusal, replay=(replay := checked.replay))
    if not replay or replay.rejection:
        return record
    attempts = lab.store.attempts.load([summary.id for summary in baseline])
    if not choices.run_anyway and (why := nothing_to_test(attempts, replay, candidate.target)):
        stopped = {"rejection": f"{why} To run the pairs all the same, pass --run-anyway.", "foregone": True}
        return amended(record, replay=replay.model_copy(update=stopped))
    if amendment := earlier_pairs.inherited(lab, record):
        return _continued(lab, amendment, Choices(max_pairs=choices.max_pairs, until=choices.until))
    options = plan.Options(
        **choices.model_dump(include={"questions", "bank", "method", "until"}),
        cap=choices.max_pairs or lab.config.run.max_pairs,
        cap_is_default=not choices.max_pairs,
        seed=seed,
        family=family,
    )
    try:
        situations = _situations(lab, attempts, candidate.target)
        return amended(record, design=plan.plan(baseline, candidate.target, situations, replay, options))
    except plan.NoHeadroom as error:
        return record.model_copy(update={"no_headroom": str(error)})


def forks_after(lab: Lab, record: ExperimentRecord, choices: Choices) -> ExperimentRecord | None:
    """A new experiment in place of one whose pairs seldom met the failure, unless the user wants pairs."""
    experiment, baseline = record.experiment, lab.baseline()

    def situations() -> list[Situation]:
        attempts = lab.store.attempts.load([summary.id for summary in baseline])
        return _situations(lab, attempts, experiment.candidate.target)

    design = choices.method != "pairs" and plan.forks_after(experiment, baseline, situations)
    return amended(record, id=0, design=design, pairs=()) if design else None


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


def _new_record(lab: Lab, candidate: Candidate) -> ExperimentRecord:
    referenced = lab.store.attempts.referenced(lab.exam.bank)
    return ExperimentRecord(
        experiment=Experiment(candidate=candidate, base=lab.base),
        identity=lab.identity(lab.base, candidate),
        setting=lab.setting(candidate.commit),
        base_content=lab.content(lab.base),
        warnings=tuple(gate.leaks(lab.repository, lab.exam, lab.base, candidate.commit, referenced)),
    )


def _begun(lab: Lab, identity: str) -> ExperimentRecord | None:
    """The newest experiment of this identity that has a design, or the one carried over in its place."""
    store, notes = lab.store.experiments, lab.carried_verdicts()
    carried = [store.get(note.experiment) for note in notes if note.identity == identity]
    newest_first = (*reversed(store.like(identity)), *carried)
    return next((old for old in newest_first if old and old.experiment.design), None)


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
    design = plan.extend(experiment.design, choices.max_pairs or 0)
    if choices.until == "benefit":
        design = plan.pursue(design, lab.baseline(), choices.max_pairs)
    return amended(record, design=design)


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
