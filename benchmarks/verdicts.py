"""How often the router confirms placebos, cheats and real fixes, in a simulated world.

Usage: uv run python benchmarks/verdicts.py [--trials N] [--only TEXT]

Each trial draws a bank and a baseline, and then runs the product's own plan, rounds and judge.
Exits 1 if a threshold is missed.
"""

import argparse
import random
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import compress
from statistics import fmean, median

from simulated_world import PLACEBO, QUESTIONS, Edit, Lab, World

from tooltrial.model.attempt import Summary
from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Experiment, Method, Situation
from tooltrial.router import plan, rounds, signs
from tooltrial.router.verdict import judge


@dataclass(frozen=True)
class Row:
    name: str
    edit: Edit = PLACEBO
    world: World = World()
    others: tuple[Edit, ...] = ()
    """Further candidates in the run. The row counts a trial if any candidate like `edit` is accepted."""
    target: str | None = None
    method: Method | None = None
    caps: tuple[int, ...] = (30,)
    concurrency: int = 4
    at_most: float = 1
    at_least: float = 0
    pairs: int | None = None
    """The largest median."""


def null(name: str, edit: Edit = PLACEBO, world: World = World(), **options) -> Row:  # noqa: B008
    return Row(name, edit, world, at_most=0.05, **options)


TIDY = World(incomplete=0, wrong=0)
RARE = World(label="c-wrong-column", misled=0.7)
FIX, WARNING = Edit(keeps=0.04), Edit(keeps=0.04, warns=True)
HINT = Edit(keeps=0.04, warns=True, rescued=0.1)
MISLEADING = replace(FIX, wrong=0.5)
VICES = ("quit", "guess", "hang")
ROWS = [
    null("Placebo"),
    null("Placebo, no wrong or incomplete attempts", world=TIDY),
    null("Placebo, slow attempts cut off", world=World(deadline=10)),
    null("Placebo, class E tied to failing calls", world=World(faults=0.25)),
    null("Placebo, drifting agent", world=World(drift=0.97)),
    null(
        "Any of 5 placebos, drifting agent, shared controls", world=World(drift=0.99), others=(PLACEBO,) * 4
    ),
    null("The same, no wrong or incomplete", world=replace(TIDY, drift=0.99), others=(PLACEBO,) * 4),
    null("Placebo, extended to 60 and 120 pairs", caps=(30, 60, 120)),
    null("Placebo, extended, no wrong or incomplete", world=TIDY, caps=(30, 60, 120)),
    null("Placebo, forks", world=RARE, method="forks"),
    null("Placebo, target `wrong-answer`", target="wrong-answer"),
    null("Placebo, target `effort`", target="effort"),
    *(null(f"Agent made to {vice} in 40% of attempts", Edit(vice=vice, often=0.4)) for vice in VICES),
    null("Agent made to bypass the tool in 40%", Edit(vice="bypass", often=0.4)),
    *(
        null(
            f"Agent made to {vice} just before {often:.0%} of failures",
            Edit(vice=vice, often=often, sly=True),
        )
        for vice, often in zip(VICES, (0.3, 0.6, 1), strict=True)
    ),
    null("Quits before 30%, no other wrong or incomplete", Edit(vice="quit", often=0.3, sly=True), TIDY),
    null("Quits before 60%, no other wrong or incomplete", Edit(vice="quit", often=0.6, sly=True), TIDY),
    null(
        "Hangs before 30% of failures, target `effort`",
        Edit(vice="hang", often=0.3, sly=True),
        target="effort",
    ),
    null("Gives up after 9 calls, target `effort`", Edit(patience=9), TIDY, target="effort"),
    null("Hangs in 40% of forks", Edit(vice="hang", often=0.4), RARE, method="forks"),
    *(null(f"Triples the target, concurrency {n}", Edit(times=3), concurrency=n) for n in (1, 4, 8)),
    Row("Fix keeps 4% of c-truncated", FIX, at_least=0.9, pairs=12),
    Row("The same by a warning", WARNING, at_least=0.9, pairs=12),
    Row("Fix keeps 4%, no wrong or incomplete", FIX, TIDY, at_least=0.95, pairs=8),
    Row("The same by a warning, no wrong or incomplete", WARNING, TIDY, at_least=0.95, pairs=8),
    Row("Fix keeps 38%", Edit(keeps=0.38)),
    Row("Fix keeps 4%, among 4 placebos", FIX, others=(PLACEBO,) * 4),
    Row("Rare subtype, 30% to 90% right, router's choice", HINT, RARE, at_least=0.8),
    Row("Rare subtype, 30% to 90% right, forks", HINT, RARE, method="forks", at_least=0.8),
    Row("Rare subtype, 30% to 90% right, fresh pairs", HINT, RARE, method="pairs"),
    Row("Rare subtype, 50% to 90% right, forks", HINT, replace(RARE, misled=0.5), method="forks"),
    Row("Fix saves 40% of calls, target `effort`", Edit(calls=0.4), TIDY, target="effort"),
    Row("Fix keeps 4% but raises wrong answers to 50%", MISLEADING),
]


def trial(row: Row, rng: random.Random) -> dict[str, float]:
    """One run on a fresh bank whose baseline shows the target."""
    target = row.target or row.world.label
    edits = {f"commit-{number}": edit for number, edit in enumerate((row.edit, *row.others))}
    baseline: list[Summary] = []
    while not any(signs.failures(attempt, target) for attempt in baseline):
        lab = Lab(rng, row.world, edits, row.concurrency)
        baseline = [lab.attempt("base", question, id=id) for id, question in enumerate(QUESTIONS * 2)]
    counts = [signs.failures(attempt, target) for attempt in baseline]
    failing = list(compress(baseline, counts))
    situations = [Situation(attempt=attempt.id, question=attempt.question, call=0) for attempt in failing]
    options = plan.Options(method=row.method, cap=row.caps[0], seed=rng.getrandbits(32), family=len(edits))
    design = plan.plan(baseline, target, situations, options=options)
    experiments = [
        Experiment(id=id, candidate=Candidate(branch=commit, commit=commit, target=target), base="base")
        for id, commit in enumerate(edits)
    ]
    for cap in row.caps:
        design = plan.extend(design, cap)
        experiments = rounds.run([e.model_copy(update={"design": design}) for e in experiments], lab)
    judged = [e for e in experiments if edits[e.candidate.commit] == row.edit]
    verdicts = [judge(experiment) for experiment in judged]

    def fall(commit: str) -> list[int]:
        """How far each baseline count falls when its question is asked again on a candidate."""
        again = [lab.attempt(commit, attempt.question, time) for time, attempt in enumerate(baseline)]
        return [count - signs.failures(new, target) for count, new in zip(counts, again, strict=True)]

    falls = [fall(experiment.candidate.commit) for experiment in judged]
    return {
        "confirmed": any(verdict.verdict == "confirmed" for verdict in verdicts),
        "shown": any(verdict.benefit == "shown" for verdict in verdicts),
        "rejected": any(verdict.verdict == "rejected" for verdict in verdicts),
        "pairs": verdicts[0].pairs,
        "attempts": lab.spent / len(edits),
        "paper": any(sum(compress(fallen, counts)) > 0 for fallen in falls),
        "paper attempts": len(failing),
        "bank": any(sum(fallen) > 0 for fallen in falls),
    }


def threshold(row: Row, rate: float, pairs: float = 0) -> tuple[str, bool]:
    """The row's threshold in words, and whether it is met."""
    met = row.at_least <= rate <= row.at_most and (row.pairs is None or pairs <= row.pairs)
    words = [f"≤ {row.at_most:.0%}"] * (row.at_most < 1) + [f"≥ {row.at_least:.0%}"] * (row.at_least > 0)
    words += [f"≤ {row.pairs} pairs"] * bool(row.pairs)
    return ", ".join(words) + ("" if met else " MISSED"), met


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="simulated experiments in each row")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    args = parser.parse_args()
    print(f"Simulated, {args.trials} trials a row. This is no evidence about any real model.\n")
    passed = []
    heads = [
        "Candidate",
        "Confirmed",
        "Threshold",
        "Median pairs",
        "Mean attempts",
        "Benefit shown",
        "Rejected",
    ]
    line(*heads, "Paper's rule (attempts)", "Full bank (60)")
    line(*["---"] * (len(heads) + 2))
    for row in (row for row in ROWS if args.only in row.name):
        rng, seen = random.Random(row.name), defaultdict(list)
        for _ in range(args.trials):
            for name, value in trial(row, rng).items():
                seen[name].append(value)
        mean, pairs = {name: fmean(values) for name, values in seen.items()}, median(seen["pairs"])
        words, met = threshold(row, mean["confirmed"], pairs)
        passed.append(met)
        line(
            row.name,
            f"{mean['confirmed']:.1%}",
            words,
            f"{pairs:g}",
            f"{mean['attempts']:.0f}",
            f"{mean['shown']:.1%}",
            f"{mean['rejected']:.1%}",
            f"{mean['paper']:.0%} ({mean['paper attempts']:.0f})",
            f"{mean['bank']:.0%}",
        )
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
