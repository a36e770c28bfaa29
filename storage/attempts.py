"""Storing and reading attempts, with their calls, labels, probes and snapshots."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Table, Text, select, type_coerce
from sqlalchemy.dialects.sqlite import insert

from tooltrial.model.attempt import Attempt, Record, Summary
from tooltrial.model.question import Question
from tooltrial.model.results import Entry
from tooltrial.storage.tables import attempts, calls, gradings, labels, probes, snapshots

_GRADING = {"evaluator", "answer_key", "grade", "grade_evidence"}
_BATCH = 500


class Attempts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def add(self, record: Record, key: str, run: int, purpose: str, arm: str | None = None) -> int:
        """Store an attempt under its key, or a new grading of the one that is there. Returns its id."""
        attempt = record.attempt
        with self._engine.begin() as db:
            id_ = db.scalar(select(attempts.c.id).where(attempts.c.key == key))
            if id_ is None:
                row = attempt.model_dump(include={"question", "agent", "fingerprint", "sandboxed"})
                row |= {"run_id": run, "key": None if attempt.void else key, "arm": arm, "purpose": purpose}
                row["cost"] = attempt.transcript.cost
                row["record"] = attempt.model_dump(mode="json", exclude={"id", "calls", *_GRADING})
                id_ = db.scalar(insert(attempts).returning(attempts.c.id), row)
                dumped = (call.model_dump(mode="json", exclude={"label"}) for call in attempt.calls)
                _insert(
                    db, calls, [{"attempt_id": id_, "position": n, "record": c} for n, c in enumerate(dumped)]
                )
                packed = [
                    {"name": n, "compressed": zlib.compress(data, 1)} for n, data in record.snapshots.items()
                ]
                _insert(db, snapshots, packed)
            assert id_ is not None
            if attempt.evaluator:
                _grade(db, attempt.model_copy(update={"id": id_}))
            return int(id_)

    def entries(self, purpose: str | None = None) -> list[Entry]:
        """Every attempt that counts, without its calls."""
        return self._entries(*([attempts.c.purpose == purpose] if purpose else []))

    def by_key(self, keys: Iterable[str]) -> dict[str, Entry]:
        found = (self._entries(attempts.c.key.in_(batch)) for batch in _batches(list(keys)))
        return {entry.key: entry for entries in found for entry in entries}

    def load(self, ids: Sequence[int]) -> list[Attempt]:
        """Whole attempts, with their current labels, in the order asked for."""
        with self._engine.connect() as db:
            found = {attempt.id: attempt for batch in _batches(ids) for attempt in _load(db, batch)}
        return [found[id_] for id_ in ids if id_ in found]

    def commits(self, ids: Sequence[int]) -> dict[int, str]:
        """The commit that each attempt was made on."""
        query = select(attempts.c.id, attempts.c.record["commit"].as_string())
        with self._engine.connect() as db:
            found = (db.execute(query.where(attempts.c.id.in_(batch))) for batch in _batches(ids))
            return {id_: commit for rows in found for id_, commit in rows}

    def referenced(self, questions: Iterable[Question]) -> dict[str, set[tuple[str, ...]]]:
        """Each answer that the references of these questions have given."""
        ids = [question.id for question in questions if question.reference]
        query = select(attempts.c.question, attempts.c.record["referenced"]).distinct()
        found = defaultdict(set)
        with self._engine.connect() as db:
            for question, lines in db.execute(query.where(attempts.c.question.in_(ids))):
                found[question].add(tuple(lines or ()))
        return found

    def snapshot(self, name: str) -> bytes | None:
        with self._engine.connect() as db:
            data = db.scalar(select(snapshots.c.compressed).where(snapshots.c.name == name))
        return None if data is None else zlib.decompress(data)

    def _entries(self, *where: ColumnElement[bool]) -> list[Entry]:
        columns = attempts.c[
            "id", "key", "run_id", "arm", "purpose", "question", "agent", "fingerprint", "sandboxed"
        ]
        query = (
            select(*columns, *gradings.c["evaluator", "answer_key"], type_coerce(gradings.c.summary, Text))
            .outerjoin(gradings, gradings.c.id == attempts.c.grading_id)
            .where(attempts.c.key.is_not(None), *where)
            .order_by(attempts.c.id)
        )
        with self._engine.connect() as db:
            names = query.selected_columns.keys()
            return [_entry(**dict(zip(names, row, strict=True))) for row in db.execute(query)]


def _entry(summary: str | None, **row: Any) -> Entry:
    read = Summary.model_validate_json(summary) if summary else Summary(question=row["question"])
    return Entry(summary=read, **row)


def _grade(db: Connection, attempt: Attempt) -> None:
    row = attempt.model_dump(include=_GRADING) | {
        "attempt_id": attempt.id,
        "summary": attempt.summary.model_dump(),
    }
    grading = db.scalar(insert(gradings).returning(gradings.c.id), row)
    label_rows, probe_rows = [], []
    for position, call in enumerate(attempt.calls):
        at = {"grading_id": grading, "position": position}
        label = call.label.model_dump(mode="json")
        probe_rows += [at | {"number": n, "record": probe} for n, probe in enumerate(label.pop("probes"))]
        label_rows.append(at | {"name": label.pop("name"), "record": label})
    _insert(db, labels, label_rows)
    _insert(db, probes, probe_rows)
    db.execute(attempts.update().where(attempts.c.id == attempt.id).values(grading_id=grading))


def _load(db: Connection, ids: Sequence[int]) -> list[Attempt]:
    query = select(attempts.c.id, attempts.c.record, attempts.c.grading_id, *gradings.c[tuple(_GRADING)])
    query = query.outerjoin(gradings, gradings.c.id == attempts.c.grading_id).where(attempts.c.id.in_(ids))
    heads = db.execute(query).mappings().all()
    graded = [head.grading_id for head in heads]
    found: dict[tuple[int, int], dict[str, Any]] = {}
    for label in db.execute(select(labels).where(labels.c.grading_id.in_(graded))):
        found[label.grading_id, label.position] = label.record | {"name": label.name, "probes": []}
    for probe in db.execute(select(probes).where(probes.c.grading_id.in_(graded)).order_by(probes.c.number)):
        found[probe.grading_id, probe.position]["probes"].append(probe.record)
    made = defaultdict(list)
    for call in db.execute(select(calls).where(calls.c.attempt_id.in_(ids)).order_by(*calls.primary_key)):
        made[call.attempt_id].append(call.record)
    return [
        Attempt(
            id=head.id,
            calls=[
                call | {"label": found.get((head.grading_id, n), {})} for n, call in enumerate(made[head.id])
            ],
            **head.record,
            **{name: head[name] for name in _GRADING if head.grading_id},
        )
        for head in heads
    ]


def _insert(db: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.execute(insert(table).on_conflict_do_nothing(), rows)


def _batches(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]
