"""The outcome of holding a tool to one rule of the spec or the paper."""

from typing import Literal

from tooltrial.model.base import Frozen

Status = Literal["pass", "fail", "unknown"]


class Check(Frozen):
    id: str
    status: Status
    rule: str
    source: str
    """The section of the spec or the paper that states the rule."""
    finding: str
    """What was seen, or why nothing could be."""
    command: str | None = None
    """The call that shows it. None if no call bears on the rule."""
    output: str = ""
    """The start of what that call printed, or the part that the finding is about."""
    fix: str
    label: str | None = None
    """The failure that breaking the rule invites."""
    principle: str | None = None
    """The paper's principle, from 7.1 to 7.7."""


class Audit(Frozen):
    command: tuple[str, ...]
    checks: tuple[Check, ...]
