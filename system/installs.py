"""What a program that the user installed needs in order to start, in the sandbox and with a fresh HOME."""

import functools
import os
import shutil
from contextlib import suppress
from pathlib import Path

_MARKS = ("pyvenv.cfg", "codex-package.json", "include", "pkg/tool")
"""What lies at the root of an installation whose programs need the rest of it."""
_LIBRARIES = ("lib", "libexec")
_MANAGERS = {
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
    "NODENV_ROOT": ".nodenv",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "VOLTA_HOME": ".volta",
}
"""Where version managers keep their programs under HOME, and the variable that tells them otherwise."""


def lend_version_managers(*folders: Path) -> dict[str, str]:
    """Let their launchers work in these folders, with another HOME. Gives the variables they need."""
    if (versions := Path.home() / ".tool-versions").is_file():
        for folder in folders:
            shutil.copyfile(versions, folder / versions.name)
    return _managers()


def toolchains() -> tuple[Path, ...]:
    """The folders on PATH, and what their programs need."""
    return (*map(Path, _managers().values()), *_on_path(os.environ["PATH"]))


def _managers() -> dict[str, str]:
    own = os.path.expanduser("~")
    folders = {name: os.environ.get(name) or f"{own}/{usual}" for name, usual in _MANAGERS.items()}
    return {name: folder for name, folder in folders.items() if os.path.isdir(folder)}


@functools.cache
def _on_path(variable: str) -> frozenset[Path]:
    found: set[Path] = set()
    for folder in map(Path, variable.split(os.pathsep)):
        if folder.is_absolute() and not _personal(folder) and str(folder.parent) not in ("/", "/usr"):
            with suppress(OSError):
                links = [path for path in folder.iterdir() if path.is_symlink() and os.path.isfile(path)]
                found.update([folder, *_installation(folder / "any")], *map(files, links))
    return frozenset(found)


@functools.cache
def files(program: Path) -> tuple[Path, ...]:
    """The program, the installation that holds it, and the same for the interpreter of a script."""
    found = [program, *_installation(program)]
    with suppress(OSError, IndexError), program.open("rb") as file:
        if file.read(2) == b"#!":
            words = [word for word in os.fsdecode(file.readline(1000)).split() if word[0] != "-"]
            if interpreter := shutil.which(words[Path(words[0]).name == "env"]):
                found += [Path(interpreter), *_installation(Path(interpreter))]
    return tuple(found)


def _installation(program: Path) -> list[Path]:
    """All of it, or only its libraries where it might be a project of the user's."""
    real = program.resolve()
    near = [folder for folder in {*program.parents[:2], *real.parents[:2]} if not _personal(folder)]
    marked = [folder for folder in near if any(os.path.exists(folder / mark) for mark in _MARKS)]
    found = [folder for folder in marked if not os.path.exists(folder / ".git")]
    prefixes = [path.parents[1] for path in (program, real) if path.parent.name == "bin"]
    found += [prefix / name for prefix in prefixes if prefix in near for name in _LIBRARIES]
    return found + [folder for folder in real.parents if folder.name == "node_modules"][-1:]


def _personal(folder: Path) -> bool:
    """Whether it is ~/.local, HOME, or above."""
    return (Path.home() / ".local").resolve().is_relative_to(folder.resolve())
