"""Labelled calls, and the rules that a model wrote."""

from rich.text import Text

from tooltrial.cli.text import money, table, text, word
from tooltrial.cli.views.base import View, view
from tooltrial.model.call import typed
from tooltrial.model.classified import Accuracy, Classified
from tooltrial.model.learnt import Investigation, Learned

_UNCHECKED = "No rule or probe could examine it. `tooltrial learn` or --investigate asks a model."


@view.register
def classified(result: Classified) -> View:
    label = result.call.label
    summary = label.evidence or (" ".join(label.checks) if label.checked else _UNCHECKED)
    yield Text.assemble(word(label.shown), "  ", text(summary))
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
    if result.rules:
        yield text(f"Read them in {result.file}, and then run `tooltrial accept rules`.")


def investigated(found: Investigation | None) -> View:
    if found is None:
        return
    for each in found.rules:
        reach = "" if each.general else " (this call only)"
        yield Text.assemble(word(each.rule.label), text(f"  {each.rule.id}{reach}\n  {each.rule.why}"))
        yield text(f"  Call: {each.rule.example}\n  Witness: {each.shows}", "dim")
    yield from (text(f"Not kept: {each.call}. {each.reason}", "dim") for each in found.dropped)
    tokens = found.usage.input_tokens + found.usage.output_tokens
    spent = f"{found.requests} requests, {tokens:,} tokens, {money(found.cost)}"
    yield text(f"{found.model} found {len(found.rules)} ways in which the tool misleads ({spent}).")
    yield from (text(warning, "yellow") for warning in found.warnings)
