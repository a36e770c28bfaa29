"""What `improve` says at the end: what was wrong, what changed, what it saves, and how to merge."""

import shlex
from collections.abc import Iterator, Sequence

from tooltrial.experiments.lab import Lab
from tooltrial.model.call import Call
from tooltrial.model.improved import Improved
from tooltrial.model.label import CLEAN
from tooltrial.model.results import Comparison, Validated
from tooltrial.reports import text

_KINDS = 4
"""Of failure that are named where no branch is ready."""


def ready(lab: Lab, validation: Validated, found: Sequence[Comparison]) -> Improved:
    assert validation.branch
    merged = list({each.branch: each for each in found if each.branch in validation.merged}.values())
    repo = shlex.quote(str(lab.repository.folder))
    return Improved(
        ready=True,
        branch=validation.branch,
        reason=validation.reason,
        wrong=tuple(_wrong(lab, [each.target for each in merged])),
        changed=tuple(map(_changed, merged)),
        saves=tuple(line for each in merged for line in _saves(each)),
        merge=f"git -C {repo} switch {lab.config.tool.base} && git -C {repo} merge {validation.branch}",
    )


def not_ready(lab: Lab, reason: str, found: Sequence[Comparison]) -> Improved:
    labels = lab.describe(lab.baseline_entries(), 0).labels
    targets = [label for label in labels if label not in (CLEAN, "B", "E", "F")][:_KINDS]
    tried = (f"{each.branch} is {each.verdict}. {each.reason}" for each in found)
    return Improved(ready=False, reason=reason, wrong=tuple(_wrong(lab, targets)), warnings=tuple(tried))


def failing_calls(lab: Lab) -> list[Call]:
    """Those of the baseline."""
    attempts = lab.store.attempts.load([entry.id for entry in lab.baseline_entries()[:200]])
    return [call for attempt in attempts for call in attempt.calls if call.label.name != CLEAN]


def _wrong(lab: Lab, targets: Sequence[str]) -> Iterator[str]:
    calls, baseline = failing_calls(lab), [entry.summary for entry in lab.baseline_entries()]
    for target in dict.fromkeys(targets):
        met = f"{sum(target in each.labels for each in baseline)} of {len(baseline)} attempts"
        if example := next((call for call in calls if call.label.name == target), None):
            yield f"{target}, in {met}. `{lab.config.tool.line(example.argv)}`: {example.label.evidence}"
        elif target in text.MEANINGS:
            yield f"{target}, in {met}. {text.MEANINGS[target]}."


def _changed(result: Comparison) -> str:
    calls = len(result.replay.behaviour) if result.replay else 0
    shown = f"{text.count(calls, 'replayed call')} changed in stdout, exit code or files"
    return f"{result.hypothesis or result.branch} ({shown}; see `tooltrial show {result.id}`.)"


def _saves(result: Comparison) -> Iterator[str]:
    calls = (
        f"{result.target} went from {result.before} to {result.after} in {text.count(result.pairs, 'pair')}."
    )
    yield f"{calls} {result.benefit_reason}".strip()
