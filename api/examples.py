"""Writing a ready study from configs/ into a folder."""

import os
import subprocess
import sys
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from tooltrial.model import proposal
from tooltrial.model.base import Frozen
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.model.principle import PRINCIPLES
from tooltrial.model.trap import Trap
from tooltrial.system.config import read_toml
from tooltrial.system.files import validate
from tooltrial.system.workspace import remove

EDITS = "edits.toml"
PROPOSALS = "proposals.toml"
"""An example's further prepared edits, which only the scripted proposer offers."""
TRAPS = "traps.toml"
PREPARE = "prepare.py"
# All that git gets from us, so that neither the user's config nor the clock changes a hash.
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    **{
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in {"NAME": "tooltrial", "EMAIL": "", "DATE": "2026-01-01T00:00:00Z"}.items()
    },
}


class Replacement(Frozen):
    path: str
    old: str
    """Text that the file holds exactly once. Empty to create the file."""
    new: str


class PreparedEdit(Frozen):
    """A change to an example's tool, written in advance. Its verdict is not."""

    branch: str
    target: str
    hypothesis: str
    replace: tuple[Replacement, ...]
    committed: bool = True
    """The example's repository starts with this branch."""

    def apply(self, tool: Path) -> None:
        for change in self.replace:
            path = tool / change.path
            text = path.read_text(encoding="utf-8") if path.exists() else ""
            if text.count(change.old) != 1:
                raise TooltrialError(
                    f"The edit {self.branch} does not fit {path}. Give an `old` text that the file "
                    "holds exactly once, or an empty one for a new file."
                )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace(change.old, change.new), encoding="utf-8")


class Prepared(Frozen):
    edit: tuple[PreparedEdit, ...] = ()
    trap: tuple[Trap, ...] = ()


def examples() -> list[str]:
    shipped = resources.files("tooltrial.configs").iterdir()
    return sorted(folder.name for folder in shipped if (folder / CONFIG).is_file())


def prepared(study: Path, name: str = EDITS) -> Prepared:
    """One file of a study that `init_example` wrote. Any other study has nothing prepared."""
    if not ((study / EDITS).is_file() and (path := study / name).is_file()):
        return Prepared()
    return validate(Prepared, read_toml(path), lambda at: f"{path}, `{'.'.join(map(str, at))}`")


def init_example(name: str, folder: Path) -> Path:
    """Write an example into a new or empty folder, and return that. A failure leaves nothing behind."""
    if name not in examples():
        raise TooltrialError(f"There is no example {name!r}. Choose from: {', '.join(examples())}.")
    folder = folder.resolve()
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise TooltrialError(f"{folder} is not an empty folder. Name a new or an empty one.")
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _write(resources.files("tooltrial.configs") / name, folder)
        except BaseException:
            for path in made[-1:] or list(folder.iterdir()):
                remove(path) if path.is_dir() else path.unlink()
            raise
    except OSError as error:
        raise TooltrialError(
            f"The example cannot be written to {folder}: {error}. Fix that, or name another folder."
        ) from None
    return folder


def _write(source: Traversable, study: Path) -> None:
    _copy(source, study)
    if (study / PREPARE).exists():
        _run([sys.executable, PREPARE], study)
    tool = study / "tool"

    def git(*args: str) -> None:
        _run(["git", *args], tool, _GIT | {"PATH": os.environ["PATH"]})

    def commit(message: str) -> None:
        git("add", "--all", "--force")
        git("commit", "--message", message)

    git("init", "--template=", "--initial-branch=main", "--object-format=sha1")
    commit("Add the tool")
    for edit in prepared(study).edit:
        if edit.committed:
            git("checkout", "-b", edit.branch)
            edit.apply(tool)
            commit(f"{edit.hypothesis}\n\nTarget: {edit.target}")
            git("checkout", "main")


def _copy(source: Traversable, folder: Path) -> None:
    """Contents only: how the package was installed decides links and modes."""
    folder.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if entry.is_file():
            (folder / entry.name).write_bytes(entry.read_bytes())
        elif entry.name != "__pycache__":
            _copy(entry, folder / entry.name)


def _run(argv: list[str], cwd: Path, env: dict[str, str] | None = None) -> None:
    ran = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, errors="replace")
    if ran.returncode:
        command = " ".join([Path(argv[0]).name, argv[1]])
        raise TooltrialError(
            f"The example was not written: `{command}` failed.\n{ran.stderr.strip()[-2000:]}"
        )


def prepared_drafts(folder: Path) -> list[proposal.Draft]:
    """An example's edits, as drafts. Each is filed under the first principle that bears on its target."""
    files = (EDITS, PROPOSALS, TRAPS)
    return [
        proposal.Draft(
            name=edit.branch,
            hypothesis=edit.hypothesis,
            target=edit.target,
            principle=next((p.id for p in PRINCIPLES if edit.target in p.labels), None),
            finding=f"(Scripted.) {edit.hypothesis}",
            edits=tuple(proposal.Edit(**change.model_dump()) for change in edit.replace),
        )
        for file in files
        for edit in prepared(folder, file).edit
    ]
