"""`Study`: whatever the command line does, for scripts and notebooks. Its parts are in `operations`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from tooltrial import examples
from tooltrial.experiments.proposing import arm_results
from tooltrial.experiments.running import lock
from tooltrial.flows.runs import launch
from tooltrial.flows.ui import dashboard
from tooltrial.model.arm import Demo
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.model.results import Progress
from tooltrial.operations.arms import ArmDryRuns, prepared_drafts
from tooltrial.operations.audit import AuditMethods
from tooltrial.operations.clean import CleanMethods
from tooltrial.operations.experiments import ExperimentDryRuns
from tooltrial.operations.improve import ImproveDryRuns, ImproveMethods
from tooltrial.operations.labels import LabelDryRuns
from tooltrial.operations.setup import SetupDryRuns


class DryRuns(SetupDryRuns, LabelDryRuns, ExperimentDryRuns, ArmDryRuns, ImproveDryRuns):
    """What each method of `Study` would spend. The gate and the replay run; no agent does."""


class Study(ImproveMethods, AuditMethods, CleanMethods):
    """A folder with `tooltrial.toml`. Each method reads the config, the bank and the base afresh.

    Bad input raises `TooltrialError`. `agent` picks one of the config's `[agents]`, as NAME or NAME@MODEL.

    `demo`, `ui` and `dry_run` are here. The other methods are in these files of `operations/`:

    setup.py        init, describe, accept_commands, accept_service, accept_questions, refresh, draft, doctor
    labels.py       classify, classify_file, learn, accept_rules
    experiments.py  baseline, check, accept_changes, compare, compare_all, replicate, validate, regrade
    arms.py         run_arms, arms
    improve.py      improve, resume
    reports.py      status, experiment, attempt, attempts, report, markdown, ledger, rows, export, unpack
    audit.py        audit, import_transcripts
    clean.py        clean
    """

    @property
    def dry_run(self) -> DryRuns:
        """The methods that spend, giving only what they would spend: `study.dry_run.baseline()`."""
        return DryRuns(self.folder, agent=self.agent, on_progress=self._report)

    def ui(self, *, port: int | None = None) -> AbstractContextManager[dashboard.Dashboard]:
        """Keep the Prefect UI open within a `with` block, at its value's `url`."""
        return dashboard.opened(self._lab(), port)

    @classmethod
    def demo(
        cls,
        folder: str | Path = "tooltrial-demo",
        *,
        seed: int = 0,
        on_progress: Callable[[Progress], object] = lambda progress: None,
    ) -> Demo:
        """A whole study, offline. In a folder that holds it already, it does only what is left."""
        if not (Path(folder) / CONFIG).is_file():
            examples.init_example("demo", Path(folder))
        study = cls(folder, on_progress=on_progress)
        lab, names = study._lab(), list("ABCDE")
        shown = [draft for draft in prepared_drafts(study.folder) if draft.name in ("fix", "placebo")]
        config = lab.config
        if len(shown) < 2 or config.agent.kind != "simulated" or config.model or config.arms.proposer:
            raise TooltrialError(f"{study.folder} holds a study that is not the demo's. Name a new folder.")
        with launch.prefect(lab, on_progress):
            baseline = study.baseline(seed=seed)
            first = [
                study.compare(d.name, d.target, hypothesis=d.hypothesis, seed=seed, run_anyway=True)
                for d in shown  # the replay alone would stop the placebo, and the demo shows its pairs
            ]
            earlier = [
                run
                for run in lab.store.runs.all()
                if run.command == "arm" and run.arguments["base"] == lab.base
                if run.arguments["arguments"]["names"] == names
            ]
            if earlier and earlier[-1].status == "finished":
                arms = arm_results.of_run(lab, earlier[-1].id)
            elif earlier and earlier[-1] == lock.interrupted(lab):
                arms = study.resume()
            else:
                arms = study.run_arms(names, seed=seed)
            validation = study.validate(seed=seed)
        return Demo(
            folder=str(study.folder),
            baseline=baseline,
            experiments=(*first, *arms.candidates),
            validation=validation,
            arms=arms.arms,
        )
