"""Arm E: one small fix for each failure subtype, screened only where that subtype showed."""

from tooltrial.arms import traces
from tooltrial.arms.base import Scope, Survey, Workshop
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER
from tooltrial.model.proposal import Brief

GOAL = """Every attempt in the evidence shows {target}. Work out what the agent meant at that call, and find
the line of the source where the tool did something else, or kept quiet. Make the one small change that
removes that cause. Do not write a manual, and do not restructure the code."""


class Routed:
    strategy = "One small fix for each failure subtype; screened where it showed"

    def scope(self, survey: Survey) -> Scope:
        return Scope(candidates=len(subtypes(survey)[: survey.settings.candidates]))

    def run(self, survey: Survey, workshop: Workshop) -> None:
        confirmed = workshop.confirmed()
        if done := [target for target in subtypes(survey) if target in confirmed]:
            workshop.note(f"Skipped, since a candidate is already confirmed: {', '.join(done)}.")
        for target in [t for t in subtypes(survey) if t not in done][: survey.settings.candidates]:
            shown = traces.showing(survey.traces, target)
            if proposal := workshop.propose(
                Brief(goal=GOAL.format(target=target), traces=shown, target=target)
            ):
                workshop.screen(proposal)


def subtypes(survey: Survey) -> list[str]:
    """Class B is left out, since there the tool has already named the next step."""
    return [target for target in survey.targets if target not in ("B", WRONG_ANSWER, EFFORT)]
