"""What a program that the user installed needs in order to start, in the sandbox and with a fresh HOME."""

import functools
import os
import shutil
from contextlib import suppress
from pathlib import Path

_MARKS = ("pyvenv.cfg", "codex-package.json")
"""Files at the root of an installation whose programs need the rest of it."""
_MANAGERS = {
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
    "VOLTA_HOME": ".volta",
}
"""Where version managers keep their programs under HOME, and the variable that tells them otherwise."""


def lend_version_managers(home: Path) -> dict[str, str]:
    """Let the launchers of asdf, mise and Volta work with another HOME. Gives the variables they need."""
    own = Path.home()
    if (versions := own / ".tool-versions").is_file():
        shutil.copyfile(versions, home / versions.name)
    folders = {name: os.environ.get(name) or f"{own}/{usual}" for name, usual in _MANAGERS.items()}
    return {name: folder for name, folder in folders.items() if os.path.isdir(folder)}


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
    real = program.resolve()
    near = (*program.parents[:2], *real.parents[:2])
    marked = [folder for folder in near if any((folder / mark).exists() for mark in _MARKS)]
    return marked + [folder for folder in real.parents if folder.name == "node_modules"][-1:]
