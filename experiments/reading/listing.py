"""Finding the attempts that may be read: all that are judged, and not sealed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tooltrial.experiments.lab import Lab
from tooltrial.model.attempt import UNEXPLAINED, Attempt
from tooltrial.model.errors import TooltrialError
from tooltrial.model.label import LABELS, UNCHECKED
from tooltrial.model.listing import AttemptFilter, AttemptRow, Side
from tooltrial.model.results import Entry
from tooltrial.reports import attempts, text

BATCH = 25
"""Whole attempts in memory at a time."""


def is_sealed(lab: Lab, entry: Entry) -> bool:
    """One that only a validation made counts as sealed once its question is gone."""
    question = lab.questions.get(entry.question)
    return question.sealed if question else entry.purpose == "validation"


def asked(lab: Lab, id_: str) -> str | None:
    """The text of an open question."""
    question = lab.questions.get(id_)
    return question.question if question and not question.sealed else None


def loaded(lab: Lab, ids: Sequence[int]) -> Iterator[Attempt]:
    for start in range(0, len(ids), BATCH):
        yield from lab.store.attempts.load(ids[start : start + BATCH])


def rows(lab: Lab) -> list[AttemptRow]:
    entries = [e for e in lab.store.attempts.entries() if e.evaluator and not is_sealed(lab, e)]
    sides: dict[str, Side] = {e.key: "other-baseline" for e in entries if e.purpose == "baseline"}
    sides |= {entry.key: "baseline" for entry in lab.baseline_entries(entries)}
    pairs: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for experiment in (record.experiment for record in lab.store.experiments.all()):
        for pair in experiment.pairs:
            sides[pair.control.key], sides[pair.candidate.key] = "control", "candidate"
            pairs[pair.control.key][experiment.id] = pairs[pair.candidate.key][experiment.id] = pair.index + 1
    bases = {run.id: run.arguments.get("base") for run in lab.store.runs.all()}
    rest = [entry for entry in entries if entry.key not in sides]
    for entry, attempt in zip(rest, loaded(lab, [entry.id for entry in rest]), strict=True):
        sides[entry.key] = (
            "control" if attempt.commit == bases[entry.run_id] and not attempt.way else "candidate"
        )
    return [
        AttemptRow(
            **entry.model_dump(include={"id", "question", "purpose", "agent"}),
            **entry.summary.model_dump(include={"steps", "tokens", "cost"}),
            side=sides[entry.key],
            grade=text.grade(entry.summary),
            labels=text.shown_labels(entry.summary.labels, entry.summary.unchecked),
            pairs=pairs[entry.key],
        )
        for entry in entries
    ]


def documents(lab: Lab, listed: Sequence[AttemptRow]) -> Iterator[attempts.Document]:
    program = lab.config.tool.line(())
    for attempt in loaded(lab, [row.id for row in listed]):
        yield attempts.document(attempt, asked(lab, attempt.question), program)


def find(lab: Lab, wanted: AttemptFilter) -> list[AttemptRow]:
    every = rows(lab)
    labels = dict.fromkeys((*LABELS, "C", UNCHECKED, UNEXPLAINED, *(n for row in every for n in row.labels)))
    questions = dict.fromkeys((*(q.id for q in lab.bank), *(row.question for row in every)))
    for what, given, known in (
        ("label", wanted.label, labels),
        ("open question", wanted.question, questions),
    ):
        if given is not None and given not in known:
            raise TooltrialError(f"There is no {what} {given!r}. Choose from: {', '.join([*known][:40])}.")
    found = [row for row in every if attempts.matches(row, wanted)]
    if not wanted.search:
        return found
    read = zip(found, documents(lab, found), strict=True)
    return [row for row, document in read if attempts.mentions(document, wanted.search)]
