"""The agent of kind `claude`: the Claude Code program, with a shell and no other tool of its own."""

import functools
import os
import shlex

from tooltrial.agents import logins, program, prompt, providers, proxy
from tooltrial.agents.claude_events import ClaudeEvents
from tooltrial.agents.gateway import Gateway
from tooltrial.model.config import Agent, TokenPrice
from tooltrial.model.errors import TooltrialError
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system.workspace import Workspace

_FLAGS = (
    *("--print", "--verbose", "--output-format", "stream-json", "--include-partial-messages"),
    *("--permission-mode", "dontAsk", "--strict-mcp-config", "--no-session-persistence"),
    *("--setting-sources", "user"),  # the attempt's own HOME, and no CLAUDE.md of any parent folder
)
_OFF = (
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS",
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
)
_PRICED_LIKE = {
    "haiku": "claude-haiku-4-5",
    "sonnet": "claude-sonnet-4-6",
    "opus": "claude-opus-5",
    "fable": "claude-fable-5",
    "claude": "claude-fable-5",
}
"""For a model that is newer than the price list, until Claude Code gives its own figure at the end."""
_WHOLE, _PREVIEW, _OF_A_FAILURE = 30_000, 2000, 10_000

version = program.version


def run(agent: Agent, task: Task, space: Workspace, gateway: Gateway) -> Transcript:
    argv = [*program.revealed(agent, space), *_FLAGS]
    try:
        variable, key = logins.claude(agent)
    except TooltrialError as error:  # a login can expire during a run
        return Transcript(ending="provider", fault="auth", detail=str(error))
    tools = "Bash,Skill" if program.offer(agent, task, space.home / ".claude/skills") else "Bash"
    if task.mcp:
        tools += f",ListMcpResourcesTool,ReadMcpResourceTool,mcp__{task.tool}"
        argv += ["--mcp-config", program.mcp_config(task, space, alwaysLoad=True)]
    argv += ["--tools", tools, "--allowedTools", tools]
    if model := agent.model if agent.endpoint else (agent.model or "").removeprefix("anthropic/"):
        argv += ["--model", model]
    if agent.reasoning_effort:
        argv += ["--effort", agent.reasoning_effort]
    # It runs this before each command. Its own `grep`, `find` and `rg` would hide a tool of that name.
    before = space.home / ".before-command"
    names, home = shlex.join(task.programs or [task.tool]), shlex.quote(space.env["HOME"])
    before.write_text(f"unset {variable}\nunset -f {names}\nexport HOME={home}\n")
    env = {
        **dict.fromkeys(_OFF, "1"),
        "CLAUDE_ENV_FILE": str(before),
        "CLAUDE_CODE_MAX_RETRIES": str(agent.retries),
        "BASH_DEFAULT_TIMEOUT_MS": f"{agent.command_seconds * 1000:.0f}",
        "BASH_MAX_TIMEOUT_MS": f"{agent.command_seconds * 1000:.0f}",
    }
    if agent.max_tokens:
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(agent.max_tokens)
    url = agent.endpoint or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    provider = proxy.Provider(
        f"{url.rstrip('/').removesuffix('/v1')}/v1", key, functools.partial(price, agent)
    )
    with proxy.serving(gateway, provider, space) as (address, stand_in):
        env |= {variable: stand_in, "ANTHROPIC_BASE_URL": address.removesuffix("/v1")}
        return program.watch(agent, task, space, argv, env, ClaudeEvents(), gateway)


def shown(output: str, exit_code: int | None, space: Workspace) -> str:
    """Claude Code shows the two ends of a long failure, and saves any other long output to a file."""
    if exit_code:
        return prompt.clip(output[:_WHOLE], _OF_A_FAILURE)
    if len(output) <= _WHOLE:
        return output
    (saved := space.home / "output.txt").write_text(output, encoding="utf-8")
    start = output[:_PREVIEW].rpartition("\n")[0] or output[:_PREVIEW]
    return (
        f"<persisted-output>\nOutput too large ({len(output) / 1024:.1f}KB). Full output saved to: "
        f"{saved}\n\nPreview (first 2KB):\n{start}\n...\n</persisted-output>"
    )


def check(agent: Agent) -> None:
    logins.claude(agent)


def price(agent: Agent, model: str | None = None) -> TokenPrice | None:
    name = (model or agent.model or "claude").removeprefix("anthropic/")
    like = next((listed for family, listed in _PRICED_LIKE.items() if family in name), name)
    return (
        agent.price or providers.listed_price("anthropic", name) or providers.listed_price("anthropic", like)
    )
