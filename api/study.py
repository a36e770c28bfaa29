"""`Study`: whatever the command line does, for scripts and notebooks."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

from tooltrial import examples
from tooltrial.agents import ask
from tooltrial.candidates import gate
from tooltrial.candidates.exam import APPROVALS
from tooltrial.drafting import bank, drafter, files, questions, rules, service, starting
from tooltrial.dry_runs import DryRuns
from tooltrial.evaluator.labels import known
from tooltrial.evaluator.service import recording
from tooltrial.experiments import versus
from tooltrial.experiments.candidate import approvals, checking, results, screen
from tooltrial.experiments.checkup import doctor, preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import classifying, investigating, regrade
from tooltrial.experiments.merging import validation
from tooltrial.experiments.proposing import arm_choice, arm_results
from tooltrial.experiments.reading import bundle, exporting, listing, report_data
from tooltrial.experiments.running import cleaning, ledger, lock
from tooltrial.flows.improve import plan
from tooltrial.flows.improve.run import Improving
from tooltrial.flows.runs import launch
from tooltrial.flows.ui import dashboard
from tooltrial.model.arm import ArmList, ArmRuns, Demo
from tooltrial.model.audit import Audit
from tooltrial.model.checked import Checked
from tooltrial.model.classified import Accuracy, Classified, Known
from tooltrial.model.cleaned import Cleaned
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError, UsageError
from tooltrial.model.imported import Imports
from tooltrial.model.improved import Consent, Improved
from tooltrial.model.investigation import Learned
from tooltrial.model.label import CLEAN
from tooltrial.model.listing import AttemptDetail, AttemptFilter, AttemptList, ShownGrade, Side
from tooltrial.model.results import (
    Baseline,
    Comparison,
    Comparisons,
    Detail,
    Progress,
    Regraded,
    Status,
    Validated,
    Versus,
)
from tooltrial.model.setup import Accepted, Checkup, Drafted, Refreshed, Started
from tooltrial.model.sharing import ExportKind, Ledger, Row, Table, Written
from tooltrial.opened import Opened
from tooltrial.options import Comparing, Spending, chosen_candidates, compare_limits, improve_order, limits
from tooltrial.reports import ledger as principles
from tooltrial.system.config import load_config, read_toml


class Study(Opened):
    """A folder with `tooltrial.toml`. Each method reads the config, the bank and the base afresh.

    Bad input raises `TooltrialError`. `agent` picks one of the config's `[agents]`, as NAME or NAME@MODEL.
    """

    @classmethod
    def init(
        cls,
        folder: str | Path = ".",
        *,
        example: str | None = None,
        on_progress: Callable[[Progress], object] = lambda progress: None,
        **described: Unpack[files.Described],
    ) -> Self:
        """Start a study of the CLI in a repository, of an installed one, or from an example.

        It builds the tool and reads its help. In a study that it could not finish, it goes on.
        """
        study = cls(folder, on_progress=on_progress)
        given = [key for key, value in described.items() if value]
        if example and given:
            raise UsageError(f"--example and --{given[0]} exclude each other. Leave one out.")
        if example:
            examples.init_example(example, study.folder)
            return study
        if not (study.folder / CONFIG).exists():
            on_progress(Progress(title="Reading the repository"))
            files.write_study(study.folder, described, on_progress)
        elif given:
            raise TooltrialError(f"{study.folder / CONFIG} exists. Edit it, or name another folder.")
        written = read_toml(study.folder / CONFIG)
        if "proposed_read_only" not in written.get("tool", {}) and "labels" not in written:
            starting.propose(study.folder, on_progress)
        return study

    def describe(self) -> Started:
        """What the study knows of its tool, and the next step."""
        return starting.describe(self._lab())

    def accept_commands(self, commands: Sequence[str] = ()) -> Accepted:
        """Declare commands read-only: those named, or else all that `init` proposed."""
        return starting.accept_commands(self.folder, commands)

    def accept_service(self) -> Accepted:
        """Let the tool reach the hosts that `init` saw it ask for, through the gateway."""
        found = service.accept(load_config(self.folder))
        return Accepted(file=str(self.folder / CONFIG), accepted=found.lines, waiting=())

    def refresh(self) -> Refreshed:
        """Begin a new recording of the service. That is a new version of the data, and needs a baseline."""
        lab = self._lab()
        if not recording.folder(lab.config).exists():
            return Refreshed()
        with lock.alone(lab, self._report):
            return Refreshed(old=str(recording.set_aside(lab.config)))

    def learn(self, **spending: Unpack[Spending]) -> Learned:
        """Have a model explore the tool, and prove its traps. They wait for `accept_rules`."""
        lab = self._lab()
        preflight.check_learning(lab)
        self._report(Progress(title=f"Exploring {lab.config.tool.name}"))
        with ledger.run(lab, "learn", limits(spending)):
            found = investigating.explore(lab)
        rules.save(lab.config, [*rules.waiting(lab.config), *found.traps])
        return Learned(**dict(found), file=str(rules.waiting_file(lab.config)))

    def accept_rules(self, ids: Sequence[str] = ()) -> Accepted:
        """Move the traps that `learn` found to the config: those named, or else all."""
        lab = self._lab()
        with lock.alone(lab, self._report):  # a run would be invalid if the config moved under it
            return rules.accept(lab.config, ids)

    def draft(
        self,
        count: int = 10,
        *,
        harder: Sequence[drafter.Known] = (),
        transcripts: Iterable[str | Path] = (),
        **spending: Unpack[Spending],
    ) -> Drafted:
        """Draft questions with `[model]` or a real agent, or with neither from the prompts of transcripts.

        The study's traps get theirs first, and a quarter are sealed. `harder` holds more ways in which the
        tool misleads, as short descriptions or labelled calls. `max_attempts` caps the requests to the model.
        """
        return bank.draft(self._lab(), count, harder, transcripts, limits(spending), self._report)

    def accept_questions(self, ids: Sequence[str] = ()) -> Accepted:
        """Move drafted questions to the bank: those named, or else all that are not in doubt."""
        lab = self._lab()
        with lock.alone(lab, self._report):  # a run would be invalid if the bank moved under it
            return questions.accept(lab, ids)

    def doctor(self, **spending: Unpack[Spending]) -> Checkup:
        """Check all that could waste a run, then make one attempt. Raises if a check fails."""
        return doctor.check(
            self.folder,
            self.agent,
            self._report,
            limits(spending),
            partial(launch.check_servers, report=self._report),
        )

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
        order = improve_order(arms, report, questions=questions, exclude=exclude, yes=yes, seed=given.seed)
        result = Improving(self, self._lab_for_attempts, order, given, consent, self._report).run()
        measured = result.validation or self._lab().baseline_entries()
        return result.model_copy(update={"report": self.report().path if measured else None})

    def resume(self) -> Any:
        """Finish the last interrupted run or `improve`, and return what its command returns."""
        lab = self._lab()
        improve, other = plan.unfinished(lab), lock.interrupted(lab)
        if improve and (other is None or other.id < improve.id or other.parent_id == improve.id):
            return self.improve()
        result = launch.resume(lab, self._report)
        single = isinstance(result, Comparisons) and len(result.experiments) == 1
        return result.experiments[0] if single else result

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

    def classify(
        self, argv: Sequence[str], *, question: str | None = None, investigate: bool = False
    ) -> Classified:
        """Run one call on the base, and label it. `argv` is without the tool's name.

        With `investigate`, a model judges it too, which costs money.
        """
        asked = [Known(argv=tuple(argv), accept=(CLEAN,), question=question)]
        (call,), found = classifying.label(self._lab(), asked, investigate, self._report)
        return Classified(
            argv=call.argv,
            label=call.label.name,
            **call.label.model_dump(include={"checked", "evidence", "witness", "probes", "checks"}),
            call=call,
            investigation=found,
        )

    def classify_file(self, path: str | Path, *, investigate: bool = False) -> Accuracy:
        """Label a file's calls, and count those that are caught, missed and wrongly blamed."""
        lab = self._lab()
        if not (lines := known.read(Path(path), lab.config)):
            raise TooltrialError(
                f'{path} holds no call. Write one a line: {{"argv": [...], "accept": [...]}}'
            )
        return classifying.score(
            lab, lines, *classifying.label(lab, list(lines.values()), investigate, self._report)
        )

    def label(self, attempt: int | str, call: int, label: str, *, why: str = "") -> Regraded:
        """Correct the label of an attempt's call, counted from 1, and judge again what rests on it."""
        if not (id_ := str(attempt).removeprefix("attempt-")).isdecimal():
            raise TooltrialError(f"{attempt!r} names no attempt. Write it as in attempt-3.")
        return regrade.correct(self._lab(), int(id_[:18]), call, label, why, self._report)

    def regrade(self) -> Regraded:
        """Label and grade stored attempts with today's evaluator, and say what moved. No agent runs."""
        return regrade.regrade(self._lab(), self._report)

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
        with checking.reviewing(lab, review, limits({"budget": budget})) as account:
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
        candidates, choices = chosen_candidates(lab, refs, target, options)
        arguments = {
            "candidates": [c.model_dump() for c in candidates],
            "choices": choices.model_dump(mode="json"),
        }
        lab.baseline()  # to say that there is none before a server starts
        result: Comparisons = self._launch(
            lab, "compare", f"{', '.join(refs)} for {target}", arguments, compare_limits(options)
        )
        return result

    def replicate(self, id: int, **spending: Unpack[Spending]) -> Comparison:
        """Repeat an experiment with fresh attempts on both sides, with this study's `agent`."""
        lab = self._lab_for_attempts()
        screen.replication(lab, results.record(lab, id), 0)
        result: Comparison = self._launch(lab, "replicate", f"experiment {id}", {"id": id}, limits(spending))
        return result

    def versus(self, way: str, *, repeats: int | None = None, **spending: Unpack[Spending]) -> Versus:
        """Compare the study's way to offer the tool with `no-skill`, or with one under `[versus]`."""
        versus.check(lab := self._lab(), way)
        arguments = {"way": way, "repeats": repeats or lab.config.run.repeats}
        result: Versus = self._launch(lab, "versus", way, arguments, limits(spending))
        return result

    def arms(self) -> ArmList:
        """The installed arms, and in a study the candidates that arms have produced."""
        return arm_choice.listed(self._lab() if (self.folder / CONFIG).is_file() else None)

    def run_arms(
        self,
        names: str | Sequence[str],
        *,
        candidates: int | None = None,
        traps: Sequence[str] = (),
        **spending: Unpack[Spending],
    ) -> ArmRuns:
        """Have each arm produce and screen candidates.

        `candidates` is the most that one takes to pairs. `traps` names the only ones that E works on.
        """
        from tooltrial.experiments.proposing import proposers  # it loads DSPy

        lab, given = self._lab_for_attempts(), limits(spending)
        chosen, settings, prepared = (
            arm_choice.named(names),
            arm_choice.arm_settings(lab, candidates),
            examples.prepared_drafts(self.folder),
        )
        arm_choice.surveyed(
            lab, chosen, settings, given.seed, traps
        )  # these say what is wrong before a server starts
        with proposers.opened(lab.config, prepared) as proposer:
            proposer.check(bool(given.max_attempts or lab.config.run.max_attempts or settings.max_attempts))
        if "tooltrial" in lab.repository.branches():
            raise TooltrialError("The branch `tooltrial` is in the way of tooltrial/<arm>/... Rename it.")
        arguments = {
            "names": chosen,
            "traps": list(traps),
            "settings": settings.model_dump(),
            "prepared": [draft.model_dump(mode="json") for draft in prepared],
        }
        result: ArmRuns = self._launch(lab, "arm", ", ".join(chosen), arguments, given)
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
        title = ", ".join(validation.check(lab, validation.Selection(branches, exclude)).merged)
        arguments = {"repeats": repeats, "branches": list(branches), "exclude": list(exclude)}
        result: Validated = self._launch(lab, "validate", title, arguments, limits(spending))
        return result

    def status(self) -> Status:
        return exporting.status(self._lab())

    def experiment(self, id: int) -> Detail:
        """An experiment, with its pairs and its diff."""
        return results.detail(self._lab(), id)

    def attempt(self, id: int) -> AttemptDetail:
        """An attempt, with its calls and their labels."""
        lab = self._lab()
        if not (found := lab.store.attempts.load([id])):
            raise TooltrialError(f"There is no attempt {id}. `tooltrial show attempts` lists them.")
        asked, program = listing.asked(lab, found[0].question), lab.config.tool.line(())
        return AttemptDetail(**dict(found[0]), asked=asked, program=program)

    def attempts(
        self,
        *,
        label: str | None = None,
        question: str | None = None,
        grade: ShownGrade | None = None,
        side: Side | None = None,
        experiment: int | None = None,
        search: str | None = None,
        limit: int | None = None,
    ) -> AttemptList:
        """The attempts that meet every filter given, oldest first. None is on a sealed question."""
        lab = self._lab()
        for value, choices, what in ((grade, ShownGrade, "grade"), (side, Side, "side")):
            if value is not None:
                exporting.choose(value, choices, what)
        if experiment is not None:
            results.record(lab, experiment)
        wanted = AttemptFilter(
            label=label, question=question, grade=grade, side=side, experiment=experiment, search=search
        )
        found = listing.find(lab, wanted)
        return AttemptList(attempts=tuple(found[:limit]), shown=len(found[:limit]), total=len(found))

    def report(self, out: str | Path | None = None) -> Written:
        """Write the HTML report: one file that works offline. By default it is `.tooltrial/report.html`."""
        return exporting.report(self._lab(), out)

    def markdown(self, experiment: int | None = None) -> str:
        """Markdown for a pull request, on the whole study or on one experiment."""
        from tooltrial.reports.markdown import markdown

        lab = self._lab()
        only = None if experiment is None else results.comparison(lab, results.record(lab, experiment))
        return markdown(report_data.gather(lab, self.status()), only)

    def ledger(self) -> Ledger:
        """The paper's principles and the study's own, each with a status computed from the experiments."""
        return principles.ledger(report_data.gather(self._lab(), self.status()))

    def rows(self, table: Table = "attempts") -> list[Row]:
        """Flat rows for a data frame, as in `pandas.DataFrame(study.rows("pairs"))`."""
        return list(exporting.table_rows(self._lab(), table))

    def export(
        self, kind: ExportKind, out: str | Path | None = None, *, table: Table | None = None
    ) -> Written:
        """Write a table as `csv` or `jsonl`, the attempts as `record-v2` or `atif`, or a `bundle`.

        By default it goes under `.tooltrial/exports`, and the table is `attempts`.
        """
        return exporting.export(self._lab(), kind, out, table)

    def unpack(self, file: str | Path) -> None:
        """Fill this study's empty folder from a bundle. A bundle holds code, so it must be one you trust."""
        self.folder = bundle.unpack(Path(file), self.folder)

    @staticmethod
    def audit(command: Sequence[str], read_only: Sequence[str] = ()) -> Audit:
        """Check any CLI against the spec and the paper. `read_only` holds calls that are safe to make."""
        from tooltrial.audit import audit

        return Audit(command=tuple(command), checks=audit(command, read_only))

    def import_transcripts(self, paths: Iterable[str | Path], tool: str) -> Imports:
        """Label the tool's calls in transcripts, by this study's rules if it is of that tool."""
        from tooltrial.transcripts.summary import summary

        return summary(self.folder, paths, tool)

    def ui(self, *, port: int | None = None) -> AbstractContextManager[dashboard.Dashboard]:
        """Keep the Prefect UI open within a `with` block, at its value's `url`."""
        return dashboard.opened(self._lab(), port)

    def clean(self) -> Cleaned:
        """Remove the study's builds, and what killed runs left. Results and branches stay.

        It waits for a run that is going on, and works on a full disk.
        """
        return cleaning.clean(load_config(self.folder), self._report)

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
        shown = [
            draft for draft in examples.prepared_drafts(study.folder) if draft.name in ("fix", "placebo")
        ]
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

    @property
    def dry_run(self) -> DryRuns:
        """The methods that spend, giving only what they would spend: `study.dry_run.baseline()`."""
        return DryRuns(self.folder, agent=self.agent, on_progress=self._report)
