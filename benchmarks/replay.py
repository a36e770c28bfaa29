"""A second replay after a one-line edit, beside building that edit and making its calls once.

    uv run python benchmarks/replay.py STUDY FILE

FILE is a source file of the tool, to which it adds an empty line. It exits with 1 if the ratio is above 2.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

from tooltrial.experiments.candidate import checking, replays
from tooltrial.experiments.lab import Lab
from tooltrial.router.replay.sides import Sides, identity

BOUND = 2


def main(folder: str, path: str) -> bool:
    lab = Lab(Path(folder))
    source = lab.repository.read(lab.base, path) or sys.exit(f"The base has no file {path}.")
    first, second, third = (
        lab.repository.commit(lab.base, {path: source + b"\n" * lines}, "Add a line") for lines in (1, 2, 3)
    )
    checking.check(lab, first)

    began = time.monotonic()
    with patch.object(Sides, "compare", autospec=True, side_effect=Sides.compare) as compare:
        checking.check(lab, second)
    replayed = time.monotonic() - began
    made = [each.args[1] for each in compare.call_args_list]
    calls = {identity(call): call for call in made if call.argv[:1] not in (("reference",), ("check",))}

    began = time.monotonic()
    checking.suite(lab).run(third) if lab.config.tool.test else checking.suite(lab).built(third)
    with replays.opened(lab, lab.base, third) as builds:
        for script in (start for question in lab.bank for start in question.starts):
            builds.calls_of(script)  # they are kept, and bring the folders that their calls began in
        builds.each(builds.sides.candidate, calls.values())
    once = time.monotonic() - began
    print(f"{len(calls)} calls. Replay {replayed:.0f} s, once {once:.0f} s: {replayed / once:.2f} times.")
    return replayed <= BOUND * once


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
