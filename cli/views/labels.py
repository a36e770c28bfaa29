"""Labelled calls, and the traps that a model found."""

from rich.text import Text

from tooltrial.cli.text import money, table, text, word
from tooltrial.cli.views.base import View, view
from tooltrial.model.call import typed
from tooltrial.model.classified import Accuracy, Classified
from tooltrial.model.investigation import Investigation, Learned

_UNCHECKED = "Nothing proves it right or wrong. With --investigate, a model judges it."


@view.register
def classified(result: Classified) -> View:
    label = result.call.label
    summary = label.evidence or (" ".join(label.checks) if label.checked else _UNCHECKED)
    yield Text.assemble(word(label.shown), "  ", text(summary))
    if label.trap and label.witness:
        yield text(f"  {label.witness.shows}")
    if result.explain:
        yield from (text(f"  checked: {check}") for check in label.checks)
    for probe in (probe for probe in label.probes if result.explain or probe.conclusive):
        yield text(f"  {probe.kind}: {typed(probe.argv)} -> {probe.result}")
    yield from investigated(result.investigation)


@view.register
def scored(result: Accuracy) -> View:
    odd = [each for each in result.calls if not each.exact]
    if odd:
        rows = [
            (e.line, "misnamed" if e.outcome == "caught" else e.outcome, typed(e.argv), e.label) for e in odd
        ]
        yield table(("Line", "", "Call", "Label"), rows)
    misnamed = f" ({result.misnamed} under another label)" if result.misnamed else ""
    caught = f"Caught {result.caught} of {result.misleading} misleading calls{misnamed}"
    yield text(f"{caught}, and missed {result.missed}.")
    yield text(f"Blamed {result.blamed} of {result.good} good calls.")
    yield text(
        f"Unchecked: {result.unchecked} of {len(result.calls)} ({result.unchecked / len(result.calls):.0%})."
    )
    yield from investigated(result.investigation)
    yield from (text(warning, "yellow") for warning in result.warnings)


@view.register
def learned(result: Learned) -> View:
    yield from investigated(result)
    if result.traps:
        yield text(f"Read them in {result.file}, and then run `tooltrial accept rules`.")


def investigated(found: Investigation | None) -> View:
    if found is None:
        return
    for trap in found.traps:
        yield Text.assemble(word(trap.label), text(f"  {trap.id} (harm: {trap.harm})\n  {trap.why}"))
        yield text(f"  Call: {trap.call}\n  Witness: {trap.witness}\n  Test: {trap.test}", "dim")
    yield from (text(f"Not kept: {each.call}. {each.reason}", "dim") for each in found.dropped)
    spent = f"{found.requests} requests, {found.usage.total:,} tokens, {money(found.cost)}"
    yield text(f"{found.model} found {len(found.traps)} new traps ({spent}).")
    if found.examined:
        yield text(
            f"It judged {found.examined} calls, at {found.usage.total // found.examined:,} tokens a call."
        )
    yield from (text(warning, "yellow") for warning in found.warnings)
