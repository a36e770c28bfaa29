"""What storage lists and what commands return."""

from typing import Any, Literal

from pydantic import PositiveFloat, PositiveInt

from tooltrial.model.attempt import Summary
from tooltrial.model.base import Frozen

RunStatus = Literal["running", "stopped", "finished", "failed", "invalid"]


class Limits(Frozen):
    """What a run may spend. A limit that is not given comes from the config's `[run]`."""

    seed: int = 0
    budget: PositiveFloat | None = None
    max_attempts: PositiveInt | None = None


class Spend(Frozen):
    attempts: int = 0
    known_cost: float = 0
    """In USD, of attempts, the proposer and rubrics, as far as their prices are known."""
    unpriced: int = 0
    """How many attempts and model calls have no known price."""

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost


class Entry(Frozen):
    """A stored attempt, without its calls."""

    id: int
    key: str
    run_id: int
    arm: str | None
    purpose: str
    question: str
    agent: str
    fingerprint: str
    sandboxed: bool
    evaluator: str | None
    """None until it has been labelled."""
    answer_key: str | None
    summary: Summary


class RunRecord(Frozen):
    """One command that could spend."""

    id: int
    command: str
    arguments: dict[str, Any]
    status: RunStatus
    started: str
    link: str | None = None


class Note(Frozen):
    """Something that a run found, other than attempts and verdicts."""

    id: int
    run_id: int
    arm: str | None
    kind: str
    record: dict[str, Any]


class Setting(Frozen):
    """The conditions that a result holds for."""

    agent: str
    """Its name in the config."""
    kind: str
    model: str | None = None
    simulated: bool = False
    skill: Literal["offered", "prompt", "none"] = "none"
    """How the skill was delivered."""
    sandboxed: bool = False
    data_version: str = ""


class Progress(Frozen):
    title: str
    done: int = 0
    total: int = 0
    """The most attempts that this part of the run may take."""
    spend: Spend = Spend()
    link: str | None = None


class Baseline(Frozen):
    commit: str
    setting: Setting
    attempts: int
    planned: int
    """More than `attempts` if a limit stopped the run."""
    labels: dict[str, int]
    """Calls by label, and attempts that are `unexplained`."""
    answers: dict[str, int]
    """Attempts that are right, wrong, ungraded or incomplete."""
    attempts_spent: int = 0
    """By this run. Stored attempts of equal fingerprint are used again."""
    cost: float | None = None
    warnings: tuple[str, ...] = ()
    link: str | None = None
