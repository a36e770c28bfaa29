"""The runs that can be launched from the Prefect UI. `ui` serves them from a process of their own."""

import asyncio
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from prefect import Flow, flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.runner import Runner
from prefect.states import Cancelled
from prefect.types.entrypoint import EntrypointType
from pydantic import Field

from tooltrial.arms.base import known
from tooltrial.flows.runs import board, leftovers
from tooltrial.system.config import load_config

CONFIG = load_config(Path(os.environ["TOOLTRIAL_STUDY"]))
HOME = CONFIG.state / "prefect"
WAITED = "It was still waiting when `tooltrial ui` ended, so it was not started. Launch it again to run it."

if TYPE_CHECKING:
    ArmName = str
    AgentName = str
else:
    ArmName, AgentName = Literal[tuple(known())], Literal[tuple(CONFIG.every_agent)]
_ARM = "|".join(map(re.escape, known()))
_FROM_CONFIG = "Left empty, the config's [run] decides."

Arms = Annotated[
    list[ArmName] | Annotated[str, Field(pattern=rf"^({_ARM})([ ,]+({_ARM}))*$", title="Typed, as in B, E")],
    Field(title="Arms", description="Ways to propose fixes. E makes one small fix for each failure."),
]
Agent = Annotated[AgentName, Field(title="Agent", description="Which of the config's agents makes attempts.")]
Budget = Annotated[
    float | None, Field(gt=0, title="Budget (USD)", description=f"The most to spend. {_FROM_CONFIG}")
]
MaxAttempts = Annotated[
    int | None, Field(ge=1, title="Most attempts", description=f"The most attempts to make. {_FROM_CONFIG}")
]
Repeats = Annotated[
    int | None, Field(ge=1, title="Repeats", description=f"Attempts on each question. {_FROM_CONFIG}")
]
Seed = Annotated[int, Field(title="Seed", description="Seeds every random choice.")]


@flow(name="launch improve")
def improve(
    budget: Annotated[float, Field(gt=0, title="Budget (USD)", description="For all steps together.")] = 10,
    arms: Arms = ["E"],  # noqa: B006  (the form's default)
    yes: Annotated[
        bool, Field(title="Accept drafts", description="Accept the model's rules and questions unread.")
    ] = False,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Do what is left, from learning the tool to a branch that is ready to merge."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.improve(arms=arms, yes=yes, **limits))


@flow(name="launch baseline")
def baseline(
    repeats: Repeats = None,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Ask the agent each question on the base commit. Stored attempts that still apply are used again."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.baseline(repeats=repeats, **limits))


@flow(name="launch arm")
def arm(
    arms: Arms = ["E"],  # noqa: B006  (the form's default)
    candidates: Annotated[
        int | None, Field(ge=1, title="Most candidates", description="The most fixes that each arm tests.")
    ] = None,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Have arms propose fixes, and test each against the base. It needs a baseline."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.run_arms(arms, candidates=candidates, **limits))


@flow(name="launch replication")
def replicate(
    experiment: Annotated[
        int, Field(ge=1, title="Experiment", description="Its number, as `tooltrial status` lists it.")
    ] = 1,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Repeat an experiment with fresh attempts on both sides."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.replicate(experiment, **limits))


TITLES: dict[str, Flow[..., Any]] = {
    "Improve the tool": improve,
    "Measure the baseline": baseline,
    "Run arms": arm,
    "Repeat an experiment": replicate,
}


def _launched(agent: str, command: Callable[[Any], object]) -> State[None]:
    """These flows use the public API as a user's would. Nothing imports them, so it makes no cycle."""
    with board.opened() as shown, leftovers.alive(HOME, shown.id):
        study = pkgutil.resolve_name("tooltrial:Study")(CONFIG.folder, agent=agent, on_progress=shown.show)
        return shown.finish(command(study))


def _cancel_waiting(client: SyncPrefectClient, study: str) -> None:
    """A launch from an earlier `ui` must not start to spend by itself."""
    ours = DeploymentFilter.model_validate({"name": {"like_": study}, "tags": {"all_": ["tooltrial"]}})
    waiting = FlowRunFilter.model_validate({"state": {"type": {"any_": ["SCHEDULED", "PENDING"]}}})
    while runs := client.read_flow_runs(deployment_filter=ours, flow_run_filter=waiting):
        for run in runs:
            client.set_flow_run_state(run.id, Cancelled(message=WAITED), force=True)
    for deployment in client.read_deployments(deployment_filter=ours):
        if deployment.name == study:  # as release 0.1.0 named them all
            client.delete_deployment(deployment.id)


def serve() -> None:
    """Register the deployments under the study's name, touch a file, and run what is launched."""
    study, ready = sys.argv[1:]
    with get_client(sync_client=True) as client:
        leftovers.mark_crashed(HOME, client)
        _cancel_waiting(client, study)

    async def start() -> None:
        runner = Runner(name=study, query_seconds=2, limit=1)
        for title, each in TITLES.items():
            await runner.aadd_flow(
                each, f"{title} ({study})", tags=["tooltrial"], entrypoint_type=EntrypointType.MODULE_PATH
            )
        Path(ready).touch()
        await runner.start()

    asyncio.run(start())
