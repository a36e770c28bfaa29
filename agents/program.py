"""What the agents that are programs share: finding one, and running it within the caps."""

import functools
import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import yaml

from tooltrial.agents import prompt
from tooltrial.agents.events import Events
from tooltrial.agents.gateway import Gateway
from tooltrial.model.config import Agent
from tooltrial.model.errors import TooltrialError
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system import installs
from tooltrial.system.workspace import Workspace

_PACKAGES = {"claude": ("@anthropic-ai/claude-code", "2.1.100"), "codex": ("@openai/codex", "0.160.1")}
"""Each with the oldest version that has been seen to work."""


def find(agent: Agent) -> list[str]:
    """The agent's command, with its program as a whole path."""
    name, *arguments = shlex.split(agent.command or agent.kind)
    if path := shutil.which(os.path.expanduser(name)):
        return [os.path.abspath(path), *arguments]
    how = f" (npm install -g {_PACKAGES[agent.kind][0]})" if agent.kind in _PACKAGES else ""
    raise TooltrialError(f"The program {name} was not found. Install it{how}, or give its path in `command`.")


def revealed(agent: Agent, space: Workspace) -> list[str]:
    """The agent's command, with the program and the files that it names made readable in the sandbox."""
    name, *arguments = find(agent)
    files = [Path(word) for word in arguments if os.path.isabs(word) and os.path.isfile(word)]
    space.reveal(*installs.files(Path(name)), *files)
    return [name, *arguments]


def own_variables(agent: Agent, space: Workspace) -> dict[str, str]:
    """The program's own HOME, and the user's variables that the config hands to it."""
    values = {name: os.environ[name] for name in agent.pass_env if name in os.environ}
    space.keep_secret(values.values())
    direct = ",".join(filter(None, (values.get("NO_PROXY") or values.get("no_proxy"), "127.0.0.1")))
    return {"HOME": str(space.home), **values, "NO_PROXY": direct, "no_proxy": direct}


def version(agent: Agent) -> str:
    return _version(*find(agent))


@functools.cache
def _version(*command: str) -> str:
    with Workspace(None) as space:
        ran = space.run([*command, "--version"], seconds=60)
    if not ran.ok:
        raise TooltrialError(
            f"{command[0]} does not start with a fresh HOME ({ran.complaint}). "
            "Install it again, or give the path of the program itself, not of a launcher, in `command`."
        )
    return ran.stdout.strip()


def check_start(agent: Agent, space: Workspace) -> None:
    """The program starts where an attempt would start it, and is new enough."""
    if agent.kind not in _PACKAGES:
        return
    package, oldest = _PACKAGES[agent.kind]
    if not (ran := space.run([*revealed(agent, space), "--version"], seconds=60)).ok:
        raise TooltrialError(
            f"{find(agent)[0]} does not start in the sandbox ({ran.complaint}). List the hidden folders that "
            "it needs in tool.reads, or give the path of the program itself in `command`."
        )
    found = re.search(r"\d+\.\d+\.\d+", ran.stdout)
    if found and [*map(int, found[0].split("."))] < [*map(int, oldest.split("."))]:
        raise TooltrialError(
            f"{find(agent)[0]} is version {found[0]}, and tooltrial needs {oldest} or later. "
            f"Update it, as with `npm install -g {package}@latest`."
        )


def offer(agent: Agent, task: Task, skills: Path) -> bool:
    """Install the skill, if there is one to offer. A program lists only a skill that has a description."""
    if not task.skill or agent.skill != "offered":
        return False
    about = yaml.safe_dump({"name": task.tool, "description": f"How to use the {task.tool} command."})
    if task.skill_folder:
        shutil.copytree(task.skill_folder, skills / task.tool)
    (skills / task.tool).mkdir(parents=True, exist_ok=True)
    text = task.skill if task.skill.startswith("---") else f"---\n{about}---\n{task.skill}"
    (skills / task.tool / "SKILL.md").write_text(text, encoding="utf-8")
    return True


def mcp_config(task: Task, space: Workspace, **more: object) -> str:
    """Write the usual `mcpServers` file, and give its path."""
    servers = {task.tool: task.mcp.entry | more} if task.mcp else {}
    (path := space.home / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
    return str(path)


def watch(
    agent: Agent,
    task: Task,
    space: Workspace,
    argv: Sequence[str],
    env: Mapping[str, str],
    events: Events,
    gateway: Gateway,
    more: Callable[[], Sequence[str]] = tuple,
) -> Transcript:
    """Run a program that prints events, and stop it at a cap. `more` gives those that it only saves."""
    cap = ""

    def line(text: str) -> bool:
        nonlocal cap
        moves = events.moves
        events.feed(text, space.elapsed)
        if events.moves > moves and not cap:  # an answer that is already paid for is never cut off
            events.read(more())
            if len(events.steps) > agent.max_steps:
                cap = f"It reached `max_steps`, {agent.max_steps}."
            else:
                cap = gateway.cap
        return bool(cap)

    env = {**own_variables(agent, space), **env}
    ran = space.run(argv, seconds=agent.seconds, env=env, stdin=prompt.whole(agent, task), watch=line)
    events.read(more()).tick(space.elapsed)
    if cap:
        events.end("capped", cap)
    elif ran.timed_out and not events.fault and events.ending != "finished":
        events.end("deadline", f"No answer after {agent.seconds:g} s.")
    elif not events.ending and not events.fault:
        events.end("crashed", f"It ended with exit code {ran.exit_code}: {ran.stderr[-1000:].strip()}")
    if agent.price:
        events.cost = None  # the config's price wins over the program's own
    offered = task.skill and agent.skill == "offered" and not task.history
    loaded = events.skill_loaded or any("SKILL.md" in step.command for step in events.steps.values())
    return events.transcript().model_copy(update={"skill_loaded": loaded if offered else None})
