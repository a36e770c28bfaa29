"""Opening a run, so that every reply of a model is charged to it, and held to its limits."""

import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from tooltrial.agents import gateway
from tooltrial.experiments.lab import Lab
from tooltrial.model.errors import OverBudget
from tooltrial.model.results import Limits, Spend
from tooltrial.model.spending import Charge
from tooltrial.system import disk

_NO_LIMITS = Limits()
_admitting = threading.Lock()


def begin(
    lab: Lab, command: str, limits: Limits = _NO_LIMITS, arguments: Mapping[str, Any] | None = None
) -> int:
    """Store a new run. Inside an open one, it is a step of that; otherwise `[run]` gives its other limits."""
    parent = _open_run(lab)
    return lab.store.runs.begin(command, arguments or {}, limits if parent else in_force(lab, limits), parent)


def in_force(lab: Lab, limits: Limits, parent: int | None = None) -> Limits:
    """Each limit as it is given, or else as a run above has it, or with none above as `[run]` has it."""
    parent = parent or _open_run(lab)
    above = [each.limits for each in lab.store.runs.lineage(parent)] if parent else [lab.config.run]
    names = ("budget", "max_attempts")
    found = {n: next(filter(None, (getattr(each, n) for each in (limits, *above))), None) for n in names}
    return limits.model_copy(update=found)


@contextmanager
def run(lab: Lab, command: str, limits: Limits = _NO_LIMITS) -> Iterator["Account"]:
    """A new run that is never resumed, such as `learn`. All that happens in the block is charged to it."""
    id_ = begin(lab, command, limits)
    lab.store.runs.update(id_, "finished")
    with charging(lab, id_) as account:
        yield account


@contextmanager
def charging(lab: Lab, run: int, arm: str | None = None, own: Limits = _NO_LIMITS) -> Iterator["Account"]:
    """Charge a stored run, or one arm of it, which may have limits of its own."""
    if arm is None:
        lab.store.runs.stopped_by(run, None)
    with gateway.paid_by(lab.config.folder, account := Account(lab, run, arm, own)):
        yield account


def _open_run(lab: Lab) -> int | None:
    account = gateway.payer(lab.config.folder)
    return account.run if isinstance(account, Account) else None


class Account:
    """It is held to its own limits, and to those of each run that it is a step of."""

    def __init__(self, lab: Lab, run: int, arm: str | None, own: Limits) -> None:
        self.run, self.arm, self._runs = run, arm, lab.store.runs
        self.stopped_by: str | None = None
        """The limit that refused something, as in `the budget of $20.00`."""
        self._spent = False
        self._limits: list[tuple[int, str | None, Limits, str]] = [(run, arm, own, f"arm {arm}'s")]
        for each in self._runs.lineage(run):
            self._limits.append(
                (each.id, None, each.limits, "the" if each.id == run else f"{each.command}'s")
            )

    def spend(self) -> Spend:
        return self._runs.spend(self.run, self.arm)

    def left(self) -> float | None:
        """In USD. None if there is no budget."""
        if self._spent:
            return 0
        return min((max(left, 0) for left, _ in self._dollars()), default=None)

    def attempts_left(self) -> int:
        return min((max(left, 0) for left, _ in self._attempts()), default=sys.maxsize)

    def stop(self, spent: bool) -> None:
        """More was wanted. Store the limit that refused it: a budget that is `spent`, or one on attempts."""
        self._spent |= spent  # for good, though the requests under way may turn out cheaper than they count
        _, self.stopped_by = min(self._dollars() if self._spent else self._attempts())
        self._runs.stopped_by(self.run, self.stopped_by)

    def admit(self, charge: Charge) -> None:
        with _admitting:
            if self.left() == 0:
                self.stop(spent=True)
                raise OverBudget(f"It was stopped by {self.stopped_by}.")
            self.record(charge)

    def record(self, charge: Charge) -> None:
        disk.even_if_full(lambda: self._runs.charge(self.run, charge, self.arm))

    def _dollars(self) -> Iterator[tuple[float, str]]:
        for run, arm, limits, whose in self._limits:
            if limits.budget:
                left = round(limits.budget - self._runs.spend(run, arm).known_cost, 9)
                yield left, f"{whose} budget of ${limits.budget:,.2f}"

    def _attempts(self) -> Iterator[tuple[int, str]]:
        for run, arm, limits, whose in self._limits:
            if limits.max_attempts:
                left = limits.max_attempts - self._runs.spend(run, arm).attempts
                yield left, f"{whose} limit of {limits.max_attempts} attempts"
