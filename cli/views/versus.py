"""Two ways to offer the tool, side by side."""

from tooltrial.cli.text import table, text
from tooltrial.cli.views.base import View, notes, view
from tooltrial.model.experiment import Saving
from tooltrial.model.results import Versus


@view.register
def versus(result: Versus) -> View:
    (own, other), answers = result.ways, result.answers
    verdict = f"{result.better} serves the agent better" if result.better else "neither is shown to be better"
    yield text(f"{own} versus {other}, in {result.pairs} pairs: {verdict}.", "bold")
    gained = f"{answers.size:+z.0%}", f"{answers.low:+z.0%} to {answers.high:+z.0%}"
    rows = [("right answers", *result.right, *gained), *map(_row, result.savings)]
    yield table(("", own, other, "Change", f"{answers.level:.0%} bounds"), rows)
    yield text("Costs are means over the pairs in which both answers were right.", "dim")
    bypasses = [
        f"With {way}, no call reached the tool in {count} attempts."
        for way, count in zip(result.ways, result.bypassed, strict=True)
        if count
    ]
    yield from notes(result.setting, [*bypasses, *result.warnings])


def _row(saving: Saving) -> tuple[str, ...]:
    form = {"dollars": ",.4f", "tokens": ",.0f"}.get(saving.unit, ".1f")
    bounds = "too few pairs"
    if saving.low is not None and saving.high is not None:
        bounds = f"{-saving.high / saving.before:+z.0%} to {-saving.low / saving.before:+z.0%}"
    return saving.unit, f"{saving.before:{form}}", f"{saving.after:{form}}", f"{-saving.share:+z.0%}", bounds
