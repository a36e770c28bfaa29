"""A whole study, offline."""

from typing import Annotated, Any

from typer import Argument

from tooltrial.cli import progress
from tooltrial.cli.actions import SPENDS, action
from tooltrial.cli.options import STORES, Seed


@action(
    "study",
    examples=["tooltrial demo"],
    effects=["Writes the demo study into DIR. It needs no key and no network, and costs nothing.", STORES],
    errors=SPENDS,
    aliases={"--dir": "", "--path": ""},
)
def demo(
    folder: Annotated[str, Argument(metavar="[DIR]", help="A new or empty folder.")] = "tooltrial-demo",
    seed: Seed = 0,
) -> Any:
    """Run a whole study offline: a baseline, a fix, a placebo, all five arms and a validation."""
    from tooltrial import Study

    return Study.demo(folder, seed=seed, on_progress=progress.show)
