import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def benchmark(name, *args):
    command = [sys.executable, "-B", ROOT / f"benchmarks/{name}.py", *args]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, only, row", [("verdicts", "Triples", "| Triples"), ("savings", "benefit", "| Always right")]
)
def test_the_docs_show_what_the_benchmark_prints(name, only, row):
    done = benchmark(name, "--only", only)
    shown = {line for line in (ROOT / "docs/benchmarks.md").read_text().splitlines() if line.startswith(row)}
    assert done.returncode == 0 and shown and shown <= set(done.stdout.splitlines())


@pytest.mark.parametrize(
    "name, last", [("verdicts", "| Fix keeps 4% but"), ("savings", "| Proven fixes | 80% wrong |")]
)
def test_the_benchmark_runs_every_row_and_says_that_it_is_simulated(name, last):
    done = benchmark(name, "--trials", "2")
    assert done.stdout.startswith("Simulated") and last in done.stdout and not done.stderr
    assert done.returncode == ("MISSED" in done.stdout)
