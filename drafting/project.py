"""Telling from a repository's manifest how to build and run its CLI."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tooltrial.model.errors import TooltrialError

_MIRRORS = {
    "pip ": ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_CERT"),
    "npm ": ("NPM_CONFIG_REGISTRY", "npm_config_registry"),
    "go build": ("GOPROXY", "GOPRIVATE", "GONOSUMDB", "GOSUMDB"),
}


@dataclass(frozen=True)
class Program:
    name: str
    build: str | None
    run: str
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Project:
    """The files of a commit."""

    name: str
    paths: list[str]
    read: Callable[[str], str]
    """Empty for a file that is not there."""

    def program(self, wanted: str | None) -> Program:
        """The program of that name, the only one, or the one named as the repository."""
        found: list[Program] = []
        for manifest, find in _MANIFESTS.items():
            try:
                found += find(self, text) if (text := self.read(manifest)) else ()
            except (ValueError, AttributeError, TypeError, KeyError) as error:
                raise TooltrialError(
                    f"{manifest} cannot be read: {error}. Fix and commit it, or pass --run and --build."
                ) from None
        names = list(dict.fromkeys(program.name for program in found))
        wanted = wanted or (names[0] if len(names) == 1 else self.name)
        if program := next((program for program in found if program.name == wanted), None):
            return program
        if names:
            raise TooltrialError(f"The repository has the programs {', '.join(names)}. Pick one with --name.")
        raise TooltrialError(
            f"No committed manifest ({', '.join(_MANIFESTS)}) names a program. Say how to start the tool, "
            "as in `tooltrial init --run '{build}/bin/tool' --build make`, or study an installed one with "
            "`tooltrial init DIR --installed PROGRAM`."
        )

    def skill(self, tool: str) -> str | None:
        """The skill whose path names the tool, or else the one nearest the root."""
        skills = [path for path in self.paths if PurePosixPath(path).name == "SKILL.md"]
        named = [path for path in skills if tool in path or "/" not in path]
        return min(named or skills[: len(skills) == 1], key=len, default=None)

    def tests(self) -> list[str]:
        """Patterns for the tool's own tests, which a candidate must pass and so may not change."""
        folders = {path.partition("/")[0] for path in self.paths if "/" in path}
        found = [f"/{name}/" for name in ("test", "tests", "__tests__") if name in folders]
        return found + ["*_test.go"] * any(path.endswith("_test.go") for path in self.paths)


def mirrors(build: str) -> list[str]:
    """The user's variables that tell a build's package manager where its packages are."""
    return [
        name for word, names in _MIRRORS.items() for name in names if word in build and name in os.environ
    ]


def _built(path: str) -> str:
    return "{build}/" + shlex.quote(str(PurePosixPath(path)))


def _pyproject(project: Project, text: str) -> Iterator[Program]:
    data = tomllib.loads(text)
    tables = (data.get("project", {}), data.get("tool", {}).get("poetry", {}))
    yield from (_python(name, text) for table in tables for name in table.get("scripts", ()))


def _setuptools(project: Project, text: str) -> Iterator[Program]:
    scripts = text.partition("console_scripts")[2]
    yield from (_python(name, text) for name in re.findall(r"(\w[\w.-]*) *= *[\w.]+:\w", scripts))


def _python(name: str, manifest: str) -> Program:
    # A build has no .git, from which these plug-ins would take the version.
    from_git = re.search(r"setuptools[-_]scm|hatch-vcs|use_scm_version", manifest)
    env = {"SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0"} if from_git else {}
    return Program(
        name, "{python} -m venv .venv && .venv/bin/pip install -q .", _built(f".venv/bin/{name}"), env
    )


def _node(project: Project, text: str) -> Iterator[Program]:
    data = json.loads(text)
    locks = {"package-lock.json": "npm ci", "pnpm-lock.yaml": "pnpm install", "yarn.lock": "yarn install"}
    build = next((command for lock, command in locks.items() if lock in project.paths), "npm install")
    scripts = data.get("scripts", {})
    if "build" in scripts:
        build += " && npm run build"
    elif build.startswith("npm") and "prepare" not in scripts:
        build += " --omit=dev"
    bins = data.get("bin", {})
    for name, path in ({data["name"].rpartition("/")[2]: bins} if isinstance(bins, str) else bins).items():
        yield Program(name, build, f"node {_built(path)}")


def _go(project: Project, text: str) -> Iterator[Program]:
    module = re.search(r"(?m)^module\s+\"?([^\s\"]+)", text)
    root = re.sub(r"/v\d+$", "", module[1]).rpartition("/")[2] if module else project.name
    sources = [path for path in project.paths if re.fullmatch(r"(cmd/[\w.-]+/)?[^/]+(?<!_test)\.go", path)]
    mains = [path for path in sources if re.search(r"(?m)^func main\(", project.read(path))]
    for folder in dict.fromkeys(PurePosixPath(path).parent for path in mains):
        name = folder.name or root
        build = shlex.join(["go", "build", "-o", f".bin/{name}", f"./{folder}".removesuffix("/.")])
        yield Program(name, build, _built(f".bin/{name}"))


def _rust(project: Project, text: str) -> Iterator[Program]:
    # A build has a fresh HOME, where rustup would find no toolchain.
    rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
    env = {"RUSTUP_HOME": str(rustup)} if rustup.is_dir() else {}
    members = [path for path in project.paths if path.endswith("/Cargo.toml")] if "[workspace" in text else []
    for manifest in ("Cargo.toml", *members):
        data = tomllib.loads(project.read(manifest))
        names = [each["name"] for each in data.get("bin", ())]
        if not names and manifest.removesuffix("Cargo.toml") + "src/main.rs" in project.paths:
            names = [data["package"]["name"]]
        for name in names:
            build = shlex.join(["cargo", "build", "--quiet", *["--workspace"] * bool(members), "--bin", name])
            yield Program(name, build, _built(f"target/debug/{name}"), env)


_MANIFESTS = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setuptools,
    "setup.py": _setuptools,
    "package.json": _node,
    "go.mod": _go,
    "Cargo.toml": _rust,
}
