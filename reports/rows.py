"""A study as flat rows, for a data frame, CSV or JSON lines. Each table's columns are always the same."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from tooltrial.model.attempt import Attempt
from tooltrial.model.experiment import Effect
from tooltrial.model.label import class_of
from tooltrial.model.results import Entry
from tooltrial.model.sharing import Row, Table
from tooltrial.reports.findings import Findings
from tooltrial.reports.ledger import ledger
from tooltrial.router import signs

_CLASSES = "ABCDEF"
_WHOSE = "attempt run purpose arm question commit agent model simulated"
_EFFECTS = " ".join(f"{name} {name}_low {name}_high" for name in ("effect", "answers", "effort"))
_SIDES = " ".join(
    f"{side}_{name}" for side in ("control", "candidate") for name in ("attempt", "grade", "target", "calls")
)
_COLUMNS: dict[Table, str] = {
    "attempts": f"{_WHOSE} sealed seed sandboxed ending complete grade answer calls "
    f"{' '.join(f'class_{name.lower()}' for name in _CLASSES)} tokens cost seconds",
    "calls": f"{_WHOSE} call command exit_code label class evidence probes stdout_bytes seconds",
    "pairs": f"experiment branch target agent simulated pair question sign evidence {_SIDES}",
    "experiments": "experiment branch commit base target arm principle hypothesis agent model simulated "
    f"verdict benefit reason stop method route pairs wins losses ties before after {_EFFECTS} attempts cost "
    "replicates agrees",
    "principles": "kind id name statement labels status benefit reason failures experiments",
}
COLUMNS = {table: columns.split() for table, columns in _COLUMNS.items()}


@dataclass(frozen=True)
class Stored:
    entry: Entry
    attempt: Attempt
    question: str | None
    """Its text. None if it has left the bank, or is sealed."""
    sealed: bool


def attempts(stored: Iterable[Stored]) -> Iterator[Row]:
    for each in stored:
        attempt, summary = each.attempt, each.entry.summary
        classes = {
            f"class_{name.lower()}": sum(class_of(call.label.name) == name for call in attempt.calls)
            for name in _CLASSES
        }
        yield _row(
            "attempts",
            *(attempt, summary, _whose(each), classes),
            sealed=each.sealed,
            ending=attempt.transcript.ending,
            answer=None if each.sealed else attempt.answer,
        )


def calls(stored: Iterable[Stored]) -> Iterator[Row]:
    for each in (each for each in stored if not each.sealed):
        whose = _whose(each)
        for number, call in enumerate(each.attempt.calls):
            label = call.label
            yield _row(
                "calls",
                *(call, whose, {"class": class_of(label.name)}),
                call=number,
                command=shlex.join(call.argv),
                label=label.name,
                evidence=label.evidence,
                probes=len(label.probes),
            )


def pairs(findings: Findings) -> Iterator[Row]:
    """The pairs that count."""
    for result in findings.experiments:
        counted = zip(findings.pairs[result.id], result.signs, result.evidence, strict=False)
        for pair, sign, evidence in counted:
            sides = {
                f"{side}_{name}": value
                for side, attempt in (("control", pair.before), ("candidate", pair.after))
                if attempt
                for name, value in {
                    "attempt": attempt.id,
                    "grade": attempt.grade if attempt.complete else "incomplete",
                    "target": signs.failures(attempt, result.target),
                    "calls": attempt.calls,
                }.items()
            }
            yield _row(
                "pairs",
                *(result, result.setting, sides),
                experiment=result.id,
                pair=pair.index + 1,
                question=pair.control.question,
                sign=sign,
                evidence=evidence,
            )


def experiments(findings: Findings) -> Iterator[Row]:
    for result in findings.experiments:
        effects = {
            f"{name}{part}": value if result.pairs else None
            for name, effect in result
            if isinstance(effect, Effect)
            for part, value in (("", effect.size), ("_low", effect.low), ("_high", effect.high))
        }
        yield _row("experiments", result, result.setting, effects, experiment=result.id)


def principles(findings: Findings) -> Iterator[Row]:
    found = ledger(findings)
    for kind, claims in (("principle", found.principles), ("check", found.checks)):
        for claim in claims:
            ids = " ".join(str(each.experiment) for each in claim.experiments)
            yield _row("principles", claim, kind=kind, labels=" ".join(claim.labels), experiments=ids)


def _whose(stored: Stored) -> Row:
    entry, model = stored.entry, stored.attempt.transcript.model
    return {
        "attempt": entry.id,
        "run": entry.run_id,
        "purpose": entry.purpose,
        "arm": entry.arm,
        "question": entry.question,
        "commit": stored.attempt.commit,
        "agent": entry.agent,
        "model": model,
        "simulated": model == "simulated",
    }


def _row(table: Table, *sources: Any, **own: Any) -> Row:
    """A table's columns, each from the last source that has it."""
    values: dict[str, Any] = {}
    for source in (*sources, own):
        values |= source if isinstance(source, dict) else vars(source)
    return {column: values[column] for column in COLUMNS[table]}
