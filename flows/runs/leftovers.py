"""Flows whose process has died. Prefect would show them as running for ever."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

DIED = "Its process ended before it did. No finished attempt is lost: `tooltrial resume` goes on."


@contextmanager
def alive(home: Path, flow: UUID) -> Iterator[None]:
    """Hold a lock while a flow runs. The kernel frees it if the process dies, and the file stays."""
    mark = home / "flows" / str(flow)
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    with FileLock(f"{mark}.lock"):
        yield
        mark.unlink()
    Path(f"{mark}.lock").unlink(missing_ok=True)


def mark_crashed(home: Path, client: SyncPrefectClient) -> None:
    for mark in (path for path in home.glob("flows/*") if not path.suffix):
        with suppress(Timeout), FileLock(f"{mark}.lock", blocking=False):
            with suppress(ObjectNotFound):
                _crash(client, UUID(mark.name))
            mark.unlink(missing_ok=True)
            Path(f"{mark}.lock").unlink(missing_ok=True)


def _crash(client: SyncPrefectClient, flow: UUID) -> None:
    state = client.read_flow_run(flow).state
    if state and not state.is_final():
        client.set_flow_run_state(flow, Crashed(message=DIED), force=True)
    own = FlowRunFilter.model_validate({"id": {"any_": [flow]}})
    unfinished = TaskRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING"]}}})
    for task in client.read_task_runs(flow_run_filter=own, task_run_filter=unfinished):
        client.set_task_run_state(task.id, Crashed(message=DIED), force=True)
