"""What the report's script needs: an index of the attempts, and the attempts themselves, packed."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import count, islice
from typing import get_args

from tooltrial.model.label import class_of
from tooltrial.model.listing import AttemptRow, ShownGrade, Side
from tooltrial.reports import text
from tooltrial.reports.attempts import Document
from tooltrial.reports.findings import Findings

PER_PART = 25
"""Attempts that are compressed together."""
SCRIPT = (files("tooltrial.reports") / "templates/explorer.js").read_text(encoding="utf-8")
SCRIPT_HASH = f"sha256-{base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()}"
"""The page allows this script, and no other."""


def index(findings: Findings, rows: Sequence[AttemptRow]) -> dict[str, object]:
    return {
        "rows": [row.model_dump(mode="json") for row in rows],
        "experiments": {
            result.id: {"branch": result.branch, "outcomes": [text.OUTCOMES[sign] for sign in result.signs]}
            for result in findings.experiments
        },
        "meanings": findings.meanings,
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
        name: [(value, value) for value in each] for name, each in values.items()
    }
    return named | {"experiment": [(result.id, f"{result.id} {result.branch}") for result in tested]}


def parts(documents: Iterator[Document]) -> Iterator[str]:
    """Elements that a browser keeps as text, and neither runs nor lays out. So a large report opens fast."""
    for number in count():
        if not (batch := list(islice(documents, PER_PART))):
            return
        packed = base64.b64encode(zlib.compress(json.dumps(batch).encode(), 3)).decode()
        yield f'<script type="text/plain" id="part-{number}">{packed}</script>\n'
