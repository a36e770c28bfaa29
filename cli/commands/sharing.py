"""Reports and exports."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from tooltrial.cli.actions import action
from tooltrial.cli.options import Agent, study

Out = Annotated[
    Path | None, Option(metavar="PATH", help="Where to write it. The default is under .tooltrial/.")
]
GUESSES = {"--format": "", "--kind": "", "--type": "", "--as": "", "--output": "--out", "-o": "--out"}


@action(
    "results",
    examples=[
        "tooltrial report",
        "tooltrial report markdown --experiment 1 --format text",
        "tooltrial report ledger",
    ],
    effects=["Writes the HTML file, in place of an earlier one."],
    aliases=GUESSES
    | {"md": "markdown", "principles": "ledger", "--id": "--experiment"}
    | {f"--{kind}": kind for kind in ("html", "markdown", "ledger")},
)
def report(
    kind: Annotated[
        Literal["html", "markdown", "ledger"],
        Argument(help="One offline page, text for a pull request, or the principles ledger."),
    ] = "html",
    out: Out = None,
    experiment: Annotated[
        int | None, Option(metavar="ID", min=1, max=10**17, help="Markdown on this experiment alone.")
    ] = None,
    agent: Agent = None,
) -> Any:
    """Say what to merge and why, with the evidence."""
    if out and kind != "html":
        raise BadParameter(f"--out is for html. For {kind}, add `--format text` and redirect the output")
    if experiment and kind != "markdown":
        raise BadParameter(
            f"--experiment is for markdown: `tooltrial report markdown --experiment {experiment}`"
        )
    if kind == "markdown":
        return {"text": study(agent).markdown(experiment)}
    return study(agent).ledger() if kind == "ledger" else study(agent).report(out)


@action(
    "results",
    examples=[
        "tooltrial export csv",
        "tooltrial export jsonl --table calls --out calls.jsonl",
        "tooltrial export atif",
        "tooltrial export bundle",
    ],
    effects=["Writes the files, in place of earlier ones of the same name."],
    aliases=GUESSES
    | {"--to": "", "ndjson": "jsonl", "json-lines": "jsonl", "record": "record-v2", "ATIF": "atif"}
    | {f"--{kind}": kind for kind in ("csv", "jsonl", "record-v2", "atif", "bundle")},
)
def export(
    kind: Annotated[
        Literal["csv", "jsonl", "record-v2", "atif", "bundle"],
        Argument(help="A table, a folder of attempts, or a bundle to replicate from."),
    ] = "csv",
    out: Out = None,
    table: Annotated[
        Literal["attempts", "calls", "pairs", "experiments", "principles"] | None,
        Option(help="For csv and jsonl. The default is attempts."),
    ] = None,
) -> Any:
    """Write the study's results for other programs, or for another machine."""
    return study().export(kind, out, table=table)
