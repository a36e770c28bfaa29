"""Have a strategy produce and screen candidates."""

from typing import Annotated, Any

from typer import Argument, Option

from tooltrial.cli.actions import SPENDS, action
from tooltrial.cli.options import PAYS, STORES, Agent, Budget, DryRun, MaxAttempts, Seed, study


@action(
    "arm",
    "run",
    examples=["tooltrial arm run E --candidates 1", "tooltrial arm run A B C D E --dry-run"],
    effects=[
        PAYS,
        "Asks a model or a coding agent for edits, which costs money unless it is the scripted one.",
        STORES,
        "Creates branches tooltrial/<arm>/<slug>, and a ref under refs/tooltrial/ for each.",
    ],
    errors=SPENDS,
    aliases={"--arm": "", "--name": "", "--max-candidates": "--candidates"},
)
def run(
    arms: Annotated[
        list[str], Argument(metavar="ARM...", help="A to E, an installed arm, or package.module:Class.")
    ],
    candidates: Annotated[int | None, Option(min=1, help="The most that each arm takes to pairs.")] = None,
    agent: Agent = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Have arms propose changes, and screen each as a branch to its verdict."""
    runner = study(agent).dry_run if dry_run else study(agent)
    return runner.run_arms(arms, candidates=candidates, seed=seed, budget=budget, max_attempts=max_attempts)


@action("arm", "list", examples=["tooltrial arm list"])
def list_() -> Any:
    """List the arms, and the candidates that they have produced in this study."""
    return study().arms()
