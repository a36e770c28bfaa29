"""What `init`, `draft`, `accept` and `doctor` return."""

from typing import Literal

from tooltrial.model.base import Frozen
from tooltrial.model.question import Question


class DraftedQuestion(Frozen):
    question: Question
    answer: str | None = None
    """What its reference printed."""
    doubts: tuple[str, ...] = ()
    """Why that answer may be wrong."""


class Drafted(Frozen):
    file: str
    """Where the questions wait until they are accepted."""
    questions: tuple[DraftedQuestion, ...]
    cost: float | None = 0
    warnings: tuple[str, ...] = ()


class Started(Frozen):
    folder: str
    tool: str
    build: str | None
    run: str
    skill: str | None
    """Its path in the repository, if the tool has one."""
    agent: str
    proposed_read_only: tuple[str, ...]
    proposed_service: tuple[str, ...] = ()
    """The hosts that the tool asked for, and the variables that go with them."""
    probes: dict[str, int]
    """How many rules of each kind the study has."""
    drafted: Drafted | None = None
    next: str


class Accepted(Frozen):
    file: str
    accepted: tuple[str, ...]
    waiting: tuple[str, ...]
    """What is still only proposed."""


class CheckResult(Frozen):
    id: str
    status: Literal["pass", "warn", "fail", "skipped"]
    finding: str
    """What was found and, unless it passed, the fix."""


class Checkup(Frozen):
    checks: tuple[CheckResult, ...]
    attempts_spent: int = 0
    cost: float | None = 0


class Refreshed(Frozen):
    old: str | None = None
    """The folder that now holds the earlier recording, if there was one."""
