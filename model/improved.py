"""What `improve` asks and returns."""

from typing import Literal

from tooltrial.model.base import Frozen
from tooltrial.model.results import Comparison, Validated


class Consent(Frozen):
    """Something that only the user may agree to."""

    what: Literal["commands", "no-sandbox", "rules", "questions"]
    question: str
    items: tuple[str, ...] = ()
    """What the user should read first, a line each."""
    how: str
    """How to agree without being asked."""


class Improved(Frozen):
    ready: bool
    branch: str | None = None
    """The one branch to merge. There is none unless it is ready."""
    reason: str
    """Why it is ready, or what kept it from that and what to do next."""
    wrong: tuple[str, ...] = ()
    """What misled the agent, a line for each kind of failure."""
    changed: tuple[str, ...] = ()
    """What the branch does, a line for each fix in it."""
    saves: tuple[str, ...] = ()
    merge: str | None = None
    """The command that merges the branch."""
    candidates: tuple[Comparison, ...] = ()
    validation: Validated | None = None
    simulated: bool = False
    attempts_spent: int = 0
    """With those from before any interruption, as is `cost`."""
    cost: float | None = 0
    report: str | None = None
    """The path of the HTML report."""
    warnings: tuple[str, ...] = ()
