"""Holding a reference to the standard that the agent is held to. A silent failure in it is a wrong key."""

import shlex

from tooltrial.evaluator import grade, labels
from tooltrial.evaluator.bench import Bench
from tooltrial.system import places

_HARMLESS = ("clean", "D")
_LONGEST = 50


def try_out(command: str, question: str, bench: Bench, *, trusted: bool) -> tuple[str | None, list[str]]:
    """A reference's answer, and the reasons to doubt it. One that is not trusted sees what an agent sees."""
    with bench.open(bench.start, examiner=trusted) as recorder:
        ran = grade.examine(places.fill(command, bench.config, shell=True), recorder)
        calls = recorder.calls()
        bench.keep(recorder)
    lines = [line.strip() for line in ran.stdout.splitlines() if line.strip()]
    doubts = []
    for call in labels.label_calls(calls, question, bench):
        line = shlex.join((bench.config.tool.name, *call.argv))
        if call.refused:
            doubts.append(f"`{line}` is not declared read-only.")
        elif call.label.name not in _HARMLESS:
            doubts.append(f"`{line}` is {call.label.name}. {call.label.evidence}".strip())
    if not ran.ok or not lines:
        return None, [f"It gave no answer ({ran.complaint}).", *doubts]
    if len(lines) > _LONGEST:
        doubts.append(f"It printed {len(lines)} lines, each of which the answer would have to hold.")
    if not trusted and not calls:
        doubts.append("It never calls the tool, so its answer may be made up.")
    return ", ".join(lines[:_LONGEST]), doubts


def look(command: str, bench: Bench) -> str:
    """What a command prints for an agent."""
    with bench.open(bench.start) as recorder:
        ran = grade.examine(command, recorder)
    return ran.stdout + ran.stderr
