"""The runs that can be launched from the Prefect UI. `ui` serves them from a process of their own."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType

from tooltrial.flows import launch
from tooltrial.flows.lab import Lab
from tooltrial.model.results import Limits


@flow(name="launch baseline", flow_run_name="launch baseline")
def baseline(
    repeats: int | None = None,
    budget: float | None = None,
    max_attempts: int | None = None,
    seed: int = 0,
    agent: str = "default",
) -> None:
    """Run the bank on the base commit. Stored attempts that still apply are used again."""
    lab = _lab(agent)
    arguments = {"repeats": repeats or lab.config.run.repeats}
    _launch(
        lab,
        "baseline",
        lab.config.tool.base,
        arguments,
        Limits(seed=seed, budget=budget, max_attempts=max_attempts),
    )


@flow(name="launch replication", flow_run_name="launch replication of {experiment}")
def replicate(
    experiment: int = 1,
    budget: float | None = None,
    max_attempts: int | None = None,
    seed: int = 0,
    agent: str = "default",
) -> None:
    """Repeat an experiment with fresh attempts on both sides."""
    limits = Limits(seed=seed, budget=budget, max_attempts=max_attempts)
    _launch(_lab(agent), "replicate", f"experiment {experiment}", {"id": experiment}, limits)


def _lab(agent: str) -> Lab:
    return Lab(Path(os.environ["TOOLTRIAL_STUDY"]), agent)


def _launch(lab: Lab, command: str, title: str, arguments: dict[str, Any], limits: Limits) -> None:
    launch.launch(lab, command, f"{command}: {title}", arguments, limits, lambda progress: None)


def offer() -> None:
    """Register the deployments under a name, touch a file, and run what is launched."""
    name, ready = sys.argv[1:]

    async def serve() -> None:
        runner = Runner(name=name, query_seconds=2, limit=1)
        for each in (baseline, replicate):
            await runner.aadd_flow(each, name, tags=["tooltrial"], entrypoint_type=EntrypointType.MODULE_PATH)
        Path(ready).touch()
        await runner.start()

    asyncio.run(serve())
