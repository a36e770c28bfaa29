"""Labelling calls that no agent made, and scoring the labels where the right ones are known."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

from tooltrial.agents import ask
from tooltrial.evaluator.investigator import Episode
from tooltrial.evaluator.labels import known
from tooltrial.experiments.checkup import preflight
from tooltrial.experiments.lab import Lab
from tooltrial.experiments.labelling import investigating, rule_checks
from tooltrial.experiments.running import ledger, lock
from tooltrial.model.call import Call
from tooltrial.model.classified import Accuracy, Known, ScoredCall
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import CLEAN, UNCHECKED
from tooltrial.model.learnt import Investigation


def label(
    lab: Lab, calls: Sequence[Known], investigate: bool, report: lock.Report
) -> tuple[list[Call], Investigation | None]:
    """Run calls on the base, and label them. A model that investigates is not told their right labels."""
    if not investigate:
        return _labelled(lab, calls), None
    ask.required(lab.config, "Investigating")
    preflight.check_sandbox(lab.config)
    with lock.alone(lab, report), ledger.run(lab, "classify") as account:
        made = _labelled(lab, calls)
        open_ = [
            Episode(k.question or "", [c]) for k, c in zip(calls, made, strict=True) if c.label.name == CLEAN
        ]
        if not open_:
            return made, None
        shuffled = random.Random(0).sample(open_, len(open_))  # a file may list its misleading calls first
        found = investigating.examine(lab, shuffled[: investigating.MOST_CALLS], account.run, report)
        return _labelled(lab, calls), found


def _labelled(lab: Lab, calls: Sequence[Known]) -> list[Call]:
    tool = lab.config.tool
    if tool.programs and not all(each.argv[:1] and each.argv[0] in tool.programs for each in calls):
        raise TooltrialError(f"Start the call with one of the suite's programs: {', '.join(tool.programs)}.")
    with lab.bench(lab.base) as bench:
        rule_checks.require_possible(bench)
        made = known.labelled(calls, bench)
    for each in (each for each, call in zip(calls, made, strict=True) if call is None):
        raise TooltrialError(
            f"`{tool.line(each.argv)}` was not run, since it is not declared read-only. If it changes "
            "nothing, add its subcommand to tool.read_only."
        )
    return [call for call in made if call]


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
    exact = right.accepts(label.name)
    if CLEAN in right.accept:
        outcome = "fine" if exact else "blamed"
    else:
        outcome = "missed" if label.name == CLEAN else "caught"
    return ScoredCall.model_validate(
        {"line": line, "argv": right.argv, "accept": right.accept, "label": label.shown, "outcome": outcome}
        | {"exact": exact, "evidence": label.evidence, "probes": len(label.probes)}
    )
