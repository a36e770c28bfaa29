"""The baseline: the bank on the base commit."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from statistics import fmean

from tooltrial.evaluator.score import recovery, score
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import rule_checks
from tooltrial.experiments.running import scheduler
from tooltrial.experiments.running.estimates import baseline_slots
from tooltrial.experiments.running.run import Run
from tooltrial.flows.runs import board
from tooltrial.model.attempt import Attempt, Summary
from tooltrial.model.investigation import Investigation
from tooltrial.model.results import Baseline, Progress
from tooltrial.router.plan import has_headroom
from tooltrial.router.signs import ungraded

SCORED = 10


def baseline(run: Run, repeats: int, investigate: bool = False) -> Baseline:
    lab = run.lab
    lab.investigates = investigate
    slots = baseline_slots(lab, repeats, run.seed)
    made = len(scheduler.attempts(run, slots, "baseline", Progress(title="Baseline", total=len(slots))))
    asked = [note.value for note in lab.store.notes.of(Investigation) if note.run == run.id]
    found = sum(asked, Investigation()) if asked else None
    summaries = lab.current(entries := lab.baseline_entries())
    result = lab.describe(entries, max(len(slots), len(summaries)))
    warnings = list(lab.bank_warnings)
    warnings += rule_checks.unmatched_in_baseline(lab, summaries)
    if unclear := [s.id for s in summaries if ungraded(s) and lab.questions[s.question].graded]:
        warnings.append(
            f"{len(unclear)} answers could not be graded, and count as neither right nor wrong. See why "
            f"with `tooltrial show`: {', '.join(f'attempt-{id_}' for id_ in unclear[:10])}."
        )
    if made < len(slots):
        warnings.append(
            f"It was stopped by {run.account.stopped_by}, at {made} of {len(slots)} attempts. "
            "Run it again to go on."
        )
    if bypassed := sum(summary.needs_tool and not summary.calls for summary in summaries):
        warnings.append(
            f"No call reached the tool in {bypassed} attempts. `tooltrial doctor` checks the shim."
        )
    elif summaries and not has_headroom(summaries):
        warnings.append("The bank has no headroom: no failures and no wrong answers. Add harder questions.")
    rows = [{"label": label, "count": count} for label, count in result.labels.items()]
    board.table(
        "failure-distribution", f"Labels in {result.attempts} attempts ({lab.agent.kind} agent)", rows
    )
    spend = run.spend()
    spent = {"attempts_spent": spend.attempts, "cost": spend.cost, "investigation": found}
    return result.model_copy(
        update=spent | _scored(lab, summaries) | {"warnings": tuple(warnings), "link": run.link}
    )


def _scored(lab: Lab, summaries: Sequence[Summary]) -> dict[str, object]:
    """Recovery and the score, over at most SCORED attempts on each question."""
    totals: list[float] = []

    def attempts() -> Iterator[Attempt]:
        for _, same in groupby(summaries, lambda summary: summary.question):
            group = lab.store.attempts.load([summary.id for summary in islice(same, SCORED)])
            totals.extend(each.total for one in group if (each := score(one, group, lab.config.score)))
            yield from group

    return {"recovery": recovery(attempts()), "score": fmean(totals) if totals else None}
