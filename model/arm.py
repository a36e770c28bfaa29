"""An arm: a strategy that produces candidates. What it leaves on record, and what its commands return."""

from typing import Any, Literal

from tooltrial.model.base import Frozen
from tooltrial.model.experiment import Benefit, Decision
from tooltrial.model.fix import Fix
from tooltrial.model.results import Baseline, Comparison, Validated

Lever = Literal["tool", "skill"]
SCRIPTED = "The proposer was scripted: it offered an example's prepared edits. Their verdicts were measured."
_OUTCOMES = {
    "unreached": "No proposer has worked on it yet.",
    "submitted": "Its commit has not been reviewed yet.",
    "refused": "Its commit was refused.",
    "no-fault": "The proposer finds it no fault.",
    "pinned": "The proposer says that a test pins this behaviour, which is for you to decide.",
    "open": "It is not fixed.",
    "gone": "The base no longer has it.",
}


class Outcome(Frozen):
    """What became of one candidate."""

    experiment: int
    branch: str
    verdict: Decision
    benefit: Benefit


class Handled(Frozen):
    """What has become of a trap that has no fix."""

    trap: str
    """Its id."""
    about: str = ""
    """A digest of the trap and of the base's files."""
    outcome: Literal["submitted", "refused", "no-fault", "pinned", "open", "gone", "unreached"]
    reason: str = ""
    commit: str | None = None
    """That was submitted or refused."""

    @property
    def told(self) -> str:
        return f"{_OUTCOMES[self.outcome]} {self.reason}".partition("\n")[0].strip()


class Recalled(Frozen):
    """What an arm was told, so that a resumed run can tell it the same."""

    key: str
    answer: Any


class ArmRow(Frozen):
    """One arm's part of a run."""

    arm: str
    strategy: str
    candidates: int
    attempts: int
    """That this run made for the arm, GEPA's included."""
    cost: float | None
    """In USD, with the proposer's. None if a price is unknown."""
    verdicts: tuple[Outcome, ...] = ()
    findings: tuple[str, ...] = ()
    proposer: str
    """The model or the coding agent that wrote the edits."""
    scripted: bool = False
    """The proposer only offered an example's prepared edits."""
    simulated: bool = False
    """The attempts were the simulated agent's."""
    error: str | None = None
    """Why the arm could not finish."""


class Hypothesis(Frozen):
    """One line of arm D's plan."""

    rank: int
    hypothesis: str
    target: str
    principle: str | None = None
    check: str | None = None
    """The id of the failed audit check that it comes from."""
    lever: Lever = "tool"
    failures: int
    """Of the target, in the baseline."""
    questions: tuple[str, ...]
    """The matched subset. Empty if no baseline attempt shows the target."""
    attempts: int
    """Expected, if it holds."""
    cost: float | None
    falsified_by: str
    outcome: Outcome | None = None
    """None if it was only planned."""


class Plan(Frozen):
    """Arm D's hypotheses, best first."""

    hypotheses: tuple[Hypothesis, ...]


class Finding(Frozen):
    """What one turn of arm A's research loop noted."""

    text: str
    outcome: Outcome | None = None


class Point(Frozen):
    """One of GEPA's candidates. The first is the base."""

    index: int
    parent: int | None
    commit: str
    hypothesis: str = ""
    scores: dict[str, float]
    """On the validation split, by question, from 0 to 1."""
    mean: float
    pareto: bool
    """No other candidate is as good on every question and better on one."""
    skill_size: int | None = None
    """For arm B: the characters in the skill."""


class Frontier(Frozen):
    """GEPA's search."""

    train: tuple[str, ...]
    validation: tuple[str, ...]
    points: tuple[Point, ...]
    best: int
    """The index of the best point. 0 means that the base was best."""
    proposals: int
    """How many were evaluated, those that GEPA dropped included."""


class ArmRuns(Frozen):
    candidates: tuple[Comparison, ...]
    arms: tuple[ArmRow, ...]
    fixes: tuple[Fix, ...] = ()
    """Those that this run proved."""
    unfixed: tuple[Handled, ...] = ()
    plan: Plan | None = None
    frontiers: dict[str, Frontier] = {}
    """By arm."""
    attempts_spent: int = 0
    link: str | None = None


class ArmInfo(Frozen):
    name: str
    strategy: str
    source: str
    """The dotted path of its class."""


class ArmList(Frozen):
    arms: tuple[ArmInfo, ...]
    candidates: tuple[Comparison, ...] = ()
    """Those that arms have produced in this study."""


class Demo(Frozen):
    folder: str
    baseline: Baseline
    experiments: tuple[Comparison, ...]
    """The example's fix and placebo, then the arms' candidates."""
    validation: Validated
    arms: tuple[ArmRow, ...]
    scripted: Literal[True] = True
