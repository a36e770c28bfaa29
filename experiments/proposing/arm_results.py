"""What runs of arms have left on record, and what one would spend. Nothing here imports Prefect."""

from collections.abc import Sequence
from typing import TypeVar

from tooltrial.agents import ask
from tooltrial.arms import base
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import fixes
from tooltrial.experiments.proposing import fixing, survey
from tooltrial.experiments.running import estimates
from tooltrial.model.arm import ArmRow, ArmRuns, Frontier, Handled, Plan
from tooltrial.model.base import Frozen
from tooltrial.model.experiment import Estimate
from tooltrial.model.fix import Fix
from tooltrial.model.results import Choices, DryRun, Outlay
from tooltrial.model.spending import FREE, CostRange
from tooltrial.router import plan
from tooltrial.storage.notes import Note

T = TypeVar("T", bound=Frozen)


def of_run(lab: Lab, run: int) -> ArmRuns:
    """The arms that a run has finished."""

    def notes(kind: type[T]) -> list[Note[T]]:
        return [note for note in lab.store.notes.of(kind) if note.run == run]

    rows = tuple(note.value for note in notes(ArmRow))
    ids = [verdict.experiment for row in rows for verdict in row.verdicts]
    return ArmRuns(
        candidates=tuple(results.comparison(lab, results.record(lab, id_), run) for id_ in ids),
        arms=rows,
        fixes=tuple(fix for fix in fixes.standing(lab) if fix in [note.value for note in notes(Fix)]),
        unfixed=tuple(fixing.unfixed(lab)) if notes(Handled) else (),
        plan=next((note.value for note in notes(Plan)), None),
        frontiers={note.arm or "": note.value for note in notes(Frontier)},
        attempts_spent=lab.store.runs.spend(run).attempts,
    )


def dry_run(lab: Lab, names: Sequence[str], seen: base.Survey) -> DryRun:
    """Each candidate is priced as an experiment on one of the commonest targets."""
    arms = {name: base.load(name) for name in names}
    scopes = {name: arm.scope(seen) for name, arm in arms.items()}
    family, targets, parts = sum(s.candidates for s in scopes.values()), list(seen.targets), []
    baseline = [trace.summary for trace in seen.traces]
    for name, scope in scopes.items():
        each = [
            survey.estimate(lab, targets[at % len(targets)], family, Choices(bank=scope.bank))
            for at in range(scope.candidates)
        ]
        # A search seldom takes all of its trials: a child that fails its minibatch is not validated.
        expected = sum(estimate.expected.pairs for estimate in each) + scope.trials // 4
        largest = sum(estimate.largest.pairs for estimate in each) + -(-scope.trials // 2)
        cap = seen.settings.max_attempts
        prices = [
            plan.price(min(pairs, cap // 2) if cap else pairs, baseline, lab.config.run.concurrency)
            for pairs in (expected, largest)
        ]
        trials = f", after at most {scope.trials} trials" * bool(scope.trials)
        traps = len(fixing.waiting(lab)) * (name == "E")
        known = f"Traps: {traps}. " * bool(traps)
        text = f"{arms[name].strategy}. {known}Candidates: at most {scope.candidates}{trials}."
        attempts = estimates.attempts_cost(lab, *(price.attempts for price in prices))
        cost = estimates.total([attempts, proposing_cost(lab, traps, scope.candidates)])
        estimate = Estimate(expected=prices[0], largest=prices[1])
        parts.append(Outlay(what=f"arm {name}", plan=text, estimate=estimate, cost=cost))
    return estimates.dry_run(parts)


def proposing_cost(lab: Lab, traps: int, candidates: int = 0) -> CostRange | None:
    """Of the conversations that write and review commits. Prepared edits are free."""
    config = lab.config
    writer = config.every_agent.get(config.arms.proposer or "") or ask.assistant(config)
    if writer is None:
        return FREE
    least = -(-traps // fixing.BATCH) + candidates
    proposer, reviewer = (estimates.conversation_cost(lab, role, writer) for role in ("proposer", "reviewer"))
    return estimates.total(
        [
            proposer and proposer.times(least, least * (1 + config.arms.repairs)),
            reviewer and reviewer.times(traps + candidates),
        ]
    )
