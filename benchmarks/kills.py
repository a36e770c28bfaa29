"""Kill a seeded experiment at random moments, resume it, and hold it against an unbroken run.

    uv run python benchmarks/kills.py [--kills 50] [--seed 0]

The agent is the DSPy loop on a scripted model. It exits with 1 if anything that must hold does not, or
if fewer than half of the kills came while attempts were running.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
from pathlib import Path

from tooltrial.flows.ui.server import Server

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from faults import Experiment

SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
OWN_SERVER = 5
"""Every fifth run starts a Prefect server of its own. The rest share one."""
BY_CLOCK = 3
"""Every third kill is timed by the clock, which seldom hits an attempt. The rest, by the model's requests."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or, in a background job, the runs ignore it
    rng, results = random.Random(options.seed), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        server = Server(Path(scratch, "prefect"))
        try:
            os.environ |= {"PREFECT_HOME": str(server.home), "PREFECT_API_URL": server.wait()}
            with Experiment.prepared(Path(scratch)) as experiment:
                for number in range(1, options.kills + 1):
                    how = rng.random(), rng.choice(SIGNALS), rng.random() < 0.5, number % OWN_SERVER == 0
                    results.append(result := experiment.killed(*how, by_clock := number % BY_CLOCK == 0))
                    print(
                        f"{number}: {how[1].name} at {how[0]:.0%} of {'time' if by_clock else 'requests'}, "
                        f"sandbox {how[2]}, own server {how[3]}: "
                        f"{result.stored} stored, {result.unfinished} unfinished, {result.faults or 'ok'}",
                        flush=True,
                    )
        finally:
            server.stop()
    failed, busy = sum(bool(r.faults) for r in results), sum(bool(r.unfinished) for r in results)
    print(f"{len(results) - failed} of {len(results)} held. {busy} kills came while attempts were running.")
    return int(bool(failed) or busy < len(results) // 2)


if __name__ == "__main__":
    sys.exit(main())
