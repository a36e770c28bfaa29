"""Snapshots: a folder as bytes that depend only on its names, modes and contents."""

import hashlib
import io
import tarfile
from pathlib import Path

LIMIT = 64 << 20
"""Bytes in the largest folder that gets a snapshot."""
HOME = "(home)"
"""Where a snapshot holds the tool's HOME, in a study that gives it one."""


class TooLarge(Exception):
    """The folder holds more than the limit."""


def pack(folder: Path | None, limit: int = LIMIT, home: Path | None = None) -> bytes:
    """A tar archive of the folder, and of a HOME with it. An empty folder gives no bytes."""
    buffer, size = io.BytesIO(), 0

    def plain(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal size
        size += tarfile.BLOCKSIZE + member.size
        if size > limit:
            raise TooLarge
        mode = 0o755 if member.mode & 0o100 else 0o644
        return (
            None
            if member.isdev()
            else member.replace(mtime=0, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)
        )

    with tarfile.open(fileobj=buffer, mode="w") as archive:
        paths = {path.name: path for path in folder.iterdir()} if folder else {}
        for name, path in sorted((paths | ({HOME: home} if home else {})).items()):
            archive.add(path, name, filter=plain)
    return buffer.getvalue() if size else b""


def unpack(snapshot: bytes, folder: Path, home: Path | None = None) -> None:
    """Write an archive's files into a folder, and never outside it. Its HOME moves to `home`."""
    folder.mkdir(parents=True, exist_ok=True)
    if snapshot:
        with tarfile.open(fileobj=io.BytesIO(snapshot)) as archive:
            archive.extractall(folder, filter="tar")
    if home and (held := folder / HOME).is_dir() and not held.is_symlink():
        held.rename(home)


def files(snapshot: bytes) -> dict[str, bytes]:
    """The content of each regular file in an archive, by path."""
    if not snapshot:
        return {}
    with tarfile.open(fileobj=io.BytesIO(snapshot)) as archive:
        return {m.name: file.read() for m in archive if m.isfile() and (file := archive.extractfile(m))}


def name(snapshot: bytes) -> str:
    return hashlib.sha256(snapshot).hexdigest()[:16]
