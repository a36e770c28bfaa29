"""What to merge, and why. Only a validation that still holds can call a branch ready."""

from dataclasses import dataclass, field

from tooltrial.model.results import Comparison, Setting
from tooltrial.reports import text
from tooltrial.reports.findings import Findings, harms

NOTHING = "Nothing is ready to merge"
SCRIPTED = "No model wrote the fixes: they were prepared for this example. Their results were measured."


@dataclass(frozen=True)
class Advice:
    title: str
    reason: str
    command: str | None = None
    """The next one to run."""
    branch: str | None = None
    """The one to merge, if any is ready."""
    candidates: list[Comparison] = field(default_factory=list)
    """Those in that branch, or else those that wait for a validation."""


def advice(findings: Findings) -> Advice:
    validation, status = findings.validation, findings.status
    current = [result for result in findings.experiments if result.id not in findings.outdated]
    harmful = {result.commit for result in current if result.stop == "harm"}
    confirmed = [r for r in current if r.verdict == "confirmed" and r.commit not in harmful]
    if status.stale:
        reason = f"{text.count(status.stale, 'attempt')} must be judged again, so verdicts may move."
        return Advice(
            NOTHING, f"The true answers or the way of judging changed. {reason}", "tooltrial regrade"
        )
    if validation:
        merged = [result for result in confirmed if result.id in findings.validated]
        harmed = {result.branch for result in current if result.stop == "harm"}
        held = {result.branch for result in merged} | ({fix.branch for fix in validation.fixes} - harmed)
        seen = (*validation.merged, *validation.left_out)
        newer = [r for r in confirmed if r not in merged and r.branch not in validation.left_out]
        later = [text.experiments([result]) for result in newer]
        later += (fix.branch for fix in findings.fixes() if fix.branch not in seen)
        if lost := [branch for branch in validation.merged if branch not in held]:
            reason = f"The last validation holds {', '.join(lost)}, which is no longer confirmed."
            return Advice(NOTHING, reason, "tooltrial validate" if confirmed else None, None, confirmed)
        if validation.branch:
            reason = f"The agent was asked the same questions with and without it. {validation.reason}"
            if later:
                reason += f" It lacks {', '.join(later)}, which passed since: validate again to add that."
            return Advice("Merge", reason, f"git merge {validation.branch}", validation.branch, merged)
        if not later:
            return Advice(NOTHING, f"The validation did not pass. {validation.reason}", None, None, merged)
    lapsed = f"{findings.lapsed} " if findings.lapsed else ""
    if waiting := {result.branch for result in confirmed} | {fix.branch for fix in findings.fixes()}:
        reason = f"{text.count(len(waiting), 'change')} passed, but no agent has tried the merge."
        return Advice(f"{NOTHING} yet", lapsed + reason, "tooltrial validate", None, confirmed)
    if current:
        reason = f"No branch is confirmed after {text.count(len(current), 'experiment')}."
        return Advice(NOTHING, lapsed + reason)
    if findings.traps:
        return Advice(NOTHING, f"{lapsed}No fix is waiting for any of the known traps.", "tooltrial improve")
    if not status.baseline:
        reason = f"The agent has not yet been measured on {findings.base} with these questions and this data."
        return Advice(NOTHING, lapsed + reason, "tooltrial baseline")
    reason = "The agent has been measured, and no fix has been tried yet."
    return Advice(NOTHING, lapsed + reason, "tooltrial arm run E")


def cautions(findings: Findings, results: list[Comparison]) -> list[str]:
    """What must be read before the advice is taken."""
    said = stand_ins(findings)
    for result in results:
        if harms(result):
            said.append(f"With {result.branch} the failure went away, but the agent did worse.")
        if doubts := findings.doubts(result):
            said.append(
                f"Branch {result.branch} did harm, or did not pass again, in {text.experiments(doubts)}."
            )
        said += [f"Branch {result.branch}: {warning}" for warning in result.warnings]
    return list(dict.fromkeys(said))


def settings(findings: Findings) -> list[Setting]:
    status = findings.status
    return [part.setting for part in (status.baseline, *status.experiments, status.validation) if part]


def stand_ins(findings: Findings) -> list[str]:
    said, every = [], settings(findings)
    if simulated := {setting.agent for setting in every if setting.simulated}:
        alone = all(setting.simulated for setting in every)
        who = "The agent" if alone else f"The agent named {' or '.join(sorted(simulated))}"
        said.append(f"{who} was simulated, so its figures say nothing about real models.")
    fixes = findings.status.validation.fixes if findings.status.validation else ()
    if any(each.scripted for made in (findings.arms, findings.experiments, fixes) for each in made):
        said.append(SCRIPTED)
    if any(not setting.sandboxed and not setting.simulated for setting in every):
        said.append("Attempts ran without a sandbox, so the agent could have read the answers.")
    return said
