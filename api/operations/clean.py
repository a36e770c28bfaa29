"""Removing what a study no longer needs."""

import os
from pathlib import Path

from tooltrial.experiments.running import lock
from tooltrial.model.cleaned import Cleaned
from tooltrial.operations.base import StudyBase
from tooltrial.system import places, workspace
from tooltrial.system.config import load_config


class CleanMethods(StudyBase):
    def clean(self) -> Cleaned:
        """Remove the study's builds, and what killed runs left. Results and branches stay.

        It waits for a run that is going on, and works on a full disk.
        """
        config = load_config(self.folder)
        folder = places.builds(config)
        with lock.alone_in(config, self._report):
            builds, size = len(list(folder.glob("*.done"))), _size(folder)
            for done in folder.glob("*.done"):  # first, so that half a build is never taken for a whole one
                done.unlink()
            workspace.remove(folder)
            return Cleaned(builds=builds, build_bytes=size, workspaces=workspace.sweep())


def _size(folder: Path) -> int:
    return sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)
