"""Reading the baseline: which failures it shows, and its traces as text for a proposer."""

import shlex
from collections import Counter
from collections.abc import Iterable, Sequence

from tooltrial.agents.prompt import clip
from tooltrial.model.call import Call
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER
from tooltrial.model.label import CLEAN
from tooltrial.model.proposal import Trace
from tooltrial.router import signs

LIMIT = 40_000
"""Characters of traces in a prompt."""
CALLS = 12
"""Shown of one attempt."""


def targets(traces: Sequence[Trace]) -> dict[str, int]:
    """The failures that are charged to the tool, commonest first; then wrong answers and effort."""
    labels = sum((Counter(trace.summary.labels) for trace in traces), Counter[str]())
    found = {label: labels[label] for label in sorted(labels, key=lambda label: (-labels[label], label))}
    found |= {target: len(showing(traces, target)) for target in (WRONG_ANSWER, EFFORT)}
    return {target: count for target, count in found.items() if count and target not in (CLEAN, "E", "F")}


def showing(traces: Iterable[Trace], target: str) -> tuple[Trace, ...]:
    """The traces that show a target, worst first."""
    if target == EFFORT:
        traces = [trace for trace in traces if signs.right(trace.summary) and trace.summary.calls > 1]
    found = [trace for trace in traces if signs.failures(trace.summary, target)]
    return tuple(sorted(found, key=lambda trace: -signs.failures(trace.summary, target)))


def failed(trace: Trace) -> bool:
    """It shows something that a change to the tool or the skill could fix."""
    summary = trace.summary
    return not trace.hindered and bool(signs.wrong(summary) or signs.other_failures(summary))


def render(traces: Sequence[Trace]) -> str:
    """As many traces as fit. Each kind of failure and each question gets a turn before any gets a second."""
    seen = Counter[object]()
    ranked: list[tuple[list[int], int, Trace]] = []
    for trace in traces:
        kinds = (trace.summary.question, frozenset(trace.summary.labels) - {CLEAN})
        ranked.append(([seen[kind] for kind in kinds], len(ranked), trace))
        seen.update(kinds)
    parts: list[str] = []
    for *_, trace in sorted(ranked):
        if (part := _trace(trace)) not in parts and sum(map(len, (*parts, part))) <= LIMIT:
            parts.append(part)
    return "\n\n".join([f"{len(parts)} of {len(traces)} attempts are shown.", *parts])


def _trace(trace: Trace) -> str:
    summary, calls = trace.summary, trace.calls
    first = sorted(range(len(calls)), key=lambda at: calls[at].label.name == CLEAN)[:CALLS]
    ending = f"The answer was {summary.grade}" if summary.complete else "The agent did not finish"
    lines = [f"## Question: {clip(trace.question, 1500)}", *(_call(calls[at]) for at in sorted(first))]
    return "\n".join([*lines, f"{ending}, after {len(calls)} calls."])


def _call(call: Call) -> str:
    label, room = call.label, 200 if call.label.name == CLEAN else 700
    notes = ["stdout piped"] * call.stdout_piped + ["stderr discarded"] * call.stderr_discarded
    lines = [f"$ {clip(shlex.join(call.argv), 400)}  [{', '.join([f'exit {call.exit_code}', *notes])}]"]
    streams = {"stdout": call.stdout.rstrip(), "stderr": call.stderr.rstrip()}
    lines += [f"{name}: {clip(text, room)}" for name, text in streams.items() if text]
    if label.name != CLEAN:
        lines.append(f"label: {label.name}. {clip(label.evidence, 400)}")
        probes = [probe for probe in label.probes if probe.conclusive] or label.probes
        lines += [clip(f"probe: {shlex.join(p.argv)} -> {p.result}", 400) for p in probes[:2]]
    return "\n".join(lines)
