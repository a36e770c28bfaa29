"""How often a benefit is shown, and a merge is called ready, in a simulated world.

Usage: uv run python benchmarks/savings.py [--trials N] [--only benefit|validation]

Exits 1 if a threshold is missed.
"""

import argparse
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean, median

from simulated_world import PLACEBO, QUESTIONS, Clock, Edit, Lab, MaltaLab, SteadyLab, World
from verdicts import FIX, TIDY, VICES, line

from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Experiment, Validation, Verdict
from tooltrial.model.fix import Fix
from tooltrial.model.question import Question
from tooltrial.router import plan, rounds, signs, validate
from tooltrial.router.verdict import judge

Table = Iterator[tuple[object, ...]]
"""The heads, then the rows. A cell that misses its threshold says MISSED."""


def experiment(number: int, lab_of: Callable[[random.Random], Clock], commit: str, target: str) -> Verdict:
    """With `--until benefit`, on a fresh bank whose baseline shows the target."""
    rng, baseline = random.Random(number), []
    while not any(signs.failures(attempt, target) for attempt in baseline):
        lab = lab_of(rng)
        bank = MaltaLab.BANK if isinstance(lab, MaltaLab) else QUESTIONS
        baseline = [lab.attempt("base", question) for question in bank * 2]
    options = plan.Options(seed=number, cap_is_default=True, until="benefit")
    candidate = Candidate(branch=commit, commit=commit, target=target)
    planned = Experiment(
        candidate=candidate, base="base", design=plan.plan(baseline, target, options=options)
    )
    return judge(rounds.run([planned], lab)[0])


def paper(edit: Edit) -> tuple[Callable[[random.Random], Clock], str, str]:
    return lambda rng: Lab(rng, World(), {"tried": edit}, 4), "tried", "c-truncated"


def malta(commit: str, target: str = MaltaLab.LABEL) -> tuple[Callable[[random.Random], Clock], str, str]:
    return lambda rng: MaltaLab(rng, 4), commit, target


def held(share: float, least: float, most: float) -> str:
    return f"{share:.1%}" + ("" if least <= share <= most else " MISSED")


def benefit(trials: int) -> Table:
    yield "Candidate", "Benefit shown", "Median pairs"
    never, mostly = (0, 0.05), (0.8, 1)
    rows = [
        ("Placebo", paper(PLACEBO), never),
        *((f"Agent made to {vice} in 40%", paper(Edit(vice=vice, often=0.4)), never) for vice in VICES),
        ("Always right: placebo", malta("placebo"), never),
        *((f"Always right: made to {vice} in 40%", malta(vice, "effort"), never) for vice in VICES),
        ("Always right: a fix that saves nothing", malta("label"), never),
        ("Always right: saves a fifth", malta("fifth"), mostly),
        ("Always right: the Malta fix", malta("root-fix"), mostly),
        ("Steady agent: saves 6%", (lambda rng: SteadyLab(rng, 4), "fix", MaltaLab.LABEL), mostly),
    ]
    for name, setting, bounds in rows:
        found = [experiment(number, *setting) for number in range(trials)]
        shown = fmean(each.benefit == "shown" for each in found)
        yield name, held(shown, *bounds), f"{median(len(each.benefit_evidence) for each in found):g}"


def validation(trials: int) -> Table:
    """One question in five is sealed. A merge does nothing outside its reach."""
    yield "Bank", "Merge", "Effect", "Ready", "Attempts"
    one, reliable = Edit(wrong=1, only=frozenset([QUESTIONS[3]])), replace(TIDY, wrong=0.02)
    fix = Fix(branch="merged", commit="merged", title="", traps=())
    merges = [
        (30, 3, World(), (), [(FIX, 0.9, 1), (Edit(wrong=0.8), 0, 0.05), (one, 0, 0.35)]),
        (30, 1, World(), (), [(FIX, 0.9, 1), (Edit(wrong=0.5), 0, 0.08)]),
        (12, 3, reliable, (), [(FIX, 0.95, 1), (Edit(wrong=0.5), 0, 0.05), (one, 0, 0.02)]),
        (12, 1, reliable, (), [(FIX, 0.95, 1), (Edit(wrong=0.2), 0, 0.1)]),
        (12, 1, reliable, (fix,), [(FIX, 0.95, 1), (Edit(wrong=0.2), 0, 0.35), (Edit(wrong=0.5), 0, 0.02)]),
        (12, 1, reliable, (fix,), [(one, 0, 0.05)]),
        (12, 1, World(), (fix,), [(FIX, 0.8, 1), (Edit(wrong=0.8), 0, 0.05)]),
    ]
    for size, every, world, fixes, edits in merges:
        ids = QUESTIONS[:size]
        bank = [Question(id=id_, question="?", sealed=n % 5 == 4) for n, id_ in enumerate(ids)]
        reach = frozenset(ids[::every])
        merge = Validation(base="base", commit="merged", merged=("merged",), fixes=fixes)
        planned = validate.plan(merge, bank, set(ids) - reach)
        for edit, *bounds in edits:
            tried = {"merged": replace(edit, only=edit.only or reach)}
            labs = [Lab(random.Random(number), world, tried, 8) for number in range(trials)]
            ready = fmean(validate.judge(validate.run(planned, lab)).ready for lab in labs)
            yield (
                f"{size} questions, {1 - (1 - world.incomplete) * (1 - world.wrong):.0%} not right",
                "Proven fixes" if fixes else "Reaches all" if every == 1 else "Reaches a third",
                "Breaks one question"
                if edit.only
                else f"{edit.wrong:.0%} wrong"
                if edit.wrong
                else "Harmless",
                held(ready, *bounds),
                f"{fmean(lab.spent for lab in labs):.0f}",
            )


def main() -> int:
    tables = {table.__name__: table for table in (benefit, validation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="simulated runs in each row")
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
