"""`Study.dry_run`: what each method would spend."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from tooltrial.agents import ask
from tooltrial.drafting import bank, drafter
from tooltrial.experiments import versus
from tooltrial.experiments.candidate import checking, results, screen
from tooltrial.experiments.checkup import doctor, preflight
from tooltrial.experiments.merging import validation
from tooltrial.experiments.proposing import arm_choice, arm_results
from tooltrial.experiments.running import estimates
from tooltrial.flows.improve import plan
from tooltrial.flows.runs import launch
from tooltrial.model.experiment import Experiment
from tooltrial.model.results import DryRun, Outlay
from tooltrial.model.setup import Checkup
from tooltrial.opened import Opened
from tooltrial.options import Comparing, Spending, chosen_candidates, compare_limits, improve_order, limits


class DryRuns(Opened):
    """The gate and the replay run; no agent does."""

    def learn(self, **spending: Unpack[Spending]) -> DryRun:
        lab = self._lab()
        most = min(limits(spending).budget or lab.config.investigator.budget, lab.config.investigator.budget)
        model = preflight.check_learning(lab)
        plan = f"One conversation with {model}, which has a shell. It stops at ${most:.2f}."
        cost = estimates.conversation_cost(lab, "investigator")
        return estimates.dry_run([Outlay(what="traps", plan=plan, cost=cost)])

    def draft(
        self,
        count: int = 10,
        *,
        harder: Sequence[drafter.Known] = (),
        transcripts: Iterable[str | Path] = (),
        **spending: Unpack[Spending],
    ) -> DryRun:
        lab = self._lab()
        outlay = Outlay(what=f"{count} questions", plan="No model is asked.")
        if model := ask.assistant(lab.config):
            bank.check(lab)
            plan = f"At most {drafter.CONVERSATIONS} conversations with {ask.name(model)}, which has a shell."
            each = estimates.conversation_cost(lab, "drafter")
            outlay = Outlay(what=outlay.what, plan=plan, cost=each and each.times(2, drafter.CONVERSATIONS))
        return estimates.dry_run([outlay])

    def doctor(self, **spending: Unpack[Spending]) -> Checkup:
        """Every check but the attempt."""
        return doctor.check(
            self.folder,
            self.agent,
            self._report,
            limits(spending),
            partial(launch.check_servers, report=self._report),
            attempt=False,
        )

    def improve(
        self,
        *,
        arms: str | Sequence[str] = (),
        questions: int | None = None,
        report: str | Path | None = None,
        exclude: Sequence[str] = (),
        **spending: Unpack[Spending],
    ) -> DryRun:
        lab = self._lab()
        order, most = plan.continued(lab, improve_order(arms, report, questions=questions), limits(spending))
        found = estimates.dry_run(list(plan.described(lab, order, budget := most.budget or plan.BUDGET)))
        whole = found.cost_range and found.cost_range.within(budget)
        known = {"cost_range": whole, "cost": found.cost and min(found.cost, budget)}
        return found.model_copy(update=known | {"most_attempts": most.max_attempts or 0})

    def baseline(
        self, *, repeats: int | None = None, investigate: bool | None = None, **spending: Unpack[Spending]
    ) -> DryRun:
        lab = self._lab_for_attempts()
        slots = estimates.baseline_slots(lab, repeats or lab.config.run.repeats, limits(spending).seed)
        return estimates.dry_run([estimates.slots_outlay(lab, "baseline", slots)])

    def compare(self, ref: str, target: str, **options: Unpack[Comparing]) -> DryRun:
        return self.compare_all([ref], target, **options)

    def compare_all(self, refs: Sequence[str], target: str, **options: Unpack[Comparing]) -> DryRun:
        lab = self._lab_for_attempts()
        candidates, choices = chosen_candidates(lab, refs, target, options)
        with checking.reviewing(lab, bool(choices.review), given := compare_limits(options)) as account:
            records = [
                screen.prepare(lab, c, choices, given.seed, len(refs), self._report) for c in candidates
            ]
        outlays = [_with_replay(estimates.experiment_outlay(lab, r), r.experiment) for r in records]
        return estimates.dry_run(outlays).model_copy(update={"spent": account.spend().cost if account else 0})

    def replicate(self, id: int, **spending: Unpack[Spending]) -> DryRun:
        lab = self._lab_for_attempts()
        record = screen.replication(lab, results.record(lab, id), limits(spending).seed)
        return estimates.dry_run([estimates.experiment_outlay(lab, record)])

    def versus(self, way: str, *, repeats: int | None = None, **spending: Unpack[Spending]) -> DryRun:
        versus.check(lab := self._lab(), way)
        slots = versus.slots(lab, way, repeats or lab.config.run.repeats, limits(spending).seed)
        return estimates.dry_run([estimates.slots_outlay(lab, f"versus {way}", slots)])

    def run_arms(
        self,
        names: str | Sequence[str],
        *,
        candidates: int | None = None,
        traps: Sequence[str] = (),
        **spending: Unpack[Spending],
    ) -> DryRun:
        lab = self._lab_for_attempts()
        seen = arm_choice.surveyed(
            lab,
            chosen := arm_choice.named(names),
            arm_choice.arm_settings(lab, candidates),
            limits(spending).seed,
            traps,
        )
        return arm_results.dry_run(lab, chosen, seen)

    def validate(
        self,
        *,
        branches: Sequence[str] = (),
        exclude: Sequence[str] = (),
        repeats: int | None = None,
        **spending: Unpack[Spending],
    ) -> DryRun:
        lab = self._lab_for_attempts()
        limits(spending)
        validation.check(lab, order := validation.Selection(branches, exclude, repeats))
        prepared = validation.prepare(lab, order, {})
        return estimates.dry_run(estimates.validation_outlays(lab, prepared))


def _with_replay(outlay: Outlay, experiment: Experiment) -> Outlay:
    replay = experiment.replay
    harms = bool(experiment.refusal or (replay and replay.harms))
    return outlay.model_copy(update={"replay": replay, "harms": harms})
