"""Traps, the ledger, and one verdict rule."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Record = dict[str, Any]


def upgrade() -> None:
    _rewrite("experiments", _one_rule)
    _rewrite("notes", _conflicts_are_left_out, kind="validated")
    _rewrite("notes", lambda record: {"stand_ins": record}, kind="carried-attempts")
    _rewrite("notes", _checks_have_a_fix, kind="journal")
    _runs_have_limits()
    _one_ledger()
    _findings_are_learnt_rules()
    for table in ("labels", "notes", "experiments"):
        _rewrite(table, _witnesses_have_claims)


def _runs_have_limits() -> None:
    for name, kind in {"parent_id": sa.Integer, "budget": sa.Float, "max_attempts": sa.Integer}.items():
        op.add_column("runs", sa.Column(name, kind))
    op.add_column("runs", sa.Column("stopped_by", sa.Text))
    op.execute(
        """update runs set
        budget = json_extract(arguments, '$.limits.budget'),
        max_attempts = json_extract(arguments, '$.limits.max_attempts'),
        parent_id = (
            select max(run_id) from notes where kind = 'improve-begun'
            and json_extract(record, '$.run') = runs.id and json_extract(record, '$.command') = runs.command
        )"""
    )


def _one_ledger() -> None:
    """Each attempt that cost something, or whose price is unknown, becomes one charge."""
    op.execute("alter table charges rename column purpose to role")
    for name, kind in {"conversation": sa.Text, "position": sa.Integer, "model": sa.Text}.items():
        op.add_column("charges", sa.Column(name, kind))
    op.add_column("charges", sa.Column("answered", sa.Boolean, nullable=False, server_default="1"))
    op.create_index("ix_charges_request", "charges", ["conversation", "position"], unique=True)
    op.execute(
        """insert into charges (run_id, arm, role, cost) select run_id, arm, 'agent', cost from attempts
        where cost > 0 or (cost is null and key is not null)"""
    )


def _findings_are_learnt_rules() -> None:
    """Each rule of an investigation becomes a note of its own. What was shown to the model is not needed."""
    op.execute(
        """insert into notes (run_id, kind, record)
        select run_id, 'learnt', json_extract(each.value, '$.rule')
        from notes, json_each(notes.record, '$.rules') as each where kind = 'findings' order by notes.id"""
    )
    op.execute("delete from notes where kind in ('findings', 'investigated')")


def _witnesses_have_claims(data: Any) -> Any:
    """Wherever a record holds a witness, or a copy of an investigation."""
    if isinstance(data, list):
        return [_witnesses_have_claims(each) for each in data]
    if not isinstance(data, dict):
        return data
    if {"differs", "shows"} <= data.keys():
        claims = {
            "more-rows": "missing",
            "fewer-rows": "extra",
            "other-output": "other",
            "other-state": "state",
        }
        data["claim"] = claims.get(data.pop("differs"), "same")
    if {"examined", "rules", "finished"} <= data.keys():
        del data["rules"], data["finished"]
    return {key: _witnesses_have_claims(value) for key, value in data.items()}


def _rewrite(name: str, change: Callable[[Record], Record], **where: str) -> None:
    """Change the `record` of a table's rows."""
    table = sa.table(name, sa.column("rowid"), sa.column("record", sa.JSON), *map(sa.column, where))
    db = op.get_bind()
    for row in db.execute(sa.select(table).filter_by(**where)).all():
        db.execute(table.update().filter_by(rowid=row.rowid).values(record=change(row.record)))


def _one_rule(record: Record) -> Record:
    """A design with no `measure` was made for an earlier rule. Its stored verdicts stay as they are."""
    if (design := record["experiment"]["design"]) and not design.pop("measure", None):
        design["by_benefit"] = design["method"] == "forks" or design["target"] == "effort"
        if design["route"] != "routed":
            design["least"] = len(design["sites"])
    return record


def _conflicts_are_left_out(record: Record) -> Record:
    reasons = {name: f"It conflicts in {', '.join(paths)}." for name, paths in record["conflicts"].items()}
    return record | {"left_out": reasons | record.get("left_out", {})}


def _checks_have_a_fix(record: Record) -> Record:
    for check in record["answer"] if isinstance(record["answer"], list) else ():
        if isinstance(check, dict):
            check["fix"] = check.pop("mend")
    return record
