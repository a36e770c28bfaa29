"""What every view shares."""

from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import Any

from rich.console import RenderableType

from tooltrial.cli.text import table, text
from tooltrial.model.results import Setting

View = Iterator[RenderableType]
SIMULATED = "The agent was simulated, so these figures say nothing about real models."


@singledispatch
def view(result: Any) -> View:
    """A result without a view of its own is a list of its fields."""
    yield table((), dict(result).items())


def notes(setting: Setting, warnings: Sequence[str] = ()) -> View:
    if setting.simulated:
        yield text(SIMULATED, "dim")
    elif not setting.sandboxed:
        yield text("There was no sandbox, so the agent could have read the answers.", "yellow")
    yield from (text(warning, "yellow") for warning in warnings)
