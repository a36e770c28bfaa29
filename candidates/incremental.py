"""Starting a build from a copy of the base's, to keep its dependencies and redo only what changed."""

import io
import os
import shutil
import tarfile
from pathlib import Path

from tooltrial.candidates.exam import is_test, steers_building
from tooltrial.model.candidate import Export
from tooltrial.system import snapshots
from tooltrial.system.workspace import remove

_CACHES = ".tooltrial-caches"


def caches(folder: Path) -> dict[str, str]:
    """The variables that keep what npm and Go download inside a build, where they would use HOME."""
    return {name: str(folder / _CACHES / name) for name in ("npm_config_cache", "GOMODCACHE", "GOCACHE")}


def carry_on(built: Path, base: Export, folder: Path, export: Export) -> bool:
    """Fill `folder` as if the base's build had been edited into the export. False if that is not safe.

    It is not if the dependencies change, or if a source file goes, since what was built from it would stay.
    """
    old, new = _entries(base), _entries(export)
    changed = [path for path in sorted({*old, *new}) if old.get(path) != new.get(path)]
    if any(steers_building(path) or not (path in new or is_test(path)) for path in changed):
        return False
    remove(folder)
    try:
        shutil.copytree(built, folder, symlinks=True)
        _relocate(folder, built.name.encode())
        for path in changed:
            (folder / path).unlink(missing_ok=True)
        snapshots.unpack(export.archive, folder)
        for path in filter(new.__contains__, changed):  # compilers go by the time
            os.utime(folder / path, follow_symlinks=False)
    except (OSError, tarfile.TarError):
        return False
    return True


def _entries(export: Export) -> dict[str, object]:
    files = snapshots.files(export.archive)
    with tarfile.open(fileobj=io.BytesIO(export.archive or bytes(tarfile.RECORDSIZE))) as archive:
        return {m.name: (m.mode, m.linkname, files.get(m.name)) for m in archive if not m.isdir()}


def _relocate(folder: Path, old: bytes) -> None:
    """A build may hold its own path. All builds' names have one length, so even a binary stays whole."""
    new = folder.name.encode()
    for path in folder.rglob("*"):
        if path.is_symlink():
            if old in (target := os.readlink(bytes(path))):
                path.unlink()
                os.symlink(target.replace(old, new), path)
        elif _CACHES not in path.parts and path.is_file() and old in (data := path.read_bytes()):
            status = path.stat()
            path.write_bytes(data.replace(old, new))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
