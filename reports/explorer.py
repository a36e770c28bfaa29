"""What the report's script needs: an index of the attempts, and the attempts themselves, packed."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import count, islice
from typing import NamedTuple, get_args

from tooltrial.model.attempt import UNEXPLAINED, Summary
from tooltrial.model.experiment import EFFORT, WRONG_ANSWER
from tooltrial.model.label import class_of
from tooltrial.model.listing import AttemptRow, ShownGrade, Side
from tooltrial.reports import text
from tooltrial.reports.attempts import Document
from tooltrial.reports.findings import Findings
from tooltrial.router import signs

PER_PART = 25
"""Attempts that are compressed together."""
SCRIPT = (files("tooltrial.reports") / "templates/explorer.js").read_text(encoding="utf-8")
SCRIPT_HASH = f"sha256-{base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}"
"""The page allows this script, and no other."""


class ShownPair(NamedTuple):
    before: Summary
    after: Summary
    outcome: str
    why: str


def pairs(findings: Findings) -> dict[str, dict[int, ShownPair]]:
    """The finished pairs of the validation and of each experiment, by their numbers."""
    merged = enumerate(signs.finished(findings.validation_pairs) if findings.validation else (), 1)
    found = {"merge": {n: _pair(*both, WRONG_ANSWER, signs.by_answer(*both)) for n, both in merged}}
    for result in findings.experiments:
        target = WRONG_ANSWER if result.method == "forks" else result.target
        counted = dict(enumerate(result.signs))
        found[str(result.id)] = {
            pair.index + 1: _pair(pair.before, pair.after, target, counted.get(pair.index))
            for pair in findings.pairs[result.id]
            if pair.before and pair.after
        }
    return found


def _pair(before: Summary, after: Summary, target: str, sign: int | None) -> ShownPair:
    if sign is None:
        return ShownPair(before, after, "not counted", "It ended after the verdict.")
    was, now = (signs.failures(attempt, target) for attempt in (before, after))
    first, second = text.grade(before), text.grade(after)
    why = f"The answer was {first} before, and {second} after."
    if target == EFFORT:
        why += f" It went from {was} calls and {before.tokens:,} tokens to {now} and {after.tokens:,}."
    elif target not in (WRONG_ANSWER, UNEXPLAINED):
        why = f"Times that the agent met the failure: {was} before, {now} after."
    if not sign and now < was and not signs.sound(after):
        why += f" That is no win: the attempt after {f'was {second}' if after.calls else 'made no call'}."
    return ShownPair(before, after, text.OUTCOMES[sign], why)


def index(findings: Findings, rows: Sequence[AttemptRow]) -> dict[str, object]:
    return {
        "rows": [row.model_dump(mode="json") for row in rows],
        "branches": {result.id: result.branch for result in findings.experiments},
        "trials": {
            id_: {n: [p.before.id, p.after.id, p.outcome, p.why] for n, p in each.items()}
            for id_, each in pairs(findings).items()
        },
        "meanings": findings.meanings,
        "names": text.NAMES,
        "perPart": PER_PART,
    }


def choices(findings: Findings, rows: Sequence[AttemptRow]) -> dict[str, list[tuple[object, str]]]:
    """For each filter, its values with their names."""
    labels = {name for row in rows for label in row.labels for name in (label, class_of(label))}
    values = {
        "label": sorted(labels),
        "question": sorted({row.question for row in rows}),
        "grade": get_args(ShownGrade),
        "side": [side for side in get_args(Side) if any(row.side == side for row in rows)],
    }
    tested = [result for result in findings.experiments if result.attempts]
    named: dict[str, list[tuple[object, str]]] = {
        name: [(value, text.NAMES.get(value, value)) for value in each] for name, each in values.items()
    }
    return named | {"experiment": [(result.id, f"{result.id} {result.branch}") for result in tested]}


def parts(documents: Iterator[Document]) -> Iterator[str]:
    """Elements that a browser keeps as text, and neither runs nor lays out. So a large report opens fast."""
    for number in count():
        if not (batch := list(islice(documents, PER_PART))):
            return
        packed = base64.b64encode(zlib.compress(json.dumps(batch).encode(), 3)).decode()
        yield f'<script type="text/plain" id="part-{number}">{packed}</script>\n'
