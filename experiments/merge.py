"""The confirmed candidates, merged into one commit to validate."""

import math

from tooltrial.candidates.repository import Conflict
from tooltrial.experiments import results
from tooltrial.experiments.lab import Lab
from tooltrial.model.base import digest
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Validation
from tooltrial.model.results import Comparison
from tooltrial.router import validate


def expected_pairs(open_questions: int, sealed_questions: int) -> int:
    """The pairs to keep back for a validation, when nothing is known yet of where the merge can act."""
    bank = open_questions + sealed_questions
    return bank and bank * math.ceil(validate.PAIRS / bank)


def confirmed(lab: Lab) -> list[Comparison]:
    """Those confirmed against today's base, and harmful in no experiment. The best evidence comes first."""
    records = [r for r in lab.store.experiments.all() if lab.stands(r)]
    found = [results.comparison(lab, record) for record in records]
    harmful = {result.commit for result in found if result.stop == "harm"}
    chosen = []
    for record, result in zip(records, found, strict=True):
        if result.verdict == "confirmed" and result.commit not in harmful:
            lab.current(list(lab.store.experiments.entries(record.experiment.pairs).values()))
            chosen.append(result)
    return sorted(chosen, key=lambda result: (result.benefit != "shown", -result.effect.low, result.id))


def merged(lab: Lab, seed: int) -> Validation:
    """A validation without its pairs. A candidate that conflicts with a better one is left out."""
    if not (candidates := confirmed(lab)):
        raise TooltrialError(
            f"No candidate is confirmed against {lab.config.tool.base} as it is now, so there is nothing to "
            "validate. Run `tooltrial compare` or `tooltrial arm run` first."
        )
    commit, branches, conflicts = lab.base, [], {}
    for branch, tip in dict.fromkeys((result.branch, result.commit) for result in candidates):
        try:
            commit = lab.repository.merge(commit, tip, f"Merge {branch}")
            branches.append(branch)
        except Conflict as conflict:
            conflicts[branch] = conflict.paths
    return Validation(base=lab.base, commit=commit, merged=tuple(branches), conflicts=conflicts, seed=seed)


def scheduled(lab: Lab, validation: Validation, repeats: int | None, run: int | None = None) -> Validation:
    """With its pairs. The same files and questions get the same ones, so that no second try is luckier.

    It is stored if there is a run.
    """
    questions = list(lab.questions.values())
    identity = digest(
        [lab.fingerprint(commit, q) for commit in (lab.base, validation.commit) for q in questions]
    )
    earlier = [note for note in lab.store.runs.notes("validation") if note.record["identity"] == identity]
    id_ = (
        earlier[0].id
        if earlier
        else lab.store.runs.note(run, "validation", {"identity": identity})
        if run
        else 0
    )
    validation = validation.model_copy(update={"id": id_})
    first = validate.schedule(validation, questions, repeats)
    made = sum(
        entry.key.startswith(f"validation-{id_}/") for entry in lab.store.attempts.entries("validation")
    )
    if made > 2 * len(first.pairs):  # fewer repeats must not hide what is known
        first = validate.schedule(validation, questions, -(-made // (2 * len(questions))))
    lab.current([entry for entry in lab.store.experiments.entries(first.pairs).values() if entry.evaluator])
    return first.model_copy(update={"pairs": lab.store.experiments.filled(first.pairs)})
