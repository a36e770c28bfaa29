"""The agent of kind `command`: any program, with the prompt in and the answer out."""

import functools
import hashlib
import os
from pathlib import Path

from tooltrial.agents import program, prompt, providers, proxy
from tooltrial.agents.gateway import Gateway
from tooltrial.model.base import digest
from tooltrial.model.config import Agent, TokenPrice
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system import network
from tooltrial.system.workspace import Workspace

PLACEHOLDER = "{prompt}"
_USUAL_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")


def run(agent: Agent, task: Task, space: Workspace, gateway: Gateway) -> Transcript:
    """Only a program whose `endpoint` we know can be led through the gateway. Any other gets the real key."""
    key = providers.named_key(agent) or ""
    if not agent.endpoint:
        space.keep_secret([key])
        passed = {name: os.environ.get(name, "") for name in agent.pass_env}
        space.reach(*network.mentioned(passed))  # its own server, or a proxy
        space.reveal(
            *(Path(value) for value in passed.values() if os.path.isabs(value) and os.path.isfile(value))
        )
        env = {agent.key_env: key} if agent.key_env else {}
        return gateway.as_one_request(lambda: _run(agent, task, space, env))
    provider = proxy.Provider(agent.endpoint, key, functools.partial(price, agent))
    with proxy.serving(gateway, provider, space) as (address, stand_in):
        env = dict.fromkeys([agent.key_env] if agent.key_env else _USUAL_KEYS, stand_in)
        env |= {"OPENAI_BASE_URL": address, "ANTHROPIC_BASE_URL": address.removesuffix("/v1")}
        return _run(agent, task, space, env)


def price(agent: Agent, model: str | None = None) -> TokenPrice | None:
    name = (model or agent.model or "").rpartition("/")[2]
    listed = (providers.listed_price(provider, name) for provider in ("anthropic", "openai"))
    return agent.price or next(filter(None, listed), None) if agent.endpoint else None


def check(agent: Agent) -> None:
    providers.named_key(agent)


def version(agent: Agent) -> str:
    """A digest of the files that the command names. An unknown program may take `--version` for a task."""
    files = [Path(word) for word in program.find(agent) if os.path.isabs(word) and os.path.isfile(word)]
    return digest([_content(path, path.stat().st_mtime_ns) for path in files])


def _run(agent: Agent, task: Task, space: Workspace, env: dict[str, str]) -> Transcript:
    argv, text = program.revealed(agent, space), prompt.whole(agent, task)
    env = {**env, "MCP_CONFIG": program.mcp_config(task, space)} if task.mcp else env
    stdin = "" if any(PLACEHOLDER in word for word in argv) else text
    try:
        argv = [word.replace(PLACEHOLDER, text) for word in argv]
        ran = space.run(
            argv, seconds=agent.seconds, env=program.own_variables(agent, space) | env, stdin=stdin
        )
    except (OSError, ValueError) as error:
        return Transcript(ending="crashed", detail=f"It did not start: {error}. Try the prompt on stdin.")
    if ran.timed_out:
        return Transcript(ending="deadline", detail=f"No answer after {agent.seconds:g} s.")
    if not ran.ok:
        return Transcript(ending="crashed", detail=ran.complaint)
    return Transcript(final=ran.stdout.strip(), model=agent.model)


@functools.cache
def _content(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
