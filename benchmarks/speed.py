"""tooltrial's own time and memory, beside inspect-ai's in the same run. docs/benchmarks.md has the method.

    uv run python benchmarks/speed.py [attempts] [call] [growth] [reading] [start]

It prints ratios, and exits with 1 if one misses its bound.
"""

import argparse
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.call import Call
from tooltrial.model.transcript import Step, Transcript
from tooltrial.standins.scripted_model import Reply, ScriptedModel

CALLS, WIDTH = 8, 8
TOOLTRIAL = Path(sys.executable).with_name("tooltrial")
LIBRARIES = "import git, pydantic.main, sqlalchemy.dialects.sqlite, typer, yaml"
CONFIG = """
[tool]
name = "say"
run = "echo"
installed = true
read_only = ["*"]
[agent]
kind = "dspy"
model = "scripted"
endpoint = "{url}"
price = {{input = 1, output = 1}}
[run]
concurrency = {width}
sandbox = {sandbox}
allow_unsandboxed = true
"""


@dataclass
class Measured:
    seconds: float
    cpu: float
    """Of the whole tree of processes."""
    mebibytes: float
    """The first process's peak."""
    stdout: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.cpu:.2f} s of CPU, {self.mebibytes:.0f} MiB"


class Benchmark:
    def __init__(self, scratch: Path, attempts: int, inspect: Path | None) -> None:
        self.scratch, self.size, self._inspect, self.missed = scratch, attempts, inspect, False
        (scratch / "home").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "LANG": "C.UTF-8"}

    def attempts(self) -> None:
        self._baseline(WIDTH)  # both start warm
        self._peer(WIDTH)
        print(f"inspect-ai, {self.size} samples: {(peer := self._peer(self.size))}")
        print(f"tooltrial, {self.size} attempts: {(ours := self._baseline(self.size))}")
        self._bound("time against inspect-ai", ours.seconds / peer.seconds, 0.9)
        print(f"tooltrial, in its sandbox: {(boxed := self._baseline(self.size, sandbox=True))}")
        self._bound("time in the sandbox, against inspect-ai in none", boxed.seconds / peer.seconds, 1.1)

    def call(self) -> None:
        """What recording adds to one call, and how much of that is the start of Python."""
        lab = Lab(self._study("http://127.0.0.1:1/v1", 1))
        python = shlex.quote(os.path.realpath(sys.executable))
        commands = ("/bin/echo hi", f"{python} -I -S -c 'import posix; posix._exit(0)'", "say hi")
        cpu = dict.fromkeys(commands, 0.0)
        with lab.bench(lab.base) as bench, bench.open(b"") as recorder:
            for command in commands * 200:
                cpu[command] -= sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                assert recorder.space.shell(command, seconds=30).ok
                cpu[command] += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        plain, started, recorded = (1000 * seconds / 200 for seconds in cpu.values())
        print(f"CPU ms: plain {plain:.1f}; empty Python {started:.1f}; recorded {recorded:.1f}")
        print(f"Python's share of what recording adds: {(started - plain) / (recorded - plain):.2f}")

    def growth(self) -> None:
        self._baseline(WIDTH)
        print(f"{self.size} attempts: {(small := self._baseline(self.size))}")
        print(f"{10 * self.size} attempts: {(large := self._baseline(10 * self.size))}")
        self._bound("time for ten times the attempts", large.seconds / small.seconds, 11)
        self._bound("memory for ten times the attempts", large.mebibytes / small.mebibytes, 1.5)

    def reading(self) -> None:
        lab = Lab(folder := self._study("http://127.0.0.1:1/v1", 20))
        run = lab.store.runs.begin("fill", {})
        output = "a row of the tool's output\n" * 40
        calls = [Call(argv=("list", str(n)), stdout=output, started=n) for n in range(20)]
        steps = [Step(command=f"say list {n}", output=output, ended=n + 0.5) for n in range(20)]
        for number, question in enumerate(lab.bank * 250):
            stamps = {"fingerprint": lab.fingerprint(lab.base, question), "evaluator": lab.evaluator}
            attempt = Attempt(
                question=question.id,
                agent=lab.agent_name,
                answer_key=question.key,
                transcript=Transcript(steps=steps),
                calls=calls,
                **stamps,
            )
            lab.store.attempts.add(Record(attempt=attempt), str(number), run, "baseline")
        self._measure([TOOLTRIAL, "baseline", "--dry-run"], folder)
        status = json.loads(self._measure([TOOLTRIAL, "status"], folder).stdout)["result"]
        assert status["baseline"]["labels"] == {"clean": 100_000}, status
        seconds = self._median([TOOLTRIAL, "status"], folder)
        self._bound("seconds for status on 100,000 calls", seconds, 1)
        floor = self._median([sys.executable, "-c", LIBRARIES], folder)
        print(f"against importing its libraries ({floor:.2f} s): {seconds / floor:.2f}")
        self._bound("seconds for report on 100,000 calls", self._median([TOOLTRIAL, "report"], folder, 3), 10)

    def start(self) -> None:
        peer = self._median([self.inspect / "bin/inspect", "--help"], self.scratch)
        print(f"inspect --help: {peer:.2f} s")
        for word in ("--help", "schema"):
            ours = self._median([TOOLTRIAL, word], self.scratch)
            self._bound(f"tooltrial {word} ({ours:.2f} s) against it", ours / peer, 0.2)

    @property
    def inspect(self) -> Path:
        """An environment that holds inspect-ai."""
        if self._inspect is None:
            self._inspect = self.scratch / "inspect"
            subprocess.run(["uv", "venv", "-q", "-p", sys.executable, self._inspect], check=True)
            install = ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", self._inspect, "inspect-ai"]
            subprocess.run(install, cwd=self.scratch, check=True)
        return self._inspect

    def _peer(self, samples: int) -> Measured:
        script = Path(__file__).resolve().with_name("speed_inspect.py")
        argv = [self.inspect / "bin/python", "-P", script, samples, CALLS, WIDTH]
        return self._measure(argv, self.scratch)

    def _baseline(self, attempts: int, sandbox: bool = False) -> Measured:
        def script(request):
            model.requests.clear()
            results = request.results
            if len(results) < CALLS:
                return Reply(command="say hi")
            return "ANSWER: done" if all(result.strip() == "hi" for result in results) else "ANSWER: no"

        with ScriptedModel(script) as model:
            folder = self._study(model.url, attempts, sandbox)
            measured = self._measure([TOOLTRIAL, "baseline", "--repeats", 1], folder)
        result = json.loads(measured.stdout)["result"]
        assert (result["answers"]["right"], result["labels"]) == (attempts, {"clean": attempts * CALLS}), (
            result
        )
        assert result["setting"]["sandboxed"] == sandbox, "install bubblewrap"
        return measured

    def _study(self, url: str, questions: int, sandbox: bool = False) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "tooltrial.toml").write_text(
            CONFIG.format(url=url, width=WIDTH, sandbox=json.dumps(sandbox))
        )
        bank = (f"- {{id: q{n}, question: Say hi {n}, expect: done}}\n" for n in range(questions))
        (folder / "questions.yaml").write_text("".join(bank))
        for command in ("init -qb main", "-c user.name=b -c user.email= commit -qm Start --allow-empty"):
            subprocess.run(["git", *command.split()], cwd=folder, env=self.env, check=True)
        return folder

    def _measure(self, argv: list[object], folder: Path) -> Measured:
        began, cpu, peak = time.monotonic(), sum(os.times()[2:4]), 0
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with psutil.Popen(list(map(str, argv)), cwd=folder, env=self.env, **pipes) as process:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired, psutil.Error):
                    peak = max(peak, process.memory_info().rss)
                    out, err = process.communicate(timeout=0.25)
        assert process.returncode == 0, (argv, out, err)
        return Measured(time.monotonic() - began, sum(os.times()[2:4]) - cpu, peak / 2**20, out)

    def _median(self, argv: list[object], folder: Path, times: int = 7) -> float:
        return statistics.median(self._measure(argv, folder).seconds for _ in range(times))

    def _bound(self, what: str, figure: float, most: float) -> None:
        self.missed |= figure > most
        print(f"{what}: {figure:.2f} (at most {most}){' MISSED' * (figure > most)}", flush=True)


def main() -> int:
    parts = ("attempts", "call", "growth", "reading", "start")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"Any of {', '.join(parts)}; all by default."
    )
    parser.add_argument("--attempts", type=int, default=600)
    parser.add_argument("--inspect", type=Path, help="An environment with inspect-ai. Else one is made.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(Path(scratch), options.attempts, options.inspect and options.inspect.absolute())
        for part in options.parts or parts:
            getattr(benchmark, part)()
    return int(benchmark.missed)


if __name__ == "__main__":
    sys.exit(main())
