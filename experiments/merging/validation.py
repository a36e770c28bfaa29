"""A validation from the merge to the branch: the free checks, then the pairs."""

from collections.abc import Sequence
from typing import NamedTuple

from tooltrial.experiments.candidate import replays, results, screen
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import branches_to_merge
from tooltrial.experiments.running.run import Run
from tooltrial.experiments.running.scheduler import Scheduler
from tooltrial.model.base import digest
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Merge, Pair, Readiness, Validation
from tooltrial.model.results import Progress, Validated
from tooltrial.router import validate

BRANCH = "tooltrial/validated"


class Prepared(NamedTuple):
    validation: Validation
    """With its plan, and the pairs that are already finished."""
    refusal: str | None
    """Why the merge is not ready, if that is known with no agent."""


def check(lab: Lab, branches: Sequence[str] = (), exclude: Sequence[str] = ()) -> Validation:
    """The merge, or an error if there is none, or if git could not create the branch for it."""
    for name in lab.repository.branches():
        if BRANCH.startswith(f"{name}/") or name.startswith(f"{BRANCH}/"):
            raise TooltrialError(
                f"git cannot create the branch {BRANCH} while there is a branch named {name}. "
                "Rename that one with `git branch -m`."
            )
    return branches_to_merge.merged(lab, 0, branches, exclude)


def prepare(lab: Lab, merged: Validation, repeats: int | None, run: int | None = None) -> Prepared:
    """Gate the merge, replay it and plan its pairs. It gets an id if there is a run."""
    questions = list(lab.questions.values())
    validation = validate.plan(merged.model_copy(update={"id": _id(lab, merged, run)}), questions)
    validation = _with_stored_pairs(lab, validation)
    lab.current(list(lab.store.experiments.entries(validation.pairs).values()))
    if stopped := screen.check_build(lab, validation.commit):
        return Prepared(validation, f"The merge was stopped at the gate. {stopped.reason}")
    if not lab.baseline_entries():  # an agent that has only replicated has no calls to replay
        return Prepared(validate.plan(validation, questions, repeats=repeats), None)
    declared = any(results.record(lab, id_).experiment.candidate.changes_stdout for id_ in merged.experiments)
    replay = replays.of_commit(lab, validation.commit, changes_stdout=declared)
    if faults := replay.rejection or " ".join(objection.reason for objection in replay.objections):
        return Prepared(validation, f"The merge was stopped by the replay. {faults}")
    begun = {pair.control.question for pair in validation.pairs}
    unreached = validate.unreached(lab.baseline(), replay) - begun
    return Prepared(validate.plan(validation, questions, unreached, repeats), None)


def conduct(run: Run, repeats: int | None, branches: Sequence[str], exclude: Sequence[str]) -> Validated:
    lab = run.lab
    run.report(Progress(title="Gate and replay of the merge"))
    merged = check(lab, branches, exclude).model_copy(update={"seed": run.seed})
    validation, refusal = prepare(lab, merged, repeats, run.id)
    lab.repository.keep(validation.commit)
    readiness = None
    if not refusal:
        done = 2 * len(validation.pairs)
        progress = Progress(title="Validation", done=done, total=done + 2 * len(largest(validation)))
        with Scheduler(run, "validation", progress) as scheduler:
            validation = validate.run(validation, scheduler)
        readiness = validate.judge(validation)
    ready = bool(readiness and readiness.ready)
    result = Validated(
        **validation.model_dump(include={"id", "commit", "merged", "conflicts", "left_out", "experiments"}),
        ready=ready,
        reason=readiness.reason if readiness else refusal,
        branch=lab.repository.branch(BRANCH, validation.commit) if ready else None,
        readiness=readiness,
        setting=lab.setting(validation.commit, lab.store.experiments.entries(validation.pairs).values()),
        attempts_spent=run.spend().attempts,
        link=run.link,
    )
    lab.store.notes.add(run.id, result)
    return result


def largest(validation: Validation) -> list[Pair]:
    """The pairs that are still to make if it does not stop early, and no question falls in doubt."""
    whole = validation.model_copy(update={"stops_early": False})
    return [validate.pair(validation, index) for index in validate.missing(whole)]


def still_ready(lab: Lab, result: Validated, readiness: Readiness) -> bool:
    """Whether a ready validation's attempts show the same as they are graded today, on today's bank."""
    validation = Validation(id=result.id, base=lab.base, commit=result.commit)
    planned = validate.plan(validation, [*lab.questions.values()], readiness.unreached, repeats=1)
    today = validate.judge(_with_stored_pairs(lab, planned))
    counts = [
        [part.model_dump(exclude={"answers"}) for part in (r.open, r.sealed)] for r in (readiness, today)
    ]
    return today.ready and counts[0] == counts[1]


def _id(lab: Lab, validation: Validation, run: int | None) -> int:
    """The same files and questions get the same one, and so the same pairs: no second try is luckier."""
    commits = lab.base, validation.commit
    identity = digest([lab.fingerprint(commit, q) for commit in commits for q in lab.questions.values()])
    for note in lab.store.notes.of(Merge):
        if note.value.identity == identity:
            return note.id
    return lab.store.notes.add(run, Merge(identity=identity)) if run else 0


def _with_stored_pairs(lab: Lab, validation: Validation) -> Validation:
    """With every pair that was ever finished, so that fewer repeats cannot hide what is known."""
    keys = (entry.key.split("/") for entry in lab.store.attempts.entries("validation"))
    indexes = sorted({int(index) for name, index, _ in keys if name == f"validation-{validation.id}"})
    pairs = lab.store.experiments.filled([validate.pair(validation, index) for index in indexes])
    finished = tuple(pair for pair in pairs if pair.after and pair.after.question == pair.candidate.question)
    return validation.model_copy(update={"pairs": finished})
