"""Find out how agents fail with the tool."""

from typing import Annotated, Any

from typer import Argument, Option

from tooltrial.cli.actions import READS, SPENDS, action
from tooltrial.cli.options import PAYS, STORES, Agent, Budget, DryRun, MaxAttempts, Repeats, Seed, study


@action(
    "measure",
    examples=["tooltrial baseline --budget 10", "tooltrial baseline --repeats 3 --dry-run"],
    effects=[PAYS, STORES],
    errors=SPENDS,
)
def baseline(
    repeats: Repeats = None,
    agent: Agent = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Run the bank on the base commit, and label every call.

    Stored attempts that still apply are used again.
    """
    runner = study(agent).dry_run if dry_run else study(agent)
    return runner.baseline(repeats=repeats, seed=seed, budget=budget, max_attempts=max_attempts)


@action(
    "measure",
    examples=["tooltrial classify -- list", "tooltrial classify --question 'How many are open?' -- --help"],
    effects=["Runs the tool, and its probes, in a scratch folder."],
    errors=(*READS, "build_error"),
)
def classify(
    args: Annotated[
        list[str], Argument(help="The call's arguments, after `--` and without the tool's name.")
    ],
    question: Annotated[str | None, Option(metavar="TEXT", help="The question behind the call.")] = None,
) -> Any:
    """Run one call on the base, and label it."""
    return study().classify(args, question=question)


@action(
    "measure",
    examples=["tooltrial regrade"],
    effects=["Stores new labels, grades and verdicts beside the old ones."],
    errors=SPENDS,
)
def regrade() -> Any:
    """Judge stored attempts again, with no agent, and show what moved."""
    return study().regrade()
