"""How the report's time and an export's memory grow with the calls that a study holds.

The attempts are synthetic, and all in the baseline, which is the report's worst case.
"""

import os
import tempfile
import time
import tracemalloc
from pathlib import Path

from tooltrial import Study
from tooltrial.flows.lab import Lab
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.call import Call
from tooltrial.model.label import Label
from tooltrial.model.transcript import Step, Transcript

CALLS = 20
"""In each attempt."""
NAMES = ("clean", "clean", "A", "B", "c-truncated")
OUTPUT = "a row of the tool's output\n" * 40


def filled(folder: Path, calls: int) -> Study:
    study = Study.init(folder, example="demo")
    lab = Lab(study.folder)
    run = lab.store.runs.begin("baseline", {})
    lab.store.runs.update(run, "finished")
    made = [
        Call(argv=("list", str(n)), stdout=OUTPUT, started=n, label=Label(name=NAMES[n % len(NAMES)]))
        for n in range(CALLS)
    ]
    steps = [Step(command=f"desk list {n}", output=OUTPUT, ended=n + 0.5) for n in range(CALLS)]
    for number in range(calls // CALLS):
        question = lab.bank[number % len(lab.bank)]
        attempt = Attempt(
            question=question.id,
            fingerprint=lab.fingerprint(lab.base, question),
            evaluator=lab.evaluator,
            answer_key=question.key,
            transcript=Transcript(steps=steps),
            calls=made,
            answer="1",
            grade="wrong",
        )
        lab.store.attempts.add(Record(attempt=attempt), str(number), run, "baseline")
    return study


def cpu() -> float:
    return time.process_time() + sum(os.times()[2:4])


def main() -> None:
    print("| Calls | Report, CPU s | CSV of calls, CPU s | Its peak memory, MiB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        filled(Path(scratch, "warm"), CALLS).report()
        for calls in (1_000, 100_000):
            study, spent = filled(Path(scratch, str(calls)), calls), []
            for job in (study.report, lambda study=study: study.export("csv", table="calls")):
                began = cpu()
                job()
                spent.append(cpu() - began)
            tracemalloc.start()
            study.export("csv", table="calls")
            peak = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            print(f"| {calls:,} | {spent[0]:.1f} | {spent[1]:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
