"""What recorded calls show on a candidate, with no agent."""

from tooltrial.model.base import Frozen


class Change(Frozen):
    """A recorded call that behaves differently on the candidate."""

    attempt: int
    question: str
    call: int
    argv: tuple[str, ...]
    parts: tuple[str, ...]
    """Of `stdout`, `stderr`, `exit code` and `state`."""
    before: str
    """Its label on the base."""
    after: str


class Replay(Frozen):
    """What the baseline's calls show on the candidate, with no agent."""

    calls: int = 0
    compared: int = 0
    """Calls that could be run again and compared in full."""
    changes: tuple[Change, ...] = ()
    guidance: tuple[str, ...] = ()
    """What else changed that any attempt may read: `skill`, or the arguments that print some help."""
    reach: tuple[int, ...] = ()
    """The baseline attempts that the candidate changes, or may."""
    rejection: str | None = None

    @property
    def moves(self) -> tuple[Change, ...]:
        """The changes whose label moves by itself."""
        return tuple(change for change in self.changes if change.before != change.after)
