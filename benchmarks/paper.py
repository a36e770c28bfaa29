"""Replicate the four experiments of Kini's paper on botmap, and print our table beside the paper's.

    uv run python benchmarks/paper.py FOLDER [--agent NAME] [--budget USD] [--seed N]

A new FOLDER becomes the botmap example, whose agent is the simulated one. For a real agent, run
`tooltrial init FOLDER --example botmap` first and set `[agent]` in its config.
"""

import argparse
from pathlib import Path

from tooltrial import Study

# Section 5.5 of "What Makes a Command-Line Interface Agent-Friendly?" (Kini, nilenso, 2026).
PAPER = [
    ("truncation-warning", "c-truncated", "7.1", "13 to 5 in 6 attempts", "confirmed, partial"),
    ("wrong-column", "c-wrong-column", "7.2", "2 to 0 in 4 attempts", "confirmed, small n"),
    ("wrong-type", "c-wrong-type", "7.2", "3 to 0 in 4 attempts", "provisional"),
    ("search", "c-truncated", "7.5", "25 to 1 in 13 attempts", "confirmed"),
]
COLUMNS = ("Change", "Target", "Paper", "Paper's status", "Ours, counted so", "Fresh", "Verdict", "Benefit")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agent", help="one of the config's [agents]")
    parser.add_argument("--budget", type=float, help="USD for the baseline, and again for each experiment")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (options.folder / "tooltrial.toml").exists():
        Study.init(options.folder, example="botmap")
    study = Study(options.folder, agent=options.agent)
    with study.ui():  # one Prefect server for all five runs
        baseline = study.baseline(seed=options.seed, budget=options.budget)
        rows = [COLUMNS, ["---"] * len(COLUMNS)]
        for branch, target, principle, figure, status in PAPER:
            ours = study.compare(
                branch, target, principle=principle, seed=options.seed, budget=options.budget
            )
            paper = ours.paper
            counted = f"{paper.before} to {paper.after:.0f} in {paper.attempts} attempts" if paper else "none"
            fresh = f"won {ours.wins}, lost {ours.losses} of {ours.pairs} {ours.method or 'pairs'}"
            rows.append((branch, target, figure, status, counted, fresh, ours.verdict, ours.benefit))
    setting = baseline.setting
    print(f"The paper's agent was a real model. Ours: {setting.kind} {setting.model or ''}".strip())
    if setting.simulated:
        print("A simulated agent's figures say nothing about real models.")
    print(f"Baseline: {baseline.attempts} attempts, {baseline.labels}\n")
    for row in rows:
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":
    main()
