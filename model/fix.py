"""A fix: one commit for one or more traps, proven with no agent."""

from tooltrial.model.base import Frozen
from tooltrial.model.replay import Replay
from tooltrial.model.trap import TrapResult


class Fix(Frozen):
    branch: str
    commit: str
    title: str
    """The first line of its message."""
    traps: tuple[TrapResult, ...]
    """Those that it fixes or guides."""
    replay: Replay = Replay()
    scripted: bool = False
    """Whether the scripted proposer offered it, from an example's prepared edits."""
