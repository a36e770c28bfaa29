"""How audits and imported transcripts look at a terminal."""

import shlex
from collections import Counter

from tooltrial.cli.text import table, text, word
from tooltrial.cli.views.base import View, view
from tooltrial.model.audit import Audit
from tooltrial.model.imported import Imports


@view.register
def audit(result: Audit) -> View:
    rows = []
    for check in result.checks:
        lines = [check.finding]
        if check.status == "fail":
            lines += [f"Ran: {check.command}"] * bool(check.command) + [f"Fix: {check.fix}"]
        rows.append((check.id, word(check.status), "\n".join(lines)))
    yield table(("Check", "Status", "Finding"), rows, f"Audit of {shlex.join(result.command)}")
    counts = Counter(check.status for check in result.checks)
    tally = f"{counts['pass']} pass, {counts['fail']} fail, {counts['unknown']} unknown."
    yield text(f"{tally} `--format json` adds what each call printed.")


@view.register
def imports(result: Imports) -> View:
    rows = [
        (attempt.source, shlex.join(call.argv), "suspected " * call.suspected + call.label, call.evidence)
        for attempt in result.attempts
        for call in attempt.calls
        if call.label != "clean"
    ]
    if rows:
        yield table(("Transcript", "Call", "Label", "Evidence"), rows)
    shown = Counter(c.label if c.checked else "unchecked" for a in result.attempts for c in a.calls)
    counts = ", ".join(f"{count} {label}" for label, count in shown.most_common())
    yield text(result.reason or f"Calls in {len(result.attempts)} transcripts: {counts}.")
    if result.unchecked:
        yield text(
            f"{result.unchecked_share:.0%} of the calls are unchecked: for {result.unjudged} the transcript "
            f"does not show enough, and for {result.unchecked - result.unjudged} no rule applies."
        )
    yield from (text(f"Skipped: {why}", "yellow") for why in result.skipped[:10])
    if len(result.skipped) > 10:
        yield text(f"`--format json` lists all {len(result.skipped)} files that were skipped.", "yellow")
    yield from (text(warning, "yellow") for attempt in result.attempts for warning in attempt.warnings)
