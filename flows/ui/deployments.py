"""The runs that can be launched from the Prefect UI. `ui` serves them from a process of their own."""

import asyncio
import os
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from prefect import Flow, flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter, FlowRunFilter
from prefect.client.schemas.objects import State
from prefect.runner import Runner
from prefect.states import Cancelled
from prefect.types.entrypoint import EntrypointType
from pydantic import Field, PositiveFloat, PositiveInt
from pydantic.json_schema import SkipJsonSchema

from tooltrial.arms.base import known
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import lock
from tooltrial.flows.runs import board, leftovers
from tooltrial.flows.ui import server
from tooltrial.model.results import Spend
from tooltrial.system.config import load_config

CONFIG = load_config(Path(os.environ["TOOLTRIAL_STUDY"]))
HOME = CONFIG.state / "prefect"
WAITED = "It was still waiting when `tooltrial ui` ended, so it was not started. Launch it again to run it."

if TYPE_CHECKING:
    ArmName = str
    AgentName = str
else:
    ArmName, AgentName = Literal[tuple(known())], Literal[tuple(CONFIG.every_agent)]
_FROM_CONFIG = "If it is empty, the config's [run] decides."


def _field(title: str, description: str) -> Any:
    """Prefect puts the parameter's name in place of a plain `title`."""
    return Field(description=description, json_schema_extra={"title": title})


Empty = SkipJsonSchema[None]
"""With a plain None, the form asks for a type before it shows a box."""
Arms = Annotated[
    Annotated[list[ArmName], Field(title="Chosen", min_length=1)]
    | Annotated[str, Field(title="Typed, as in B, E")],
    _field("Arms", "Ways to come up with fixes. E makes one small fix for each trap."),
]
Agent = Annotated[AgentName, _field("Agent", "Which of the config's agents makes the attempts.")]
Budget = Annotated[PositiveFloat | Empty, _field("Budget (USD)", f"The most to spend. {_FROM_CONFIG}")]
MaxAttempts = Annotated[PositiveInt | Empty, _field("Most attempts", f"The most to make. {_FROM_CONFIG}")]
Repeats = Annotated[PositiveInt | Empty, _field("Repeats", f"Attempts on each question. {_FROM_CONFIG}")]
Candidates = Annotated[PositiveInt | Empty, _field("Most candidates", "The most fixes that each arm tests.")]
Experiment = Annotated[PositiveInt, _field("Experiment", "Its number, as in the report and on its verdict.")]
Branch = Annotated[str, _field("Branch", "A branch of the tool's repository, or any other git ref.")]
Seed = Annotated[int, _field("Seed", "Seeds every random choice.")]


@flow(name="launch improve")
def improve(
    budget: Annotated[PositiveFloat, _field("Budget (USD)", "For all steps together.")] = 10,
    arms: Arms = ["E"],  # noqa: B006  (the form's default)
    yes: Annotated[bool, _field("Accept drafts", "Accept the model's rules and questions unread.")] = False,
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
    candidates: Candidates = None,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Have arms propose fixes, and test each against the base. It needs a baseline."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.run_arms(arms, candidates=candidates, **limits))


@flow(name="launch check")
def check(
    branch: Branch,
    review: Annotated[bool, _field("Review", "Have the model read the diff and try it. That costs.")] = False,
    budget: Budget = None,
) -> State[None]:
    """Build a branch, run its tests, and list every call that it changes. No agent runs."""
    return _launched("default", lambda study: study.check(branch, review=review, budget=budget))


@flow(name="launch compare")
def compare(
    branch: Branch,
    target: Annotated[str, _field("Target", "The label that it should remove, such as c-truncated.")],
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Ask the agent the same questions with and without a branch. It needs a baseline."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.compare(branch, target, **limits))


@flow(name="launch validate")
def validate(
    exclude: Annotated[str, _field("Leave out", "Branches, with spaces between them.")] = "",
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    seed: Seed = 0,
    agent: Agent = "default",
) -> State[None]:
    """Merge the fixes that passed, and try the agent on the merge. If it is ready, it gets a branch."""
    limits = {"seed": seed, "budget": budget, "max_attempts": max_attempts}
    return _launched(agent, lambda study: study.validate(exclude=exclude.split(), **limits))


@flow(name="launch resume")
def resume() -> State[None]:
    """Finish the last run that was cancelled or interrupted, within what is left of its limits."""
    return _launched("default", lambda study: study.resume())


@flow(name="launch replication")
def replicate(
    experiment: Experiment = 1,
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
    "Check a branch": check,
    "Compare a branch": compare,
    "Validate the merge": validate,
    "Repeat an experiment": replicate,
    "Resume": resume,
}


def _launched(agent: str, command: Callable[[Any], object]) -> State[None]:
    """These flows use the public API as a user's would. Nothing imports them, so it makes no cycle."""
    lab = Lab(CONFIG.folder)
    with board.opened(HOME, Spend) as shown:
        with lock.alone(lab, shown.show):  # what a run before it spends is not its own
            before = lab.store.runs.spend()
        shown.spend = lambda: lab.store.runs.spend() - before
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


def _form(launch: Flow[..., Any]) -> DeploymentUpdate:
    """A default of None would be sent from an empty box, and refused."""
    schema = launch.parameters.model_dump_for_openapi()
    for name, box in schema["properties"].items():
        schema["properties"][name] = {key: value for key, value in box.items() if value is not None}
    return DeploymentUpdate(parameter_openapi_schema=schema)


def serve() -> None:
    """Register the deployments under the study's name, touch a file, and run what is launched."""
    study, ready = sys.argv[1:]

    async def start(client: SyncPrefectClient) -> None:
        report = server.report_page(HOME, os.environ["PREFECT_API_URL"])
        link = f"\n\n[Open the report]({report})" if report else ""
        runner = Runner(name=study, query_seconds=2, limit=1)
        for title, each in TITLES.items():
            added = await runner.aadd_flow(
                each,
                f"{title} ({study})",
                description=f"{each.description}{link}",
                tags=["tooltrial"],
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            client.update_deployment(added, _form(each))
        Path(ready).touch()
        await runner.start()

    with get_client(sync_client=True) as client:
        leftovers.mark_crashed(HOME, client)
        _cancel_waiting(client, study)
        asyncio.run(start(client))
