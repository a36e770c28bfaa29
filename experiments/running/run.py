"""A run: one command that spends. It makes attempts on its workers, within its budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running.budget import Budget
from tooltrial.experiments.running.collector import Collector
from tooltrial.experiments.running.scheduler import Scheduler
from tooltrial.experiments.running.workers import Workers
from tooltrial.model.attempt import Summary
from tooltrial.model.experiment import Slot
from tooltrial.model.results import Progress, Spend


@dataclass
class Pace:
    """How many attempts run at once. A rate limit halves it for the rest of the run."""

    width: int


@dataclass(frozen=True)
class Run:
    lab: Lab
    id: int
    seed: int
    pace: Pace
    report: Callable[[Progress], object]
    collector: Collector
    workers: Workers
    budgets: dict[str | None, Budget] = field(default_factory=dict)
    """The run's under None, and that of the arm that is running under its name."""
    arm: str | None = None
    link: str | None = None

    def for_arm(self, arm: str, budget: Budget) -> "Run":
        return replace(self, arm=arm, budgets={None: self.budgets[None], arm: budget})

    def spend(self) -> Spend:
        return self.lab.store.runs.spend(self.id, self.arm)

    def charge(self, purpose: str, cost: float | None) -> None:
        """Count money that was spent on something other than an attempt."""
        self.lab.store.runs.charge(self.id, purpose, cost, self.arm)

    def affordable(self) -> int:
        """The attempts that every budget still allows, if each costs as much as the most expensive so far."""
        runs, agent = self.lab.store.runs, self.lab.agent
        limited = {arm: budget for arm, budget in self.budgets.items() if budget != Budget()}
        if not limited:
            return Budget().affords(Spend(), 0)
        reserve = runs.most_expensive(self.lab.agent_name)
        if reserve is None:
            caps = (agent.max_cost, *(budget.usd for budget in limited.values()))
            reserve = min((cap for cap in caps if cap), default=0)
        return min(budget.affords(runs.spend(self.id, arm), reserve) for arm, budget in limited.items())

    def attempts(self, slots: Sequence[Slot], purpose: str, progress: Progress) -> dict[str, Summary]:
        """The attempt of each slot, by key, as far as the budget goes. Stored ones cost nothing."""
        made: dict[str, Summary] = {}
        with Scheduler(self, purpose, progress) as scheduler:
            scheduler.start(slots)
            while ended := scheduler.wait():
                made |= ended
        return made
