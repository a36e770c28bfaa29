"""Two ways to offer the tool, on the whole bank."""

from tooltrial.experiments import versus as ways
from tooltrial.experiments.running import scheduler
from tooltrial.experiments.running.run import Run
from tooltrial.model.results import Progress, Versus


def versus(run: Run, way: str, repeats: int) -> Versus:
    slots = ways.slots(run.lab, way, repeats, run.seed)
    progress = Progress(title=f"Versus {way}", total=len(slots))
    made, warnings = len(scheduler.attempts(run, slots, ways.PURPOSE, progress)), []
    if made < len(slots):
        stop = f"It was stopped by {run.account.stopped_by}, at {made} of {len(slots)} attempts."
        warnings.append(f"{stop} Run it again to go on.")
    spent = {"attempts_spent": run.spend().attempts, "warnings": tuple(warnings)}
    return ways.result(run.lab, way).model_copy(update=spent | {"link": run.link})
