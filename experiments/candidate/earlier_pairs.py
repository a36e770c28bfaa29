"""A commit that no agent could tell from one that has had pairs gets no fresh start: those pairs count."""

from tooltrial.experiments.candidate import carry_over
from tooltrial.experiments.lab import Lab
from tooltrial.model.results import ExperimentRecord
from tooltrial.router import signs


def inherited(lab: Lab, new: ExperimentRecord) -> ExperimentRecord | None:
    """A replayed experiment, with the design and the pairs of the last such commit, if there is one.

    Harm stands whatever the target, as long as the attempts that showed it would have seen the same.
    """
    replay, candidate = new.experiment.replay, new.experiment.candidate
    for old in reversed(lab.store.experiments.all()):
        earlier, verdict = old.experiment, lab.store.experiments.verdict(old.experiment.id)
        if not (verdict and verdict.pairs and lab.stands(old) and lab.same_conditions(old)):
            continue
        pairs = earlier.pairs[: len(signs.finished(earlier.pairs))]
        same_reach = replay and earlier.replay and set(replay.reach) == set(earlier.replay.reach)
        if verdict.stop == "harm":
            telling = [
                pair
                for pair, sign in zip(pairs, verdict.signs, strict=False)
                if sign < 0 or (pair.after and signs.wrong(pair.after))
            ]
        elif same_reach and earlier.candidate.target == candidate.target:
            telling = list(pairs)
        else:
            continue
        entries = list(lab.store.attempts.by_key(pair.candidate.key for pair in telling).values())
        if carry_over.alike(lab, entries, candidate.commit) == {entry.id for entry in entries}:
            why = f"The pairs of experiment {earlier.id} count: its agents would have seen the same here."
            experiment = new.experiment.model_copy(update={"design": earlier.design, "pairs": pairs})
            return new.model_copy(update={"experiment": experiment, "warnings": (*new.warnings, why)})
    return None
