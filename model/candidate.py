"""A git branch with a hypothesis and a target label."""

import functools
import hashlib

from tooltrial.model.base import Frozen


class Export(Frozen):
    """A commit's files as a tar archive, without history or study files."""

    commit: str
    archive: bytes

    @functools.cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.archive).hexdigest()


class Candidate(Frozen):
    branch: str
    """Or any other git ref."""
    commit: str
    target: str
    hypothesis: str = ""
    arm: str | None = None
    scripted: bool = False
    """Whether the scripted proposer offered it, from an example's prepared edits."""
    principle: str | None = None
    """The design principle that it puts to the test."""
    changes_stdout: bool = False
    """It changes the stdout of calls that worked, on purpose."""
