"""A full disk stops a run. It is never taken for the tool's failure, and costs no finished attempt."""

import errno
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tooltrial.model.errors import Stopped

LEAST = 4 << 20
"""With fewer bytes free, a disk counts as full."""
RESERVE = 32 << 20
_reserves: list[IO[bytes]] = []


class Full(Stopped):
    @classmethod
    def at(cls, path: object) -> "Full":
        return cls(
            f"The disk that holds {path} is full. Free some space, as `tooltrial clean` does, "
            "then run `tooltrial resume`."
        )


def require_room(*folders: Path) -> None:
    for folder in folders:
        with suppress(OSError):  # the agent may have removed it
            if shutil.disk_usage(folder).free < LEAST:
                raise Full.at(folder)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Raise Full for the system's error, naming its file or else this folder."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Full.at(error.filename or folder) from None
        raise


@contextmanager
def reserve(folder: Path) -> Iterator[IO[bytes]]:
    """Room that is held back in a file with no name. Closing the file gives the room up."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(RESERVE >> 20):
            file.write(bytes(1 << 20))
        _reserves.append(file)
        try:
            yield file
        finally:
            _reserves.remove(file)


def even_if_full(store: Callable[[], object]) -> None:
    """Store something that has been paid for. On a full disk, the room that is held back goes to that."""
    try:
        store()
    except Full:
        for file in _reserves:
            file.close()
        store()
