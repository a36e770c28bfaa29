"""Arm E: a commit for each trap. A baseline's other failures get a fix each, screened where they showed."""

from tooltrial.arms import traces
from tooltrial.arms.base import Scope, Survey, Workshop
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER
from tooltrial.model.proposal import Brief

GOAL = """Every attempt in the evidence shows {target}. Work out what the agent meant at that call, and find
the line of the source where the tool did something else, or kept quiet. Make the one small change that
removes that cause. Do not write a manual, and do not restructure the code."""


class Routed:
    strategy = "A commit for each trap, proven by its test; then a fix for each other failure subtype"

    def scope(self, survey: Survey) -> Scope:
        return Scope(candidates=len(subtypes(survey)[: survey.settings.candidates]))

    def run(self, survey: Survey, workshop: Workshop) -> None:
        fixes, confirmed = workshop.fix(survey.traps), workshop.confirmed()
        moved = {(change.attempt, change.before) for fix in fixes for change in fix.replay.changes}
        if done := [target for target in subtypes(survey) if target in confirmed]:
            workshop.note(f"Skipped, since a candidate is already confirmed: {', '.join(done)}.")
        left = {
            target: tuple(
                t for t in traces.showing(survey.traces, target) if (t.summary.id, target) not in moved
            )
            for target in subtypes(survey)
            if target not in done
        }
        for target in [target for target in left if left[target]][: survey.settings.candidates]:
            brief = Brief(goal=GOAL.format(target=target), traces=left[target], target=target)
            if proposal := workshop.propose(brief):
                workshop.screen(proposal)


def subtypes(survey: Survey) -> list[str]:
    """Class B is left out, since there the tool has already named the next step."""
    return [target for target in survey.targets if target not in ("B", WRONG_ANSWER, EFFORT)]
