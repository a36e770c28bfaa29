"""The seam between tooltrial and an agent."""

import inspect
import pkgutil
from collections.abc import Callable
from importlib import metadata
from typing import Any, Protocol

from tooltrial.agents import prompt
from tooltrial.model.config import Agent
from tooltrial.model.errors import TooltrialError
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system.workspace import Workspace

KINDS = {
    "simulated": "tooltrial.standins.simulated_agent:run",
    "dspy": "tooltrial.agents.shell_loop:run",
    "claude": "tooltrial.agents.claude:run",
    "codex": "tooltrial.agents.codex:run",
    "command": "tooltrial.agents.command:run",
}


class Adapter(Protocol):
    def __call__(self, agent: Agent, task: Task, space: Workspace) -> Transcript:
        """Run the agent on a task, within its caps, with every command inside the workspace.

        What the agent or its provider does wrong is an ending, never an exception. The adapter's
        module may also define `check` (which raises TooltrialError), `priced`, `version` and `shown`.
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


def check(agent: Agent) -> list[str]:
    """What would keep the agent from running, each with its fix. It costs nothing."""
    try:
        hooks = [_hook(agent, name) for name in ("version", "check")]
    except TooltrialError as error:
        return [str(error)]
    findings = []
    for hook in filter(None, hooks):
        try:
            hook(agent)
        except TooltrialError as error:
            findings.append(str(error))
    return findings


def priced(agent: Agent) -> bool:
    """Whether the cost of the agent's attempts will be known."""
    hook = _hook(agent, "priced")
    return bool(hook(agent)) if hook else agent.kind == "simulated"


def version(agent: Agent) -> str:
    """The version of the agent's program, for fingerprints. Empty if it has none."""
    if agent.kind == "dspy":  # without the time to import it
        return f"dspy {metadata.version('dspy')}"
    hook = _hook(agent, "version")
    return str(hook(agent)) if hook else ""


def shown(agent: Agent, output: str, exit_code: int | None, space: Workspace) -> str:
    """What the agent would have been shown of a command's output, had it run the command itself."""
    hook = _hook(agent, "shown")
    return str(hook(output, exit_code, space)) if hook else prompt.clip(output, prompt.SHOWN)


def _hook(agent: Agent, name: str) -> Callable[..., Any] | None:
    return getattr(inspect.getmodule(adapter(agent)), name, None)
