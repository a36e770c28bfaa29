"""A pair's two traces, side by side from where they part."""

import bisect
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.transcript import Step

MOST_TURNS = 12
"""Shown for a side, after the traces part."""
HEAD, TAIL, NEW, WIDTH = 4, 2, 6, 400
"""Of an output: the first and last lines shown, the most that only one side has, and their length."""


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
    """`new` if only this side saw it, or `gap` for lines left out."""


@dataclass(frozen=True)
class TraceSide:
    attempt: Attempt
    turns: list[tuple[Turn, list[Line]]]
    more: int


@dataclass(frozen=True)
class Parting:
    shared: list[Turn]
    control: TraceSide
    candidate: TraceSide


def turns(attempt: Attempt) -> list[Turn]:
    """The agent's own commands. A call belongs to the first one that ended after it began."""
    steps = attempt.transcript.steps
    ends = [step.ended for step in steps]
    made: list[list[Call]] = [[] for _ in steps]
    for call in attempt.calls[attempt.given :] if steps else ():
        made[min(bisect.bisect_left(ends, call.started), len(steps) - 1)].append(call)
    return [Turn(step, calls) for step, calls in zip(steps, made, strict=True)]


def alone(call: Call, tool: str, given: bool = False) -> Turn:
    """A call as a command of its own."""
    output = "\n".join(stream.rstrip("\n") for stream in (call.stdout, call.stderr) if stream)
    step = Step(command=shlex.join((tool, *call.argv)), output=output, exit_code=call.exit_code)
    return Turn(step, [call], given)


def parting(control: Attempt, candidate: Attempt, tool: str) -> Parting:
    left, right = _shown(control, tool), _shown(candidate, tool)
    alike = takewhile(lambda both: _seen(both[0]) == _seen(both[1]), zip(left, right, strict=False))
    at = len(list(alike))
    return Parting(left[:at], _side(control, left[at:], right), _side(candidate, right[at:], left))


def excerpt(output: str, other: str | None = None) -> list[Line]:
    """The two ends of an output, and the lines that the same command did not print on the other side."""
    lines = output.splitlines()
    known = set(lines if other is None else other.splitlines())
    new = [number for number, line in enumerate(lines) if line not in known]
    kept = {*range(HEAD), *range(len(lines) - TAIL, len(lines)), *new[:NEW]}
    shown, last = [], -1
    for number in sorted(n for n in kept if 0 <= n < len(lines)):
        if skipped := number - last - 1:
            shown.append(Line(f"… {skipped:,} more", "gap"))
        shown.append(Line(clip(lines[number]), "" if lines[number] in known else "new"))
        last = number
    return shown


def clip(text: str, limit: int = WIDTH) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)"


def _shown(attempt: Attempt, tool: str) -> list[Turn]:
    """An agent that leaves no steps is shown by its calls."""
    own = turns(attempt) or [alone(call, tool) for call in attempt.calls[attempt.given :]]
    return [*(alone(call, tool, given=True) for call in attempt.calls[: attempt.given]), *own]


def _seen(turn: Turn) -> object:
    return turn.step.command, turn.step.output, turn.step.exit_code, [call.label.name for call in turn.calls]


def _side(attempt: Attempt, own: list[Turn], other: list[Turn]) -> TraceSide:
    outputs = {turn.step.command: turn.step.output for turn in reversed(other)}
    shown = [(turn, excerpt(turn.step.output, outputs.get(turn.step.command))) for turn in own[:MOST_TURNS]]
    return TraceSide(attempt, shown, len(own) - len(shown))
