"""The fixes that stand today, stacked as one commit each."""

from collections.abc import Sequence

from tooltrial.candidates.picking import pick
from tooltrial.candidates.repository import Conflict
from tooltrial.evaluator import traps
from tooltrial.experiments.lab import Lab
from tooltrial.model.fix import Fix
from tooltrial.model.trap import HARMS


def proposed(lab: Lab) -> list[Fix]:
    """Those for a trap that the base still has, the most harmful first."""
    known = {trap.id: trap for trap in lab.traps}

    def needed(fix: Fix) -> bool:
        own = [known[each.trap] for each in fix.traps if each.trap in known]
        if not own or not lab.repository.has(fix.commit):
            return False
        if lab.content(f"{fix.commit}^") == lab.content(lab.base):
            return True
        with lab.bench(lab.base) as base:  # it may have been merged, in any form
            tried = ((trap, traps.trial(trap, trap.call, base, base)) for trap in own)
            return not all(traps.is_fixed(*now, base) or traps.guidance(*now, base, base) for now in tried)

    def harm(fix: Fix) -> int:
        return min(HARMS.index(known[each.trap].harm) for each in fix.traps if each.trap in known)

    return sorted(filter(needed, {fix.branch: fix for fix in lab.store.notes.values(Fix)}.values()), key=harm)


def lapse(lab: Lab, fix: Fix) -> str | None:
    """Why a fix no longer counts, if the user has removed or changed its branch."""
    if fix.branch not in lab.repository.branches():
        return "The branch no longer exists."
    if lab.content(lab.repository.resolve(fix.branch)) != lab.content(fix.commit):
        return f"The branch has changed since {fix.commit[:8]} was proven. Run `tooltrial check` on it."
    return None


def standing(lab: Lab) -> list[Fix]:
    return [fix for fix in proposed(lab) if not lapse(lab, fix)]


def is_named(lab: Lab, fix: Fix, refs: Sequence[str]) -> bool:
    """By its branch, or by the commit that it became in a stack."""

    def message(ref: str) -> str:
        return str(lab.repository.git("log", "-1", "--format=%B", lab.repository.resolve(ref), "--"))

    commits = (ref for ref in refs if lab.repository.has(ref) and ref not in lab.repository.branches())
    return fix.branch in refs or message(fix.commit) in map(message, commits)


def stack(lab: Lab, fixes: Sequence[Fix], onto: str) -> tuple[list[Fix], dict[str, tuple[str, ...]]]:
    """Each fix with the commit that it becomes; and by branch, the files in conflict of any that cannot."""
    stacked, conflicts = [], {}
    for fix in fixes:
        try:
            onto = pick(lab.repository, onto, lab.repository.resolve(fix.branch))
            stacked.append(fix.model_copy(update={"commit": onto}))
        except Conflict as conflict:
            conflicts[fix.branch] = conflict.paths
    return stacked, conflicts
