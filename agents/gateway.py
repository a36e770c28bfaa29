"""The model gateway. Every request to a model is admitted here, and every reply is charged here.

DSPy calls it from our own process. An agent program reaches it over HTTP, through `proxy`.
"""

import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from tooltrial.model.errors import OverBudget, TooltrialError
from tooltrial.model.spending import Charge
from tooltrial.model.transcript import Ending, Transcript, Usage


class Account(Protocol):
    """Who pays: a run, or one arm of it."""

    def admit(self, charge: Charge) -> None:
        """Store a request that is about to go out, or raise OverBudget."""

    def record(self, charge: Charge) -> None:
        """Store what is now known of a request."""


_accounts: defaultdict[Path, list[Account]] = defaultdict(list)
_last_cost: dict[tuple[str, str | None], float] = {}
"""Of a reply, by role and model."""


@contextmanager
def paid_by(study: Path, account: Account) -> Iterator[None]:
    """Charge this account for the study's conversations, on whichever thread they begin."""
    if not any(_accounts.values()):  # an earlier command may have had other prices
        _last_cost.clear()
    _accounts[study].append(account)
    try:
        yield
    finally:
        _accounts[study].remove(account)


def payer(study: Path) -> Account | None:
    """The innermost account that is open. With none, no request goes out."""
    return next(reversed(_accounts[study]), None)


class Closed(Exception):
    """The conversation may make no more requests. `Gateway.concluded` says why."""


class Gateway:
    """The gateway as one conversation has it."""

    def __init__(self, account: Account | None, role: str, model: str | None, most: float | None) -> None:
        """`most` is the conversation's own cap, in USD."""
        self._account, self._most = account, most
        self._blank = Charge(conversation=uuid.uuid4().hex, position=0, role=role, model=model, cost=0)
        self._lock = threading.Lock()
        self._requests = 0
        self._replies: dict[int, tuple[Usage, float | None]] = {}
        self._ending: tuple[Ending, str] | None = None
        self._failure: TooltrialError | None = None

    @property
    def usage(self) -> Usage:
        return sum((usage for usage, _ in list(self._replies.values())), Usage())

    @property
    def cost(self) -> float | None:
        costs = [cost for _, cost in list(self._replies.values())]
        return None if None in costs else sum(filter(None, costs), 0.0)

    @property
    def cap(self) -> str:
        """What to say if the conversation has cost all that it may. Otherwise nothing."""
        known = sum(cost or 0 for _, cost in list(self._replies.values()))
        return f"It reached `max_cost`, ${self._most:g}." if self._most and known >= self._most else ""

    def admit(self) -> int:
        """Let one request out, and give its number. Raises Closed."""
        with self._lock:
            try:
                self._ending = self._ending or (("capped", self.cap) if self.cap else None)
                if not (self._ending or self._failure):
                    like = _last_cost.get((self._blank.role, self._blank.model), 0)
                    self._payer().admit(self._charge(self._requests, like, answered=False))
                    self._requests += 1
                    return self._requests - 1
            except OverBudget as error:
                self._ending = "budget", str(error)
            except TooltrialError as error:
                self._failure = error
        raise Closed

    def charge(self, request: int, usage: Usage, cost: float | None) -> None:
        """A reply has arrived, or more of one. A request that failed costs 0."""
        with self._lock:
            self._replies[request] = usage, cost
            if cost:
                _last_cost[self._blank.role, self._blank.model] = cost
            try:
                self._payer().record(self._charge(request, cost))
            except TooltrialError as error:  # a full disk, say
                self._failure = error

    def as_one_request(self, converse: Callable[[], Transcript]) -> Transcript:
        """For an agent whose requests we do not see. It begins within the budget, and says what it cost."""
        try:
            request = self.admit()
        except Closed:
            return Transcript()
        transcript = converse()
        self.charge(request, transcript.usage, transcript.cost)
        return transcript

    def concluded(self, transcript: Transcript) -> Transcript:
        """The transcript, with the ledger's figures, and with our reason if we ended the conversation."""
        if transcript.cost and self.cost and transcript.usage == self.usage:
            factor = transcript.cost / self.cost  # the program knows its maker's prices better than we do
            for request, (usage, cost) in list(self._replies.items()):
                self.charge(request, usage, (cost or 0) * factor)
        if self._failure:
            raise self._failure
        update: dict[str, object] = {"cost": self.cost, "usage": self.usage}
        if self._ending:
            update |= {"ending": self._ending[0], "detail": self._ending[1], "fault": None}
        self._ending = self._ending or ("finished", "")  # for a request that is still waiting for its turn
        return transcript.model_copy(update=update)

    def _payer(self) -> Account:
        if self._account is None:
            raise OverBudget("This command has no budget, so it asks no model.")
        return self._account

    def _charge(self, request: int, cost: float | None, answered: bool = True) -> Charge:
        return self._blank.model_copy(update={"position": request, "cost": cost, "answered": answered})
