"""Options that several commands share, and the study that they open."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from tooltrial.cli import progress

if TYPE_CHECKING:
    from tooltrial import Study

Seed = Annotated[int, Option(help="Seeds every random choice.")]
Budget = Annotated[float | None, Option(metavar="USD", help="The most that this run may spend.")]
MaxAttempts = Annotated[int | None, Option(min=1, help="The most attempts that this run may make.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Print the route and the expected cost, and spend nothing.")
]
Agent = Annotated[
    str | None, Option(metavar="NAME", help="One of the config's [agents], as NAME or NAME@MODEL.")
]
Repeats = Annotated[int | None, Option(min=1, help="How often each question is asked.")]

PAYS = "Runs an agent, which costs money unless it is the simulated one."
STORES = "Stores results in .tooltrial/, and builds in the user's cache folder."


def study(agent: str | None = None) -> "Study":
    from tooltrial import Study

    return Study(agent=agent, on_progress=progress.show)
