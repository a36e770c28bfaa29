"""What a run needs from the place where its attempts are made."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from tooltrial.evaluator import attempt as evaluator
from tooltrial.experiments.running.collector import Ticket
from tooltrial.model.errors import Stopped


class Future(Protocol):
    """An attempt that has been started."""

    def result(self) -> None: ...

    def wait(self) -> None: ...

    def add_done_callback(self, fn: Callable[[Any], None]) -> None: ...


class Unreachable(Stopped):
    """The workers are out of reach, so it is of no use to wait for their attempts."""


class Workers(Protocol):
    def submit(self, title: str, request: evaluator.AttemptRequest, ticket: Ticket) -> Future:
        """Start an attempt. If its task ends well and left no record, its worker was lost."""

    def collect(self) -> None:
        """Hand the collector whatever attempts have sent."""

    def halt(self, running: Sequence[Future]) -> None:
        """The run has been interrupted."""

    def check(self) -> None:
        """Raise Stopped if no more attempts should start."""
