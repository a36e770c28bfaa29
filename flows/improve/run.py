"""One `improve`, from the free checks to the pull request."""

from collections.abc import Callable, Sequence
from typing import Any

from tooltrial import examples
from tooltrial.agents import ask
from tooltrial.drafting import bug_report, files, fixture, helps, questions, rules, service
from tooltrial.experiments.checkup import data, preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import branches_to_merge, fixes
from tooltrial.experiments.proposing import fixing
from tooltrial.experiments.running import ledger, lock
from tooltrial.flows.improve import closing, plan
from tooltrial.flows.runs import launch
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import OverBudget, TooltrialError
from tooltrial.model.improved import Consent, Improved, Order
from tooltrial.model.results import Limits, Progress, Validated
from tooltrial.router.plan import NoHeadroom
from tooltrial.system import places

_MORE = "Run `tooltrial improve` with a larger --budget or --max-attempts to go on."
_UNREAD = ("fixture", "rules", "questions")
"""What --yes agrees to."""


class _Short(Exception):
    """It cannot go on, for a reason that is no error."""

    def __init__(self, reason: str, *, resumable: bool = False) -> None:
        super().__init__(reason)
        self.resumable = resumable


class Improving:
    def __init__(
        self,
        study: Any,
        opened: Callable[[], Lab],
        order: Order,
        limits: Limits,
        consent: Callable[[Consent], bool] | None,
        report: lock.Report,
    ) -> None:
        """It goes on with any unfinished one. Each step is a method of `study`, and a run under this."""
        self.study, self.opened, self.consent, self.report = study, opened, consent, report
        lab = opened()
        self.order, self.limits = plan.continued(lab, order, limits)
        about = {"agent": lab.agent_name, "base": lab.base, "arguments": self.order.model_dump(mode="json")}
        earlier = plan.unfinished(lab)
        self.id = earlier.id if earlier else ledger.begin(lab, plan.COMMAND, self.limits, about)
        lab.store.runs.limit(self.id, self.limits)
        self.budget = self.limits.budget or plan.BUDGET
        self.warnings: list[str] = []
        self.validation: Validated | None = None

    @property
    def lab(self) -> Lab:
        """Opened anew, since the steps change the config and the bank."""
        return self.opened()

    def run(self) -> Improved:
        lab, finished = self.lab, False
        for part in plan.described(lab, self.order, self.budget):
            self.report(
                Progress(title=f"The plan, within ${self.budget:,.2f}", note=f"  {part.what}: {part.plan}")
            )
        lab.store.runs.update(self.id, "running")
        try:
            with ledger.charging(lab, self.id) as self.account:
                self._prepare()
                self._find_traps()
                self._fill_the_bank()
                with launch.prefect(lab, self.report):
                    if (stopped := lock.interrupted(lab)) and stopped.parent_id == self.id:
                        launch.resume(lab, self.report)
                    self._measure()
                    self._arms()
                    reason, finished = self._validate(), not self._work_is_left()
        except _Short as short:
            reason, finished = str(short), not short.resumable
        except NoHeadroom:
            reason, finished = "No trap is known, and the agent had no trouble. Add harder questions.", True
        except OverBudget:
            reason = f"The budget is spent. {_MORE}"
        finally:
            lab.store.runs.update(self.id, "finished" if finished else "stopped")
        return closing.result(self.lab, self.id, reason, self.validation, self.warnings)

    def _prepare(self) -> None:
        """All that is free to check comes before anything is spent."""
        config = self.lab.config
        tool, has_model = config.tool, ask.assistant(config) is not None
        if has_model and not (places.sandboxed(config) or config.run.allow_unsandboxed):
            question = "There is no sandbox. May a model run commands that can read and change your files?"
            how = f"Install bubblewrap, or set `allow_unsandboxed = true` under [run] in {CONFIG}."
            self._require(Consent(what="no-sandbox", question=question, how=how))
            files.allow_unsandboxed(config.folder)
        preflight.check_program(self.lab)
        preflight.check_price(self.lab, self.limits.max_attempts)
        self._find_its_service()
        if self.lab.config.kind == "read-only" and not tool.read_only:
            self._give_it_data()
        preflight.check_commands((lab := self.lab).config)
        self.report(Progress(title=f"Checking that {tool.name} can read its data"))
        with lab.bench(lab.base) as bench:
            preflight.check_start(lab, bench)
            data.check(lab, bench)

    def _find_its_service(self) -> None:
        if service.unwatched((lab := self.lab).config):
            with lab.bench(lab.base) as bench:
                service.propose(lab, bench, helps.read_only(bench))
        if found := self.lab.config.proposed_service:
            question = "May the tool read from this service? Its answers are recorded, and writes refused."
            how = "Run `tooltrial accept service`, or put tool.hosts in place of [proposed_service]."
            self._require(Consent(what="service", question=question, items=found.lines, how=how))
            service.accept(self.lab.config)

    def _give_it_data(self) -> None:
        """A fixture that the model makes, or else the user's real data, which it may only read."""
        tool = self.lab.config.tool
        how = f"Give it tool.fixture or tool.home in {CONFIG}, or run `tooltrial accept commands`."
        question = f"There is no fixture. Shall the model make one, with the commands of {tool.name}?"
        offer = Consent(what="fixture", question=question, how=f"Pass --yes. Or: {how}")
        if "fixture" in plan.steps(self.lab, self.order) and self._agrees(offer):
            self.report(Progress(title="Making a fixture"))
            with ledger.run(lab := self.lab, "fixture", self._left("fixture")):
                fixture.make(lab)
        elif tool.proposed_read_only:
            question = f"The agent works on your real data. Do these commands of {tool.name} only read?"
            self._require(Consent(what="commands", question=question, items=tool.proposed_read_only, how=how))
            self.study.accept_commands()

    def _find_traps(self) -> None:
        lab = self.lab
        if "reproduce" in (left := plan.steps(lab, self.order)):
            self.report(Progress(title="Reproducing the report"))
            if why := bug_report.reproduce(lab, self.order.report, self._left("reproduce")):
                raise _Short(f"The report could not be reproduced. {why}")
        elif "learn" in left:
            self.warnings += self.study.learn(**self._left("learn").model_dump()).warnings
        elif not (lab.traps or ask.assistant(lab.config) or rules.waiting(lab.config)):
            for trap in examples.prepared(lab.config.folder, examples.TRAPS).trap:
                lab.store.notes.add(self.id, trap)
        if not self.order.report and (waiting := rules.waiting(lab.config)):
            items = tuple(f"{trap.id}: {trap.why}" for trap in waiting)
            how = f"Read {rules.waiting_file(lab.config)} and run `tooltrial accept rules`, or pass --yes."
            if self._agrees(Consent(what="rules", question="Work on these traps?", items=items, how=how)):
                self.study.accept_rules()

    def _fill_the_bank(self) -> None:
        lab = self.lab
        if ask.assistant(lab.config) and (count := plan.to_draft(lab, self.order)):
            left = self._left("draft")
            self.warnings += self.study.draft(count, budget=left.budget, seed=left.seed).warnings
        sound = [each for each in questions.waiting(lab.config) if questions.DOUBT not in (each.notes or "")]
        items = tuple(f"{each.question} (by: {each.reference or each.check})" for each in sound)
        how = (
            f"Read {questions.waiting_file(lab.config)} and run `tooltrial accept questions`, or pass --yes."
        )
        question = "Add these questions? Their commands will run on copies of the data."
        if sound and self._agrees(Consent(what="questions", question=question, items=items, how=how)):
            self.study.accept_questions()
        preflight.check_bank(self.lab)

    def _measure(self) -> None:
        """A trap needs no baseline. The other arms do, and so does a tool in which no trap is known."""
        lab = self.lab
        if any(map(lab.is_stale, lab.baseline_entries())):
            self.study.regrade()
        left = plan.steps(lab, self.order)
        if "doctor" in left:
            self.study.doctor(**self._left("doctor").model_dump())
        if "baseline" in left or not (lab.traps or lab.baseline_entries()):
            real = lab.agent.kind != "simulated"
            investigate = real and lab.config.investigator.enabled is not False
            limits = self._left("baseline").model_dump()
            self.study.baseline(repeats=1 if real else None, investigate=investigate, **limits)
            if not self.lab.baseline_entries():
                raise _Short(f"The budget does not pay for one attempt. {_MORE}", resumable=True)

    def _arms(self) -> None:
        """Each arm runs once on a base. After that, only what a limit cut short goes on."""
        lab, arms = self.lab, self.order.arms
        tried, waiting = closing.candidates(lab), self._waiting()
        done = {each.arm for each in tried} | {"E" for _ in fixes.standing(lab)}
        if waiting or (lab.baseline_entries() and not self.order.report and set(arms) - done):
            left = plan.for_arms(lab, self._left(), self.budget)
            most, traps = plan.candidates(lab, left, len(arms)), waiting if self.order.report else ()
            ran = self.study.run_arms(arms, candidates=most, traps=traps, **left.model_dump())
            self.warnings += [f"Arm {row.arm}: {row.error}" for row in ran.arms if row.error]
            return
        for each in (each for each in tried if each.stop == "unfinished"):
            left = plan.for_arms(lab, self._left(), self.budget)
            self.study.compare(each.branch, each.target, **left.model_dump())

    def _validate(self) -> str:
        """Why the result is ready."""
        if not (fixes.standing(lab := self.lab) or branches_to_merge.confirmed(lab)):
            more = self._work_is_left() or not self.account.left()
            raise _Short(f"Nothing was fixed. {_MORE if more else 'Try --arms A or D.'}", resumable=more)
        found: Validated = self.study.validate(exclude=self.order.exclude, seed=self.order.seed)
        self.validation = found
        if not found.ready:
            limited = self.account.left() == 0 or not self.account.attempts_left()
            raise _Short(f"{found.reason} {_MORE * limited}".strip(), resumable=limited)
        return found.reason

    def _waiting(self) -> Sequence[str]:
        """The traps on which arm E has work to do."""
        lab = self.lab
        own = bug_report.traps(lab, self.order.report) if self.order.report else lab.traps
        return [trap.id for trap in fixing.waiting(lab) if trap in own and "E" in self.order.arms]

    def _work_is_left(self) -> bool:
        return bool(self._waiting()) or any(
            each.stop == "unfinished" for each in closing.candidates(self.lab)
        )

    def _left(self, step: str = "") -> Limits:
        """What a step may spend."""
        usd, attempts = self.account.left(), self.limits.max_attempts and self.account.attempts_left()
        if not usd or attempts == 0:
            raise _Short(f"The budget is spent. {_MORE}", resumable=True)
        usd = min(usd, plan.SHARES.get(step, 1) * self.budget)
        return Limits(seed=self.order.seed, budget=usd, max_attempts=attempts)

    def _agrees(self, consent: Consent) -> bool:
        if self.order.yes and consent.what in _UNREAD:
            return True
        if self.consent is None:
            listed = "".join(f"\n  {item}" for item in consent.items)
            raise TooltrialError(
                f"{consent.question}{listed}\n{consent.how} Then `tooltrial improve` goes on."
            )
        return self.consent(consent)

    def _require(self, consent: Consent) -> None:
        if not self._agrees(consent):
            raise TooltrialError(f"It cannot go on without that. {consent.how}")
