"""One run at a time spends in a study. This tells whether one is going on, or was interrupted."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from filelock import FileLock, Timeout

from tooltrial.experiments.lab import Lab
from tooltrial.model.config import Config
from tooltrial.model.results import Progress, RunRecord

Report = Callable[[Progress], object]

RESUMABLE = ("baseline", "compare", "replicate", "validate", "versus", "arm")


def interrupted(lab: Lab) -> RunRecord | None:
    """The last run that did not end, unless the same command has since finished its work."""
    runs = [run for run in lab.store.runs.all() if run.command in RESUMABLE]
    for number, run in reversed(list(enumerate(runs))):
        same = (later for later in runs[number:] if _work(later) == _work(run))
        if run.status in ("running", "stopped") and all(later.status != "finished" for later in same):
            return run
    return None


def alone(lab: Lab, report: Report) -> AbstractContextManager[None]:
    return alone_in(lab.config, report)


@contextmanager
def alone_in(config: Config, report: Report) -> Iterator[None]:
    """One run at a time spends in a study, so that none pays for what another is making."""
    held = FileLock(config.state / "run.lock")
    try:
        held.acquire(blocking=False)
    except Timeout:
        report(Progress(title="Waiting for another run in this study"))
        held.acquire()
    try:
        yield
    finally:
        held.release()


def busy(lab: Lab) -> bool:
    """Whether a run is going on."""
    try:
        with FileLock(lab.config.state / "run.lock", blocking=False):
            return False
    except Timeout:
        return True


def _work(run: RunRecord) -> object:
    return run.command, run.arguments["agent"], run.arguments["base"], run.arguments["arguments"]
