"""Labelling calls that no agent made, and scoring the labels where the right ones are known."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from tooltrial.agents import ask
from tooltrial.evaluator.bench import Bench
from tooltrial.evaluator.labels import known
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import investigating, rule_checks
from tooltrial.experiments.running import ledger, lock
from tooltrial.model.call import Call
from tooltrial.model.classified import Accuracy, Known, ScoredCall
from tooltrial.model.errors import TooltrialError
from tooltrial.model.investigation import Investigation
from tooltrial.model.label import CLEAN, UNCHECKED
from tooltrial.model.results import Progress


def label(
    lab: Lab, calls: Sequence[Known], investigate: bool, report: lock.Report
) -> tuple[list[Call], Investigation | None]:
    """Run calls on the base, and label them. A model that investigates is not told their right labels."""
    with ExitStack() as stack:
        run = None
        if investigate:
            ask.required(lab.config, "Investigating")
            preflight.check_sandbox(lab.config)
            report(Progress(title="Investigating"))
            stack.enter_context(lock.alone(lab, report))
            run = stack.enter_context(ledger.run(lab, "classify")).run
        bench = stack.enter_context(lab.bench(lab.base))
        made = list(zip(_labelled(bench, calls), (each.question or "" for each in calls), strict=True))
        shown = [
            investigating.shown(attempt, len(attempt) - 1, question, bench)
            for attempt, question in made
            if len(attempt) - 1 in investigating.judgeable(lab, attempt)
        ]
        found = investigating.judge(lab, run, bench, shown, investigate)
    return [lab.judged(*each)[-1] for each in made], found if investigate else None


def _labelled(bench: Bench, calls: Sequence[Known]) -> list[tuple[Call, ...]]:
    tool = bench.config.tool
    if tool.programs and not all(each.argv[:1] and each.argv[0] in tool.programs for each in calls):
        raise TooltrialError(f"Start the call with one of the suite's programs: {', '.join(tool.programs)}.")
    rule_checks.require_possible(bench)
    made = known.labelled(calls, bench)
    for each in (each for each, attempt in zip(calls, made, strict=True) if not attempt):
        raise TooltrialError(
            f"`{tool.line(each.argv)}` was not run, since it is not declared read-only. If it changes "
            "nothing, add its subcommand to tool.read_only."
        )
    return made


def score(
    lab: Lab, lines: Mapping[int, Known], calls: Sequence[Call], found: Investigation | None
) -> Accuracy:
    rows = [_scored(*line, call) for line, call in zip(lines.items(), calls, strict=True)]
    count = Counter(row.outcome for row in rows)
    return Accuracy(
        misleading=count["caught"] + count["missed"],
        caught=count["caught"],
        missed=count["missed"],
        misnamed=sum(row.outcome == "caught" and not row.exact for row in rows),
        good=count["fine"] + count["blamed"],
        blamed=count["blamed"],
        unchecked=sum(row.label == UNCHECKED for row in rows),
        calls=tuple(rows),
        investigation=found,
        warnings=tuple(rule_checks.unmatched(lab.config, calls)),
    )


def _scored(line: int, right: Known, call: Call) -> ScoredCall:
    label = call.label
    exact = right.accepts(label)
    if {CLEAN, UNCHECKED} & set(right.accept):
        outcome = "fine" if exact else "blamed"
    else:
        outcome = "missed" if label.name == CLEAN else "caught"
    return ScoredCall.model_validate(
        {"line": line, "argv": right.argv, "accept": right.accept, "label": label.shown, "outcome": outcome}
        | {"exact": exact, "evidence": label.evidence, "probes": len(label.probes)}
    )
