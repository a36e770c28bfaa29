"""Building the tool from an export, once."""

import os
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from tooltrial.candidates.incremental import caches, carry_on
from tooltrial.model.base import digest
from tooltrial.model.candidate import Export
from tooltrial.model.config import Config
from tooltrial.model.errors import BuildError
from tooltrial.system import disk, places, snapshots
from tooltrial.system.processes import Finished
from tooltrial.system.workspace import Workspace, remove


@dataclass(frozen=True)
class Build:
    """The tool at one commit, ready to run."""

    commit: str
    folder: Path
    command: tuple[str, ...]
    env: dict[str, str]
    skill: str | None
    skill_files: dict[str, bytes] = field(default_factory=dict)
    """The skill's other files, by their paths from its folder."""

    @property
    def whole_skill(self) -> str:
        """The text of all of its files."""
        others = (
            f"{name}\n{data.decode(errors='backslashreplace')}"
            for name, data in sorted(self.skill_files.items())
        )
        return "\n".join((self.skill or "", *others))

    def starting(self, program: str) -> tuple[str, ...]:
        """The command that starts the tool, or one program of a suite."""
        first, *args = (word.replace("{program}", program) for word in self.command)
        return (first if os.path.isabs(first) else shutil.which(first) or first, *args)


def build(config: Config, export: Export, base: Export | None = None) -> Build:
    return located(config, export.commit, built_folder(config, export, base))


def built_folder(config: Config, export: Export, base: Export | None = None) -> Path:
    """Where an export has been built. The path names neither side nor branch.

    With a `base`, the build starts from a copy of that one's, if it can. Never from another candidate's.
    """
    tool = config.tool
    folder = places.builds(config) / digest(export.commit, export.checksum, tool.build, tool.env)
    done = folder.with_suffix(".done")
    if not done.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        earlier = built_folder(config, base) if base and tool.build else None
        with FileLock(folder.with_suffix(".lock")):
            if not done.exists():
                carried = base and earlier and carry_on(earlier, base, folder, export)
                if not (carried and run_in(config, folder, tool.build or "").ok):
                    _build_afresh(config, export, folder)
                done.touch()
    return folder


def _build_afresh(config: Config, export: Export, folder: Path) -> None:
    remove(folder)
    with disk.explained(folder):
        snapshots.unpack(export.archive, folder)
    if (command := config.tool.build) and not (ran := run_in(config, folder, command)).ok:
        raise BuildError(f"`{command}` failed on {export.commit[:8]}, {ran.complaint}{places.hint(config)}")


def located(config: Config, commit: str, folder: Path) -> Build:
    """The tool as it would run from a folder."""
    tool = config.tool
    program, *args = (places.fill(word, config, folder) for word in shlex.split(tool.run))
    for each in (program.replace("{program}", name) for name in tool.on_path):
        if not shutil.which(each):
            raise BuildError(f"{each} is not a program on {commit[:8]}. Fix tool.run or tool.build.")
    skill = folder / tool.skill
    inside = skill.is_file() and skill.resolve().is_relative_to(folder)
    others = (path for root in tool.skill_paths for path in (folder / root).rglob("*") if path != skill)
    return Build(
        commit=commit,
        folder=folder,
        command=(shutil.which(program) or program, *args),
        env=_env(config, folder),
        skill=skill.read_text(encoding="utf-8-sig", errors="replace") if inside else None,
        skill_files={
            path.relative_to(skill.parent).as_posix(): path.read_bytes()
            for path in others
            if path.is_file() and path.resolve().is_relative_to(folder)
        },
    )


def run_in(config: Config, folder: Path, command: str) -> Finished:
    """Run a build or test command. It is candidate code, so it runs in the sandbox."""
    sandbox = places.sandbox_for(config)
    with Workspace(sandbox and sandbox.writing(folder)) as space:
        space.env |= caches(folder) | space.for_building(config.tool.build_env) | _env(config, folder)
        command = places.fill(command, config, folder, shell=True)
        ran = space.shell(command, seconds=config.tool.build_seconds, cwd=folder)
        return Finished(
            ran.exit_code, space.mask(ran.stdout.encode()).decode(), "", ran.seconds, ran.timed_out
        )


def _env(config: Config, folder: Path) -> dict[str, str]:
    return {name: places.fill(value, config, folder) for name, value in config.tool.env.items()}
