"""Where a run's attempts are made, as Prefect tasks. Here, that is on threads of our own."""

import functools
from collections.abc import Callable
from typing import Protocol

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from tooltrial.evaluator import attempt as evaluator
from tooltrial.flows.till import News, Ticket, Till
from tooltrial.model.errors import Stopped
from tooltrial.system import processes


class Unreachable(Stopped):
    """The workers are out of reach, so it is of no use to wait for their attempts."""


class Workers(Protocol):
    def submit(self, title: str, request: evaluator.Request, ticket: Ticket) -> PrefectFuture[None]:
        """Start an attempt. If its task ends well and left no record, its worker was lost."""

    def collect(self) -> None:
        """Hand the till whatever attempts have sent."""

    def halt(self, running: list[PrefectFuture[None]]) -> None:
        """The run has been interrupted."""


@task(name="attempt", task_run_name="{title}", cache_policy=NO_CACHE, persist_result=False)
def attempt(title: str, make: Callable[[], object]) -> None:
    make()  # Prefect would hold on to a result until the flow ends


class Threads:
    def __init__(self, till: Till) -> None:
        self._till = till

    def submit(self, title: str, request: evaluator.Request, ticket: Ticket) -> PrefectFuture[None]:
        send: Callable[[News], None] = functools.partial(self._till.take, ticket)
        make = functools.partial(evaluator.attempt, request, send, send)
        return attempt.submit(title, make)

    def collect(self) -> None:
        """They hand it in themselves."""

    def halt(self, running: list[PrefectFuture[None]]) -> None:
        processes.interrupted.set()
        for future in running:
            future.wait()
