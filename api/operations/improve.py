"""Going from a repository to a pull request."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Unpack

from tooltrial.experiments.running import estimates, lock
from tooltrial.flows.improve import plan
from tooltrial.flows.improve.run import Improving
from tooltrial.model.improved import Consent, Improved, Order
from tooltrial.model.results import DryRun
from tooltrial.operations.arms import ArmMethods, named_arms
from tooltrial.operations.base import Spending, StudyBase, limits
from tooltrial.operations.experiments import ExperimentMethods
from tooltrial.operations.labels import LabelMethods
from tooltrial.operations.reports import ReportMethods
from tooltrial.operations.setup import SetupMethods
from tooltrial.system.files import validate


class ImproveMethods(SetupMethods, LabelMethods, ExperimentMethods, ArmMethods, ReportMethods):
    def improve(
        self,
        *,
        arms: str | Sequence[str] = (),
        questions: int | None = None,
        report: str | Path | None = None,
        exclude: Sequence[str] = (),
        yes: bool = False,
        consent: Callable[[Consent], bool] | None = None,
        **spending: Unpack[Spending],
    ) -> Improved:
        """Do what is left of init, learn, draft, doctor, the arms (E by default) and validate.

        The limits hold for all steps together, across interruptions. `questions` is how many to draft.
        `report` is the file of a bug report or a transcript to start from, and `exclude` names fixes to leave
        out. `yes` accepts the model's fixture, traps and questions unread. `consent` is asked whatever else
        needs the user's word; without it, that raises an error which says how to give it.
        """
        self.init(self.folder, on_progress=self._report)
        given = limits(spending)
        order = _order(arms, report, questions=questions, exclude=exclude, yes=yes, seed=given.seed)
        result = Improving(self, self._lab_for_attempts, order, given, consent, self._report).run()
        measured = result.validation or self._lab().baseline_entries()
        return result.model_copy(update={"report": self.report().path if measured else None})

    def resume(self) -> Any:
        """Finish the last interrupted run or `improve`, and return what its command returns."""
        lab = self._lab()
        improve, other = plan.unfinished(lab), lock.interrupted(lab)
        if improve and (other is None or other.id < improve.id or other.parent_id == improve.id):
            return self.improve()
        return super().resume()


class ImproveDryRuns(StudyBase):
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
        order, most = plan.continued(lab, _order(arms, report, questions=questions), limits(spending))
        found = estimates.dry_run(list(plan.described(lab, order, budget := most.budget or plan.BUDGET)))
        whole = found.cost_range and found.cost_range.within(budget)
        known = {"cost_range": whole, "cost": found.cost and min(found.cost, budget)}
        return found.model_copy(update=known | {"most_attempts": most.max_attempts or 0})


def _order(arms: str | Sequence[str], report: str | Path | None, **rest: object) -> Order:
    given = {"arms": arms and named_arms(arms), "report": report and str(Path(report).resolve())}
    return validate(
        Order, {key: value for key, value in (given | rest).items() if value}, lambda at: f"`{at[0]}`"
    )
