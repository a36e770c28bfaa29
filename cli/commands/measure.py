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
        Option("--investigate", help="Have a model judge each distinct call, whatever the config says."),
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
    investigate: Annotated[bool, Option("--investigate", help="Have a model judge the calls too.")] = False,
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
        "Writes traps to .tooltrial/rules.toml.",
    ],
    errors=SPENDS,
)
def learn(budget: Budget = None, dry_run: DryRun = False) -> Any:
    """Have a model explore the tool, and prove the traps that it finds.

    Accept them with `tooltrial accept rules`.
    """
    return (study().dry_run if dry_run else study()).learn(budget=budget)


@action(
    "measure",
    examples=["tooltrial label attempt-3 1 clean --why 'The question asks for one page.'"],
    effects=["Stores new labels and verdicts beside the old ones."],
    errors=READS,
)
def label(
    attempt: Annotated[str, Argument(help="An attempt, as in attempt-3.")],
    call: Annotated[int, Argument(help="The number of its call, from 1, as `show` gives it.")],
    label: Annotated[str, Argument(help="The right label, such as clean, B or c-truncated.")],
    why: Annotated[str, Option(metavar="TEXT", help="Your reason, which is shown with the label.")] = "",
) -> Any:
    """Correct a call's label, and judge again the verdicts that rest on it.

    It holds for the same call in every attempt, on both sides, from now on.
    """
    return study().label(attempt, call, label, why=why)


@action(
    "measure",
    examples=["tooltrial regrade"],
    effects=["Stores new labels, grades and verdicts beside the old ones."],
    errors=SPENDS,
)
def regrade() -> Any:
    """Judge stored attempts again, with no agent, and show what moved."""
    return study().regrade()
