"""`improve`: the other commands in turn, each only if it is left to do, within one budget."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, Unpack

from tooltrial.agents import ask
from tooltrial.arms import routed
from tooltrial.drafting import files, questions, rules
from tooltrial.experiments.candidate import results
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.improve import closing, record, shares
from tooltrial.experiments.improve.record import Improvement
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.merging import branches_to_merge
from tooltrial.experiments.proposing import survey
from tooltrial.experiments.running import lock
from tooltrial.flows.runs import launch
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.model.improved import Consent, Improved
from tooltrial.model.results import Comparison, DryRun, Limits, Outlay, Progress, Validated
from tooltrial.operations.arms import ArmMethods, named_arms
from tooltrial.operations.base import Spending, StudyBase, limits
from tooltrial.operations.experiments import ExperimentDryRuns, ExperimentMethods
from tooltrial.operations.labels import LabelMethods
from tooltrial.operations.reports import ReportMethods
from tooltrial.operations.setup import SetupMethods
from tooltrial.router import plan
from tooltrial.system import places

T = TypeVar("T")
_MORE = "Run `tooltrial improve` with a larger --budget or --max-attempts to go on."


class ImproveMethods(SetupMethods, LabelMethods, ExperimentMethods, ArmMethods, ReportMethods):
    def improve(
        self,
        *,
        arms: str | Sequence[str] = (),
        questions: int | None = None,
        yes: bool = False,
        consent: Callable[[Consent], bool] | None = None,
        **spending: Unpack[Spending],
    ) -> Improved:
        """Do what is left of init, learn, draft, doctor, baseline, the arms (E by default) and validate.

        The limits hold for all steps together, across interruptions. `questions` is how many to draft for an
        empty bank. `yes` accepts the model's rules and questions unread. `consent` is asked whatever else
        needs the user's word; without it, that raises an error which says how to give it.
        """
        self.init(self.folder, on_progress=self._report)
        lab = self._lab()
        order = record.order_of(lab, named_arms(arms) if arms else (), questions, yes, limits(spending))
        for step, share in shares.described(order.budget, _steps_left(lab)):
            self._report(Progress(title=f"The plan, within ${order.budget:,.2f}", note=f"  {step}: {share}"))
        return _Improving(self, Improvement(lab, order), consent).run()

    def resume(self) -> Any:
        """Finish the last interrupted run or `improve`, and return what its command returns."""
        lab = self._lab()
        improve, other = record.unfinished(lab), lock.interrupted(lab)
        if improve and (other is None or other.id < improve.id or other in record.steps(lab, improve.id)):
            return self.improve()
        return super().resume()


class ImproveDryRuns(StudyBase):
    def improve(
        self, *, arms: str | Sequence[str] = (), questions: int | None = None, **spending: Unpack[Spending]
    ) -> DryRun:
        lab = self._lab()
        order = record.order_of(lab, named_arms(arms) if arms else (), questions, False, limits(spending))
        parts = tuple(
            Outlay(what=step, plan=share) for step, share in shares.described(order.budget, _steps_left(lab))
        )
        return DryRun(parts=parts, attempts=0, most_attempts=order.max_attempts or 0, cost=None, seconds=None)


def _steps_left(lab: Lab) -> list[str]:
    has_model = ask.assistant(lab.config) is not None
    learnt = lab.config.labels.learnt or any(run.command == "learn" for run in lab.store.runs.all())
    measured = lab.bank and {entry.question for entry in lab.baseline_entries()} >= {q.id for q in lab.bank}
    steps = {
        "learn": has_model and not learnt and lab.config.investigator.enabled is not False,
        "draft": has_model and not lab.bank and not questions.waiting(lab.config),
        "doctor": not lab.baseline_entries(),
        "baseline": not measured,
    }
    return [*(step for step, left in steps.items() if left), "arms", "validate", "report"]


class _Short(Exception):
    """It cannot go on, for a reason that is no error."""

    def __init__(self, reason: str, *, resumable: bool = False) -> None:
        super().__init__(reason)
        self.resumable = resumable


class _Improving:
    def __init__(
        self, study: ImproveMethods, work: Improvement, consent: Callable[[Consent], bool] | None
    ) -> None:
        self.study, self.work, self.consent = study, work, consent
        self.warnings: list[str] = []
        self.validation: Validated | None = None

    @property
    def lab(self) -> Lab:
        """Opened anew, since the steps change the config and the bank."""
        return self.study._lab_for_attempts()

    def run(self) -> Improved:
        try:
            self._permissions()
            self._learn()
            self._fill_the_bank()
            with launch.prefect(self.lab, self.study._report):
                self._measure()
                self._arms()
                result = closing.ready(self.lab, self._validate(), self._candidates())
            self.work.end(finished=True)
        except _Short as short:
            result = closing.not_ready(self.lab, str(short), self._candidates())
            self.work.end(finished=not short.resumable)
        except BaseException:
            self.work.end(finished=False)
            raise
        spent = self.work.spent()
        return result.model_copy(
            update={
                "candidates": tuple(self._candidates()),
                "validation": self.validation,
                "simulated": self.lab.agent.kind == "simulated",
                "attempts_spent": spent.attempts,
                "cost": spent.cost,
                "report": self.study.report().path if self.lab.baseline_entries() else None,
                "warnings": (*result.warnings, *self.warnings),
            }
        )

    def _permissions(self) -> None:
        """All that is free to check comes before anything is spent."""
        lab = self.lab
        config = lab.config
        if config.kind == "read-only" and not config.tool.read_only and config.tool.proposed_read_only:
            question = (
                f"The agent works on your real data. Do these commands of {config.tool.name} only read?"
            )
            how = "Run `tooltrial accept commands`, or give the tool a fixture."
            self._require(
                Consent(what="commands", question=question, items=config.tool.proposed_read_only, how=how)
            )
            self.study.accept_commands()
        if ask.assistant(config) and not (places.sandboxed(config) or config.run.allow_unsandboxed):
            question = "There is no sandbox. May a model run commands that can read and change your files?"
            how = f"Install bubblewrap, or set `allow_unsandboxed = true` under [run] in {CONFIG}."
            self._require(Consent(what="no-sandbox", question=question, how=how))
            files.allow_unsandboxed(config.folder)
        preflight.check_commands(self.lab.config)
        preflight.check_program(lab)
        preflight.check_price(lab, self.work.order.max_attempts)

    def _learn(self) -> None:
        if "learn" in _steps_left(self.lab):
            self.warnings += self._step("learn", self.study.learn).warnings
        if waiting := rules.waiting(config := self.lab.config):
            items = tuple(f"{rule.label}: {rule.why} (as in: {rule.example})" for rule in waiting)
            how = f"Read {rules.waiting_file(config)} and run `tooltrial accept rules`, or pass --yes."
            if self._agrees(
                Consent(what="rules", question="Label calls by these rules?", items=items, how=how)
            ):
                self.study.accept_rules()

    def _fill_the_bank(self) -> None:
        if "draft" in _steps_left(self.lab):
            self._draft(self.work.order.questions, ())
        if not self.lab.bank:
            self._accept_questions()
        preflight.check_bank(self.lab)

    def _draft(self, count: int, harder: Sequence[Any]) -> None:
        drafted = self._step(
            "draft", lambda **limits: self.study.draft(count, harder=harder, **limits), attempts=False
        )
        self.warnings += drafted.warnings

    def _accept_questions(self) -> bool:
        config = self.lab.config
        sound = [each for each in questions.waiting(config) if questions.DOUBT not in (each.notes or "")]
        items = tuple(f"{each.question} (by: {each.reference or each.check})" for each in sound)
        how = f"Read {questions.waiting_file(config)} and run `tooltrial accept questions`, or pass --yes."
        question = "Add these questions? Their commands will run on copies of the data."
        if sound and self._agrees(Consent(what="questions", question=question, items=items, how=how)):
            return bool(self.study.accept_questions().accepted)
        return False

    def _measure(self) -> None:
        """If the agent meets no trap, one round of questions is aimed at those that are known."""
        if "doctor" in _steps_left(self.lab) and not self.work.is_done("doctor"):
            self._step("doctor", self.study.doctor)
            self.work.mark_done("doctor")
        self._baseline()
        if self._has_target():
            return
        lab = self.lab
        traps = [
            *(f"{rule.why} As in: {rule.example}" for rule in lab.config.labels.learnt),
            *closing.failing_calls(lab),
        ]
        if traps and ask.assistant(lab.config) and not self.work.is_done("harder"):
            self._draft(max(self.work.order.questions // 2, 2), traps)
            self.work.mark_done("harder")
        if self.work.is_done("harder") and self._accept_questions():
            self._baseline()
        if not self._has_target():
            harder = ", nor with those aimed at the tool's known traps" if self.work.is_done("harder") else ""
            raise _Short(f"The agent had no trouble with the bank's questions{harder}. Add harder ones.")

    def _baseline(self) -> None:
        lab = self.lab
        if any(map(lab.is_stale, lab.baseline_entries())):
            self.work.begin("regrade")
            self.study.regrade()
        if "baseline" in _steps_left(lab) or self._interrupted("baseline"):
            real = lab.agent.kind != "simulated"
            investigate = real and lab.config.investigator.enabled is not False
            repeats = 1 if real else None
            self._step(
                "baseline",
                lambda **limits: self.study.baseline(repeats=repeats, investigate=investigate, **limits),
            )
        if not self.lab.baseline_entries():
            raise _Short(f"The budget does not pay for one attempt. {_MORE}", resumable=True)

    def _has_target(self) -> bool:
        lab = self.lab
        try:
            seen = survey.survey(lab, lab.config.arms, self.work.order.seed)
        except plan.NoHeadroom:
            return False
        return self.work.order.arms != ("E",) or bool(routed.subtypes(seen))

    def _arms(self) -> None:
        lab, arms = self.lab, self.work.order.arms
        tried = {each.arm for each in self._candidates()} >= set(arms)
        if self._interrupted("arm"):
            ExperimentMethods.resume(self.study)
        elif self.work.is_done("arms") or (tried and branches_to_merge.confirmed(lab)):
            for each in (each for each in self._candidates() if each.stop == "unfinished"):
                if left := shares.for_arms(self.work, lab):
                    self.work.begin("compare")
                    self.study.compare(each.branch, each.target, **left.model_dump())
        else:
            left = self._affordable(shares.for_arms(self.work, lab))
            self.work.begin("arm")
            ran = self.study.run_arms(
                arms, candidates=shares.candidates(lab, left, len(arms)), **left.model_dump()
            )
            self.warnings += [f"Arm {row.arm}: {row.error}" for row in ran.arms if row.error]
            if not ran.candidates:
                said = " ".join(finding for row in ran.arms for finding in row.findings)
                raise _Short(f"The arms produced no candidate. {said} {_MORE}", resumable=True)
        self.work.mark_done("arms")

    def _validate(self) -> Validated:
        if not branches_to_merge.confirmed(self.lab):
            unfinished = any(each.stop == "unfinished" for each in self._candidates())
            advice = _MORE if unfinished else "Run it again for new proposals, or try --arms A or D."
            raise _Short(f"No candidate was confirmed. {advice}", resumable=unfinished)
        if self._interrupted("validate"):
            self.validation = ExperimentMethods.resume(self.study)
        else:
            left = self._affordable(shares.allowance(self.work))
            dry = ExperimentDryRuns(self.study.folder, agent=self.study.agent)
            self.study._report(Progress(title="Planning the validation"))
            if repeats := shares.repeats(left, lambda repeats: dry.validate(repeats=repeats)):
                self.warnings.append(
                    f"To fit the budget, the validation asked each question {repeats} times, which is less "
                    "than usual. `tooltrial validate` makes the full one."
                )
            self.work.begin("validate")
            self.validation = self.study.validate(repeats=repeats, **left.model_dump())
        assert self.validation
        if not self.validation.ready:
            raise _Short(self.validation.reason, resumable=self.validation.readiness is None)
        return self.validation

    def _candidates(self) -> list[Comparison]:
        """Those that were tried on today's base."""
        lab = self.lab
        standing = (each for each in lab.store.experiments.all() if lab.stands(each))
        return [results.comparison(lab, each) for each in standing if each.setting.agent == lab.agent_name]

    def _step(self, command: str, method: Callable[..., T], *, attempts: bool = True) -> T:
        if self._interrupted(command):
            resumed: T = ExperimentMethods.resume(self.study)
            return resumed
        left = self._affordable(shares.allowance(self.work, command))
        self.work.begin(command)
        return method(**left.model_dump(exclude=set() if attempts else {"max_attempts"}))

    def _interrupted(self, command: str) -> bool:
        run = lock.interrupted(self.lab)
        return run is not None and run.command == command and run in self.work.steps()

    def _affordable(self, left: Limits | None) -> Limits:
        if left is None:
            raise _Short(f"The budget is spent. {_MORE}", resumable=True)
        return left

    def _agrees(self, consent: Consent) -> bool:
        if self.work.order.yes and consent.what in ("rules", "questions"):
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
