"""A run of arms: each is a subflow with a budget of its own, one after another."""

import functools
from collections.abc import Sequence
from typing import Any

from tooltrial.arms import base
from tooltrial.experiments.proposing import arm_results, proposers, survey
from tooltrial.experiments.proposing.arm_workshop import RunWorkshop
from tooltrial.experiments.running.run import Run
from tooltrial.flows.runs import board, compare, tracking
from tooltrial.model.arm import ArmRow, ArmRuns, Finding
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.errors import TooltrialError
from tooltrial.model.fix import Fix
from tooltrial.model.proposal import Draft
from tooltrial.model.results import Limits

NO_TARGET = "It had nothing to try: the baseline shows no failure of the kinds that it fixes."


def arm(
    run: Run,
    names: list[str],
    settings: dict[str, Any],
    prepared: list[dict[str, Any]],
    traps: Sequence[str] = (),
) -> ArmRuns:
    """`prepared` holds an example's edits, for the scripted proposer."""
    lab, chosen = run.lab, ArmSettings(**settings)
    seen = survey.survey(lab, chosen, run.seed, traps)
    arms = {name: base.load(name) for name in names}
    places = {name: arms[name].scope(seen).candidates for name in names}
    finished = {row.arm for row in arm_results.of_run(lab, run.id).arms}
    with proposers.opened(lab.config, [Draft(**fields) for fields in prepared]) as proposer:
        for name in (name for name in names if name not in finished):
            limits = Limits(budget=chosen.budgets.get(name, chosen.budget), max_attempts=chosen.max_attempts)
            with run.for_arm(name, limits) as own:
                workshop = RunWorkshop(
                    own, seen, proposer, places[name], max(sum(places.values()), 1), compare.publish
                )
                one = functools.partial(_one, own, arms[name], seen, workshop, proposer)
                tracking.as_flow(own, f"arm {name}", f"arm {name}", one)
    result = arm_results.of_run(lab, run.id)
    rows = [
        row.model_dump(include={"arm", "candidates", "attempts", "cost", "proposer"}) for row in result.arms
    ]
    board.table("arms", f"The arms ({lab.agent.kind} agent)", rows)
    if not (result.candidates or result.fixes) and all(row.error for row in result.arms):
        raise TooltrialError("\n".join(f"Arm {row.arm}: {row.error}" for row in result.arms))
    return result.model_copy(update={"link": run.link})


def _one(
    run: Run,
    arm: base.Arm,
    seen: base.Survey,
    workshop: RunWorkshop,
    proposer: proposers.Proposer,
    _: board.Board,
) -> ArmRuns:
    """Run an arm, and store its notes. Its row comes last, and marks it as finished."""
    error = None
    try:
        arm.run(seen, workshop)
    except base.ArmError as failure:
        error = str(failure)
    workshop.pursue_benefits()
    if workshop.faults and not workshop.committed:
        error = f"None of the proposer's answers could be used. The last: {workshop.faults[-1]}"
    if not (error or workshop.notes or workshop.results or seen.traps):
        workshop.note("It proposed nothing." if arm.scope(seen).candidates else NO_TARGET)
    said = (note.text if isinstance(note, Finding) else note for note in workshop.notes)
    row = ArmRow(
        arm=run.arm or "",
        strategy=arm.strategy,
        candidates=len(workshop.results),
        attempts=run.spend().attempts,
        cost=run.spend().cost,
        verdicts=tuple(map(base.outcome, workshop.results.values())),
        findings=tuple(text for text in said if isinstance(text, str)),
        proposer=proposer.name,
        scripted=proposer.scripted,
        simulated=run.lab.agent.kind == "simulated",
        error=error,
    )
    notes = run.lab.store.notes
    for note in (note for note in (*workshop.notes, row) if not isinstance(note, str)):
        if not any((old.run, old.arm, old.value) == (run.id, run.arm, note) for old in notes.of(type(note))):
            notes.add(run.id, note, run.arm)
    own = tuple(note.value for note in notes.of(Fix) if (note.run, note.arm) == (run.id, run.arm))
    return ArmRuns(arms=(row,), candidates=tuple(workshop.results.values()), fixes=own)
