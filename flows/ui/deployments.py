"""The runs that can be launched from the Prefect UI. `ui` serves them from a process of their own."""

import asyncio
import functools
import inspect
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
Budget = Annotated[PositiveFloat | Empty, _field("Budget (USD)", f"The most to spend. {_FROM_CONFIG}")]
Repeats = Annotated[PositiveInt | Empty, _field("Repeats", f"Attempts on each question. {_FROM_CONFIG}")]
Candidates = Annotated[PositiveInt | Empty, _field("Most candidates", "The most fixes that each arm tests.")]
Experiment = Annotated[PositiveInt, _field("Experiment", "Its number, as in the report and on its verdict.")]
Branch = Annotated[str, _field("Branch", "A branch of the tool's repository, or any other git ref.")]
Target = Annotated[str, _field("Target", "The label that it should remove, such as c-truncated.")]
Excluded = Annotated[str, _field("Leave out", "Branches, with spaces between them.")]
Review = Annotated[bool, _field("Review", "Have the model read the diff and try it. That costs.")]
TITLES: dict[str, Flow[..., Any]] = {}


def _spending(
    budget: Budget = None,
    max_attempts: Annotated[PositiveInt | Empty, _field("Most attempts", _FROM_CONFIG)] = None,
    seed: Annotated[int, _field("Seed", "Seeds every random choice.")] = 0,
    agent: Annotated[AgentName, _field("Agent", "Which of the config's agents to use.")] = "default",
) -> None:
    """The boxes that `**limits` adds to a form."""


def _launch(name: str, title: str) -> Callable[[Callable[..., object]], Flow[..., Any]]:
    """Make a flow of a function of a `Study`. Its other parameters are the form."""

    def made(command: Callable[..., object]) -> Flow[..., Any]:
        @functools.wraps(command)
        def launched(agent: str = "default", **given: Any) -> State[None]:
            lab, study = Lab(CONFIG.folder), pkgutil.resolve_name("tooltrial:Study")  # it imports this layer
            with board.opened(HOME, Spend) as shown:
                with lock.alone(lab, shown.show):  # what a run before it spends is not its own
                    before = lab.store.runs.spend()
                shown.spend = lambda: lab.store.runs.spend() - before
                return shown.finish(
                    command(study(CONFIG.folder, agent=agent, on_progress=shown.show), **given)
                )

        _, *own = inspect.signature(command).parameters.values()
        if own and own[-1].name == "limits":
            shared = inspect.signature(_spending).parameters.values()
            own[-1:] = (box for box in shared if box.name not in command.__annotations__)
        boxes = [box.replace(kind=box.KEYWORD_ONLY) for box in own]
        launched.__signature__ = inspect.Signature(boxes)  # type: ignore[attr-defined]
        TITLES[title] = flow(name=f"launch {name}")(launched)
        return TITLES[title]

    return made


@_launch("improve", "Improve the tool")
def improve(
    study: Any,
    budget: Annotated[PositiveFloat, _field("Budget (USD)", "For all steps together.")] = 10,
    arms: Arms = ["E"],  # noqa: B006  (the form's default)
    yes: Annotated[bool, _field("Accept drafts", "Accept the model's traps and questions unread.")] = False,
    **limits: Any,
) -> object:
    """Do what is left, from learning the tool to a branch that is ready to merge."""
    return study.improve(budget=budget, arms=arms, yes=yes, **limits)


@_launch("baseline", "Measure the baseline")
def baseline(study: Any, repeats: Repeats = None, **limits: Any) -> object:
    """Ask the agent each question on the base commit. Stored attempts that still apply are used again."""
    return study.baseline(repeats=repeats, **limits)


@_launch("arm", "Run arms")
def arm(study: Any, arms: Arms = ["E"], candidates: Candidates = None, **limits: Any) -> object:  # noqa: B006
    """Have arms propose fixes, and test each against the base."""
    return study.run_arms(arms, candidates=candidates, **limits)


@_launch("check", "Check a branch")
def check(study: Any, branch: Branch, review: Review = False, budget: Budget = None) -> object:
    """Build a branch, run its tests, and list every call that it changes. No agent runs."""
    return study.check(branch, review=review, budget=budget)


@_launch("compare", "Compare a branch")
def compare(study: Any, branch: Branch, target: Target, **limits: Any) -> object:
    """Ask the agent the same questions with and without a branch. It needs a baseline."""
    return study.compare(branch, target, **limits)


@_launch("validate", "Validate the merge")
def validate(study: Any, exclude: Excluded = "", **limits: Any) -> object:
    """Merge the fixes that passed, and try the agent on the merge. If it is ready, it gets a branch."""
    return study.validate(exclude=exclude.split(), **limits)


@_launch("replication", "Repeat an experiment")
def replicate(study: Any, experiment: Experiment = 1, **limits: Any) -> object:
    """Repeat an experiment with fresh attempts on both sides."""
    return study.replicate(experiment, **limits)


@_launch("resume", "Resume")
def resume(study: Any) -> object:
    """Finish the last run that was cancelled or interrupted, within what is left of its limits."""
    return study.resume()


def _cancel_waiting(client: SyncPrefectClient, study: str) -> None:
    """A launch from an earlier `ui` must not start to spend by itself."""
    ours = DeploymentFilter.model_validate({"name": {"like_": study}, "tags": {"all_": ["tooltrial"]}})
    waiting = FlowRunFilter.model_validate({"state": {"type": {"any_": ["SCHEDULED", "PENDING"]}}})
    while runs := client.read_flow_runs(deployment_filter=ours, flow_run_filter=waiting):
        for run in runs:
            client.set_flow_run_state(run.id, Cancelled(message=WAITED), force=True)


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
