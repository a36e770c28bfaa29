"""Compare two ways to offer the tool."""

from typing import Annotated, Any

from typer import Argument

from tooltrial.cli.actions import SPENDS, action
from tooltrial.cli.options import PAYS, STORES, Agent, Budget, DryRun, MaxAttempts, Repeats, Seed, study


@action("measure", examples=["tooltrial versus no-skill --dry-run"], effects=[PAYS, STORES], errors=SPENDS)
def versus(
    way: Annotated[str, Argument(help="no-skill, or a way that the config has under [versus].")],
    repeats: Repeats = None,
    agent: Agent = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Compare two ways to offer the tool, in pairs: CLI or MCP, with the skill or without."""
    runner = study(agent).dry_run if dry_run else study(agent)
    return runner.versus(way, repeats=repeats, seed=seed, budget=budget, max_attempts=max_attempts)
