"""A run: one command that spends. It makes attempts on its workers, within its budget."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from statistics import fmean

from tooltrial.agents import base as agents
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger
from tooltrial.experiments.running.collector import Collector
from tooltrial.experiments.running.workers import Workers
from tooltrial.model.results import Limits, Progress, Spend


@dataclass
class Pace:
    """How many attempts run at once. A rate limit halves it for the rest of the run."""

    width: int


@dataclass(frozen=True)
class Run:
    lab: Lab
    account: ledger.Account
    seed: int
    pace: Pace
    report: Callable[[Progress], object]
    collector: Collector
    workers: Workers
    link: str | None = None

    @property
    def id(self) -> int:
        return self.account.run

    @property
    def arm(self) -> str | None:
        return self.account.arm

    @contextmanager
    def for_arm(self, arm: str, limits: Limits) -> Iterator["Run"]:
        """All that is spent in the block is the arm's, within its own limits too."""
        with ledger.charging(self.lab, self.id, arm, limits) as account:
            yield replace(self, account=account)

    def spend(self) -> Spend:
        return self.account.spend()

    def explained(self, unfinished: str) -> str:
        """Why something is unfinished, with the limit that stopped the run, if one did."""
        limit = self.account.stopped_by
        return f"The run was stopped by {limit}. {unfinished}" if limit else unfinished

    def affordable(self, least: int = 2) -> int:
        """About how many more attempts the limits allow, and `least` for as long as any money is left.

        It serves planning, so that few attempts are cut short. The gateway holds the budget.
        """
        left, agent = self.account.left(), self.lab.agent
        if not left:
            return self.account.attempts_left() if left is None else 0
        costs = self.lab.store.runs.attempt_costs(self.lab.agent_name)
        each = fmean(costs) if costs else agents.priced(agent) and agent.max_cost
        return min(self.account.attempts_left(), max(int(left / each), least) if each else sys.maxsize)
