"""Putting a task into words, the same way for every agent."""

from tooltrial.model.config import Agent
from tooltrial.model.transcript import Step, Task

SHOWN = 30_000
"""Characters of a command's output that a model gets, unless its program has another rule."""


def opening(agent: Agent, task: Task) -> str:
    """The first message: the skill, unless it is offered, and the task."""
    if not task.skill or agent.skill == "offered":
        return task.prompt
    files = f", whose files are in {task.skill_folder}" if task.skill_folder else ""
    return f"A guide to `{task.tool}`{files}:\n\n<skill>\n{task.skill.strip()}\n</skill>\n\n{task.prompt}"


def whole(agent: Agent, task: Task) -> str:
    """The first message with the task's history in it, for an agent that cannot take up a conversation."""
    if not task.history:
        return opening(agent, task)
    steps = "\n".join(
        (f"<thought>{step.thought}</thought>\n" if step.thought else "")
        + f"<command>{step.command}</command>\n<output>\n{shown(step).rstrip()}\n</output>"
        for step in task.history
    )
    tools = f" `{task.tool} TOOL JSON` stands for a call of an MCP tool." if task.mcp else ""
    return (
        f"{opening(agent, task)}\n\nYou have already begun. These are the commands that you ran in this "
        f"folder, and what they printed.{tools}\n\n{steps}\n\nGo on from there."
    )


def shown(step: Step) -> str:
    """A command's result, as the model reads it."""
    output = step.output if step.output.strip() else "[no output]"
    return f"{output.rstrip()}\n[exit code {step.exit_code}]" if step.exit_code else output


def clip(output: str, limit: int) -> str:
    """The two ends of a long output. The mark says who cut it, so that the tool is not blamed."""
    if len(output) <= limit:
        return output
    half = limit // 2
    return f"{output[:half]}\n[tooltrial cut {len(output) - 2 * half} characters]\n{output[-half:]}"
