"""Read and share what a study has found."""

from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from tooltrial.cli.actions import action
from tooltrial.cli.options import Agent, study


@action("results", examples=["tooltrial status"])
def status(agent: Agent = None) -> Any:
    """Show the baseline, the experiments and the spend so far."""
    return study(agent).status()


@action(
    "results",
    examples=[
        "tooltrial show 1",
        "tooltrial show attempt-3",
        "tooltrial show attempts --side baseline --grade wrong",
        "tooltrial show attempts --label C --search billing",
    ],
    aliases={"--id": "", "--experiment": "", "--grep": "--search"},
)
def show(
    id: Annotated[
        str, Argument(help="An experiment, as in 1; an attempt, as in attempt-3; or attempts, for a list.")
    ] = "attempts",
    label: Annotated[
        str | None, Option(metavar="NAME", help="Attempts with this label. C is any silent failure.")
    ] = None,
    question: Annotated[str | None, Option(metavar="ID", help="Attempts on this question.")] = None,
    grade: Annotated[
        Literal["right", "wrong", "ungraded", "incomplete"] | None, Option(help="Attempts with this grade.")
    ] = None,
    side: Annotated[
        Literal["baseline", "control", "candidate", "other-baseline"] | None,
        Option(help="Attempts on this side."),
    ] = None,
    search: Annotated[str | None, Option(metavar="TEXT", help="Attempts that hold this text.")] = None,
    limit: Annotated[int, Option(min=1, help="The most attempts to list.")] = 50,
) -> Any:
    """Show an experiment, an attempt, or a list of attempts.

    With an experiment and a filter, it lists that experiment's attempts.
    """
    filters: dict[str, Any] = dict(label=label, question=question, grade=grade, side=side, search=search)
    filtered = any(value is not None for value in filters.values())
    if id == "attempts":
        return study().attempts(**filters, limit=limit)
    number = id.removeprefix("attempt-")
    if not (number.isdecimal() and len(number) < 18):
        raise BadParameter(f"{id!r} is no ID")
    if number != id:
        if filtered:
            raise BadParameter(f"{id} is one attempt, so there is nothing to filter")
        return study().attempt(int(number))
    return (
        study().attempts(**filters, experiment=int(id), limit=limit)
        if filtered
        else study().experiment(int(id))
    )
