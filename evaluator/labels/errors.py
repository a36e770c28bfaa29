"""Calls that fail or take a costly route: classes A, B, D and E."""

import re

from tooltrial.evaluator.labels import arguments, hints
from tooltrial.evaluator.labels.case import Case
from tooltrial.model.label import Label

ENVIRONMENT = (
    r"network is unreachable|no route to host|connection (refused|reset by peer|timed out)",
    r"could not resolve host|temporary failure in name resolution|name or service not known",
    r"nodename nor servname|no such host|TLS handshake timeout|i/o timeout",
    r"rate limit exceeded|too many requests|quota exceeded|no space left on device",
    r"50[234]:? (bad gateway|service unavailable|gateway time-?out)",
)
CRASH = re.compile(
    r"^Traceback \(most recent call last\)|^panic: |^thread '.*panicked at|^\s+at .*:\d+(:\d+)?\)?$", re.M
)


def environment(case: Case) -> Label | None:
    if case.failed:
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
    return None


def error(case: Case) -> Label | None:
    call = case.call
    if not case.failed:
        return None
    if call.exit_code is None or call.exit_code < 0:
        ending = "never ended" if call.exit_code is None else f"was ended by signal {-call.exit_code}"
        return case.label("A", f"It {ending}.")
    last = "".join(case.said(call)[-1:]).strip()[:300] or "(nothing)"
    if CRASH.search(call.stderr):
        return case.label("A", f"It crashed: {last}")
    return hints.for_error(case) or case.label(
        "A", f"Exit {call.exit_code}, with no usable next step: {last}"
    )
