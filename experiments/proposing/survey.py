"""What an arm may know of a study. Sealed questions, answers and protected files stop here."""

import io
import shlex
import tarfile
from collections.abc import Sequence

from tooltrial.arms import traces
from tooltrial.arms.base import Survey
from tooltrial.arms.source import Source
from tooltrial.audit import audit_with
from tooltrial.evaluator.score import score
from tooltrial.experiments.lab import Lab
from tooltrial.model.arm_settings import ArmSettings
from tooltrial.model.attempt import Attempt, Summary
from tooltrial.model.audit import Check
from tooltrial.model.call import asks_for_help
from tooltrial.model.experiment import Estimate
from tooltrial.model.principle import PRINCIPLES
from tooltrial.model.proposal import Trace
from tooltrial.model.results import Choices
from tooltrial.router import plan
from tooltrial.system import snapshots

AUDITED = 4
"""How many of the baseline's calls the audit may start from."""


def survey(lab: Lab, settings: ArmSettings, seed: int, only: Sequence[str] = ()) -> Survey:
    """With traps, there need be no baseline. `only` names traps, and leaves all else out."""
    tool = lab.config.tool
    traps = tuple(trap for trap in lab.traps if not tool.installed and (trap.id in only or not only))
    by_traps = traps and (only or not lab.baseline_entries())
    seen = () if by_traps else tuple(traces_of(lab, lab.baseline()))
    if not ((targets := traces.targets(seen)) or traps):
        raise plan.NoHeadroom("The baseline shows nothing for an arm to fix. Add harder questions.")
    levers = ("tool",) * (not tool.installed) + ("skill",) * lab.exam.editable(tool.skill)
    return Survey(seen, targets, (*PRINCIPLES, *lab.config.principles), settings, levers, seed, traps)


def traces_of(lab: Lab, summaries: Sequence[Summary]) -> list[Trace]:
    questions, load = {summary.question for summary in summaries}, lab.store.attempts.load
    baseline = load([summary.id for summary in lab.baseline() if summary.question in questions])
    return [
        Trace(
            question=lab.question(attempt.question).question,
            summary=attempt.summary,
            calls=attempt.calls,
            score=_score(lab, attempt, [each for each in baseline if each.question == attempt.question]),
        )
        for attempt in load([summary.id for summary in summaries])
    ]


def _score(lab: Lab, attempt: Attempt, baseline: Sequence[Attempt]) -> float:
    """The study's score without wall-clock time, so that the machine's load picks no winner."""
    if attempt.grade == "ungraded":
        attempt = attempt.model_copy(update={"grade": "right"})
    weights = lab.config.score.model_copy(update={"time": 0})
    scored = score(attempt, baseline, weights if any(dict(weights).values()) else lab.config.score)
    return scored.total / 100 if scored and attempt.summary.calls else 0


def source(lab: Lab, commit: str) -> Source:
    """A file that quotes a sealed question, such as a committed report, is left out too."""
    archive = lab.export(commit).archive
    sealed = [question.question.strip().encode() for question in lab.questions.values() if question.sealed]
    files = {
        path: data
        for path, data in snapshots.files(archive).items()
        if not lab.exam.protects(path) and not any(text in data for text in sealed)
    }
    with tarfile.open(fileobj=io.BytesIO(archive or bytes(tarfile.RECORDSIZE))) as members:
        executable = frozenset(member.name for member in members if member.mode & 0o100)
    return Source(files, executable)


def redacted(lab: Lab, text: str) -> str:
    """Without the lines of protected files, which a failing test prints."""
    files = snapshots.files(lab.export(lab.base).archive)
    hidden = b"\n".join(data for path, data in files.items() if lab.exam.protects(path))
    for line in sorted({line.strip() for line in hidden.decode(errors="replace").splitlines()}, key=len)[
        ::-1
    ]:
        if len(line) >= 12:
            text = text.replace(line, "[a protected line]")
    return text


def audit(lab: Lab, seen: Sequence[Trace]) -> tuple[Check, ...]:
    """The audit of the base. Its declared calls are some of the baseline's that changed nothing."""
    with lab.bench(lab.base) as bench:
        reads = {
            call.argv[0]: shlex.join(call.argv)
            for trace in seen
            for call in trace.calls
            if call.argv and call.exit_code == 0 and call.stdout and not asks_for_help(call.argv)
            if bench.read_only(call.argv) or (lab.config.kind == "fixture" and call.before == call.after)
        }
        return audit_with([lab.config.tool.name], bench.run, list(reads.values())[:AUDITED])


def estimate(lab: Lab, target: str, family: int, choices: Choices) -> Estimate:
    """What an experiment on a candidate for this target would take."""
    run, baseline = lab.config.run, lab.baseline()
    options = plan.Options(questions=choices.questions, bank=choices.bank, cap=run.max_pairs, family=family)
    return plan.estimate(plan.plan(baseline, target, options=options), baseline, run.concurrency)
