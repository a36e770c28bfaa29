"""Where attempts hand in their cost and their records, so that nothing paid for is lost."""

import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO

from pydantic import Field

from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.base import Frozen
from tooltrial.storage.store import Store
from tooltrial.system import disk

Update = Record | float
"""A record to store, or the cost so far."""


class Ticket(Frozen):
    """The right to make one attempt, once."""

    id: str = Field(default_factory=lambda: f"unfinished attempt {uuid.uuid4().hex}")
    """The purpose of the charge that holds its cost until there is a record."""
    key: str
    run: int
    purpose: str
    arm: str | None


class Collector:
    def __init__(self, store: Store, reserve: IO[bytes]) -> None:
        """`reserve` holds room on the store's disk, and is given up when that is full."""
        self._store, self._reserve = store, reserve
        self._folder = Path(str(store.engine.url.database)).parent
        self._lock = threading.Lock()
        self._costs: dict[Ticket, float] = {}
        self._last: dict[Ticket, Attempt] = {}
        self.on_close: Callable[[Ticket, Attempt | None], None] = lambda ticket, attempt: None

    def take(self, ticket: Ticket, update: Update) -> None:
        """Store a record at once. A cost waits for `flush`."""
        with self._lock:
            if not isinstance(update, Record):
                self._costs[ticket] = update
                return
            try:
                self._add(ticket, update)
            except disk.Full:
                self._reserve.close()
                self._add(ticket, update)
            self._costs.pop(ticket, None)
            self._last[ticket] = update.attempt

    def close(self, ticket: Ticket) -> Attempt | None:
        """The last that was stored for a ticket whose task has ended."""
        last = self._last.pop(ticket, None)
        self.on_close(ticket, last)
        return last

    def flush(self) -> None:
        """Store what running attempts have cost so far."""
        with self._lock:
            try:
                for ticket, cost in self._costs.items():
                    if cost:
                        self._store.runs.meter(ticket.run, ticket.id, cost, ticket.arm)
                self._costs.clear()
            except disk.Full:
                self._reserve.close()

    def require_room(self) -> None:
        """Before an attempt starts."""
        if self._reserve.closed:
            raise disk.Full.at(self._folder)
        disk.require_room(self._folder)

    def _add(self, ticket: Ticket, record: Record) -> None:
        self._store.attempts.add(record, ticket.key, ticket.run, ticket.purpose, ticket.arm, ticket.id)
