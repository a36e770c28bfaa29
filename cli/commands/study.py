"""Start, check and tidy a study."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from tooltrial.cli.actions import action


@action(
    "study",
    examples=["tooltrial init my-study --example demo"],
    effects=["Writes the study's files into the folder."],
    aliases={"--dir": "", "--path": "", "--template": "--example"},
)
def init(
    example: Annotated[Literal["demo", "botmap"], Option(help="A ready study to start from.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the study goes.")] = Path("."),
) -> Any:
    """Start a study."""
    from tooltrial import Study

    return {"folder": str(Study.init(folder, example=example).folder), "next": "tooltrial baseline"}
