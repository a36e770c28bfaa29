"""The agent of kind `command`: any program, with the prompt in and the answer out."""

import functools
import hashlib
import os
from pathlib import Path

from tooltrial.agents import accounts, program, prompt
from tooltrial.model.base import digest
from tooltrial.model.config import Agent
from tooltrial.model.transcript import Task, Transcript
from tooltrial.system.workspace import Workspace

PLACEHOLDER = "{prompt}"


def run(agent: Agent, task: Task, space: Workspace) -> Transcript:
    argv, text = program.revealed(agent, space), prompt.whole(agent, task)
    stdin = "" if any(PLACEHOLDER in word for word in argv) else text
    env = program.passed(agent, space)
    if agent.key_env:
        env[agent.key_env] = key = accounts.named_key(agent) or ""
        space.keep_secret([key])
    try:
        argv = [word.replace(PLACEHOLDER, text) for word in argv]
        ran = space.run(argv, seconds=agent.seconds, env=env, stdin=stdin)
    except (OSError, ValueError) as error:
        return Transcript(ending="crashed", detail=f"It did not start: {error}. Try the prompt on stdin.")
    if ran.timed_out:
        return Transcript(ending="deadline", detail=f"No answer after {agent.seconds:g} s.")
    if not ran.ok:
        return Transcript(ending="crashed", detail=ran.complaint)
    return Transcript(final=ran.stdout.strip(), model=agent.model)


def check(agent: Agent) -> None:
    accounts.named_key(agent)


def version(agent: Agent) -> str:
    """A digest of the files that the command names. An unknown program may take `--version` for a task."""
    files = [Path(word) for word in program.find(agent) if os.path.isabs(word) and os.path.isfile(word)]
    return digest([_content(path, path.stat().st_mtime_ns) for path in files])


@functools.cache
def _content(path: Path, changed: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
