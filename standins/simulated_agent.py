"""A seeded, fallible stand-in for a model. It acts only on its starts and on what it reads.

A start is a plan of shell commands, one a line, where `$found` stands for the first line that the
command before printed. The answer is what the last one prints.
"""

import random
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from tooltrial.model.config import Agent
from tooltrial.model.transcript import Ending, Step, Task, Transcript, Usage
from tooltrial.standins.advice import ShellLine, from_hint, from_listing, from_manual, lookups
from tooltrial.system.workspace import Workspace

# How often the agent does each thing, when it could. These are chosen, not measured.
FOLLOWS_HINT = 0.92
HEEDS_SKILL = 0.9
DOUBTS_ZERO = 0.15
RETRIES_ERROR = 0.8
SLIPS = 0.02

FOUND = "$found"
CHARACTERS_A_TOKEN = 4
_REMARK = re.compile(r"\s*(\[[\w-]+\]|[\w-]+:) .*|(\S+ +){3,}\S.*")
_ZERO = re.compile(r"[\W_]*(0|null|none|(count|total)\W+0)?[\W_]*", re.I)


@dataclass(frozen=True)
class _Result:
    """A step, read as the values that it printed and the remarks around them."""

    command: str
    values: list[str]
    remarks: str
    failed: bool

    @staticmethod
    def of(step: Step, stdout: str | None = None) -> "_Result":
        """A recorded step has its streams mixed, so there a remark is whatever reads as a sentence."""
        lines = [line.strip() for line in step.output.splitlines() if line.strip()]
        if stdout is None:
            values = [line for line in lines if not _REMARK.fullmatch(line)]
        else:
            values = [line.strip() for line in stdout.splitlines() if line.strip()]
        data = {line for line in values if not _REMARK.fullmatch(line)}
        remarks = "\n".join(line for line in lines if line not in data)
        # grep exits with 1 when it finds nothing, which is no failure.
        failed = step.exit_code != 0 and not (step.exit_code == 1 and "grep" in step.command)
        return _Result(step.command, values, remarks, failed)

    @property
    def troubled(self) -> bool:
        return self.failed or bool(_ZERO.fullmatch("".join(self.values)))


class _Stop(Exception):
    def __init__(self, ending: Ending, detail: str) -> None:
        self.ending, self.detail = ending, detail


def run(agent: Agent, task: Task, space: Workspace) -> Transcript:
    return _Simulation(agent, task, space).transcript()


class _Simulation:
    def __init__(self, agent: Agent, task: Task, space: Workspace) -> None:
        self.agent, self.task, self.space = agent, task, space
        self.question = task.prompt.partition("\n\n")[0]
        self.random = random.Random(f"{task.seed} {self.question}")
        self.deadline = space.elapsed + agent.seconds
        self.plans = [start.strip().splitlines() for start in task.starts if start.strip()]
        self.random.shuffle(self.plans)
        self.skill = task.skill if task.skill and self.chance(HEEDS_SKILL) else ""
        self.steps: list[Step] = []
        self.usage = Usage()

    def transcript(self) -> Transcript:
        try:
            final = f"This answer is simulated.\nANSWER: {self.answer(self.solve())}"
            self.charge(final)
            ended = Transcript(final=final)
        except _Stop as stop:
            ended = Transcript(ending=stop.ending, detail=stop.detail)
        spent = {"steps": tuple(self.steps), "usage": self.usage, "cost": 0.0, "model": "simulated"}
        return ended.model_copy(update=spent)

    def solve(self) -> _Result | None:
        """Follow one plan, and another if that one ends badly and the agent cares to."""
        result = None
        if self.task.history:
            rest = self.resume()
            result = self.follow(rest, self.fix(_Result.of(self.task.history[-1])))
        while self.plans and (result is None or self.doubts(result)):
            first, *rest = self.plans.pop()
            result = self.follow(rest, self.begin(first))
        return result

    def resume(self) -> list[str]:
        """What is left of the plan that the history was following, if it is one of the starts."""
        done = [self.parse(step.command) for step in self.task.history]
        for made in filter(None, reversed(done)):
            likeness = {
                (len(set(made.args) & set(planned.args)) - len(planned.args), number, at)
                for number, plan in enumerate(self.plans)
                for at, line in enumerate(plan)
                if (planned := self.parse(line)) and (planned.verb, planned.after) == (made.verb, made.after)
            }
            if likeness:
                _, number, at = max(likeness)
                return self.plans.pop(number)[at + 1 :]
        return []

    def follow(self, lines: Sequence[str], result: _Result) -> _Result:
        for line in lines:
            if result.failed or (FOUND in line and not result.values):
                break
            result = self.begin(line.replace(FOUND, shlex.quote("".join(result.values[:1]))))
        return result

    def begin(self, line: str) -> _Result:
        """Run a line of the plan, changed as the skill advises."""
        command = self.parse(line)
        advised = from_manual(command, self.skill) if command else []
        if advised and not (result := self.fix(self.shell(advised[0]))).failed:
            return result
        return self.fix(self.shell(line))

    def fix(self, result: _Result) -> _Result:
        """Act on hints for as long as they offer something new, and perhaps on the help."""
        while command := self.parse(result.command):
            offered = self.new(from_hint(command, result.remarks, self.question, troubled=result.troubled))
            pointed = self.new(lookups(command, result.remarks)) if result.troubled else []
            if (offered or pointed) and not self.chance(FOLLOWS_HINT):
                return self.shell(result.command) if result.failed else result
            if not offered and pointed:
                offered = self.new(from_listing(command, self.read(pointed[0])))
            asking = self.new([shlex.join([command.tool, command.verb, "--help"])])
            if not offered and asking and self.doubts(result):
                offered = self.new(from_manual(command, self.read(asking[0])))
            if not offered:
                break
            tried = self.shell(offered[0])
            if tried.failed and not result.failed:
                break
            result = tried
        return result

    def parse(self, line: str) -> ShellLine | None:
        """The first call of the tool, or of any program of a suite."""
        calls = (ShellLine.parse(line, name) for name in self.task.programs or [self.task.tool])
        return min(filter(None, calls), key=lambda command: len(command.before), default=None)

    def read(self, command: str) -> str:
        self.shell(command)
        return self.steps[-1].output

    def doubts(self, result: _Result) -> bool:
        if result.failed:
            return self.chance(RETRIES_ERROR)
        silent = not result.values and "|" not in result.command  # as after a good write
        return result.troubled and not silent and self.chance(DOUBTS_ZERO)

    def answer(self, result: _Result | None) -> str:
        if result is None or result.failed:
            return "unknown"
        if not result.values:
            return "0" if re.search(r"how many|number of|count", self.question, re.I) else "none"
        text = ", ".join(result.values)
        if self.chance(SLIPS):  # it miscopies the last digit, or drops the last character
            return text[:-1] + (str((int(text[-1]) + 1) % 10) if text[-1].isdecimal() else "")
        return text

    def shell(self, command: str) -> _Result:
        if len(self.steps) >= self.agent.max_steps:
            raise _Stop("capped", f"It reached the cap of {self.agent.max_steps} steps.")
        tokens = self.charge(command)
        seconds = min(self.agent.command_seconds, max(self.deadline - self.space.elapsed, 0))
        ran = self.space.shell(command, seconds=seconds, merge=False)
        step = Step(
            command=command,
            output=ran.stderr + ran.stdout,
            exit_code=None if ran.timed_out else ran.exit_code,
            tokens=tokens,
            ended=self.space.elapsed,
        )
        self.steps.append(step)
        if step.ended >= self.deadline:
            raise _Stop("deadline", f"It ran out of its {self.agent.seconds:g} seconds.")
        return _Result.of(step, ran.stdout)

    def charge(self, reply: str) -> int:
        """Count the tokens of one reply, for which a model would read everything so far."""
        steps = (step.command + step.output for step in (*self.task.history, *self.steps))
        read = sum(map(len, (self.task.prompt, self.task.skill or "", *steps)))
        used = Usage(input_tokens=read // CHARACTERS_A_TOKEN, output_tokens=len(reply) // CHARACTERS_A_TOKEN)
        self.usage += used
        return used.total

    def new(self, commands: Sequence[str]) -> list[str]:
        tried = {step.command for step in (*self.task.history, *self.steps)}
        return [command for command in commands if command not in tried]

    def chance(self, rate: float) -> bool:
        return self.random.random() < rate
