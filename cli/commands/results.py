"""Read and share what a study has found."""

from typing import Annotated, Any

from typer import Argument, BadParameter

from tooltrial.cli.actions import action
from tooltrial.cli.options import Agent, study


@action("results", examples=["tooltrial status"])
def status(agent: Agent = None) -> Any:
    """Show the baseline, the experiments and the spend so far."""
    return study(agent).status()


@action("results", examples=["tooltrial show 1", "tooltrial show attempt-3"], aliases={"--id": ""})
def show(id: Annotated[str, Argument(help="An experiment, as in 1, or an attempt, as in attempt-3.")]) -> Any:
    """Show an experiment with its pairs and diff, or an attempt with its calls."""
    number = id.removeprefix("attempt-")
    if not (number.isdecimal() and len(number) < 18):
        raise BadParameter(f"{id!r} is no ID")
    return study().experiment(int(number)) if number == id else study().attempt(int(number))
