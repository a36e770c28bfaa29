"""Baselines, experiments and validation."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Unpack

from tooltrial.agents import ask
from tooltrial.candidates import gate
from tooltrial.candidates.exam import APPROVALS
from tooltrial.drafting import files
from tooltrial.experiments import versus
from tooltrial.experiments.candidate import approvals, checking, results, screen
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import regrade
from tooltrial.experiments.merging import validation
from tooltrial.experiments.running import estimates, ledger
from tooltrial.flows.runs import launch
from tooltrial.model.candidate import Candidate
from tooltrial.model.checked import Checked
from tooltrial.model.experiment import Experiment, Method, Until
from tooltrial.model.results import (
    Baseline,
    Choices,
    Comparison,
    Comparisons,
    DryRun,
    Limits,
    Outlay,
    Regraded,
    Validated,
    Versus,
)
from tooltrial.model.setup import Accepted
from tooltrial.operations.base import Spending, StudyBase, limits
from tooltrial.system.files import validate


class Comparing(Spending, total=False):
    questions: Sequence[str]
    """A fixed subset, in place of the router's choice."""
    bank: bool
    """The whole bank, in place of the router's choice."""
    method: Method | None
    max_pairs: int | None
    """A higher cap extends an experiment that has begun."""
    until: Until
    """With `benefit`, pairs go on after the verdict until the benefit is settled."""
    changes_stdout: bool
    """The candidate changes the stdout of calls that worked, on purpose."""
    run_anyway: bool
    """Run the pairs even if the replay shows that they cannot move the target."""
    review: bool | None
    """Have the model review the diff. By default, if the agent is real and this is no dry run."""
    hypothesis: str
    principle: str | None


class ExperimentMethods(StudyBase):
    def baseline(
        self, *, repeats: int | None = None, investigate: bool | None = None, **spending: Unpack[Spending]
    ) -> Baseline:
        """Run the bank on the base commit. Attempts that are stored, and still apply, are not made again.

        `investigate` says whether a model judges the calls, if not as the config does.
        """
        lab = self._lab_for_attempts()
        arguments = {"repeats": repeats or lab.config.run.repeats}
        if investigate or (investigate is None and lab.investigates):
            ask.required(lab.config, "Investigating")
            arguments["investigate"] = True
        result: Baseline = self._launch(lab, "baseline", lab.config.tool.base, arguments, limits(spending))
        return result

    def check(
        self,
        ref: str = "HEAD",
        *,
        base: str | None = None,
        hypothesis: str = "",
        changes_stdout: bool = False,
        review: bool = False,
        budget: float | None = None,
    ) -> Checked:
        """The gate and the replay of a git ref. Its `faults` are empty if every change is allowed.

        It is free, unless `review` has the model write calls for the diff and judge the changes.
        """
        lab = Lab(self.folder, self.agent, base)
        with _reviewing(lab, review, limits({"budget": budget})) as account:
            commit = lab.repository.resolve(ref)
            checked = checking.check(
                lab,
                commit,
                purpose=hypothesis,
                review=review,
                changes_stdout=changes_stdout,
                report=self._report,
            )
        if checked.refusal == gate.UNCHANGED:
            checked = Checked(commit=commit, base=lab.base)
        return checked.model_copy(update={"ref": ref, "cost": account.spend().cost if account else 0})

    def accept_changes(self, ids: Sequence[str]) -> Accepted:
        """Approve changes that `check` or `compare` listed: each call with its new result, and no other."""
        path = self.folder / APPROVALS
        files.replace(path, approvals.with_approved(self._lab(), ids))
        return Accepted(file=str(path), accepted=tuple(ids), waiting=())

    def compare(self, ref: str, target: str, **options: Unpack[Comparing]) -> Comparison:
        """One experiment on a git ref. On the same files and target, it continues the same test."""
        return self.compare_all([ref], target, **options).experiments[0]

    def compare_all(self, refs: Sequence[str], target: str, **options: Unpack[Comparing]) -> Comparisons:
        """Several experiments in one run. They share controls, and divide the 5% between them."""
        lab = self._lab_for_attempts()
        candidates, choices = _candidates(lab, refs, target, options)
        arguments = {
            "candidates": [c.model_dump() for c in candidates],
            "choices": choices.model_dump(mode="json"),
        }
        lab.baseline()  # to say that there is none before a server starts
        result: Comparisons = self._launch(
            lab, "compare", f"{', '.join(refs)} for {target}", arguments, _limits(options)
        )
        return result

    def replicate(self, id: int, **spending: Unpack[Spending]) -> Comparison:
        """Repeat an experiment with fresh attempts on both sides, with this study's `agent`."""
        lab = self._lab_for_attempts()
        screen.replication(lab, results.record(lab, id), 0)
        result: Comparison = self._launch(lab, "replicate", f"experiment {id}", {"id": id}, limits(spending))
        return result

    def validate(
        self,
        *,
        branches: Sequence[str] = (),
        exclude: Sequence[str] = (),
        repeats: int | None = None,
        **spending: Unpack[Spending],
    ) -> Validated:
        """Merge the fixes and confirmed candidates, or those named, and test the merge."""
        lab = self._lab_for_attempts()
        title = ", ".join(validation.check(lab, validation.Order(branches, exclude)).merged)
        arguments = {"repeats": repeats, "branches": list(branches), "exclude": list(exclude)}
        result: Validated = self._launch(lab, "validate", title, arguments, limits(spending))
        return result

    def versus(self, way: str, *, repeats: int | None = None, **spending: Unpack[Spending]) -> Versus:
        """Compare the study's way to offer the tool with `no-skill`, or with one under `[versus]`."""
        versus.check(lab := self._lab(), way)
        arguments = {"way": way, "repeats": repeats or lab.config.run.repeats}
        result: Versus = self._launch(lab, "versus", way, arguments, limits(spending))
        return result

    def resume(self) -> Any:
        """Finish the last interrupted run, and return what its command returns."""
        result = launch.resume(self._lab(), self._report)
        single = isinstance(result, Comparisons) and len(result.experiments) == 1
        return result.experiments[0] if single else result

    def regrade(self) -> Regraded:
        """Label and grade stored attempts with today's evaluator, and say what moved. No agent runs."""
        return regrade.regrade(self._lab(), self._report)


class ExperimentDryRuns(StudyBase):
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
        candidates, choices = _candidates(lab, refs, target, options)
        with _reviewing(lab, bool(choices.review), given := _limits(options)):
            records = [
                screen.prepare(lab, c, choices, given.seed, len(refs), self._report) for c in candidates
            ]
        return estimates.dry_run(
            [_with_replay(estimates.experiment_outlay(lab, r), r.experiment) for r in records]
        )

    def replicate(self, id: int, **spending: Unpack[Spending]) -> DryRun:
        lab = self._lab_for_attempts()
        record = screen.replication(lab, results.record(lab, id), limits(spending).seed)
        return estimates.dry_run([estimates.experiment_outlay(lab, record)])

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
        validation.check(lab, order := validation.Order(branches, exclude, repeats))
        prepared = validation.prepare(lab, order, {})
        return estimates.dry_run(estimates.validation_outlays(lab, prepared))

    def versus(self, way: str, *, repeats: int | None = None, **spending: Unpack[Spending]) -> DryRun:
        versus.check(lab := self._lab(), way)
        slots = versus.slots(lab, way, repeats or lab.config.run.repeats, limits(spending).seed)
        return estimates.dry_run([estimates.slots_outlay(lab, f"versus {way}", slots)])


def _reviewing(lab: Lab, wanted: bool, given: Limits) -> AbstractContextManager[ledger.Account | None]:
    """A run to pay for a review, where the command has none of its own."""
    if wanted:
        ask.required(lab.config, "A review")
    return ledger.run(lab, "review", given) if wanted else nullcontext()


def _with_replay(outlay: Outlay, experiment: Experiment) -> Outlay:
    replay = experiment.replay
    harms = bool(experiment.refusal or (replay and replay.harms))
    return outlay.model_copy(update={"replay": replay, "harms": harms})


def _limits(options: Comparing) -> Limits:
    others = Comparing.__annotations__.keys() - Spending.__annotations__.keys()
    return limits({key: value for key, value in options.items() if key not in others})


def _candidates(
    lab: Lab, refs: Sequence[str], target: str, options: Comparing
) -> tuple[list[Candidate], Choices]:
    screen.check_target(lab, target)
    about: Any = {key: value for key, value in options.items() if key in Candidate.model_fields}
    chosen = {key: value for key, value in options.items() if key in Choices.model_fields}
    candidates = [
        Candidate(branch=ref, commit=lab.repository.resolve(ref), target=target, **about) for ref in refs
    ]
    return candidates, validate(Choices, chosen, lambda at: f"`{at[0]}`")
