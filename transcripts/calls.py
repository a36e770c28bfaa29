"""What a transcript shows of each call, and where it shows too little."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tooltrial.model.call import Call
from tooltrial.model.transcript import Step
from tooltrial.transcripts.documents import RecordedCall
from tooltrial.transcripts.shell import Invocation, invocations

HEAD = 2000
"""Characters of a stream that record-v2 keeps."""
NO_EXIT_CODE = "the transcript holds no exit code for it"

# What agent programs add to a command's output.
_REMARKS = re.compile(
    r"(?s)\A\((?:\w+ completed with )?no output\)\Z|\n*<system-reminder>.*?</system-reminder>"
    r"|\n?Shell cwd was reset to [^\n]*\Z"
)
_CUT = re.compile(
    r"\A<persisted-output>|\[tooltrial cut \d"
    r"|(?:\[|…|\.\.\. ?)\d+ (?:lines|characters|chars|tokens) truncated"
)
_STOPPED = re.compile(
    r"(?m)^(?:Command (?:running in background|did not complete within|timed out after)"
    r"|This command was cut off)"
)
_SHELL_ERROR = re.compile(r"(?m)^(?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)|cd|mkdir|env|sudo):(?: |\d|cd:)")


@dataclass(frozen=True)
class Sighting:
    call: Call
    doubt: str | None = None
    """Why the call cannot be judged."""


def in_step(step: Step, tool: str) -> Iterator[Sighting]:
    """A transcript merges the two streams. We read a failure's as stderr, and any other's as stdout."""
    output = _REMARKS.sub("", step.output).replace("\r\n", "\n")
    for found in invocations(step.command, tool):
        call = Call(
            argv=found.argv,
            exit_code=None,
            stdin=None,
            stdout_piped=found.piped,
            stderr_discarded=found.stderr_away,
        )
        if doubt := _doubt(found, step):
            yield Sighting(call, doubt)
            continue
        shown = (
            {"stderr": output} if step.exit_code else {"stdout": output, "stdout_bytes": len(output.encode())}
        )
        call = call.model_copy(
            update={"exit_code": step.exit_code, "cut": bool(_CUT.search(output)), **shown}
        )
        yield Sighting(call, NO_EXIT_CODE if step.exit_code is None else None)


def _doubt(found: Invocation, step: Step) -> str | None:
    if found.doubt:
        return found.doubt
    if step.exit_code is None and not step.output:
        return "the transcript holds no output of its own"
    if _STOPPED.search(step.output):
        return "the agent's program did not wait for its end"
    if step.exit_code and _SHELL_ERROR.search(step.output):
        return "the error is the shell's, and the tool may not have started"
    if found.stderr_away if step.exit_code else found.stdout_away:
        return "its output was redirected"
    return None


def recorded(entry: RecordedCall, tool: str) -> Sighting:
    stdout, stderr = entry.stdout_head or "", entry.stderr_head or ""
    call = Call(
        argv=entry.argv[1:] if entry.argv[:1] == (tool,) else entry.argv,
        exit_code=entry.exit_code,
        stdout=stdout,
        stderr=stderr,
        stdin=None,
        stdout_bytes=len(stdout.encode()),
        cut=max(len(stdout), len(stderr)) >= HEAD,
        seconds=entry.duration_s or 0,
    )
    kept = entry.stderr_head if entry.exit_code else entry.stdout_head
    known = kept is not None and entry.exit_code is not None
    return Sighting(call, None if known else "the record does not hold its outcome")
