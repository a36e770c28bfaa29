"""What storage lists and what commands return."""

from typing import Any, Literal

from pydantic import PositiveFloat, PositiveInt

from tooltrial.model.attempt import Summary
from tooltrial.model.base import Frozen
from tooltrial.model.experiment import (
    Effect,
    Estimate,
    Experiment,
    Method,
    Pair,
    Readiness,
    Route,
    Saving,
    Until,
    Verdict,
)
from tooltrial.model.fix import Fix
from tooltrial.model.investigation import Investigation
from tooltrial.model.replay import Replay
from tooltrial.model.score import Recovery
from tooltrial.model.spending import FREE, CostRange

RunStatus = Literal["running", "stopped", "finished", "failed", "invalid"]


class Limits(Frozen):
    """What a run may spend. A limit that is not given comes from the config's `[run]`."""

    seed: int = 0
    budget: PositiveFloat | None = None
    max_attempts: PositiveInt | None = None


class Spend(Frozen):
    attempts: int = 0
    known_cost: float = 0
    """In USD, of every request to a model, as far as the prices are known."""
    unpriced: int = 0
    """How many replies have no known price."""
    unanswered: int = 0
    """Requests that are under way, or were cut off. Each counts as much as the reply before it."""

    @property
    def cost(self) -> float | None:
        return None if self.unpriced else self.known_cost

    def __sub__(self, earlier: "Spend") -> "Spend":
        return Spend(**{name: value - getattr(earlier, name) for name, value in self})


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
    parent_id: int | None = None
    """The run that it is a step of. That one's limits hold for all of its steps together."""
    budget: float | None = None
    max_attempts: int | None = None
    stopped_by: str | None = None
    """The limit that refused it something, as in `the budget of $20.00`."""

    @property
    def limits(self) -> Limits:
        return Limits(budget=self.budget, max_attempts=self.max_attempts)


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
    left: float | None = None
    """Of the budget, in USD."""
    link: str | None = None
    note: str = ""
    """A line to keep on show, such as what a step found."""

    @property
    def share(self) -> float:
        """How near it is to its end, or to that of the budget."""
        cost = 0 if self.left is None else self.spend.known_cost
        return max(self.done / (self.total or 1), cost and cost / (cost + (self.left or 0)))


class Baseline(Frozen):
    commit: str
    setting: Setting
    attempts: int
    planned: int
    """More than `attempts` if a limit stopped the run."""
    labels: dict[str, int]
    """Calls by label, and attempts that are `unexplained`."""
    unchecked: int = 0
    """Those of the `clean` calls that nothing could examine."""
    answers: dict[str, int]
    """Attempts that are right, wrong, ungraded or incomplete."""
    skill_loads: tuple[int, int] | None = None
    """Attempts that loaded the skill, and all that were offered it."""
    stray_skill_loads: tuple[int, int] | None = None
    """The same, on the questions for which it should not load."""
    investigation: Investigation | None = None
    recovery: Recovery | None = None
    score: float | None = None
    """The mean of the paper's score, out of 100, on graded answers. `status` leaves out both."""
    attempts_spent: int = 0
    """By this run. Stored attempts of equal fingerprint are used again."""
    carried: int = 0
    """Attempts that were made on an earlier base, and that no agent could tell from one on this base."""
    cost: float | None = None
    warnings: tuple[str, ...] = ()
    link: str | None = None


class Choices(Frozen):
    """What the user may choose about an experiment's design."""

    questions: tuple[str, ...] = ()
    bank: bool = False
    method: Method | None = None
    max_pairs: PositiveInt | None = None
    until: Until = "verdict"
    run_anyway: bool = False
    """Run the pairs even if the replay shows that they cannot move the target."""
    review: bool | None = None
    """Have the model review the diff. By default, if the agent is real."""


class ExperimentRecord(Frozen):
    """An experiment, with what is stored beside it."""

    experiment: Experiment
    identity: str
    """Equal for the same files, target and conditions. Such an experiment is continued, never repeated."""
    setting: Setting
    base_content: str
    replicates: int | None = None
    no_headroom: str | None = None
    """Why it has no pairs, if the baseline left it nothing to fix."""
    warnings: tuple[str, ...] = ()
    run_id: int = 0


class Comparison(Verdict):
    """An experiment's verdict, with what it is about."""

    id: int
    branch: str
    commit: str
    base: str
    target: str
    hypothesis: str = ""
    arm: str | None = None
    scripted: bool = False
    principle: str | None = None
    method: Method | None = None
    route: Route | None = None
    cap: int | None = None
    plan: str = ""
    """Why the router chose that method and route."""
    replay: Replay | None = None
    program: str = ""
    """What is typed before the arguments of the replay's calls. Nothing, for a suite."""
    carried_to: str | None = None
    """Today's base, if the verdict was reached on an earlier one and no agent could tell the two apart."""
    setting: Setting
    attempts: int = 0
    """All that its pairs hold, shared controls included."""
    attempts_spent: int = 0
    """Those of them that this run made."""
    cost: float | None = 0
    """Of `attempts`, in USD. None if the price is unknown."""
    replicates: int | None = None
    original: Verdict | None = None
    """For a replication: the verdict of the experiment that it repeats."""
    agrees: bool | None = None
    other_agents: dict[str, str] = {}
    """The verdict and benefit of the same commit and target, for each other agent that has tried it."""
    warnings: tuple[str, ...] = ()
    link: str | None = None

    @property
    def harms(self) -> bool:
        """The gate or the replay refused it, or the pairs showed that something got worse."""
        broke = self.stop == "gate" or bool(self.replay and self.replay.harms)
        worse = any(guard.objects and guard.name != "graded" for guard in self.guards)
        return broke or worse or self.stop == "harm" or self.benefit == "harmed"


class Detail(Comparison):
    """An experiment with its pairs and its diff."""

    schedule: tuple[Pair, ...]
    diff: str


class Comparisons(Frozen):
    experiments: tuple[Comparison, ...]
    attempts_spent: int = 0
    link: str | None = None


class Outlay(Frozen):
    """One part of a dry run."""

    what: str
    plan: str
    questions: tuple[str, ...] = ()
    method: Method | None = None
    estimate: Estimate | None = None
    """None where no attempt would be made."""
    cost: CostRange | None = FREE
    """Of its attempts and other conversations. None if a price is unknown."""
    replay: Replay | None = None
    harms: bool = False
    """The gate or the replay refuses the candidate."""


class DryRun(Frozen):
    """What a command would spend. The time goes by the baseline's attempts."""

    dry_run: Literal[True] = True
    parts: tuple[Outlay, ...]
    attempts: int
    """Expected, if the candidates work."""
    most_attempts: int
    cost: float | None
    """Of the expected attempts, by those that are stored. Or else the middle of `cost_range`."""
    cost_range: CostRange | None = None
    seconds: float | None
    attempts_spent: Literal[0] = 0
    spent: float | None = 0
    """On a review, if one was asked for."""


class Validated(Frozen):
    id: int
    ready: bool
    reason: str
    branch: str | None
    """The one branch to merge. There is none unless it is ready."""
    commit: str
    merged: tuple[str, ...]
    conflicts: dict[str, tuple[str, ...]]
    """The branches that were left out, each with its files in conflict."""
    left_out: dict[str, str] = {}
    """Every confirmed branch that is not merged, with the reason as a sentence."""
    experiments: tuple[int, ...] = ()
    """Those that confirmed the merged branches."""
    fixes: tuple[Fix, ...] = ()
    """Those that are merged, each with the commit that it became, and its traps as the merge leaves them."""
    base: str = ""
    replay: Replay | None = None
    """Of the whole merge."""
    readiness: Readiness | None = None
    setting: Setting
    attempts_spent: int = 0
    link: str | None = None


class Versus(Frozen):
    """Two ways to offer the tool. The study's own is first, and a gain or a saving is the other's."""

    ways: tuple[str, str]
    pairs: int
    right: tuple[int, int]
    bypassed: tuple[int, int]
    """Attempts in which no call reached the tool."""
    answers: Effect
    """The gain in the share of right answers."""
    savings: tuple[Saving, ...]
    better: str | None
    """The way that is shown to give more right answers, or as many for less."""
    setting: Setting
    attempts_spent: int = 0
    warnings: tuple[str, ...] = ()
    link: str | None = None


class Status(Frozen):
    tool: str
    baseline: Baseline | None
    experiments: tuple[Comparison, ...]
    validation: Validated | None
    versus: tuple[Versus, ...] = ()
    spend: Spend
    stale: int
    """Attempts that another evaluator judged. `regrade` fixes that."""
    interrupted: RunRecord | None
    """What `resume` would finish."""


class Move(Frozen):
    what: Literal["label", "grade", "verdict"]
    id: int
    """Of the attempt, or of the experiment."""
    call: int | None = None
    before: str
    after: str


class Regraded(Frozen):
    evaluator: str
    attempts: int
    moves: tuple[Move, ...]
    warnings: tuple[str, ...] = ()
