"""Attempts as people list and read them."""

from typing import Literal

from tooltrial.model.attempt import Attempt
from tooltrial.model.base import Frozen

Side = Literal["baseline", "control", "candidate", "other-baseline"]
"""`other-baseline` is that of an earlier base, or of another agent, bank or data."""
ShownGrade = Literal["right", "wrong", "ungraded", "incomplete"]


class AttemptFilter(Frozen):
    """An attempt must meet all that is given."""

    label: str | None = None
    """A label, `unchecked`, or `C` for any silent failure."""
    question: str | None = None
    grade: ShownGrade | None = None
    side: Side | None = None
    experiment: int | None = None
    search: str | None = None
    """Any text of the attempt, in upper or lower case."""


class AttemptRow(Frozen):
    id: int
    question: str
    side: Side
    purpose: str
    agent: str
    grade: ShownGrade
    labels: dict[str, int]
    """Calls by label, with `unchecked` apart from `clean`."""
    pairs: dict[int, int]
    """For each experiment that holds it, the number of its pair, from 1."""
    steps: int
    tokens: int
    cost: float | None


class AttemptList(Frozen):
    attempts: tuple[AttemptRow, ...]
    shown: int
    total: int
    """Of those that match. Attempts on sealed questions are never listed."""


class AttemptDetail(Attempt):
    """An attempt, with what it takes to read it."""

    asked: str | None = None
    """The text of its question. None if that is sealed, or has left the bank."""
    program: str = ""
    """What is typed before a call's arguments. Nothing, for a suite."""
