"""A validation from the merge to the branch: the free checks, then the pairs."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tooltrial.experiments.candidate import checking, results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import branches_to_merge, culprit
from tooltrial.experiments.running.run import Run
from tooltrial.experiments.running.scheduler import Scheduler
from tooltrial.model.base import digest
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Merge, Pair, Readiness, Validation
from tooltrial.model.fix import Fix
from tooltrial.model.replay import Replay
from tooltrial.model.results import Progress, Validated
from tooltrial.router import validate

BRANCH = "tooltrial/validated"


class Selection(NamedTuple):
    """What the user asked for."""

    branches: Sequence[str] = ()
    exclude: Sequence[str] = ()
    repeats: int | None = None


class Prepared(NamedTuple):
    validation: Validation
    """With its plan, and the pairs that are already finished."""
    refusal: str | None
    """Why the merge is not ready, if that is known with no agent."""


def check(lab: Lab, selection: Selection) -> Validation:
    """The merge, or an error if there is none, or if git could not create the branch for it."""
    for name in lab.repository.branches():
        if BRANCH.startswith(f"{name}/") or name.startswith(f"{BRANCH}/"):
            raise TooltrialError(
                f"git cannot create the branch {BRANCH} while there is a branch named {name}. "
                "Rename that one with `git branch -m`."
            )
    return branches_to_merge.merged(lab, selection.branches, selection.exclude)


def prepare(lab: Lab, selection: Selection, dropped: dict[str, str], also: Collection[str] = ()) -> Prepared:
    """Gate and replay the merge, and plan its pairs. A fix with which those checks fail joins `dropped`.

    `also` are questions to ask whatever the merge reaches.
    """
    merged = branches_to_merge.merged(lab, selection.branches, selection.exclude, dropped)
    whole = branches_to_merge.merged(lab, selection.branches, selection.exclude).commit
    declared = any(results.record(lab, id_).experiment.candidate.changes_stdout for id_ in merged.experiments)

    def checked(ref: str, fixes: Sequence[Fix]) -> tuple[str, Replay | None]:
        commit = lab.repository.resolve(ref)
        found = checking.check(lab, commit, review=True, changes_stdout=declared, part_of=whole)
        open_ = {each.trap for each in found.replay.traps if each.outcome == "open"} if found.replay else ()
        undone = (f"Trap {t.trap} is open again." for fix in fixes for t in fix.traps if t.trap in open_)
        return found.faults or " ".join(undone), found.replay

    faults, replay = checked(merged.commit, merged.fixes)
    refused = [c for c in (replay.distinct if replay else ()) if c.source == "reviewer" and not c.allowed]

    def fault(ref: str, fixes: Sequence[Fix]) -> str:
        if not refused:
            return checked(ref, fixes)[0]
        again = checking.repeats(lab, lab.repository.resolve(ref), whole, refused[0])
        return f"`{refused[0].subject[:200]}`: {refused[0].why}" * again

    if faults and (fix := culprit.first(merged, lambda *part: bool(fault(*part)))):
        why = fault(fix.commit, merged.fixes[: merged.fixes.index(fix) + 1])
        dropped[fix.branch] = f"The free checks fail once it is merged. {why}"
        return prepare(lab, selection, dropped, also)
    questions = list(lab.questions.values())
    merged = merged.model_copy(update={"id": _id(lab, merged), "replay": replay})
    validation = _with_stored_pairs(lab, validate.plan(merged, questions))
    lab.current(list(lab.store.experiments.entries(validation.pairs).values()))
    if faults or not replay:
        return Prepared(validation, f"The merge was stopped before any attempt. {faults}")
    skipped = _unreached(lab, merged, replay) - {*also, *(pair.control.question for pair in validation.pairs)}
    return Prepared(validate.plan(validation, questions, skipped, selection.repeats), None)


def conduct(run: Run, selection: Selection) -> Validated:
    """If the agent does worse with the merge, the fix that is to blame is dropped, and the rest is tried."""
    lab, dropped, harmed = run.lab, dict[str, str](), set[str]()
    while True:
        run.report(Progress(title="Gate and replay of the merge"))
        validation, refusal = prepare(lab, selection, dropped, harmed)
        lab.repository.keep(validation.commit)
        id_ = validation.id or lab.store.notes.add(run.id, _merge(lab, validation))
        validation = validation.model_copy(update={"id": id_, "seed": run.seed})
        if refusal:
            break
        done = 2 * len(validation.pairs)
        progress = Progress(title="Validation", done=done, total=done + 2 * len(largest(validation)))
        with Scheduler(run, "validation", progress) as scheduler:
            validation = validate.run(validation, scheduler)
        questions = validate.harmed(validation)
        if not questions or not (fix := culprit.of_answers(run, validation, questions)):
            break
        dropped[fix.branch] = "The agent's answers got worse once it was merged."
        harmed.update(questions)
    readiness = None if refusal else validate.judge(validation)
    ready = bool(readiness and readiness.ready)
    replay = validation.replay
    outcomes = {each.trap: each for each in replay.traps} if replay else {}
    result = Validated(
        **validation.model_dump(
            include={"id", "base", "commit", "merged", "conflicts", "left_out", "experiments"}
        ),
        ready=ready,
        reason=readiness.reason if readiness else refusal,
        branch=lab.repository.branch(BRANCH, validation.commit) if ready else None,
        fixes=tuple(
            fix.model_copy(update={"traps": tuple(outcomes.get(each.trap, each) for each in fix.traps)})
            for fix in validation.fixes
        ),
        replay=replay,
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


def as_stored(lab: Lab, result: Validated) -> Validation:
    """A finished validation with its pairs, as they are graded today, on today's bank."""
    validation = Validation(id=result.id, base=result.base or lab.base, commit=result.commit)
    unreached = result.readiness.unreached if result.readiness else ()
    return _with_stored_pairs(lab, validate.plan(validation, [*lab.questions.values()], unreached, repeats=1))


def still_ready(lab: Lab, result: Validated, readiness: Readiness) -> bool:
    """Whether a ready validation's attempts still show the same."""
    today = validate.judge(as_stored(lab, result))
    counts = [
        [part.model_dump(exclude={"answers"}) for part in (r.open, r.sealed)] for r in (readiness, today)
    ]
    return today.ready and counts[0] == counts[1]


def _unreached(lab: Lab, merged: Validation, replay: Replay) -> set[str]:
    """A fix reaches the questions of its traps. Beyond those, only a baseline can tell what is reached."""
    baseline = lab.baseline() if lab.baseline_entries() else []
    unreached = validate.unreached(baseline, replay)
    fixed = {each.trap for fix in merged.fixes for each in fix.traps}
    aimed = {question.id for question in lab.bank if question.trap in fixed}
    if aimed and merged.proven:
        unreached |= {question.id for question in lab.bank} - {attempt.question for attempt in baseline}
    return unreached - aimed


def _merge(lab: Lab, validation: Validation) -> Merge:
    commits = lab.base, validation.commit
    return Merge(identity=digest([lab.fingerprint(c, q) for c in commits for q in lab.questions.values()]))


def _id(lab: Lab, validation: Validation) -> int:
    """The same files and questions get the same one, so that no second try is luckier. 0 if they are new."""
    merge = _merge(lab, validation)
    return next((note.id for note in lab.store.notes.of(Merge) if note.value == merge), 0)


def _with_stored_pairs(lab: Lab, validation: Validation) -> Validation:
    """With every pair that was ever finished, so that fewer repeats cannot hide what is known."""
    keys = (entry.key.split("/") for entry in lab.store.attempts.entries("validation"))
    indexes = sorted({int(index) for name, index, _ in keys if name == f"validation-{validation.id}"})
    pairs = lab.store.experiments.filled([validate.pair(validation, index) for index in indexes])
    finished = tuple(pair for pair in pairs if pair.after and pair.after.question == pair.candidate.question)
    return validation.model_copy(update={"pairs": finished})
