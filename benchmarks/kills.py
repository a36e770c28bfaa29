"""Kill a seeded experiment at random moments, resume it, and hold it against an unbroken run.

    uv run python benchmarks/kills.py [--kills 48] [--seed 0] [--agent dspy|claude|codex]

The kills are shared between the DSPy loop, Claude Code and Codex, on a scripted model with its own bill.
It exits with 1 if anything that must hold does not, or if fewer than half of the kills came while attempts
were running.
"""

import argparse
import math
import os
import random
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tooltrial.flows.ui.server import Server

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from faults import Experiment, Killed

SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
OWN_SERVER = 5
"""Every fifth run starts a Prefect server of its own. The rest share one."""
BY_CLOCK = 3
"""Every third kill is timed by the clock, which seldom hits an attempt. The rest, by the model's requests."""
AGENTS = ("dspy", "claude", "codex")


def kills(folder: Path, agent: str, count: int, rng: random.Random) -> Iterator[Killed]:
    """Every second run has a budget that ends before its verdict."""
    with Experiment.prepared(folder, agent) as experiment:
        for number in range(1, count + 1):
            how = rng.random(), rng.choice(SIGNALS), rng.random() < 0.5, number % OWN_SERVER == 0
            by_clock, budget = number % BY_CLOCK == 0, number % 2 == 0
            result = experiment.killed(*how, by_clock, budget)
            print(
                f"{agent} {number}: {how[1].name} at {how[0]:.0%} of {'time' if by_clock else 'requests'}, "
                f"sandbox {how[2]}, own server {how[3]}, budget {experiment.BUDGET if budget else None}: "
                f"{result.stored} stored, {result.unfinished} unfinished, "
                f"ledger ${result.ledger:.2f}, bill ${result.bill:.2f}, {result.faults or 'ok'}",
                flush=True,
            )
            yield result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=48)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--agent", choices=AGENTS, action="append", help="Only this one.")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # or, in a background job, the runs ignore it
    rng, results = random.Random(options.seed), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        server = Server(Path(scratch, "prefect"))
        try:
            os.environ |= {"PREFECT_HOME": str(server.home), "PREFECT_API_URL": server.wait()}
            for agent in (agents := options.agent or AGENTS):
                results += kills(Path(scratch, agent), agent, math.ceil(options.kills / len(agents)), rng)
        finally:
            server.stop()
    failed, busy = sum(bool(r.faults) for r in results), sum(bool(r.unfinished) for r in results)
    print(f"{len(results) - failed} of {len(results)} held. {busy} kills came while attempts were running.")
    ledger, bill = sum(r.ledger for r in results), sum(r.bill for r in results)
    print(f"The ledger holds ${ledger:,.2f}, and the model billed ${bill:,.2f}.")
    return int(bool(failed) or busy < len(results) // 2)


if __name__ == "__main__":
    sys.exit(main())
