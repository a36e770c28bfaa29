"""The gate and the replay of one commit. They need no target, baseline or agent, and suit any thread."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tooltrial.agents import ask
from tooltrial.candidates import gate
from tooltrial.candidates.build import built_folder
from tooltrial.candidates.exam import is_test, steers_building
from tooltrial.candidates.own_tests import WHOLE, Suite
from tooltrial.candidates.repository import Conflict
from tooltrial.experiments.candidate import approvals, cases, changes, exam_changes, outcomes, replays
from tooltrial.experiments.candidate.replays import Builds
from tooltrial.experiments.candidate.review import Opinion, Reviewer
from tooltrial.experiments.checkup.preflight import fails_to_start
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import ledger
from tooltrial.experiments.running.lock import Report
from tooltrial.model.checked import Checked
from tooltrial.model.errors import BuildError
from tooltrial.model.experiment import Refusal
from tooltrial.model.replay import Change, ChangeKind, OwnTests, Replay
from tooltrial.model.results import Limits, Progress
from tooltrial.model.trap import Trap
from tooltrial.router import replay
from tooltrial.router.replay import helps, objections
from tooltrial.router.replay.contract import Replayed
from tooltrial.router.replay.sides import identity

NAMED = 20
"""The most changes or tests that a rejection spells out. The replay lists them all."""


@dataclass(frozen=True)
class _Terms:
    purpose: str
    by_model: bool
    review: bool
    changes_stdout: bool
    traps: Sequence[Trap]
    part_of: str | None


def check(
    lab: Lab,
    commit: str,
    *,
    purpose: str = "",
    by_model: bool = False,
    review: bool = False,
    changes_stdout: bool = False,
    traps: Sequence[Trap] = (),
    part_of: str | None = None,
    report: Report = lambda progress: None,
) -> Checked:
    """`purpose` adds to the commits' messages. With `review`, an open run pays a model, once for a diff.

    With `traps`, only those get a result. The calls of the others are still replayed.
    """
    said = lab.repository.messages(lab.base, commit)
    review = review and ask.available(lab.config)
    purpose = said if purpose in said else f"{purpose}\n\n{said}"
    terms = _Terms(purpose, by_model, review, changes_stdout, traps or lab.traps, part_of)
    report(Progress(title="Building"))
    try:
        commit = merged(lab, commit)
        refusal = refused(lab, commit, by_model=by_model)
    except Conflict as conflict:
        reason = f"It cannot be merged into {lab.config.tool.base}: {conflict}. Rebase it."
        refusal = Refusal(verdict="rejected", reason=reason)
    if refusal:
        return Checked(commit=commit, base=lab.base, refusal=refusal, faults=refusal.reason)
    if lab.config.tool.test:
        report(Progress(title="Running the repository's tests"))
    tests = own_tests(lab, commit)
    with replays.opened(lab, lab.base, commit, report) as builds:
        found = _replay(builds, tests, terms, report)
    approvals.offer(lab, found.distinct)
    faults = " ".join(filter(None, (found.rejection, *(objection.reason for objection in found.objections))))
    return Checked(commit=commit, base=lab.base, replay=found, faults=faults)


def repeats(lab: Lab, commit: str, part_of: str, change: Change) -> bool:
    """Whether a part of a merge has a change that the merge's reviewer found. Only that call is run."""
    with replays.opened(lab, lab.base, commit) as builds:
        made, _ = cases.of_reviewer(builds, Reviewer(builds, "", False, part_of).commands())
        return any(
            change.id == changes.id_of(change.subject, builds.sides.compare(case.call))
            for case in made
            if case.call.argv == change.argv
        )


def merged(lab: Lab, commit: str) -> str:
    """A commit as it would be after its merge into the base. Raises Conflict."""
    return lab.repository.merge(lab.base, commit, f"Merge {commit[:8]}")


def reviewing(lab: Lab, wanted: bool, given: Limits) -> AbstractContextManager[ledger.Account | None]:
    """A run to pay for a review, where the command has none of its own."""
    if wanted:
        ask.required(lab.config, "A review")
    return ledger.run(lab, "review", given) if wanted else nullcontext()


def is_reviewed(lab: Lab) -> bool:
    """Whether a run asks the reviewer unbidden. One whose agent is simulated spends nothing."""
    kind = lab.agent.kind
    return kind in ("claude", "codex") or (kind != "simulated" and lab.config.model is not None)


def refused(lab: Lab, commit: str, *, by_model: bool = False) -> Refusal | None:
    """The gate: the diff is allowed, and the tool builds and starts."""
    if refusal := gate.check_diff(lab.repository, lab.exam, lab.base, commit, by_model=by_model):
        return refusal
    _built(lab, lab.base)  # that the base does not build is no fault of the branch's
    try:
        _built(lab, commit)
        with lab.bench(commit) as bench:
            complaint = fails_to_start(bench)
    except BuildError as error:
        return Refusal(verdict="rejected", reason=f"It does not build: {error}")
    return Refusal(verdict="rejected", reason=f"It does not start: {complaint}") if complaint else None


def own_tests(lab: Lab, commit: str) -> OwnTests | None:
    """Of a commit that has passed the gate."""
    return suite(lab).judge(lab.base, commit)


def suite(lab: Lab) -> Suite:
    return Suite(lab.config, lab.repository, partial(_built, lab), lab.content)


def _built(lab: Lab, commit: str) -> Path:
    return built_folder(lab.config, lab.export(commit), lab.export(lab.base))


def _replay(builds: Builds, tests: OwnTests | None, terms: _Terms, report: Report) -> Replay:
    lab, commit = builds.lab, builds.tried.build.commit
    baseline = lab.store.attempts.load([entry.id for entry in lab.baseline_entries()])
    paths = [change.path for change in lab.repository.changes(lab.base, commit)]
    of_bank = list(exam_changes.of_bank(builds, lab.bank, baseline))
    recorded, studied = cases.of_baseline(builds, baseline), cases.of_study(builds)
    listed = cases.of_help(builds, studied)
    reviewer = Reviewer(builds, terms.purpose, terms.review, terms.part_of)
    if terms.review:
        report(Progress(title="Reviewing the diff"))
    reviewed, idle = cases.of_reviewer(builds, reviewer.commands())
    pages = builds.changed_help(helps.asked_for([case.call for case in recorded]))
    every = [*recorded, *studied, *reviewed, *(Replayed(call, "help") for call in pages)]
    every += [Replayed(each.call, "help", option=each.option) for each in listed]
    compared = builds.compare_all((case.call for case in every), "Replaying")
    every += (witnesses := cases.of_witnesses(recorded, compared))
    compared |= builds.compare_all(case.call for case in witnesses)
    rulings = changes.ruled(
        builds, every, compared, "" if terms.by_model else _proof(lab, commit, paths, tests)
    )

    of_calls = [
        (change, ruling) for changed, ruling in rulings for change in changes.listed(lab, changed, ruling)
    ]
    fixes = any(ruling.kind in ("fixed", "guided") for _, ruling in rulings)
    proven = fixes or bool(tests and tests.proving and tests.gained > 0)
    of_tests = list(exam_changes.of_tests(tests, proven))
    approved = approvals.approved(lab, None if terms.by_model else commit)
    open_ = {c.id: c for c in (*(change for change, ruling in of_calls if not ruling.final), *of_tests)}
    judged = reviewer.judge([change for id_, change in open_.items() if id_ not in approved])
    found = [
        *(change for change, _ in of_calls),
        *of_bank,
        *of_tests,
        *exam_changes.of_guides(builds, terms.by_model),
    ]
    found = [_settled(change, judged.get(change.id), approved, terms, proven) for change in found]

    line, guidance = lab.config.tool.line, changes.guidance(builds, rulings)
    whole = [case for case in recorded if compared[identity(case.call)].whole]
    touched = {c.attempt for c in found} | {
        c.attempt for c in recorded if not compared[identity(c.call)].whole
    }
    timed = {identity(case.call): case.call for case in reversed(every)}
    guards = (
        objections.slow(((call, compared[key]) for key, call in timed.items()), builds.sides, line),
        objections.flood(rulings, line),
        objections.false_message(rulings, line),
    )
    result = Replay(
        calls=len(recorded),
        compared=len(whole),
        other_calls=len(compared.keys() - {identity(case.call) for case in recorded}),
        changes=found,
        traps=builds.each(lambda trap: outcomes.trap_result(builds, trap), terms.traps),
        tests=tests,
        build_files=list(filter(steers_building, paths)),
        reviewer=reviewer.name,
        guidance=guidance,
        reach=replay.reach(baseline, touched, guidance),
        objections=list(filter(None, guards)),
    )
    unreached = cases.unreached(builds, listed, [case.call for case in (*recorded, *studied, *reviewed)])
    not_run = (*_not_run(builds, result), *dict.fromkeys(reviewer.faults), *idle, *unreached)
    rejection = " ".join(_rejections(result, terms, open_.keys())) or None
    return result.model_copy(update={"not_run": not_run, "rejection": rejection})


def _proof(lab: Lab, commit: str, paths: Sequence[str], tests: OwnTests | None) -> str:
    """The names and the new lines of the tests that pass only on the branch. An undoing adds no test."""
    if not tests or not tests.proving or (tests.dropped and tests.gained <= 0):
        return ""
    changed = list(filter(is_test, paths))
    diff = lab.repository.diff(lab.base, commit, *changed) if changed else ""
    return "\n".join((*tests.proving, *(line for line in diff.splitlines() if line.startswith("+"))))


def _settled(
    change: Change, opinion: Opinion | None, approved: set[str], terms: _Terms, proven: bool
) -> Change:
    """The user has the last word, and the reviewer the one before."""
    kind, why = change.kind, change.why
    if opinion and (opinion.verdict != "allow" or kind in ("other", "same-cause", "tested")):
        kind, why = _judged(change, opinion, proven), f"The reviewer: {opinion.why[:600]}"
    if change.id in approved:
        kind, why = "approved", "You approved it."
    elif kind == "other" and terms.changes_stdout and set(change.parts) - {"stderr"} == {"stdout"}:
        kind = "declared"
    return change.model_copy(update={"kind": kind, "allowed": kind != "other", "why": why})


def _judged(change: Change, opinion: Opinion, proven: bool) -> ChangeKind:
    """Only a `proven` fix may have a side effect, and only on a made-up call or one that is allowed."""
    if opinion.verdict == "allow":
        return "intended"
    bearable = proven and (change.allowed or change.source in ("help", "reviewer"))
    return "side-effect" if opinion.verdict == "side-effect" and bearable else "other"


def _rejections(found: Replay, terms: _Terms, open_: Collection[str]) -> Iterator[str]:
    """A model may judge only the changes that are `open_`."""
    if found.tests and (broken := found.tests.broken):
        named = f": {', '.join(broken[:NAMED])}{_more(broken)}."
        yield f"It fails the repository's own tests{f', {found.tests.output}' if WHOLE in broken else named}"
    if terms.by_model and found.build_files:
        yield f"A model may not change CI, dependencies or build scripts: {', '.join(found.build_files)}."
    if refused_ := [change for change in found.distinct if not change.allowed]:
        shown = (f"`{c.subject[:200]}` ({c.id}): {c.why.removesuffix('.')}" for c in refused_[:NAMED])
        yield f"Not allowed: {'; '.join(shown)}{_more(refused_)}."
        if not terms.by_model:
            may_help = not found.reviewer and all(change.id in open_ for change in refused_)
            other_way = ", or have a model judge them with --review" * may_help
            yield f"Approve each one that you mean with `tooltrial accept changes ID`{other_way}."


def _more(items: Sequence[object]) -> str:
    return f", and {len(items) - NAMED} more" * (len(items) > NAMED)


def _not_run(builds: Builds, found: Replay) -> Iterator[str]:
    if not found.tests:
        unnamed = "tool.test fails on the base, and its output names no test that passes"
        why = unnamed if builds.lab.config.tool.test else "the study has no tool.test"
        yield f"The repository's own tests do not count, since {why}."
    elif found.tests.failing:
        yield f"{found.tests.failing} of the repository's tests fail on the base too, and so guard nothing."
    if not found.reviewer:
        yield "No model reviewed the diff, so code that none of these calls reaches was not run."
    if not found.calls:
        yield "No calls of agents were replayed, since the base has no baseline."
    elif missed := found.calls - found.compared:
        yield f"{missed} of the baseline's {found.calls} calls could not be run again or compared in full."
    if builds.logs:
        yield f"What calls add to {', '.join(builds.logs)} was not compared, since it grows as a log does."
