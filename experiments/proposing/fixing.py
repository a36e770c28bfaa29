"""From traps to fixes. Proposers work side by side, and each commit that they submit is proven with no agent.

Each step is stored as it happens, so what is left to do follows from the store.
"""

import re
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from tooltrial.agents.prompt import clip
from tooltrial.arms import trap_prompt
from tooltrial.arms.edits import UnusableDraft
from tooltrial.candidates.exam import is_test
from tooltrial.candidates.picking import pick
from tooltrial.candidates.repository import Conflict
from tooltrial.evaluator import traps as tests
from tooltrial.experiments.candidate import checking
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import fixes
from tooltrial.experiments.proposing import drafts, proposer_workspace, survey
from tooltrial.experiments.running.run import Run
from tooltrial.model.arm import Handled
from tooltrial.model.base import digest
from tooltrial.model.errors import OverBudget
from tooltrial.model.fix import Fix
from tooltrial.model.proposal import Draft
from tooltrial.model.results import Progress
from tooltrial.model.trap import HARMS, Trap
from tooltrial.system import processes

if TYPE_CHECKING:
    from tooltrial.experiments.proposing.proposers import Proposer

BATCH = 6
"""The most traps in one conversation."""
PROPOSING = 0.6
"""The part of what is left that proposers may take at once. The rest is for reviewing their commits."""
ENOUGH = 1.2
"""USD with which a conversation can finish. So a small budget goes to the worst traps, and not to all."""


def unfixed(lab: Lab) -> list[Handled]:
    """The latest on each trap that no standing fix removes, the worst first."""
    done = {result.trap for fix in fixes.standing(lab) for result in fix.traps}
    left = sorted((trap for trap in lab.traps if trap.id not in done), key=lambda t: HARMS.index(t.harm))
    latest = ([Handled(trap=trap.id, outcome="unreached"), *_history(lab, trap)][-1] for trap in left)
    return [each for each in latest if each.outcome != "gone"]


def waiting(lab: Lab) -> list[Trap]:
    """The traps on which there is work to do, the worst first."""
    known = {trap.id: trap for trap in lab.traps if not lab.config.tool.installed}
    return [
        known[each.trap]
        for each in unfixed(lab)
        if each.trap in known and each.outcome in ("unreached", "submitted", "refused")
        if sum(old.outcome == "refused" for old in _history(lab, known[each.trap])) <= lab.config.arms.repairs
    ]


def batches(traps: Iterable[Trap], programs: Sequence[str]) -> list[list[Trap]]:
    """Traps of one command stay together, since they share the code to read, and may share a cause."""
    command = re.compile(rf"\b(?:{'|'.join(map(re.escape, programs))})(?: [a-z][\w-]*)?")
    groups: dict[str, list[Trap]] = {}
    for trap in traps:
        groups.setdefault("".join(command.findall(trap.call)[:1]), []).append(trap)
    found: list[list[Trap]] = []
    for part in (group[at : at + BATCH] for group in groups.values() for at in range(0, len(group), BATCH)):
        if roomy := [batch for batch in found if len(batch) + len(part) <= BATCH]:
            roomy[0] += part
        else:
            found.append(part)
    return found


class Fixing:
    def __init__(self, run: Run, proposer: "Proposer", wanted: Sequence[Trap]) -> None:
        self._run, self._lab, self._proposer = run, run.lab, proposer
        self._traps = {trap.id: trap for trap in wanted}
        self._source = survey.source(run.lab, run.lab.base)
        self._accepting = threading.Lock()

    def run(self) -> None:
        """In waves, until no trap waits, the budget ends, or a wave gets nowhere."""
        lab, run = self._lab, self._run
        before = None
        with ThreadPoolExecutor(run.pace.width) as pool, processes.interrupting(), suppress(OverBudget):
            list(pool.map(self._prove, self._submitted(self._traps)))
            list(pool.map(self._pass_over_if_gone, self._waiting()))
            while (now := unfixed(lab)) != before:
                before, left = now, run.account.left()
                work = batches(self._waiting(), lab.config.tool.on_path)
                width = len(work) if left is None else max(int(PROPOSING * left / ENOUGH), 1)
                work = work[: min(width, run.pace.width)]
                each = left and work and PROPOSING * left / sum(map(len, work))
                list(pool.map(self._work, work, [each * len(batch) if each else None for batch in work]))

    def _waiting(self) -> list[Trap]:
        return [trap for trap in waiting(self._lab) if trap.id in self._traps]

    def _pass_over_if_gone(self, trap: Trap) -> None:
        """A fix for it may have been merged since it was found."""
        lab = self._lab
        had_fix = any(each.trap == trap.id for fix in lab.store.notes.values(Fix) for each in fix.traps)
        with lab.bench(lab.base) as base:
            now = tests.trial(trap, trap.call, base, base)
            if tests.is_fixed(trap, now, base) or (had_fix and tests.guidance(trap, now, base, base)):
                self._record([trap.id], "gone")

    def _work(self, batch: Sequence[Trap], usd: float | None) -> None:
        lab, tool = self._lab, self._lab.config.tool
        self._say(f"Working on {', '.join(ids := [trap.id for trap in batch])}")
        log = lab.repository.git("log", "-8", "--no-merges", "--format=%s", lab.base)
        told = {trap: self._evidence(trap) for trap in batch}
        prompt = trap_prompt.prompt(tool, self._source, log, told, 5 + 2 * len(batch))
        with proposer_workspace.for_traps(lab, self._source, batch, lambda d: self._submit(ids, d)) as space:
            transcript = self._proposer.converse(prompt, space, usd)
        said, submitted = trap_prompt.left(transcript.final), self._submitted(ids)
        for id_ in (id_ for id_ in ids if not any(id_ in each for each in submitted.values())):
            if id_ in said or transcript.ending == "finished":
                kind, why = said.get(id_, ("open", f"The proposer submitted nothing. {transcript.final}"))
                self._record([id_], kind, drafts.line(why))
        with ThreadPoolExecutor(self._run.pace.width) as pool:  # each proof waits twice for the reviewer
            list(pool.map(self._prove, submitted))

    def _evidence(self, trap: Trap) -> str:
        lab = self._lab
        with lab.bench(lab.base) as base:
            made = tests.trial(trap, trap.call, base, base)
        seen = f"It prints: {clip(made.printed, 700) or 'nothing'}"
        seen += "".join(f"\nIts requests:\n{call.traffic(1500)}" for call in made.calls[-1:] if call.requests)
        last = _history(lab, trap)[-1:]
        if not (last and last[0].commit):
            return seen
        why, diff = survey.redacted(lab, last[0].reason), lab.repository.diff(lab.base, last[0].commit)
        return f"{seen}\nThis commit for it was refused, and is not in the folder. {why}\n{clip(diff, 6000)}"

    def _submit(self, batch: Sequence[str], draft: Draft) -> str:
        """The checks that ask no reviewer. The proposer waits for them."""
        lab, ids = self._lab, draft.target.replace(",", " ").split()
        taken = {id_ for each in self._submitted(batch).values() for id_ in each}
        try:
            if not (ids and set(ids) <= set(batch) - taken and draft.hypothesis.strip()):
                free = " ".join(id_ for id_ in batch if id_ not in taken)
                raise UnusableDraft(f"Give the commit's message on stdin, and name some of: {free}")
            commit = drafts.own_commit(lab, draft, self._source)
            self._check_alone(commit, ids)
            with self._accepting:
                self._check_beside_others(commit)
                lab.repository.keep(commit)
                self._record(ids, "submitted", commit=commit)
        except UnusableDraft as refused:
            return survey.redacted(lab, f"REFUSED. {clip(str(refused), 5000)}")
        return f"{proposer_workspace.ACCEPTED} The folder is back at the base."

    def _check_alone(self, commit: str, ids: Sequence[str]) -> None:
        lab = self._lab
        if refusal := checking.refused(lab, commit, by_model=True):
            raise UnusableDraft(refusal.reason)
        with lab.bench(lab.base) as base, lab.bench(commit) as tried:
            for result in (tests.result(self._traps[id_], tried, base) for id_ in ids):
                if result.outcome == "open":
                    raise UnusableDraft(
                        f"The test of {result.trap} fails after its call, and after any command that is "
                        f"printed. The call prints: {result.now or 'nothing'}"
                    )
        own = checking.own_tests(lab, commit)
        if own and (own.broken or own.dropped):
            raise UnusableDraft(f"It fails {', '.join((*own.broken, *own.dropped)[:10])}, {own.output}")
        if own and not own.proving and any(map(is_test, self._source.files)):
            raise UnusableDraft("It adds no test that passes with it, and fails on the base.")

    def _check_beside_others(self, commit: str) -> None:
        lab = self._lab
        for other in (*(fix.commit for fix in fixes.standing(lab)), *self._submitted(self._traps)):
            try:
                pick(lab.repository, other, commit)
            except Conflict as conflict:
                diff = lab.repository.diff(lab.base, other, *conflict.paths)
                raise UnusableDraft(
                    f"It conflicts with this commit. Keep clear of its lines:\n{diff}"
                ) from None

    def _prove(self, commit: str) -> None:
        """The replay, with the reviewer. A commit that passes becomes a fix, on a branch of its own."""
        lab, ids = self._lab, self._submitted(self._traps)[commit]
        title = drafts.line(lab.repository.git("log", "-1", "--format=%s", commit))
        aimed = [self._traps[id_] for id_ in ids]
        checked = checking.check(lab, commit, by_model=True, review=not self._proposer.scripted, traps=aimed)
        replay = checked.replay
        gone = tuple(r for r in (replay.traps if replay else ()) if r.outcome != "open")
        if checked.faults or not replay or len(gone) < len(ids):
            if self._run.account.left() == 0:
                raise OverBudget("The reviewer may not have finished, so the commit stays submitted.")
            why = checked.faults or "A trap's test does not pass each time."
            shown = drafts.changed([each for each in (replay.distinct if replay else ()) if not each.allowed])
            self._record(ids, "refused", f"{why}\n{shown}".strip(), commit)
            return self._say(f"Refused: {title}. {drafts.line(checked.faults, 300)}")
        name = f"tooltrial/{drafts.slug(self._run.arm or '')}/{drafts.slug(ids[0])}"
        branch, scripted = lab.repository.branch(name, commit), self._proposer.scripted
        fix = Fix(branch=branch, commit=commit, title=title, traps=gone, replay=replay, scripted=scripted)
        lab.store.notes.add(self._run.id, fix, self._run.arm)
        self._record(ids, "open", f"Its fix, {branch}, has since been changed or removed.")
        self._say(f"{branch}: {', '.join(f'{each.trap} is {each.outcome}' for each in gone)}")

    def _submitted(self, among: Iterable[str]) -> dict[str, list[str]]:
        """The commits that wait for their proof, each with its traps."""
        found: dict[str, list[str]] = {}
        for id_ in among:
            for last in _history(self._lab, self._traps[id_])[-1:]:
                if last.outcome == "submitted" and last.commit:
                    found.setdefault(last.commit, []).append(id_)
        return found

    def _record(self, ids: Iterable[str], outcome: str, reason: str = "", commit: str | None = None) -> None:
        for id_ in ids:
            about = _about(self._lab, self._traps[id_])
            handled = Handled(trap=id_, about=about, outcome=outcome, reason=reason, commit=commit)
            self._lab.store.notes.add(self._run.id, handled, self._run.arm)

    def _say(self, note: str) -> None:
        self._run.report(Progress(title=f"Arm {self._run.arm}: fixing traps", note=note))


def _history(lab: Lab, trap: Trap) -> list[Handled]:
    about = _about(lab, trap)
    return [each for each in lab.store.notes.values(Handled) if each.about == about]


def _about(lab: Lab, trap: Trap) -> str:
    return digest(trap.model_dump(), lab.content(lab.base))
