"""Results and attempts in a few plain lines, for the dashboard."""

from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import NamedTuple

from tooltrial.model.arm import ArmRow, ArmRuns, Handled
from tooltrial.model.attempt import Attempt
from tooltrial.model.checked import Checked
from tooltrial.model.config import Tool
from tooltrial.model.fix import Fix
from tooltrial.model.improved import Improved, PullRequest
from tooltrial.model.label import CLEAN
from tooltrial.model.question import Question
from tooltrial.model.results import Baseline, Comparison, Comparisons, Validated, Versus
from tooltrial.reports import text
from tooltrial.reports.text import count, money

SIMULATED = "The agent was simulated, so this says nothing about real models."
OUTPUT = 1500
"""Characters of one step's output."""


class Recap(NamedTuple):
    outcome: str
    """In a word or three."""
    lines: tuple[str, ...]
    """The first is the one to show where there is room for only one."""
    spent: str = ""
    """Given if more was spent than by its runs."""


@singledispatch
def recap(result: object) -> Recap:
    raise TypeError(f"{type(result).__name__} has no recap")


@recap.register
def _baseline(result: Baseline) -> Recap:
    answers = ", ".join(f"{number} {grade}" for grade, number in result.answers.items() if number)
    failures = ", ".join(
        f"{text.NAMES.get(label, label)} {number}"
        for label, number in result.labels.items()
        if label != CLEAN
    )
    lines = (f"{count(result.attempts, 'attempt')}: {answers}.", f"Failures: {failures or 'none'}.")
    return Recap(
        "Completed" if result.attempts >= result.planned else "Stopped by a limit",
        (*lines, *text.baseline_notes(result), *result.warnings, *[SIMULATED] * result.setting.simulated),
    )


@recap.register
def _checked(result: Checked) -> Recap:
    lines = [f"{result.ref}: {result.faults or 'every change is allowed.'}"]
    if replay := result.replay:
        lines += [text.replayed(replay), *map(": ".join, text.replay_notes(replay))]
        lines += (
            f"`{c.subject}` changes. {c.why} `tooltrial accept changes {c.id}`" for c in replay.behaviour
        )
    return Recap("Rejected" if result.faults else "Allowed", tuple(lines))


@recap.register
def _versus(result: Versus) -> Recap:
    right = (
        f"With {way}, {n} of {result.pairs} were right."
        for way, n in zip(result.ways, result.right, strict=True)
    )
    lines = (f"{result.better or 'Neither'} is shown to be better.", *right, *result.warnings)
    return Recap("Completed", (*lines, *[SIMULATED] * result.setting.simulated))


@recap.register
def _comparison(result: Comparison) -> Recap:
    return Recap(result.verdict.capitalize(), (*_verdict(result), *[SIMULATED] * result.setting.simulated))


@recap.register
def _comparisons(result: Comparisons) -> Recap:
    if len(result.experiments) == 1:
        return recap(result.experiments[0])
    simulated = any(each.setting.simulated for each in result.experiments)
    lines = (line for each in result.experiments for line in _verdict(each))
    return Recap(_tally(result.experiments), (*lines, *[SIMULATED] * simulated))


@recap.register
def _arms(result: ArmRuns) -> Recap:
    lines: list[str] = []
    for row in result.arms:
        lines += _arm(row)
        lines += (line for each in result.candidates if each.arm == row.arm for line in _verdict(each))
    simulated = any(row.simulated for row in result.arms)
    lines += trap_lines(result.fixes, result.unfixed)
    if result.fixes:
        outcome = f"{count(len(result.fixes), 'commit')} proven"
    elif not result.candidates:
        outcome = "Did not finish" if any(row.error for row in result.arms) else "Nothing to try"
    else:
        outcome = _tally(result.candidates)
    return Recap(outcome, (*lines, *[SIMULATED] * simulated))


@recap.register
def _validated(result: Validated) -> Recap:
    head = f"Ready to merge: `git merge {result.branch}`" if result.ready else "Nothing is ready to merge."
    left_out = (f"Left out: {branch}. {why}" for branch, why in result.left_out.items())
    lines = (head, result.reason, f"Merged: {', '.join(result.merged)}.", *left_out)
    return Recap("Ready" if result.ready else "Not ready", (*lines, *[SIMULATED] * result.setting.simulated))


@recap.register
def _improved(result: Improved) -> Recap:
    head = f"{result.branch} is ready to merge." if result.ready else "No branch is ready."
    found = result.validation
    lines = (
        f"{head} {result.reason}",
        *trap_lines(result.fixes, result.unfixed),
        *(f"{each.branch} is {each.verdict}. {each.reason}" for each in result.candidates),
        *(f"Left out: {branch}. {why}" for branch, why in (found.left_out if found else {}).items()),
        *([f"The agent: {gain.benefit_reason}"] if (gain := found and found.readiness) else []),
        *(_to_open(result.pull_request) if result.pull_request else []),
        *([f"Or to merge: {result.merge}"] if result.merge else []),
        *result.warnings,
        *([f"Report: {result.report}"] if result.report else []),
        *[SIMULATED] * result.simulated,
    )
    return Recap("Ready" if result.ready else "Not ready", lines, spent(result.attempts_spent, result.cost))


def spent(attempts: int, cost: float | None) -> str:
    return f"{count(attempts, 'attempt')}, {money(cost)}"


def attempt_lines(attempt: Attempt, question: Question, tool: Tool) -> Iterator[str]:
    """The question, each command, each call with its label, and the grade."""
    if question.sealed:
        yield "This question is sealed, so nothing of its attempt is shown."
        return
    yield f"Question: {question.question}"
    for step in attempt.transcript.steps:
        rest = f"\n[and {len(step.output) - OUTPUT:,} more characters]" if len(step.output) > OUTPUT else ""
        yield f"$ {step.command}\n{step.output[:OUTPUT].rstrip()}{rest}"
    for number, call in enumerate(attempt.calls, 1):
        yield f"Call {number} is {call.label.shown}: {tool.line(call.argv)}\n{call.label.evidence}".strip()
        if call.label.witness:
            yield f"Witness {text.witness(call.label, tool.line(()))}"
    yield from filter(None, [text.ending(attempt.transcript)])
    yield f"Answer: {attempt.answer or 'none'}"
    yield f"Grade: {text.grade(attempt.summary)}. {attempt.grade_evidence}"


def trap_lines(fixes: Sequence[Fix], unfixed: Sequence[Handled]) -> Iterator[str]:
    for fix in fixes:
        how = {"fixed": "fixed, by its test", "guided": "guided, by the step that it prints", "open": "open"}
        yield f"{fix.branch}: {fix.title}"
        yield from (f"  {each.trap} is {how[each.outcome]}." for each in fix.traps)
    yield from (f"{each.trap} is left. {each.told}" for each in unfixed)


def _to_open(request: PullRequest) -> Iterator[str]:
    yield f"The pull request: {request.title}. Its text is in {request.file}. To push and open it:"
    yield from (f"  {command}" for command in request.commands)
    yield "To leave a commit out: tooltrial improve --exclude BRANCH"


def _verdict(result: Comparison) -> Iterator[str]:
    yield f"{result.branch}: {result.verdict} for {result.target} (experiment {result.id})."
    yield from filter(None, (result.reason, result.benefit_reason, *result.warnings))


def _arm(row: ArmRow) -> Iterator[str]:
    head = f"Arm {row.arm}: {count(row.candidates, 'candidate')}, {spent(row.attempts, row.cost)}."
    yield " ".join(filter(None, (head, row.error, *row.findings)))


def _tally(results: tuple[Comparison, ...]) -> str:
    return f"{sum(each.verdict == 'confirmed' for each in results)} of {len(results)} confirmed"
