"""The HTML report: one file, which makes no request."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tooltrial.model.arm import ArmRow
from tooltrial.model.attempt import Summary
from tooltrial.model.label import CLEAN
from tooltrial.model.listing import AttemptRow
from tooltrial.model.results import Comparison
from tooltrial.reports import advice, explorer, plots, scores, templating, traces
from tooltrial.reports.attempts import Document
from tooltrial.reports.findings import Findings, harms, passed
from tooltrial.reports.ledger import ledger
from tooltrial.reports.threats import threats
from tooltrial.router import signs

IN_FULL = 20
"""Experiments that get plots and scores. Those that passed or did harm come first, then the newest."""
MOST_QUESTIONS, MOST_DIFF_LINES = 100, 400


@dataclass(frozen=True)
class Failure:
    label: str
    calls: int
    attempts: int
    wrong: int
    """Of those attempts."""
    example: int
    """The shortest of them."""
    call: int | None
    """The number, from 1, of its first call with the label."""
    turn: traces.Turn | None
    experiments: list[Comparison]


@dataclass(frozen=True)
class HeatRow:
    question: str
    attempts: int
    right: int | None
    labels: Counter[str]


@dataclass(frozen=True)
class Yield:
    """An arm over all its runs, by its candidates' verdicts as they stand now."""

    arm: str
    runs: list[ArmRow]
    attempts: int
    cost: float | None
    results: list[Comparison]


def page(findings: Findings, rows: Sequence[AttemptRow], documents: Iterator[Document]) -> Iterator[str]:
    """In pieces, so that only a few attempts are in memory at a time. `documents` are those of `rows`."""
    yield _overview(findings, rows)
    yield from explorer.parts(documents)
    yield "</body>\n</html>\n"


def _overview(findings: Findings, rows: Sequence[AttemptRow]) -> str:
    found = advice.advice(findings)
    ranked = sorted(
        (result for result in findings.experiments if result.pairs),
        key=lambda result: (not passed(result) and not harms(result), -result.id),
    )
    full = {result.id for result in ranked[:IN_FULL]}
    return templating.render(
        "report.html",
        findings=findings,
        status=findings.status,
        advice=found,
        cautions=advice.cautions(findings, found.candidates),
        failures=_failures(findings),
        heat=_heat(findings),
        most_questions=MOST_QUESTIONS,
        most_diff_lines=MOST_DIFF_LINES,
        ordered=sorted(findings.experiments, key=lambda result: (result.replicates or result.id, result.id)),
        full=full,
        several_agents=len({result.setting.agent for result in findings.experiments}) > 1,
        index=explorer.index(findings, rows),
        choices=explorer.choices(findings, rows),
        stand_ins=advice.stand_ins(findings),
        explorer=explorer,
        diff=lambda result, most=None: _diff(findings.diff(result), most),
        pairs=explorer.pairs(findings),
        arms=_arms(findings),
        ledger=ledger(findings),
        threats=threats(findings),
        quoted=shlex.quote,
        plots=plots,
        scores=scores,
        traces=traces,
    )


def _failures(findings: Findings) -> list[Failure]:
    """The commonest first, each with a call from the shortest attempt that shows it."""
    showing: defaultdict[str, list[Summary]] = defaultdict(list)
    for attempt in findings.baseline:
        for label in attempt.labels.keys() - {CLEAN}:
            showing[label].append(attempt)
    failures = []
    for label, attempts in showing.items():
        (shortest,) = findings.load([min(attempts, key=lambda attempt: attempt.calls).id])
        at = next((n for n, call in enumerate(shortest.calls, 1) if call.label.name == label), None)
        failures.append(
            Failure(
                label=label,
                calls=sum(attempt.labels[label] for attempt in attempts),
                attempts=len(attempts),
                wrong=sum(map(signs.wrong, attempts)),
                example=shortest.id,
                call=at,
                turn=traces.alone(shortest.calls[at - 1], findings.program) if at else None,
                experiments=[r for r in findings.experiments if signs.is_target(label, r.target)],
            )
        )
    return sorted(failures, key=lambda failure: (-failure.calls, failure.label))


def _heat(findings: Findings) -> list[HeatRow]:
    """The questions with the most failures come first."""
    asked: defaultdict[str, list[Summary]] = defaultdict(list)
    for attempt in findings.baseline:
        asked[attempt.question].append(attempt)
    graded, rows = {question.id for question in findings.bank if question.graded}, []
    for question, attempts in asked.items():
        labels = sum((Counter(attempt.labels) for attempt in attempts), Counter[str]())
        del labels[CLEAN]
        right = sum(map(signs.right, attempts)) if question in graded else None
        rows.append(HeatRow(question, len(attempts), right, labels))
    return sorted(rows, key=lambda row: (-row.labels.total(), row.question))


def _diff(diff: str, most: int | None) -> list[traces.Line]:
    kinds = {"diff ": "file", "@@": "gap", "+": "added", "-": "removed"}
    lines, shown, in_header = diff.removesuffix("\n").split("\n"), [], False
    for line in lines[:most]:
        in_header = line.startswith("diff ") or (in_header and not line.startswith("@@"))
        if line and not (in_header and line.startswith(("index ", "--- ", "+++ "))):
            kind = next((kind for start, kind in kinds.items() if line.startswith(start)), "")
            shown.append(traces.Line(traces.clip(line) if most else line, kind))
    if most and (rest := lines[most:]):
        shown.append(traces.Line(f"… {len(rest):,} more; `tooltrial show` has them all", "gap"))
    return shown


def _arms(findings: Findings) -> list[Yield]:
    arms = []
    for name in sorted({row.arm for row in findings.arms}):
        runs = [row for row in findings.arms if row.arm == name]
        ids = {outcome.experiment for row in runs for outcome in row.verdicts}
        costs = [row.cost for row in runs]
        cost = None if None in costs else sum(filter(None, costs))
        results = [result for result in findings.experiments if result.id in ids]
        arms.append(Yield(name, runs, sum(row.attempts for row in runs), cost, results))
    return arms
