"""What Prefect is shown of a run: its flow, its link and its artifacts."""

import errno
import socket
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

import httpx
from prefect import flow, tags
from prefect.artifacts import create_table_artifact
from prefect.events.worker import EventsWorker
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.task_runners import ThreadPoolTaskRunner

from tooltrial.experiments.run import Run
from tooltrial.flows.ui.server import page
from tooltrial.model.errors import Stopped
from tooltrial.model.results import Progress
from tooltrial.system import processes

T = TypeVar("T")
_SERVER = (
    "The Prefect server failed ({cause}). If it is your own, start it. "
    "Then run `tooltrial resume`. No finished attempt is lost."
)
_body: ContextVar[Callable[[], None]] = ContextVar("body")


def _flow() -> None:
    """A part of a tooltrial run."""
    _body.get()()  # a closure would be pickled for Dask's workers, with all that it holds


def tracked(run: Run, url: str, command: str, title: str, body: Callable[[Run], T]) -> T:
    """Call `body` as the run's flow."""

    def linked() -> T:
        link = page(url, f"runs/flow-run/{flow_run.id}")
        run.lab.store.runs.update(run.id, "running", link)
        run.report(Progress(title=title, link=link))
        return body(replace(run, link=link))

    result = as_flow(run, command, title, linked)
    with ThreadPoolExecutor(1) as pool:  # in a notebook's event loop, it would have to be awaited
        pool.submit(EventsWorker.drain_all, timeout=10).result()  # task runs reach the server as events
    return result


def table(key: str, description: str, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        create_table_artifact([dict(row) for row in rows], key=key, description=description)


def as_flow(run: Run, name: str, title: str, body: Callable[[], T]) -> T:
    """Call `body` as a flow, or as a subflow if one is running.

    Prefect is only a view. If it fails once `body` has ended, what `body` gave or raised stands.
    """
    results: list[T] = []
    errors: list[BaseException] = []

    def guarded() -> None:
        try:
            results.append(body())
        except BaseException as error:
            errors.append(error)
            if not isinstance(error, Exception):
                processes.interrupted.set()  # before Prefect waits for the running tasks
            raise
        finally:
            if _server_died():  # or Prefect would try for a minute to report each state
                stack.enter_context(temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}))

    runner: Any = ThreadPoolTaskRunner(max_workers=run.lab.config.run.concurrency)
    title = title.replace("{", "(").replace("}", ")")  # Prefect takes it as a format string
    made = flow(name=name, flow_run_name=title, task_runner=runner, persist_result=False)(_flow)
    token = _body.set(guarded)
    try:
        with tags("tooltrial", run.lab.config.tool.name, run.lab.agent.kind), ExitStack() as stack:
            made()
    except Exception as error:
        if not results:
            cause = errors[0] if errors else error
            raise _explained(cause) from cause.__cause__
    finally:
        _body.reset(token)
        if _server_died():  # at exit, Prefect would try for ten seconds to send each event
            EventsWorker.instance()._queue.queue.clear()
    return results[0]


def require_server() -> None:
    if _server_died():
        raise Stopped(_SERVER.format(cause="it has ended"))


def _explained(error: BaseException) -> BaseException:
    """Prefect's client is the only user of httpx here."""
    if isinstance(cause := error if isinstance(error, httpx.HTTPError) else error.__cause__, httpx.HTTPError):
        return Stopped(_SERVER.format(cause=str(cause).partition("\n")[0]))
    return error


def _server_died() -> bool:
    """Whether the Prefect server is on this machine, and its port is closed."""
    url = httpx.URL(PREFECT_API_URL.value() or "")
    with socket.socket() as probe:
        return url.host == "127.0.0.1" and probe.connect_ex((url.host, url.port or 80)) == errno.ECONNREFUSED
