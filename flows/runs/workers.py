"""Where a run's attempts are made, as Prefect tasks. Here, that is on threads of our own."""

import functools
from collections.abc import Callable, Sequence

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture

from tooltrial.evaluator import attempt as evaluator
from tooltrial.experiments.running.collector import Collector, Ticket
from tooltrial.experiments.running.workers import Future
from tooltrial.flows.runs import tracking
from tooltrial.system import processes


@task(name="attempt", task_run_name="{title}", cache_policy=NO_CACHE, persist_result=False)
def attempt(title: str, make: Callable[[], object]) -> None:
    make()  # Prefect would hold on to a result until the flow ends


class Threads:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector

    def submit(self, title: str, request: evaluator.AttemptRequest, ticket: Ticket) -> PrefectFuture[None]:
        make = functools.partial(evaluator.attempt, request, functools.partial(self._collector.take, ticket))
        return attempt.submit(title, make)

    def collect(self) -> None:
        """They hand it in themselves."""

    def halt(self, running: Sequence[Future]) -> None:
        processes.interrupted.set()
        for future in running:
            future.wait()

    def check(self) -> None:
        tracking.require_server()
