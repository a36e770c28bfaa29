"""A run: one command that spends. It makes attempts on its workers, within its budget."""

import queue
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from tooltrial.experiments.budget import Budget
from tooltrial.experiments.collector import Collector, Ticket
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.workers import Future, Unreachable, Workers
from tooltrial.model.attempt import Summary
from tooltrial.model.errors import Stopped
from tooltrial.model.experiment import Slot
from tooltrial.model.results import Entry, Progress, Spend
from tooltrial.model.transcript import Transcript
from tooltrial.system import processes

RETRIES = 4
"""How often an attempt that was cut off is run again, before the run stops."""
_REMEDIES = {
    "auth": "The model's provider refused the key ({detail}). Fix the key",
    "quota": "The model's quota is exhausted ({detail}). Add credit",
    "rate-limit": "The model's provider keeps limiting the rate ({detail}). Wait",
    "server": "The model's provider keeps failing ({detail}). Check the network, or wait",
    None: "The agent did not start ({detail}). Run `tooltrial doctor`",
}
_TICK = 0.25
"""Seconds between reports, and between savings of what running attempts have cost."""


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
        stored = self.lab.store.attempts.by_key(slot.key for slot in slots)
        for entry in stored.values():
            self._judge(entry)
        self.lab.current([entry for entry in stored.values() if entry.evaluator])
        waiting = deque(slot for slot in slots if slot.key not in stored)
        self._make(waiting, purpose, progress.model_copy(update={"done": progress.done + len(stored)}))
        made = self.lab.store.attempts.by_key(slot.key for slot in slots)
        return {key: entry.summary for key, entry in made.items()}

    def _make(self, waiting: deque[Slot], purpose: str, progress: Progress) -> None:
        running: dict[Ticket, tuple[Slot, Future]] = {}
        ended: queue.SimpleQueue[Ticket] = queue.SimpleQueue()
        cut_off: Counter[str] = Counter()
        done, pause_until, reported = progress.done, 0.0, 0.0
        failure: Exception | None = None
        try:
            while not processes.interrupted.is_set():
                free = waiting and not failure and len(running) < self.pace.width
                may_start = free and self.affordable() > len(running)
                if time.monotonic() > reported + _TICK or not (running or may_start):
                    self.collector.flush()
                    figures = {"done": done, "spend": self.spend(), "link": self.link}
                    self.report(progress.model_copy(update=figures))
                    reported = time.monotonic()
                if not (running or may_start):
                    break
                try:
                    if may_start and time.monotonic() >= pause_until:
                        ticket, future = self._submit(slot := waiting.popleft(), purpose, ended)
                        running[ticket] = slot, future
                    elif over := self._next(ended):
                        slot, future = running.pop(over)
                        self.workers.collect()
                        future.result()
                        if (pause := self._settle(over, cut_off)) is None:
                            done += 1
                        else:
                            pause_until = max(pause_until, time.monotonic() + pause)
                            waiting.appendleft(slot)
                except Exception as error:  # the running attempts are paid for, so let them finish
                    failure = failure or error
                    if isinstance(error, Unreachable):
                        break
            else:
                raise processes.Interrupted  # a flow on another thread was
        except BaseException as error:
            if not isinstance(error, Exception):
                self.workers.halt([future for _, future in running.values()])
            raise
        if failure:
            raise failure
        self.workers.check()

    def _submit(self, slot: Slot, purpose: str, ended: queue.SimpleQueue[Ticket]) -> tuple[Ticket, Future]:
        self.collector.require_room()
        side = "base" if slot.commit == self.lab.base else slot.commit[:8]
        title = f"{slot.question} on {side}{' (fork)' if slot.situation else ''}"
        ticket = Ticket(key=slot.key, run=self.id, purpose=purpose, arm=self.arm)
        future = self.workers.submit(title, self.lab.request(slot), ticket)
        future.add_done_callback(lambda _: ended.put(ticket))
        return ticket, future

    def _next(self, ended: queue.SimpleQueue[Ticket]) -> Ticket | None:
        """An attempt that ends within a tick."""
        try:
            return ended.get(timeout=_TICK)
        except queue.Empty:
            self.workers.collect()
            return None

    def _settle(self, ticket: Ticket, cut_off: Counter[str]) -> float | None:
        """None if an attempt that has ended counts. Otherwise the seconds to wait before it is run again."""
        last = self.collector.close(ticket)
        if last and not last.void:
            if not last.evaluator:  # its worker was lost after the agent had finished
                self._judge(self.lab.store.attempts.by_key([ticket.key])[ticket.key])
            return None
        cut_off[ticket.key] += 1
        if last:
            return self._back_off(last.transcript, cut_off[ticket.key])
        if cut_off[ticket.key] > RETRIES:
            raise Stopped(
                "Workers keep dying during one attempt. See their logs, then run `tooltrial resume`."
            )
        return 0

    def _judge(self, entry: Entry) -> None:
        """Label and grade an attempt that was paid for, and then interrupted."""
        if entry.evaluator is None:
            self.lab.store.attempts.add(
                self.lab.regrade(entry.id), entry.key, self.id, entry.purpose, self.arm
            )

    def _back_off(self, transcript: Transcript, times: int) -> float:
        """The seconds to wait before a void attempt is run again. Raises Stopped if that is of no use."""
        if transcript.fault not in ("rate-limit", "server") or times > RETRIES:
            remedy = _REMEDIES[transcript.fault].format(detail=transcript.detail[:300].strip())
            raise Stopped(f"{remedy}, then run `tooltrial resume`. No finished attempt is lost.")
        if transcript.fault == "rate-limit":
            self.pace.width = max(1, self.pace.width // 2)
        return float(self.lab.config.run.backoff_seconds * 2 ** (times - 1))
