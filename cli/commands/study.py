"""Start and check a study."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from tooltrial.cli import progress
from tooltrial.cli.actions import READS, SPENDS, action
from tooltrial.cli.options import Agent, Budget, DryRun, MaxAttempts, Seed, study

ASKS = "Holds up to four conversations with a model, which costs money."


@action(
    "study",
    examples=[
        "tooltrial init my-study --example demo",
        "tooltrial init git-study --installed git --agent simulated",
    ],
    effects=[
        "Writes the study's files into the folder.",
        "Builds the tool in the user's cache folder, and reads its help.",
        f"With --model and --fixture: {ASKS}",
    ],
    errors=(*READS, "build_error"),
    aliases={"--dir": "", "--path": "", "--template": "--example"},
)
def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where the study goes.")] = Path("."),
    example: Annotated[Literal["demo", "botmap"] | None, Option(help="A ready study to start from.")] = None,
    repo: Annotated[Path | None, Option(help="The tool's repository, if it is another than this.")] = None,
    base: Annotated[
        str | None, Option(metavar="BRANCH", help="The branch to measure, if it is not the default one.")
    ] = None,
    name: Annotated[str | None, Option(help="The tool's name, if the repository has several.")] = None,
    suite: Annotated[bool, Option("--suite", help="Study all the programs of a package together.")] = False,
    mcp: Annotated[bool, Option("--mcp", help="The program is an MCP server on stdio.")] = False,
    build: Annotated[str | None, Option(metavar="COMMAND", help="Builds the tool.")] = None,
    run: Annotated[str | None, Option(metavar="COMMAND", help="Starts it, as in {build}/bin/tool.")] = None,
    installed: Annotated[
        str | None, Option(metavar="PROGRAM", help="Study an installed program, by changing only its skill.")
    ] = None,
    fixture: Annotated[
        Path | None, Option(help="A folder with all of the tool's state. Each attempt gets a copy.")
    ] = None,
    home: Annotated[Path | None, Option(help="A folder that each attempt's HOME starts as.")] = None,
    agent: Annotated[
        Literal["claude", "codex", "dspy", "simulated"] | None,
        Option(help="The agent's kind. By default, the first that is installed."),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER/NAME", help="Drafts questions, and later proposes candidates.")
    ] = None,
) -> Any:
    """Draft a study of the CLI in this repository, of an installed one, or from an example."""
    from tooltrial import Study, TooltrialError

    made = Study.init(
        folder,
        example=example,
        on_progress=progress.show,
        repo=repo,
        base=base,
        name=name,
        suite=suite,
        mcp=mcp,
        build=build,
        run=run,
        installed=installed,
        fixture=fixture,
        home=home,
        agent=agent,
        model=model,
    )
    try:
        drafted = made.draft() if model and (fixture or home) else None
    except TooltrialError as error:
        raise type(error)(
            f"{error} The study is written: `tooltrial draft` goes on.", made.describe()
        ) from None
    return made.describe().model_copy(update={"drafted": drafted})


@action(
    "study",
    examples=["tooltrial draft --count 5 --dry-run"],
    effects=[ASKS, "Runs the model's commands as it would an agent's.", "Writes .tooltrial/drafts.yaml."],
    errors=SPENDS,
    aliases={"--questions": "--count", "--limit": "--count"},
)
def draft(
    transcripts: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="Transcripts to take questions from.")
    ] = None,
    count: Annotated[int, Option(min=1, max=100, help="How many questions.")] = 10,
    harder: Annotated[
        list[str] | None, Option(metavar="TRAP", help="A way in which the tool misleads, to aim them at.")
    ] = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: Annotated[int | None, Option(min=1, help="The most requests to the model.")] = None,
    dry_run: DryRun = False,
) -> Any:
    """Draft questions with a model or from transcripts, and show their answers for approval."""
    runner = study().dry_run if dry_run else study()
    return runner.draft(
        count=count,
        harder=harder or (),
        transcripts=transcripts or (),
        seed=seed,
        budget=budget,
        max_attempts=max_attempts,
    )


@action(
    "study",
    examples=["tooltrial accept commands list show"],
    effects=["Adds to the config, to the question bank, or to approved-changes.toml."],
)
def accept(
    what: Annotated[
        Literal["commands", "service", "questions", "rules", "changes"], Argument(help="What to accept.")
    ],
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME]...",
            help="By default, each proposed command or rule, or each draft free of doubts. Never a change.",
        ),
    ] = None,
) -> Any:
    """Accept commands as read-only, a service, drafted questions, learnt rules, or changes from `check`."""
    if what == "service" and names:
        from tooltrial.model.errors import UsageError

        raise UsageError("A service is accepted whole. Edit [proposed_service] in the config first.")
    return study().accept_service() if what == "service" else getattr(study(), f"accept_{what}")(names or ())


@action("study", examples=["tooltrial refresh"], effects=["Sets the recording aside, in .tooltrial/."])
def refresh() -> Any:
    """Record the service's answers anew from now on. The data gets a new version."""
    return study().refresh()


@action(
    "study",
    examples=["tooltrial doctor", "tooltrial doctor --dry-run"],
    effects=[
        "Builds the tool, and runs its tests and the references.",
        "Makes one short attempt, which costs money.",
    ],
    errors=SPENDS,
)
def doctor(
    agent: Agent = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Check everything that could waste a paid run, and prove that the agent's calls reach the shim."""
    runner = study(agent).dry_run if dry_run else study(agent)
    return runner.doctor(seed=seed, budget=budget, max_attempts=max_attempts)
