"""Go from a repository to a pull request."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tooltrial.cli import progress
from tooltrial.cli.actions import SPENDS, action
from tooltrial.cli.options import PAYS, STORES, DryRun, Seed, study

if TYPE_CHECKING:
    from tooltrial.model.improved import Consent

_KINDS = ("claude", "codex", "dspy", "simulated")


@action(
    "experiment",
    examples=["tooltrial improve --budget 10 --dry-run", "tooltrial improve --budget 10"],
    effects=[
        PAYS,
        "Pays a model for traps, questions and fixes, and adds those that you accept to the study's files.",
        STORES,
        "Creates branches under tooltrial/. It pushes nothing.",
    ],
    errors=SPENDS,
    aliases={"--arm": "--arms", "--count": "--questions"},
)
def improve(
    budget: Annotated[
        float | None, Option(metavar="USD", help="The most for all steps together. By default 10.")
    ] = None,
    arms: Annotated[str, Option(metavar="LIST", help="The arms to run, as in A,E. By default E.")] = "",
    questions: Annotated[
        int | None, Option(min=1, max=100, help="How many to draft. By default a few more than traps.")
    ] = None,
    report: Annotated[
        Path | None, Option("--from", metavar="FILE", help="Start from a bug report or a transcript.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="BRANCH", help="A fix to leave out, by its branch or its commit.")
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Accept the model's fixture, traps and questions.")] = False,
    agent: Annotated[
        str | None, Option(metavar="NAME", help="One of the config's [agents]. For a new study, its kind.")
    ] = None,
    fixture: Annotated[
        Path | None, Option(help="For a new study: a folder with all of the tool's state.")
    ] = None,
    home: Annotated[Path | None, Option(help="For a new study: the HOME that the tool starts with.")] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER/NAME", help="For a new study: a model to use beside the agent.")
    ] = None,
    seed: Seed = 0,
    max_attempts: Annotated[int | None, Option(min=1, help="The most for all steps together.")] = None,
    dry_run: DryRun = False,
) -> Any:
    """Find the tool's traps, fix them, and end with a pull request to open.

    It does what is left of init, learn, draft, doctor, arm run, validate and report.
    """
    from tooltrial import Study
    from tooltrial.model.config import CONFIG

    if not Path(CONFIG).exists():
        kind, agent = (agent, None) if agent in _KINDS else (None, agent)
        Study.init(on_progress=progress.show, fixture=fixture, home=home, agent=kind, model=model)
    elif agent in _KINDS and study().describe().agent == agent:  # the same command line, to go on
        agent = None
    chosen: Any = {
        "arms": arms,
        "questions": questions,
        "report": report,
        "exclude": exclude or (),
        "seed": seed,
        "budget": budget,
        "max_attempts": max_attempts,
    }
    if dry_run:
        return study(agent).dry_run.improve(**chosen)
    at_a_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    return study(agent).improve(yes=yes, consent=_ask if at_a_terminal else None, **chosen)


def _ask(consent: "Consent") -> bool:
    from tooltrial.cli.text import plain

    progress.clear()
    print(*(f"  {plain(item)}" for item in consent.items), sep="\n", file=sys.stderr)
    print(f"{plain(consent.question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
