"""The skill that tells an agent about tooltrial."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from tooltrial import skill
from tooltrial.cli.actions import action


@action("skill", examples=["tooltrial skill show"], errors=["usage_error"], text_first=True)
def show() -> Any:
    """Print the skill."""
    return {"text": skill.text().rstrip()}


@action(
    "skill",
    examples=["tooltrial skill install --for claude", "tooltrial skill install --for codex --scope project"],
    effects=["Writes tooltrial/SKILL.md in the harness's skills folder, in place of an earlier version."],
    destructive=True,
    aliases={"--harness": "--for", "--agent": "--for", **skill.ALIASES},
    text_first=True,
)
def install(
    harness: Annotated[skill.Harness, Option("--for", help="The agent program that is to read it.")],
    scope: Annotated[Literal["user", "project"], Option(help="For every folder, or for this one.")] = "user",
) -> Any:
    """Install the skill where an agent program finds it."""
    path = skill.install(harness, Path.cwd() if scope == "project" else None)
    return {"harness": harness, "scope": scope, "path": str(path), "text": f"Installed for {harness}: {path}"}
