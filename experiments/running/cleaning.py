"""Removing what a study no longer needs."""

import os
from pathlib import Path

from tooltrial.experiments.running import lock
from tooltrial.model.cleaned import Cleaned
from tooltrial.model.config import Config
from tooltrial.system import places, workspace


def clean(config: Config, report: lock.Report) -> Cleaned:
    folder = places.builds(config)
    with lock.alone_in(config, report):
        builds, size = len(list(folder.glob("*.done"))), _size(folder)
        for done in folder.glob("*.done"):  # first, so that half a build is never taken for a whole one
            done.unlink()
        workspace.remove(folder)
        return Cleaned(builds=builds, build_bytes=size, workspaces=workspace.sweep())


def _size(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)
