"""Putting a brief into words, the same way for a model and for a coding agent."""

from collections.abc import Sequence

from tooltrial.agents.prompt import clip
from tooltrial.arms import traces
from tooltrial.arms.base import Survey
from tooltrial.model.config import Tool
from tooltrial.model.proposal import Brief, Dossier, Draft

EARLIER = 60
"""The most earlier candidates in a prompt."""
RULES = """A call that worked must print the same stdout as before. Guidance goes to stderr; help may change.
The tool must still build and pass its tests. Files that you cannot see are the exam: leave them alone.
Never write a question or its answer into the tool or the skill. The change must serve questions unseen."""


def dossier(brief: Brief, survey: Survey, tool: Tool, earlier: Sequence[str], repair: str) -> Dossier:
    surface = {
        "skill": f"Change only {tool.skill}, the skill that the agent is given. Create it if there is none.",
        "tool": f"Leave the skill, {tool.skill}, as it is. Editable paths: {', '.join(tool.editable)}",
        None: f"The agent is given {tool.skill} as its skill. Editable paths: {', '.join(tool.editable)}",
    }
    return Dossier(
        goal=brief.goal,
        rules=f"The tool is `{tool.name}`. {surface[brief.lever]}\n{RULES}",
        targets=(brief.target,) if brief.target else tuple(survey.targets),
        principles="\n".join(f"{p.id} {p.name}: {p.statement}" for p in survey.principles),
        evidence=f"{distribution(survey)}\n{traces.render(brief.traces)}",
        earlier="\n".join(f"- {clip(line, 700)}" for line in earlier[-EARLIER:]) or "None.",
        repair=repair,
    )


def distribution(survey: Survey) -> str:
    counts = ", ".join(f"{target} {count}" for target, count in survey.targets.items())
    return (
        f"The baseline's {len(survey.traces)} attempts show: {counts}.\nA is a failure with no usable next "
        "step, B a failure that names one, c-... a call that misleads in silence, D a needless detour, "
        "and unexplained a wrong answer with no failing call."
    )


def repair(draft: Draft, fault: str) -> str:
    edits = "\n".join(f"--- {edit.path}\nold:\n{edit.old}\nnew:\n{edit.new}" for edit in draft.edits)
    return (
        f"{clip(fault, 4000)}\nNone of this was kept, so give the whole change again:\n{clip(edits, 12_000)}"
    )
