"""The seam between tooltrial and an agent."""

import inspect
import pkgutil
from collections.abc import Callable
from importlib import metadata
from typing import Any

from tooltrial.agents import prompt
from tooltrial.agents.gateway import Gateway, payer
from tooltrial.model.config import Agent, Config, TokenPrice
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


Adapter = Callable[..., Transcript]
"""`run(agent, task, space)` runs the agent within its caps, with every command inside the workspace.

What the agent or its provider does wrong is an ending, never an exception. One that also takes `gateway` is
charged for each reply, and any other when it ends. Its module may define `check` (which raises
TooltrialError), `price` or `priced`, `version` and `shown`.
"""


def converse(config: Config, role: str, agent: Agent, task: Task, space: Workspace) -> Transcript:
    """One conversation, charged to the run that is open. If the budget cuts it short, its ending says so."""
    run = adapter(agent)
    if agent.kind == "simulated":
        return run(agent, task, space)
    gateway = Gateway(payer(config.folder), role, agent.model, agent.max_cost)
    if "gateway" in inspect.signature(run).parameters:
        return gateway.concluded(run(agent, task, space, gateway=gateway))
    return gateway.concluded(gateway.as_one_request(lambda: run(agent, task, space)))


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
    return bool(hook(agent)) if hook else agent.kind == "simulated" or price(agent) is not None


def price(agent: Agent) -> TokenPrice | None:
    """What its tokens cost, if that is known before a reply."""
    hook = _hook(agent, "price")
    return hook(agent) if hook else None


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
