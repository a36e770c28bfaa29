"""Telling an error from a result where the exit code does not."""

import json
import re

from tooltrial.evaluator.labels import output
from tooltrial.model.call import Call

CRASH = re.compile(
    r"^Traceback \(most recent call last\)|^panic: |^thread '.*panicked at|^\s+at .*:\d+(:\d+)?\)?$", re.M
)
_MARKED = re.compile(r"(?i)\W*([\w.-]+: )?\W*(\w*error|fatal|exception|fail(ed|ure))\b(\[\w+\])?\s*[:\]!]")


def plain_error(call: Call) -> str | None:
    """The line of a call that is marked as an error, as a log's level or a JSON envelope marks it."""
    stdout, stderr = output.plain(call.stdout), output.plain(call.stderr)
    lines = stdout.strip().splitlines()
    if CRASH.search(stderr):
        return stderr.strip().splitlines()[-1]
    marked = (line for line in (*stderr.splitlines()[:200], *lines[: len(lines) <= 3]) if _MARKED.match(line))
    return next(marked, None) or _envelope(stdout) or _envelope(stderr)


def is_table(call: Call) -> bool:
    """Whether a call that exited 1 printed nothing but rows."""
    lines = output.printed(call).splitlines()
    return call.exit_code == 1 and bool(lines) and all(line.strip().count("\t") >= 2 for line in lines)


def _envelope(text: str) -> str | None:
    try:
        data = json.loads(text) if len(text) < 20_000 else None
    except (ValueError, RecursionError):
        return None
    if not isinstance(data, dict) or "id" in data:  # a row may tell of some other thing's error
        return None
    failed = data.get("ok") is False or data.get("success") is False or data.get("status") == "error"
    return (
        "; ".join(output.prose(text)) or text if failed or data.get("error") or data.get("errors") else None
    )
