"""Where attempts hand in their records, so that nothing paid for is lost."""

import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO

from pydantic import Field

from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.base import Frozen
from tooltrial.model.spending import Charge
from tooltrial.storage.store import Store
from tooltrial.system import disk

Update = Record | Charge
"""A worker on another machine sends its charges this way too."""


class Ticket(Frozen):
    """The right to make one attempt, once."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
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
        self._last: dict[Ticket, Attempt] = {}
        self.on_close: Callable[[Ticket, Attempt | None], None] = lambda ticket, attempt: None

    def take(self, ticket: Ticket, update: Update) -> None:
        store, key, run, arm = self._store, ticket.key, ticket.run, ticket.arm
        with self._lock:
            if isinstance(update, Charge):
                disk.even_if_full(lambda: store.runs.charge(run, update, arm))
            else:
                disk.even_if_full(lambda: store.attempts.add(update, key, run, ticket.purpose, arm))
                self._last[ticket] = update.attempt

    def close(self, ticket: Ticket) -> Attempt | None:
        """The last that was stored for a ticket whose task has ended."""
        last = self._last.pop(ticket, None)
        self.on_close(ticket, last)
        return last

    def require_room(self) -> None:
        """Before an attempt starts."""
        if self._reserve.closed:
            raise disk.Full.at(self._folder)
        disk.require_room(self._folder)
