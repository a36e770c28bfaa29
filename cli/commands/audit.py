"""Commands that need no study."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tooltrial.cli.actions import action
from tooltrial.cli.options import study


@action(
    "measure",
    "import",
    examples=["tooltrial import .tooltrial/exports/atif --tool desk"],
    aliases={"--file": "", "--path": "", "--cli": "--tool", "--name": "--tool"},
)
def import_(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Transcripts, or folders of them.")],
    tool: Annotated[str, Option(metavar="NAME", help="The program whose calls are labelled.")],
) -> Any:
    """Label transcripts that you already have: Claude Code, Codex, ATIF or record-v2."""
    return study().import_transcripts(files, tool)


@action(
    "measure",
    examples=["tooltrial audit -- tooltrial", "tooltrial audit --read-only 'config --list' -- git"],
    effects=[
        "Runs the program's help, version, schema and skill commands, and the calls declared read-only."
    ],
    aliases={"--safe": "--read-only", "--readonly": "--read-only"},
)
def audit(
    command: Annotated[list[str], Argument(help="The program, after `--`.")],
    read_only: Annotated[
        list[str] | None, Option(metavar="ARGS", help="The arguments of a safe call. It may be repeated.")
    ] = None,
) -> Any:
    """Check any CLI against the AI-native CLI spec and the paper's principles."""
    return study().audit(command, read_only or ())
