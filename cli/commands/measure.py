"""Find out how agents fail with the tool."""

from typing import Annotated, Any

from typer import Argument, Option

from tooltrial.cli.actions import READS, SPENDS, action
from tooltrial.cli.options import PAYS, STORES, Agent, Budget, DryRun, MaxAttempts, Repeats, Seed, study
from tooltrial.model.errors import UsageError


@action(
    "measure",
    examples=["tooltrial baseline --budget 10", "tooltrial baseline --repeats 3 --dry-run"],
    effects=[PAYS, STORES],
    errors=SPENDS,
)
def baseline(
    repeats: Repeats = None,
    investigate: Annotated[
        bool,
        Option(
            "--investigate", help="Have a model look for what the probes missed, whatever the config says."
        ),
    ] = False,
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
    return runner.baseline(
        repeats=repeats, investigate=investigate or None, seed=seed, budget=budget, max_attempts=max_attempts
    )


@action(
    "measure",
    examples=[
        "tooltrial classify -- list",
        "tooltrial classify --explain --question 'How many are open?' -- --help",
        "tooltrial classify --file labelled-calls.jsonl",
    ],
    effects=["Runs the tool, and its probes, in a scratch folder.", "With --investigate, pays a model."],
    errors=(*READS, "build_error"),
)
def classify(
    args: Annotated[
        list[str] | None, Argument(help="The call's arguments, after `--` and without the tool's name.")
    ] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="The question behind the call.")] = None,
    file: Annotated[
        str | None, Option(metavar="CALLS", help="Score a file of labelled calls: caught, missed, blamed.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="List the rules and probes that applied.")] = False,
    investigate: Annotated[
        bool, Option("--investigate", help="Have a model look at what the probes let pass.")
    ] = False,
) -> Any:
    """Run one call on the base, and label it."""
    if bool(args) == bool(file):
        raise UsageError("Give a call, as in `tooltrial classify -- list`, or else --file CALLS.")
    if file:
        return study().classify_file(file, investigate=investigate)
    result = study().classify(args or (), question=question, investigate=investigate)
    return result.model_copy(update={"explain": explain})


@action(
    "measure",
    examples=["tooltrial learn --dry-run", "tooltrial learn --budget 2"],
    effects=[
        "Gives a model a shell with the tool, which costs money.",
        "Writes rules to .tooltrial/rules.toml.",
    ],
    errors=SPENDS,
)
def learn(budget: Budget = None, dry_run: DryRun = False) -> Any:
    """Have a model explore the tool, and write rules for the ways in which it misleads.

    Accept them with `tooltrial accept rules`. They then need no model.
    """
    return (study().dry_run if dry_run else study()).learn(budget=budget)


@action(
    "measure",
    examples=["tooltrial regrade"],
    effects=["Stores new labels, grades and verdicts beside the old ones."],
    errors=SPENDS,
)
def regrade() -> Any:
    """Judge stored attempts again, with no agent, and show what moved."""
    return study().regrade()
