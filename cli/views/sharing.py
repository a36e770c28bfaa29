"""How the ledger and written files look at a terminal."""

from tooltrial.cli.text import table, text, word
from tooltrial.cli.views.base import View, view
from tooltrial.model.sharing import Ledger, Written


@view.register
def written(result: Written) -> View:
    counted = "" if result.count is None else f"{result.count:,} records to "
    yield text(f"Wrote {counted}{result.path}")
    if result.note:
        yield text(result.note, "dim")


@view.register
def ledger(result: Ledger) -> View:
    for title, claims in (("Principle", result.principles), ("Audit check", result.checks)):
        rows = [
            (
                claim.name if claim.id == claim.name else f"{claim.id} {claim.name}",
                ", ".join(claim.labels),
                word(claim.status),
                word(claim.benefit),
                claim.reason,
            )
            for claim in claims
        ]
        if rows:
            yield table((title, "Labels", "Status", "Benefit", "Why"), rows)
