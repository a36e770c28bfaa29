"""Where a study's builds and scratch files go, and what the sandbox shows."""

import functools
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from tooltrial.model.base import digest
from tooltrial.model.config import Agent, Config
from tooltrial.model.errors import TooltrialError
from tooltrial.system import installs, network, sandbox


def cache() -> Path:
    return platformdirs.user_cache_path("tooltrial").resolve()


def builds(config: Config) -> Path:
    """Outside the study, so that no path the agent sees leads to the exam."""
    return cache() / "builds" / digest(config.folder)


def kept(config: Config) -> Path:
    """What is known of the builds. It is removed with them."""
    return builds(config) / "kept"


def scratch() -> Path:
    """Outside HOME, since agent programs read instructions from the parents of their folder."""
    folder = Path(tempfile.gettempdir()).resolve() / f"tooltrial-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise TooltrialError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own.")
    return folder


def sandboxed(config: Config) -> bool:
    return config.run.sandbox and sandbox.program() is not None


def sandbox_for(config: Config, *, examiner: bool = False) -> sandbox.Sandbox | None:
    """The study's sandbox, with nothing writable yet. Only an examiner may read the study's folder."""
    if not sandboxed(config):
        return None
    tool, home = config.tool, Path.home()
    reads = {Path(os.path.normpath(config.folder / path.expanduser())) for path in tool.reads}
    history = {*_repository(config.folder / tool.repo), *_repository(config.folder)}
    hidden = {cache(), scratch(), config.state} | ({home} - reads)
    if examiner:
        reads.add(config.folder)
    else:
        hidden |= {*history, config.folder, config.folder / config.questions}
    exam = tuple(f"{folder}/" for folder in (*history, config.folder) if not home.is_relative_to(folder))
    reads.update(path for path in installs.toolchains() if not f"{path}/".startswith(exam))
    box = sandbox.Sandbox(frozenset(reads), hidden=frozenset(hidden), online="*" in tool.hosts)
    return box.reaching(*network.addresses(tool.hosts))


def hint(config: Config) -> str:
    """What to add to the error of a command that may have missed something."""
    said = "If it needs a file or host of yours, the sandbox hides it. Name it in tool.reads or tool.hosts."
    return f"\n{said}" if sandboxed(config) else ""


@functools.cache
def _repository(folder: Path) -> tuple[Path, ...]:
    """The git folder and every work tree of the repository that holds this folder."""

    def git(*args: str) -> list[str]:
        return subprocess.run(
            ["git", "-C", folder, *args], capture_output=True, text=True
        ).stdout.splitlines()

    trees = [line[9:] for line in git("worktree", "list", "--porcelain") if line.startswith("worktree ")]
    return tuple(map(Path, (*git("rev-parse", "--path-format=absolute", "--git-common-dir"), *trees)))


def fill(template: str, config: Config, build: Path | None = None, *, shell: bool = False) -> str:
    """Replace {study}, {python} and {build}. With `shell`, each is quoted as one word."""
    for name, value in {"study": config.folder, "python": sys.executable, "build": build}.items():
        if value is not None:
            template = template.replace(f"{{{name}}}", shlex.quote(str(value)) if shell else str(value))
    return template


def agent(config: Config, name: str) -> Agent:
    """One of the config's agents, with its command filled in."""
    found = config.every_agent[name]
    return found.model_copy(update={"command": found.command and fill(found.command, config, shell=True)})


def named(commands: Iterable[str | None]) -> list[Path]:
    """The paths that some commands give as {study}/PATH."""
    text = " ".join(filter(None, commands))
    return list(map(Path, re.findall(r"""\{study\}['"]?/([^\s'";:|&)]+)""", text)))
