"""Starting a study, and checking it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Self, Unpack

from tooltrial import examples
from tooltrial.agents import ask
from tooltrial.drafting import drafter, files, helps, questions, service
from tooltrial.evaluator.service import recording
from tooltrial.experiments.checkup import doctor, preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.running import estimates, ledger, lock
from tooltrial.flows.runs import launch
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import BuildError, TooltrialError, UsageError
from tooltrial.model.results import DryRun, Outlay, Progress
from tooltrial.model.setup import Accepted, Checkup, Drafted, Refreshed, Started
from tooltrial.operations.base import Spending, StudyBase, limits
from tooltrial.system.config import load_config, read_toml


class SetupMethods(StudyBase):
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
            study._propose()
        return study

    def _propose(self) -> None:
        lab = self._lab()
        tool = lab.config.tool
        self._report(Progress(title=f"Building and starting {tool.name}"))
        try:
            lab = self._without_broken_programs(lab)
            with lab.bench(lab.base) as bench:
                preflight.check_start(lab, bench)
                self._report(Progress(title=f"Reading the help of {tool.name}"))
                rules = [] if tool.fixture else helps.read_only(bench)
                if service.unwatched(lab.config):
                    service.propose(lab, bench, rules)
        except BuildError as error:
            raise BuildError(
                f"{error}\nFix {self.folder / CONFIG}, then run `tooltrial init` again."
            ) from None
        proposed = (
            [] if lab.config.kind == "fixture" else [rule for rule in rules if rule not in tool.read_only]
        )
        files.amend(self.folder, {"proposed_read_only": proposed})

    def _without_broken_programs(self, lab: Lab) -> Lab:
        """A suite's program may need an optional dependency. It need not hold up the others."""
        if not (programs := lab.config.tool.programs):
            return lab
        with lab.bench(lab.base) as bench:
            faults = {program: preflight.gives_no_help(bench, [program]) for program in programs}
        if len(working := [program for program in programs if not faults[program]]) in (0, len(programs)):
            return lab
        for program, fault in faults.items():
            if fault:
                self._report(
                    Progress(title=f"Leaving {program} out of tool.programs: {fault.splitlines()[-1]}")
                )
        files.amend(self.folder, {"programs": working})
        return self._lab()

    def describe(self) -> Started:
        """What the study knows of its tool, and the next step."""
        lab = self._lab()
        config, tool = lab.config, lab.config.tool
        if config.proposed_service:
            step = "tooltrial accept service"
        elif config.kind == "read-only" and not tool.read_only:
            step = (
                "tooltrial accept commands"
                if tool.proposed_read_only
                else f"Fill tool.read_only in {CONFIG}."
            )
        elif questions.waiting(config):
            step = "tooltrial accept questions"
        elif not lab.bank:
            step = "tooltrial draft" if ask.assistant(config) else f"Write questions in {config.questions}."
        else:
            step = "tooltrial baseline" if lab.agent.kind == "simulated" else "tooltrial doctor"
        kinds = ("limit", "filter", "type", "name", "drop", "write", "broad")
        return Started(
            folder=str(self.folder),
            tool=tool.name,
            build=tool.build,
            run=tool.run,
            skill=None if lab.repository.read(lab.base, tool.skill) is None else tool.skill,
            agent=lab.agent.kind,
            proposed_read_only=tool.proposed_read_only,
            proposed_service=config.proposed_service.lines if config.proposed_service else (),
            probes={kind: len(rules) for kind in kinds if (rules := getattr(config.labels, kind))},
            next=step,
        )

    def accept_commands(self, commands: Sequence[str] = ()) -> Accepted:
        """Declare commands read-only: those named, or else all that `init` proposed."""
        tool = load_config(self.folder).tool
        proposed = {rule.partition(" !")[0]: rule for rule in tool.proposed_read_only}
        if not (chosen := [proposed.get(name, name) for name in commands] or list(proposed.values())):
            raise TooltrialError("No command is proposed. Name one, as in `tooltrial accept commands list`.")
        left = [rule for rule in tool.proposed_read_only if rule not in chosen]
        accepted = list(dict.fromkeys([*tool.read_only, *chosen]))
        files.amend(self.folder, {"read_only": accepted, "proposed_read_only": left})
        return Accepted(file=str(self.folder / CONFIG), accepted=tuple(chosen), waiting=tuple(left))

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

    def accept_questions(self, ids: Sequence[str] = ()) -> Accepted:
        """Move drafted questions to the bank: those named, or else all that are not in doubt."""
        lab = self._lab()
        with lock.alone(lab, self._report):  # a run would be invalid if the bank moved under it
            return questions.accept(lab, ids)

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
        from tooltrial.transcripts import import_transcripts

        lab, given = self._lab(), limits(spending)
        config, earlier = lab.config, questions.waiting(lab.config)
        aims = [*([harder] if isinstance(harder, str) else harder), *lab.traps * bool(questions.unasked(lab))]
        drafts = list(questions.from_traps(lab))
        questions.save(config, [*earlier, *(draft.question for draft in drafts)])
        left = max(count - len(drafts), sealed := count // drafter.SEALED)
        seen = import_transcripts(transcripts, config.tool.name, config.labels, programs=config.tool.programs)
        cost: float | None = 0
        warnings: list[str] = []
        why = "Run `tooltrial draft` again for more, with a model."
        if ask.assistant(config) and left:
            _check_drafting(lab)
            self._report(Progress(title="Drafting questions"))
            writer = drafter.Drafter(lab, given.max_attempts)
            with ledger.run(lab, "draft", given) as account:
                drafts += writer.draft(left, sealed, seen, aims, given.seed)
            cost, warnings = account.spend().cost, writer.warnings
            why = "Run `tooltrial draft` again for more."
        elif seen:
            drafts += list(questions.from_transcripts(lab, seen))[:left]
            why = "The transcripts hold no more new prompts that led to a call of the tool."
        elif not drafts:
            raise TooltrialError(
                f"Drafting needs a model or transcripts. Add [model] or an agent to {CONFIG}, or name files."
            )
        questions.save(config, [*earlier, *(draft.question for draft in drafts)])
        if len(drafts) < count:
            warnings.append(f"There are {len(drafts)} drafts of {count}. {why}")
        return Drafted(
            file=str(questions.waiting_file(config)),
            questions=tuple(drafts),
            cost=cost,
            warnings=tuple(warnings),
        )

    def doctor(self, **spending: Unpack[Spending]) -> Checkup:
        """Check all that could waste a run, then make one attempt. Raises if a check fails."""
        return doctor.check(
            self.folder,
            self.agent,
            self._report,
            limits(spending),
            partial(launch.check_servers, report=self._report),
        )


class SetupDryRuns(StudyBase):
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
            _check_drafting(lab)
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


def _check_drafting(lab: Lab) -> None:
    preflight.check_sandbox(lab.config)
    preflight.check_commands(lab.config)
