"""The gate and the replay of one commit. They need no target, baseline or agent, and suit any thread."""

from collections.abc import Callable

from tooltrial.candidates import gate
from tooltrial.candidates.exam import steers_building
from tooltrial.candidates.own_tests import Suite
from tooltrial.candidates.repository import Conflict
from tooltrial.evaluator import traps
from tooltrial.experiments.candidate import replays
from tooltrial.experiments.checkup.preflight import fails_to_start
from tooltrial.experiments.lab import Lab
from tooltrial.model.checked import Checked
from tooltrial.model.errors import BuildError
from tooltrial.model.experiment import Refusal
from tooltrial.model.replay import OwnTests
from tooltrial.model.results import Progress


def check(
    lab: Lab,
    commit: str,
    *,
    purpose: str = "",
    by_model: bool = False,
    review: bool = False,
    changes_stdout: bool = False,
    report: Callable[[Progress], object] = lambda progress: None,
) -> Checked:
    """`purpose` is added to the commits' messages. With `review`, a model is asked, once for each diff."""
    try:
        commit = lab.repository.merge(lab.base, commit, f"Merge {commit[:8]}")
    except Conflict as conflict:
        reason = f"It cannot be merged into {lab.config.tool.base}: {conflict}. Rebase it."
        return Checked(
            commit=commit, base=lab.base, refusal=Refusal(verdict="rejected", reason=reason), faults=reason
        )
    if refusal := refused(lab, commit, by_model=by_model):
        return Checked(commit=commit, base=lab.base, refusal=refusal, faults=refusal.reason)
    tests = own_tests(lab, commit)
    with lab.bench(lab.base) as base, lab.bench(commit) as tried:
        results = tuple(traps.result(trap, tried, base) for trap in lab.traps)
    files = tuple(c.path for c in lab.repository.changes(lab.base, commit) if steers_building(c.path))
    replay = replays.of_commit(lab, commit, changes_stdout=changes_stdout)
    rejection = (
        f"It fails its tests: {', '.join(tests.broken)}." if tests and tests.broken else replay.rejection
    )
    replay = replay.model_copy(
        update={"traps": results, "tests": tests, "build_files": files, "rejection": rejection}
    )
    faults = " ".join(filter(None, (rejection, *(objection.reason for objection in replay.objections))))
    return Checked(commit=commit, base=lab.base, replay=replay, faults=faults)


def refused(lab: Lab, commit: str, *, by_model: bool = False) -> Refusal | None:
    """The gate: the diff is allowed, and the tool builds and starts."""
    if refusal := gate.check_diff(lab.repository, lab.exam, lab.base, commit, by_model=by_model):
        return refusal
    try:
        with lab.bench(commit) as bench:
            complaint = fails_to_start(bench)
    except BuildError as error:
        return Refusal(verdict="rejected", reason=f"It does not build: {error}")
    return Refusal(verdict="rejected", reason=f"It does not start: {complaint}") if complaint else None


def own_tests(lab: Lab, commit: str) -> OwnTests | None:
    """Of a commit that has passed the gate."""
    return Suite(lab.config, lab.repository, lab.export, lab.content).judge(lab.base, commit)
