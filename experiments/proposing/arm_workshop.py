"""The workshop: all that one arm can do in a run."""

import functools
from collections.abc import Sequence

from tooltrial.arms import dossier, proposer, traces
from tooltrial.arms.base import ArmError, Survey
from tooltrial.arms.edits import UnusableDraft
from tooltrial.arms.source import Source
from tooltrial.experiments.candidate import pairs, results, screen
from tooltrial.experiments.merging import branches_to_merge, fixes
from tooltrial.experiments.proposing import drafts, proposer_workspace, survey
from tooltrial.experiments.proposing.fixing import Fixing
from tooltrial.experiments.proposing.journal import Journal
from tooltrial.experiments.proposing.proposers import Proposer
from tooltrial.experiments.running import scheduler
from tooltrial.experiments.running.run import Run
from tooltrial.model.arm import Finding, Frontier, Plan
from tooltrial.model.audit import Check
from tooltrial.model.candidate import Candidate
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Price, Slot
from tooltrial.model.fix import Fix
from tooltrial.model.proposal import Brief, Draft, Proposal, Trace
from tooltrial.model.results import Choices, Comparison, ExperimentRecord, Progress
from tooltrial.model.trap import Trap
from tooltrial.router.loop import seed_of


class RunWorkshop:
    """`tooltrial.arms.base.Workshop` says what each public method does."""

    def __init__(
        self, run: Run, seen: Survey, writer: Proposer, places: int, family: int, publish: pairs.Publish
    ) -> None:
        """`places` is how many candidates this arm may take to pairs, and `family` how many the run may."""
        assert run.arm
        self._run, self._lab, self._arm, self._survey = run, run.lab, run.arm, seen
        self._proposer, self._places, self._family = writer, places, family
        self._publish = publish
        self._journal = Journal(run.lab.store.notes, run.id, run.arm)
        self._ready: dict[Proposal, ExperimentRecord] = {}
        self._dropped: list[str] = []
        self.base = run.lab.base
        self.results: dict[int, Comparison] = {}
        self.notes: list[str | Finding | Plan | Frontier] = []
        self.faults: list[str] = []
        """Of the proposer's answers that did not become a commit."""

    @property
    def committed(self) -> bool:
        """Whether any of the proposer's answers became a candidate."""
        return bool(self._ready or self.results)

    def fix(self, traps: Sequence[Trap]) -> list[Fix]:
        if traps:
            Fixing(self._run, self._proposer, traps).run()
        return fixes.standing(self._lab)

    def propose(self, brief: Brief) -> Proposal | None:
        if not brief.lever and len(self._survey.levers) == 1:
            brief = brief.model_copy(update={"lever": self._survey.levers[0]})
        if brief.lever and brief.lever not in self._survey.levers:
            raise ArmError(f"The {brief.lever} is outside the edit surface. Add it to tool.editable.")
        source = survey.source(self._lab, brief.parent.commit if brief.parent else self.base)
        repair = ""
        for _ in range(1 + self._survey.settings.repairs):
            asked = brief.model_dump(exclude={"traces", "method"})
            answer = self._journal.recall(asked, functools.partial(self._ask, brief, source, repair))
            if answer is None:
                self.note(self._run.explained("Not all of its candidates were proposed."))
                return None
            draft = Draft(**answer)
            if not (draft.edits or draft.fault):
                about = f" for {brief.target}" if brief.target else ""
                self.note(f"The proposer offered nothing{about}. {drafts.line(draft.finding)}")
                return None
            try:
                return self._checked(drafts.commit(self._lab, self._survey, brief, draft, source), brief)
            except ProposalStopped as refused:
                fault = survey.redacted(self._lab, str(refused))
            except UnusableDraft as unusable:
                self.faults.append(drafts.line(fault := str(unusable)))
                self._dropped.append(f"{drafts.line(draft.hypothesis)} Not usable: {self.faults[-1]}")
            repair = dossier.repair(fault, draft, source)
        why = drafts.line(fault.partition("\n")[0], 300)
        self.note(f"A proposal was given up, since its repairs ran out: {why}")
        return None

    def screen(self, *proposals: Proposal) -> list[Comparison]:
        self._places -= len(proposals)
        if self._places < 0:
            raise ArmError("It screens more candidates than its scope allows. Raise `candidates` in `scope`.")
        return self._conduct(*((proposal, self._record(proposal)) for proposal in proposals))

    def trial(self, proposal: Proposal, questions: Sequence[str]) -> list[Trace]:
        commit, bank = self._record(proposal).experiment.candidate.commit, {q.id for q in self._lab.bank}
        if unknown := sorted(set(questions) - bank):
            raise ArmError(f"{unknown[0]!r} is not a question of the survey. Take ids from its traces.")
        slots = [
            Slot(
                key=f"trial/{self._lab.fingerprint(commit, self._lab.question(question))}/{self._run.seed}",
                commit=commit,
                question=question,
                seed=seed_of("trial", self._run.seed, question),
            )
            for question in dict.fromkeys(questions)
        ]
        progress = Progress(title=f"Arm {self._arm}: trying {proposal.name}", total=len(slots))
        if len(made := scheduler.attempts(self._run, slots, "trial", progress)) < len(slots):
            raise ArmError(self._run.explained("A trial is unfinished. Run the arm again."))
        return survey.traces_of(self._lab, [made[slot.key] for slot in slots])

    def affordable(self) -> int:
        return int(self._journal.recall("affordable", self._run.affordable))

    def estimate(self, target: str, questions: Sequence[str] = ()) -> Price:
        return survey.estimate(self._lab, target, self._family, Choices(questions=tuple(questions))).expected

    def audit(self) -> tuple[Check, ...]:
        def checks() -> object:
            self._run.report(Progress(title=f"Arm {self._arm}: auditing the base"))
            return [check.model_dump() for check in survey.audit(self._lab, self._survey.traces)]

        return tuple(Check(**fields) for fields in self._journal.recall("audit", checks))

    def confirmed(self) -> set[str]:
        return set(
            self._journal.recall(
                "confirmed", lambda: [c.target for c in branches_to_merge.confirmed(self._lab)]
            )
        )

    def pursue_benefits(self) -> None:
        """Once the arm has ended, what its budget leaves goes to showing that the agent does better."""
        found = pairs.pursue(self._run, self.results.values(), self._publish)
        self.results |= {result.id: result for result in found}

    def note(self, record: str | Finding | Plan | Frontier) -> None:
        if record not in self.notes:
            self.notes.append(record)

    def skill(self, proposal: Proposal | None = None) -> str:
        commit = self._record(proposal).experiment.candidate.commit if proposal else self.base
        return (self._lab.repository.read(commit, self._lab.config.tool.skill) or b"").decode(
            errors="replace"
        )

    def _ask(self, brief: Brief, source: Source, repair: str) -> object:
        """A draft as JSON. None if the budgets could not pay for it, or for one pair to test it."""
        run = self._run
        if run.affordable() < 2:
            run.account.stop(spent=run.account.left() == 0)
            return None
        run.report(Progress(title=f"Arm {self._arm}: {'repairing' if repair else 'proposing'}"))
        tool = self._lab.config.tool
        evidence = traces.evidence(brief.traces, tool, self._survey.settings.context)
        told = dossier.dossier(brief, self._survey, tool, evidence.text, self._earlier(), repair)
        replay = functools.partial(self._replay, brief, source)
        with proposer_workspace.opened(self._lab, source, evidence.calls, replay) as space:
            transcript = self._proposer.converse(proposer.prompt(tool.name, told, brief.method), space)
            draft = proposer.draft(transcript, source, space)
        return None if transcript.ending == "budget" and not draft.edits else draft.model_dump()

    def _replay(self, brief: Brief, source: Source, draft: Draft) -> str:
        """What the free checks say of edits that are not yet submitted. Nothing is stored."""
        try:
            proposal = drafts.commit(self._lab, self._survey, brief, draft, source)
            record = self._prepared(proposal, brief, review=False)
        except (UnusableDraft, TooltrialError) as error:
            return survey.redacted(self._lab, f"It cannot be tested: {error}")
        return survey.redacted(self._lab, drafts.outcome(record))

    def _prepared(self, proposal: Proposal, brief: Brief, review: bool | None = None) -> ExperimentRecord:
        about = proposal.model_dump(include={"commit", "target", "hypothesis", "principle"})
        candidate = Candidate(branch=proposal.name, arm=self._arm, **about)
        choices = Choices(questions=brief.questions, bank=brief.bank, review=review)
        return screen.prepare(self._lab, candidate, choices, self._run.seed, self._family)

    def _earlier(self) -> list[str]:
        """The study's experiments, this arm's findings, and its proposals that are in no experiment."""
        found = results.comparisons(self._lab)
        tested = {result.commit for result in found}
        lines = [
            f"{r.branch} for {r.target}: {r.hypothesis} "
            f"Verdict{' of the simulated agent' * r.setting.simulated}: {r.verdict}, benefit {r.benefit}. "
            f"{survey.redacted(self._lab, r.reason) if r.stop != 'gate' else 'It failed the gate.'}"
            for r in found
        ]
        noted = [
            *self._lab.store.notes.values(Finding),
            *(note for note in self.notes if isinstance(note, Finding)),
        ]
        untested = [f"Already proposed: {p.hypothesis}" for p in self._ready if p.commit not in tested]
        return [*(f"Finding: {finding.text}" for finding in noted), *lines, *self._dropped, *untested]

    def _checked(self, proposal: Proposal, brief: Brief) -> Proposal:
        """Gate and replay it. One that they stop gets its verdict on record, at no cost."""
        lab, run = self._lab, self._run
        others = [
            old
            for old in lab.store.experiments.all()
            if old.experiment.design and (old.run_id, old.experiment.candidate.arm) != (run.id, self._arm)
            if lab.stands(old) and lab.same_conditions(old)
        ]
        for tried in (old.experiment.candidate for old in (*others, *self._ready.values())):
            if lab.content(tried.commit) == lab.content(proposal.commit):
                raise UnusableDraft(f"These are the very files of {tried.branch}, which has been tried.")
        run.report(Progress(title=f"Arm {self._arm}: gate and replay of {proposal.name}"))
        record = self._prepared(proposal, brief)
        if record.experiment.design is None:
            self._conduct((proposal, record))
        elif objections := drafts.objections(record):  # it could not be confirmed, so it gets no pairs
            self._dropped.append(f"{proposal.hypothesis} Not tested: {objections}")
        else:
            self._ready[proposal] = record
            return proposal
        raise ProposalStopped(drafts.outcome(record))

    def _record(self, proposal: Proposal) -> ExperimentRecord:
        if proposal not in self._ready:
            raise ArmError("It uses a proposal that `propose` did not give it.")
        return self._ready[proposal]

    def _conduct(self, *entries: tuple[Proposal, ExperimentRecord]) -> list[Comparison]:
        records = []
        for proposal, record in entries:
            name = f"tooltrial/{drafts.slug(self._arm)}/{proposal.name}"
            branch = self._lab.repository.branch(name, proposal.commit)
            about = {"branch": branch, "scripted": self._proposer.scripted}
            candidate = record.experiment.candidate.model_copy(update=about)
            records.append(screen.amended(record, candidate=candidate))
        found = pairs.conduct(self._run, records, self._publish) if records else []
        self.results |= {result.id: result for result in found}
        return found


class ProposalStopped(Exception):
    """The gate or the replay stopped a proposal. The message goes back to the proposer."""
