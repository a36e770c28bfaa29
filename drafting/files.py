"""Writing a new study's config and bank, and adding to them without disturbing what the user wrote."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

import tomlkit

from tooltrial.candidates.build import built_folder
from tooltrial.candidates.exam import Exam
from tooltrial.candidates.repository import Repository
from tooltrial.drafting.project import Program, Project, mirrors
from tooltrial.experiments.running.lock import Report
from tooltrial.model.config import CONFIG, Config
from tooltrial.model.errors import BuildError, TooltrialError, UsageError
from tooltrial.model.results import Progress
from tooltrial.system.config import presets
from tooltrial.system.files import read_text, validate


class Described(TypedDict, total=False):
    """What `init` is told, in place of what it would find out."""

    repo: str | Path | None
    """The tool's repository, if it is not the one that holds the study or the current folder."""
    base: str | None
    """The branch to measure, if it is not the repository's default one."""
    name: str | None
    suite: bool | None
    """Study all the programs of a package together."""
    mcp: bool | None
    """The program is an MCP server on stdio."""
    build: str | None
    run: str | None
    installed: str | None
    """A program on PATH, with any arguments, to study without its source."""
    fixture: str | Path | None
    home: str | Path | None
    """What each attempt's HOME starts with."""
    agent: str | None
    """The agent's kind."""
    model: str | None


_COMMENTS = {
    "base": "only what is committed here is measured",
    "test": "the tool's own tests, which every candidate must pass",
    "skill": "a guide for agents; arm B writes one if there is none",
    "fixture": "each attempt starts in a copy of this folder, and may change it",
    "home": "each attempt's HOME starts as a copy of this folder",
    "read_only": "the only commands that the agent and the probes may run, unless there is a fixture",
    "kind": "claude, codex, dspy, command, or simulated, which costs nothing and is no model",
    "budget": "USD for one run",
}
_BANK = """\
# Ask what your users would ask. Each question needs an answer to be graded by:
#
# - id: open-tickets
#   question: How many tickets are open?
#   expect: 42                # or `reference:`, a shell command that prints the answer
#   sealed: false             # true keeps it for `validate` alone
"""


def write_study(folder: Path, given: Described, report: Report) -> None:
    """A config and an empty bank. Nothing is written unless the config is valid."""
    installed, state = given.get("installed"), dict[str, str]()
    for key, path in {"fixture": given.get("fixture"), "home": given.get("home")}.items():
        if path and (not Path(path).is_dir() or folder.is_relative_to(Path(path).resolve())):
            raise TooltrialError(
                f"The {key} {path} must be a folder that does not hold the study. Put the tool's "
                "starting state in a folder of its own."
            )
        state |= {key: os.path.relpath(Path(path).resolve(), folder)} if path else {}
    tool = _installed(folder, installed, given) if installed else _from_source(folder, given, state, report)
    if given.get("mcp"):
        tool |= {"mcp": True, "name": re.sub(r"[.+]", "-", tool["name"]), "preset": None}
    model = given.get("model")
    kind = given.get("agent") or _usual_agent(model)
    if kind == "command" or (kind == "dspy" and not model):
        raise UsageError(f"An agent of kind {kind} needs more. Pass --model, or edit [agent] afterwards.")
    tables = {
        "tool": {key: value for key, value in (tool | state).items() if value} | {"read_only": []},
        "agent": {"kind": kind} | ({"model": model} if kind == "dspy" else {}),
        **({"model": {"model": model}} if model else {}),
        "run": {"budget": 20},
    }
    _config(folder, tables)
    document: Any = tomlkit.parse(tomlkit.dumps(tables))
    for table in document.values():
        for key in _COMMENTS.keys() & table.keys():
            table.item(key).comment(_COMMENTS[key])
    folder.mkdir(parents=True, exist_ok=True)
    if installed:
        Repository.create(folder / "tool")
    if not (bank := folder / "questions.yaml").exists():
        bank.write_text(_BANK, encoding="utf-8")
    (folder / CONFIG).write_text(document.as_string(), encoding="utf-8")


@contextmanager
def editing(folder: Path) -> Iterator[Any]:
    """The config as a document, which is then saved. Comments and layout stay."""
    yield (document := tomlkit.parse(read_text(folder / CONFIG)))
    replace(folder / CONFIG, document.as_string())


def amend(folder: Path, tool: Mapping[str, str | Sequence[str]]) -> None:
    """Set keys under `[tool]`."""
    with editing(folder) as document:
        for key, values in tool.items():
            if isinstance(values, str):
                document["tool"][key] = values
            else:
                document["tool"][key] = listed = tomlkit.array().multiline(len(values) > 3)
                listed.extend(values)


def allow_unsandboxed(folder: Path) -> None:
    with editing(folder) as document:
        document.setdefault("run", {})["allow_unsandboxed"] = True


def replace(path: Path, text: str) -> None:
    """All of the new text or none, even on a full disk."""
    draft = path.resolve().with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path.resolve())


def _config(folder: Path, tables: Mapping[str, Any]) -> Config:
    return validate(Config, {**tables, "folder": folder}, lambda at: f"`{'.'.join(map(str, at))}`")


def _from_source(folder: Path, given: Described, state: Mapping[str, str], report: Report) -> dict[str, Any]:
    places = [Path(repo)] if (repo := given.get("repo")) else [folder, Path.cwd()]
    repository = Repository.holding(*places)
    commit = repository.resolve(base := given.get("base") or repository.default_branch())

    def read(path: str) -> str:
        return (repository.read(commit, path) or b"").decode("utf-8-sig", errors="replace")

    def table(program: Program) -> dict[str, Any]:
        build = given.get("build") or program.build
        return {
            "name": program.name,
            "programs": list(program.members),
            "repo": os.path.relpath(repository.folder, folder),
            "base": commit if base == "HEAD" else base,
            "build": build,
            "run": program.run,
            "test": (None if given.get("build") else program.test) or project.make_test(),
            "skill": project.skill(program.name) or "SKILL.md",
            "build_env": mirrors(build or ""),
            "env": _inline(program.env),
        }

    def built(program: Program) -> Path:
        config = _config(folder, {"tool": {**table(program), **state}, "agent": {"kind": "simulated"}})
        report(Progress(title="Building the package, to see which programs it installs"))
        try:
            return built_folder(config, repository.export(commit, Exam(config, ()).in_repository))
        except BuildError as error:
            raise BuildError(f"{error}\nFix the build, or say how to do it with --build and --run.") from None

    project = Project(
        repository.folder.name, repository.paths(commit), read, built, repository.version(commit)
    )
    if run := given.get("run"):
        return table(Program(given.get("name") or project.named(_name_in(run)), None, run))
    inside = (path for path in map(Path.resolve, places) if path.is_relative_to(repository.folder))
    near = next(inside, repository.folder).relative_to(repository.folder).as_posix()
    return table(project.program(given.get("name"), suite=bool(given.get("suite")), near=near))


def _installed(folder: Path, program: str, given: Described) -> dict[str, Any]:
    if clash := [key for key in ("repo", "base", "suite", "build", "run") if given.get(key)]:
        raise UsageError(f"--installed and --{clash[0]} exclude each other. Leave one out.")
    program, *args = [program] if shutil.which(program) else shlex.split(program) or [""]
    if not (path := shutil.which(program)):
        raise TooltrialError(f"{program!r} is not on PATH and is not an executable file. Give its path.")
    if (folder / "tool").exists():
        raise TooltrialError(f"{folder / 'tool'} is in the way of the skill's repository. Name a new folder.")
    name = given.get("name") or Path(program).name
    return {
        "name": name,
        "preset": name if name in presets() else None,
        "repo": "tool",
        "installed": True,
        "run": shlex.join([os.path.abspath(path) if "/" in program else program, *args]),
        "skill": "SKILL.md",
    }


def _name_in(run: str) -> str:
    """The last word that lies in the build names the tool, as in `node {build}/bin/todo.js`."""
    words = [word for word in run.split() if "{build}" in word] or run.split() or [""]
    return Path(words[-1].strip("'\"")).stem


def _inline(values: Mapping[str, str]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _usual_agent(model: str | None) -> str:
    """The agent that the user already has."""
    return next(filter(shutil.which, ("claude", "codex")), "dspy" if model else "simulated")
