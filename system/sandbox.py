"""The sandbox, on bubblewrap: everything is read-only, and the exam is not there at all."""

import functools
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

_BASE = (
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
)


@functools.cache
def program() -> str | None:
    """bubblewrap's path, if it is installed and the kernel lets it work."""
    path = shutil.which("bwrap")
    if path and subprocess.run([path, *_BASE, "true"], capture_output=True).returncode == 0:
        return path
    return None


@dataclass(frozen=True)
class Sandbox:
    """What a command may see and change. Where paths nest, the innermost rule holds."""

    hidden: tuple[Path, ...] = ()
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()

    def reading(self, *paths: Path) -> "Sandbox":
        return replace(self, readable=self.readable + paths)

    def writing(self, *paths: Path) -> "Sandbox":
        return replace(self, writable=self.writable + paths)

    def wrap(self, argv: Sequence[str], cwd: Path) -> list[str]:
        return [*self._prefix, "--chdir", str(cwd), "--", *argv]

    @functools.cached_property
    def _prefix(self) -> list[str]:
        python = (Path(sys.base_prefix), Path(sys.prefix))  # the shim and {python} need it
        hidden = {path.resolve() for path in self.hidden if path.exists()}
        mounts: dict[Path, tuple[str, ...]] = {}
        shown = [path for path in (*python, *self.readable) if path.exists()]
        for path in map(Path.resolve, shown):
            if not hidden.isdisjoint(path.parents):
                mounts[path] = ("--ro-bind", str(path))
        for path in hidden:
            mounts[path] = ("--tmpfs",) if path.is_dir() else ("--ro-bind", "/dev/null")
        for path in self.writable:
            mounts[path.resolve()] = ("--bind", str(path))
        for link in (link for path in shown for link in _links(path)):
            nearest = next((folder for folder in link.parents if folder in mounts), None)
            if nearest and mounts[nearest] == ("--tmpfs",):
                mounts[link] = ("--symlink", str(link.readlink()))
        return [str(program()), *_BASE, *(word for at in sorted(mounts) for word in (*mounts[at], str(at)))]


def _links(path: Path) -> Iterator[Path]:
    """Each symbolic link on the way to a file that exists."""
    for step in (path, *path.parents):
        if step.is_symlink():
            yield (link := step.parent.resolve() / step.name)
            yield from _links(link.parent / link.readlink())
