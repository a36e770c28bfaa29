import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tooltrial import TooltrialError
from tooltrial.model.attempt import Attempt, Record
from tooltrial.model.call import Call
from tooltrial.model.label import Label, Probe
from tooltrial.model.transcript import Transcript
from tooltrial.storage.database import FORMAT
from tooltrial.storage.store import Store
from tooltrial.storage.tables import metadata


def test_the_migrations_give_the_tables(tmp_path):
    with Store(tmp_path / "100% é").engine.connect() as db:
        context = MigrationContext.configure(db)
        assert (compare_metadata(context, metadata), context.get_current_revision()) == ([], FORMAT)
        assert db.exec_driver_sql("pragma journal_mode").scalar() == "wal"


def test_a_newer_database_is_refused(tmp_path):
    Store(tmp_path)
    with sqlite3.connect(tmp_path / "results.db") as db:
        db.execute("update alembic_version set version_num = '9999'")
    with pytest.raises(TooltrialError, match="from a newer tooltrial"):
        Store(tmp_path)


def test_an_attempt_comes_back_whole_and_keeps_its_old_labels(tmp_path):
    store = Store(tmp_path)
    run = store.runs.begin("baseline", {})
    probes = tuple(Probe(kind="limit", argv=("list", str(n)), result="more") for n in range(3))
    calls = (
        Call(argv=("'; drop table calls",), stdout="\0é", label=Label(name="c-truncated", probes=probes)),
        Call(argv=()),
    )
    first = Attempt(
        id=1, question="q", evaluator="one", calls=calls, grade="wrong", transcript=Transcript(cost=0.5)
    )
    store.attempts.add(Record(attempt=first, snapshots={"s": b"tar"}), "key", run, "baseline")
    assert (store.attempts.load([1]), store.attempts.snapshot("s")) == ([first], b"tar")
    second = first.model_copy(
        update={"evaluator": "two", "calls": (calls[0].model_copy(update={"label": Label()}), calls[1])}
    )
    store.attempts.add(Record(attempt=second), "key", run, "baseline")
    assert store.attempts.load([1]) == [second]
    assert (store.runs.spend().attempts, store.runs.attempt_costs(first.agent)) == (1, [0.5])
    with store.engine.connect() as db:
        assert db.exec_driver_sql("select name from labels where position = 0").scalars().all() == [
            "c-truncated",
            "clean",
        ]
