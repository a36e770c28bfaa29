"""How long the report of 6,000 attempts takes to open in Chromium, beside that of 60.

    uv run python benchmarks/report.py

The attempts are made up. It exits with 1 if a view takes two seconds or more to open.
"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from tooltrial import Study
from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.call import Call
from tooltrial.model.label import Label
from tooltrial.model.transcript import Step, Transcript

SMALL, LARGE, CALLS, ROWS, BOUND = 60, 6000, 8, 20, 2
CONFIG = (
    '[tool]\nname = "say"\nrun = "echo"\ninstalled = true\nread_only = ["*"]\n[agent]\nkind = "simulated"\n'
)
VIEWS = {
    "the first screen": ("", "h1"),
    "the list of attempts": ("#attempts", ".listed"),
    "the last attempt": ("#attempt-{last}", ".answer"),
}
SEARCH = ("#attempts?search=no+such+text", ".found")


def made_up(draw: random.Random, words: list[str]) -> Attempt:
    """Its outputs are random rows, which compress no better than a tool's."""
    calls, steps = [], []
    for number in range(CALLS):
        rows = (f"{draw.randrange(10**6)}\t{' '.join(draw.choices(words, k=6))}\n" for _ in range(ROWS))
        label = Label(name=draw.choice(["clean", "clean", "A", "c-truncated"]))
        call = Call(argv=("list", str(number)), stdout="".join(rows), started=number, label=label)
        calls.append(call)
        steps.append(Step(command=f"say list {number}", output=call.stdout, ended=number + 0.5))
    return Attempt(question="", calls=tuple(calls), transcript=Transcript(steps=tuple(steps)), answer="1")


def report(folder: Path, size: int) -> Path:
    folder.mkdir()
    (folder / "tooltrial.toml").write_text(CONFIG)
    (folder / "questions.yaml").write_text("".join(f"- {{id: q{n}, question: Q{n}}}\n" for n in range(60)))
    git = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    for command in (("init", "-qb", "main"), ("commit", "-qm", "Start", "--allow-empty")):
        subprocess.run([*git, *command], cwd=folder, check=True)
    lab, draw = Lab(folder), random.Random(0)
    words = ["".join(draw.choices("etaoinshrdlu", k=draw.randint(3, 9))) for _ in range(2000)]
    run = lab.store.runs.begin("baseline", {})
    lab.store.runs.update(run, "finished")
    for number, question in enumerate(lab.bank * (size // 60)):
        stamps = {"question": question.id, "answer_key": question.key, "evaluator": lab.evaluator}
        stamps |= {"fingerprint": lab.fingerprint(lab.base, question), "agent": lab.agent_name}
        attempt = made_up(draw, words).model_copy(update=stamps)
        lab.store.attempts.add(Record(attempt=attempt), str(number), run, "baseline")
    began = time.monotonic()
    path = Path(Study(folder).report().path)
    print(
        f"{size:,} attempts: {path.stat().st_size / 1e6:.1f} MB, written in {time.monotonic() - began:.1f} s"
    )
    return path


def opening(browser: Browser, address: str, shown: str) -> float:
    """The median seconds until the whole file is loaded and the view is shown, each time in a new tab."""
    seconds = []
    for _ in range(3):
        page = browser.new_page()
        began = time.monotonic()
        page.goto(address)
        page.wait_for_selector(shown, timeout=120_000)
        seconds.append(time.monotonic() - began)
        page.close()
    return statistics.median(seconds)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        files = {size: report(Path(scratch) / str(size), size).as_uri() for size in (SMALL, LARGE)}
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        missed = False
        for name, (view, shown) in (VIEWS | {"a search of every attempt": SEARCH}).items():
            small, large = (opening(browser, files[n] + view.format(last=n), shown) for n in (SMALL, LARGE))
            print(f"{name}: {large:.2f} s, {large / small:.1f} times that of {SMALL} attempts")
            missed |= name in VIEWS and large >= BOUND
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
