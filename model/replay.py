"""What the same calls show on the base and on a candidate, with no agent."""

from typing import Any, Literal

from pydantic import model_validator

from tooltrial.model.base import Frozen
from tooltrial.model.trap import TrapResult

ChangeKind = Literal[
    "other", "side-effect", "intended", "approved", "declared", "tested", "same-cause", "pairs", "new",
    "repaired", "fixed", "guided", "message", "help",
]  # fmt: skip
KINDS: dict[ChangeKind, str] = {
    "other": "nothing allows it",
    "side-effect": "it is worse than before, but in a model's judgement a small price for the fix",
    "intended": "in a model's judgement, it follows from the branch's purpose",
    "approved": "you approved this call with this result",
    "declared": "only its output differs, as --with-stdout-change declares",
    "tested": "the branch has a test of it that fails on the base",
    "same-cause": "no agent made it, and it changes as a fixed call of the same command or option does",
    "pairs": "it did not work on the base, so pairs decide whether it is better now",
    "new": "the base does not have this command or option",
    "repaired": "it crashed on the base, and no longer does",
    "fixed": "its outcome was wrong, and is now right",
    "guided": "it failed or misled, and now says what to do",
    "message": "only its message differs",
    "help": "it describes the tool",
}
"""What each kind means, for people. Those that most need a maintainer's eye come first."""

Source = Literal["baseline", "trap", "bank", "help", "reviewer", "reference", "tests", "skill"]


class Change(Frozen):
    """Something that behaves differently on the candidate: a call, a reference, or the tests of one file."""

    id: str = ""
    """The same for as long as the call and the difference are. `accept changes` takes it."""
    source: Source = "baseline"
    attempt: int = 0
    """0 for a call that no attempt made."""
    question: str = ""
    call: int = 0
    argv: tuple[str, ...] = ()
    subject: str = ""
    """What changed, as one would type or name it."""
    parts: tuple[str, ...] = ()
    """Of `stdout`, `stderr`, `exit code` and `state`; or `result`, where it is no call."""
    before: str = ""
    """Its label on the base, if an agent made it."""
    after: str = ""
    kind: ChangeKind = "other"
    allowed: bool = False
    """It follows from `kind`."""
    why: str = ""
    """Why it is allowed or not, in whole sentences. It may quote a model."""
    was: str = ""
    """The parts that differ, as the base gave them. They quote the tool's output."""
    now: str = ""
    """The same, as the candidate gives them."""

    @model_validator(mode="before")
    @classmethod
    def _allowed_by_kind(cls, fields: Any) -> Any:
        allowed = isinstance(fields, dict) and fields.get("kind", "other") != "other"
        return fields | {"allowed": allowed} if isinstance(fields, dict) else fields

    @property
    def in_behaviour(self) -> bool:
        """More than a message or the help differs, or that is for the worse."""
        return self.kind in ("other", "side-effect") or (self.kind != "help" and self.parts != ("stderr",))


class Objection(Frozen):
    """Something that a maintainer would refuse, whatever the agent gains. It bars `confirmed`."""

    name: Literal["slow", "flood", "false-figure", "false-alarm", "bank-only"]
    """`bank-only` is found only in stored replays."""
    argv: tuple[str, ...]
    """The call that shows it best."""
    reason: str
    """Whole sentences, with the call and the figures."""
    before: float | None = None
    """On the base: seconds for `slow`, and bytes for `flood`."""
    after: float | None = None


class OwnTests(Frozen):
    """What the repository's tests make of a candidate. Those that fail on the base too do not count."""

    passed: int = 0
    """A suite whose output names no test counts as one."""
    broken: tuple[str, ...] = ()
    """The candidate's own tests that fail."""
    output: str = ""
    """The end of what they printed, if one is broken."""
    failing: int = 0
    """How many fail on the base too."""
    gained: int = 0
    """How many more pass than on the base."""
    deleted: tuple[str, ...] = ()
    """The base's tests that it would pass and no longer has, if that leaves it with fewer."""
    dropped: tuple[str, ...] = ()
    """The base's tests that the candidate's code no longer passes."""
    rewritten: tuple[str, ...] = ()
    """Those of them that it passes in a version of its own."""
    proving: tuple[str, ...] = ()
    """The candidate's tests that pass, and fail on the base."""


class Replay(Frozen):
    """All that is known of a candidate with no agent."""

    calls: int = 0
    """The baseline's."""
    compared: int = 0
    """Those of them that could be run again and compared in full."""
    other_calls: int = 0
    """Those from the traps, the bank, the help and the reviewer."""
    changes: tuple[Change, ...] = ()
    """A call that several attempts made has an entry for each."""
    traps: tuple[TrapResult, ...] = ()
    tests: OwnTests | None = None
    """None if they were not run."""
    build_files: tuple[str, ...] = ()
    """The changed files that steer CI, the dependencies or the build."""
    not_run: tuple[str, ...] = ()
    """A sentence for each thing that the replay did not reach."""
    reviewer: str | None = None
    """The model that reviewed the diff."""
    guidance: tuple[str, ...] = ()
    """What else changed that any attempt may read: `skill`, or the arguments that print some help."""
    reach: tuple[int, ...] = ()
    """The baseline attempts that the candidate changes, or may."""
    rejection: str | None = None
    foregone: bool = False
    """The rejection says only that pairs would have nothing to test. The candidate broke nothing."""
    objections: tuple[Objection, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def harms(self) -> bool:
        return bool(self.rejection) and not self.foregone

    @property
    def distinct(self) -> tuple[Change, ...]:
        """Each change once, those that a maintainer most needs to see first."""
        found = {change.id or (change.argv, change.kind): change for change in self.changes}
        return tuple(sorted(found.values(), key=lambda c: (not c.in_behaviour, list(KINDS).index(c.kind))))

    @property
    def shown_by(self) -> dict[str, str]:
        """For each id, the first with the same before and after, so that a reader gets those once."""
        firsts: dict[object, str] = {}
        return {c.id: firsts.setdefault((c.was, c.now, c.why), c.id) for c in self.distinct}

    @property
    def behaviour(self) -> tuple[Change, ...]:
        """The distinct changes in behaviour, which whoever merges the candidate must see."""
        return tuple(change for change in self.distinct if change.in_behaviour)
