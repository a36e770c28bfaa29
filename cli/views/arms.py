"""How the arms and the demo look at a terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from tooltrial.cli.text import money, table, text, word
from tooltrial.cli.views.base import SIMULATED, View, view
from tooltrial.cli.views.experiments import experiments
from tooltrial.model.arm import SCRIPTED, ArmList, ArmRow, ArmRuns, Demo, Frontier, Plan
from tooltrial.model.results import Comparison
from tooltrial.reports.recap import trap_lines


@view.register
def arm_runs(result: ArmRuns) -> View:
    if result.plan:
        yield from _plan(result.plan)
    for arm, frontier in result.frontiers.items():
        yield from _frontier(arm, frontier)
    yield from map(text, trap_lines(result.fixes, result.unfixed))
    yield from _candidates(result.candidates)
    yield from _findings(result.arms)
    yield from _arms(result.arms)


@view.register
def arm_list(result: ArmList) -> View:
    yield table(("Arm", "Strategy"), [(arm.name, arm.strategy) for arm in result.arms])
    yield from _candidates(result.candidates)
    scripted = any(each.scripted for each in result.candidates)
    yield from _stand_ins(any(each.setting.simulated for each in result.candidates), scripted)


@view.register
def demo(result: Demo) -> View:
    for part in (result.baseline, *(each for each in result.experiments if not each.arm)):
        yield from (*view(part), text(""))
    yield from _candidates([each for each in result.experiments if each.arm])
    yield from (*_findings(result.arms), text(""), *view(result.validation), text(""))
    yield text(f"The study is in {result.folder}. Try `tooltrial show 1` or `tooltrial report` there.")
    yield text("`tooltrial improve`, after `tooltrial init DIR --example demo`, fixes its traps.\n")
    yield from _arms(result.arms)


def _candidates(results: Sequence[Comparison]) -> View:
    if results:
        yield experiments(results)
    for result in results:
        if result.stop in ("gate", "replay"):
            yield text(f"{result.branch}: {result.reason}")
        yield from (text(f"{result.branch}: {warning}", "yellow") for warning in result.warnings)


def _findings(rows: Sequence[ArmRow]) -> View:
    for row in rows:
        yield from (text(f"Arm {row.arm}: {finding}") for finding in row.findings)
        if row.error:
            yield text(f"Arm {row.arm} did not finish: {row.error}", "red")


def _arms(rows: Sequence[ArmRow]) -> View:
    def verdicts(row: ArmRow) -> Text:
        counts = Counter((outcome.verdict, outcome.benefit) for outcome in row.verdicts)
        lines = [Text.assemble(f"{n} ", word(v), ", benefit ", word(b)) for (v, b), n in counts.items()]
        return Text("\n").join(lines) or text("did not finish" if row.error else "no candidate")

    yield from _stand_ins(any(row.simulated for row in rows), any(row.scripted for row in rows))
    cells = [(row.arm, row.candidates, row.attempts, money(row.cost), verdicts(row)) for row in rows]
    yield table(("Arm", "Candidates", "Attempts", "Cost", "Verdicts"), cells, "Arms")


def _stand_ins(simulated: bool, scripted: bool) -> View:
    yield from (text(note, "dim") for note, holds in ((SIMULATED, simulated), (SCRIPTED, scripted)) if holds)


def _plan(plan: Plan) -> View:
    rows = [
        (
            line.rank,
            line.hypothesis,
            line.target,
            line.lever,
            f"{line.attempts}, {money(line.cost)}" if line.questions else "no subset",
            f"{line.outcome.verdict}, benefit {line.outcome.benefit}" if line.outcome else "planned",
        )
        for line in plan.hypotheses
    ]
    yield table(("Rank", "Hypothesis", "Target", "In the", "Attempts", "Outcome"), rows, "The plan")


def _frontier(arm: str, frontier: Frontier) -> View:
    rows = [
        (p.index or "base", p.parent, f"{p.mean:.2f}", "yes" * p.pareto, p.skill_size, p.hypothesis)
        for p in frontier.points
    ]
    columns = ("Candidate", "Parent", "Score", "Pareto", "Skill size", "Hypothesis")
    yield table(columns, rows, f"Arm {arm}: GEPA on {len(frontier.validation)} validation questions")
