"""Prove which change fixes it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from tooltrial.cli.actions import READS, SPENDS, action
from tooltrial.cli.options import PAYS, STORES, Agent, Budget, DryRun, MaxAttempts, Repeats, Seed, study
from tooltrial.model.errors import Harm

KEEPS = "Adds a ref under refs/tooltrial/ for each commit that it tests."

Hypothesis = Annotated[
    str, Option(metavar="TEXT", help="What the change is for, beside its commit messages.")
]
ChangesStdout = Annotated[
    bool, Option("--with-stdout-change", help="Allow any change of stdout, and of nothing else.")
]


@action(
    "experiment",
    examples=["tooltrial check fix", "tooltrial check fix --format markdown"],
    effects=["Builds and runs the tool in the user's cache folder. Only --review costs money."],
    errors=(*READS, "build_error", "harm"),
    aliases={"--ref": "", "--branch": ""},
)
def check(
    ref: Annotated[str, Argument(metavar="[REF]", help="A branch, tag or commit.")] = "HEAD",
    base: Annotated[str | None, Option(metavar="REF", help="In place of tool.base.")] = None,
    hypothesis: Hypothesis = "",
    changes_stdout: ChangesStdout = False,
    review: Annotated[
        bool, Option("--review", help="Have the model review the diff, which costs money.")
    ] = False,
    budget: Budget = None,
    markdown: Annotated[bool, Option("--markdown", help="The same as --format markdown.")] = False,
) -> Any:
    """List what a git ref changes in the tool's behaviour, and exit with 5 unless all of it is allowed.

    It needs no agent, key or baseline. `--format markdown` gives the same for a pull request.
    """
    from tooltrial.reports.markdown import of_check

    checked = study().check(
        ref, base=base, hypothesis=hypothesis, changes_stdout=changes_stdout, review=review, budget=budget
    )
    result = {"text": of_check(checked)} if markdown else checked
    if checked.faults:
        raise Harm(f"{ref} is not allowed. {checked.faults}", result)
    return result


@action(
    "experiment",
    examples=[
        "tooltrial compare fix --target c-truncated",
        "tooltrial compare fix placebo --target wrong-answer --dry-run",
        "tooltrial compare placebo --target c-truncated --run-anyway --with-bank --max-attempts 8",
    ],
    effects=[PAYS, STORES, KEEPS],
    errors=(*SPENDS, "harm"),
    aliases={
        "--ref": "",
        "--branch": "",
        "--label": "--target",
        "--bank": "--with-bank",
        "--cap": "--max-pairs",
    },
)
def compare(
    refs: Annotated[
        list[str], Argument(metavar="REF...", help="A branch, tag or commit. Several share controls.")
    ],
    target: Annotated[str, Option(metavar="LABEL", help="A label, wrong-answer, unexplained or effort.")],
    questions: Annotated[str, Option(metavar="ID,ID", help="A fixed subset, in place of the route.")] = "",
    bank: Annotated[bool, Option("--with-bank", help="Use the whole bank, in place of the route.")] = False,
    method: Annotated[
        Literal["pairs", "forks"] | None, Option(help="The router picks one by default.")
    ] = None,
    max_pairs: Annotated[
        int | None, Option(min=1, help="The cap. A higher one extends an experiment.")
    ] = None,
    until: Annotated[
        Literal["verdict", "benefit"],
        Option(help="With benefit, go on until it is settled whether the agent does better."),
    ] = "verdict",
    changes_stdout: ChangesStdout = False,
    review: Annotated[
        bool | None,
        Option(
            "--review/--without-review",
            help="Have the model review the diff. By default, if the agent is real and this is no dry run.",
        ),
    ] = None,
    run_anyway: Annotated[
        bool, Option("--run-anyway", help="Run the pairs even if the replay shows that nothing moves.")
    ] = False,
    fail_on_harm: Annotated[
        bool, Option("--fail-on-harm", help="Exit with 5 if a candidate does harm.")
    ] = False,
    hypothesis: Hypothesis = "",
    principle: Annotated[
        str | None, Option(metavar="ID", help="The principle that it tests, as in 7.1.")
    ] = None,
    agent: Agent = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Run an experiment on a git ref: gate, replay, then fresh pairs to a verdict.

    On the same files and target, it continues the same test.
    """
    runner = study(agent).dry_run if dry_run else study(agent)
    options: Any = {
        "questions": questions.replace(",", " ").split(),
        "bank": bank,
        "method": method,
        "max_pairs": max_pairs,
        "until": until,
        "changes_stdout": changes_stdout,
        "run_anyway": run_anyway,
        "review": review,
        "hypothesis": hypothesis,
        "principle": principle,
        "seed": seed,
        "budget": budget,
        "max_attempts": max_attempts,
    }
    result: Any = (
        runner.compare_all(refs, target, **options)
        if refs[1:]
        else runner.compare(refs[0], target, **options)
    )
    if fail_on_harm and dry_run:
        for part in result.parts:
            if part.harms:
                raise Harm(f"{part.what} does harm, and is {part.plan}", result)
    elif fail_on_harm:
        for each in getattr(result, "experiments", [result]):
            if each.harms:
                raise Harm(
                    f"{each.branch} does harm: {each.verdict}, benefit {each.benefit}. {each.reason}", result
                )
    return result


@action(
    "experiment",
    examples=["tooltrial replicate 1", "tooltrial replicate 1 --agent default --dry-run"],
    effects=[PAYS, STORES],
    errors=SPENDS,
    aliases={"--id": ""},
)
def replicate(
    id: Annotated[int, Argument(help="The experiment.")],
    agent: Agent = None,
    model: Annotated[str | None, Option(help="Another model for the agent.")] = None,
    bundle: Annotated[Path | None, Option(metavar="FILE", help="First unpack this bundle here.")] = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Repeat an experiment with fresh attempts on both sides."""
    opened = study(f"{agent or 'default'}@{model}" if model else agent)
    if bundle:
        opened.unpack(bundle)
    runner = opened.dry_run if dry_run else opened
    return runner.replicate(id, seed=seed, budget=budget, max_attempts=max_attempts)


@action(
    "experiment",
    examples=["tooltrial validate --repeats 1", "tooltrial validate --dry-run"],
    effects=[PAYS, STORES, KEEPS, "Creates the branch tooltrial/validated if answers hold."],
    errors=SPENDS,
)
def validate(
    branches: Annotated[
        list[str] | None, Argument(metavar="[BRANCH]...", help="Merge only these. By default, all confirmed.")
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="BRANCH", help="Leave this one out. It can be given several times.")
    ] = None,
    repeats: Repeats = None,
    agent: Agent = None,
    seed: Seed = 0,
    budget: Budget = None,
    max_attempts: MaxAttempts = None,
    dry_run: DryRun = False,
) -> Any:
    """Merge the confirmed candidates, and test the merge where it can act and on the sealed questions."""
    runner = study(agent).dry_run if dry_run else study(agent)
    return runner.validate(
        branches=branches or (),
        exclude=exclude or (),
        repeats=repeats,
        seed=seed,
        budget=budget,
        max_attempts=max_attempts,
    )


@action("experiment", examples=["tooltrial resume"], effects=[PAYS, STORES], errors=SPENDS)
def resume() -> Any:
    """Finish the last interrupted run, with its own seed and limits."""
    return study().resume()
