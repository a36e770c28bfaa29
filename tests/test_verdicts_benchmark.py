import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def benchmark(*args):
    command = [sys.executable, "-B", ROOT / "benchmarks/verdicts.py", *args]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_the_docs_show_what_the_benchmark_prints():
    done = benchmark("--only", "raises wrong answers")
    rows = [line for line in done.stdout.splitlines() if line.startswith("|")]
    assert done.returncode == 0 and len(rows) == 6
    assert set(rows) <= set((ROOT / "docs/verdicts.md").read_text().splitlines())


def test_the_benchmark_runs_every_row_and_says_that_it_is_simulated():
    done = benchmark("--trials", "3")
    assert done.stdout.startswith("Simulated") and "| Validation |" in done.stdout and not done.stderr
    assert done.returncode == ("MISSED" in done.stdout)
