"""What to merge, and why. Only a validation that still holds can call a branch ready."""

from dataclasses import dataclass, field

from tooltrial.model.arm import SCRIPTED
from tooltrial.model.results import Comparison, Setting
from tooltrial.reports import text
from tooltrial.reports.findings import Findings, harms

NOTHING = "Nothing is ready to merge"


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
    validation, status = findings.status.validation, findings.status
    current = [result for result in findings.experiments if result.id not in findings.outdated]
    harmful = {result.commit for result in current if result.stop == "harm"}
    confirmed = [r for r in current if r.verdict == "confirmed" and r.commit not in harmful]
    if status.stale:
        reason = f"The evaluator or the true answers have changed since {text.count(status.stale, 'attempt')}"
        return Advice(NOTHING, f"{reason} were judged, so verdicts may move.", "tooltrial regrade")
    if validation and not findings.lapsed:
        merged = [result for result in confirmed if result.id in findings.validated]
        later = [r for r in confirmed if r not in merged and r.branch not in validation.left_out]
        if lost := [b for b in validation.merged if b not in {result.branch for result in merged}]:
            reason = f"The last validation holds {', '.join(lost)}, which is no longer confirmed."
            return Advice(NOTHING, reason, "tooltrial validate" if confirmed else None, None, confirmed)
        if validation.branch:
            reason = f"It was tested against {findings.base} with fresh attempts. {validation.reason}"
            if later:
                reason += f" It lacks {text.experiments(later)}, confirmed since: validate again to add that."
            return Advice("Merge", reason, f"git merge {validation.branch}", validation.branch, merged)
        if not later:
            return Advice(NOTHING, f"The validation did not pass. {validation.reason}", None, None, merged)
    lapsed = f"{findings.lapsed} " if findings.lapsed else ""
    if confirmed:
        branches = text.count(len({result.branch for result in confirmed}), "candidate")
        reason = f"The target went away with {branches}, but answers on the whole bank are still unchecked."
        return Advice(f"{NOTHING} yet", lapsed + reason, "tooltrial validate", None, confirmed)
    if not status.baseline:
        reason = f"There is no baseline for {findings.base} with this agent, bank and data."
        return Advice(NOTHING, lapsed + reason, "tooltrial baseline")
    if current:
        reason = f"No candidate is confirmed after {text.count(len(current), 'experiment')}."
        return Advice(NOTHING, lapsed + reason)
    reason = "The baseline shows how agents fail, and no candidate has been tried against it."
    return Advice(NOTHING, lapsed + reason, "tooltrial arm run E")


def cautions(findings: Findings, results: list[Comparison]) -> list[str]:
    """What must be read before the advice is taken."""
    said = stand_ins(findings)
    for result in results:
        if harms(result):
            said.append(f"With {result.branch} the target went away, but the agent did worse.")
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
    if any(arm.scripted for arm in findings.arms) or any(each.scripted for each in findings.experiments):
        said.append(SCRIPTED)
    if any(not setting.sandboxed and not setting.simulated for setting in every):
        said.append("Attempts ran without a sandbox, so the agent could have read the answers.")
    return said
