"""A run: one command that spends. It makes attempts as Prefect tasks, within its budget."""

import functools
import queue
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from prefect import flow, tags, task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from tooltrial.evaluator import attempt as evaluator
from tooltrial.flows.budget import Budget
from tooltrial.flows.lab import Lab
from tooltrial.model.attempt import Record, Summary
from tooltrial.model.errors import Stopped
from tooltrial.model.experiment import Slot
from tooltrial.model.results import Progress, Spend
from tooltrial.model.transcript import Transcript
from tooltrial.system import processes

T = TypeVar("T")
RETRIES = 4
"""How often an attempt that the provider cut off is run again, before the run stops."""
_REMEDIES = {
    "auth": "The model's provider refused the key ({detail}). Mend the key",
    "quota": "The model's quota is exhausted ({detail}). Add credit",
    "rate-limit": "The model's provider keeps limiting the rate ({detail}). Wait",
    "server": "The model's provider keeps failing ({detail}). Check the network, or wait",
    None: "The agent did not start ({detail}). Run `tooltrial doctor`",
}


@task(name="attempt", task_run_name="{title}", cache_policy=NO_CACHE, persist_result=False)
def attempt(title: str, request: evaluator.Request, keep: Callable[[Record], object]) -> Record:
    return evaluator.attempt(request, keep)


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
    budgets: dict[str | None, Budget] = field(default_factory=dict)
    """The run's under None, and that of the arm that is running under its name."""
    arm: str | None = None
    link: str | None = None

    def for_arm(self, arm: str, budget: Budget) -> "Run":
        return replace(self, arm=arm, budgets={None: self.budgets[None], arm: budget})

    def flow(self, name: str, title: str, body: Callable[[], T]) -> T:
        """Call `body` as a flow, or as a subflow if one is running."""

        def guarded() -> Any:
            try:
                return quote(body())  # or Prefect would search the result for states
            except BaseException as error:
                if not isinstance(error, Exception):
                    processes.interrupted.set()  # before Prefect waits for the running tasks
                raise

        runner: Any = ThreadPoolTaskRunner(max_workers=self.lab.config.run.concurrency)
        title = title.replace("{", "(").replace("}", ")")  # Prefect takes it as a format string
        made = flow(name=name, flow_run_name=title, task_runner=runner, persist_result=False)(guarded)
        with tags("tooltrial", self.lab.config.tool.name, self.lab.agent.kind):
            result: T = made().unquote()
        return result

    def spend(self) -> Spend:
        return self.lab.store.runs.spend(self.id, self.arm)

    def charge(self, purpose: str, cost: float | None) -> None:
        """Count money that was spent on something other than an attempt."""
        self.lab.store.runs.charge(self.id, purpose, cost, self.arm)

    def affordable(self) -> int:
        """The attempts that every budget still allows, if each costs as much as the dearest so far."""
        runs, agent = self.lab.store.runs, self.lab.agent
        limited = {arm: budget for arm, budget in self.budgets.items() if budget != Budget()}
        if not limited:
            return Budget().affords(Spend(), 0)
        reserve = runs.dearest(self.lab.agent_name)
        if reserve is None:
            caps = (agent.max_cost, *(budget.usd for budget in limited.values()))
            reserve = min((cap for cap in caps if cap), default=0)
        return min(budget.affords(runs.spend(self.id, arm), reserve) for arm, budget in limited.items())

    def attempts(self, slots: Sequence[Slot], purpose: str, progress: Progress) -> dict[str, Summary]:
        """The attempt of each slot, by key, as far as the budget goes. Stored ones cost nothing."""
        stored = self.lab.store.attempts.by_key(slot.key for slot in slots)
        for slot in slots:
            if slot.key in stored and stored[slot.key].evaluator is None:  # paid for, then interrupted
                self._keep(slot, purpose, self.lab.regrade(stored[slot.key].id))
        self.lab.current([entry for entry in stored.values() if entry.evaluator])
        waiting = deque(slot for slot in slots if slot.key not in stored)
        self._make(waiting, purpose, progress.model_copy(update={"done": progress.done + len(stored)}))
        made = self.lab.store.attempts.by_key(slot.key for slot in slots)
        return {key: entry.summary for key, entry in made.items()}

    def _make(self, waiting: deque[Slot], purpose: str, progress: Progress) -> None:
        ended: queue.SimpleQueue[tuple[Slot, PrefectFuture[Record]]] = queue.SimpleQueue()
        cut_off: Counter[str] = Counter()
        running, done, pause_until, reported = 0, progress.done, 0.0, 0.0
        failure: Exception | None = None
        while True:
            pause = pause_until - time.monotonic()
            may_start = waiting and not failure and running < self.pace.width and self.affordable() > running
            if time.monotonic() > reported + 0.2 or not (running or may_start):
                self.report(
                    progress.model_copy(update={"done": done, "spend": self.spend(), "link": self.link})
                )
                reported = time.monotonic()
            if may_start and pause <= 0:
                self._submit(waiting.popleft(), purpose, ended)
                running += 1
                continue
            if not (running or may_start):
                break
            try:
                slot, future = ended.get(timeout=pause if may_start else None)
            except queue.Empty:
                continue
            running -= 1
            try:
                record = future.result()
                self._keep(slot, purpose, record)
                if record.attempt.void:
                    cut_off[slot.key] += 1
                    pause_until = time.monotonic() + self._back_off(
                        record.attempt.transcript, cut_off[slot.key]
                    )
                    waiting.appendleft(slot)
                else:
                    done += 1
            except Exception as error:  # the running attempts are paid for, so let them finish
                failure = failure or error
        if failure:
            raise failure

    def _submit(self, slot: Slot, purpose: str, ended: queue.SimpleQueue[Any]) -> None:
        side = "base" if slot.commit == self.lab.base else slot.commit[:8]
        title = f"{slot.question} on {side}{' (fork)' if slot.situation else ''}"
        keep = functools.partial(self._keep, slot, purpose)
        future = attempt.submit(title, quote(self.lab.request(slot)), quote(keep))  # type: ignore[call-overload]
        future.add_done_callback(lambda _: ended.put((slot, future)))

    def _keep(self, slot: Slot, purpose: str, record: Record) -> None:
        self.lab.store.attempts.add(record, slot.key, self.id, purpose, self.arm)

    def _back_off(self, transcript: Transcript, times: int) -> float:
        """The seconds to wait before a void attempt is run again. Raises Stopped if that is of no use."""
        if transcript.fault not in ("rate-limit", "server") or times > RETRIES:
            remedy = _REMEDIES[transcript.fault].format(detail=transcript.detail[:300].strip())
            raise Stopped(f"{remedy}, then run `tooltrial resume`. No finished attempt is lost.")
        if transcript.fault == "rate-limit":
            self.pace.width = max(1, self.pace.width // 2)
        return float(self.lab.config.run.backoff_seconds * 2 ** (times - 1))
