"""Attempts on a Dask cluster, whose workers share no folder with the study.

Commits and study files go to the scheduler once. Charges and records come back through a queue there, which
outlives a killed run, as does the sum that the workers may spend. No variable of ours is sent, so keys come
from each worker's own environment.
"""

# mypy: disable-error-code="no-untyped-call"

import functools
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import distributed
from distributed.comm.core import CommClosedError
from prefect.futures import PrefectFuture
from prefect_dask.task_runners import DaskTaskRunner

from tooltrial.agents import gateway
from tooltrial.evaluator.attempt import AttemptRequest
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger, remote
from tooltrial.experiments.running.collector import Collector, Ticket, Update
from tooltrial.experiments.running.remote import RemoteRequest
from tooltrial.experiments.running.workers import Future, Unreachable
from tooltrial.flows.runs import tracking, workers
from tooltrial.model.base import digest
from tooltrial.model.errors import OverBudget, Stopped
from tooltrial.model.results import Progress
from tooltrial.model.spending import Charge

PATIENCE = 60
"""Seconds for which a cluster may have no worker."""
_running: dict[Ticket, str] = {}
"""On a worker: the study of each attempt that it is making."""


class Cluster:
    def __init__(self, lab: Lab, collector: Collector, runner: Any) -> None:
        self._lab, self._collector, self._runner, self._client = lab, collector, runner, runner.client
        self._study = f"tooltrial-{digest(lab.config.folder, lab.store.runs.all()[0].started)}"
        self._queue = distributed.Queue(self._study, self._client)
        self._uploads = f"tooltrial-{uuid.uuid4().hex}"
        self._sent: set[str] = set()
        self._tickets: set[Ticket] = set()
        self._charged: dict[tuple[str, int], float] = {}
        """What the ledger has heard of their attempts' requests."""
        self._files = remote.study_files(lab)
        self._lock = threading.Lock()
        self._worker_seen = time.monotonic()

    def submit(self, title: str, request: AttemptRequest, ticket: Ticket) -> PrefectFuture[None]:
        with self._lock, self._reached():
            self._tickets.add(ticket)
            self._set_ceiling()
            packed = remote.pack(self._lab, request, self._files, self._upload)
            make = functools.partial(_attempt, packed, ticket, self._study, self._uploads)
            future: PrefectFuture[None] = self._runner.submit(workers.attempt, {"title": title, "make": make})
        return future

    def collect(self) -> None:
        with self._lock, self._reached():
            for message in self._queue.get(batch=True):
                ticket, update = pickle.loads(message)
                self._collector.take(ticket, update)
                if isinstance(update, Charge) and ticket in self._tickets:
                    self._charged[update.conversation, update.position] = update.cost or 0
            self._set_ceiling()
            if any(self._client.nthreads().values()):
                self._worker_seen = time.monotonic()
            elif time.monotonic() > self._worker_seen + PATIENCE:
                raise Unreachable("The Dask cluster has no worker. Start one, then run `tooltrial resume`.")

    def halt(self, running: Sequence[Future]) -> None:
        """Attempts that have begun go on, within the budget, and the next run collects them."""

    def check(self) -> None:
        tracking.require_server()

    def catch_up(self, report: Callable[[Progress], object]) -> None:
        """Wait for the attempts of a run that was interrupted, so that none is made twice."""
        with self._reached():
            while any(v is True for v in self._client.run(_busy, self._study, on_error="ignore").values()):
                report(Progress(title="Waiting for the workers to finish earlier attempts"))
                self.collect()
                time.sleep(0.5)
        self.collect()

    def remove_uploads(self) -> None:
        with suppress(Stopped), self._reached():
            self._client.set_metadata([self._uploads], {})

    def _set_ceiling(self) -> None:
        """The most that the workers' requests may add up to, those that we have heard of included."""
        account = gateway.payer(self._lab.config.folder)
        left = account.left() if isinstance(account, ledger.Account) else 0
        self._client.set_metadata([f"{self._uploads}-ceiling"], left and left + sum(self._charged.values()))

    def _upload(self, data: bytes) -> str:
        if (name := remote.name(data)) not in self._sent:
            self._client.set_metadata([self._uploads, name], data)
            self._sent.add(name)
        return name

    def _reached(self) -> Any:
        return _reaching(self._lab, self._client)


class _WorkersAccount:
    """On a worker. It goes by the sums on the scheduler, so the budget holds after the run is killed too."""

    def __init__(self, client: Any, uploads: str, send: Callable[[Update], None]) -> None:
        self._client, self._send = client, send
        self._ceiling, self._spent = f"{uploads}-ceiling", f"{uploads}-spent"
        self._name = uuid.uuid4().hex
        self._costs: dict[tuple[str, int], float] = {}

    def admit(self, charge: Charge) -> None:
        ceiling = self._client.get_metadata([self._ceiling])
        spent = sum(self._client.get_metadata([self._spent], {}).values())
        if ceiling is not None and round(ceiling - spent, 9) <= 0:
            raise OverBudget("It was stopped by the budget.")
        self.record(charge)

    def record(self, charge: Charge) -> None:
        self._costs[charge.conversation, charge.position] = charge.cost or 0
        self._client.set_metadata([self._spent, self._name], sum(list(self._costs.values())))
        self._send(charge)


@contextmanager
def connected(lab: Lab, collector: Collector, report: Callable[[Progress], object]) -> Iterator[Cluster]:
    with ExitStack() as stack:
        with _reaching(lab):
            cluster = Cluster(
                lab, collector, stack.enter_context(DaskTaskRunner(address=lab.config.run.scheduler))
            )
        stack.callback(cluster.remove_uploads)
        cluster.catch_up(report)
        yield cluster


@contextmanager
def _reaching(lab: Lab, client: Any = None) -> Iterator[None]:
    try:
        if client and client.status != "running":
            raise CommClosedError("the connection has closed")
        yield
    except OSError as error:
        raise Unreachable(
            f"The Dask scheduler at {lab.config.run.scheduler} cannot be reached ({error}). "
            "Start it or fix run.scheduler, then run `tooltrial resume`."
        ) from None


def _attempt(packed: RemoteRequest, ticket: Ticket, study: str, uploads: str) -> None:
    """On a worker. Dask runs a lost worker's task again; only the run may decide to pay again."""
    _running[ticket] = study
    try:
        client = distributed.get_client()
        if client.get_metadata([uploads, ticket.id], False):
            return
        client.set_metadata([uploads, ticket.id], True)
        queue = distributed.Queue(study, client)

        def send(update: Update) -> None:
            queue.put(pickle.dumps((ticket, update)))

        account = _WorkersAccount(client, uploads, send)
        remote.perform(packed, study, lambda name: client.get_metadata([uploads, name]), send, account)
    finally:
        del _running[ticket]


def _busy(study: str) -> bool:
    return study in list(_running.values())
