"""Validation: the confirmed candidates together, on the whole bank, sealed questions included."""

from contextlib import suppress

from tooltrial.experiments import merge, screen
from tooltrial.experiments.pairs import BudgetSpent, RunAttempts
from tooltrial.experiments.run import Run
from tooltrial.flows.runs import board
from tooltrial.model.results import Progress, Validated
from tooltrial.router import validate as router

BRANCH = "tooltrial/validated"


def validate(run: Run, repeats: int | None) -> Validated:
    lab = run.lab
    validation = merge.scheduled(lab, merge.merged(lab, run.seed), repeats, run.id)
    lab.repository.keep(validation.commit)
    readiness = None
    if refusal := screen.check_build(lab, validation.commit):
        reason = f"The merge was stopped at the gate. {refusal.reason}"
    else:
        done = sum(2 for pair in validation.pairs if pair.after)
        progress = Progress(title="Validation", done=done, total=2 * len(validation.pairs))
        with suppress(BudgetSpent):
            router.run(validation, RunAttempts(run, "validation", progress))
        pairs = lab.store.experiments.filled(validation.pairs)
        readiness = router.judge(validation.model_copy(update={"pairs": pairs}))
        reason = readiness.reason
        parts = {"open": readiness.open, "sealed": readiness.sealed}
        rows = [{"questions": name} | tally.model_dump(exclude={"answers"}) for name, tally in parts.items()]
        board.table("validation", f"{reason} ({lab.agent.kind} agent)", rows)
    ready = bool(readiness and readiness.ready)
    result = Validated(
        **validation.model_dump(include={"id", "commit", "merged", "conflicts"}),
        ready=ready,
        reason=reason,
        branch=lab.repository.branch(BRANCH, validation.commit) if ready else None,
        readiness=readiness,
        setting=lab.setting(validation.commit, lab.store.experiments.entries(validation.pairs).values()),
        attempts_spent=run.spend().attempts,
        link=run.link,
    )
    lab.store.runs.note(run.id, "validated", result.model_dump(mode="json"))
    return result
