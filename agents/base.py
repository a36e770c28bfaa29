"""The seam between tooltrial and an agent."""

import pkgutil
from typing import Protocol

from tooltrial.model.config import Agent
from tooltrial.model.errors import TooltrialError
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system.workspace import Workspace

KINDS = {
    "simulated": "tooltrial.agents.simulated:run",
    "dspy": "tooltrial.agents.shell_loop:run",
    "claude": "tooltrial.agents.claude:run",
    "codex": "tooltrial.agents.codex:run",
    "command": "tooltrial.agents.command:run",
}


class Adapter(Protocol):
    def __call__(self, agent: Agent, task: Task, space: Workspace) -> Transcript:
        """Run the agent on a task, within its caps, with every command inside the workspace.

        What the agent or its provider does wrong is an ending, never an exception.
        """


def adapter(agent: Agent) -> Adapter:
    """The adapter of an agent's kind: one of ours by name, or any by dotted path."""
    try:
        found: Adapter = pkgutil.resolve_name(KINDS.get(agent.kind, agent.kind))
    except (ImportError, AttributeError, ValueError) as error:
        raise TooltrialError(
            f"There is no agent of kind {agent.kind!r} ({error}). Use one of {', '.join(KINDS)}, "
            "or a dotted path such as `package.module:run`."
        ) from None
    return found
