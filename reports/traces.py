"""An attempt as a series of commands, each with the calls that it made."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.transcript import Step
from tooltrial.reports import text

HEAD, TAIL, WIDTH = 4, 2, 400
"""Of an excerpt: the first and last lines shown, and their length."""


@dataclass(frozen=True)
class Turn:
    """A shell command, with the calls that it made."""

    step: Step
    calls: Sequence[Call]
    given: bool = False
    """A fork made it for the agent."""


@dataclass(frozen=True)
class Line:
    text: str
    kind: str = ""
    """`gap` for lines left out. In a diff, also `file`, `added` and `removed`."""


def turns(attempt: Attempt) -> list[Turn]:
    """The agent's own commands. A call belongs to the first one that ended after it began."""
    steps = attempt.transcript.steps
    ends = [step.ended for step in steps]
    made: list[list[Call]] = [[] for _ in steps]
    at = 0
    for call in attempt.calls[attempt.given :] if steps else ():
        at = max(at, min(bisect.bisect_left(ends, call.started), len(steps) - 1))
        made[at].append(call)
    return [Turn(step, calls) for step, calls in zip(steps, made, strict=True)]


def whole(attempt: Attempt, program: str) -> list[Turn]:
    """With every call, in order. An agent that leaves no steps is shown by its calls."""
    own = turns(attempt) or [alone(call, program) for call in attempt.calls[attempt.given :]]
    return [*(alone(call, program, given=True) for call in attempt.calls[: attempt.given]), *own]


def alone(call: Call, program: str, given: bool = False) -> Turn:
    """A call as a command of its own."""
    output = "\n".join(stream.rstrip("\n") for stream in (call.stdout, call.stderr) if stream)
    step = Step(command=text.line(program, call.argv), output=output, exit_code=call.exit_code)
    return Turn(step, [call], given)


def excerpt(output: str) -> list[Line]:
    """The two ends of an output."""
    lines = [Line(clip(line)) for line in output.splitlines()]
    if (skipped := len(lines) - HEAD - TAIL) > 1:
        lines[HEAD:-TAIL] = [Line(f"… {skipped:,} more", "gap")]
    return lines


def clip(said: str, limit: int = WIDTH) -> str:
    return said if len(said) <= limit else f"{said[:limit]}… ({len(said) - limit:,} more characters)"
