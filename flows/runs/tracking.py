"""What Prefect is shown of a run: its flow and its link."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

import httpx
from prefect import flow, tags
from prefect.client.schemas.objects import State
from prefect.events.clients import PrefectEventsClient
from prefect.events.worker import EventsWorker
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Cancelled
from prefect.task_runners import ThreadPoolTaskRunner

from tooltrial.experiments.running.run import Run
from tooltrial.flows.runs import board
from tooltrial.flows.runs.board import Board, server_died
from tooltrial.flows.runs.pages import AttemptPages
from tooltrial.flows.ui.server import page
from tooltrial.model.errors import Stopped
from tooltrial.model.results import Progress
from tooltrial.system import processes

T = TypeVar("T")
_SERVER = (
    "The Prefect server failed ({cause}). If it is your own, start it. "
    "Then run `tooltrial resume`. No finished attempt is lost."
)
_body: ContextVar[Callable[[], State[None]]] = ContextVar("body")


def _flow() -> State[None]:
    """A part of a tooltrial run."""
    return _body.get()()  # a closure would be pickled for Dask's workers, with all that it holds


def tracked(run: Run, url: str, command: str, title: str, body: Callable[[Run], T]) -> T:
    """Call `body` as the run's flow."""

    def linked(shown: Board) -> T:
        link = page(url, f"runs/flow-run/{shown.id}")
        run.lab.store.runs.update(run.id, "running", link)
        last = Progress(title=title, link=link)

        def report(progress: Progress) -> None:
            nonlocal last
            total = min(progress.total, progress.done + run.account.attempts_left())
            figures = {"total": total, "spend": run.spend(), "left": run.account.left(), "link": link}
            now = progress.model_copy(update=figures)
            last = now.model_copy(update={"note": ""})
            shown.show(now)
            run.report(now)

        report(last)
        workers = AttemptPages(run.workers, run.collector, shown)
        result = body(replace(run, link=link, report=report, workers=workers))
        report(last)  # with all that was spent
        return result

    if url.startswith("http://127.0.0.1:"):  # or each event would wait seconds for a server that has ended
        EventsWorker.set_client_override(PrefectEventsClient, api_url=url, reconnection_attempts=2)
    try:
        result = as_flow(run, command, title, linked)
    finally:
        EventsWorker.set_client_override(None)
    with ThreadPoolExecutor(1) as pool:  # in a notebook's event loop, it would have to be awaited
        pool.submit(EventsWorker.drain_all, timeout=10).result()  # task runs reach the server as events
    return result


def as_flow(run: Run, name: str, title: str, body: Callable[[Board], T]) -> T:
    """Call `body` as a flow, or as a subflow if one is running.

    Prefect is only a view. If it fails once `body` has ended, what `body` gave or raised stands.
    """
    lab = run.lab
    results: list[T] = []
    errors: list[BaseException] = []

    def recorded() -> State[None]:
        try:
            with board.opened(lab.config.state / "prefect", run.spend) as shown:
                results.append(body(shown))
                return shown.finish(results[0])
        except BaseException as error:
            if isinstance(error, Exception) and processes.interrupted.is_set():
                errors.append(Stopped(f"It was cancelled. {board.RESUME}"))
                return Cancelled(message=str(errors[0]))
            errors.append(error)
            if not isinstance(error, Exception):
                processes.interrupted.set()  # before Prefect waits for the running tasks
            raise
        finally:
            if server_died():  # or Prefect would try for a minute to report each state
                stack.enter_context(temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}))

    runner: Any = ThreadPoolTaskRunner(max_workers=lab.config.run.concurrency)
    title = title.replace("{", "(").replace("}", ")")  # Prefect takes it as a format string
    made = flow(name=name, flow_run_name=title, task_runner=runner, persist_result=False)(_flow)
    token = _body.set(recorded)
    try:
        with tags("tooltrial", lab.config.tool.name, lab.agent.kind), ExitStack() as stack:
            made()
    except Exception as error:
        if not results:
            cause = errors[0] if errors else error
            raise _explained(cause) from cause.__cause__
    finally:
        _body.reset(token)
    return results[0]


def require_server() -> None:
    if server_died():
        raise Stopped(_SERVER.format(cause="it has ended"))


def _explained(error: BaseException) -> BaseException:
    """Prefect's client is the only user of httpx here."""
    if isinstance(cause := error if isinstance(error, httpx.HTTPError) else error.__cause__, httpx.HTTPError):
        return Stopped(_SERVER.format(cause=str(cause).partition("\n")[0]))
    return error
