"""The bundle: one file from which another machine replicates a study's experiments.

It is a zip of `bundle.json`, the study's files under `study/`, `results.db`, and the commits as `tool.git`.
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from importlib.metadata import distributions
from pathlib import Path
from typing import Annotated

import git
import tomlkit
from pydantic import Field

from tooltrial.evaluator.service import recording
from tooltrial.experiments.lab import Lab
from tooltrial.model.base import Frozen
from tooltrial.model.config import CONFIG, STATE
from tooltrial.model.errors import TooltrialError
from tooltrial.model.fix import Fix
from tooltrial.model.results import Validated
from tooltrial.model.version import VERSION
from tooltrial.system import places, processes

FORMAT = 1
LIMIT = 4 << 30


class Manifest(Frozen):
    format: int = FORMAT
    tooltrial: str = VERSION
    branches: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]+$")]] = Field(min_length=1)
    """The commit of the base, first, and of each candidate, fix and merge."""
    inside: str | None
    """Where in the tool's repository the study is, if it is there."""
    environments: dict[str, tuple[str, ...]]
    """Virtual environments do not travel. These are their paths and their pinned packages."""


def write(lab: Lab, path: Path) -> Path:
    config, repository = lab.config, lab.repository
    experiments = [record.experiment for record in lab.store.experiments.all()]
    files, environments = _study_files(lab)
    branches = {config.tool.base: lab.base}
    branches |= {
        e.candidate.branch: e.candidate.commit for e in experiments if e.candidate.branch not in branches
    }
    made: list[Fix | Validated] = [*lab.store.notes.values(Fix), *lab.store.notes.values(Validated)]
    for each in made:
        if each.branch and each.commit and repository.has(each.commit):
            repository.keep(each.commit)
            branches[each.branch] = each.commit
    within = config.folder.is_relative_to(repository.folder)
    manifest = Manifest(
        branches=branches,
        inside=config.folder.relative_to(repository.folder).as_posix() if within else None,
        environments=environments,
    )
    repository.keep(lab.base)
    with tempfile.TemporaryDirectory() as scratch:
        commits, results, draft = (Path(scratch, name) for name in ("tool.git", "results.db", "bundle.zip"))
        repository.git("bundle", "create", str(commits), "--glob=refs/tooltrial")
        with (
            closing(sqlite3.connect(config.state / results.name)) as old,
            closing(sqlite3.connect(results)) as new,
        ):
            old.backup(new)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr("bundle.json", manifest.model_dump_json(indent=2))
            for file in (commits, results):
                archive.write(file, file.name)
            for file in files:
                archive.write(file, Path("study", file.relative_to(config.folder)))
        shutil.move(draft, path)
    return path


def unpack(path: Path, folder: Path) -> Path:
    """Make a study from a bundle, in a folder that holds nothing else. Returns the study's folder."""
    if folder.exists() and any(entry.resolve() != path.resolve() for entry in folder.iterdir()):
        raise TooltrialError(f"{folder} is not empty. Unpack the bundle in a new folder.")
    with tempfile.TemporaryDirectory() as name:
        manifest = _extract(path, scratch := Path(name))
        repo = folder if manifest.inside is not None else folder / "tool"
        study = folder / (manifest.inside or "")
        if not all(
            (study / each).resolve().is_relative_to(folder.resolve())
            for each in (".", *manifest.environments)
        ):
            raise TooltrialError(f"{path} names a folder outside the study. Export the bundle again.")
        _restore_commits(scratch / "tool.git", repo, manifest.branches)
        shutil.copytree(scratch / "study", study, dirs_exist_ok=True)
        (study / STATE).mkdir(exist_ok=True)
        shutil.move(scratch / "results.db", study / STATE)
    config = tomlkit.parse((study / CONFIG).read_text(encoding="utf-8-sig"))
    config["tool"]["repo"] = os.path.relpath(repo, study)
    (study / CONFIG).write_text(tomlkit.dumps(config), encoding="utf-8")
    for where, packages in manifest.environments.items():
        _make_environment(study / where, packages)
    return study


def _study_files(lab: Lab) -> tuple[list[Path], dict[str, tuple[str, ...]]]:
    """The exam, the recording, and what the tool reads from the study's folder. Never a `.env` file."""
    config, tool = lab.config, lab.config.tool
    commands = [tool.run, tool.build, tool.test, tool.data_version, *tool.env.values()]
    commands += [agent.command for agent in config.every_agent.values()]
    named = [config.folder / each for each in (*tool.reads, *places.named(commands))]
    if outside := [path for path in lab.exam.files if not path.is_relative_to(config.folder)]:
        raise TooltrialError(
            f"{outside[0]} is outside the study's folder, so no bundle can hold it. Move it in."
        )
    roots = [Path(os.path.normpath(path)) for path in (*lab.exam.files, *named, recording.folder(config))]
    found = {each for root in roots if config.folder in root.parents for each in (root, *root.rglob("*"))}
    venvs = {path.parent for path in found if path.name == "pyvenv.cfg"}
    files = [
        p for p in found if p.exists() and venvs.isdisjoint((p, *p.parents)) and not p.name.startswith(".env")
    ]
    return sorted(files), {venv.relative_to(config.folder).as_posix(): _pins(venv) for venv in sorted(venvs)}


def _pins(venv: Path) -> tuple[str, ...]:
    installed = distributions(path=[str(path) for path in venv.glob("lib/*/site-packages")])
    return tuple(sorted(f"{each.name}=={each.version}" for each in installed))


def _extract(path: Path, scratch: Path) -> Manifest:
    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read("bundle.json"))
            if data["format"] > FORMAT:
                raise TooltrialError(
                    f"{path} is from a newer tooltrial ({data['tooltrial']}). Upgrade tooltrial."
                )
            if sum(member.file_size for member in archive.infolist()) > LIMIT:
                raise TooltrialError(f"{path} holds more than 4 GiB, the limit. Export a smaller study.")
            for member in archive.infolist():
                extracted = Path(archive.extract(member, scratch))
                extracted.chmod(0o755 if member.is_dir() or member.external_attr >> 16 & 0o100 else 0o644)
            return Manifest(**data)
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise TooltrialError(
            f"{path} is not a bundle ({error}). Make one with `tooltrial export bundle`."
        ) from None


def _restore_commits(commits: Path, folder: Path, branches: dict[str, str]) -> None:
    with git.Repo.init(folder) as repo:
        repo.git.fetch(str(commits), "refs/tooltrial/*:refs/tooltrial/*")
        base, commit = next(iter(branches.items()))
        repo.git.checkout("--detach", commit)
        for name, tip in branches.items():  # a ref such as HEAD~2 makes no branch, and needs none
            repo.git.branch("--", name, tip, with_exceptions=False)
        repo.git.switch("--", base, with_exceptions=False)


def _make_environment(folder: Path, packages: tuple[str, ...]) -> None:
    python = str(folder / "bin/python")
    if uv := shutil.which("uv"):
        steps = [
            [uv, "venv", "--python", sys.executable, str(folder)],
            [uv, "pip", "install", "--python", python],
        ]
    else:
        steps = [[sys.executable, "-m", "venv", str(folder)], [python, "-m", "pip", "install"]]
    for argv in (steps[0], *[[*steps[1], "--", *packages]] * bool(packages)):
        if not (ran := processes.run(argv, seconds=1800)).ok:
            raise TooltrialError(f"The environment {folder} could not be made again, {ran.complaint}")
