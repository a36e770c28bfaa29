"""Arm D: a ranked plan of hypotheses that could be false, and the top of it run on matched subsets."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from tooltrial.arms import traces
from tooltrial.arms.base import Scope, Survey, Workshop, outcome
from tooltrial.model.arm import Hypothesis, Plan
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER
from tooltrial.model.proposal import Brief
from tooltrial.model.results import Comparison
from tooltrial.router import signs

SUBSET = 8
"""The most questions in a matched subset."""
_PLACES = {"tool": "the tool itself", "skill": "the skill, as an instruction to the agent"}


class Planned:
    strategy = "A ranked plan from the failures and the audit; a matched subset for each"

    def scope(self, survey: Survey) -> Scope:
        return Scope(candidates=survey.settings.candidates or 3)

    def run(self, survey: Survey, workshop: Workshop) -> None:
        plan = ranked(survey, workshop)
        top = [line for line in plan if line.questions][: self.scope(survey).candidates]
        results: dict[int, Comparison] = {}
        # The two sides of the comparison run together, so that they share their controls.
        for group in _groups(top):
            proposed = {line.rank: made for line in group if (made := workshop.propose(_brief(line, survey)))}
            results |= zip(proposed, workshop.screen(*proposed.values()), strict=True)
            if len(proposed) == 2:
                workshop.note(_compared(*(results[rank] for rank in proposed)))
        done = {rank: outcome(result) for rank, result in results.items()}
        workshop.note(
            Plan(hypotheses=tuple(h.model_copy(update={"outcome": done.get(h.rank)}) for h in plan))
        )


def ranked(survey: Survey, workshop: Workshop) -> list[Hypothesis]:
    """Each target's first hypothesis comes before any second one, and the costliest target first.

    The best one that rests on a principle is followed by its twin, which places that principle in the skill.
    """
    confirmed, turns, keyed = workshop.confirmed(), Counter[str](), []
    for fields in _ideas(survey, workshop):
        line = _hypothesis(survey, workshop, **fields)
        harm = sum(1 + signs.wrong(trace.summary) for trace in traces.showing(survey.traces, line.target))
        last = (not line.questions, line.target in confirmed, line.target in ("B", EFFORT))
        keyed.append(((*last, turns[line.target], -harm), line))
        turns[line.target] += 1
    plan = [line for _, line in sorted(keyed, key=lambda entry: entry[0])]
    first = next((at for at, line in enumerate(plan) if line.principle and line.questions), None)
    if first is not None and len(survey.levers) == 2:
        (principle,) = [p for p in survey.principles if p.id == plan[first].principle][:1]
        claim = f"An instruction in the skill is enough to make {plan[first].target} rarer: {principle.name}."
        plan.insert(first + 1, plan[first].model_copy(update={"hypothesis": claim, "lever": "skill"}))
    return [line.model_copy(update={"rank": rank}) for rank, line in enumerate(plan, 1)]


def _ideas(survey: Survey, workshop: Workshop) -> Iterator[dict[str, Any]]:
    for target in (target for target in survey.targets if target not in (WRONG_ANSWER, EFFORT)):
        bearing = [principle for principle in survey.principles if target in principle.labels]
        for principle in bearing:
            claim = f"{target} becomes rarer if this holds: {principle.statement}"
            yield {"hypothesis": claim, "target": target, "principle": principle.id}
        if not bearing:
            yield {"hypothesis": f"{target} becomes rarer if the tool says what happened.", "target": target}
    for check in (check for check in workshop.audit() if check.status == "fail"):
        target = check.label or EFFORT
        gain = "The agent needs fewer calls" if target == EFFORT else f"{target} becomes rarer"
        claim = f"{gain} if this holds: {check.rule} Now: {check.finding} To fix it: {check.fix}"
        yield {"hypothesis": claim, "target": target, "principle": check.principle, "check": check.id}


def _hypothesis(survey: Survey, workshop: Workshop, target: str, **about: Any) -> Hypothesis:
    shown = traces.showing(survey.traces, target) if target in survey.targets else ()
    questions = tuple(sorted(list(dict.fromkeys(trace.summary.question for trace in shown))[:SUBSET]))
    price = workshop.estimate(target, questions) if questions else None
    measure = "calls" if target == EFFORT else target
    return Hypothesis(
        **about,
        rank=0,
        target=target,
        lever="tool" if "tool" in survey.levers else "skill",
        failures=survey.targets.get(target, 0),
        questions=questions,
        attempts=price.attempts if price else 0,
        cost=price.cost if price else 0,
        falsified_by=f"Fresh attempts on the subset show as many {measure} with the change as without it."
        if questions
        else f"Nothing yet: no baseline attempt shows {target}. Add a question that invites it.",
    )


def _groups(top: list[Hypothesis]) -> list[list[Hypothesis]]:
    groups: list[list[Hypothesis]] = []
    for line in top:
        if groups and (groups[-1][-1].lever, line.lever) == ("tool", "skill"):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _brief(line: Hypothesis, survey: Survey) -> Brief:
    shown = [t for t in traces.showing(survey.traces, line.target) if t.summary.question in line.questions]
    return Brief(
        goal=f"Test this hypothesis with the smallest change, in {_PLACES[line.lever]}.\n{line.hypothesis}",
        traces=tuple(shown),
        **line.model_dump(include={"target", "principle", "lever", "questions"}),
    )


def _compared(tool: Comparison, skill: Comparison) -> str:
    def side(result: Comparison) -> str:
        count = f"{result.before} to {result.after} in {result.pairs} pairs"
        return f"{result.verdict}, benefit {result.benefit}, {count}"

    return (
        f"Principle {tool.principle} against {tool.target}, on one subset. "
        f"In the tool: {side(tool)}. In the skill: {side(skill)}."
    )
