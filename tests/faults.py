"""Runs in a process of their own, to be killed. The agent is a real one, on a scripted model."""

import glob
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
from programs import MODELS, program
from studies import branch, git, study_of

from tooltrial.experiments.lab import Lab
from tooltrial.standins.scripted_model import Reply, ScriptedModel

COMMAND = (sys.executable, "-P", "-c", "from tooltrial.cli.main import main; main()")


class Runner:
    """Starts commands in a study, with a scratch folder of their own and a mark that their processes keep."""

    def __init__(self, folder, scratch, env=None, prefix=()):
        self.folder, self.scratch, self.prefix = folder, scratch, prefix
        scratch.mkdir(exist_ok=True)
        # PATH is the one variable that reaches every process, in a workspace or not.
        self.mark = f"/{uuid.uuid4().hex}"
        self.env = {
            **(env or os.environ),
            "TMPDIR": str(scratch),
            "PATH": f"{os.environ['PATH']}:{self.mark}",
        }

    def start(self, *argv):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [*self.prefix, *COMMAND, *argv], cwd=self.folder, env=self.env, start_new_session=True, **pipes
        )

    def run(self, *argv):
        return envelope(self.start(*argv))

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                found += [process] * (self.mark in process.environ().get("PATH", ""))
        return found

    def files(self, pattern):
        """In the workspaces. Unlike `Path.glob`, `glob` lets a folder vanish under it."""
        return glob.glob(f"tooltrial-*/{pattern}", root_dir=self.scratch)

    def leftovers(self):
        """The processes and workspaces that are still there after a generous while."""

        def find():
            return [*self.processes(), *self.files("*")]

        with suppress(TimeoutError):
            until(lambda: not find(), 60)
        return find()


def envelope(process):
    out, err = process.communicate(timeout=600)
    assert out.startswith('{"ok"'), (process.returncode, out, err)
    return json.loads(out)


def kill(process, number=signal.SIGKILL):
    """Signal the whole group, as a terminal does, and wait for the end. Gives what it printed."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, number)
    return process.communicate(timeout=300)


def until(condition, seconds=300, every=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(every)


def state_of(repository):
    """All that a user sees of their repository."""
    views = ("status --porcelain --branch", "branch -vv", "ls-files --stage", "worktree list", "stash list")
    locks = sorted((repository / ".git").rglob("*.lock"))
    return [git(repository, *view.split()) for view in views], locks


def count(request):
    """A script: call the tool once, and answer with what it printed."""
    return f"ANSWER: {request.results[0]}" if request.step else Reply(command="t count")


def begun(model):
    """How many attempts the model has been asked to begin."""
    return sum(not request.step for request in model.requests)


@dataclass
class Killed:
    stored: int
    """Attempts of the experiment that were stored at the kill."""
    unfinished: int
    """Those that had reached the model, and were not."""
    faults: list[str]
    ledger: float = 0
    bill: float = 0
    """In USD, for the killed run and its resumption: by us, and by the model's own count."""


class Experiment:
    """One seeded experiment, to be killed in copies of its study and held against an unbroken run of it."""

    ARGV = ("compare", "fix", "--target", "A", "--seed", "7", "--without-review")
    REPLY, BUDGET, CONCURRENCY = 1.1, 22, 4
    FIELDS = ("verdict", "benefit", "pairs", "before", "after", "signs")
    TOOL = (
        "case $1 in --help) echo usage;; count) echo 3;; [%s]) echo no >&2; exit 1;; [a-e]) echo part $1;; "
        "*) exit 2;; esac"
    )

    @classmethod
    @contextmanager
    def prepared(cls, folder, kind="dspy"):
        """With a baseline. The fix fixes every question but one, so the pairs' questions matter."""

        def script(request):
            commands = [f"t {re.search(r'Part (.)', request.text)[1]}", "t count"]
            return Reply(command=commands[request.step]) if request.step < 2 else "ANSWER: 3"

        bank = "".join(f"- {{id: {part}, question: Part {part}, expect: 3}}\n" for part in "abcde")
        rest = "[run]\nrepeats = 1\nallow_unsandboxed = true\n"
        with ScriptedModel(script) as model:
            agent = f"kind = '{kind}'\nmodel = '{MODELS[kind]}'\nendpoint = '{model.url}'\nmax_cost = 100\n"
            agent += "price = {input = 1000, output = 0}\n"
            agent += "" if kind == "dspy" else f"command = {json.dumps(shlex.quote(str(program(kind))))}"
            study = study_of(folder / "study", cls.TOOL % "a-e", bank, agent=agent, rest=rest)
            branch(study.folder, "fix", {"t": cls.TOOL % "e"})
            study.baseline()
            yield cls(study.folder, model)

    def __init__(self, folder, model):
        self.folder, self.model, self.unbroken = folder, model, {}

    def killed(self, share, number, sandbox=True, own_server=False, by_clock=False, budget=False):
        """Signal a run after this share of an unbroken one's model requests or time, then finish it.

        With `budget`, the money runs out before the verdict.
        """
        requests = self.model.requests
        if own_server not in self.unbroken:
            runner, began, asked = self._copy(True, own_server), time.monotonic(), len(requests)
            result = runner.run(*self.ARGV)["result"]
            self.unbroken[own_server] = result, time.monotonic() - began, len(requests) - asked
        expected, seconds, asked = self.unbroken[own_server]
        assert asked, expected["reason"]
        runner = self._copy(sandbox, own_server)
        lab, repository, first = Lab(runner.folder), state_of(runner.folder), begun(self.model)
        argv = (*self.ARGV, "--budget", str(self.BUDGET)) if budget else self.ARGV
        asked = min(asked, self.BUDGET / self.REPLY - 2) if budget else asked
        before = lab.store.runs.spend().cost, self.model.usage.input_tokens
        moment, process = len(requests) + share * asked, runner.start(*argv)
        if by_clock:
            time.sleep(share * seconds)
        else:
            until(lambda: len(requests) > moment)
        kill(process, number)
        left = runner.leftovers()
        stored = {entry.key: entry.id for entry in lab.store.attempts.entries("pair")}
        second = begun(self.model)
        result = runner.run("resume")
        if not result["ok"] and "run that command again" in result["error"]["message"]:
            ended = budget and lab.store.runs.all()[-1].command == "compare"  # again, it would get new money
            result = {"ok": True} if ended else runner.run(*argv)
        if not result["ok"]:
            return Killed(len(stored), second - first - len(stored), [result["error"]["message"]])
        final = {entry.key: entry.id for entry in lab.store.attempts.entries("pair")}
        spend = lab.store.runs.spend()
        ledger, bill = spend.cost - before[0], (self.model.usage.input_tokens - before[1]) / 1000
        holds = {
            f"left behind: {left}": not left and not runner.leftovers(),
            "a stored attempt was lost": stored.items() <= final.items(),
            "the repository changed": state_of(runner.folder) == repository,
            "the ledger differs from the bill": abs(ledger - bill) < spend.unanswered * self.REPLY + 1e-6,
            "more was cut off than was under way": spend.unanswered <= self.CONCURRENCY,
        }
        if budget:
            holds["the budget was passed"] = bill <= self.BUDGET + self.CONCURRENCY * self.REPLY
            holds["no limit is named"] = "budget" in (lab.store.runs.all()[-1].stopped_by or "")
        else:
            again = begun(self.model) - second
            holds["an attempt was paid for twice"] = again == expected["attempts"] - len(stored)
            holds["the result differs"] = all(
                result["result"][name] == expected[name] for name in self.FIELDS
            )
        faults = [what for what in holds if not holds[what]]
        return Killed(len(stored), second - first - len(stored), faults, ledger, bill)

    def _copy(self, sandbox, own_server):
        folder = self.folder.with_name(uuid.uuid4().hex[:8])
        shutil.copytree(self.folder, folder / "study")
        with (folder / "study/tooltrial.toml").open("a") as config:
            config.write(f"sandbox = {str(sandbox).lower()}\n")
        env = {k: v for k, v in os.environ.items() if not (own_server and k.startswith("PREFECT_"))}
        return Runner(folder / "study", folder / "tmp", env)
