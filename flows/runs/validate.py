"""Validation: the confirmed candidates together, where they can act and on the sealed questions."""

from collections.abc import Sequence

from tooltrial.experiments.merging import validation
from tooltrial.experiments.running.run import Run
from tooltrial.flows.runs import board
from tooltrial.model.results import Validated


def validate(
    run: Run, repeats: int | None, branches: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Validated:
    result = validation.conduct(run, validation.Selection(branches, exclude, repeats))
    result = result if result.ready else result.model_copy(update={"reason": run.explained(result.reason)})
    if readiness := result.readiness:
        parts = {"open": readiness.open, "sealed": readiness.sealed}
        rows = [{"questions": name} | tally.model_dump(exclude={"answers"}) for name, tally in parts.items()]
        board.table("validation", f"{result.reason} ({run.lab.agent.kind} agent)", rows)
    return result
