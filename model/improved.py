"""What `improve` asks and returns."""

from typing import Literal

from pydantic import PositiveInt

from tooltrial.model.arm import Handled
from tooltrial.model.base import Frozen
from tooltrial.model.fix import Fix
from tooltrial.model.results import Comparison, Validated


class Order(Frozen):
    """What the user asked for, other than limits."""

    arms: tuple[str, ...] = ("E",)
    questions: PositiveInt | None = None
    report: str = ""
    """The file of a bug report to start from."""
    exclude: tuple[str, ...] = ()
    seed: int = 0
    yes: bool = False


class Consent(Frozen):
    """Something that only the user may agree to."""

    what: Literal["fixture", "commands", "service", "no-sandbox", "rules", "questions"]
    question: str
    items: tuple[str, ...] = ()
    """What the user should read first, a line each."""
    how: str
    """How to agree without being asked."""


class PullRequest(Frozen):
    title: str
    text: str
    file: str
    """That holds the text."""
    commands: tuple[str, ...]
    """They push the branch and open it. None has been run."""


class Improved(Frozen):
    ready: bool
    branch: str | None = None
    """The one branch to merge. There is none unless it is ready."""
    reason: str
    """Why it is ready, or what kept it from that and what to do next."""
    fixes: tuple[Fix, ...] = ()
    """The commits of that branch."""
    unfixed: tuple[Handled, ...] = ()
    pull_request: PullRequest | None = None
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
