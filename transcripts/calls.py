"""What a transcript shows of each call, and where it shows too little."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tooltrial.model.call import Call
from tooltrial.transcripts import pipes
from tooltrial.transcripts.documents import RecordedCall
from tooltrial.transcripts.shell import Invocation, invocations
from tooltrial.transcripts.steps import ShellStep, sections

HEAD = 2000
"""Characters of a stream that record-v2 keeps."""

# What agent programs add to a command's output.
_REMARKS = re.compile(
    r"(?s)\A\((?:\w+ completed with )?no (?:output|content)\)\Z|\n*<system-reminder>.*?</system-reminder>"
    r"|\n?Shell cwd was reset to [^\n]*\Z|\A<system>Tool ran without output or errors</system>\Z"
)
_PREVIEW = re.compile(
    r"(?s)\A(?:<persisted-output>\s*)?[^\n]{0,200}\b[Oo]utput (?:has been )?saved to\b[^\n]*"
    r"(?:\s*Preview[^\n]*\n)?|\A<persisted-output>\s*|(?:\n\.\.\.)?\s*</persisted-output>\s*\Z"
)
_TOO_LARGE = re.compile(r"\A(?:<persisted-output>|[^\n]{0,200}(?:Output too large|exceeds maximum allowed))")
_SIZE = re.compile(r"\((\d+(?:\.\d+)?) ?([KMG])B\)")
_CUT = re.compile(
    r"\[tooltrial cut \d|(?:\[|…|\.\.\. ?)\d+ (?:lines|characters|chars|tokens) truncated"
    r"|\[\.\.\. (?:omitted \d+ of|output truncated)|\A(?:Total output lines: \d|Warning: truncated output)"
)
_STOPPED = re.compile(
    r"(?mi)^(?:Command (?:running in background|did not complete within|timed out after|was aborted)"
    r"|This command was cut off|\[Request interrupted)"
)
_SHELL_ERROR = re.compile(r"(?m)^(?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)|cd|mkdir|env|sudo):(?: |\d|cd:)")
_USAGE_ERROR = re.compile(
    r"(?im)\A(?:usage:(?s:.*?)^)?(?:[\w.-]+: )?(?:error: )?"
    r"(?:(?:unknown|unrecognized|unexpected|invalid|no such) (?:\w+ )?"
    r"(?:flag|option|command|arguments?|field))\b"
)
_ERROR = re.compile(r"(?i)\A\W{0,8}(?:[\w.-]+: )?(?:error\b|fatal:|panic:|Traceback \(|HTTP [45]\d\d)")
_NO_CODE = "the transcript holds no exit code for it"
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Sighting:
    call: Call
    doubt: str | None = None
    """Why the call cannot be judged."""
    gap: str | None = None
    """Why it cannot be called clean, though a failure may still show."""
    failed: bool = False
    """It failed, with an exit code that the transcript does not hold."""
    capped: bool = False
    """A pipe may have left rows out, so their number proves nothing."""
    note: str = ""
    """For the evidence of a failure: how its output was read."""


def in_step(step: ShellStep, tool: str) -> Iterator[Sighting]:
    output = _REMARKS.sub("", step.output).replace("\r\n", "\n")
    if previewed := bool(_TOO_LARGE.match(output)):
        if size := _SIZE.search(output[:200]):
            step = replace(step, size=int(float(size[1]) * 1024 ** "BKMG".index(size[2])))
        output = _PREVIEW.sub("", output)
    step = replace(step, output=output, cut=step.cut or previewed or bool(_CUT.search(output)))
    if not invocations(step.command, tool):
        return
    for section in [step] if _STOPPED.search(output) else sections(step):
        for found in invocations(section.command, tool):
            seen = _sighting(found, section)
            yield replace(seen, gap=_NO_CODE) if step.wrapped else seen


def _sighting(found: Invocation, step: ShellStep) -> Sighting:
    call = Call(
        argv=found.argv,
        exit_code=None,
        stdin=None,
        stdout_piped=found.piped,
        stderr_discarded=found.stderr_away,
    )
    if doubt := _doubt(found, step):
        return Sighting(call, doubt)
    if found.filters:
        return _piped(call, found, step)
    call = call.model_copy(update={"exit_code": step.exit_code, "cut": step.cut})
    if step.exit_code or step.failed or (step.exit_code is None and _is_error(step.output)):
        return _failure(call, step.output)
    return _result(call.model_copy(update={"stdout_bytes": step.size}), step.output)


def _doubt(found: Invocation, step: ShellStep) -> str | None:
    failed = step.exit_code or step.failed
    if found.doubt and not found.filters:
        return found.doubt
    if step.withheld:
        return "the agent's program did not run it"
    if step.exit_code is None and not (step.output.strip() or step.failed):
        return "the transcript holds no output of its own"
    if _STOPPED.search(step.output):
        return "the agent's program did not wait for its end"
    if (failed or step.exit_code is None or found.filters) and _SHELL_ERROR.search(step.output):
        return "the error is the shell's, and the tool may not have started"
    if found.stderr_away if failed and not found.filters else found.stdout_away:
        return "its output was redirected"
    return None


def _piped(call: Call, found: Invocation, step: ShellStep) -> Sighting:
    """The exit code is the last program's, so only the output can show a failure."""
    output, note = step.output, f"Read through `{pipes.shown(found.filters)}`."
    complaint = rf"(?m)^(?:{'|'.join(re.escape(words[0]) for words in found.filters)}): |^parse error: "
    if re.search(complaint, output):
        return Sighting(call, "another program of its pipe failed")
    call = call.model_copy(update={"cut": step.cut})
    if (piped := pipes.through(found.filters, output)) is None:
        unfiltered = not found.merged and _USAGE_ERROR.match(output)
        return _failure(call, output, note) if unfiltered else Sighting(call, found.doubt)
    nothing = piped.text.strip() in ("", "0")
    if piped.counted and piped.errors and nothing:
        if _is_error(piped.errors):
            return _failure(call, piped.errors, note)
        return Sighting(call, "its message may be an error's or a notice's")
    if not piped.counted and _is_error(output):
        return replace(_failure(call, output, note), capped=piped.capped)
    if nothing and found.stderr_away:
        return Sighting(call, "its errors were discarded, and it may have failed")
    if (step.exit_code or step.failed) and step.exit_code != 141 and not nothing:
        return Sighting(call, "its pipe failed, and the transcript does not say where")
    seen = _result(call.model_copy(update={"stderr": piped.errors}), piped.text)
    gap = (
        "its errors were counted with its rows"
        if piped.counted and found.merged and not nothing
        else seen.gap
    )
    return replace(seen, gap=gap, capped=piped.capped, note=note)


def _failure(call: Call, output: str, note: str = "") -> Sighting:
    """A transcript merges the two streams. A failure's is read as stderr, unless it is a table."""
    stream = "stdout" if _is_table(output) else "stderr"
    unknown = call.exit_code is None
    note = f"{note} {'The transcript holds no exit code for it.' * unknown}".strip()
    return Sighting(call.model_copy(update={stream: output}), failed=unknown, note=note)


def _result(call: Call, output: str) -> Sighting:
    """With no exit code, a line or two of prose may as well be an error."""
    text = output.strip()
    data = _is_table(output) or text.count("\n") > 1 or re.fullmatch(r"(?s)\d*|[\[{].*", text)
    gap = None if call.exit_code is not None or data else _NO_CODE
    gap = "the transcript holds only a part of its output" if call.cut else gap
    size = call.stdout_bytes or len(output.encode())
    return Sighting(call.model_copy(update={"stdout": output, "stdout_bytes": size}), gap=gap)


def _is_error(output: str) -> bool:
    text = _COLOURS.sub("", output[:5000]).lstrip()
    return not _is_table(text) and bool(_ERROR.match(text) or _USAGE_ERROR.match(text))


def _is_table(output: str) -> bool:
    """Each line has several cells between tabs."""
    lines = [line for line in output.splitlines() if line.strip()]
    return bool(lines) and all(line.strip().count("\t") >= 2 for line in lines)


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
    gap = "the record holds only a part of its output" if call.cut else None
    return Sighting(call, None if known else "the record does not hold its outcome", gap)
