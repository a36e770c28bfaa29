"""The tables. A `record` column holds a type from `tooltrial.model` as JSON; the others are for queries.

A change here needs a migration in `migrations/versions`.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _needed(name: str, kind: Any, index: bool = False) -> Column[Any]:
    return Column(name, kind, nullable=False, index=index)


def _of(table: str, key: bool = False) -> Column[int]:
    name = f"{table.removesuffix('s')}_id"
    return Column(name, Integer, ForeignKey(f"{table}.id"), nullable=False, primary_key=key, index=not key)


def _position(name: str = "position") -> Column[int]:
    return Column(name, Integer, primary_key=True)


runs = Table(
    "runs",
    metadata,
    _id(),
    _needed("command", Text),
    _needed("arguments", JSON),
    _needed("status", Text),
    _needed("started", Text),
    Column("link", Text),
    Column("parent_id", Integer),
    Column("budget", Float),
    Column("max_attempts", Integer),
    Column("stopped_by", Text),
)

attempts = Table(
    "attempts",
    metadata,
    _id(),
    _of("runs"),
    Column("key", Text, unique=True),  # null if it is void, so that it is run again
    Column("arm", Text),
    _needed("purpose", Text),
    _needed("question", Text),
    _needed("agent", Text),
    _needed("fingerprint", Text, index=True),
    Column("cost", Float),
    _needed("sandboxed", Boolean),
    Column("grading_id", Integer),  # the current one
    _needed("record", JSON),
)

calls = Table(
    "calls",
    metadata,
    _of("attempts", key=True),
    _position(),
    _needed("record", JSON),
)

# Each time an attempt is labelled and graded. Old ones stay.
gradings = Table(
    "gradings",
    metadata,
    _id(),
    _of("attempts"),
    _needed("evaluator", Text),
    _needed("answer_key", Text),
    _needed("grade", Text),
    _needed("grade_evidence", Text),
    _needed("summary", JSON),
)

labels = Table(
    "labels",
    metadata,
    _of("gradings", key=True),
    _position(),
    _needed("name", Text),
    _needed("record", JSON),
)

probes = Table(
    "probes",
    metadata,
    _of("gradings", key=True),
    _position(),
    _position("number"),
    _needed("record", JSON),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("name", Text, primary_key=True),
    _needed("compressed", LargeBinary),
)

experiments = Table(
    "experiments",
    metadata,
    _id(),
    _of("runs"),
    _needed("identity", Text, index=True),
    _needed("record", JSON),
)

pairs = Table(
    "pairs",
    metadata,
    _of("experiments", key=True),
    _position(),
    _needed("control_key", Text),
    _needed("candidate_key", Text),
    _needed("record", JSON),
)

verdicts = Table(
    "verdicts",
    metadata,
    _id(),
    _of("experiments"),
    _needed("evaluator", Text),
    _needed("verdict", Text),
    _needed("benefit", Text),
    _needed("record", JSON),
)

# The ledger: each request to a model. All sums of money come from here.
charges = Table(
    "charges",
    metadata,
    _id(),
    _of("runs"),
    Column("arm", Text),
    _needed("role", Text),
    Column("cost", Float),
    Column("conversation", Text),
    Column("position", Integer),
    Column("model", Text),
    Column("answered", Boolean, nullable=False, server_default="1"),
    Index("ix_charges_request", "conversation", "position", unique=True),
)

# Whatever else a run found: a validation, an arm's plan or findings, an audit.
notes = Table(
    "notes",
    metadata,
    _id(),
    _of("runs"),
    Column("arm", Text),
    _needed("kind", Text, index=True),
    _needed("record", JSON),
)
