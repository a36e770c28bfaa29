"""What recorded calls show on a candidate, with no agent."""

from typing import Literal

from tooltrial.model.base import Frozen

ChangeKind = Literal["fixed", "guided", "same-cause", "other", "message", "help"]
KINDS: dict[ChangeKind, str] = {
    "fixed": "it failed or misled, and now gives the right result or refuses with a way forward",
    "guided": "it failed or misled, and now says what to do",
    "same-cause": "it did not count as a failure, and shares the argument or default of a fixed call",
    "other": "its stdout, exit code or files differ for another reason",
    "message": "only its message differs",
    "help": "it describes the tool",
}
"""What each kind means, for people."""


class Change(Frozen):
    """A call that behaves differently on the candidate."""

    attempt: int
    """0 for a call that no attempt made, such as a write that the help lists. It has no question."""
    question: str
    call: int
    argv: tuple[str, ...]
    parts: tuple[str, ...]
    """Of `stdout`, `stderr`, `exit code` and `state`."""
    before: str
    """Its label on the base."""
    after: str
    kind: ChangeKind = "other"
    was: str = ""
    """A few lines on the parts that differ, as the base gave them. They quote the tool's output."""
    now: str = ""
    """The same, as the candidate gives them."""

    @property
    def in_behaviour(self) -> bool:
        """A script could tell: more than a message or the help differs."""
        return self.kind != "help" and self.parts != ("stderr",)


class Objection(Frozen):
    """Something that a maintainer would refuse, whatever the agent gains. It bars `confirmed`."""

    name: Literal["slow", "flood", "false-figure", "bank-only"]
    argv: tuple[str, ...]
    """The call that shows it best."""
    reason: str
    """Whole sentences, with the call and the figures."""
    before: float | None = None
    """On the base: seconds for `slow`, and bytes for `flood`."""
    after: float | None = None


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
    foregone: bool = False
    """The rejection says only that pairs could show nothing. The candidate broke nothing."""
    objections: tuple[Objection, ...] = ()
    warnings: tuple[str, ...] = ()
    """Commands that it could not cover, and references whose result changed as declared."""

    @property
    def moves(self) -> tuple[Change, ...]:
        """The changes of recorded calls whose label moves by itself."""
        return tuple(change for change in self.changes if change.attempt and change.before != change.after)

    @property
    def distinct(self) -> tuple[Change, ...]:
        """One change for each command line and kind."""
        return tuple({(change.argv, change.kind): change for change in self.changes}.values())

    @property
    def behaviour(self) -> tuple[Change, ...]:
        """The distinct changes in behaviour, which whoever merges the candidate must see."""
        return tuple(change for change in self.distinct if change.in_behaviour)
