"""The confirmed candidates and the fixes that stand today, merged into one commit to validate."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tooltrial.candidates.repository import Conflict
from tooltrial.experiments.candidate import results
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import fixes
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Validation
from tooltrial.model.results import Comparison, ExperimentRecord, Setting
from tooltrial.router.verdict import judge


class Choice(NamedTuple):
    """What a validation would merge."""

    chosen: list[Comparison]
    """The best evidence comes first. Each has today's name of its branch, and the commit to merge."""
    left_out: dict[str, str]


def confirmed(lab: Lab) -> list[Comparison]:
    """The experiments whose confirmation stands today, with this agent. The best evidence comes first."""
    return choose(lab).chosen


def choose(lab: Lab, branches: Sequence[str] = (), exclude: Sequence[str] = ()) -> Choice:
    """Of all that are confirmed or those named, less those excluded. A name is any ref to the same files."""
    records = lab.store.experiments.all()
    found = [results.comparison(lab, record) for record in records]
    named = {name: lab.repository.resolve(name) for name in branches}
    excluded = {name: _tip(lab, name) for name in exclude}
    tested = {result.branch for result in found}
    for name in excluded.keys() - tested:
        lab.repository.resolve(name)  # its error lists the branches
    chosen, left_out = [], dict[str, str]()
    for record, result in zip(records, found, strict=True):
        if result.verdict != "confirmed" or lab.repository.contains(lab.base, result.commit):
            continue
        branch = next((name for name, tip in named.items() if _holds(lab, tip, result.commit)), result.branch)
        tip = _tip(lab, branch)
        reason = (
            _excluded(lab, branch, result.commit, excluded)
            or ("You did not name it." if named and branch not in named else None)
            or _lapse(lab, record, tip)
            or _contradiction(lab, result, found)
            or _rejudged(lab, record)
        )
        if reason:
            left_out[branch] = reason
        else:
            chosen.append(result.model_copy(update={"branch": branch, "commit": tip}))
    chosen.sort(key=lambda result: (result.benefit != "shown", -result.effect.low, result.id))
    unconfirmed = dict.fromkeys(named, "No experiment has confirmed its files. Run `tooltrial compare`.")
    standing = {result.branch for result in chosen}
    return Choice(chosen, {b: why for b, why in (unconfirmed | left_out).items() if b not in standing})


def merged(
    lab: Lab, branches: Sequence[str] = (), exclude: Sequence[str] = (), dropped: Mapping[str, str] = {}
) -> Validation:
    """A validation without its plan. `dropped` says why each fix that did harm is left out."""
    chosen, left_out = choose(lab, branches, exclude)
    proven = []
    for fix in fixes.proposed(lab):
        left_out.pop(fix.branch, None)
        reason = (
            ("You excluded it." if fixes.is_named(lab, fix, exclude) else None)
            or ("You did not name it." if branches and fix.branch not in branches else None)
            or dropped.get(fix.branch)
            or fixes.lapse(lab, fix)
        )
        if reason:
            left_out[fix.branch] = reason
            chosen = [result for result in chosen if result.branch != fix.branch]
        elif all(result.branch != fix.branch for result in chosen):
            proven.append(fix)
    if refused := [name for name in branches if name in left_out and name not in (*exclude, *dropped)]:
        raise TooltrialError(f"{refused[0]} cannot be validated. {left_out[refused[0]]}")
    commit, names, conflicts = lab.base, [], {}
    for branch, tip in dict.fromkeys((result.branch, result.commit) for result in chosen):
        try:
            commit = lab.repository.merge(commit, tip, f"Merge {branch}")
            names.append(branch)
        except Conflict as conflict:
            conflicts[branch] = conflict.paths
    stacked, stuck = fixes.stack(lab, proven, commit)
    for branch, paths in (conflicts := conflicts | stuck).items():
        left_out[branch] = f"It conflicts in {', '.join(paths)} with what comes before it in the merge."
    if not (names or stacked):
        reasons = "".join(f"\n{branch}: {reason}" for branch, reason in left_out.items())
        raise TooltrialError(
            f"No candidate is confirmed against {lab.config.tool.base} as it is now, so there is nothing to "
            f"validate. Run `tooltrial compare` or `tooltrial arm run` first.{reasons}"
        )
    return Validation(
        base=lab.base,
        commit=stacked[-1].commit if stacked else commit,
        merged=(*names, *(fix.branch for fix in stacked)),
        fixes=tuple(stacked),
        conflicts=conflicts,
        left_out=left_out,
        experiments=tuple(result.id for result in chosen if result.branch in names),
    )


def _excluded(lab: Lab, branch: str, commit: str, excluded: Mapping[str, str | None]) -> str | None:
    """`excluded` holds the tip of each name, if it still has one."""
    tips = {name: tip for name, tip in excluded.items() if tip}
    if branch in excluded or any(_holds(lab, tip, commit) for tip in tips.values()):
        return "You excluded it."
    for name, tip in tips.items():
        if lab.repository.contains(commit, tip) and not lab.repository.contains(lab.base, tip):
            return f"It is built on {name}, which you excluded."
    return None


def _lapse(lab: Lab, record: ExperimentRecord, tip: str | None) -> str | None:
    """Why a confirmation does not describe today's base, this agent, or the branch as it is now."""
    commit = record.experiment.candidate.commit
    if not lab.stands(record):
        return f"{lab.config.tool.base} has changed since it was confirmed. Run `tooltrial compare` again."
    if not _same_agent(record.setting, today := lab.setting(commit)):
        return (
            f"It was confirmed with {_agent(record.setting)}, not with {_agent(today)}. "
            f"Run `tooltrial replicate {record.experiment.id}` with this agent."
        )
    if tip is None:
        return "The branch no longer exists. If it was renamed, give `tooltrial validate` its new name."
    if not _holds(lab, tip, commit):
        return f"The branch has changed since {commit[:8]} was confirmed. Run `tooltrial compare` again."
    return None


def _rejudged(lab: Lab, record: ExperimentRecord) -> str | None:
    """A stored verdict may come from a rule that was wrong. Raises if its attempts need `regrade`."""
    experiment = record.experiment
    lab.current(list(lab.store.experiments.entries(experiment.pairs).values()))
    if (today := judge(experiment)).verdict == "confirmed":
        return None
    return f"By today's rule, experiment {experiment.id} is {today.verdict}. {today.reason}"


def _contradiction(lab: Lab, result: Comparison, found: Sequence[Comparison]) -> str | None:
    """Harm counts with any real agent. Replications that end unconfirmed must be outnumbered."""
    counting = (other for other in found if result.setting.simulated or not other.setting.simulated)
    for other in counting:
        harmful = other.stop == "harm" or other.answers.high < 0
        if harmful and lab.content(other.commit) == lab.content(result.commit):
            why = other.reason if other.stop == "harm" else other.benefit_reason
            return f"Experiment {other.id} showed harm. {why}".strip()
    first = result.replicates or result.id
    replications = [
        other
        for other in found
        if other.replicates == first and _same_agent(other.setting, result.setting)
        if other.stop != "unfinished" and other.verdict != "invalid"
    ]
    against = [other for other in replications if other.verdict != "confirmed"]
    if against and 2 * len(against) >= len(replications):
        return (
            f"Its replication, experiment {against[-1].id}, ended {against[-1].verdict}. It stands again "
            "once most of its replications confirm it."
        )
    return None


def _same_agent(one: Setting, other: Setting) -> bool:
    return (one.agent, one.kind, one.model) == (other.agent, other.kind, other.model)


def _agent(setting: Setting) -> str:
    return f"agent {setting.agent} ({', '.join(filter(None, (setting.kind, setting.model)))})"


def _tip(lab: Lab, ref: str) -> str | None:
    try:
        return lab.repository.resolve(ref)
    except TooltrialError:
        return None


def _holds(lab: Lab, tip: str, tested: str) -> bool:
    """Whether merging a ref into the base gives the same files as merging the commit that was tested."""
    if tip == tested:
        return True
    try:
        one, other = (lab.repository.merge(lab.base, commit, "Merge") for commit in (tip, tested))
    except Conflict:
        return False
    return lab.content(one) == lab.content(other)
