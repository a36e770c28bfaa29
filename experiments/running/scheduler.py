"""The scheduler: it keeps a run's workers busy within the budget, and repeats attempts that were cut off."""

import queue
import sys
import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from tooltrial.experiments.labelling import investigating
from tooltrial.experiments.running.collector import Ticket
from tooltrial.experiments.running.run import Run
from tooltrial.experiments.running.workers import Future, Unreachable
from tooltrial.model.attempt import Summary
from tooltrial.model.errors import OverBudget, Stopped, TooltrialError
from tooltrial.model.experiment import Slot
from tooltrial.model.results import Entry, Progress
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
"""Seconds between reports."""
_WAVE = 16
"""The most attempts that are held back, so that the investigator gets their calls in one batch."""


def attempts(run: Run, slots: Sequence[Slot], purpose: str, progress: Progress) -> dict[str, Summary]:
    """The attempt of each slot, by key, as far as the limits go. Stored ones cost nothing."""
    made: dict[str, Summary] = {}
    with Scheduler(run, purpose, progress) as scheduler:
        scheduler.start(slots)
        while ended := scheduler.wait():
            made |= ended
    return made


class Scheduler:
    """Use it in a `with` block. `router.loop.AttemptMaker` says what each public method does."""

    def __init__(self, run: Run, purpose: str, progress: Progress) -> None:
        self._run, self._purpose, self._progress = run, purpose, progress
        self._attempts = run.lab.store.attempts
        self.concurrency = run.lab.config.run.concurrency
        self.save = run.lab.store.experiments.schedule
        self._waiting: deque[Slot] = deque()
        self._running: dict[Ticket, tuple[Slot, Future]] = {}
        self._ended: queue.SimpleQueue[Ticket] = queue.SimpleQueue()
        self._finished: list[str] = []
        """The keys that `wait` has yet to hand over."""
        self._cut_off: Counter[str] = Counter()
        self._refused = False
        """Whether a pair was wanted, and the limits left no room for it."""
        self._done = progress.done
        self._paused_until = self._reported = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self._run.workers.check()
        elif not isinstance(error, Exception):
            self._halt()
        elif not isinstance(error, Unreachable):
            self._drain()

    def idle(self) -> bool:
        return not self._finished and self._under_way() < self._run.pace.width

    def affordable(self) -> int:
        room = max(self._run.affordable() - self._under_way(), 0)
        self._refused = room < 2 and not self._under_way()
        return room

    def start(self, slots: Sequence[Slot]) -> None:
        self._run.workers.check()
        stored = self._attempts.by_key(slot.key for slot in slots)
        self._run.lab.current([entry for entry in stored.values() if entry.evaluator])
        for entry in stored.values():
            self._finish(entry)
        self._waiting += (slot for slot in slots if slot.key not in stored)

    def wait(self) -> dict[str, Summary]:
        while len(self._finished) < (_WAVE if self._run.lab.investigates else 1):
            may_start = self._may_start()
            if not (may_start or self._running):
                if self._waiting or self._refused:
                    self._run.account.stop(spent=self._run.account.left() == 0)
                self._report()
                break
            self._tick()
            if may_start and time.monotonic() >= self._paused_until:
                self._submit(self._waiting.popleft())
            else:
                self._take_next()
        keys, self._finished, self._refused = self._finished, [], False
        return self._settled(keys)

    def _settled(self, keys: list[str]) -> dict[str, Summary]:
        """A baseline makes do with the rules' labels. A pair waits for the investigator's."""
        run, entries = self._run, self._attempts.by_key(keys)
        if run.lab.judges or any(entry.summary.pending for entry in entries.values()):
            investigating.settle(run.lab, run.id, list(entries.values()))
            entries = self._attempts.by_key(keys)
        made = {
            k: e.summary for k, e in entries.items() if self._purpose == "baseline" or not e.summary.pending
        }
        if len(made) < len(entries) and run.account.left() != 0:
            raise Stopped(
                "The investigator twice gave no usable reply, and left some calls unjudged. Check the model "
                "and investigator.budget, then run `tooltrial resume`. No finished attempt is lost."
            )
        return made

    def _under_way(self) -> int:
        return len(self._waiting) + len(self._running)

    def _may_start(self) -> bool:
        running = len(self._running)
        return bool(self._waiting) and running < self._run.pace.width and running < self._run.affordable(1)

    def _tick(self) -> None:
        if processes.interrupted.is_set():  # a flow on another thread was interrupted
            raise processes.Interrupted
        if time.monotonic() > self._reported + _TICK:
            self._report()

    def _report(self) -> None:
        run = self._run
        figures = {"done": self._done, "spend": run.spend(), "link": run.link}
        run.report(self._progress.model_copy(update=figures))
        self._reported = time.monotonic()

    def _submit(self, slot: Slot) -> None:
        run = self._run
        run.collector.require_room()
        side = "base" if slot.commit == run.lab.base else slot.commit[:8]
        title = f"{slot.question} on {side}{' (fork)' if slot.situation else ''}"
        ticket = Ticket(key=slot.key, run=run.id, purpose=self._purpose, arm=run.arm)
        future = run.workers.submit(title, run.lab.request(slot), ticket)
        future.add_done_callback(lambda _: self._ended.put(ticket))
        self._running[ticket] = slot, future

    def _take_next(self) -> None:
        """Deal with an attempt that ends within a tick: it is finished, or it waits to be run again."""
        try:
            ticket = self._ended.get(timeout=_TICK)
        except queue.Empty:
            self._run.workers.collect()
            return
        slot, future = self._running.pop(ticket)
        self._run.workers.collect()
        try:
            future.result()
        except OverBudget:  # as it was being judged
            self._run.account.stop(spent=True)
        attempt = self._run.collector.close(ticket)
        if attempt and attempt.transcript.ending == "budget":
            self._run.account.stop(spent=True)
        elif attempt is None or attempt.void:
            self._retry(slot, attempt.transcript if attempt else None)
        else:
            self._finish(self._attempts.by_key([slot.key])[slot.key])
            self._require_limit(attempt.transcript)

    def _require_limit(self, transcript: Transcript) -> None:
        """A few replies with no cost are a broken stream. More are an agent that never gives one."""
        account = self._run.account
        by_budget_alone = account.left() is not None and account.attempts_left() == sys.maxsize
        if transcript.cost is None and by_budget_alone and account.spend().unpriced > RETRIES:
            raise TooltrialError(
                "The agent's replies give no cost, so no budget can hold it. Pass --max-attempts."
            )

    def _retry(self, slot: Slot, transcript: Transcript | None) -> None:
        """Without a transcript, its worker was lost. Raises Stopped if another try is of no use."""
        self._cut_off[slot.key] += 1
        times = self._cut_off[slot.key]
        if transcript is None and times > RETRIES:
            raise Stopped(
                "Workers keep dying during one attempt. See their logs, then run `tooltrial resume`."
            )
        if transcript:
            if transcript.fault not in ("rate-limit", "server") or times > RETRIES:
                remedy = _REMEDIES[transcript.fault].format(detail=transcript.detail[:300].strip())
                raise Stopped(f"{remedy}, then run `tooltrial resume`. No finished attempt is lost.")
            if transcript.fault == "rate-limit":
                self._run.pace.width = max(1, self._run.pace.width // 2)
            pause = self._run.lab.config.run.backoff_seconds * 2 ** (times - 1)
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
        self._waiting.appendleft(slot)

    def _finish(self, entry: Entry) -> None:
        """Hand an attempt over. One that was paid for and not judged is judged first, budget allowing."""
        with suppress(OverBudget):
            if entry.evaluator is None:
                run = self._run
                self._attempts.add(run.lab.regrade(entry.id), entry.key, run.id, entry.purpose, run.arm)
            self._finished.append(entry.key)
            self._done += 1

    def _drain(self) -> None:
        """After an error, the running attempts finish, since they are paid for. Later errors add nothing."""
        try:
            while self._running:
                self._tick()
                try:
                    self._take_next()
                except Unreachable:
                    return
                except Exception:
                    continue
        except BaseException as error:
            if not isinstance(error, Exception):
                self._halt()
            raise

    def _halt(self) -> None:
        self._run.workers.halt([future for _, future in self._running.values()])
