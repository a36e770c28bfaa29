"""The agent of kind `codex`: the Codex program, with everything but its shell switched off."""

import functools
import json
import shlex
from collections.abc import Callable
from pathlib import Path

from tooltrial.agents import logins, program, prompt, providers, proxy
from tooltrial.agents.codex_events import SHOWN, CodexEvents
from tooltrial.agents.gateway import Gateway
from tooltrial.model.config import Agent, TokenPrice
from tooltrial.model.errors import TooltrialError
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system.workspace import Workspace

# Its own sandbox would keep the shim from writing its records.
_FLAGS = ("exec", "--json", "--skip-git-repo-check", "--sandbox", "danger-full-access")
_KEY = "OPENAI_API_KEY"
_OFF = (
    *("apps", "plugins", "goals", "hooks", "view_image", "image_generation", "sleep_tool", "tool_suggest"),
    *("shell_snapshot", "daemon_auto_start", "daemon_updates", "unbounded_connection_retries"),
    "omit_skill_descriptions",
)
_SETTINGS = {
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "web_search": "disabled",
    "allow_login_shell": False,
    "project_doc_max_bytes": 0,
    "shell_environment_policy.exclude": [_KEY],
    **{f"{name}.enabled": False for name in ("agents", "analytics", "feedback", "skills.bundled")},
    **{f"features.{name}": False for name in _OFF},
}

version = program.version


def run(agent: Agent, task: Task, space: Workspace, gateway: Gateway) -> Transcript:
    argv = [*program.revealed(agent, space), *_FLAGS]
    try:
        url, key, headers = logins.codex(agent)
    except TooltrialError as error:  # a login can expire during a run
        return Transcript(ending="provider", fault="auth", detail=str(error))
    (home := space.home / ".codex").mkdir(exist_ok=True)
    # Codex puts its own `rg` first on PATH. Both bash and zsh read this file before a command.
    profile = shlex.quote(str(space.home / ".profile"))
    (before := space.home / ".zshenv").write_text(f"unset BASH_ENV\n. {profile}\n")
    settings = {**_SETTINGS, "shell_environment_policy.set.BASH_ENV": str(before)}
    if agent.model:
        settings["model"] = agent.model if agent.endpoint else agent.model.removeprefix("openai/")
    if agent.reasoning_effort:
        settings["model_reasoning_effort"] = agent.reasoning_effort
    if task.mcp:
        waits = dict.fromkeys(
            ("startup_timeout_sec", "tool_timeout_sec"), agent.seconds
        )  # the relay has its own
        server = task.mcp.entry | waits | {"required": True, "default_tools_approval_mode": "approve"}
        settings |= {f"mcp_servers.{task.tool}.{key}": value for key, value in server.items()}
    program.offer(agent, task, space.home / ".agents/skills")
    provider = proxy.Provider(url, key, functools.partial(price, agent), headers)
    with proxy.serving(gateway, provider, space) as (address, stand_in):
        settings |= _provider(agent, address)
        lines = (f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in settings.items())
        (home / "config.toml").write_text("".join(lines), encoding="utf-8")
        env = {"CODEX_HOME": str(home), _KEY: stand_in}
        return program.watch(agent, task, space, [*argv, "-"], env, CodexEvents(), gateway, _session(home))


def check(agent: Agent) -> None:
    logins.codex(agent)


def price(agent: Agent, model: str | None = None) -> TokenPrice | None:
    return agent.price or providers.listed_price(
        "openai", (model or agent.model or "").removeprefix("openai/")
    )


def shown(output: str, exit_code: int | None, space: Workspace) -> str:
    return prompt.clip(output, SHOWN)


def _provider(agent: Agent, address: str) -> dict[str, object]:
    """A provider of our own, since the retries of the built-in one cannot be set."""
    provider = {
        "name": "tooltrial",
        "base_url": address,
        "env_key": _KEY,
        "wire_api": "responses",
        "request_max_retries": 0,  # the two counts multiply
        "stream_max_retries": agent.retries,
    }
    return {
        "model_provider": "own",
        **{f"model_providers.own.{key}": value for key, value in provider.items()},
    }


def _session(home: Path) -> Callable[[], list[str]]:
    """Gives the session file's new lines. Only they have each reply's tokens, and the codes of errors."""
    offsets: dict[Path, int] = {}

    def read() -> list[str]:
        lines = []
        for path in home.glob("sessions/*/*/*/rollout-*.jsonl"):
            with path.open("rb") as file:
                file.seek(offsets.get(path, 0))
                new = [line for line in file if line.endswith(b"\n")]
            offsets[path] = offsets.get(path, 0) + sum(map(len, new))
            lines += [line.decode(errors="replace") for line in new]
        return lines

    return read
