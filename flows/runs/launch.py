"""Starting and resuming a run: the checks before it, its lock, its Prefect server and its record.

Prefect is imported only once a run starts.
"""

import importlib.util
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger
from tooltrial.experiments.running.collector import Collector
from tooltrial.experiments.running.lock import Report, alone, interrupted
from tooltrial.flows.ui import server
from tooltrial.model.errors import OverBudget, Stopped, TooltrialError
from tooltrial.model.results import Limits, Progress, RunStatus
from tooltrial.system import disk, processes, workspace

if TYPE_CHECKING:
    from tooltrial.experiments.running.workers import Workers


FLOWS = {
    "baseline": "tooltrial.flows.runs.baseline:baseline",
    "compare": "tooltrial.flows.runs.compare:compare",
    "replicate": "tooltrial.flows.runs.compare:replicate",
    "validate": "tooltrial.flows.runs.validate:validate",
    "versus": "tooltrial.flows.runs.versus:versus",
    "arm": "tooltrial.flows.runs.arms:arm",
}
"""Each takes the Run and its arguments as JSON values. Called again, it goes on where it stopped."""


def launch(
    lab: Lab, command: str, title: str, arguments: Mapping[str, Any], limits: Limits, report: Report
) -> Any:
    """Run one of FLOWS, and return its result."""
    order = {"title": title, "agent": lab.agent_name, "base": lab.base, "limits": limits.model_dump()}
    order["arguments"] = dict(arguments)
    preflight.check_study(lab, ledger.in_force(lab, limits))
    with alone(lab, report):
        return _execute(lab, ledger.begin(lab, command, limits, order), command, order, report)


def resume(lab: Lab, report: Report) -> Any:
    """Finish the last interrupted run, on its own base commit and within what is left of its limits."""
    with alone(lab, report):
        if not (run := interrupted(lab)):
            raise TooltrialError(
                "No run was interrupted. If a command was stopped as it began or as it ended, run that "
                "command again: nothing is paid for twice. `tooltrial status` shows what the study holds."
            )
        lab = Lab(lab.config.folder, run.arguments["agent"], run.arguments["base"])
        preflight.check_study(lab, ledger.in_force(lab, run.limits, run.parent_id))
        return _execute(lab, run.id, run.command, run.arguments, report)


def _execute(lab: Lab, id_: int, command: str, order: Mapping[str, Any], report: Report) -> Any:
    status: RunStatus = "stopped"
    exam = lab.exam.fingerprint()
    processes.interrupted.clear()
    workspace.sweep()
    for warning in lab.bank_warnings:
        report(Progress(title="Reading the bank", note=warning))
    try:
        with (
            disk.explained(lab.config.state),
            ledger.charging(lab, id_) as account,
            prefect(lab, report, lambda: preflight.check_evaluator(lab, command)) as url,
            open_workers(lab, report) as (collector, workers),
        ):
            from tooltrial.experiments.running.run import Pace, Run
            from tooltrial.flows.runs import tracking

            seed = order["limits"]["seed"]
            run = Run(lab, account, seed, Pace(lab.config.run.concurrency), report, collector, workers)
            body = pkgutil.resolve_name(FLOWS[command])
            result = tracking.tracked(
                run, url, command, order["title"], lambda run: body(run, **order["arguments"])
            )
        status = "finished"
        return result
    except OverBudget:
        status = "finished"  # there is nothing left to resume it with
        raise
    except TooltrialError as error:
        status = "stopped" if isinstance(error, Stopped) else "failed"
        raise
    finally:
        processes.interrupted.clear()
        moved = lab.exam.fingerprint() != exam
        lab.store.runs.update(id_, "invalid" if moved else status)
        if moved:
            _invalidate(lab, id_)


@contextmanager
def open_workers(lab: Lab, report: Report) -> Iterator[tuple[Collector, "Workers"]]:
    """A run's collector and workers."""
    from tooltrial.flows.runs.workers import Threads

    with disk.reserve(lab.config.state) as reserve:
        collector = Collector(lab.store, reserve)
        if lab.config.run.scheduler is None:
            yield collector, Threads(collector)
            return
        if not importlib.util.find_spec("prefect_dask"):
            raise TooltrialError("run.scheduler needs Dask. Install tooltrial[dask], or remove the key.")
        from tooltrial.flows.dask import cluster

        with cluster.connected(lab, collector, report) as workers:
            yield collector, workers


@contextmanager
def prefect(lab: Lab, report: Report, meanwhile: Callable[[], object] = lambda: None) -> Iterator[str]:
    """Be connected to a Prefect server, and give its address. One that we start serves nested runs too."""
    home = lab.config.state / "prefect"
    with ExitStack() as stack:
        found: server.Server | str | None = server.running(home)
        if found is None:
            report(Progress(title="Starting the Prefect server"))
            found = server.Server(home)
            stack.callback(found.stop)
        meanwhile()
        yield stack.enter_context(server.connected(home, found))


def check_servers(lab: Lab, report: Report) -> str:
    """For `doctor`: where Prefect and Dask answer."""
    with prefect(lab, report) as url, open_workers(lab, report):
        scheduler = lab.config.run.scheduler
        return f"Prefect answers at {url}" + (f", and Dask at {scheduler}." if scheduler else ".")


def _invalidate(lab: Lab, run: int) -> None:
    reason = "The exam changed during the run, so the run is invalid."
    experiments = lab.store.experiments
    for record in experiments.all():
        entries = experiments.entries(record.experiment.pairs).values()
        if (verdict := experiments.verdict(record.experiment.id)) and any(e.run_id == run for e in entries):
            spoilt = verdict.model_copy(
                update={"verdict": "invalid", "benefit": "unproven", "reason": reason}
            )
            experiments.conclude(record.experiment.id, spoilt, lab.evaluator)
    raise TooltrialError(f"{reason} Leave the config and the questions alone, and run the command again.")
