"""Carrying results over to a new base, where no agent could tell it from the old one.

What is found is stored as notes, which `Lab` reads. So each result is replayed once on each base.
"""

from collections import defaultdict
from collections.abc import Sequence

from tooltrial.experiments.candidate import changes, results
from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Attempt
from tooltrial.model.carried import CarriedAttempts, CarriedVerdict
from tooltrial.model.errors import TooltrialError
from tooltrial.model.results import Entry, ExperimentRecord


def to_current_base(lab: Lab) -> None:
    """Nothing is built or run unless the base has moved."""
    _baseline(lab)
    _confirmations(lab)


def _baseline(lab: Lab) -> None:
    """Each place in today's baseline that is still open is offered to its newest earlier attempt."""
    bank = {question.id: lab.fingerprint(lab.base, question) for question in lab.bank}
    entries = [entry for entry in lab.store.attempts.entries("baseline") if entry.evaluator]
    settled = {entry.key for entry in entries} | lab.carried_attempts().keys()
    places = [
        (key, entry)
        for entry in entries
        if entry.agent == lab.agent_name and entry.question in bank
        if (key := entry.key.replace(entry.fingerprint, bank[entry.question])) not in settled
    ]
    commits = lab.store.attempts.commits([entry.id for _, entry in places])
    gone = {commit for commit in set(commits.values()) if not lab.repository.has(commit)}
    newest = {
        key: entry
        for key, entry in places
        if commits[entry.id] not in gone
        if entry.fingerprint == lab.fingerprint(commits[entry.id], lab.question(entry.question))
    }
    if newest:
        same = alike(lab, list(newest.values()), lab.base)
        found = {key: entry.key if entry.id in same else None for key, entry in newest.items()}
        lab.store.notes.add(max(entry.run_id for entry in newest.values()), CarriedAttempts(stand_ins=found))


def _confirmations(lab: Lab) -> None:
    """A confirmation stands if no attempt of its pairs would differ, with the candidate merged into the base.

    All else that is known of the candidate goes with it, so that a move of the base hides no bad result.
    """
    store, base = lab.store.experiments, lab.content(lab.base)
    settled = {note.experiment for note in lab.carried_verdicts()}
    earlier = [r for r in store.all() if r.base_content != base and r.experiment.id not in settled]
    for record in earlier:
        experiment = record.experiment
        if not (experiment.pairs and lab.same_conditions(record)):
            continue
        if results.comparison(lab, record).verdict != "confirmed":
            continue
        identity = _identity_today(lab, record)
        same = [r for r in earlier if r.experiment.candidate.commit == experiment.candidate.commit]
        standing = tuple(r.experiment.id for r in same if identity and r.base_content == record.base_content)
        found = CarriedVerdict(experiment=experiment.id, base=base, identity=identity, standing=standing)
        lab.store.notes.add(record.run_id, found)


def _identity_today(lab: Lab, record: ExperimentRecord) -> str | None:
    """That of the same experiment on today's base. None if its result might be another."""
    experiment, candidate = record.experiment, record.experiment.candidate
    try:
        merged = lab.repository.merge(lab.base, candidate.commit, f"Merge {candidate.branch}")
    except TooltrialError:
        return None
    made = lab.store.experiments.entries(experiment.pairs)
    controls = [made[pair.control.key] for pair in experiment.pairs if pair.after]
    tried = [made[pair.candidate.key] for pair in experiment.pairs if pair.after]
    for entries, commit in ((controls, lab.base), (tried, merged)):
        if alike(lab, entries, commit) != {entry.id for entry in entries}:
            return None
    return lab.identity(lab.base, candidate.model_copy(update={"commit": merged}))


def alike(lab: Lab, entries: Sequence[Entry], commit: str) -> set[int]:
    """The attempts that would have gone the same way on a commit."""
    by_commit = defaultdict[str, list[Attempt]](list)
    for attempt in lab.store.attempts.load([e.id for e in entries if e.question in lab.questions]):
        by_commit[attempt.commit].append(attempt)
    return {
        id_ for old, attempts in by_commit.items() for id_ in changes.unchanged(lab, attempts, old, commit)
    }
