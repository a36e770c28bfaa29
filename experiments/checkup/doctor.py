"""`doctor`: everything that could waste a paid run, and then one real attempt."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from tooltrial.evaluator import attempt as evaluator
from tooltrial.evaluator import grade, hooks, labels, references
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.help import help_call
from tooltrial.experiments.candidate import checking
from tooltrial.experiments.checkup import data, preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import rule_checks
from tooltrial.experiments.running import estimates, ledger, lock
from tooltrial.model.base import Frozen
from tooltrial.model.config import CONFIG
from tooltrial.model.errors import TooltrialError
from tooltrial.model.experiment import Slot
from tooltrial.model.label import CLEAN
from tooltrial.model.learnt import as_argv
from tooltrial.model.question import Question
from tooltrial.model.results import Limits, Progress
from tooltrial.model.setup import CheckResult, Checkup
from tooltrial.system import places
from tooltrial.system.workspace import Workspace

FEW = 5
"""With fewer questions, a verdict says little about the tool as a whole."""


class _Warning(TooltrialError):
    """A run would work, but might not be worth its price."""


def check(
    folder: Path,
    agent: str | None,
    report: lock.Report,
    given: Limits,
    servers: Callable[[Lab], str],
    attempt: bool = True,
) -> Checkup:
    """Raises if a check fails, with the checkup as the error's result."""
    with ExitStack() as stack:
        doctor = _Doctor(folder, agent, report, given, stack)
        if doctor.passes("config", doctor.config):
            for id_ in ("bank", "base", "commands", "variables", "sandbox", "agent", "model", "results"):
                doctor.passes(id_, getattr(doctor, id_))
            doctor.passes("data-version", doctor.data_version)
            built = doctor.passes("build", doctor.build)
            for id_ in ("data", "tests", "answers", "probes", "sabotage"):
                doctor.passes(id_, getattr(doctor, id_), None if built else "The tool must build first.")
            doctor.passes("server", lambda: servers(doctor.lab))
            held = "Fix the failed checks first." if doctor.failed else None
            if not (held or attempt):
                held = f"This is a dry run. Its cost: {estimates.attempt_cost(doctor.lab) or 'unknown'}."
            doctor.passes("attempt", doctor.attempt, held)
    checkup = Checkup(checks=tuple(doctor.findings), attempts_spent=doctor.spent, cost=doctor.cost)
    if doctor.failed:
        raise TooltrialError("\n".join(f"{each.id}: {each.finding}" for each in doctor.failed), checkup)
    return checkup


class _Doctor:
    """Each check returns what it found, or raises with the fix."""

    lab: Lab
    bench: Bench

    def __init__(
        self, folder: Path, agent: str | None, report: lock.Report, given: Limits, stack: ExitStack
    ) -> None:
        self._folder, self._agent, self._report, self._given, self._stack = (
            folder,
            agent,
            report,
            given,
            stack,
        )
        self.findings: list[CheckResult] = []
        self.spent = 0
        self.cost: float | None = 0

    @property
    def failed(self) -> list[CheckResult]:
        return [finding for finding in self.findings if finding.status == "fail"]

    def passes(self, id_: str, check: Callable[[], str], skip: str | None = None) -> bool:
        self._report(Progress(title="Checking the study"))
        try:
            found = CheckResult(id=id_, status="skipped" if skip else "pass", finding=skip or check())
        except TooltrialError as error:
            found = CheckResult(
                id=id_, status="warn" if isinstance(error, _Warning) else "fail", finding=str(error)
            )
        self.findings.append(found)
        return found.status != "fail"

    def config(self) -> str:
        self.lab = Lab(self._folder, self._agent)
        return f"{CONFIG} and {self.lab.config.questions} are valid."

    def bank(self) -> str:
        preflight.check_bank(self.lab)
        if self.lab.bank_warnings:
            raise _Warning("\n".join(self.lab.bank_warnings))
        bank, sealed = self.lab.bank, len(self.lab.questions) - len(self.lab.bank)
        if ungraded := [question.id for question in bank if not question.graded]:
            raise _Warning(
                f"No verdict on {', '.join(ungraded[:5])} can be more than provisional. Give each question "
                "an `expect`, a `reference`, a `check` or a `rubric`."
            )
        if self.lab.agent.kind == "simulated" and (lost := [q.id for q in bank if not q.starts]):
            raise _Warning(
                f"The simulated agent has no first command for {', '.join(lost[:5])}. Add `starts`."
            )
        if len(bank) < FEW:
            raise _Warning(f"A verdict holds only for the questions asked. Add more than these {len(bank)}.")
        return f"{len(bank)} graded questions, and {sealed} sealed."

    def base(self) -> str:
        lab, name = self.lab, self.lab.config.tool.base
        if changed := [path for path in lab.repository.uncommitted(lab.base) if not lab.exam.protects(path)]:
            raise _Warning(
                f"Uncommitted changes to {', '.join(changed[:5])} will not be measured. Commit them."
            )
        return f"{name} is at {lab.base[:8]}."

    def commands(self) -> str:
        config = self.lab.config
        preflight.check_commands(config)
        if config.kind == "backend" and not config.tool.read_only:
            raise _Warning(
                "No probe can run on the backend. List the commands that only read in tool.read_only."
            )
        if config.kind == "fixture" and config.service:
            return "The agent may do anything. The gateway records reads, and refuses writes."
        return {
            "fixture": "The agent may do anything, in its own copy of the fixture.",
            "backend": "The agent may do anything, on a backend of its own.",
            "read-only": f"The shim allows only: {', '.join(config.tool.read_only)}.",
        }[config.kind]

    def variables(self) -> str:
        names = self.lab.config.tool.pass_env
        if unset := [name for name in names if not os.environ.get(name)]:
            raise TooltrialError(f"{unset[0]} is not set, and tool.pass_env names it. Export it.")
        return f"Of your variables, the tool gets {', '.join(names) or 'none'}."

    def sandbox(self) -> str:
        config = self.lab.config
        if not places.sandboxed(config):
            if self.lab.agent.kind != "simulated":
                preflight.check_sandbox(config)
            raise _Warning(
                "With no sandbox, the agent can read the answers. Install bubblewrap; set run.sandbox."
            )
        with Workspace(places.sandbox_for(config)) as space:
            for file in (config.folder / config.questions, config.state / "results.db"):
                if space.run(["head", "-c1", str(file)], seconds=60).stdout:
                    raise TooltrialError(
                        f"The agent can read {file}. Remove what reveals it from tool.reads."
                    )
        if "*" in config.tool.hosts:
            raise _Warning('With "*" in tool.hosts, the agent reaches all that you can. Name the hosts.')
        return "A command in the sandbox could read neither the questions nor the results."

    def agent(self) -> str:
        agent = self.lab.agent
        preflight.check_program(self.lab)
        try:
            preflight.check_price(self.lab, self.lab.config.run.max_attempts)
        except TooltrialError as error:
            raise _Warning(str(error)) from None
        return f"{agent.kind} is ready" + (f", with {agent.model}." if agent.model else ".")

    def model(self) -> str:
        from tooltrial.agents import lm  # it loads DSPy

        preflight.check_rubrics(self.lab)
        if not (model := self.lab.config.model):
            return "There is no [model]. Only arms, rubrics and `draft` need one."
        lm.language_model(model).close()
        if not lm.priced(model):
            raise _Warning(f"The price of {model.model} is unknown. Give [model] a `price`.")
        return f"{model.model} has a key and a price. It was not asked anything."

    def results(self) -> str:
        lab = self.lab
        lab.current([entry for entry in lab.store.attempts.entries() if entry.evaluator])
        if not lock.busy(lab) and (run := lock.interrupted(lab)):
            raise _Warning(f"A run of `{run.command}` was interrupted. Run `tooltrial resume`.")
        return "No stored attempt is stale, and no run is unfinished."

    def data_version(self) -> str:
        config = self.lab.config
        if self.lab.data_version != hooks.data_version(config):
            raise TooltrialError(
                "tool.data_version printed something else the second time, so no baseline would ever be "
                "used. Have it print only what changes with the data."
            )
        if config.kind == "read-only" and config.tool.pass_env and not config.tool.data_version:
            raise _Warning(
                "A baseline will be used even after the service's data changes. Add tool.data_version."
            )
        return (
            "It is steady." if config.tool.data_version else "There is none, so the data is taken as fixed."
        )

    def build(self) -> str:
        self.bench = self._stack.enter_context(self.lab.bench(self.lab.base))
        preflight.check_start(self.lab, self.bench)
        return f"{self.lab.config.tool.name} builds and starts."

    def data(self) -> str:
        return data.check(self.lab, self.bench)

    def tests(self) -> str:
        lab = self.lab
        if not lab.config.tool.test:
            return "There is no tool.test to pass."
        ran = checking.suite(lab).run(lab.base)
        if not ran.passed:
            raise _Warning(
                f"No test passes on the base, so none can guard a branch. Mend tool.test: {ran.complaint}"
            )
        return f"The base passes its own tests{f', but for {len(ran.failed)}' * bool(ran.failed)}."

    def answers(self) -> str:
        with ThreadPoolExecutor(self.lab.config.run.concurrency) as pool:
            found = pool.map(lambda question: list(self._faults(question)), self.lab.questions.values())
            faults = [fault for each in found for fault in each]
        if faults:
            kind = _Warning if all(isinstance(fault, _Warning) for fault in faults) else TooltrialError
            raise kind("\n".join([*map(str, faults[:10]), f"Fix them in {self.lab.config.questions}."]))
        return "Each reference gives an answer with no silent failure, and no check passes unearned."

    def _faults(self, question: Question) -> Iterator[TooltrialError]:
        if question.reference and question.expect is None and not question.pattern:
            answer, doubts = references.try_out(
                question.reference, question.question, self.bench, trusted=True
            )
            for doubt in doubts:
                yield (_Warning if answer else TooltrialError)(f"The reference of {question.id}: {doubt}")
        if question.check:
            mark = grade.check(question.check, self.bench, self.bench.start)
            if mark.grade == "ungraded":
                yield TooltrialError(f"Question {question.id}: {mark.evidence}")
            elif mark.grade == "right" and not question.model_copy(update={"check": None}).graded:
                yield _Warning(f"The check of {question.id} passes before the agent has done anything.")

    def probes(self) -> str:
        config = self.lab.config
        rule_checks.require_possible(self.bench)
        if config.kind != "fixture" and not config.tool.read_only:
            raise _Warning(
                f"No probe may run. List the commands that only read in tool.read_only in {CONFIG}."
            )
        examples = [(rule, self.bench.run(as_argv(rule.example))) for rule in config.labels.learnt]
        for rule, call in examples:
            if call and labels.label_calls([call], rule.question, self.bench)[0].label.name == CLEAN:
                raise _Warning(
                    f"Rule {rule.id} no longer finds its example. If the tool is fixed, remove it."
                )
        rules = sum(
            len(each)
            for _, each in config.labels
            if isinstance(each, tuple) and each and isinstance(each[0], Frozen)
        )
        return f"The general probes can run, and the study has {rules} rules."

    def sabotage(self) -> str:
        config = self.lab.config
        preflight.check_sabotage(self.lab, self.bench)
        if config.labels.calls is None:
            return (
                f"The evaluator passes its built-in cases. It has seen no labelled call of "
                f"{config.tool.name}, so how right it is there is unknown. Try `tooltrial classify --file`."
            )
        return f"The evaluator passes its built-in cases, and every call in {config.labels.calls}."

    def attempt(self) -> str:
        """The agent is asked for the tool's help. It is charged, but is no evidence, and so is not stored."""
        lab = self.lab
        tool = lab.config.tool
        asking = help_call(self.bench, tool.programs[:1])
        command = tool.line(asking.argv if asking else (*tool.programs[:1], "--help"))
        ask = "Call one of the server's tools that changes nothing" if tool.mcp else f"Run `{command}`"
        lab.questions = {
            "doctor": Question(id="doctor", question=f"{ask} once. That is all.", starts=(command,))
        }
        request = lab.request(Slot(key="", commit=lab.base, question="doctor", seed=self._given.seed))
        with ledger.run(lab, "doctor", self._given) as account:
            made = evaluator.attempt(request).attempt
        transcript = made.transcript
        self.spent, self.cost = int(not made.void), account.spend().cost
        if transcript.ending != "finished":
            how = transcript.fault or transcript.ending
            raise TooltrialError(
                f"The attempt ended ({how}): {transcript.detail[:600]}\nMend [agent], or its key."
            )
        if not made.calls:
            raise TooltrialError(
                f"No call reached the shim. The agent said: {transcript.final[:300]!r}. Let it run shell "
                "commands with the PATH that it is given."
            )
        return f"The agent called `{tool.line(made.calls[0].argv)}`, and the shim recorded it."
