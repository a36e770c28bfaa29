"""Attempts for reading and searching. `templates/explorer.js` shows them, and filters as this file does."""

from collections.abc import Iterator
from typing import Any

from tooltrial.model.attempt import Attempt
from tooltrial.model.call import Call
from tooltrial.model.label import class_of
from tooltrial.model.listing import AttemptFilter, AttemptRow
from tooltrial.reports import text, traces

Document = dict[str, Any]
"""All that a reader is shown of an attempt, as JSON. What is empty is left out."""


def matches(row: AttemptRow, wanted: AttemptFilter) -> bool:
    """By all but the search, which needs the document."""
    return (
        wanted.label in (None, *row.labels, *map(class_of, row.labels))
        and wanted.question in (None, row.question)
        and wanted.grade in (None, row.grade)
        and wanted.side in (None, row.side)
        and wanted.experiment in (None, *row.pairs)
    )


def mentions(document: Document, search: str) -> bool:
    return any(search.lower() in each.lower() for each in _texts(document))


def document(attempt: Attempt, question: str | None, program: str) -> Document:
    transcript, numbers = attempt.transcript, iter(range(1, len(attempt.calls) + 1))
    turns = [
        _filled(
            given=turn.given,
            thought=turn.step.thought,
            command=turn.step.command,
            output=turn.step.output,
            exit=turn.step.exit_code,
            calls=[_call(call, next(numbers), turn.step.output, program) for call in turn.calls],
        )
        for turn in traces.whole(attempt, program)
    ]
    return _filled(
        id=attempt.question,
        question=question,
        commit=attempt.commit[:8],
        turns=turns,
        final=transcript.final,
        answer=attempt.answer,
        grading=attempt.grade_evidence,
        ending=text.ending(transcript),
        seconds=round(attempt.seconds, 1),
    )


def _call(call: Call, number: int, seen: str, program: str) -> Document:
    """Its own output is kept only if the agent did not see it whole, as after a pipe."""
    label = call.label
    printed = {"stdout": call.stdout, "stderr": call.stderr}
    return _filled(
        number=number,
        line=text.line(program, call.argv),
        exit=call.exit_code,
        label=label.shown,
        evidence=label.evidence,
        notes=list(text.call_notes(call)),
        witness=text.witness(label, program),
        checks=[*label.checks, *(text.probe(probe, program) for probe in label.probes)],
        stdin=call.stdin,
        **{name: said for name, said in printed.items() if said.strip() not in seen},
    )


def _filled(**fields: object) -> Document:
    return {name: value for name, value in fields.items() if value}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
