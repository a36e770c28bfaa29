"""Calls that fail or take a costly route: classes A, B, D and E."""

import re

from tooltrial.evaluator.labels import arguments, complaints, guidance, output
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.label import Label

ENVIRONMENT = (
    r"network is unreachable|no route to host|connection (refused|reset by peer|timed out)",
    r"could not resolve host|temporary failure in name resolution|name or service not known",
    r"nodename nor servname|no such host|TLS handshake timeout|i/o timeout",
    r"rate limit exceeded|too many requests|quota exceeded|no space left on device",
    r"50[234]:? (bad gateway|service unavailable|gateway time-?out)",
)
FLOOD = 100_000
"""Bytes of stdout. Agents are shown less than a third of this."""


def environment(case: Case) -> Label | None:
    if case.failed or (complaints.plain_error(case.call) and not case.call.stdout.strip()):
        for pattern in (*ENVIRONMENT, *case.rules.environment):
            found = re.search(pattern, case.call.stderr, re.I)
            if found and not any(found[0] in word for word in case.argv):
                return case.label("E", f"The environment failed: {found[0]}")
    return None


def broad(case: Case) -> Label | None:
    if case.failed and (case.call.exit_code or 0) > 0:
        return None
    for rule in case.matching(case.rules.broad):
        if not arguments.has(case.argv, rule.unless):
            narrower = f", with none of {', '.join(rule.unless)}" if rule.unless else ""
            return case.label("D", f"It asks for everything{narrower}.")
        case.checks.append("A `broad` rule: the call is narrowed.")
    return None


def flood(case: Case) -> Label | None:
    call = case.call
    if call.stdout_bytes > FLOOD and not (call.stdout_piped or call.stdout_saved or call.closed):
        return case.label(
            "D", f"It printed {call.stdout_bytes // 1000:,} kB, far more than an agent is shown."
        )
    return None


def error(case: Case) -> Label | None:
    call = case.call
    if not case.failed:
        return None
    if call.exit_code is None or call.exit_code < 0:
        ending = "never ended" if call.exit_code is None else f"was ended by signal {-call.exit_code}"
        return case.label("A", f"It {ending}.")
    said = case.said(call)
    last = (
        "".join(([line for line in said if re.search(r"(?i)error", line)] or said)[-1:]).strip()[:300]
        or "(nothing)"
    )
    if complaints.CRASH.search(output.plain(call.stderr)):
        return case.label("A", f"It crashed: {last}")
    return guidance.for_error(case, said) or case.label(
        "A", f"Exit {call.exit_code}, with no usable next step: {last}"
    )


def marked_error(case: Case) -> Label | None:
    """Exit 0, and a line that is marked as an error. Beside rows, it is a partial failure."""
    line = complaints.plain_error(case.call)
    return _hidden(case, line) if line and case.call.exit_code == 0 else None


def help_instead(case: Case) -> Label | None:
    """Exit 0, and the help in place of a result: the tool did not understand the call."""
    pages = [output.printed(page.call) for page in case.manual.pages if page.is_help]
    if len(case.argv) == len(case.manual.places) or output.printed(case.call) not in pages:
        return None
    return case.label("A", "It printed its help in place of a result, yet exited 0.")


def _hidden(case: Case, line: str) -> Label:
    lines = [*output.prose(case.call.stderr), *output.prose(case.call.stdout)[:5]]
    partly = case.output and case.output.lines and line in output.plain(case.call.stderr)
    what = "gave only part of the result" if partly else "failed"
    return guidance.for_error(case, lines) or case.label(
        "A", f"It {what}, yet exited 0: {line.strip()[:300]}"
    )
