"""What Prefect is shown of a run: its flow, its link and its artifacts."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from prefect.artifacts import create_table_artifact
from prefect.events.worker import EventsWorker
from prefect.runtime import flow_run

from tooltrial.flows.run import Run
from tooltrial.flows.server import page
from tooltrial.model.results import Progress

T = TypeVar("T")


def tracked(run: Run, url: str, command: str, title: str, body: Callable[[Run], T]) -> T:
    """Call `body` as the run's flow."""

    def linked() -> T:
        link = page(url, f"runs/flow-run/{flow_run.id}")
        run.lab.store.runs.update(run.id, "running", link)
        run.report(Progress(title=title, link=link))
        return body(replace(run, link=link))

    result = run.flow(command, title, linked)
    with ThreadPoolExecutor(1) as pool:  # in a notebook's event loop, it would have to be awaited
        pool.submit(EventsWorker.drain_all, timeout=10).result()  # task runs reach the server as events
    return result


def table(key: str, description: str, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        create_table_artifact([dict(row) for row in rows], key=key, description=description)
