"""What a flow's page in the Prefect UI holds: progress, spend, artifacts, and a page for each attempt."""

import errno
import json
import socket
import textwrap
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

import httpx
from markupsafe import Markup
from prefect import get_client
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate, LogCreate
from prefect.client.schemas.objects import State
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL
from prefect.states import Completed

from tooltrial.flows.runs import leftovers
from tooltrial.flows.ui import server
from tooltrial.model.errors import Stopped
from tooltrial.model.results import Comparison, Progress, Spend
from tooltrial.reports import templating
from tooltrial.reports.recap import Recap, recap, spent
from tooltrial.reports.text import money, plain
from tooltrial.system import processes

SECONDS = 3
"""Between updates of a page."""
CARD_WIDTH = 34
"""Characters that fit on a line of an artifact's card, which Prefect does not wrap."""
RESUME = "No finished attempt is lost: `tooltrial resume` goes on, and so does Resume under Deployments."
_open: ContextVar[tuple["Board", ...]] = ContextVar("boards", default=())


class Board:
    """The page of the flow that is running."""

    def __init__(self, home: Path, spend: Callable[[], Spend]) -> None:
        self.id, self._client = UUID(flow_run.id), get_client(sync_client=True)
        self.spend, self._report = spend, server.report_page(home, PREFECT_API_URL.value())
        self._progress = Progress(title="Starting")
        self._bar: UUID | None = None
        self._logs: list[LogCreate] = []
        self._sent = 0.0

    def show(self, progress: Progress) -> None:
        earlier, self._progress = self._progress, progress
        if progress.note:
            self.log([progress.note])
        elif (progress.title, 10 * progress.done // (progress.total or 1)) != (
            earlier.title,
            10 * earlier.done // (earlier.total or 1),
        ):
            self.log([self._described()])
        if progress.title != earlier.title or time.monotonic() > self._sent + SECONDS:
            self.send(100 * progress.share, self._described())

    def log(self, lines: Iterable[str], task: UUID | None = None) -> None:
        """Add to the flow's log, or to a task's. The UI sorts by time, so each line gets its own."""
        owner = {"task_run_id": task} if task else {"flow_run_id": self.id}
        now = datetime.now(UTC)
        for number, line in enumerate(lines):
            at = now + timedelta(microseconds=number)
            fields = {"name": "tooltrial", "level": 20, "message": plain(line), "timestamp": at}
            self._logs.append(LogCreate.model_validate(fields | owner))

    def send(self, percent: float, description: str) -> None:
        """The page is only a view, so the run goes on if the server fails."""
        self._sent = time.monotonic()
        logs, self._logs = self._logs, []
        if server_died():
            return
        with suppress(httpx.HTTPError):
            percent, description = min(percent, 100.0), _card([description])
            if self._bar:
                self._client.update_artifact(self._bar, ArtifactUpdate(data=percent, description=description))
            else:
                self._bar = self.post("progress", "progress", description, percent)
            if logs:
                self._client.create_logs(logs)

    def post(self, key: str, kind: str, description: str, data: object) -> UUID:
        artifact = {"key": key, "type": kind, "description": description, "data": data}
        made = ArtifactCreate.model_validate(artifact | {"flow_run_id": self.id})
        return self._client.create_artifact(made).id

    def finish(self, result: object) -> State[None]:
        """Post the summary. Gives the state in which the flow should end, which is named for the outcome."""
        said = recap(result)
        self._close(said, 100)
        return Completed(name=said.outcome, message=plain(said.lines[0]))

    def stop(self, error: BaseException) -> None:
        """Post what was spent, and how to go on."""
        stopped = processes.interrupted.is_set() or not isinstance(error, Exception)
        resumable = stopped or isinstance(error, Stopped)
        said = Recap("Stopped" if resumable else "Failed", (RESUME if stopped else str(error),))
        with suppress(httpx.HTTPError):
            self._close(said, 100 * self._progress.share)

    def watch(self, ended: threading.Event) -> None:
        """Stop the run if it is cancelled in the UI. Prefect does that only for a run that it launched."""
        while not ended.wait(SECONDS):
            with suppress(httpx.HTTPError, ObjectNotFound):
                state = self._client.read_flow_run(self.id).state
                if state and (state.is_cancelling() or state.is_cancelled()) and not ended.is_set():
                    processes.interrupted.set()

    def _close(self, said: Recap, percent: float) -> None:
        cost, report = f"Spent: {said.spent or self._spent()}.", self._report
        self.log([*said.lines, cost, f"The report: {report or 'run `tooltrial report`'}"])
        self.send(percent, f"{said.outcome}. {cost}")
        if not server_died():
            page = _page([*said.lines, cost]) + (f"[Open the report]({report})" if report else "")
            self.post("summary", "markdown", _card([said.outcome, said.lines[0], cost]), page)

    def _described(self) -> str:
        now = self._progress
        part = f", {now.done} of at most {now.total} attempts" if now.total else ""
        left = "" if now.left is None else f" Left of the budget: {money(now.left)}."
        return f"{now.title}{part}. Spent so far: {self._spent()}.{left}"

    def _spent(self) -> str:
        spend = self.spend()
        return spent(spend.attempts, spend.cost)


@contextmanager
def opened(home: Path, spend: Callable[[], Spend]) -> Iterator[Board]:
    """The board of the running flow. It also gets the artifacts of every subflow."""
    board, ended = Board(home, spend), threading.Event()
    token = _open.set((*_open.get(), board))
    threading.Thread(target=board.watch, args=(ended,), daemon=True).start()
    try:
        with leftovers.alive(home, board.id):
            yield board
    except BaseException as error:
        board.stop(error)
        raise
    finally:
        ended.set()
        _open.reset(token)


def table(key: str, description: str, rows: Sequence[Mapping[str, object]]) -> None:
    for board in _open.get() if rows else ():
        board.post(key, "table", _card([description]), json.dumps([dict(row) for row in rows]))


def verdict(result: Comparison) -> None:
    lines = recap(result).lines
    for board in _open.get():
        board.post(f"verdict-{result.id}", "markdown", _card(lines[:2]), _page(lines))


def server_died() -> bool:
    """Whether the Prefect server is on this machine, and its port is closed."""
    url = httpx.URL(PREFECT_API_URL.value() or "")
    with socket.socket() as probe:
        return url.host == "127.0.0.1" and probe.connect_ex((url.host, url.port or 80)) == errno.ECONNREFUSED


def _page(lines: Sequence[str]) -> str:
    return templating.render("card.md", lines=lines, ending=Markup("\n"))


def _card(lines: Sequence[str]) -> str:
    wrap = textwrap.TextWrapper(CARD_WIDTH, break_on_hyphens=False).wrap
    short = [part for line in lines for part in wrap(line.replace("`", ""))]
    return templating.render("card.md", lines=short, ending=Markup("  "))
