"""Telling from a repository's manifests how to build and run its CLI."""

import configparser
import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

from tooltrial.candidates.exam import is_test
from tooltrial.model.errors import TooltrialError

_MIRRORS = {
    "pip ": ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_CERT"),
    "npm ": ("NPM_CONFIG_REGISTRY", "npm_config_registry"),
    "go build": ("GOPROXY", "GOPRIVATE", "GONOSUMDB", "GOSUMDB"),
}
_VERSION_FROM_GIT = {
    r"setuptools[-_]scm|hatch-vcs|use_scm_version|flit[-_]scm": "SETUPTOOLS_SCM_PRETEND_VERSION",
    r"poetry[-_]dynamic[-_]versioning": "POETRY_DYNAMIC_VERSIONING_BYPASS",
    r"uv-dynamic-versioning": "UV_DYNAMIC_VERSIONING_BYPASS",
    r"source *= *.scm": "PDM_BUILD_SCM_VERSION",
    r"\bpbr\b": "PBR_VERSION",
}
"""Plug-ins that read git tags, which an export lacks, and the variable that gives each its version."""
_ASIDE = re.compile(r"(^|/)(\.[^/]+|_*tests?_*|testdata|fixtures|examples?|docs?|vendor|node_modules)(/|$)")


@dataclass(frozen=True)
class Program:
    name: str
    build: str | None
    run: str
    env: dict[str, str] = field(default_factory=dict)
    folder: str = "."
    """Of its manifest."""
    package: str = ""
    """What its manifest calls the package."""
    members: tuple[str, ...] = ()
    """The programs that it stands for, if it is a suite."""
    test: str | None = None
    """Runs the package's own tests."""


@dataclass(frozen=True)
class Project:
    """The files of a commit."""

    name: str
    paths: list[str]
    read: Callable[[str], str]
    """Empty for a file that is not there."""
    built: Callable[[Program], Path]
    """Runs a program's build, and gives its folder."""
    version: str = "0.0.0"

    def program(self, wanted: str | None, *, suite: bool = False, near: str = ".") -> Program:
        """The program of that name, the only one, the one named as its package, or else a package's suite.

        The package that holds the folder `near` is asked first, then those above it, then all others.
        """
        folders = {str(path.parent) for path in map(PurePosixPath, self.paths) if path.name in _MANIFESTS}
        above = [str(path) for path in (PurePosixPath(near), *PurePosixPath(near).parents)]
        others = sorted(folder for folder in folders.difference(above) if not _ASIDE.search(folder))
        names: list[str] = []
        for group in (*([folder] for folder in above if folder in folders), others):
            found = [program for folder in group for program in self._programs(folder)]
            names += [program.name for program in found if program.name not in names]
            if found and (chosen := self._choose(found, wanted, suite)):
                return chosen
            if found and not wanted:
                break
        if names:
            raise TooltrialError(f"The repository has the programs {', '.join(names)}. Pick one with --name.")
        raise TooltrialError(
            f"No committed manifest ({', '.join(_MANIFESTS)}) names a program. Say how to start the tool, "
            "as in `tooltrial init --run '{build}/bin/tool' --build make`, or study an installed one with "
            "`tooltrial init DIR --installed PROGRAM`."
        )

    def named(self, stem: str) -> str:
        """What to call a tool that starts from a file of this name: its program, or else its package."""
        manifests = [self.read(name) for name in _MANIFESTS]
        stated = (
            re.search(r"(?m)^[\s{]*\"?(?:name\"? *[=:]|module) *[\"']?([@\w./-]+)", m) for m in manifests
        )
        package = next((re.sub(r"/v\d+$", "", each[1]).rpartition("/")[2] for each in stated if each), stem)
        unbuilt = replace(self, built=lambda program: Path(os.devnull))
        with suppress(TooltrialError):
            names = [program.name for program in unbuilt._programs(".")]
            return stem if stem in names else names[0] if len(names) == 1 else package
        return package

    def skill(self, tool: str) -> str | None:
        """The skill whose path names the tool, or else the one nearest the root."""
        skills = [path for path in self.paths if PurePosixPath(path).name == "SKILL.md"]
        named = [path for path in skills if tool in path or "/" not in path]
        return min(named or skills[: len(skills) == 1], key=len, default=None)

    def make_test(self) -> str | None:
        """The Makefile's target for the tests. `check` is its GNU name."""
        rules = self.read("Makefile") or self.read("GNUmakefile")
        targets = (name for name in ("test", "tests", "check") if re.search(rf"(?m)^{name} *:(?!=)", rules))
        return next((f"make {name}" for name in targets), None)

    def _programs(self, folder: str) -> list[Program]:
        found: dict[str, Program] = {}
        for manifest, find in _MANIFESTS.items():
            path = _join(folder, manifest)
            try:
                for program in find(self, folder) if path in self.paths else ():
                    found.setdefault(program.name, replace(program, folder=folder))
            except (ValueError, AttributeError, TypeError, KeyError) as error:
                raise TooltrialError(
                    f"{path} cannot be read: {error}. Fix and commit it, or pass --run and --build."
                ) from None
        return list(found.values())

    def _choose(self, found: Sequence[Program], wanted: str | None, suite: bool) -> Program | None:
        package = found[0].package or PurePosixPath(found[0].folder).name or self.name
        one_package = len({program.folder for program in found}) == 1
        names = [wanted] if wanted else [*[package] * one_package, self.name]
        named = next((p for name in names for p in found if _plain(p.name) == _plain(name)), None)
        if suite and (named or one_package):
            folder = (named or found[0]).folder
            return _suite(wanted or package, [program for program in found if program.folder == folder])
        if named or wanted:
            return named
        return found[0] if len(found) == 1 else _suite(package, found) if one_package else None


def mirrors(build: str) -> list[str]:
    """The user's variables that tell a build's package manager where its packages are."""
    return [
        name for word, names in _MIRRORS.items() for name in names if word in build and name in os.environ
    ]


def _suite(name: str, programs: Sequence[Program]) -> Program | None:
    """None unless one command, with {program} in it, starts each of them."""
    runs = {"{program}".join(program.run.rsplit(program.name, 1)) for program in programs}
    if len(runs) > 1 or "{program}" not in (run := runs.pop()):
        return None
    return replace(
        programs[0],
        name="-".join(re.findall(r"\w[\w.+-]*", name)) or programs[0].name,
        build=" && ".join(dict.fromkeys(program.build for program in programs if program.build)),
        run=run,
        members=tuple(program.name for program in programs),
    )


def _plain(name: str) -> str:
    return name.lower().replace("_", "-")


def _join(folder: str, path: str) -> str:
    return str(PurePosixPath(folder, path))


def _built(folder: str, path: str) -> str:
    return "{build}/" + shlex.quote(_join(folder, path))


def _inside(folder: str, command: str) -> str:
    return command if folder == "." else f"(cd {shlex.quote(f'./{folder}')} && {command})"


def _python(project: Project, folder: str) -> Iterator[Program]:
    pyproject, *setup = (project.read(_join(folder, n)) for n in ("pyproject.toml", "setup.py", "setup.cfg"))
    data, text = tomllib.loads(pyproject), "\n".join((pyproject, *setup))
    env = {name: project.version for plugin, name in _VERSION_FROM_GIT.items() if re.search(plugin, text)}
    # Such a plug-in also asks git which data files to install. An editable install has them all.
    install = [".venv/bin/pip", "install", "-q", *["-e"] * bool(env), f"./{folder}".removesuffix("/.")]
    package = Program("python", f"{{python}} -m venv .venv && {shlex.join(install)}", "{build}", env)
    tables = (data.get("project", {}), data.get("tool", {}).get("poetry", {}))
    programs = {
        name: tables[0].get("name") or table.get("name", "")
        for table in tables
        for name in table.get("scripts", ())
    }
    if not programs and re.search(
        r"scripts|entry[-_]points", " ".join([*setup, *tables[0].get("dynamic", ())])
    ):
        programs = _installed(project.built(package) / ".venv")
    if any(map(is_test, project.paths)):
        needs = shlex.join([*install[:3], "pytest", *_test_needs(project, folder, data, install[3:])])
        test = f"export PATH=$PWD/.venv/bin:$PATH; {_inside(folder, 'python -m pytest -q')}"
        package = replace(package, build=f"{package.build} && ({needs} || true)", test=test)
    for name, owner in programs.items():
        yield replace(package, name=name, run=_built(".venv/bin", name), package=owner)


def _test_needs(project: Project, folder: str, pyproject: dict[str, Any], itself: list[str]) -> list[str]:
    """What the project lists for its tests, as pip's arguments."""
    lists = pyproject.get("project", {}).get("optional-dependencies", {}) | pyproject.get(
        "dependency-groups", {}
    )
    if listed := next((lists[name] for name in ("test", "tests", "testing", "dev") if name in lists), None):
        return [each for each in listed if isinstance(each, str)]
    if "extras_require" in "".join(project.read(_join(folder, name)) for name in ("setup.py", "setup.cfg")):
        return [*itself[:-1], f"{itself[-1]}[test,tests,testing]"]
    names = ("requirements-test.txt", "test-requirements.txt", "requirements-dev.txt", "dev-requirements.txt")
    listed = (["-r", path] for name in names if (path := _join(folder, name)) in project.paths)
    return next(listed, None) or _tox_needs(project.read(_join(folder, "tox.ini")))


def _tox_needs(text: str) -> list[str]:
    """Those of tox's default environment, but for lines with a condition or a substitution."""
    tox = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
    with suppress(configparser.Error):
        tox.read_string(text)
    lines = tox.get("testenv", "deps", fallback="").replace("{toxinidir}/", "").splitlines()
    plain = [line for line in lines if line and not re.search(r"\{|: ", line)]
    return [word for line in plain for word in (line.split() if line.startswith("-") else [line])]


def _installed(environment: Path) -> dict[str, str]:
    """Each program with its package, of the packages that came from a folder and not as dependencies."""
    sites = [str(site) for site in environment.glob("lib/*/site-packages")]
    return {
        file.name: each.name
        for each in metadata.distributions(path=sites)
        if "dir_info" in (each.read_text("direct_url.json") or "")
        for file in sorted(each.files or ())
        if file.parts[:-1] == ("..", "..", "..", "bin")
    }


def _node(project: Project, folder: str) -> Iterator[Program]:
    data = json.loads(project.read(_join(folder, "package.json")))
    locks = {"package-lock.json": "npm ci", "pnpm-lock.yaml": "pnpm install", "yarn.lock": "yarn install"}
    # A workspace has one lock file, at its root, and is installed from there.
    found = (
        (at, install)
        for at in (folder, ".")
        for lock, install in locks.items()
        if _join(at, lock) in project.paths
    )
    root, install = next(found, (folder, "npm install"))
    scripts = data.get("scripts", {})
    if install.startswith("npm") and not {"build", "prepare", "test"} & set(scripts):
        install += " --omit=dev"
    build = " && ".join([_inside(root, install), *[_inside(folder, "npm run build")] * ("build" in scripts)])
    test = _inside(folder, "npm test") if "test" in scripts else None
    bins = data.get("bin", {})
    package = data.get("name", "").rpartition("/")[2]
    for name, path in ({package: bins} if isinstance(bins, str) else bins).items():
        yield Program(
            name,
            build,
            f"node {_built(folder, path)}",
            package=package,
            test=test,
        )


def _go(project: Project, folder: str) -> Iterator[Program]:
    module = re.search(r"(?m)^module\s+\"?([^\s\"]+)", project.read(_join(folder, "go.mod")))
    root = re.sub(r"/v\d+$", "", module[1]).rpartition("/")[2] if module else project.name
    paths = [p.relative_to(folder) for p in map(PurePosixPath, project.paths) if p.is_relative_to(folder)]
    sources = [path for path in paths if re.fullmatch(r"(cmd/[\w.-]+/)?[^/]+(?<!_test)\.go", str(path))]
    mains = [p for p in sources if re.search(r"(?m)^func main\(", project.read(_join(folder, str(p))))]
    for package in dict.fromkeys(path.parent for path in mains):
        name = package.name or root
        build = shlex.join(["go", "build", "-o", f".bin/{name}", f"./{package}".removesuffix("/.")])
        yield Program(
            name,
            _inside(folder, build),
            _built(folder, f".bin/{name}"),
            package=root,
            test=_inside(folder, "go test -v ./..."),
        )


def _rust(project: Project, folder: str) -> Iterator[Program]:
    data = tomllib.loads(project.read(manifest := _join(folder, "Cargo.toml")))
    names = [each["name"] for each in data.get("bin", ())]
    if not names and _join(folder, "src/main.rs") in project.paths:
        names = [data["package"]["name"]]
    where = ["--manifest-path", manifest, "--target-dir", "target"] * (folder != ".")
    for name in names:
        build = shlex.join(["cargo", "build", "--quiet", *where, "--bin", name])
        test = shlex.join(["cargo", "test", "--no-fail-fast", *where])
        yield Program(name, build, _built("target/debug", name), package=data["package"]["name"], test=test)


_MANIFESTS = {
    "pyproject.toml": _python,
    "setup.cfg": _python,
    "setup.py": _python,
    "package.json": _node,
    "go.mod": _go,
    "Cargo.toml": _rust,
}
