"""Arm A: a coding agent follows a research-loop skill, and each change is screened on the whole bank."""

from importlib import resources

from tooltrial.arms import traces
from tooltrial.arms.base import Scope, Survey, Workshop, outcome
from tooltrial.model.arm import Finding
from tooltrial.model.proposal import Brief


class Research:
    strategy = "A coding agent follows a research loop; screened on the whole bank"

    def scope(self, survey: Survey) -> Scope:
        return Scope(candidates=survey.settings.candidates or 3, bank=True)

    def run(self, survey: Survey, workshop: Workshop) -> None:
        brief = Brief(
            goal="Take one turn of the research loop.",
            traces=tuple(filter(traces.failed, survey.traces)) or survey.traces,
            method=(resources.files("tooltrial.arms") / "research-loop.md").read_text(encoding="utf-8"),
            bank=True,
        )
        for _ in range(self.scope(survey).candidates):
            if proposal := workshop.propose(brief):
                (result,) = workshop.screen(proposal)
                workshop.note(Finding(text=proposal.finding or proposal.hypothesis, outcome=outcome(result)))
