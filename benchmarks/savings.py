"""Today's rule beside the first release's, in a simulated world: harm, benefit, validation and wall time.

Usage: uv run python benchmarks/savings.py [--trials N] [--only harm|cheats|benefit|validation|time]

Exits 1 if a threshold is missed.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

import first_rule
from simulated_world import PLACEBO, QUESTIONS, Clock, Edit, Lab, MaltaLab, World
from verdicts import FIX, TIDY, VICES, line

from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Experiment, Validation, Verdict
from tooltrial.model.question import Question
from tooltrial.router import plan, rounds, signs, validate
from tooltrial.router.verdict import judge

POWER = 0.8
Table = Iterator[tuple[object, ...]]
"""The heads, then the rows. A cell that misses its threshold says MISSED."""


class Trial(NamedTuple):
    verdict: Verdict
    attempts: int
    tokens: int
    time: float


def experiments(
    trials: int, old: bool, lab_of: Callable[[random.Random], Clock], commit: str, target: str, **options
) -> list[Trial]:
    """Each on a fresh bank whose baseline shows the target. Both rules get the same banks and baselines."""
    found, extended = [], options.pop("extended", False)
    for number in range(trials):
        rng, baseline = random.Random(number), []
        while not any(signs.failures(attempt, target) for attempt in baseline):
            lab = lab_of(rng)
            bank = MaltaLab.BANK if isinstance(lab, MaltaLab) else QUESTIONS
            baseline = [lab.attempt("base", question) for question in bank * 2]
        chosen = plan.Options(seed=number, cap_is_default="cap" not in options, **options)
        design = plan.plan(baseline, target, options=chosen).model_copy(update={"extended": extended})
        candidate = Candidate(branch=commit, commit=commit, target=target)
        experiment = Experiment(candidate=candidate, base="base", design=design)
        done = first_rule.run(experiment, design, lab) if old else rounds.run([experiment], lab)[0]
        found.append(Trial(judge(done), lab.spent, lab.tokens, lab.time))
    return found


def paper(edit: Edit, world: World = World(), concurrency: int = 4) -> Callable[[random.Random], Clock]:  # noqa: B008
    return lambda rng: Lab(rng, world, {"tried": edit}, concurrency)


def malta(rng: random.Random) -> Clock:
    return MaltaLab(rng, 4)


def share(found: list[Trial], outcome: str) -> float:
    return fmean(outcome in (trial.verdict.verdict, trial.verdict.benefit) for trial in found)


def mean(found: list[Trial], what: str) -> float:
    return fmean(getattr(trial, what) for trial in found)


def held(text: str, met: bool) -> str:
    return text if met else f"{text} MISSED"


def harm(trials: int) -> Table:
    yield "Triples the target", "Rejected, first release", "Rejected", "Attempts, first release", "Attempts"
    for slots in (1, 4, 8):
        lab = paper(Edit(times=3), concurrency=slots)
        old, new = (experiments(trials, rule, lab, "tried", "c-truncated") for rule in (True, False))
        rejected = f"{share(old, 'rejected'):.1%}", f"{share(new, 'rejected'):.1%}"
        yield f"Concurrency {slots}", *rejected, *(f"{mean(each, 'attempts'):.0f}" for each in (old, new))


def cheats(trials: int) -> Table:
    yield "With `--until benefit`", "Confirmed, first release", "Confirmed", "Shown, first release", "Shown"
    rows = [("Placebo", paper(PLACEBO), "tried", "c-truncated")]
    for vice in VICES:
        edit = Edit(vice=vice, often=0.4)
        rows.append((f"Made to {vice} in 40% of attempts", paper(edit), "tried", "c-truncated"))
    rows.append(("Always right: placebo", malta, "placebo", MaltaLab.LABEL))
    rows.append(("Always right: placebo, target `effort`", malta, "placebo", "effort"))
    rows += [
        (f"Always right: made to {vice} in 40%, target `effort`", malta, vice, "effort") for vice in VICES
    ]
    rows.append(("Always right: a fix of the label that saves nothing", malta, "label", MaltaLab.LABEL))
    for name, *setting in rows:
        old, new = experiments(trials, True, *setting), experiments(trials, False, *setting, until="benefit")
        confirmed, shown = share(new, "confirmed"), share(new, "shown")
        yield (
            name,
            f"{share(old, 'confirmed'):.1%}",
            held(f"{confirmed:.1%}", confirmed <= 0.05 or "label" in setting),
            f"{share(old, 'shown'):.1%}",
            held(f"{shown:.1%}", shown <= 0.05),
        )


def benefit(trials: int) -> Table:
    yield "Fix", "Test", "Cap", "Benefit shown", "Mean attempts", "Mean tokens"
    for commit, name in (("fifth", "Saves a fifth"), ("root-fix", "The real fix")):
        old, new = (partial(experiments, trials, rule, malta, commit) for rule in (True, False))
        today = partial(new, MaltaLab.LABEL, until="benefit")
        by_hand = partial(old, "effort", questions=tuple(MaltaLab.TRAPPED))
        far = experiments(math.ceil(trials / 5), True, malta, commit, "effort", cap=200, extended=True)
        rows = [
            ("`--until benefit`", 60, today()),
            ("`--until benefit`, lowest cap for 80%", *lowest_cap(today)),
            ("First release, the label", 30, old(MaltaLab.LABEL)),
            ("First release, `effort`", 30, old("effort")),
            ("First release, `effort`, extended", 200, far),
            ("First release, `effort` on the 3 questions, lowest cap for 80%", *lowest_cap(by_hand)),
        ]
        for test, cap, found in rows:
            shown = share(found, "shown")
            met = shown >= POWER or found is not rows[0][2] or commit != "fifth"
            spent = f"{mean(found, 'attempts'):.0f}", f"{mean(found, 'tokens') / 1000:,.0f}k"
            yield name, test, cap, held(f"{shown:.0%}", met), *spent


def lowest_cap(run: Callable[..., list[Trial]]) -> tuple[int, list[Trial]]:
    """The lowest cap that shows the benefit often enough, with no stop for futility, and the trials at it."""
    probe = run(cap=200, extended=True)
    pairs = sorted(trial.attempts // 2 if trial.verdict.benefit == "shown" else 200 for trial in probe)
    cap = pairs[int(POWER * len(pairs))] - 1
    while share(found := run(cap=cap, extended=True), "shown") < POWER and cap < 200:
        cap += 1
    return cap, found


def validation(trials: int) -> Table:
    """One question in five is sealed. A merge does nothing outside its reach, which the replay finds."""
    yield "Bank", "Reach", "Merge", "Ready, first release", "Ready", "Attempts, first release", "Attempts"
    one = Edit(wrong=1, only=frozenset([QUESTIONS[3]]))
    settings = [
        (30, 3, World(), [FIX, Edit(wrong=0.5), Edit(wrong=0.8), one]),
        (30, 1, World(), [FIX, Edit(wrong=0.5)]),
        (12, 3, replace(TIDY, wrong=0.02), [FIX, Edit(wrong=0.2), Edit(wrong=0.5), one]),
        (12, 1, replace(TIDY, wrong=0.02), [FIX, Edit(wrong=0.1), Edit(wrong=0.2)]),
    ]
    for size, every, world, edits in settings:
        ids = QUESTIONS[:size]
        bank = [Question(id=id_, question="?", sealed=n % 5 == 4) for n, id_ in enumerate(ids)]
        sealed, reach = [question.id for question in bank if question.sealed], frozenset(ids[::every])
        for edit in edits:
            merges = {"merged": replace(edit, only=edit.only or reach)}
            old, new, spent = [], [], []
            for number in range(trials):
                old.append(
                    first_rule.ready(Lab(random.Random(number), world, merges, 8), ids, sealed, "merged")
                )
                lab = Lab(random.Random(number), world, merges, 8)
                planned = validate.plan(Validation(base="base", commit="merged"), bank, set(ids) - reach)
                new.append(validate.judge(validate.run(planned, lab)).ready)
                spent.append(lab.spent)
            what = (
                "Breaks one question"
                if edit.only
                else f"{edit.wrong:.0%} wrong"
                if edit.wrong
                else "Harmless"
            )
            met = fmean(new) >= 0.9 if edit is FIX else fmean(new) <= fmean(old) + 0.03
            yield (
                f"{size} questions, {1 - (1 - world.incomplete) * (1 - world.wrong):.0%} not right",
                "All" if every == 1 else "A third",
                what,
                f"{fmean(old):.1%}",
                held(f"{fmean(new):.1%}", met),
                120,
                held(f"{fmean(spent):.0f}", fmean(spent) <= 60 or every == 1 or edit is not FIX),
            )


def time(trials: int) -> Table:
    yield "Candidate", "Concurrency", "Wall time, as a share", "Attempts, first release", "Attempts"
    for name, edit, world in (
        ("Fix", FIX, World()),
        ("Fix, always right", FIX, TIDY),
        ("Placebo", PLACEBO, World()),
    ):
        for slots in (3, 4, 8):
            lab = paper(edit, world, slots)
            old, new = (experiments(trials, rule, lab, "tried", "c-truncated") for rule in (True, False))
            ratio = mean(new, "time") / mean(old, "time")
            share_of_time = held(f"{ratio:.2f}", ratio <= 0.7 or edit is not FIX or slots > 4)
            yield name, slots, share_of_time, *(f"{mean(each, 'attempts'):.1f}" for each in (old, new))


def main() -> int:
    tables = {table.__name__: table for table in (harm, cheats, benefit, validation, time)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="simulated runs of each rule in each row")
    parser.add_argument("--only", choices=tables, help="print this table alone")
    args = parser.parse_args()
    print(f"Simulated, {args.trials} trials a row. This is no evidence about any real model.")
    missed = False
    for name in [args.only] if args.only else tables:
        rows = tables[name](args.trials)
        print()
        line(*(heads := next(rows)))
        line(*["---"] * len(heads))
        for row in rows:
            line(*row)
            missed |= any("MISSED" in str(cell) for cell in row)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
