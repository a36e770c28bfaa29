"""Putting a brief into words for the proposer."""

import difflib
from collections.abc import Sequence
from textwrap import shorten

from tooltrial.agents.prompt import clip
from tooltrial.arms.base import Survey
from tooltrial.arms.source import Source
from tooltrial.model.config import Tool
from tooltrial.model.mcp import DESCRIPTIONS
from tooltrial.model.proposal import Brief, Dossier, Draft

EARLIER = 60
"""The most earlier candidates in a prompt."""
RULES = """Fix the cause first: the call that misled should give the right result, or fail with a way forward.
Warn on stderr only where the behaviour is intended. A warning says what happened, gives a command that works,
states nothing false, and stays away when nothing is wrong.
Any other call must keep its stdout, its exit code and what it writes. Help may change. If the replay names a
flag that would lift its refusal, that flag is the maintainer's: you must change your edits instead.
The fix must hold for other values than those in the evidence, and add no flood of output.
The tool must build and pass its tests, and be no slower. Files that you cannot see are the exam: leave them.
Never write a question, its values or its answer into the tool or the skill. Unseen questions come next."""


def dossier(
    brief: Brief, survey: Survey, tool: Tool, evidence: str, earlier: Sequence[str], repair: str
) -> Dossier:
    surface = {
        "skill": f"Change only the agent's skill: {tool.skill}, which you may create, and its other files.",
        "tool": f"Leave the skill, {tool.skill}, as it is. Editable paths: {', '.join(tool.editable)}",
        None: f"The agent is given {tool.skill} as its skill. Editable paths: {', '.join(tool.editable)}",
    }
    return Dossier(
        goal=brief.goal,
        rules=f"The tool is `{tool.name}`.{served(tool)} {surface[brief.lever]}\n{RULES}",
        targets=(brief.target,) if brief.target else tuple(survey.targets),
        principles="\n".join(f"{p.id} {p.name}: {p.statement}" for p in survey.principles),
        evidence=f"{distribution(survey)}\n{evidence}",
        earlier="\n".join(f"- {shorten(line, 700)}" for line in earlier[-EARLIER:]) or "None.",
        repair=repair,
    )


def served(tool: Tool) -> str:
    """What a proposer has to know of an MCP server."""
    if not tool.mcp:
        return ""
    where = f'{DESCRIPTIONS}: `instructions = "..."`, and under `[tools]`, `NAME = "..."`'
    return (
        f" It is an MCP server, and `{tool.name} TOOL 'JSON'` stands for an agent's call. Agents read its "
        f"instructions and tool descriptions. Set them in {where if tool.installed else 'the source'}."
    )


def distribution(survey: Survey) -> str:
    counts = ", ".join(f"{target} {count}" for target, count in survey.targets.items())
    return (
        f"The baseline's {len(survey.traces)} attempts show: {counts}.\nA is a failure with no usable next "
        "step, B a failure that names one, c-... a call that misleads in silence, D a needless detour, "
        "and unexplained a wrong answer with no failing call."
    )


def repair(fault: str, draft: Draft, source: Source) -> str:
    lines: list[str] = []
    for edit in draft.edits:
        old, new = (text.splitlines() for text in (source.texts.get(edit.path, ""), edit.new or ""))
        lines += difflib.unified_diff(old, new, edit.path, edit.path, lineterm="")
    diff = clip("\n".join(lines), 12_000)
    return f"Your last edits were refused, and are not in the folder.\n{clip(fault, 4000)}\n{diff}"
