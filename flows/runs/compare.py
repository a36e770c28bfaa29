"""Experiments: candidates against the base, in rounds of pairs, to their verdicts."""

from typing import Any

from tooltrial.experiments.candidate import results, screen
from tooltrial.experiments.candidate.pairs import conduct, with_forks
from tooltrial.experiments.running.run import Run
from tooltrial.flows.runs import board
from tooltrial.model.candidate import Candidate
from tooltrial.model.experiment import Experiment
from tooltrial.model.results import Choices, Comparison, Comparisons, Progress


def compare(run: Run, candidates: list[dict[str, Any]], choices: dict[str, Any]) -> Comparisons:
    records, chosen = [], Choices(**choices)
    for candidate in (Candidate(**fields) for fields in candidates):
        run.report(Progress(title=f"Gate and replay: {candidate.branch}"))
        records.append(
            screen.prepare(run.lab, candidate, chosen, run.seed, len(candidates), run.report, run.id)
        )
    found = with_forks(run, conduct(run, records, publish), chosen, publish)
    found = [
        _under_its_name(result, fields["branch"]) for result, fields in zip(found, candidates, strict=True)
    ]
    return Comparisons(experiments=tuple(found), attempts_spent=run.spend().attempts, link=run.link)


def _under_its_name(result: Comparison, asked: str) -> Comparison:
    same = f"{asked} has the same files as {result.branch}, so this is that experiment."
    return (
        result if asked == result.branch else result.model_copy(update={"reason": f"{same} {result.reason}"})
    )


def replicate(run: Run, id: int) -> Comparison:
    return conduct(
        run, [screen.replication(run.lab, results.record(run.lab, id), run.seed, run.id)], publish
    )[0]


def publish(experiment: Experiment, result: Comparison) -> None:
    about = f"{result.branch}: each pair of experiment {result.id} ({result.setting.kind} agent)"
    rows = [
        {
            "pair": pair.index + 1,
            "question": pair.control.question,
            "control": pair.before.grade,
            "candidate": pair.after.grade,
            "won by": ("neither", "candidate", "control")[sign],
            "evidence": round(evidence, 2),
        }
        for pair, sign, evidence in zip(experiment.pairs, result.signs, result.evidence, strict=False)
        if pair.before and pair.after
    ]
    board.table(f"pairs-{result.id}", about, rows)
    board.verdict(result)
