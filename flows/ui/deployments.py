"""The runs that can be launched from the Prefect UI. `ui` serves them from a process of their own."""

import asyncio
import os
import pkgutil
import sys
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType


@flow(name="launch baseline", flow_run_name="launch baseline")
def baseline(
    repeats: int | None = None,
    budget: float | None = None,
    max_attempts: int | None = None,
    seed: int = 0,
    agent: str = "default",
) -> None:
    """Run the bank on the base commit. Stored attempts that still apply are used again."""
    _study(agent).baseline(repeats=repeats, seed=seed, budget=budget, max_attempts=max_attempts)


@flow(name="launch arm", flow_run_name="launch arms")
def arm(
    arms: str = "E",
    candidates: int | None = None,
    budget: float | None = None,
    max_attempts: int | None = None,
    seed: int = 0,
    agent: str = "default",
) -> None:
    """Have arms, as in `B, E`, produce and screen candidates."""
    _study(agent).run_arms(arms, candidates=candidates, seed=seed, budget=budget, max_attempts=max_attempts)


@flow(name="launch replication", flow_run_name="launch replication of {experiment}")
def replicate(
    experiment: int = 1,
    budget: float | None = None,
    max_attempts: int | None = None,
    seed: int = 0,
    agent: str = "default",
) -> None:
    """Repeat an experiment with fresh attempts on both sides."""
    _study(agent).replicate(experiment, seed=seed, budget=budget, max_attempts=max_attempts)


def _study(agent: str) -> Any:
    """These flows use the public API as a user's would. Nothing imports them, so it makes no cycle."""
    return pkgutil.resolve_name("tooltrial:Study")(os.environ["TOOLTRIAL_STUDY"], agent=agent)


def serve() -> None:
    """Register the deployments under a name, touch a file, and run what is launched."""
    name, ready = sys.argv[1:]

    async def start() -> None:
        runner = Runner(name=name, query_seconds=2, limit=1)
        for each in (baseline, arm, replicate):
            await runner.aadd_flow(each, name, tags=["tooltrial"], entrypoint_type=EntrypointType.MODULE_PATH)
        Path(ready).touch()
        await runner.start()

    asyncio.run(start())
